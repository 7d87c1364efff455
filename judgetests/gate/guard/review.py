"""Sets both answers beside the recorded reasons, and says what still needs one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from judgetests.base.hashing import digest
from judgetests.base.wording import short_path
from judgetests.gate.guard.guard import Guard
from judgetests.gate.guard.reasons import Acceptance, Concessions, Failure, LostItems, changes_in_words
from judgetests.gate.guard.second_question import SecondAnswer, regression_failure
from judgetests.gate.guard.strictness import REGRESSION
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
        weakenings = self.guard.weakenings(self.second.unasked)
        lowered = self.lowered([*self.guard.accepted_ids("lowered"), *self.moved])
        lost = [*weakenings.lost, *filter(None, [lowered])]
        unreadable = {**self.unreadable, **weakenings.unreadable}
        return weakenings.model_copy(update={"lost": lost, "unreadable": unreadable, "failed": self._failures})

    @cached_property
    def of_a_worse_judge(self) -> list[Failure]:
        """On the same data, failing a check that was loosened is just what loosening it means."""
        loosened = () if self.guard.has_other_data else {step.check for step in self.guard.weakenings().loosened}
        return [one for one in self._failures if one.check not in loosened or (self.worse and one is self._failures[0])]

    @property
    def hides_a_worse_judge(self) -> bool:
        """Whether a reason that is meant for the checks or the data would cover a worse judge too."""
        since_update = self.guard.since_update
        if self.guard.has_other_data or (since_update and (since_update.changed or since_update.added)):
            return bool(self.of_a_worse_judge)
        # Whoever lowers the limit on a metric knows that it fell.
        loosened = {step.check for step in self.concessions.loosened}
        unforeseen = [failure for failure in self.of_a_worse_judge if loosened.isdisjoint(failure.shortfalls)]
        return bool(unforeseen and self.concessions.weakenings)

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
        outcome = Outcome("missed", "; ".join(causes))
        is_worse_at_the_base = any(one.check == REGRESSION for one in concessions.failed)
        if comparison := self.worse or (self.second.comparison if is_worse_at_the_base else None):
            compared = outcome_of(comparison)
            is_all = self.worse and len(causes) == 1 and not is_an_update
            outcome = replace(compared, result="missed", headline=compared.headline if is_all else outcome.headline)
        details = [*outcome.details]
        if concessions.failed and guard.since_base and guard.has_other_data:
            details.append(f"Since the base, {changes_in_words(guard.since_base.by_kind) or 'marks were cleared'}.")
        if is_worse_at_the_base and not self.worse and self.second.comparison:
            details.append(f"At the base, this test's share of alpha is {self.second.comparison.check.alpha:.3g}.")
        if concessions.failed and self.measurer and (baseline := guard.baseline or guard.base_baseline):
            details += judge_changes_since(baseline, self.measurer.evidence)
        if not guard.evaluation:
            details.append("After a rename, 'baseline_from: old_name' carries the checks and the baseline over.")
            if guard.file and not (guard.recorded.at_base or guard.recorded.suite_problem):
                details.append(f"If that judge was never meant to stay, delete {short_path(guard.recorded.source)}")
        return replace(
            outcome,
            headline=f"not recorded: {outcome.headline}" if is_an_update else outcome.headline,
            details=tuple(details),
            causes=tuple(causes[1:] if self.worse else causes),
            advice="If this is intended",
            command=guard.command(with_reason=True, accepting_all=self.hides_a_worse_judge),
        )

    @cached_property
    def _failures(self) -> list[Failure]:
        today = [regression_failure(self.worse)] if self.worse else []
        at_base = (one for one in self.second.failures if not self.reason_for(one))
        return [*today, *(one for one in at_base if not (today and one.check == today[0].check))]
