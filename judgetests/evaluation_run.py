"""One evaluation in a session: it collects the evidence that checks ask for, and has them decide."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from judgetests.base.errors import DataError, JudgetestsError, SuiteError
from judgetests.base.wording import short_path
from judgetests.collect.collector import Collector
from judgetests.gate.guard.guard import Guard, Update
from judgetests.gate.guard.history import History
from judgetests.gate.must_pass import MustPassRule
from judgetests.gate.regression.rule import RegressionRule
from judgetests.gate.rule import Rule
from judgetests.gate.thresholds import ThresholdRule
from judgetests.measure.estimates import Calibration
from judgetests.measure.measurer import Measurement, Measurer, Subject
from judgetests.results.describe import Description
from judgetests.results.records import EvaluationRecord, Place
from judgetests.suite.evaluation import Check, RegressionCheck, ThresholdCheck
from judgetests.tasks.readings import ANCHOR


class EvaluationRun:
    def __init__(self, collector: Collector, history: History, update: Update | None = None) -> None:
        self.collector, self.evaluation, self._history, self._update = collector, collector.evaluation, history, update
        self._measurer: Measurer | None = None
        self._regression: RegressionRule | None = None
        self._has_asked = False
        self._described = 0

    @cached_property
    def guard(self) -> Guard:
        return Guard(self._history.recorded(self.evaluation), self.evaluation)

    @property
    def measurer(self) -> Measurer:
        """On the evidence so far."""
        evidence = self.collector.so_far()
        if self._measurer is None or self._measurer.evidence is not evidence:
            self._measurer = Measurer(self.evaluation, evidence, self._stored_calibration)
        return self._measurer

    def rule(self, check: Check) -> Rule:
        if isinstance(check, RegressionCheck):
            self._regression = self._regression or RegressionRule(check, self.guard, self._update)
            return self._regression
        return ThresholdRule(check) if isinstance(check, ThresholdCheck) else MustPassRule()

    def readings_for(self, rules: Iterable[Rule]) -> list[str]:
        return list(dict.fromkeys([ANCHOR, *(name for rule in rules for name in rule.needs(self.measurer))]))

    def collect_for(self, rule: Rule, others: Iterable[Rule] = ()) -> None:
        """Takes the readings that `rule` needs, and raises if the judge or the data cannot give them.

        Those of the `others` are taken in the same go, so that they share prefixes and frames.
        """
        if not self._has_asked:
            self._has_asked = True
            with suppress(JudgetestsError):  # It is raised again for each check that needs a failed reading.
                self.collector.collect(self.readings_for([rule, *others]))
        while lacking := self.collector.so_far().lacks(self.readings_for([rule])):
            self.collector.collect(lacking)
        if self.evaluation.calibration and rule.covers_everything(self.measurer):
            _ = self.measurer.fresh_calibration

    def measure(self, subject: Subject) -> Measurement:
        self.collector.collect(self.measurer.readings(subject))
        return self.measurer.measure(subject)

    def describe_news(self, place: Place, thumbnails: Path, *, with_rationales: bool) -> EvaluationRecord | None:
        """None if no reading was taken since the last call."""
        evidence = self.measurer.evidence
        if (taken := len(evidence.readings) + len(evidence.repeats)) == self._described:
            return None
        self._described = taken
        description, cautions = Description(self.measurer, self.guard if self.evaluation.regression else None), []
        try:
            rationales = self.collector.rationales(description.unexplained()) if with_rationales else {}
        except JudgetestsError as error:
            rationales, cautions = {}, [f"There are no rationales: {error}"]
        record = description.record(place, thumbnails, rationales, [*self.collector.remarks, *cautions])
        return record.model_copy(update=dict(self.collector.take_work()))

    def _stored_calibration(self) -> Calibration | None:
        if self._update or not self.evaluation.regression:
            return None
        if not (calibration := self.guard.baseline and self.guard.baseline.calibration):
            path = short_path(self.evaluation.baseline_source)
            raise DataError(f"{path} holds no calibrator yet. Record one with --judge-update-baseline")
        return calibration


def pick_run(
    runs: Sequence[EvaluationRun], judge: str | None, dataset: str | None, criterion: str | None
) -> EvaluationRun:
    names = {
        run: (run.evaluation.judge_name, run.evaluation.dataset_name, run.evaluation.criterion.name) for run in runs
    }
    found = [
        run
        for run, own in names.items()
        if all(wanted in (None, name) for wanted, name in zip((judge, dataset, criterion), own, strict=True))
    ]
    if len(found) != 1:
        known = ", ".join(f"'{who}' on '{what}'" + f" for '{why}'" * bool(why) for who, what, why in names.values())
        keys = "judge, dataset and criterion" if criterion or runs[0].evaluation.criterion.name else "judge and dataset"
        raise SuiteError(f"{short_path(runs[0].evaluation.suite_path)}: the {keys} must pick one of {known}")
    return found[0]
