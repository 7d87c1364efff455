"""The report's word on which judge to ship. It is what `judgetests compare --cheapest-within` says of the same run."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from judgetests.base.errors import DataError
from judgetests.base.grouping import grouped
from judgetests.base.wording import some
from judgetests.measure import interval_metrics
from judgetests.report.choosing.cheapest import Choice, choices
from judgetests.report.choosing.entries import entry_from_record, what_is_missing
from judgetests.results.records import EvaluationRecord, Results
from judgetests.tasks.built_in import TASKS

MARGIN = 0.03


def choice_by_suite(results: Results) -> dict[str, Choice]:
    """Makes a choice for each suite that has several judges on one dataset."""
    return {
        records[0].label: _choice(results, records)
        for records in grouped(results.evaluations, lambda record: record.file).values()
        if len({(record.dataset, record.criterion) for record in records}) < len(records)
    }


def _choice(results: Results, records: Sequence[EvaluationRecord]) -> Choice:
    if any(record.task not in TASKS for record in records):
        return Choice("", (), None, ["Its task is a plugin's, so only `judgetests compare` can name a judge."])
    entries = [
        entry_from_record("", results, record, TASKS, {metric.name: metric for metric in TASKS[record.task].metrics})
        for record in records
    ]
    try:
        (choice,) = choices(list(grouped(entries, lambda entry: entry.subject).values()), None, MARGIN)
    except DataError as error:
        return Choice("", (), None, [f"No judge can be named: {error}"])
    return replace(choice, sentences=[*choice.sentences, *_caveats(results, records, choice.judge)])


def _caveats(results: Results, records: Sequence[EvaluationRecord], named: str | None) -> Iterator[str]:
    file = records[0].file
    built_in = {
        metric.name for record in records for metric in (*TASKS[record.task].metrics, *interval_metrics.BUILT_IN)
    }
    if from_plugins := sorted({name for record in records for name in record.gated} - built_in):
        yield f"Judges are compared in {some(from_plugins)} only if you give `judgetests compare` the suite's file."
    checks = [check for check in results.checks if check.file == file]
    not_run = [name for name in results.not_run if name.startswith(f"{file}::")]
    if not results.plan.limit:  # The choice says so itself.
        yield from what_is_missing(results.model_copy(update={"checks": checks, "not_run": not_run}))
    if red := [check.test for check in checks if named and check.judge == named and check.is_red]:
        yield f"But it fails {some(red, 3)}, which plays no part in this choice."
