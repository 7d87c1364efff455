"""A metric applied to data: its value, its interval, and its value on any subset of the items."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
import scipy  # It imports scipy.special, which is slow, on first use.
from numpy.typing import ArrayLike

from judgetests.stats.codes import Codes as Codes
from judgetests.stats.codes import Floats as Floats
from judgetests.stats.codes import Mask as Mask
from judgetests.stats.codes import batches, dense_codes
from judgetests.stats.totals import (
    Formula,
    formula_for_largest,
    formula_on_positions,
    formula_on_sums,
    formula_on_weights,
)

Interval: TypeAlias = tuple[float, float]

NO_INTERVAL: Interval = (math.nan, math.nan)
JACKKNIFE_GROUPS = 200
_ITEMS_TOGETHER = 600


@dataclass(frozen=True)
class Statistic:
    """`on_subsets` maps rows of 0/1 weights over the `n` items to one value a row.

    Jackknives and permutation tests are both made of such rows, so a metric is defined only once. They are
    much quicker where it is a `Formula`.
    """

    n: int
    on_subsets: Callable[[Floats], Floats]
    bounds: Interval = (-math.inf, math.inf)
    undefined_when: str = "the metric has no value on these items"
    has_interval: bool = True

    @classmethod
    def of(cls, function: Callable[[Codes], float], n: int, *, bounds: Interval) -> "Statistic":
        """From a function of item indices. Simple to write, but called once for every subset."""
        return cls(n, formula_on_positions(function, np.arange(n)), bounds)

    @cached_property
    def value(self) -> float:
        """NaN where the metric is undefined; `reason` then says why."""
        return float(self.evaluate(np.ones((1, self.n)))[0]) if self.n else math.nan

    @property
    def reason(self) -> str | None:
        if not math.isnan(self.value):
            return None
        return self.undefined_when if self.n else "there are no items to measure"

    @property
    def span(self) -> float:
        """The width of the metric's range, or 1 where it has no end."""
        width = self.bounds[1] - self.bounds[0]
        return width if math.isfinite(width) else 1.0

    def __float__(self) -> float:
        return self.value

    def __repr__(self) -> str:
        return f"Statistic(value={self.value!r}, n={self.n})"

    @cached_property
    def formula(self) -> Formula:
        return self.on_subsets if isinstance(self.on_subsets, Formula) else formula_on_weights(self.on_subsets, self.n)

    def evaluate(self, weights: Floats) -> Floats:
        return self.on_totals(self.formula.terms.totals(weights))

    def on_totals(self, totals: Floats) -> Floats:
        with np.errstate(divide="ignore", invalid="ignore"):
            values = self.formula.on_totals(totals)
        return np.where(np.isfinite(values), np.clip(values, *self.bounds), np.nan)

    def among(self, rows: Codes) -> "Statistic":
        """On the items at these positions, as if all others had no weight."""
        return Statistic(len(rows), self.formula.among(rows), self.bounds, self.undefined_when, self.has_interval)

    def on_each(self, subsets: Sequence[Codes]) -> Floats:
        """The value on the items at each of these sets of positions. Small sets are taken several at a time."""
        values = []
        for batch in batches(len(subsets), max(map(len, subsets)), _ITEMS_TOGETHER):
            together, sizes = self.among(np.concatenate(subsets[batch])), [*map(len, subsets[batch])]
            units = np.repeat(np.arange(len(sizes)), sizes)
            values.append(together.with_each_change(np.zeros(len(units)), np.ones(len(units)), units, len(sizes)))
        return np.concatenate(values)

    def with_each_change(self, start: Floats, change: Floats, units: Codes, count: int) -> Floats:
        """The value for each of `count` units, where that unit's items alone have `change` added to their weights."""
        terms = self.formula.terms
        totals = terms.totals(start[None])
        return np.concatenate(
            [self.on_totals(totals + terms.by_unit(change, units, batch)) for batch in batches(count, terms.width)]
        )

    def without_each(self, groups: Codes, count: int) -> Floats:
        return self.with_each_change(np.ones(self.n), np.full(self.n, -1.0), groups, count)

    def interval(self, *, clusters: ArrayLike | None = None, level: float = 0.95, seed: int = 0) -> Interval:
        """A cluster jackknife with t quantiles. NaN for an undefined value or a single cluster."""
        units = cluster_codes(clusters, self.n)
        if math.isnan(self.value) or not self.has_interval or units.max() == 0:
            return NO_INTERVAL
        error, groups = jackknife(self.without_each, units, seed)
        margin = t_quantile(level, groups - 1) * error
        if error < 1e-12:
            # A perfect or constant judge shows no spread, yet some share of unseen clusters may differ.
            margin = wilson(0.0, float(units.max() + 1), normal_quantile(level))[1] * self.span
        low, high = np.clip([self.value - margin, self.value + margin], *self.bounds)
        return float(low), float(high)


@dataclass(frozen=True, kw_only=True, repr=False)
class Rate(Statistic):
    """Hits over trials, or an increasing function of that share."""

    hits: Floats
    trials: Floats
    transform: Callable[[Any], Any]

    def interval(self, *, clusters: ArrayLike | None = None, level: float = 0.95, seed: int = 0) -> Interval:
        """Wilson's interval. With clusters, on the sample size that the jackknife's variance implies."""
        if math.isnan(self.value):
            return NO_INTERVAL
        size, freedom = self.effective_size(clusters, seed)
        if freedom == 0:
            return NO_INTERVAL
        quantile = normal_quantile(level) if freedom is None else t_quantile(level, freedom)
        low, high = wilson(float(self.hits.sum() / self.trials.sum()), size, quantile)
        return float(self.transform(low)), float(self.transform(high))

    def effective_size(self, clusters: ArrayLike | None, seed: int) -> tuple[float, int | None]:
        """How many independent trials would say as much, and the degrees of freedom if that is an estimate."""
        counted, size = self.trials > 0, float(self.trials.sum())
        units = dense_codes(cluster_codes(clusters, self.n)[counted])
        unit_count = int(units.max()) + 1
        if unit_count >= size:
            return size, None
        if unit_count == 1:
            return 1.0, 0
        share = rate(self.hits[counted], self.trials[counted])
        error, groups = jackknife(share.without_each, units, seed)
        if error < 1e-12:
            return unit_count, None
        return min(size, share.value * (1 - share.value) / error**2), groups - 1


def rate(
    hits: ArrayLike,
    trials: ArrayLike | None = None,
    *,
    undefined_when: str = "no item counts towards it",
    transform: Callable[[Any], Any] = lambda share: share,
) -> Rate:
    """The sum of `hits` over the sum of `trials`, which are one an item by default."""
    numerators = np.asarray(hits, float)
    denominators = np.ones_like(numerators) if trials is None else np.asarray(trials, float)
    return Rate(
        len(numerators),
        formula_on_sums(lambda hits, trials: transform(hits / trials), numerators, denominators),
        (0.0, 1.0),
        undefined_when,
        hits=numerators,
        trials=denominators,
        transform=transform,
    )


def mean(values: ArrayLike, *, bounds: Interval = (-math.inf, math.inf)) -> Statistic:
    array = np.asarray(values, float)
    return Statistic(len(array), formula_on_sums(np.divide, array, np.ones(len(array))), bounds)


def largest(statistics: Sequence[Statistic]) -> Statistic:
    """The largest of several statistics on the same items."""
    first = statistics[0]
    formula = formula_for_largest([statistic.formula for statistic in statistics], first.n)
    return Statistic(first.n, formula, first.bounds, first.undefined_when)


def undefined(n: int, reason: str) -> Statistic:
    return Statistic(n, formula_on_sums(lambda items: items * np.nan, np.ones(n)), undefined_when=reason)


def jackknife(without_each: Callable[[Codes, int], Floats], units: Codes, seed: int) -> tuple[float, int]:
    """The standard error from leaving out one group of clusters at a time, and the number of groups.

    Each cluster is its own group, up to JACKKNIFE_GROUPS. More are dealt into that many at random, which keeps
    the cost linear in the number of items.
    """
    unit_count = int(units.max()) + 1
    groups = min(unit_count, JACKKNIFE_GROUPS)
    group_of = (np.random.default_rng(seed).permutation(unit_count) % groups)[units]
    return math.sqrt((groups - 1) * float(np.var(without_each(group_of, groups)))), groups


def cluster_codes(clusters: ArrayLike | None, n: int) -> Codes:
    if clusters is None:
        return np.arange(n)
    codes = dense_codes(clusters)
    if len(codes) != n:
        raise ValueError(f"clusters has {len(codes)} entries for {n} items")
    return codes


def wilson(share: float, size: float, quantile: float) -> Interval:
    pull = quantile**2 / size
    centre = (share + pull / 2) / (1 + pull)
    margin = quantile * math.sqrt(share * (1 - share) / size + pull / (4 * size)) / (1 + pull)
    return max(0.0, min(share, centre - margin)), min(1.0, max(share, centre + margin))


def normal_quantile(level: float) -> float:
    return float(scipy.special.ndtri((1 + level) / 2))


def t_quantile(level: float, freedom: int) -> float:
    return float(scipy.special.stdtrit(freedom, (1 + level) / 2))
