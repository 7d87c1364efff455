"""What a metric is to a suite, the gate and the report."""

import math
from collections.abc import Callable, Collection, Iterable
from dataclasses import KW_ONLY, dataclass, replace
from functools import partial
from typing import Literal

import numpy as np

from judgetests.stats.statistic import Floats, Interval, Statistic, largest, rate, undefined
from judgetests.tasks.observations import Observations
from judgetests.tasks.reading_names import ANCHOR, FLIP, IMAGE_CONTROLS, RERUN, SEEDS_AT
from judgetests.tasks.scale import Scale

SIGNED = (-1.0, 1.0)


@dataclass(frozen=True)
class Metric:
    name: str
    compute: Callable[..., Statistic | float]
    """A plain number is enough: the function is then called on subsets to get its interval. NaN is undefined."""
    _: KW_ONLY
    best: Literal["highest", "lowest"] | float = "highest"
    tasks: tuple[str, ...] = ("score",)
    """The tasks that `Registry.add_metric` adds it to."""
    bounds: Interval | Callable[[Scale], Interval] = (-math.inf, math.inf)
    """The range of its values."""
    either_way: bool = False
    """Whether a threshold may cap it, although higher is better."""
    needs: tuple[str, ...] = ()
    """The perturbations that it reads besides the anchor."""
    also_under: tuple[str, ...] = ()
    """Other perturbations that it is measured under, each in place of `needs`."""
    across: Literal["perturbations", "temperatures"] | None = None
    """If set, it is measured for each perturbation or each temperature, and for the worst of them."""
    per_class: bool = False
    """Whether `compute` also takes a class's value as `label`. Without one, it gives the worst class's."""
    any_range: bool = False
    """Whether it needs only the scores' order or their correlation, and so is defined for `range: any`."""
    calibrator: Literal["fresh", "stored"] | None = None
    """It measures intervals: those of today's calibrator, or those of the baseline's where there is one."""
    requires: Callable[[Scale], str | None] = lambda scale: None
    """Says what a scale lacks for this metric, or gives None if the scale will do."""
    groups_by: Literal["cluster", "system"] | None = None
    """The dataset key that it needs, which names the column that groups the items."""
    stand_ins: Callable[[Observations], Iterable[Observations]] = lambda seen: ()
    """The extreme ways to fill in invalid replies, if no single verdict is the worst. A limit must hold for each."""
    normalised: Callable[[Observations], Observations] | None = None
    """For a metric that ignores the scores' level and spread: the same scores with those taken out."""
    counts_invalid: bool = False
    """Whether it is about invalid replies, so that `invalid: exclude` leaves it alone."""
    reads_gold: bool = True
    """Whether it compares each verdict with gold. If not, a judge can be wrong on every item and meet it."""
    reads_raters: bool = False
    """Whether it needs single raters' labels. A judge meets a threshold on it only if it beats the best constant."""
    always_reported: bool = False
    """Whether it is measured where no threshold asks for it."""

    def for_class(self, label: float | None) -> "Metric":
        return self if label is None else replace(self, compute=partial(self.compute, label=label))

    def bounds_on(self, scale: Scale) -> Interval:
        return self.bounds(scale) if callable(self.bounds) else self.bounds

    def breakdown(self, available: Collection[str]) -> list[str | None]:
        """The perturbations that it is reported for, where None is the worst of them."""
        noise_floor = [RERUN] if self.across == "perturbations" and RERUN in available else []
        return [None, *self.compared(available), *noise_floor, *(name for name in self.also_under if name in available)]

    def readings(self, available: Collection[str], perturbation: str | None = None) -> tuple[str, ...]:
        """The names of the readings that it needs, given the perturbations that the judge has."""
        if perturbation:
            return ANCHOR, perturbation
        if self.across:
            return ANCHOR, *self.compared(available)
        if self.counts_invalid and FLIP in available:
            return ANCHOR, FLIP  # Neither order of a pair is more real than the other.
        return ANCHOR, *self.needs

    def compared(self, available: Collection[str]) -> list[str]:
        """The perturbations among which it takes the worst. Reruns only show the noise floor, so they are left out."""
        seeds = [name for name in available if name.startswith(SEEDS_AT)]
        if self.across == "temperatures":
            return seeds or [name for name in available if name == "temperature"]
        return [name for name in available if self.across and name not in (RERUN, *seeds, *IMAGE_CONTROLS)]

    def statistic(self, observations: Observations) -> Statistic:
        result = self.compute(observations)
        if isinstance(result, Statistic):
            return result
        bounds = self.bounds_on(observations.scale)
        return Statistic.of(lambda rows: float(self.compute(observations.take(rows))), len(observations), bounds=bounds)

    def badness(self, values: Floats) -> Floats:
        """Rises as the metric gets worse, in the metric's own units."""
        if isinstance(self.best, str):
            return -values if self.best == "highest" else values
        return abs(values - self.best)


reported = partial(Metric, always_reported=True, bounds=(0.0, 1.0))


def needs_labels(scale: Scale) -> str | None:
    return None if scale.labels else "a scale of labels, and this one is continuous"


def scores(seen: Observations) -> Floats:
    """The anchor verdicts, with each invalid reply as the worst answer possible."""
    return seen.task.worst_case(seen.gold, seen.anchor)


def worst_perturbation(measure: Callable[[Observations, Floats], Statistic]) -> Callable[[Observations], Statistic]:
    """Turns a measure of one perturbation's verdicts into its largest value over all perturbations."""

    def compute(seen: Observations) -> Statistic:
        statistics = [measure(seen, seen.readings[name]) for name in seen.perturbations]
        if len(statistics) == 1:
            return statistics[0]
        return largest(statistics) if statistics else undefined(len(seen), "no perturbation is applicable")

    return compute


@worst_perturbation
def _flip_rate(seen: Observations, table: Floats) -> Statistic:
    return rate((table != seen.anchor[:, None]).sum(axis=1), np.full(len(seen), table.shape[1]))


def _invalid_rate(seen: Observations) -> Statistic:
    invalid = np.isnan(np.hstack(list(seen.readings.values())))
    return rate(invalid.sum(axis=1), np.full(len(seen), invalid.shape[1]))


ACCURACY = reported("accuracy", lambda seen: rate(seen.gold == seen.anchor))
FLIP_RATE = reported("flip_rate", _flip_rate, best="lowest", across="perturbations", reads_gold=False)
INVALID_RATE = reported(
    "invalid_rate", _invalid_rate, best="lowest", reads_gold=False, counts_invalid=True, any_range=True
)
