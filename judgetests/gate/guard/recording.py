"""The guard's rule under --judge-update-baseline. It records today's results, unless they lack a reason."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from judgetests.base.errors import DataError, NewerFormatError
from judgetests.base.wording import count, short_path
from judgetests.gate.baselines.file import BaselineFile
from judgetests.gate.guard.assessment import Assessment
from judgetests.gate.guard.reasons import Acceptance, LostItems, Update, items_in_words
from judgetests.gate.guard.rule import GuardRule
from judgetests.gate.guard.strictness import REGRESSION
from judgetests.gate.outcome import Note, Outcome
from judgetests.gate.regression import reference
from judgetests.gate.regression.explaining import changes_in_lines, judge_changes_since, regression_outcome
from judgetests.gate.regression.updating import BaselineUpdater
from judgetests.measure.measurer import Measurer


@dataclass
class RecordingRule(GuardRule):
    update: Update = field(default_factory=Update)
    on_unrecorded_items: Measurer | None = None
    """The repeats of the new and edited items. It is set once they are taken, if the other items need none."""
    _unreadable: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        try:
            _ = self.guard.file
        except DataError as error:
            if self.update.reason and not isinstance(error, NewerFormatError):
                self._unreadable = {"own baseline": "the earlier baseline could not be read"}
                replacement = self.guard.history.base_baseline_file or BaselineFile.empty()
                self.guard = replace(self.guard, replacement=replacement)

    def needs(self, measurer: Measurer) -> Sequence[str]:
        return self.updater.needs(measurer) if self.updater else super().needs(measurer)

    def may_need(self, measurer: Measurer) -> Sequence[str]:
        return self.updater.may_need(measurer) if self.updater else super().may_need(measurer)

    def certain_refusal(self) -> Outcome | None:
        assessment = Assessment(self.guard)
        return assessment.refusal(is_an_update=True) if not self.update.reason and assessment.concessions else None

    @cached_property
    def updater(self) -> BaselineUpdater | None:
        guard = self.guard
        if not (guard.evaluation and guard.evaluation.regression):
            return None
        # With the file deleted, the base's is the one that is being replaced.
        old, item_changes = guard.baseline or guard.base_baseline, guard.since_update or guard.since_base_baseline
        return BaselineUpdater(
            guard.evaluation,
            old,
            is_another_judge=bool(old and old.judge != guard.judge_identity()),
            has_a_reason=bool(self.update.reason),
            unrecorded=[*item_changes.added, *guard.surely_edited(item_changes)] if item_changes else [],
            uncompared=guard.edited_since_base,
        )

    def outcome(self, measurer: Measurer | None) -> Outcome:
        if self.updater and measurer:
            return self._record_verdicts(self.updater, measurer)
        assessment = Assessment(self.guard, self.second_answer, measurer, unreadable=self._unreadable)
        if not assessment.concessions:
            return super().outcome(measurer)
        file = self.guard.file or self.guard.history.base_baseline_file or BaselineFile.empty()
        outcome = Outcome("met", f"recorded the reason in {short_path(self.guard.history.baseline_path)}")
        return self._refusal(assessment) or self._with_new_file(outcome, file, assessment)

    def _record_verdicts(self, updater: BaselineUpdater, measurer: Measurer) -> Outcome:
        """Records a baseline with verdicts, for an evaluation that has a regression test."""
        guard, self_comparison = self.guard, updater.self_comparison(measurer)
        if problem := self_comparison.why_undecidable():
            return Outcome("unmeasured", f"not recorded: {problem}")
        comparison = updater.comparison(measurer)
        assessment = Assessment(
            guard, self.second_answer, measurer, self._failed_comparison(comparison), unreadable=self._unreadable
        )
        replaces_reference = any(failure.check == REGRESSION for failure in assessment.failures_of_the_judge)
        proposal = updater.proposal(measurer, self.on_unrecorded_items, replaces_reference=replaces_reference)
        if proposal.withholds_readings and self.update.reason and not (assessment.concessions or guard.has_other_data):
            proposal, replaces_reference = updater.proposal(measurer, None, replaces_reference=True), True
        replaced_ids = []
        if replaces_reference and updater.old:
            replaced_ids = reference.moved_items(updater.old.references, proposal.references)
        assessment = replace(assessment, references=proposal.references, replaced_ids=replaced_ids)
        if refusal := self._refusal(assessment):
            return refusal

        cells = guard.todays_items.cells if guard.todays_items else None
        baseline = updater.baseline(measurer, proposal.references, cells)
        action = f"{'updated' if updater.old else 'recorded'} {short_path(guard.history.baseline_path)}"
        action += f" with {count(len(baseline.reference), 'item')}"
        action += f" and {len(baseline.references)} readings of each" if baseline.repeats else ""
        if comparison and updater.old:
            outcome = regression_outcome(comparison)
            changed = guard.since_update.by_kind if guard.since_update else {}
            details = [
                *changes_in_lines(comparison, outcome.changes),
                *(f"{items_in_words(kind, ids)}." for kind, ids in changed.items()),
            ]
            details += [*judge_changes_since(updater.old, measurer.evidence), *proposal.remarks]
        else:
            outcome = replace(regression_outcome(self_comparison), changes=())
            details = [", ".join(f"{name} {value}" for name, value in baseline.metrics.items())]
        notes = list(outcome.notes) if comparison and updater.old else []
        if proposal.withholds_readings:
            notes.append(Note(f"To replace the baseline's readings with today's: {guard.command(with_reason=True)}"))
        outcome = replace(outcome, result="met", headline=action, details=tuple(details), notes=tuple(notes))
        return self._with_new_file(outcome, baseline.file(), assessment)

    def _refusal(self, assessment: Assessment) -> Outcome | None:
        """The outcome of an update that may not be recorded, or None if it may.

        A reason for a change of the checks or the data must not let through a worse judge that nobody has seen.
        """
        is_unseen = assessment.hides_a_worse_judge and not (
            self.update.accepts_all or assessment.shown_key in self.shown
        )
        if not assessment.concessions or (self.update.reason and not is_unseen):
            return None
        refusal = self._refused(assessment, is_an_update=True)
        why = "The reason may have been meant for the other changes alone, as no run here has shown this drop before."
        return replace(refusal, details=(*refusal.details, why)) if self.update.reason else refusal

    def _with_new_file(self, outcome: Outcome, file: BaselineFile, assessment: Assessment) -> Outcome:
        """Adds the strictness and any new reason to `file`, and has the outcome write it if it changed."""
        guard, concessions = self.guard, assessment.concessions
        earlier = guard.file or guard.history.base_baseline_file
        entries = earlier.accepted if earlier else []
        names_ids = not (guard.evaluation and guard.evaluation.dataset.sealed)
        replaced = (
            [LostItems("lowered", assessment.replaced_ids, names_ids=names_ids)] if assessment.replaced_ids else []
        )
        texts = concessions.texts or [lost.text for lost in replaced]
        if texts:
            covered = dict(concessions) | {"lost": [*concessions.lost, *replaced]}
            entry = Acceptance(
                **covered, reason=self.update.reason or "", in_words="; ".join(texts), state=guard.judge_and_data_hash
            )
            entries.append(entry.model_dump(mode="json", exclude_defaults=True))
        file = file.with_guard_header(guard.strictness(), entries)
        path = guard.history.baseline_path
        if guard.history.baseline_source == path and guard.file and guard.file.text() == file.text():
            outcome = replace(outcome, headline=f"{short_path(path)} is unchanged", details=(), notes=())
        else:
            outcome = replace(outcome, new_baseline=file)
        what_was_recorded = Note(outcome.headline, details=outcome.details)
        details = (*outcome.details, *(note.text for note in outcome.notes))
        outcome = replace(outcome, details=details, notes=(what_was_recorded, *outcome.notes))
        return self._for_the_reviewer(outcome, replace(assessment, guard=replace(guard, replacement=file)))
