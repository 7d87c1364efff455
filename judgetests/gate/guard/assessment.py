"""Sets the answers to both questions beside the recorded reasons, and says what still needs a reason."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from judgetests.base.hashing import digest
from judgetests.base.wording import short_path
from judgetests.gate.guard.guard import Guard
from judgetests.gate.guard.reasons import Acceptance, Concessions, Failure, LostItems, changes_in_words
from judgetests.gate.guard.second_question import SecondAnswer, regression_failure
from judgetests.gate.guard.strictness import REGRESSION
from judgetests.gate.guard.weakenings import weakenings
from judgetests.gate.outcome import Outcome
from judgetests.gate.regression import reference
from judgetests.gate.regression.comparison import Comparison
from judgetests.gate.regression.explaining import judge_changes_since, regression_outcome
from judgetests.measure.measurer import Measurer
from judgetests.tasks.observations import Observations


@dataclass(frozen=True)
class Assessment:
    """What one evaluation's test found, and which of that still needs a reason."""

    guard: Guard
    second_answer: SecondAnswer = field(default_factory=SecondAnswer)
    measurer: Measurer | None = None
    """Today's evidence, or None if no judge is asked."""
    failed_comparison: Comparison | None = None
    """The comparison with today's baseline, if the judge fails it."""
    references: Sequence[Observations] = ()
    """The verdicts that later runs will be compared with."""
    replaced_ids: Sequence[str] = ()
    """The ids of the items whose reference verdicts this update's reason replaces."""
    unreadable: Mapping[str, str] = field(default_factory=dict)

    @cached_property
    def concessions(self) -> Concessions:
        """All that needs a reason and has none yet."""
        weakened = self._weakenings
        lowered = self.lowered_reference([*self.guard.accepted_ids("lowered"), *self.replaced_ids])
        lost = [*weakened.lost, *filter(None, [lowered])]
        unreadable = {**self.unreadable, **weakened.unreadable}
        return weakened.model_copy(update={"lost": lost, "unreadable": unreadable, "failed": self._failures})

    @cached_property
    def failures_of_the_judge(self) -> list[Failure]:
        """The failures that a loosened check does not explain.

        On the same data, failing a check that was loosened is just what loosening it means.
        """
        loosened = () if self.guard.has_other_data else {loosening.check for loosening in self._weakenings.loosened}
        return [
            failure
            for failure in self._failures
            if failure.check not in loosened or (self.failed_comparison and failure.check == REGRESSION)
        ]

    @property
    def hides_a_worse_judge(self) -> bool:
        """Whether a reason that is meant for the checks or the data would cover a worse judge too."""
        since_update = self.guard.since_update
        if self.guard.has_other_data or (since_update and since_update.has_any):
            return bool(self.failures_of_the_judge)
        # Whoever lowers the limit on a metric knows that it fell.
        loosened = {loosening.check for loosening in self.concessions.loosened}
        return bool(self.concessions.weakenings) and any(
            loosened.isdisjoint(failure.shortfalls)
            for failure in self._failures
            if failure.check == REGRESSION or failure in self.failures_of_the_judge
        )

    @property
    def shown_key(self) -> str:
        """Identifies this judge on this data in `ShownFailures`."""
        return digest(str(self.guard.history.baseline_path), self.guard.judge_and_data_hash)[:16]

    def reason_for(self, failure: Failure) -> Acceptance | None:
        guard = self.guard
        for reason in guard.reasons:
            if reason.covers(failure, guard.judge_and_data_hash, has_other_data=guard.has_other_data):
                return reason
        return None

    def lowered_reference(self, leaving_out: Sequence[str] = ()) -> LostItems | None:
        """The items that make the reference let more through than the base's did.

        No update does that without a reason.
        """
        guard = self.guard
        if not (self.measurer and self.references and guard.base_baseline and guard.has_other_baseline_file):
            return None
        old = guard.base_baseline.without([*leaving_out, *guard.surely_edited(guard.since_base_baseline)])
        comparison = reference.compare_references(old.references, self.references, self.measurer)
        fell = reference.lowered_metrics(comparison)
        if not fell:
            return None
        ids = comparison.overlap.after.ids[comparison.changed].tolist()
        values = reference.old_and_new_values(comparison, fell)
        return LostItems(
            "lowered", ids, f", which lowers the reference ({values})", comparison.overlap.after.sealed is None
        )

    def refusal(self, *, is_an_update: bool) -> Outcome:
        """The red outcome, which lists all that a reason would accept."""
        concessions, guard = self.concessions, self.guard
        causes = [failure.text for failure in concessions.failed]
        if concessions.weakenings:
            causes.append(f"the gate is weaker than it was: {'; '.join(concessions.weakenings)}")
        has_dropped = any(failure.check == REGRESSION for failure in concessions.failed)
        comparison = self.failed_comparison or (self.second_answer.comparison if has_dropped else None)
        outcome = regression_outcome(comparison) if comparison else Outcome("missed", "")
        headline = outcome.headline if self.failed_comparison and len(causes) == 1 else "; ".join(causes)
        return replace(
            outcome,
            result="missed",
            headline=f"not recorded: {'; '.join(causes)}" if is_an_update else headline,
            details=(*outcome.details, *self._circumstances(comparison)),
            causes=tuple(causes[1:] if self.failed_comparison else causes),
            advice="If this is intended",
            command=guard.command(with_reason=True, accepting_all=self.hides_a_worse_judge),
        )

    def _circumstances(self, comparison: Comparison | None) -> Iterator[str]:
        """Lines that help the reader to see why the outcome is red."""
        guard, has_failed = self.guard, bool(self.concessions.failed)
        baseline, regression = guard.baseline or guard.base_baseline, guard.evaluation and guard.evaluation.regression
        if has_failed and guard.since_base and guard.since_base.by_kind:
            yield f"Since the base, {changes_in_words(guard.since_base.by_kind)}."
        if comparison and regression and comparison.check.alpha != regression.alpha:
            then, now = comparison.check.alpha, regression.alpha
            yield f"This test's share of alpha is {then:.3g} at the base, and {now:.3g} now."
        if has_failed and baseline and self.measurer:
            yield from judge_changes_since(baseline, self.measurer.evidence)
        if not guard.evaluation:
            yield "After a rename, 'baseline_from: old_name' carries the checks and the baseline over."
        if not (guard.evaluation or guard.history.base_evaluation or guard.history.base_suite_error):
            yield f"If that judge was never meant to stay, delete {short_path(guard.history.baseline_source)}"

    @cached_property
    def _weakenings(self) -> Concessions:
        return weakenings(self.guard, could_ask_about_removed_items=self.second_answer.has_the_removed_items)

    @cached_property
    def _failures(self) -> list[Failure]:
        on_todays_data = [regression_failure(self.failed_comparison)] if self.failed_comparison else []
        failed_today = {failure.check for failure in on_todays_data}
        on_base_data = (failure for failure in self.second_answer.failures if not self.reason_for(failure))
        return [*on_todays_data, *(failure for failure in on_base_data if failure.check not in failed_today)]
