"""Finds an evaluation's verdicts and their cost without asking its judge."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from judgetests.base.errors import NotStoredError
from judgetests.base.wording import short_path
from judgetests.cli.arguments import OpenSuite
from judgetests.collect.collector import Collector
from judgetests.collect.reply_cache import priced, store_keys
from judgetests.collect.store import Store
from judgetests.evidence.expense import Expense
from judgetests.evidence.replies import Reply
from judgetests.gate.baselines.baseline import Baseline
from judgetests.results.read import read_results
from judgetests.results.records import EvaluationRecord
from judgetests.results.sealed_rows import both_parts
from judgetests.results.unfinished import EARLIER_RESULTS, RESULTS, reported_suites
from judgetests.run.evaluation_run import EvaluationRun
from judgetests.suite.evaluation import Evaluation
from judgetests.tasks.observations import Observations
from judgetests.tasks.reading_names import ANCHOR


class LastRuns:
    """The evaluations of the last run in each report folder. Each folder is read once."""

    def __init__(self) -> None:
        self._records: dict[Path, dict[object, EvaluationRecord]] = {}

    def record_for(self, suite: OpenSuite, evaluation: Evaluation) -> EvaluationRecord | None:
        folder = suite.report_folder
        if folder not in self._records:
            # While a run is unfinished, the last results have another name.
            path = next(filter(reported_suites, (folder / EARLIER_RESULTS, folder / RESULTS)), None)
            records = read_results(path).evaluations if path else []
            self._records[folder] = {record.evaluation_id: record for record in records}
        return self._records[folder].get((suite.file_name, *evaluation.names))


def stored_observations(suite: OpenSuite, run: EvaluationRun, last_runs: LastRuns) -> tuple[Observations, str]:
    """Gives the observations and names their source: the store, or else a record of this judge on the same items."""
    collector, evaluation = run.collector, run.evaluation
    try:
        seen = collector.collect(collector.perturbations).seen
        return seen, "its replay file" if evaluation.judge.is_replay else "the store"
    except NotStoredError as error:
        unjudged = collector.evidence_so_far().seen
        for source, identity, saved in _records(suite, run, last_runs):
            same_items = np.array_equal(saved.ids, unjudged.ids)
            same_items = same_items and np.array_equal(saved.contents, unjudged.contents)
            if same_items and identity == collector.identity() and set(collector.perturbations) <= set(saved.readings):
                readings = saved.only([ANCHOR, *collector.perturbations]).readings
                return replace(unjudged, readings=readings, label_sd=saved.label_sd), source
        raise NotStoredError(f"{error}. Run `pytest {short_path(evaluation.suite_path)}` first.") from None


def stored_expense(suite: OpenSuite, run: EvaluationRun, last_runs: LastRuns) -> Expense:
    """What an item costs. Stored replies are priced at today's prices, so that prices can be added after a run."""
    collector = run.collector
    if any(part.judge.is_replay for part in run.evaluation.parts):
        return Expense()
    if ANCHOR in collector.evidence_so_far().readings:
        return Expense.from_evidence(collector.evidence_so_far())
    store = suite.reply_cache.store
    expense = _expense_from_store(collector, store) if store.exists else Expense()
    record = last_runs.record_for(suite, run.evaluation)
    return record.per_item if expense == Expense() and record and record.identity == collector.identity() else expense


def _expense_from_store(collector: Collector, store: Store) -> Expense:
    by_item = defaultdict[str, list[Reply]](list)
    for judge, requests in collector.batches([ANCHOR]):
        keys = store_keys(judge, requests)[1]
        latest = store.latest(keys)
        for key, request in zip(keys, requests, strict=True):
            by_item[request.item_id].append(priced(judge, latest.get(key, Reply())))
    return Expense.from_replies(list(by_item.values()))


def _records(
    suite: OpenSuite, run: EvaluationRun, last_runs: LastRuns
) -> Iterator[tuple[str, Mapping[str, Any], Observations]]:
    """Yields the name, the judge's identity and the observations of each record: the last run, then the baseline."""
    if record := last_runs.record_for(suite, run.evaluation):
        task = run.evaluation.task.on_stored_scale(record.scale)
        yield "the last run", record.identity, both_parts(record, task, run.collector.evidence_so_far().seen.ids)
    if baseline := Baseline.read(run.evaluation.baseline_source, run.evaluation.task):
        yield "the baseline", baseline.judge, baseline.observations
