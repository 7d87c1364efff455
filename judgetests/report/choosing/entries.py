"""What is compared of each judge: its verdicts, its cost and the checks that it missed."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from judgetests.base.errors import DataError
from judgetests.base.wording import count, nearest, some
from judgetests.evidence.expense import Expense
from judgetests.evidence.rows import from_rows
from judgetests.results.gather import measures_quality
from judgetests.results.records import GUARD, CheckRecord, EvaluationRecord, Results
from judgetests.tasks.built_in import stored_task
from judgetests.tasks.metric import Metric
from judgetests.tasks.observations import Observations
from judgetests.tasks.rater_metrics import with_epsilon
from judgetests.tasks.task import Task


@dataclass(frozen=True)
class Entry:
    """One judge on one dataset, for one criterion, in one run."""

    run: str
    file: str
    dataset: str | None
    criterion: str | None
    judge: str
    seen: Observations
    metrics: Mapping[str, Metric]
    gated: Sequence[str]
    expense: Expense
    unmet: Sequence[str]
    """The names of its thresholds and `must_pass` checks that it missed, or that were not decided."""
    is_shown_to_work: bool | None = None
    """Whether one of those checks shows that it works. It is None if no check measures its quality."""
    is_a_quick_look: bool = False
    is_sealed: bool = False
    """Whether `seen` is the dataset's sealed part, on which alone a judge can be shown to be better."""

    @property
    def suite(self) -> str:
        return Path(self.file).stem

    @property
    def subject(self) -> str:
        return ", ".join(filter(None, [self.dataset, self.criterion, "sealed items" if self.is_sealed else None]))

    def metric(self, name: str) -> Metric:
        """Looks up a metric by name. `recall.cat` is the recall of the class `cat`."""
        if name in self.metrics:
            return self.metrics[name]
        stem, _, class_ = name.partition(".")
        if stem in self.metrics and self.metrics[stem].per_class:
            label = self.seen.scale.value_of(class_)
            if label is not None:
                return self.metrics[stem].for_class(label)
        raise DataError(f"unknown metric '{name}' for this task. {nearest(name, self.metrics)}")

    def by_class(self, names: Iterable[str]) -> Iterator[str]:
        """Expands each per-class metric, so that `recall` becomes `recall.cat`, `recall.dog` and so on."""
        for name in names:
            if name in self.metrics and self.metrics[name].per_class:
                yield from (
                    f"{name}.{self.seen.scale.label_of(label)}" for label in sorted(set(self.seen.gold.tolist()))
                )
            else:
                yield name


def gated_in_all(group: Sequence[Entry]) -> list[str]:
    """The metrics that are gated for every entry, except those that depend on a calibrator."""
    return [
        name
        for name in group[0].gated
        if all(name in entry.gated for entry in group) and not group[0].metrics[name].calibrator
    ]


def is_shown_to_work(proves_nothing: Mapping[str, bool]) -> bool | None:
    """Whether any check of quality proves something. A regression test only compares a judge with its past."""
    names = [name for name in proves_nothing if measures_quality(name) and name != "regression"]
    return any(not proves_nothing[name] for name in names) if names else None


def entry_from_record(
    run: str, results: Results, record: EvaluationRecord, tasks: Mapping[str, type[Task]], metrics: Mapping[str, Metric]
) -> Entry:
    metrics = with_epsilon(metrics, record.alt_test_epsilon)
    checks = {check.name: check for check in results.checks if check.evaluation_id == record.evaluation_id}
    return Entry(
        run=run,
        file=record.file,
        dataset=record.dataset,
        criterion=record.criterion,
        judge=str(record.judge),
        seen=from_rows(
            stored_task(record.task, record.scale, tasks), record.sealed_observations or record.observations
        ),
        is_sealed=bool(record.sealed_observations),
        metrics=metrics,
        gated=[name for name in record.gated if name in metrics],
        expense=record.per_item,
        unmet=_unmet(checks, _planned_checks(results, record)),
        is_shown_to_work=is_shown_to_work({name: check.proves_nothing for name, check in checks.items()}),
        is_a_quick_look=bool(results.plan.limit),
    )


def _planned_checks(results: Results, record: EvaluationRecord) -> list[str]:
    ending = f"[{record.evaluation_name}]"
    return [test.removesuffix(ending) for test in results.plan.tests.get(record.file, ()) if test.endswith(ending)]


def _unmet(checks: Mapping[str, CheckRecord], planned: Sequence[str]) -> list[str]:
    """Leaves out the regression test and the guard, which say nothing of how a judge stands among others."""
    unmet = []
    for name in (name for name in dict.fromkeys([*planned, *checks]) if name not in ("regression", GUARD)):
        if name not in checks or checks[name].status == "skipped":
            unmet.append(f"{name} (not run)")
        elif checks[name].outcome != "met":
            unmet.append(name)
    return unmet


def what_is_missing(results: Results) -> list[str]:
    """Sentences on the judges and items that a comparison of this run lacks."""
    remarks, measured = [], {record.evaluation_id for record in results.evaluations}
    errors = (check for check in results.checks if check.is_red and check.name != GUARD)
    if missing := list(dict.fromkeys(check.title for check in errors if check.evaluation_id not in measured)):
        remarks.append(f"Left out, for want of verdicts: {some(missing)}.")
    if limit := results.plan.limit:
        remarks.append(f"The run was a quick look, with a limit of {count(limit, 'item')} for each dataset.")
    elif any("::" in name for name in results.not_run):
        remarks.append("The run was partial. A judge whose tests did not run is left out.")
    return remarks
