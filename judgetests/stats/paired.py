"""Two sets of verdicts on the same items: their difference, and whether it is more than noise."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import scipy  # It imports scipy.special, which is slow, on first use.

from judgetests.stats.codes import batches
from judgetests.stats.statistic import Codes, Floats, Interval, Mask, Statistic, jackknife, t_quantile, undefined

PERMUTATIONS = 1000
MOST_PERMUTATIONS = 128_000
_ENUMERATE_UP_TO = 12
_UNCHANGED = 1e-12
_CELLS_PER_DRAW, _CELLS_PER_BATCH = 1_000_000, 16_000_000


@dataclass(frozen=True)
class Paired:
    stacked: Statistic
    """The metric on 2n rows: the old verdicts on n items, and then the new ones."""
    badness: Callable[[Floats], Floats] = np.negative
    """Rises as the metric gets worse."""
    slices: Sequence[Codes] | None = None
    """Each slice's rows of `stacked`, where it is the worst slice that counts."""
    changed: Mask | None = None
    """The items whose two rows may differ. Swaps do not move a slice that has none."""

    @cached_property
    def values(self) -> tuple[float, float]:
        old, new = self._worst(self._slice_values)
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
        error, groups = jackknife(self._differences_without_each, clusters, seed)
        old, new = self.values
        margin = t_quantile(0.95, groups - 1) * error
        return error, (new - old - margin, new - old + margin)

    def worst_slices(self) -> tuple[int, int] | None:
        """The positions of the worst slice on the old side and on the new. None without slices."""
        old, new = self.badness(self._slice_values).argmax(axis=0).tolist()
        return (old, new) if self._is_sliced else None

    def in_worst_slice(self) -> "Paired":
        """The same comparison, on the single slice that has the worst value on either side."""
        if not self.slices or not self._is_sliced:
            return self
        return replace(self, slices=[self.slices[self.badness(self._slice_values).max(axis=1).argmax()]])

    def drops_from_each(self, items: Codes) -> Floats:
        """How much worse the old side gets with the new verdict for each of these items alone."""
        return self._worsening_by_each(items, np.arange(len(items)), self._is_old)

    def effects_of_each(self, items: Codes, units: Codes) -> Floats:
        """For each unit of these items, its part in the drop: what its new verdicts cost each side, on average.

        For a rate or a mean, the parts of all items add up to the drop.
        """
        on_the_old, undone = (self._worsening_by_each(items, units, side) for side in (self._is_old, 1 - self._is_old))
        return (np.nan_to_num(on_the_old) - np.nan_to_num(undone)) / 2

    def _worsening_by_each(self, items: Codes, units: Codes, side: Floats) -> Floats:
        """How much worse one side gets when each unit in turn takes the other side's verdicts."""
        # One more trial, of no item, gives the side's own value.
        trials = int(units.max(initial=-1)) + 2
        trial_of = np.full(self.stacked.n // 2, trials)
        trial_of[items] = units
        badness = self.badness(self._with_each_change(side, 1 - 2 * side, trial_of, trials))
        return np.asarray(badness[:-1] - badness[-1])

    def drops_when_swapped(self, unit_of: Codes) -> Callable[[Mask], Floats]:
        """Gives the drop for each row, whose marked units have their old and new verdicts swapped."""
        units = np.tile(unit_of, 2)
        is_changed = np.tile(np.ones(len(unit_of), bool) if self.changed is None else self.changed, 2)
        moves = np.array([is_changed[rows].any() for rows in self._rows])
        parts = [(self._part(number), self._rows[number]) for number in np.flatnonzero(moves).tolist()]
        sides = [_sides_when_swapped(part, self._is_old[rows], units[rows]) for part, rows in parts]
        if not moves.all():
            still = self._worst(self._slice_values[~moves])
            sides.append(lambda swaps: np.repeat(still[:, None], len(swaps), axis=1))

        def drops(swaps: Mask) -> Floats:
            old, new = self.badness(self._worst([part_sides(swaps) for part_sides in sides]))
            return np.asarray(np.nan_to_num(new - old))

        return drops

    @cached_property
    def _is_old(self) -> Floats:
        return np.repeat([1.0, 0.0], self.stacked.n // 2)

    @cached_property
    def _is_sliced(self) -> bool:
        return bool(self.slices and all(map(len, self.slices)))

    @cached_property
    def _rows(self) -> Sequence[Codes]:
        return self.slices if self.slices and self._is_sliced else [np.arange(self.stacked.n)]

    def _part(self, number: int) -> Statistic:
        """The metric on one of `_rows`. An empty slice leaves it undefined."""
        if self._is_sliced:
            return self.stacked.among(self._rows[number])
        return self.stacked if self.slices is None else undefined(self.stacked.n, self.stacked.undefined_when)

    @cached_property
    def _parts(self) -> list[tuple[Statistic, Codes]]:
        return [(self._part(number), rows) for number, rows in enumerate(self._rows)]

    @cached_property
    def _slice_values(self) -> Floats:
        """Slices x the old side and the new."""
        if not self._is_sliced:
            return self._part(0).evaluate(np.array([self._is_old, 1 - self._is_old]))[None]
        items = self.stacked.n // 2
        sides = [side for rows in self._rows for side in (rows[rows < items], rows[rows >= items])]
        return self.stacked.on_each(sides).reshape(-1, 2)

    def _worst(self, part_values: Sequence[Floats] | Floats) -> Floats:
        """The worst value over the parts, or NaN if any part is undefined."""
        if len(part_values) == 1:
            return part_values[0]
        values = np.array(part_values)
        return np.asarray(np.take_along_axis(values, self.badness(values).argmax(axis=0)[None], axis=0)[0])

    def _with_each_change(self, start: Floats, change: Floats, unit_of: Codes, count: int) -> Floats:
        units = np.tile(unit_of, 2)
        return self._worst(
            [part.with_each_change(start[rows], change[rows], units[rows], count) for part, rows in self._parts]
        )

    def _differences_without_each(self, groups: Codes, count: int) -> Floats:
        old, new = (self._with_each_change(side, -side, groups, count) for side in (self._is_old, 1 - self._is_old))
        return new - old


@dataclass(frozen=True, kw_only=True)
class _Averaged(Paired):
    """A cluster's readings are swapped or left out all together, so they do not count as independent."""

    pairs: Sequence[Paired]
    weights: Floats

    @cached_property
    def values(self) -> tuple[float, float]:
        old, new = self.weights @ np.array([pair.values for pair in self.pairs])
        return float(old), float(new)

    @property
    def drop(self) -> float:
        return float(self.weights @ np.array([pair.drop for pair in self.pairs]))

    def effects_of_each(self, items: Codes, units: Codes) -> Floats:
        return np.asarray(self.weights @ [pair.effects_of_each(items, units) for pair in self.pairs])

    def worst_slices(self) -> tuple[int, int] | None:
        """None unless all readings have the same worst slices."""
        first, *others = {pair.worst_slices() for pair in self.pairs}
        return None if others else first

    def in_worst_slice(self) -> Paired:
        return replace(self, pairs=[pair.in_worst_slice() for pair in self.pairs])

    def drops_when_swapped(self, unit_of: Codes) -> Callable[[Mask], Floats]:
        drop_functions = [pair.drops_when_swapped(unit_of) for pair in self.pairs]
        return lambda swaps: self.weights @ np.array([drops(swaps) for drops in drop_functions])

    def _differences_without_each(self, groups: Codes, count: int) -> Floats:
        return np.asarray(self.weights @ [pair._differences_without_each(groups, count) for pair in self.pairs])


def averaged(make_pair: Callable[[int, int], Paired], old: int, new: int) -> Paired:
    """A metric's mean over `old` readings of the items, against its mean over `new` others.

    `make_pair` pairs an old reading with a new one. It is called for the fewest pairs that weigh all readings evenly.
    """
    shares = Counter((step // new, step // old) for step in range(old * new))
    first, *others = pairs = [make_pair(*numbers) for numbers in shares]
    weights = np.array(list(shares.values())) / (old * new)
    return _Averaged(first.stacked, first.badness, pairs=pairs, weights=weights) if others else first


def _sides_when_swapped(statistic: Statistic, is_old: Floats, units: Codes) -> Callable[[Mask], Floats]:
    """Gives the old side's value for each row of swaps, and below that the new side's."""
    terms, (used, local_units) = statistic.formula.terms, np.unique(units, return_inverse=True)
    old, new = terms.totals(np.array([is_old, 1 - is_old]))
    gains_for_old = terms.unit_totaller(1 - 2 * is_old, local_units, len(used))

    def sides(swaps: Mask) -> Floats:
        local_swaps = swaps if len(used) == swaps.shape[1] else swaps.take(used, axis=1)
        values = np.empty((2, len(swaps)))
        for batch in batches(len(swaps), terms.width):
            gains = gains_for_old(local_swaps[batch])
            values[:, batch] = statistic.on_totals(old + gains), statistic.on_totals(new - gains)
        return values

    return sides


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
    drops, drop_functions = np.empty((0, len(family))), [paired.drops_when_swapped(column) for paired in family]
    while True:
        wanted = 2 ** len(moving) if exact else max(len(drops), PERMUTATIONS)
        swaps = _swaps(wanted, len(moving), len(clusters), None if exact else random)
        drops = np.vstack(
            [drops, *(np.column_stack([drops_for(rows) for drops_for in drop_functions]) for rows in swaps)]
        )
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
    as_observed = replace(pair, badness=np.negative if new < old else np.positive)
    return min(1.0, 2 * permutation_p_values([as_observed], clusters, changed, alpha=0.025, seed=seed)[0])


def _swaps(rows: int, clusters: int, items: int, random: np.random.Generator | None) -> Iterator[Mask]:
    if random is None:
        yield ((np.arange(rows)[:, None] >> np.arange(clusters)) & 1).astype(bool)
        return
    # What a seed gives depends on the size of each draw.
    sizes = [draw.stop - draw.start for draw in batches(rows, items, _CELLS_PER_DRAW)]
    for batch in batches(len(sizes), sizes[0] * clusters, _CELLS_PER_BATCH):
        yield np.vstack([random.integers(2, size=(size, clusters), dtype=bool) for size in sizes[batch]])


def fewest_clusters(alpha: float) -> int:
    """How many clusters must get worse, with none better, before a permutation test can reach `alpha`."""
    return math.ceil(-math.log2(alpha) - 1e-9)


def detectable_drop(error: float, alpha: float, power: float = 0.8) -> float:
    """The drop that a one-sided test finds with this power, given the standard error of the difference."""
    return float(scipy.special.ndtri(1 - alpha) + scipy.special.ndtri(power)) * error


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
        seeds = "1 seed" if untied == 1 else f"{untied} seeds"
        floor = f" (the floor for {seeds})" if untied and self.sign_p == self.sign_floor else ""
        return f"{self.sign_p:.3g}{floor}"


def across_seeds(gains: Sequence[float]) -> AcrossSeeds:
    """The paired t-test and the exact sign test, both two-sided, on one paired difference for each seed."""
    values = np.asarray(gains, float)
    in_favour, against = int((values > _UNCHANGED).sum()), int((values < -_UNCHANGED).sum())
    untied = in_favour + against
    tail = sum(math.comb(untied, k) for k in range(min(in_favour, against) + 1)) / 2**untied
    deviation = float(values.std(ddof=1)) if len(values) > 1 else 0.0
    t = float(values.mean()) / deviation * math.sqrt(len(values)) if deviation > _UNCHANGED else math.nan
    t_p = 2 * float(scipy.special.stdtr(len(values) - 1, -abs(t)))
    return AcrossSeeds(float(values.mean()), in_favour, against, t, t_p, min(1.0, 2 * tail), min(1.0, 2 / 2**untied))
