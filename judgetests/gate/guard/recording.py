"""The same test under --judge-update-baseline. It records today's results, unless they lack a reason."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from judgetests.base.errors import DataError, NewerFormatError
from judgetests.base.wording import count, short_path
from judgetests.gate.baselines.file import BaselineFile
from judgetests.gate.guard.reasons import Acceptance, LostItems, Update, items_in_words
from judgetests.gate.guard.review import Review
from judgetests.gate.guard.rule import GuardRule
from judgetests.gate.guard.strictness import REGRESSION
from judgetests.gate.outcome import Note, Outcome
from judgetests.gate.regression import reference
from judgetests.gate.regression.explaining import changes_in_lines, judge_changes_since, outcome_of
from judgetests.gate.regression.updating import Updating
from judgetests.measure.measurer import Measurer


@dataclass
class RecordingRule(GuardRule):
    update: Update = field(default_factory=Update)
    on_unrecorded_items: Measurer | None = None
    """Set once the new and edited items have had their repeats, where the others need none."""
    _unreadable: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        try:
            _ = self.guard.file
        except DataError as error:
            if self.update.reason and not isinstance(error, NewerFormatError):
                self._unreadable = {"own baseline": "the earlier baseline could not be read"}
                self.guard = replace(self.guard, replacement=self.guard.recorded.base_file or BaselineFile.empty())

    def needs(self, measurer: Measurer) -> Sequence[str]:
        return self.updating.needs(measurer) if self.updating else super().needs(measurer)

    def may_need(self, measurer: Measurer) -> Sequence[str]:
        return self.updating.may_need(measurer) if self.updating else super().may_need(measurer)

    def certain_refusal(self) -> Outcome | None:
        review = Review(self.guard)
        return review.refusal(is_an_update=True) if not self.update.reason and review.concessions else None

    @cached_property
    def updating(self) -> Updating | None:
        guard = self.guard
        if not (guard.evaluation and guard.evaluation.regression):
            return None
        # With the file deleted, the base's is the one that is being replaced.
        old, changes = guard.baseline or guard.base_baseline, guard.since_update or guard.since_base_baseline
        return Updating(
            guard.evaluation,
            old,
            is_another_judge=bool(old and old.judge != guard.identity()),
            has_a_reason=bool(self.update.reason),
            unrecorded=[*changes.added, *guard.surely_edited(changes)] if changes else [],
            uncompared=guard.edited_since_base,
        )

    def outcome(self, measurer: Measurer | None) -> Outcome:
        if self.updating and measurer:
            return self._with_verdicts(self.updating, measurer)
        review = Review(self.guard, self.second, measurer, unreadable=self._unreadable)
        if not review.concessions:
            return super().outcome(measurer)
        file = self.guard.file or self.guard.recorded.base_file or BaselineFile.empty()
        outcome = Outcome("met", f"recorded the reason in {short_path(self.guard.recorded.path)}")
        return self._refusal(review) or self._recorded(outcome, file, review)

    def _with_verdicts(self, updating: Updating, measurer: Measurer) -> Outcome:
        guard, alone = self.guard, updating.alone(measurer)
        if problem := alone.cannot_decide():
            return Outcome("unmeasured", f"not recorded: {problem}")
        comparison = updating.comparison(measurer)
        review = Review(guard, self.second, measurer, self._if_worse(comparison), unreadable=self._unreadable)
        moves = any(failure.check == REGRESSION for failure in review.failures_of_the_judge)
        proposal = updating.proposal(measurer, self.on_unrecorded_items, moves=moves)
        if proposal.withholds_readings and self.update.reason and not (review.concessions or guard.has_other_data):
            proposal, moves = updating.proposal(measurer, None, moves=True), True
        moved = reference.moved_items(updating.old.references, proposal.references) if moves and updating.old else []
        review = replace(review, references=proposal.references, moved=moved)
        if refusal := self._refusal(review):
            return refusal

        new = updating.baseline(measurer, proposal.references, guard.today.cells if guard.today else None)
        action = f"{'updated' if updating.old else 'recorded'} {short_path(guard.recorded.path)}"
        action += f" with {count(len(new.reference), 'item')}"
        action += f" and {len(new.references)} readings of each" if new.repeats else ""
        if comparison and updating.old:
            outcome = outcome_of(comparison)
            changed = guard.since_update.by_kind if guard.since_update else {}
            details = [
                *changes_in_lines(comparison, outcome.changes),
                *(f"{items_in_words(kind, ids)}." for kind, ids in changed.items()),
            ]
            details += [*judge_changes_since(updating.old, measurer.evidence), *proposal.remarks]
        else:
            outcome = replace(outcome_of(alone), changes=())
            details = [", ".join(f"{name} {value}" for name, value in new.metrics.items())]
        notes = list(outcome.notes) if comparison and updating.old else []
        if proposal.withholds_readings:
            notes.append(Note(f"To replace the baseline's readings with today's: {guard.command(with_reason=True)}"))
        outcome = replace(outcome, result="met", headline=action, details=tuple(details), notes=tuple(notes))
        return self._recorded(outcome, new.file(), review)

    def _refusal(self, review: Review) -> Outcome | None:
        """A reason for a change of the checks or the data must not let through a worse judge that nobody has seen."""
        is_unseen = review.hides_a_worse_judge and not (self.update.accepts_all or review.key in self.shown)
        if not review.concessions or (self.update.reason and not is_unseen):
            return None
        refusal = self._refused(review, is_an_update=True)
        why = "The reason may have been meant for the other changes alone, as no run here has shown this drop before."
        return replace(refusal, details=(*refusal.details, why)) if self.update.reason else refusal

    def _recorded(self, outcome: Outcome, file: BaselineFile, review: Review) -> Outcome:
        guard, concessions = self.guard, review.concessions
        earlier = guard.file or guard.recorded.base_file
        entries = earlier.accepted if earlier else []
        moved = [LostItems("lowered", review.moved)] if review.moved else []
        if texts := concessions.texts or [one.text for one in moved]:
            covered = dict(concessions) | {"lost": [*concessions.lost, *moved]}
            entry = Acceptance(**covered, reason=self.update.reason or "", in_words="; ".join(texts), state=guard.state)
            entries.append(entry.model_dump(mode="json", exclude_defaults=True))
        file = file.guarding(guard.strictness(), entries)
        if guard.recorded.source == guard.recorded.path and guard.file and guard.file.text() == file.text():
            outcome = replace(outcome, headline=f"{short_path(guard.recorded.path)} is unchanged", details=(), notes=())
        else:
            outcome = replace(outcome, new_baseline=file)
        what_was_recorded = Note(outcome.headline, details=outcome.details)
        outcome = replace(outcome, notes=()).with_notes(outcome.notes)
        outcome = replace(outcome, notes=(what_was_recorded, *outcome.notes))
        return self._for_the_reviewer(outcome, replace(review, guard=replace(guard, replacement=file)))
