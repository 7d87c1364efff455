"""Makes the baseline that an update records. Whether it may be recorded is for the guard to say."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from judgetests.base.wording import count
from judgetests.gate.baselines.baseline import Baseline, Cells, header_figure
from judgetests.gate.regression import reference
from judgetests.gate.regression.comparison import Comparison, as_if_refitted
from judgetests.gate.regression.repeats import Today
from judgetests.gate.regression.rule import RegressionRule
from judgetests.measure.changes import Overlap
from judgetests.measure.measurer import Measurer
from judgetests.suite.evaluation import Evaluation
from judgetests.tasks.observations import Observations
from judgetests.tasks.reading_names import ANCHOR

REFERENCE_STAYS = "Runs are still compared with the earlier verdicts, since the judge is not clearly better."
REFERENCE_MOVES = "The judge is clearly better, so runs are now compared with today's verdicts."


class Proposal(NamedTuple):
    references: Sequence[Observations]
    remarks: Sequence[str] = ()
    withholds_readings: bool = False
    """Whether today's further readings were left out, as they would lower the reference."""


@dataclass
class Updating:
    evaluation: Evaluation
    old: Baseline | None
    is_another_judge: bool
    has_a_reason: bool
    unrecorded: Sequence[str] = ()
    """The items that are new or edited, and so get today's verdicts."""
    uncompared: Sequence[str] = ()

    def needs(self, measurer: Measurer) -> Sequence[str]:
        """Of every item."""
        today = self.today(measurer)
        if self._rule and not self._needs_every_reading(today):
            return self._rule.needs(measurer)
        return [*measurer.evidence.perturbations, *today.names(today.most)]

    def may_need(self, measurer: Measurer) -> Sequence[str]:
        return [*self.needs(measurer), *(self._rule.may_need(measurer) if self._rule else ())]

    def needs_on_unrecorded_items(self, measurer: Measurer) -> Sequence[str]:
        """Empty if every item has those readings already."""
        today = self.today(measurer)
        lacks_repeats = self.unrecorded and measurer.evidence.lacks(today.names(today.most))
        return [*measurer.evidence.perturbations, *today.names(today.most)] if lacks_repeats else []

    def today(self, measurer: Measurer) -> Today:
        assert self.evaluation.regression
        return Today(self.evaluation.regression, measurer)

    def alone(self, measurer: Measurer) -> Comparison:
        """Today's verdicts against themselves, which gives their figures and what they could detect."""
        today = self.today(measurer)
        repeats = today.taken[1:]
        return Comparison(today.check, measurer, Overlap.between(today.first, today.first)).with_repeats(
            repeats, repeats
        )

    def comparison(self, measurer: Measurer) -> Comparison | None:
        if not (self._rule and self.old):
            return None
        today = self.today(measurer)
        if len(today.taken) < today.most:
            return self._rule.comparison(measurer)
        return self._rule.first_comparison(today).evenly(self._rule.baseline.references, today.taken)

    def proposal(self, measurer: Measurer, on_unrecorded_items: Measurer | None, *, moves: bool) -> Proposal:
        """With `moves`, a reason has accepted today's verdicts as the reference."""
        today, comparison = self.today(measurer), self.comparison(measurer)
        if moves or not (self.old and comparison):
            return Proposal(today.taken)
        if not reference.is_on_the_same_scale(self.old.reference, today.first):
            return Proposal(today.taken)
        if len(today.taken) == today.most and reference.is_better(comparison, judge_changed=self.is_another_judge):
            return Proposal(today.taken, [REFERENCE_MOVES])
        taken = self._every_reading(today, on_unrecorded_items)
        still_valid = self.old.without(self.unrecorded).references
        references, further = [*map(reference.kept, still_valid, taken)], taken[len(still_valid) :]
        has_moved = comparison.overlap.ignoring_moves_within(reference.FLOAT_NOISE).changed.any()
        remarks, held = [REFERENCE_STAYS] if has_moved else [], count(len(references), "reading")
        if not further:
            return Proposal(references, remarks)
        on_all = comparison.with_repeats(self.old.repeats, taken[1:])
        if reference.may_gain_readings(on_all, judge_changed=self.is_another_judge):
            gain = f"The baseline had {held} of each item, and gains {len(further)} of today's."
            return Proposal([*references, *further], [*remarks, gain])
        loss = f"It keeps {held} of each item, as today's are worse."
        return Proposal(references, [*remarks, loss], withholds_readings=True)

    def baseline(self, measurer: Measurer, references: Sequence[Observations], cells: Cells | None) -> Baseline:
        evaluation, evidence = self.evaluation, measurer.evidence
        newest = reference.without_float_noise(self.today(measurer).first, references[0])
        newest = replace(
            newest,
            slices={name: newest.slices[name] for name in evaluation.gated_slice_columns},
            ratings=newest.ratings if evaluation.checks_read_raters else None,
        )
        figures = {name: header_figure(pair.values[1]) for name, pair in self.alone(measurer).pairs.items()}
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

    def _every_reading(self, today: Today, on_unrecorded_items: Measurer | None) -> Sequence[Observations]:
        """Where an item had no repeats, its first reading holds their place until the old reference fills it."""
        if on_unrecorded_items:
            return [reference.kept(repeat, today.first) for repeat in self.today(on_unrecorded_items).taken]
        return today.taken if len(today.taken) == today.most else [today.first] * today.most

    def _needs_every_reading(self, today: Today) -> bool:
        """Only where today's verdicts may become the reference, or join it."""
        assert self._rule
        old, evidence = self._rule.baseline, today.measurer.evidence
        lacks_some = len(old.references) < today.most or not set(evidence.perturbations) <= set(old.reference.readings)
        if lacks_some or self.has_a_reason or today.most == 1:
            return True
        if evidence.lacks([ANCHOR, *self._rule.needs(today.measurer)]):
            return False
        return reference.is_better(self._rule.comparison(today.measurer), judge_changed=self.is_another_judge)
