"""Compares a judge with a baseline, on as many readings as that takes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from judgetests.gate.baselines.baseline import Baseline
from judgetests.gate.outcome import Outcome
from judgetests.gate.regression.comparison import Comparison, unsteady
from judgetests.gate.regression.explaining import outcome_of
from judgetests.gate.regression.repeats import Looks, Today
from judgetests.gate.rule import Rule
from judgetests.measure.measurer import Measurer
from judgetests.suite.evaluation import RegressionCheck
from judgetests.tasks.reading_names import ANCHOR

HALF_PRECISION_NOISE = 0.05
"""Of the scale. In 16 bits, how tokens are batched moves the very same judge's scores by nearly this much."""


@dataclass
class RegressionRule(Rule):
    check: RegressionCheck
    baseline: Baseline
    is_another_judge: bool
    """Whether its settings or code are not those that the baseline recorded."""
    _looks: Looks | None = None
    """Kept from one round of readings to the next."""

    def needs(self, measurer: Measurer) -> Sequence[str]:
        today, usual = Today(self.check, measurer), measurer.evidence.perturbations
        if today.most > 1 and not measurer.evidence.lacks([ANCHOR, *usual]) and self._settled(today) is None:
            return [*usual, *today.names(len(today.taken) + 1)]
        return usual

    def may_need(self, measurer: Measurer) -> Sequence[str]:
        today = Today(self.check, measurer)
        recorded = self.baseline.references[: today.most]
        may_repeat = self.is_another_judge or unsteady(recorded).any()
        return [*self.needs(measurer), *today.names(len(recorded) if may_repeat else 1)]

    def decide(self, measurer: Measurer) -> Outcome:
        return outcome_of(self.comparison(measurer))

    def comparison(self, measurer: Measurer) -> Comparison:
        comparison = self._settled(Today(self.check, measurer))
        assert comparison, "the readings that `needs` names have been taken"
        return comparison

    def first_comparison(self, today: Today) -> Comparison:
        baseline, measurer = self.baseline, today.measurer
        fits = not calibrator_misfit(baseline, measurer)
        exact = Comparison.against(
            baseline if fits else replace(baseline, calibration=None), today.first, self.check, measurer
        )
        is_the_same = not self.is_another_judge and baseline.environment == measurer.evidence.environment
        return allowing_for_rounding(exact, baseline) if is_the_same else exact

    def _settled(self, today: Today) -> Comparison | None:
        recorded = self.baseline.repeats[: today.most - 1]
        self._looks = self._looks or Looks(self.first_comparison(today), recorded, self.is_another_judge)
        return self._looks.settle(today.taken[1:])


def calibrator_misfit(baseline: Baseline, measurer: Measurer) -> str | None:
    if baseline.calibration is None:
        return "the baseline has no calibrator"
    return baseline.calibration.misfit(measurer.evaluation.calibration, measurer.noise)


def allowing_for_rounding(exact: Comparison, baseline: Baseline) -> Comparison:
    """For the very judge that the baseline recorded."""
    if baseline.environment.get("dtype") in ("bfloat16", "float16") and not exact.beyond_max_drop:
        return exact.ignoring_moves_within(HALF_PRECISION_NOISE)
    return exact
