"""One evaluation in a session: it collects the evidence that checks ask for, and has them decide."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from judgetests.base.errors import DataError, JudgetestsError, SuiteError
from judgetests.base.wording import short_path
from judgetests.collect.collector import Collector, describe_items
from judgetests.collect.items import DatasetItems
from judgetests.collect.other_items import OtherItemsCollector
from judgetests.collect.reply_cache import ReplyCache
from judgetests.data.items import Item
from judgetests.evidence.work import Work
from judgetests.gate.guard.guard import Guard
from judgetests.gate.guard.history import History
from judgetests.gate.guard.item_matching import ItemSet
from judgetests.gate.guard.recording import RecordingRule
from judgetests.gate.guard.rule import GuardRule
from judgetests.gate.guard.second_question import SecondQuestion
from judgetests.gate.must_pass import MustPassRule
from judgetests.gate.rule import Rule
from judgetests.gate.thresholds import ThresholdRule
from judgetests.measure.estimates import Calibration
from judgetests.measure.measurer import Measurement, Measurer, Subject
from judgetests.prompts.sent_columns import sent_columns
from judgetests.results.describe import Description
from judgetests.results.records import EvaluationRecord, Place
from judgetests.run.base_run import BaseRun
from judgetests.run.rule_evidence import RuleEvidence
from judgetests.suite.evaluation import Check, Evaluation, MustPassCheck, ThresholdCheck


@dataclass(frozen=True)
class Surroundings:
    """What an evaluation needs of its session."""

    history: History
    reply_cache: ReplyCache
    rule_for: Callable[[Guard], GuardRule]
    is_updating: bool
    open_collector: Callable[[Evaluation], Collector]
    """For a variant of an evaluation of the same suite."""
    items_of: Callable[[Evaluation], Sequence[Item]]
    """Those of an evaluation of the base."""
    items: DatasetItems
    """Today's. A quick look has only some."""


class EvaluationRun(RuleEvidence):
    def __init__(self, collector: Collector, surroundings: Surroundings) -> None:
        super().__init__(collector, self._stored_calibration)
        self._surroundings = surroundings
        self._has_asked = self._has_asked_the_guard = False
        self._described: object = (0, False)

    @cached_property
    def guard(self) -> Guard:
        recorded = self._surroundings.history.recorded(self.evaluation)
        # Changes to the data are for a full run to judge.
        read_items = None if self._surroundings.items.limit else self._todays_items
        return Guard(recorded, self.evaluation, self.collector.identity, read_items, self._items_at_base)

    def has_left_items_out(self) -> bool:
        items = self._surroundings.items
        return bool(items.limit and items.left_out(self.evaluation))

    @cached_property
    def guard_rule(self) -> GuardRule:
        return self._surroundings.rule_for(self.guard)

    def rule(self, check: Check) -> Rule:
        if isinstance(check, ThresholdCheck):
            return ThresholdRule(check, self._new_items)
        return MustPassRule() if isinstance(check, MustPassCheck) else self.guard_rule

    def collect_for(self, rule: Rule, others: Iterable[Rule] = ()) -> None:
        """Takes the readings that `rule` needs, and raises if the judge or the data cannot give them.

        Those of the `others` are taken in the same go, so that they share prefixes and frames.
        """
        if not self._has_asked:
            self._has_asked = True
            with suppress(JudgetestsError):  # It is raised again for each check that needs a failed reading.
                self.collector.collect(self.readings_for([rule, *others]))
        self.take_readings_for(rule)
        if self.evaluation.calibration and rule.covers_everything(self.measurer):
            _ = self.measurer.fresh_calibration
        if isinstance(rule, GuardRule):
            self._collect_on_other_items(rule)

    def other_readings(self) -> Iterator[tuple[Collector, Sequence[str]]]:
        """What its guard is sure to ask about other items, or about only some."""
        if self._base_run:
            yield self._base_run.collector, self._base_run.collector.perturbations
        if on_unrecorded_items := self._repeats_on_unrecorded_items():
            yield on_unrecorded_items

    def measure(self, subject: Subject) -> Measurement:
        self.collector.collect(self.measurer.readings(subject))
        return self.measurer.measure(subject)

    def record_if_changed(self, place: Place, thumbnails: Path, *, with_rationales: bool) -> EvaluationRecord | None:
        """None if no reading was taken since the last call."""
        evidence = self.measurer.evidence
        if (taken := (len(evidence.readings) + len(evidence.repeats), self._has_asked_the_guard)) == self._described:
            return None
        self._described = taken
        description, cautions = Description(self.measurer, self.guard if self.evaluation.regression else None), []
        try:
            rationales = self.collector.rationales(description.unexplained()) if with_rationales else {}
        except JudgetestsError as error:
            rationales, cautions = {}, [f"There are no rationales: {error}"]
        record = description.record(place, thumbnails, rationales, [*self.collector.remarks, *cautions])
        at_base = self._base_run.take_work() if self._has_asked_the_guard and self._base_run else Work()
        return record.model_copy(update=dict(self.collector.take_work() + at_base))

    def _collect_on_other_items(self, rule: GuardRule) -> None:
        if self._base_run:
            self._has_asked_the_guard = True
            rule.second = self._base_run.answer(self.measurer)
        if isinstance(rule, RecordingRule) and (on_unrecorded_items := self._repeats_on_unrecorded_items()):
            self._has_asked_the_guard = True
            collector, readings = on_unrecorded_items
            rule.on_unrecorded_items = Measurer(self.evaluation, collector.collect(readings))

    @cached_property
    def _base_run(self) -> BaseRun | None:
        is_updating = self._surroundings.is_updating
        question = SecondQuestion.if_it_differs(
            self.guard_rule.guard, self.collector.perturbations, is_updating=is_updating
        )
        if question is None:
            return None
        return BaseRun(question, self.collector, self._surroundings.open_collector, self._surroundings.reply_cache)

    def _repeats_on_unrecorded_items(self) -> tuple[Collector, Sequence[str]] | None:
        updating = self.guard_rule.updating if isinstance(self.guard_rule, RecordingRule) else None
        if not (updating and (readings := updating.needs_on_unrecorded_items(self.measurer))):
            return None
        ids = set(updating.unrecorded)
        items = [item for item in self.collector.items if item.id in ids]
        return OtherItemsCollector(self.evaluation, items, self.collector), readings

    def _todays_items(self) -> ItemSet:
        items = self.collector.items
        return ItemSet(self.collector.so_far().seen, items, sent_columns(self.evaluation, items[0]))

    def _items_at_base(self, former: Evaluation) -> ItemSet:
        items = self._surroundings.items_of(former)
        return ItemSet(describe_items(former.task, items), items, [name for name in items[0].columns if name != "id"])

    def _new_items(self) -> Sequence[str]:
        with suppress(JudgetestsError):  # The guard's own test reports it.
            return next(
                (one.added for one in (self.guard.since_base, self.guard.since_update) if one and one.added), []
            )
        return []

    def _stored_calibration(self) -> Calibration | None:
        if self._surroundings.is_updating or not self.evaluation.regression:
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
