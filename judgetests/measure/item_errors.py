"""How wrong each item is judged."""

import numpy as np

from judgetests.measure.catalogue import scores
from judgetests.stats.statistic import Floats
from judgetests.tasks.observations import Observations


def item_errors(seen: Observations, flips: bool = False) -> Floats:
    """The distance from gold, or for a pair the share of orders missed."""
    if not seen.pairwise:
        return np.abs(scores(seen) - seen.gold)
    orders = [seen.anchor, seen.flipped] if flips else [seen.anchor]
    return np.asarray(np.mean([seen.gold != order for order in orders], axis=0))


def largest_first(amounts: Floats, most: int) -> list[int]:
    """The positions of the largest amounts above zero."""
    return [int(row) for row in np.argsort(-amounts, kind="stable")[:most] if amounts[row] > 0]
