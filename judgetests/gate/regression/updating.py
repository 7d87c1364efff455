"""Makes the baseline that an update records. Whether it may be recorded is for the guard to say."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from judgetests.base.wording import count
from judgetests.gate.baselines.baseline import Baseline, Cells, header_figure
from judgetests.gate.regression import reference
from judgetests.gate.regression.comparison import Comparison, as_if_refitted
from judgetests.gate.regression.repeats import RunReadings
from judgetests.gate.regression.rule import RegressionRule
from judgetests.measure.changes import Overlap
from judgetests.measure.measurer import Measurer
from judgetests.suite.evaluation import Evaluation
from judgetests.tasks.observations import Observations
from judgetests.tasks.reading_names import ANCHOR

REFERENCE_STAYS = "Runs are still compared with the earlier verdicts, since the judge is not clearly better."
REFERENCE_MOVES = "The judge is clearly better, so runs are now compared with today's verdicts."
REFERENCE_RESTARTS = "Items that were open are now sealed, so gains are counted from today's verdicts."


class Proposal(NamedTuple):
    """The reference verdicts that an update would record, and what to tell the user about them."""

    references: Sequence[Observations]
    remarks: Sequence[str] = ()
    withholds_readings: bool = False
    """Whether today's further readings were left out, as they would lower the reference."""


@dataclass
class BaselineUpdater:
    """Works out which readings an update needs, and which verdicts its baseline gets."""

    evaluation: Evaluation
    old: Baseline | None
    is_another_judge: bool
    has_a_reason: bool
    unrecorded: Sequence[str] = ()
    """The ids of the items that are new or edited, and so get today's verdicts."""
    uncompared: Sequence[str] = ()
    """The ids of the items that the comparison with the old baseline leaves out."""

    def needs(self, measurer: Measurer) -> Sequence[str]:
        """The readings that every item needs."""
        run_readings = self._run_readings(measurer)
        if self._rule and not self._needs_every_reading(run_readings):
            return self._rule.needs(measurer)
        return [*measurer.evidence.perturbations, *run_readings.repeat_names(run_readings.max_readings)]

    def may_need(self, measurer: Measurer) -> Sequence[str]:
        return [*self.needs(measurer), *(self._rule.may_need(measurer) if self._rule else ())]

    def needs_on_unrecorded_items(self, measurer: Measurer) -> Sequence[str]:
        """The readings that the new and edited items need. It is empty if every item has them already."""
        run_readings = self._run_readings(measurer)
        repeats = run_readings.repeat_names(run_readings.max_readings)
        lacks_repeats = self.unrecorded and measurer.evidence.lacks(repeats)
        return [*measurer.evidence.perturbations, *repeats] if lacks_repeats else []

    def _run_readings(self, measurer: Measurer) -> RunReadings:
        assert self.evaluation.regression
        return RunReadings(self.evaluation.regression, measurer)

    def self_comparison(self, measurer: Measurer) -> Comparison:
        """Compares today's verdicts with themselves, which gives their figures and what they could detect."""
        run_readings = self._run_readings(measurer)
        repeats = run_readings.taken[1:]
        overlap = Overlap.between(run_readings.first, run_readings.first)
        return Comparison(run_readings.check, measurer, overlap).with_repeats(repeats, repeats)

    def comparison(self, measurer: Measurer) -> Comparison | None:
        if not (self._rule and self.old):
            return None
        run_readings = self._run_readings(measurer)
        if len(run_readings.taken) < run_readings.max_readings:
            return self._rule.comparison(measurer)
        first = self._rule.first_comparison(run_readings)
        return first.with_equal_repeats(self._rule.baseline.references, run_readings.taken)

    def proposal(
        self, measurer: Measurer, on_unrecorded_items: Measurer | None, *, replaces_reference: bool
    ) -> Proposal:
        """With `replaces_reference`, a reason has accepted today's verdicts as the reference."""
        run_readings, comparison = self._run_readings(measurer), self.comparison(measurer)
        if replaces_reference or not (self.old and comparison):
            return Proposal(run_readings.taken)
        if not reference.is_on_the_same_scale(self.old.reference, run_readings.first):
            return Proposal(run_readings.taken)
        if len(run_readings.taken) == run_readings.max_readings and reference.may_move(
            comparison, judge_changed=self.is_another_judge
        ):
            return Proposal(run_readings.taken, [REFERENCE_RESTARTS if comparison.newly_sealed else REFERENCE_MOVES])
        taken = self._every_reading(run_readings, on_unrecorded_items)
        still_valid = self.old.without(self.unrecorded).references
        references, further = [*map(reference.with_reference_verdicts, still_valid, taken)], taken[len(still_valid) :]
        has_moved = comparison.overlap.ignoring_moves_within(reference.FLOAT_NOISE).changed.any()
        remarks, readings_kept = [REFERENCE_STAYS] if has_moved else [], count(len(references), "reading")
        if not further:
            return Proposal(references, remarks)
        on_all = comparison.with_repeats(self.old.repeats, taken[1:])
        if reference.may_gain_readings(on_all, judge_changed=self.is_another_judge):
            gain = f"The baseline had {readings_kept} of each item, and gains {len(further)} of today's."
            return Proposal([*references, *further], [*remarks, gain])
        loss = f"It keeps {readings_kept} of each item, as today's are worse."
        return Proposal(references, [*remarks, loss], withholds_readings=True)

    def baseline(self, measurer: Measurer, references: Sequence[Observations], cells: Cells | None) -> Baseline:
        evaluation, evidence = self.evaluation, measurer.evidence
        newest = reference.without_float_noise(self._run_readings(measurer).first, references[0])
        newest = replace(
            newest,
            slices={name: newest.slices[name] for name in evaluation.gated_slice_columns},
            ratings=newest.ratings if evaluation.checks_read_raters else None,
        )
        figures = {name: header_figure(pair.values[1]) for name, pair in self.self_comparison(measurer).pairs.items()}
        calibration = measurer.fresh_calibration if evaluation.calibration else None
        return Baseline(
            newest, references[0], figures, evidence.identity, evidence.environment, calibration, references[1:], cells
        )

    @cached_property
    def _rule(self) -> RegressionRule | None:
        if not (self.old and self.evaluation.regression):
            return None
        check = as_if_refitted(self.evaluation.regression, self.evaluation)
        return RegressionRule(check, self.old.without(self.uncompared), self.is_another_judge)

    def _every_reading(self, run_readings: RunReadings, on_unrecorded_items: Measurer | None) -> Sequence[Observations]:
        """All of today's repeats.

        An item that had none repeats its first reading, until the old reference replaces it.
        """
        if on_unrecorded_items:
            return [
                reference.with_reference_verdicts(repeat, run_readings.first)
                for repeat in self._run_readings(on_unrecorded_items).taken
            ]
        return (
            run_readings.taken
            if len(run_readings.taken) == run_readings.max_readings
            else [run_readings.first] * run_readings.max_readings
        )

    def _needs_every_reading(self, run_readings: RunReadings) -> bool:
        """Whether today's verdicts may become the reference, or join it, and so need all their repeats."""
        assert self._rule
        old, evidence = self._rule.baseline, run_readings.measurer.evidence
        lacks_some = len(old.references) < run_readings.max_readings or not set(evidence.perturbations) <= set(
            old.reference.readings
        )
        if lacks_some or self.has_a_reason or run_readings.max_readings == 1:
            return True
        if evidence.lacks([ANCHOR, *self._rule.needs(run_readings.measurer)]):
            return False
        return reference.may_move(self._rule.comparison(run_readings.measurer), judge_changed=self.is_another_judge)
