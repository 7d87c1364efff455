"""The test that asks an evaluation's two questions: `regression`, or `guard` where the suite has no such test."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from judgetests.base.wording import count, short_path, some
from judgetests.gate.guard import listing
from judgetests.gate.guard.assessment import Assessment
from judgetests.gate.guard.guard import Guard
from judgetests.gate.guard.item_matching import UPKEEP_SHARE
from judgetests.gate.guard.reasons import ShownFailures, changes_in_words, items_in_words
from judgetests.gate.guard.second_question import SecondAnswer
from judgetests.gate.outcome import Outcome
from judgetests.gate.proof import with_proof
from judgetests.gate.regression import reference
from judgetests.gate.regression.comparison import Comparison
from judgetests.gate.regression.explaining import judge_changes_since, regression_outcome
from judgetests.gate.regression.notes import RegressionNotes
from judgetests.gate.regression.repeats import RunReadings
from judgetests.gate.regression.rule import RegressionRule, calibrator_misfit
from judgetests.gate.rule import Rule
from judgetests.measure.changes import borrows_other_pictures, shared_ids
from judgetests.measure.measurer import Measurer
from judgetests.suite.checks import INVALID_RATE


@dataclass
class GuardRule(Rule):
    guard: Guard
    shown: ShownFailures
    second_answer: SecondAnswer = field(default_factory=SecondAnswer)
    """The answer to the second question. It is set once that has been asked."""

    def needs(self, measurer: Measurer) -> Sequence[str]:
        return self._regression_rule.needs(measurer) if self._regression_rule else measurer.evidence.perturbations

    def may_need(self, measurer: Measurer) -> Sequence[str]:
        return self._regression_rule.may_need(measurer) if self._regression_rule else measurer.evidence.perturbations

    def covers_everything(self, measurer: Measurer) -> bool:
        return True

    def certain_refusal(self) -> Outcome | None:
        """The refusal of an update that no verdict could save, so that no judge need be asked. Otherwise None."""
        return None

    def decide(self, measurer: Measurer) -> Outcome:
        evaluation, outcome = measurer.evaluation, self.outcome(measurer)
        if not evaluation.regression:
            return outcome
        if any(check.xfail and check.metric != INVALID_RATE for check in evaluation.thresholds):
            return replace(outcome, proves_nothing=True)  # It is only no worse than a judge that is declared to be bad.
        # Against a judge that is no better than a constant, a constant would be no regression.
        return with_proof(outcome, evaluation.regression.targets, measurer, passes=lambda constant: True)

    def outcome(self, measurer: Measurer | None) -> Outcome:
        """Decides the test. There is no `measurer` for an evaluation that is gone."""
        guard, baseline = self.guard, self.guard.baseline
        comparison = self._regression_rule.comparison(measurer) if self._regression_rule and measurer else None
        failed_comparison = self._failed_comparison(comparison)
        references = baseline.references if baseline and guard.todays_items else ()
        assessment = Assessment(guard, self.second_answer, measurer, failed_comparison, references)
        if comparison and not failed_comparison and comparison.why_undecidable():  # No reason or update would help.
            outcome = self._regression_outcome(comparison)
        elif assessment.concessions:
            outcome = self._refused(assessment, is_an_update=False)
        elif not (guard.evaluation and guard.evaluation.regression):
            outcome = Outcome("met", "what was weakened has a reason" if guard.reasons else "nothing was weakened")
        elif cause := self._why_an_update_is_due(comparison):
            advice = "To record today's results" if baseline else "Record it"
            outcome = Outcome("unmeasured", cause, causes=(cause,), advice=advice, command=guard.command())
        else:
            assert comparison
            outcome = self._regression_outcome(comparison)
        return self._for_the_reviewer(outcome, assessment)

    def _failed_comparison(self, comparison: Comparison | None) -> Comparison | None:
        """The comparison that shows the judge to be worse, or None.

        The reference verdict on an edited item is about another text, so a change there may prove nothing. A loss
        counts once the edit is merged. A gain never makes up for losses on other items.
        """
        if not comparison:
            return None
        guard = self.guard
        if comparison.worse and comparison.without(guard.edited_since_base).worse:
            return comparison
        merged = {*guard.surely_edited(guard.since_update)} - {*guard.edited_since_base}
        unedited = comparison.without([*merged, *guard.edited_since_base]) if merged else None
        return unedited if unedited and unedited.worse else None

    def _refused(self, assessment: Assessment, *, is_an_update: bool) -> Outcome:
        """The red outcome. A failure of the judge is remembered as shown."""
        if assessment.concessions.failed:
            self.shown.add(assessment.shown_key)
        return assessment.refusal(is_an_update=is_an_update)

    def _for_the_reviewer(self, outcome: Outcome, assessment: Assessment) -> Outcome:
        """Adds the list of what was accepted. After an accepted drop, it shows the comparison with the base."""
        with_base = self.second_answer.comparison
        if outcome.result == "met" and with_base and with_base.worse:
            outcome = replace(outcome, changes=regression_outcome(with_base).changes)
        return replace(outcome, accepted=listing.for_the_reviewer(assessment))

    @cached_property
    def _regression_rule(self) -> RegressionRule | None:
        evaluation, baseline = self.guard.evaluation, self.guard.baseline
        if not (evaluation and evaluation.regression and baseline):
            return None
        return RegressionRule(evaluation.regression, baseline, baseline.judge != self.guard.judge_identity())

    def _regression_outcome(self, comparison: Comparison) -> Outcome:
        """The outcome of the comparison with today's baseline, with its notes."""
        assert self.guard.baseline
        baseline, outcome, measurer = self.guard.baseline, regression_outcome(comparison), comparison.measurer
        regression_notes = RegressionNotes(
            comparison, baseline, RunReadings(comparison.check, measurer), self.guard.command()
        )
        outcome = outcome.with_notes(regression_notes.notes() if outcome.result == "met" else [])
        return replace(outcome, details=(*outcome.details, *judge_changes_since(baseline, measurer.evidence)))

    def _why_an_update_is_due(self, comparison: Comparison | None) -> str | None:
        item_changes, baseline = self.guard.since_update, self.guard.baseline
        if not (comparison and baseline):
            return f"there is no baseline at {short_path(self.guard.history.baseline_source)}"
        if item_changes and len(item_changes.changed) > UPKEEP_SHARE * len(item_changes.old.seen):
            share = f"{len(item_changes.changed):,} of the baseline's {count(len(item_changes.old.seen), 'item')}"
            return f"{share} have changed, which is over {UPKEEP_SHARE:.0%}: {changes_in_words(item_changes.by_kind)}"
        if item_changes and item_changes.added:
            new = count(len(item_changes.added), "new item has", "new items have")
            return f"{new} no recorded verdicts ({some(item_changes.added)})"
        if comparison.worse:
            edited = items_in_words("edited", self.guard.edited_since_base)
            values = reference.old_and_new_values(comparison, comparison.worse)
            return f"{edited}, and the new texts are judged worse ({values})"
        today = comparison.measurer.evidence.seen
        _, in_baseline, in_today = shared_ids(baseline.reference, today)
        outdated = borrows_other_pictures(baseline.reference.take(in_baseline), today.take(in_today))
        if outdated.mean() > 2 * UPKEEP_SHARE:  # Each item that was deleted or edited changes one or two others'.
            return f"other_images shows {count(int(outdated.sum()), 'item')} other pictures than the baseline recorded"
        has_a_calibrator = comparison.measurer.evaluation.calibration
        misfit = calibrator_misfit(baseline, comparison.measurer) if has_a_calibrator else None
        return misfit or comparison.what_the_baseline_lacks()
