"""The test that asks an evaluation's two questions: `regression`, or `guard` where the suite has no such test."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from judgetests.base.wording import count, short_path, some
from judgetests.gate.guard import listing
from judgetests.gate.guard.guard import Guard
from judgetests.gate.guard.item_matching import UPKEEP_SHARE
from judgetests.gate.guard.reasons import ShownFailures, changes_in_words, items_in_words
from judgetests.gate.guard.review import Review
from judgetests.gate.guard.second_question import SecondAnswer
from judgetests.gate.outcome import Outcome
from judgetests.gate.proof import with_proof
from judgetests.gate.regression import reference
from judgetests.gate.regression.comparison import Comparison
from judgetests.gate.regression.explaining import judge_changes_since, outcome_of
from judgetests.gate.regression.remarks import Remarks
from judgetests.gate.regression.repeats import Today
from judgetests.gate.regression.rule import RegressionRule, calibrator_misfit
from judgetests.gate.rule import Rule
from judgetests.measure.measurer import Measurer
from judgetests.suite.checks import INVALID_RATE


@dataclass
class GuardRule(Rule):
    guard: Guard
    shown: ShownFailures
    second: SecondAnswer = field(default_factory=SecondAnswer)
    """Set once that question has been asked."""

    def needs(self, measurer: Measurer) -> Sequence[str]:
        return self._comparing.needs(measurer) if self._comparing else measurer.evidence.perturbations

    def may_need(self, measurer: Measurer) -> Sequence[str]:
        return self._comparing.may_need(measurer) if self._comparing else measurer.evidence.perturbations

    def covers_everything(self, measurer: Measurer) -> bool:
        return True

    def certain_refusal(self) -> Outcome | None:
        """Where no verdict could change the outcome, so that no judge need be asked."""
        return None

    def decide(self, measurer: Measurer) -> Outcome:
        evaluation, outcome = measurer.evaluation, self.outcome(measurer)
        if not evaluation.regression:
            return outcome
        if any(one.xfail and one.metric != INVALID_RATE for one in evaluation.thresholds):
            return replace(outcome, proves_nothing=True)  # It is only no worse than a judge that is declared to be bad.
        # Against a judge that is no better than a constant, a constant would be no regression.
        return with_proof(outcome, evaluation.regression.targets, measurer, passes=lambda constant: True)

    def outcome(self, measurer: Measurer | None) -> Outcome:
        """An evaluation that is gone has no `measurer`."""
        guard, baseline = self.guard, self.guard.baseline
        comparison = self._comparing.comparison(measurer) if self._comparing and measurer else None
        worse = self._if_worse(comparison)
        references = baseline.references if baseline and guard.today else ()
        review = Review(guard, self.second, measurer, worse, references)
        if comparison and not worse and comparison.cannot_decide():  # No reason or update would help.
            outcome = self._compared(comparison)
        elif review.concessions:
            outcome = self._refused(review, is_an_update=False)
        elif not (guard.evaluation and guard.evaluation.regression):
            outcome = Outcome("met", "what was weakened has a reason" if guard.reasons else "nothing was weakened")
        elif cause := self._why_an_update_is_due(comparison):
            advice = "To record today's results" if baseline else "Record it"
            outcome = Outcome("unmeasured", cause, causes=(cause,), advice=advice, command=guard.command())
        else:
            assert comparison
            outcome = self._compared(comparison)
        return self._for_the_reviewer(outcome, review)

    def _if_worse(self, comparison: Comparison | None) -> Comparison | None:
        """The reference verdict on an edited item is about another text, so a change there may prove nothing.

        A loss counts once the edit is merged. A gain never makes up for losses on other items.
        """
        if not comparison:
            return None
        guard = self.guard
        if comparison.worse and comparison.without(guard.edited_since_base).worse:
            return comparison
        merged = {*guard.surely_edited(guard.since_update)} - {*guard.edited_since_base}
        unedited = comparison.without([*merged, *guard.edited_since_base]) if merged else None
        return unedited if unedited and unedited.worse else None

    def _refused(self, review: Review, *, is_an_update: bool) -> Outcome:
        if review.concessions.failed:
            self.shown.add(review.key)
        return review.refusal(is_an_update=is_an_update)

    def _for_the_reviewer(self, outcome: Outcome, review: Review) -> Outcome:
        """After an accepted drop, the comparison that a reviewer wants is that with the base."""
        at_base = self.second.comparison
        changes = (
            outcome_of(at_base).changes if outcome.result == "met" and at_base and at_base.worse else outcome.changes
        )
        return replace(outcome, accepted=listing.for_the_reviewer(review), changes=changes)

    @cached_property
    def _comparing(self) -> RegressionRule | None:
        evaluation, baseline = self.guard.evaluation, self.guard.baseline
        if not (evaluation and evaluation.regression and baseline):
            return None
        return RegressionRule(evaluation.regression, baseline, baseline.judge != self.guard.identity())

    def _compared(self, comparison: Comparison) -> Outcome:
        assert self.guard.baseline
        baseline, outcome, measurer = self.guard.baseline, outcome_of(comparison), comparison.measurer
        remarks = Remarks(comparison, baseline, Today(comparison.check, measurer), self.guard.command())
        outcome = outcome.with_notes(remarks.notes() if outcome.result == "met" else [])
        return replace(outcome, details=(*outcome.details, *judge_changes_since(baseline, measurer.evidence)))

    def _why_an_update_is_due(self, comparison: Comparison | None) -> str | None:
        changes, baseline = self.guard.since_update, self.guard.baseline
        if not (comparison and baseline):
            return f"there is no baseline at {short_path(self.guard.recorded.source)}"
        if changes and len(changes.changed) > UPKEEP_SHARE * len(changes.old.seen):
            share = f"{len(changes.changed):,} of the baseline's {count(len(changes.old.seen), 'item')}"
            return f"{share} have changed, which is over {UPKEEP_SHARE:.0%}: {changes_in_words(changes.by_kind)}"
        if changes and changes.added:
            new = count(len(changes.added), "new item has", "new items have")
            return f"{new} no recorded verdicts ({some(changes.added)})"
        if comparison.worse:
            edited = items_in_words("edited", self.guard.edited_since_base)
            return f"{edited}, and the new texts are judged worse ({reference.moves(comparison, comparison.worse)})"
        has_a_calibrator = comparison.measurer.evaluation.calibration
        return (calibrator_misfit(baseline, comparison.measurer) if has_a_calibrator else None) or comparison.lacking()
