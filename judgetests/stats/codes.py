"""Values as whole numbers from 0, and sums by those numbers."""

from collections.abc import Callable, Iterator
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats: TypeAlias = NDArray[np.float64]
Codes: TypeAlias = NDArray[np.intp]
Mask: TypeAlias = NDArray[np.bool_]

CELLS_IN_CACHE = 100_000
"""Arrays of this size, and the temporary ones that are made from them, stay near the processor."""


def dense_codes(values: ArrayLike) -> Codes:
    """Each value's rank among the distinct values, from 0."""
    array = np.asarray(values)
    if array.dtype == np.intp and array.ndim == 1 and len(array) and 0 <= array.min() <= array.max() < 4 * len(array):
        return np.asarray((np.bincount(array) > 0).cumsum()[array] - 1)  # With no need to sort.
    return np.unique(array, return_inverse=True)[1]


def joint_codes(first: ArrayLike, *others: ArrayLike) -> Codes:
    """Each row's rank among the distinct rows of these columns."""
    codes = dense_codes(first)
    for column in map(dense_codes, others):
        codes = dense_codes(codes * (column.max(initial=0) + 1) + column)
    return codes


def rows_by_code(codes: Codes) -> list[Codes]:
    """For each code, the positions that have it."""
    return np.split(np.argsort(codes, kind="stable"), np.bincount(codes).cumsum())[:-1]


def tally(weights: Floats, codes: Codes, size: int = 0) -> Floats:
    """For each row of weights, the total weight of each code."""
    if len(weights) == 1:
        return np.asarray(np.bincount(codes, weights[0], size), float)[None]
    size = max(size, int(codes.max(initial=-1)) + 1)
    places = codes + size * np.arange(len(weights))[:, None]
    return np.asarray(np.bincount(places.ravel(), weights.ravel(), len(weights) * size), float).reshape(-1, size)


def tallier(codes: Codes) -> Callable[[Floats], Floats]:
    """Returns a `tally` for dense codes that are used many times. It is quicker on long runs of one code."""
    steps = np.diff(codes, prepend=-1)
    starts = np.flatnonzero(steps)
    if (steps >= 0).all() and 0 < 16 * len(starts) <= len(codes):
        return lambda weights: np.add.reduceat(weights, starts, axis=1)
    return lambda weights: tally(weights, codes)


def batches(length: int, width: int, cells: int = CELLS_IN_CACHE) -> Iterator[slice]:
    """Splits `length` rows of `width` cells into slices that hold about `cells` cells each."""
    step = max(1, cells // max(width, 1))
    return (slice(start, min(start + step, length)) for start in range(0, length, step))
