"""One evaluation in a session: it collects the evidence that checks ask for, and has them decide."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from judgetests.base.errors import DataError, JudgetestsError, SuiteError
from judgetests.base.wording import short_path
from judgetests.collect.collector import Collector, describe_items
from judgetests.collect.items import DatasetItems
from judgetests.collect.other_items import OtherItemsCollector
from judgetests.collect.reply_cache import ReplyCache
from judgetests.data.items import Item
from judgetests.gate.guard.guard import Guard
from judgetests.gate.guard.item_matching import ItemSet
from judgetests.gate.guard.project_history import ProjectHistory
from judgetests.gate.guard.recording import RecordingRule
from judgetests.gate.guard.rule import GuardRule
from judgetests.gate.guard.second_question import SecondQuestion
from judgetests.gate.must_pass import MustPassRule
from judgetests.gate.rule import Rule
from judgetests.gate.thresholds import ThresholdRule
from judgetests.measure.estimates import Calibration
from judgetests.measure.measurer import Measurement, Measurer, Subject
from judgetests.prompts.sent_columns import sent_columns
from judgetests.results.describe import EvaluationDescriber
from judgetests.results.records import EvaluationRecord, Place
from judgetests.run.rule_evidence import RuleEvidence
from judgetests.run.second_question_run import SecondQuestionRun
from judgetests.suite.evaluation import Check, Evaluation, MustPassCheck, ThresholdCheck


@dataclass(frozen=True)
class SessionContext:
    """What an evaluation needs of its session."""

    project_history: ProjectHistory
    reply_cache: ReplyCache
    rule_for: Callable[[Guard], GuardRule]
    is_updating: bool
    open_collector: Callable[[Evaluation], Collector]
    """Opens a collector for a variant of one of the suite's evaluations."""
    load_base_items: Callable[[Evaluation], Sequence[Item]]
    """Loads the items of one of the base's evaluations."""
    items: DatasetItems
    """Today's items. A quick look has only some."""


class EvaluationRun(RuleEvidence):
    def __init__(self, collector: Collector, context: SessionContext) -> None:
        super().__init__(collector, self._stored_calibration)
        self._context = context
        self._has_collected = self._has_collected_for_the_guard = False
        self._last_described: object = (0, False)

    @cached_property
    def guard(self) -> Guard:
        history = self._context.project_history.for_evaluation(self.evaluation)
        # Changes to the data are for a full run to judge.
        load_items = None if self._context.items.limit else self._todays_items
        return Guard(history, self.evaluation, self.collector.identity, load_items, self._items_at_base)

    def has_left_items_out(self) -> bool:
        """Whether this is a quick look at fewer items than the dataset has."""
        items = self._context.items
        return bool(items.limit and items.left_out(self.evaluation))

    @cached_property
    def guard_rule(self) -> GuardRule:
        return self._context.rule_for(self.guard)

    def rule(self, check: Check) -> Rule:
        if isinstance(check, ThresholdCheck):
            return ThresholdRule(check, self._new_items)
        return MustPassRule() if isinstance(check, MustPassCheck) else self.guard_rule

    def collect_for(self, rule: Rule, others: Iterable[Rule] = ()) -> None:
        """Takes the readings that `rule` needs, and raises if the judge or the data cannot give them.

        The readings of the `others` are taken at the same time, so that they share prefixes and frames.
        """
        if not self._has_collected:
            self._has_collected = True
            self._keep_earlier_seals()
            with suppress(JudgetestsError):  # It is raised again for each check that needs a failed reading.
                self.collector.collect(self.readings_for([rule, *others]))
        self.take_readings_for(rule)
        if self.evaluation.calibration and rule.covers_everything(self.measurer):
            _ = self.measurer.fresh_calibration
        if isinstance(rule, GuardRule):
            self._collect_on_other_items(rule)

    def other_readings(self) -> Iterator[tuple[Collector, Sequence[str]]]:
        """The readings that the guard is sure to take on the base's items, or on the new and edited items alone."""
        if self._second_question_run:
            yield self._second_question_run.collector, self._second_question_run.collector.perturbations
        if on_unrecorded_items := self._repeats_on_unrecorded_items():
            yield on_unrecorded_items

    def measure(self, subject: Subject) -> Measurement:
        self.collector.collect(self.measurer.readings(subject))
        return self.measurer.measure(subject)

    def record_if_changed(self, place: Place, thumbnails: Path, *, with_rationales: bool) -> EvaluationRecord | None:
        """The evaluation's record for results.json, or None if no reading was taken since the last call."""
        evidence = self.measurer.evidence
        taken = len(evidence.readings) + len(evidence.repeats), self._has_collected_for_the_guard
        if taken == self._last_described:
            return None
        self._last_described = taken
        description, cautions = (
            EvaluationDescriber(self.measurer, self.guard if self.evaluation.regression else None),
            [],
        )
        try:
            rationales = self.collector.rationales(description.positions_needing_rationale()) if with_rationales else {}
        except JudgetestsError as error:
            rationales, cautions = {}, [f"There are no rationales: {error}"]
        record = description.record(place, thumbnails, rationales, [*self.collector.remarks, *cautions])
        work = self.collector.take_work()
        if self._has_collected_for_the_guard and self._second_question_run:
            work += self._second_question_run.take_work()
        return record.model_copy(update=dict(work))

    def _keep_earlier_seals(self) -> None:
        """An edit may open a sealed item. What was shown cannot be unseen, so that waits for an update or a merge."""
        if self._context.is_updating:
            return
        with suppress(JudgetestsError):  # The guard's own test reports it.
            guard = self.guard
            former = guard.history.base_evaluation
            was_sealed_at_base = former and former.dataset.sealed and not guard.has_a_reason_under_todays_seal
            changes = guard.since_update or (guard.since_base if was_sealed_at_base else None)
            if changes and changes.unsealed:
                self.collector.keep_sealed(set(changes.unsealed))

    def _collect_on_other_items(self, rule: GuardRule) -> None:
        if self._second_question_run:
            self._has_collected_for_the_guard = True
            rule.second_answer = self._second_question_run.answer(self.measurer)
        on_unrecorded_items = self._repeats_on_unrecorded_items()
        if isinstance(rule, RecordingRule) and on_unrecorded_items:
            self._has_collected_for_the_guard = True
            collector, readings = on_unrecorded_items
            rule.on_unrecorded_items = Measurer(self.evaluation, collector.collect(readings))

    @cached_property
    def _second_question_run(self) -> SecondQuestionRun | None:
        is_updating = self._context.is_updating
        question = SecondQuestion.if_it_differs(
            self.guard_rule.guard, self.collector.perturbations, is_updating=is_updating
        )
        if question is None:
            return None
        return SecondQuestionRun(question, self.collector, self._context.open_collector, self._context.reply_cache)

    def _repeats_on_unrecorded_items(self) -> tuple[Collector, Sequence[str]] | None:
        updater = self.guard_rule.updater if isinstance(self.guard_rule, RecordingRule) else None
        readings = updater.needs_on_unrecorded_items(self.measurer) if updater else ()
        if not (updater and readings):
            return None
        ids = set(updater.unrecorded)
        items = [item for item in self.collector.items if item.id in ids]
        return OtherItemsCollector(self.evaluation, items, self.collector), readings

    def _todays_items(self) -> ItemSet:
        items = self.collector.items
        return ItemSet(self.collector.evidence_so_far().seen, items, sent_columns(self.evaluation, items[0]))

    def _items_at_base(self, former: Evaluation) -> ItemSet:
        # How many frames the judge is shown is part of the judge, though the dataset says it.
        sampling = self.evaluation.dataset.model_dump(include={"frames", "fps"})
        items = self._context.load_base_items(replace(former, dataset=former.dataset.model_copy(update=sampling)))
        return ItemSet(describe_items(former.task, items), items, [name for name in items[0].columns if name != "id"])

    def _new_items(self) -> Sequence[str]:
        with suppress(JudgetestsError):  # The guard's own test reports it.
            for item_changes in (self.guard.since_base, self.guard.since_update):
                if item_changes and item_changes.added:
                    return item_changes.added
        return []

    def _stored_calibration(self) -> Calibration | None:
        if self._context.is_updating or not self.evaluation.regression:
            return None
        calibration = self.guard.baseline and self.guard.baseline.calibration
        if not calibration:
            path = short_path(self.evaluation.baseline_source)
            raise DataError(f"{path} holds no calibrator yet. Record one with --judge-update-baseline")
        return calibration


def pick_run(
    runs: Sequence[EvaluationRun], judge: str | None, dataset: str | None, criterion: str | None
) -> EvaluationRun:
    """The one evaluation that has these names. None matches any name."""
    names = {
        run: (run.evaluation.judge_name, run.evaluation.dataset_name, run.evaluation.criterion.name) for run in runs
    }
    found = [
        run
        for run, run_names in names.items()
        if all(wanted in (None, name) for wanted, name in zip((judge, dataset, criterion), run_names, strict=True))
    ]
    if len(found) != 1:
        known = ", ".join(_quoted_names(run.evaluation) for run in names)
        keys = "judge, dataset and criterion" if criterion or runs[0].evaluation.criterion.name else "judge and dataset"
        raise SuiteError(f"{short_path(runs[0].evaluation.suite_path)}: the {keys} must pick one of {known}")
    return found[0]


def _quoted_names(evaluation: Evaluation) -> str:
    criterion = f" for '{evaluation.criterion.name}'" if evaluation.criterion.name else ""
    return f"'{evaluation.judge_name}' on '{evaluation.dataset_name}'{criterion}"
