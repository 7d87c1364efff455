"""Sets both answers beside the recorded reasons, and says what still needs one."""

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
from judgetests.gate.regression.explaining import judge_changes_since, outcome_of
from judgetests.measure.measurer import Measurer
from judgetests.tasks.observations import Observations


@dataclass(frozen=True)
class Review:
    guard: Guard
    second: SecondAnswer = field(default_factory=SecondAnswer)
    measurer: Measurer | None = None
    """None where no judge is asked."""
    worse: Comparison | None = None
    """With today's baseline, where that fails."""
    references: Sequence[Observations] = ()
    """Those that later runs will be compared with."""
    moved: Sequence[str] = ()
    """The items whose reference verdicts the reason in hand replaces."""
    unreadable: Mapping[str, str] = field(default_factory=dict)

    @cached_property
    def concessions(self) -> Concessions:
        weakened = self._weakenings
        lowered = self.lowered([*self.guard.accepted_ids("lowered"), *self.moved])
        lost = [*weakened.lost, *filter(None, [lowered])]
        unreadable = {**self.unreadable, **weakened.unreadable}
        return weakened.model_copy(update={"lost": lost, "unreadable": unreadable, "failed": self._failures})

    @cached_property
    def failures_of_the_judge(self) -> list[Failure]:
        """On the same data, failing a check that was loosened is just what loosening it means."""
        loosened = () if self.guard.has_other_data else {step.check for step in self._weakenings.loosened}
        return [one for one in self._failures if one.check not in loosened or (self.worse and one.check == REGRESSION)]

    @property
    def hides_a_worse_judge(self) -> bool:
        """Whether a reason that is meant for the checks or the data would cover a worse judge too."""
        since_update = self.guard.since_update
        if self.guard.has_other_data or (since_update and since_update.has_any):
            return bool(self.failures_of_the_judge)
        # Whoever lowers the limit on a metric knows that it fell.
        loosened = {step.check for step in self.concessions.loosened}
        failures = (one for one in self._failures if one.check == REGRESSION or one in self.failures_of_the_judge)
        return bool(self.concessions.weakenings) and any(loosened.isdisjoint(one.shortfalls) for one in failures)

    @property
    def key(self) -> str:
        return digest(str(self.guard.recorded.path), self.guard.state)[:16]

    def reason_for(self, failure: Failure) -> Acceptance | None:
        guard = self.guard
        covering = (
            one for one in guard.reasons if one.covers(failure, guard.state, has_other_data=guard.has_other_data)
        )
        return next(covering, None)

    def lowered(self, leaving_out: Sequence[str] = ()) -> LostItems | None:
        """Where the reference lets more through than the base's did. No update does that without a reason."""
        guard = self.guard
        if not (self.measurer and self.references and guard.base_baseline and guard.has_another_file):
            return None
        old = guard.base_baseline.without([*leaving_out, *guard.surely_edited(guard.since_base_baseline)])
        comparison = reference.between(old.references, self.references, self.measurer)
        if not (fell := reference.lowered(comparison)):
            return None
        ids = comparison.overlap.after.ids[comparison.changed].tolist()
        return LostItems("lowered", ids, f", which lowers the reference ({reference.moves(comparison, fell)})")

    def refusal(self, *, is_an_update: bool) -> Outcome:
        """It lists all that a reason would accept."""
        concessions, guard = self.concessions, self.guard
        causes = [failure.text for failure in concessions.failed]
        if concessions.weakenings:
            causes.append(f"the gate is weaker than it was: {'; '.join(concessions.weakenings)}")
        has_dropped = any(failure.check == REGRESSION for failure in concessions.failed)
        comparison = self.worse or (self.second.comparison if has_dropped else None)
        outcome = outcome_of(comparison) if comparison else Outcome("missed", "")
        headline = outcome.headline if self.worse and len(causes) == 1 else "; ".join(causes)
        return replace(
            outcome,
            result="missed",
            headline=f"not recorded: {'; '.join(causes)}" if is_an_update else headline,
            details=(*outcome.details, *self._circumstances(comparison)),
            causes=tuple(causes[1:] if self.worse else causes),
            advice="If this is intended",
            command=guard.command(with_reason=True, accepting_all=self.hides_a_worse_judge),
        )

    def _circumstances(self, comparison: Comparison | None) -> Iterator[str]:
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
        if not (guard.evaluation or guard.recorded.at_base or guard.recorded.suite_problem):
            yield f"If that judge was never meant to stay, delete {short_path(guard.recorded.source)}"

    @cached_property
    def _weakenings(self) -> Concessions:
        return weakenings(self.guard, could_ask_about_removed_items=self.second.has_the_removed_items)

    @cached_property
    def _failures(self) -> list[Failure]:
        today = [regression_failure(self.worse)] if self.worse else []
        at_base = (one for one in self.second.failures if not self.reason_for(one))
        return [*today, *(one for one in at_base if not (today and one.check == today[0].check))]
