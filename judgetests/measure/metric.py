"""What a metric is to a suite, the gate and the report."""

import math
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Literal

from judgetests.base.wording import nearest
from judgetests.stats.statistic import Floats, Interval, Statistic
from judgetests.suite.evaluation import ANCHOR, FLIP, RERUN, Evaluation
from judgetests.suite.limits import problem_with
from judgetests.suite.schema import SEEDS_AT, JudgeSpec, Scope, SuiteSpec, Task, Threshold
from judgetests.tasks.observations import Observations
from judgetests.tasks.scale import Scale


@dataclass(frozen=True)
class Metric:
    name: str
    compute: Callable[[Observations], Statistic | float]
    """A plain number is enough: the function is then called on subsets to get its interval. NaN is undefined."""
    _: KW_ONLY
    best: Literal["highest", "lowest"] | float = "highest"
    tasks: tuple[Task, ...] = ("score",)
    bounds: Interval | Callable[[Scale], Interval] = (-math.inf, math.inf)
    """The range of its values."""
    either_way: bool = False
    """Whether a threshold may cap it, although higher is better."""
    needs: tuple[str, ...] = ()
    """The perturbations that it reads besides the anchor."""
    across: Literal["perturbations", "temperatures"] | None = None
    """It is measured for each of these, and for the worst."""
    calibrator: Literal["fresh", "stored"] | None = None
    """It measures intervals: those of today's calibrator, or those of the baseline's where there is one."""
    requires: Callable[[Evaluation], str | None] = lambda evaluation: None
    """What a suite lacks for it, if anything."""
    stand_ins: Callable[[Observations], Iterable[Observations]] = lambda seen: ()
    """Where no one answer is the worst: the extreme ways to fill in invalid replies. Limits must hold for each."""
    normalised: Callable[[Observations], Observations] | None = None
    """For a metric that ignores the scores' level and spread: the same scores with those taken out."""
    counts_invalid: bool = False
    """Whether it is about invalid replies, so that `invalid: exclude` leaves it alone."""
    reads_gold: bool = True
    """Whether it sets each verdict beside its label. If not, a judge can be wrong on every item and meet it."""
    always_reported: bool = False
    """Whether it is measured where no threshold asks for it."""

    def needs_of(self, suite: SuiteSpec, judge: JudgeSpec) -> Sequence[str]:
        if self.across == "temperatures":
            return ["temperature"] if judge.recorded else suite.stability.names
        return self.needs

    def unfit_for(self, evaluation: Evaluation, scope: Scope | None = None) -> str | None:
        if lacking := self.requires(evaluation):
            return f"{self.name} needs {lacking}"
        if self.calibrator and not evaluation.calibration:
            return f"{self.name} needs 'calibration'"
        if self.across and not self._compared(evaluation.perturbations):
            return f"{self.name} needs perturbations"
        if scope and scope.perturbation not in self.breakdown(evaluation.perturbations):
            known = filter(None, self.breakdown(evaluation.perturbations))
            return f"{self.name} is not measured under '{scope.perturbation}'. {nearest(scope.perturbation, known)}"
        if scope and scope.estimate != "anchor":
            if evaluation.task != "score" or self.across or self.needs or self.calibrator:
                return f"'estimate' does not apply to {self.name} here"
            if scope.estimate != "calibrated" and not evaluation.denoised:
                return f"the {scope.estimate} estimate needs perturbations"
        return None

    def bounds_on(self, scale: Scale) -> Interval:
        return self.bounds(scale) if callable(self.bounds) else self.bounds

    def problem_with(self, threshold: Threshold, scale: Scale) -> str | None:
        return problem_with(threshold, self.name, self.bounds_on(scale), None if self.either_way else self.best)

    def breakdown(self, available: Collection[str]) -> list[str | None]:
        """The perturbations that it is reported for, where None is the worst of them."""
        floor = [RERUN] if self.across == "perturbations" and RERUN in available else []
        return [None, *self._compared(available), *floor]

    def readings(self, available: Collection[str], perturbation: str | None = None) -> tuple[str, ...]:
        """What it reads, of a judge that has the perturbations `available`."""
        if self.across:
            return (ANCHOR, perturbation) if perturbation else (ANCHOR, *self._compared(available))
        if self.counts_invalid and FLIP in available:
            return ANCHOR, FLIP  # Neither order of a pair is more real than the other.
        return ANCHOR, *self.needs

    def _compared(self, available: Collection[str]) -> list[str]:
        seeds = [name for name in available if name.startswith(SEEDS_AT)]
        if self.across == "temperatures":
            return seeds or [name for name in available if name == "temperature"]
        return [name for name in available if self.across and name != RERUN and name not in seeds]

    def statistic(self, observations: Observations) -> Statistic:
        if isinstance(result := self.compute(observations), Statistic):
            return result
        bounds = self.bounds_on(observations.scale)
        return Statistic.of(lambda rows: float(self.compute(observations.take(rows))), len(observations), bounds=bounds)

    def badness(self, values: Floats) -> Floats:
        """Rises as the metric gets worse, in the metric's own units."""
        if isinstance(self.best, str):
            return -values if self.best == "highest" else values
        return abs(values - self.best)
