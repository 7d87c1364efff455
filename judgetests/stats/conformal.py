"""Conformal intervals on an ordinal scale, and whether they still cover."""

import math
from dataclasses import dataclass

import numpy as np
import scipy  # It imports scipy.special, which is slow, on first use.

from judgetests.stats.arrays import nearest_label
from judgetests.stats.statistic import Floats, Mask

ON_GRID = 1e-3
"""How near a value must be to count as on the grid. Files hold 3.6667 for 11/3."""

_MOST_RATERS = 12


class TooFewItemsError(ValueError):
    pass


def items_needed(alpha: float) -> int:
    return math.ceil(1 / alpha - 1 - 1e-9)


def require_items(count: int, alpha: float) -> None:
    if count < items_needed(alpha):
        raise TooFewItemsError(f"alpha {alpha:g} takes {items_needed(alpha)} calibration items, and there are {count}")


def quantile(scores: Floats, alpha: float) -> float:
    """The ceil((n + 1)(1 - alpha))-th smallest score."""
    require_items(len(scores), alpha)
    return float(np.sort(scores)[math.ceil((len(scores) + 1) * (1 - alpha) - 1e-9) - 1])


@dataclass(frozen=True)
class Grid:
    """The values that gold can take."""

    low: float
    high: float
    values: list[float] | None
    """None where it can take any."""

    @classmethod
    def from_gold(cls, gold: Floats, low: float, high: float, labels: tuple[float, ...] | None) -> "Grid":
        """The labels, or the coarsest even division of their steps that holds all of gold, as means of raters do."""
        if not labels:
            return cls(low, high, None)
        for parts in range(1, _MOST_RATERS + 1):
            positions = np.arange((len(labels) - 1) * parts + 1) / parts
            values = np.interp(positions, np.arange(len(labels)), labels)
            if (np.abs(nearest_label(gold, values) - gold) <= ON_GRID).all():
                return cls(low, high, values.tolist())
        return cls(low, high, None)

    def snap(self, estimate: Floats, lower: Floats, upper: Floats) -> Floats:
        """Items x 2 ends: clipped, moved inward to the grid, and holding the grid value nearest the estimate."""
        lower, upper = np.clip([lower, upper], self.low, self.high)
        if self.values is not None:
            values = np.array(self.values)
            lower = values[np.searchsorted(values, lower - ON_GRID)]
            upper = values[np.searchsorted(values, upper + ON_GRID, side="right") - 1]
        kept = nearest_label(estimate, self.values)
        return np.column_stack([np.minimum(lower, kept), np.maximum(upper, kept)])


def covers(intervals: Floats, gold: Floats) -> Mask:
    """False for an interval of NaN, which an invalid reply has."""
    return np.asarray((intervals[:, 0] - ON_GRID <= gold) & (gold <= intervals[:, 1] + ON_GRID))


def shortfall_p_value(coverage: float, n: float, *, target: float, calibration_n: float) -> float:
    """The chance of `coverage` or less on `n` items, from a calibrator that is meant to reach `target`.

    The calibrator's true coverage is itself a beta draw, so the count is beta-binomial. A binomial test would ignore
    that, and raise too many alarms.
    """
    trials = max(1, round(n))
    hits = np.arange(round(coverage * trials) + 1)
    a, b = target * (calibration_n + 1), (1 - target) * (calibration_n + 1)
    ways = -math.log(trials + 1) - scipy.special.betaln(hits + 1, trials - hits + 1)
    return min(
        1.0, float(np.exp(ways + scipy.special.betaln(hits + a, trials - hits + b) - scipy.special.betaln(a, b)).sum())
    )
