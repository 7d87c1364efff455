"""One score from an item's many readings, by Tweedie's formula."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy  # It imports scipy.special, which is slow, on first use.

from judgetests.stats.statistic import Floats

SMALLEST_SD = 1e-3
SMALLEST_VARIANCE = 1e-6
_SD_OF_EQUAL_READINGS = 0.01
_BINS = 128


@dataclass(frozen=True)
class Readings:
    """A judge's readings of some items. NaN is an invalid reply, and every item has a valid anchor."""

    anchor: Floats
    perturbed: Mapping[str, Floats]
    """Items x samples, for each perturbation."""
    label_sd: Floats
    """The s.d. of the anchor's label probabilities, or 0 where it has none."""

    def __len__(self) -> int:
        return len(self.anchor)

    def take(self, rows: np.ndarray) -> "Readings":
        return Readings(self.anchor[rows], {k: table[rows] for k, table in self.perturbed.items()}, self.label_sd[rows])

    @cached_property
    def table(self) -> Floats:
        return np.column_stack([self.anchor, *self.perturbed.values()])

    @cached_property
    def counts(self) -> Floats:
        return np.asarray((~np.isnan(self.table)).sum(axis=1), float)

    @cached_property
    def mean(self) -> Floats:
        return _mean(self.table)

    @cached_property
    def sd(self) -> Floats:
        """Across an item's readings. 0 for a single one."""
        return np.nan_to_num(_sd(self.table))

    def mean_under(self, perturbation: str) -> Floats:
        means = _mean(self.perturbed[perturbation])
        return np.where(np.isnan(means), self.mean, means)


def tweedie(
    y: Floats, noise: Floats | float, centres: Floats, weights: Floats, width: Floats | float
) -> tuple[Floats, Floats]:
    """The posterior mean y + v (log p)'(y) and variance v + v^2 (log p)''(y), for Gaussian noise of variance v.

    The marginal density p is a mixture of Gaussians of s.d. `width`, with one row of `centres` and `weights` for
    all items or a row for each.
    """
    offsets, squared_width = centres - y[:, None], np.square(width)
    with np.errstate(divide="ignore"):
        share = scipy.special.softmax(np.log(weights) - offsets**2 / (2 * np.reshape(squared_width, (-1, 1))), axis=1)
    pull = (share * offsets).sum(axis=1)
    scatter = (share * (offsets - pull[:, None]) ** 2).sum(axis=1)
    slope, curvature = pull / squared_width, scatter / squared_width**2 - 1 / squared_width
    return y + noise * slope, np.maximum(noise + np.square(noise) * curvature, SMALLEST_VARIANCE)


def tweedie_per_item(readings: Readings) -> tuple[Floats, Floats]:
    """DiffuJudge-AV's recipe: y is the plain mean of an item's readings, and p is their own density."""
    scott = np.maximum(
        np.where(readings.sd > 0, readings.sd, _SD_OF_EQUAL_READINGS) * readings.counts**-0.2, SMALLEST_SD
    )
    valid, values = ~np.isnan(readings.table), np.nan_to_num(readings.table)
    return tweedie(readings.mean, readings.sd**2 / readings.counts, values, valid.astype(float), scott)


@dataclass(frozen=True)
class AcrossItems:
    """Empirical Bayes: p is the density of all items' mean readings."""

    centres: list[float]
    weights: list[float]
    width: float
    reading_variance: float
    """The variance of one reading about its item's mean, pooled over items."""

    @classmethod
    def fit(cls, readings: Readings) -> "AcrossItems":
        y, freedom = readings.mean, readings.counts - 1
        reading_variance = float((readings.sd**2 * freedom).sum() / max(freedom.sum(), 1))
        # The density of noisy values has no feature sharper than the noise, so a kernel need not be narrower.
        width = max(
            float(y.std()) * len(y) ** -0.2, float(np.sqrt(reading_variance / readings.counts.mean())), SMALLEST_SD
        )
        # Kernels add their own variance. Drawing the points in by as much keeps the shrinkage right.
        drawn_in = y.mean() + (y - y.mean()) * np.sqrt(max(0.0, 1 - width**2 / max(float(y.var()), width**2)))
        counts, edges = np.histogram(drawn_in, _BINS, (drawn_in.min() - width, drawn_in.max() + width))
        sums, _ = np.histogram(drawn_in, edges, weights=drawn_in)
        used = counts > 0
        return cls((sums[used] / counts[used]).tolist(), counts[used].tolist(), width, reading_variance)

    def __call__(self, readings: Readings) -> tuple[Floats, Floats]:
        noise = np.minimum(self.reading_variance / readings.counts, self.width**2)
        return tweedie(readings.mean, noise, np.array(self.centres), np.array(self.weights, float), self.width)


def _mean(table: Floats) -> Floats:
    with np.errstate(invalid="ignore"):
        return np.asarray(np.nansum(table, axis=1) / (~np.isnan(table)).sum(axis=1))


def _sd(table: Floats) -> Floats:
    """NaN where there are too few readings."""
    freedom = (~np.isnan(table)).sum(axis=1) - 1
    squares = np.nansum((table - _mean(table)[:, None]) ** 2, axis=1)
    return np.sqrt(np.where(freedom > 0, squares / np.maximum(freedom, 1), np.nan))
