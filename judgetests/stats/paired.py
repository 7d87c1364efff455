"""Two sets of verdicts on the same items: their difference, and whether it is more than noise."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from judgetests.stats.statistic import Codes, Floats, Interval, Mask, Statistic, jackknife, row_chunks, t_quantile

PERMUTATIONS = 1000
MOST_PERMUTATIONS = 128_000
_ENUMERATE_UP_TO = 12
_UNCHANGED = 1e-12


@dataclass(frozen=True)
class Paired:
    stacked: Statistic
    """The metric on 2n rows: the old verdicts on n items, and then the new ones."""
    badness: Callable[[Floats], Floats] = np.negative
    """Rises as the metric gets worse."""

    def on(self, old: Floats, new: Floats) -> Floats:
        """The metric on rows of weights for the old verdicts and for the new."""
        return self.stacked.evaluate(np.hstack([old, new]))

    @property
    def values(self) -> tuple[float, float]:
        sides = np.repeat(np.eye(2), self.stacked.n // 2, axis=1)
        old, new = self.stacked.evaluate(sides)
        return float(old), float(new)

    @property
    def drop(self) -> float:
        """How much worse the new side is. Negative where it is better."""
        old, new = self.badness(np.array(self.values))
        return float(new - old)

    def spread(self, clusters: Codes, seed: int) -> tuple[float, Interval]:
        """The standard error of new less old from a cluster jackknife, and that difference's 95% interval."""
        if clusters.max() == 0 or not self.stacked.has_interval:
            return math.nan, (math.nan, math.nan)
        error, groups = jackknife(lambda w: self.on(0 * w, w) - self.on(w, 0 * w), clusters, seed)
        old, new = self.values
        margin = t_quantile(0.95, groups - 1) * error
        return error, (new - old - margin, new - old + margin)


def permutation_p_values(
    family: Sequence[Paired], clusters: Codes, changed: Mask, *, alpha: float, seed: int, most: int = MOST_PERMUTATIONS
) -> list[float]:
    """One-sided p-values for getting worse, adjusted over the family by a studentised max-statistic.

    A permutation swaps the old and new verdicts of whole clusters. Only clusters with a `changed` item matter. Where
    those are few, every swap is tried; otherwise more are drawn for as long as chance could put a p on either side of
    `alpha`.
    """
    observed = np.array([paired.drop for paired in family])
    p_values = np.ones(len(family))
    if not (observed > _UNCHANGED).any():
        return [1.0] * len(family)
    moving = np.unique(clusters[changed])
    column = np.searchsorted(moving, clusters).clip(max=len(moving) - 1)  # Any column suits an unchanged cluster.
    exact = len(moving) <= _ENUMERATE_UP_TO
    random = np.random.default_rng(seed)
    drops = np.empty((0, len(family)))
    while True:
        wanted = 2 ** len(moving) if exact else max(len(drops), PERMUTATIONS)
        swaps = _swaps(wanted, len(moving), 2 * len(clusters), None if exact else random)
        drops = np.vstack([drops, *(_drops(family, rows[:, column]) for rows in swaps)])
        scale = np.sqrt((drops**2).mean(axis=0))
        tested = (scale > _UNCHANGED) & ~np.isnan(observed)
        if tested.any():
            largest = (drops[:, tested] / scale[tested]).max(axis=1)
            as_large = (largest[:, None] >= observed[tested] / scale[tested] - 1e-9).sum(axis=0)
            p_values[tested] = as_large / len(drops) if exact else (as_large + 1) / (len(drops) + 1)
        p_values[np.abs(observed) <= _UNCHANGED] = 1.0
        in_doubt = np.abs(p_values - alpha) < 3.3 * math.sqrt(alpha * (1 - alpha) / len(drops))
        if exact or not in_doubt.any() or len(drops) >= most:
            return [float(p) for p in p_values]


def two_sided_p_value(pair: Paired, clusters: Codes, changed: Mask, *, seed: int) -> float:
    """For one metric, and a difference in either direction."""
    old, new = pair.values
    if math.isnan(new - old):
        return math.nan
    as_observed = Paired(pair.stacked, np.negative if new < old else np.positive)
    return min(1.0, 2 * permutation_p_values([as_observed], clusters, changed, alpha=0.025, seed=seed)[0])


def _swaps(rows: int, clusters: int, width: int, random: np.random.Generator | None) -> Iterator[Mask]:
    for numbers in row_chunks(rows, width):
        if random is None:
            yield ((numbers[:, None] >> np.arange(clusters)) & 1).astype(bool)
        else:
            yield random.integers(2, size=(len(numbers), clusters), dtype=bool)


def _drops(family: Sequence[Paired], swapped: Mask) -> Floats:
    as_new = np.hstack([swapped, ~swapped]).astype(float)
    as_old = 1 - as_new
    drops = [p.badness(p.stacked.evaluate(as_new)) - p.badness(p.stacked.evaluate(as_old)) for p in family]
    return np.nan_to_num(np.column_stack(drops))


def fewest_clusters(alpha: float) -> int:
    """How many clusters must get worse, with none better, before a permutation test can reach `alpha`."""
    return math.ceil(-math.log2(alpha) - 1e-9)


def detectable_drop(error: float, alpha: float, power: float = 0.8) -> float:
    """The drop that a one-sided test finds with this power, given the standard error of the difference."""
    return float(special.ndtri(1 - alpha) + special.ndtri(power)) * error


@dataclass(frozen=True)
class AcrossSeeds:
    mean: float
    in_favour: int
    against: int
    t: float
    t_p: float
    sign_p: float
    sign_floor: float
    """The smallest p that the sign test can give with this many untied seeds."""

    @property
    def sign_test_in_words(self) -> str:
        untied = self.in_favour + self.against
        floor = (
            f" (the floor for {untied} seed{'s' * (untied != 1)})" if untied and self.sign_p == self.sign_floor else ""
        )
        return f"{self.sign_p:.3g}{floor}"


def across_seeds(gains: Sequence[float]) -> AcrossSeeds:
    """The paired t-test and the exact sign test, both two-sided, on one paired difference for each seed."""
    values = np.asarray(gains, float)
    in_favour, against = int((values > _UNCHANGED).sum()), int((values < -_UNCHANGED).sum())
    untied = in_favour + against
    tail = sum(math.comb(untied, k) for k in range(min(in_favour, against) + 1)) / 2**untied
    deviation = float(values.std(ddof=1)) if len(values) > 1 else 0.0
    t = float(values.mean()) / deviation * math.sqrt(len(values)) if deviation > _UNCHANGED else math.nan
    t_p = 2 * float(special.stdtr(len(values) - 1, -abs(t)))
    return AcrossSeeds(float(values.mean()), in_favour, against, t, t_p, min(1.0, 2 * tail), min(1.0, 2 / 2**untied))
