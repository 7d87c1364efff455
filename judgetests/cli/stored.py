"""An evaluation's verdicts, found without inference."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from judgetests.base.errors import NotStoredError
from judgetests.base.wording import short_path
from judgetests.baselines.baseline import Baseline
from judgetests.cli.arguments import OpenSuite
from judgetests.evaluation_run import EvaluationRun
from judgetests.evidence.rows import from_rows
from judgetests.results.read import read_results
from judgetests.results.unfinished import EARLIER_RESULTS, RESULTS, reported_suites
from judgetests.tasks.observations import Observations
from judgetests.tasks.readings import ANCHOR


def stored_observations(suite: OpenSuite, opened: EvaluationRun) -> tuple[Observations, str]:
    """The observations and where they came from: the store, or else a record of this judge on these very items."""
    collector, evaluation = opened.collector, opened.evaluation
    try:
        return collector.collect(
            collector.perturbations
        ).seen, "its replay file" if evaluation.judge.recorded else "the store"
    except NotStoredError as error:
        unjudged = collector.so_far().seen
        for source, identity, saved in _records(suite, opened):
            same_items = np.array_equal(saved.ids, unjudged.ids)
            same_items = same_items and np.array_equal(saved.contents, unjudged.contents)
            if same_items and identity == collector.identity() and set(collector.perturbations) <= set(saved.readings):
                return replace(
                    unjudged,
                    readings=saved.only([ANCHOR, *collector.perturbations]).readings,
                    label_sd=saved.label_sd,
                ), source
        raise NotStoredError(f"{error}. Run `pytest {short_path(evaluation.suite_path)}` first.") from None


def _records(suite: OpenSuite, opened: EvaluationRun) -> Iterator[tuple[str, Mapping[str, Any], Observations]]:
    own = opened.evaluation
    # While a run is unfinished, the last results have another name.
    saved = (suite.report_folder / name for name in (EARLIER_RESULTS, RESULTS))
    if path := next(filter(reported_suites, saved), None):
        for record in read_results(path).evaluations:
            if record.evaluation_id == (suite.file_name, own.judge_name, own.dataset_name, own.criterion.name):
                yield (
                    "the last run",
                    record.identity,
                    from_rows(opened.evaluation.task.on_stored_scale(record.scale), record.observations),
                )
    if baseline := Baseline.read(opened.evaluation.baseline_source, opened.evaluation.task):
        yield "the baseline", baseline.judge, baseline.observations
