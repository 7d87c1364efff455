"""The tests that a suite makes, and the rule by which one passes."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, cast

from judgetests.base.errors import DataError, JudgetestsError, SuiteError
from judgetests.base.wording import count, printable
from judgetests.gate.guard.rule import GuardRule
from judgetests.gate.outcome import Note, Outcome
from judgetests.gate.shortcuts import refuse_shortcuts
from judgetests.gate.thresholds import limits
from judgetests.judges.base import Judge
from judgetests.measure.measurer import Subject
from judgetests.results.records import ChangeRecord, CheckRecord, Place, Row
from judgetests.run.evaluation_run import EvaluationRun
from judgetests.suite.evaluation import Check, ThresholdCheck

_NO_LONGER_FAILS = "The judge is declared to fail this. Take it off its 'xfail' list."


@dataclass(frozen=True)
class SuiteTest(ABC):
    """One test of a suite, as pytest, the command and `evaluate` all run it."""

    path: Path
    place: Place
    name: str

    @property
    def models(self) -> set[Hashable]:
        """The keys of the test's models. Tests that share one run together, so that the model is loaded once."""
        return set()

    @property
    def judges(self) -> list[Judge]:
        return []

    def collect(self, selected: Iterable["SuiteTest"]) -> None:  # noqa: B027
        """Asks the judge. What this raises makes the test an error rather than a failure."""

    @abstractmethod
    def decide(self) -> Outcome: ...

    def record(self, **fields: Any) -> CheckRecord:
        return CheckRecord(**dict(self.place), test=self.name, **{"line": 1} | fields)

    def conclude(self, outcome: Outcome, *, xfail: bool = False, excused: bool = True) -> CheckRecord:
        """Turns an outcome into the test's record, with its status.

        Only a measured shortfall can be declared with `xfail`, and then the judge must go on falling short.
        """
        is_met, lines = outcome.result == "met", outcome.lines
        if is_met and not xfail:
            status = "passed"
        elif outcome.result == "missed" and xfail and excused:
            status = "xfailed"
        else:
            status, lines = "failed", [*lines, _NO_LONGER_FAILS] if is_met else lines
        message = printable("\n  ".join(lines))
        measured = {"row": self._row(outcome.measurement)} if outcome.measurement else {}
        return self.record(
            status=status,
            outcome=outcome.result,
            message=f"{printable(self.name)}: {message}" if status == "failed" else message,
            lines=[printable(line) for line in lines],
            notes=list(outcome.notes) if is_met else [],
            accepted=list(outcome.accepted),
            causes=list(outcome.causes),
            advice=outcome.advice,
            command=outcome.command,
            against=list(outcome.against),
            counted=outcome.counted,
            changes=[ChangeRecord(**vars(change)) for change in outcome.changes],
            proves_nothing=is_met and outcome.proves_nothing,
            open_row=outcome.on_open_items and self._row(outcome.on_open_items),
            also_missed=[self._row(missed) for missed in outcome.also_missed],
            **measured,
        )

    def _row(self, subject: Subject) -> Row:
        return Row(**dict(self.place), **asdict(subject))


@dataclass(frozen=True)
class BrokenSuite(SuiteTest):
    """The failing test of a suite that cannot be loaded."""

    problem: str

    def decide(self) -> Outcome:
        raise SuiteError(self.problem)


@dataclass(frozen=True)
class GuardTest(SuiteTest):
    """The guard's test for an evaluation that is gone."""

    rule: GuardRule

    def decide(self) -> Outcome:
        return _with_baseline_written(self.rule.outcome(None), self.rule.guard.history.baseline_path)


@dataclass(frozen=True)
class RefusedUpdate(SuiteTest):
    """Stands in for all of an evaluation's tests when its update is sure to be refused, so that no judge is asked."""

    refusal: Outcome

    def decide(self) -> Outcome:
        return self.refusal


@dataclass(frozen=True)
class CheckTest(SuiteTest):
    """The test of one check.

    In a quick look, what the few items can measure passes or fails as usual, and what they cannot is skipped.
    """

    run: EvaluationRun
    check: Check

    @property
    def models(self) -> set[Hashable]:
        parts = self.run.evaluation.parts
        return {cast(Judge, part.judge).model_key or (self.path, part.judge_name) for part in parts}

    @property
    def judges(self) -> list[Judge]:
        """The evaluation's judge, followed by its members if it is an ensemble."""
        return [cast(Judge, part.judge) for part in self.run.evaluation.parts]

    def refuse_shortcuts(self) -> None:
        if not self.run.has_left_items_out():  # A few pairs may all have gold on one side.
            refuse_shortcuts(self.run.evaluation, self.check, self.run.collector.evidence_so_far().seen)

    def collect(self, selected: Iterable[SuiteTest]) -> None:
        run, rule = self.run, self.run.rule(self.check)
        self.refuse_shortcuts()
        others = (run.rule(test.check) for test in selected if isinstance(test, CheckTest) and test.run is run)
        try:
            run.collect_for(rule, others)
        except DataError:  # If every reading was taken, a quick look has too few items for a calibrator.
            if not run.has_left_items_out() or run.collector.evidence_so_far().lacks(run.readings_for([rule])):
                raise

    def decide(self) -> Outcome:
        try:
            outcome = self.run.rule(self.check).decide(self.run.measurer)
        except JudgetestsError as error:  # Such as for a slice that has none of a quick look's items.
            if not self.run.has_left_items_out():
                raise
            return Outcome("unmeasured", str(error))
        if outcome.advice and not outcome.command:
            outcome = replace(outcome, command=self.run.guard.command(with_reason=True))
        return _with_baseline_written(outcome, self.run.evaluation.baseline_path)

    def conclude(self, outcome: Outcome, *, xfail: bool = False, excused: bool = True) -> CheckRecord:
        if outcome.against and self.run.measurer.thresholded_part:
            shown = set(self.run.measurer.evidence.open_part.seen.ids.tolist())
            outcome = replace(outcome, against=tuple(key for key in outcome.against if key in shown))
        record = super().conclude(outcome, xfail=xfail, excused=excused)
        if outcome.result == "missed" or not record.is_red or not self.run.has_left_items_out():
            return record
        cause = outcome.lines[0] + (", though it is declared to fail on the whole" if outcome.result == "met" else "")
        why = printable(f"skipped in a quick look at {count(len(self.run.collector.items), 'item')}: {cause}")
        skipped = {"status": "skipped", "message": f"{self.name}: {why}", "lines": [why], "notes": [Note(why)]}
        return record.model_copy(update=skipped)

    def record(self, **fields: Any) -> CheckRecord:
        if isinstance(self.check, ThresholdCheck):
            threshold = self.check.threshold
            subject = Subject.from_scope(self.check.metric, threshold, threshold.slice)
            fields = {
                "min": threshold.min,
                "max": threshold.max,
                "limits": limits(threshold),
                "is_on_the_interval": threshold.bound,
                "row": self._row(subject),
            } | fields
        return super().record(line=self.check.line, **fields)


def model_groups(tests: Sequence[SuiteTest | None]) -> list[int]:
    """Each test's group, as the position of its first test. An ensemble joins its members' groups."""
    group_by_key: dict[Hashable, int] = {}
    models = [test.models if test else set() for test in tests]
    for position, keys in enumerate(models):
        joined = {group_by_key.setdefault(key, position) for key in keys}
        if len(joined) > 1:
            group_by_key = {key: min(joined) if group in joined else group for key, group in group_by_key.items()}
    return [group_by_key[next(iter(keys))] if keys else position for position, keys in enumerate(models)]


def _with_baseline_written(outcome: Outcome, path: Path) -> Outcome:
    if outcome.new_baseline:
        outcome.new_baseline.write(path)
    return outcome
