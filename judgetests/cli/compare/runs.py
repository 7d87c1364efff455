"""Reads the entries to compare from a report or a suite. No judge is asked."""

import argparse
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from judgetests.base.errors import JudgetestsError
from judgetests.cli.arguments import OpenSuite, local_registry, open_suite
from judgetests.cli.stored import LastRuns, stored_expense, stored_observations
from judgetests.evidence.evidence import Evidence
from judgetests.gate.must_pass import MustPassRule
from judgetests.gate.outcome import Outcome
from judgetests.gate.thresholds import ThresholdRule, check_threshold
from judgetests.measure.measurer import Measurer
from judgetests.report.choosing.entries import Entry, entry_from_record, is_shown_to_work, what_is_missing
from judgetests.results.read import read_results
from judgetests.results.records import EvaluationRecord, Results
from judgetests.results.sealed_rows import anonymous_sealed_part
from judgetests.run.evaluation_run import EvaluationRun
from judgetests.run.registry import Registry
from judgetests.suite.evaluation import Check, ThresholdCheck
from judgetests.tasks.built_in import TASKS


@dataclass(frozen=True)
class Run:
    entries: Sequence[Entry]
    remarks: Sequence[str] = ()
    """Sentences on what the run lacks."""


def read_run(path: Path, arguments: argparse.Namespace) -> Run:
    if path.suffix not in (".yaml", ".yml"):
        results = read_results(path)
        return Run(
            [_entry_from_record(path, results, record) for record in results.evaluations], what_is_missing(results)
        )
    last_runs = LastRuns()
    with open_suite(path, arguments) as suite:
        return Run([_entry_from_suite(path, suite, run, last_runs) for run in suite.runs])


def _entry_from_suite(path: Path, suite: OpenSuite, run: EvaluationRun, last_runs: LastRuns) -> Entry:
    evaluation, (seen, _) = run.evaluation, stored_observations(suite, run, last_runs)
    calibration = run.measurer.stored_calibration
    measurer = Measurer(evaluation, Evidence.from_observations(seen), calibration, evaluation.thresholds_need_intervals)
    outcomes = {
        check.name: _outcome(check, measurer) for check in evaluation.checks if check is not evaluation.regression
    }
    return Entry(
        run=str(path),
        file=suite.file_name,
        dataset=evaluation.dataset_name,
        criterion=evaluation.criterion.name,
        judge=evaluation.judge_name,
        seen=seen if seen.sealed is None else anonymous_sealed_part(seen),
        is_sealed=seen.sealed is not None,
        metrics=evaluation.metrics,
        gated=evaluation.gated_metrics,
        expense=stored_expense(suite, run, last_runs),
        unmet=[name for name, outcome in outcomes.items() if outcome.result != "met"],
        is_shown_to_work=is_shown_to_work({name: outcome.proves_nothing for name, outcome in outcomes.items()}),
    )


def _outcome(check: Check, measurer: Measurer) -> Outcome:
    try:
        if isinstance(check, ThresholdCheck):
            return ThresholdRule(check).with_proof(check_threshold(check, measurer), measurer)
        return MustPassRule().decide(measurer)
    except JudgetestsError as error:  # pytest would fail it.
        return Outcome("unmeasured", str(error))


def _entry_from_record(path: Path, results: Results, record: EvaluationRecord) -> Entry:
    registry = Registry() if record.task in TASKS else local_registry()
    return entry_from_record(str(path), results, record, registry.tasks, registry.metrics(record.task))
