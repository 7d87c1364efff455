"""Compares a judge with a baseline, on as many readings as that takes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from judgetests.gate.baselines.baseline import Baseline
from judgetests.gate.outcome import Outcome
from judgetests.gate.regression.comparison import Comparison, varying_items
from judgetests.gate.regression.explaining import regression_outcome
from judgetests.gate.regression.repeats import RunReadings, SequentialTest
from judgetests.gate.rule import Rule
from judgetests.measure.measurer import Measurer
from judgetests.suite.evaluation import RegressionCheck
from judgetests.tasks.reading_names import ANCHOR

HALF_PRECISION_NOISE = 0.05
"""A share of the scale. In 16 bits, the batching of tokens moves the same judge's scores by nearly this much."""


@dataclass
class RegressionRule(Rule):
    check: RegressionCheck
    baseline: Baseline
    is_another_judge: bool
    """Whether the judge's settings or code differ from those that the baseline recorded."""
    _sequential_test: SequentialTest | None = None
    """The sequential test, which is kept from one round of readings to the next."""

    def needs(self, measurer: Measurer) -> Sequence[str]:
        run_readings, perturbations = RunReadings(self.check, measurer), measurer.evidence.perturbations
        if (
            run_readings.max_readings > 1
            and not measurer.evidence.lacks([ANCHOR, *perturbations])
            and self._settled(run_readings) is None
        ):
            return [*perturbations, *run_readings.repeat_names(len(run_readings.taken) + 1)]
        return perturbations

    def may_need(self, measurer: Measurer) -> Sequence[str]:
        run_readings = RunReadings(self.check, measurer)
        references = self.baseline.references[: run_readings.max_readings]
        may_repeat = self.is_another_judge or varying_items(references).any()
        return [*self.needs(measurer), *run_readings.repeat_names(len(references) if may_repeat else 1)]

    def decide(self, measurer: Measurer) -> Outcome:
        return regression_outcome(self.comparison(measurer))

    def comparison(self, measurer: Measurer) -> Comparison:
        comparison = self._settled(RunReadings(self.check, measurer))
        assert comparison, "the readings that `needs` names have been taken"
        return comparison

    def first_comparison(self, run_readings: RunReadings) -> Comparison:
        """The comparison of each side's first reading, without repeats."""
        baseline, measurer = self.baseline, run_readings.measurer
        fits = not calibrator_misfit(baseline, measurer)
        exact = Comparison.against(
            baseline if fits else replace(baseline, calibration=None), run_readings.first, self.check, measurer
        )
        is_the_same = not self.is_another_judge and baseline.environment == measurer.evidence.environment
        return allowing_for_rounding(exact, baseline) if is_the_same else exact

    def _settled(self, run_readings: RunReadings) -> Comparison | None:
        """The comparison that decides the check, or None if it needs another repeat."""
        baseline_repeats = self.baseline.repeats[: run_readings.max_readings - 1]
        self._sequential_test = self._sequential_test or SequentialTest(
            self.first_comparison(run_readings), baseline_repeats, self.is_another_judge
        )
        return self._sequential_test.settle(run_readings.taken[1:])


def calibrator_misfit(baseline: Baseline, measurer: Measurer) -> str | None:
    """Why the baseline's calibrator cannot be used today, or None if it can."""
    if baseline.calibration is None:
        return "the baseline has no calibrator"
    return baseline.calibration.why_incompatible(measurer.evaluation.calibration, measurer.noise)


def allowing_for_rounding(exact: Comparison, baseline: Baseline) -> Comparison:
    """Ignores the small moves of a half-precision model. It is only for the judge that the baseline recorded."""
    if baseline.environment.get("dtype") in ("bfloat16", "float16") and not exact.beyond_max_drop:
        return exact.ignoring_moves_within(HALF_PRECISION_NOISE)
    return exact
