"""Checks and conversions that the score metrics share."""

import numpy as np
from numpy.typing import ArrayLike

from judgetests.stats.statistic import Codes, Floats

TOLERANCE = 1e-9


def finite_columns(**columns: ArrayLike) -> list[Floats]:
    """The arguments as equally long vectors of finite numbers."""
    arrays = {name: np.asarray(values, float) for name, values in columns.items()}
    for name, array in arrays.items():
        if array.ndim != 1:
            raise ValueError(f"{name} must be one-dimensional, but has shape {array.shape}")
        if not np.isfinite(array).all():
            raise ValueError(f"{name} holds NaN or infinity; worst_case() stands in for invalid replies")
    if len({len(array) for array in arrays.values()}) > 1:
        raise ValueError("lengths differ: " + ", ".join(f"{k} has {len(v)}" for k, v in arrays.items()))
    return list(arrays.values())


def significant(values: Floats, digits: int) -> Floats:
    """Rounded to about this many significant digits, whatever their size."""
    mantissas, exponents = np.frexp(values)
    return np.asarray(np.ldexp(np.round(mantissas, digits), exponents))


def label_index(values: ArrayLike, labels: ArrayLike) -> Codes:
    """The position of the nearest label, halves up."""
    grid, array = np.asarray(labels, float), np.asarray(values, float)
    if len(grid) < 2 or (np.diff(grid) <= 0).any():
        raise ValueError(f"labels must be two or more rising numbers, not {grid.tolist()}")
    outside = array[(array < grid[0] - TOLERANCE) | (array > grid[-1] + TOLERANCE)]
    if outside.size:
        raise ValueError(f"{outside[0]:g} is outside the labels {grid.tolist()}")
    return np.asarray(np.searchsorted((grid[:-1] + grid[1:]) / 2, array + TOLERANCE, side="right"))


def nearest_label(values: ArrayLike, labels: ArrayLike | None) -> Floats:
    """Values on the nearest label, halves up. NaN stays NaN, and with no labels nothing is rounded."""
    array = np.asarray(values, float)
    if labels is None:
        return array
    return np.where(np.isnan(array), np.nan, np.asarray(labels, float)[label_index(array, labels)])


def worst_case(gold: ArrayLike, scores: ArrayLike, *, low: float, high: float) -> Floats:
    """Scores with each NaN, an invalid reply, moved to the end of the scale farthest from gold."""
    truth, array = np.asarray(gold, float), np.asarray(scores, float)
    middle = (low + high) / 2
    # Both ends are as far from the middle. The one across the mean of gold also hurts correlations.
    goes_low = np.where(truth == middle, truth.sum() <= middle * len(truth), truth > middle)
    return np.where(np.isnan(array), np.where(goes_low, low, high), array)


def tiers(
    values: ArrayLike, *, fail_at_most: float | None, pass_at_least: float | None, labels: ArrayLike | None = None
) -> Floats:
    """-1 in the fail region, 1 in the pass region and 0 between, after rounding to labels. NaN stays NaN."""
    rounded = nearest_label(values, labels)
    fails = rounded <= (-np.inf if fail_at_most is None else fail_at_most + TOLERANCE)
    passes = rounded >= (np.inf if pass_at_least is None else pass_at_least - TOLERANCE)
    return np.where(np.isnan(rounded), np.nan, passes.astype(float) - fails)
