"""Small models of gold given an item's readings. Their fields are plain lists, so that a baseline can hold them."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

import numpy as np

from judgetests.stats.denoise import Readings
from judgetests.stats.statistic import Floats

_KNOTS = 33
_TRUST_IN_FIT = 0.6


@dataclass(frozen=True)
class Isotonic:
    """The rising function of the mean reading that is nearest to gold."""

    scores: list[float]
    golds: list[float]

    @classmethod
    def fit(cls, readings: Readings, gold: Floats) -> "Isotonic":
        from scipy.optimize import isotonic_regression  # Slow to import, and most runs never need it.

        scores, position, counts = np.unique(readings.mean, return_inverse=True, return_counts=True)
        fitted = isotonic_regression(np.bincount(position, gold) / counts, weights=counts)
        ends = np.unique([fitted.blocks[:-1], fitted.blocks[1:] - 1])
        return cls(scores[ends].tolist(), fitted.x[ends].tolist())

    def __call__(self, readings: Readings) -> Floats:
        return np.asarray(np.interp(readings.mean, self.scores, self.golds))


@dataclass(frozen=True)
class Ridge:
    """Ridge regression on the mean reading, and on other features as far as they lower the leave-one-out error."""

    intercept: float
    slopes: list[float]

    @classmethod
    def fit(cls, readings: Readings, gold: Floats) -> "Ridge":
        features = cls._features(readings)
        centre, size = features.mean(axis=0), features.std(axis=0)
        size[size < 1e-9] = np.inf
        design = np.column_stack([np.ones(len(gold)), (features - centre) / size])

        def solve(penalty: float) -> tuple[float, Floats]:
            inverse = np.linalg.inv(design.T @ design + np.diag([0, 0.1, *[penalty] * (features.shape[1] - 1)]))
            weights, leverage = inverse @ design.T @ gold, ((design @ inverse) * design).sum(axis=1)
            return float(np.mean(((gold - design @ weights) / np.maximum(1 - leverage, 1e-6)) ** 2)), weights

        _, weights = min(map(solve, [1e9, 300, 30, 3]), key=lambda solved: solved[0])
        slopes = weights[1:] / size
        return cls(float(weights[0] - slopes @ centre), slopes.tolist())

    def __call__(self, readings: Readings) -> Floats:
        return np.asarray(self.intercept + self._features(readings) @ self.slopes)

    @staticmethod
    def _features(readings: Readings) -> Floats:
        mean = readings.mean
        departures = [
            readings.anchor - mean,
            *(readings.mean_under(name) - mean for name in sorted(readings.perturbed)),
        ]
        return np.column_stack([mean, readings.sd, readings.label_sd, *departures])


@dataclass(frozen=True)
class GoldDensity:
    """The chance of each gold value at each predicted score: kernel-smoothed counts, leaning on a bell curve.

    It averages over how much to smooth and to lean, by leave-one-out likelihood, so with few items it stays near the
    bell curve.
    """

    knots: list[float]
    values: list[float]
    chances: list[list[float]]

    @classmethod
    def fit(cls, predicted: Floats, gold: Floats, values: Floats) -> "GoldDensity":
        knots = np.linspace(values[0], values[-1], _KNOTS)
        counts = np.zeros((_KNOTS, len(values)))
        np.add.at(counts, (_nearest(knots, predicted), _nearest(values, gold)), 1)
        step, knot_step = float(np.diff(values).min()), float(knots[1] - knots[0])
        error = max(float(np.sqrt(np.mean((gold - predicted) ** 2))), step / 4)
        bells, bells_left_out = np.swapaxes([*_bells(predicted, gold, knots, values)], 0, 1)[:, :, None]
        leaning, filled = np.reshape([1000, 50, 10, 2], (-1, 1, 1)), counts > 0
        tables, fits = [], []  # Each has an entry for every bell and leaning.
        for across, along in product((0.2, 0.4, 0.8), (0.05, 0.3, 0.6)):
            near = _kernel(knots, knots, max(across * float(predicted.std()), knot_step))
            blur = _normalise_rows(_kernel(values, values, along * error))
            mass = near @ counts @ blur
            total = mass.sum(axis=1, keepdims=True) + leaning
            left_out = (mass - np.diag(blur) + leaning * bells_left_out) / (total - 1)
            fits.append(np.log(np.maximum(left_out[..., filled], 1e-12)) @ counts[filled])
            tables.append((mass + leaning * bells) / total)
        weights = np.exp(_TRUST_IN_FIT * (np.array(fits) - np.max(fits)))
        chances = np.tensordot(weights / weights.sum(), tables, 3)
        return cls(knots.tolist(), values.tolist(), [[float(f"{p:.5g}") for p in row] for row in chances])

    def __call__(self, predicted: Floats) -> Floats:
        return np.column_stack([np.interp(predicted, self.knots, column) for column in np.transpose(self.chances)])


def _bells(predicted: Floats, gold: Floats, knots: Floats, values: Floats) -> Iterator[tuple[Floats, Floats]]:
    """Tables of gold at each knot, by Bayes' rule, if predictions scatter normally round a line in gold.

    Their priors go from a normal curve to gold's own counts, which matter where gold piles up at an end of the scale.
    Each comes with what every cell would be with one item of its value left out of the prior.
    """
    spread = max(float(gold.std()), float(np.diff(values).min()) / 4)
    slope = float(np.mean((gold - gold.mean()) * predicted)) / spread**2
    scatter = max(float(np.std(predicted - slope * gold)), float(knots[1] - knots[0]) / 5)
    misfit = ((knots[:, None] - predicted.mean() - slope * (values - gold.mean())) / scatter) ** 2 / 2
    likelihood = np.exp(misfit.min(axis=1, keepdims=True) - misfit)  # Or a far knot's row would underflow.
    counts = np.bincount(_nearest(values, gold), minlength=len(values))
    normal = _normalise_rows(_kernel(gold.mean(keepdims=True), values, spread))
    for along, leaning in ((0.5, 1e6), (0.5, 10), (0.05, 5)):
        blur = _normalise_rows(_kernel(values, values, along * spread))
        joint = likelihood * (counts @ blur + leaning * normal)
        total_left_out = np.maximum(joint.sum(axis=1, keepdims=True) - likelihood @ blur.T, 1e-300)
        yield _normalise_rows(joint), (joint - likelihood * np.diag(blur)) / total_left_out


def _nearest(points: Floats, values: Floats) -> np.ndarray:
    return np.searchsorted((points[1:] + points[:-1]) / 2, values)


def _kernel(rows: Floats, columns: Floats, width: float) -> Floats:
    return np.asarray(np.exp(-0.5 * ((rows[:, None] - columns) / width) ** 2) + 1e-300)


def _normalise_rows(table: Floats) -> Floats:
    return np.asarray(table / table.sum(axis=1, keepdims=True))
