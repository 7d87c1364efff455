"""Carrying a conformal cut from the models of the folds over to the model of all the items.

A cut keeps the gold values whose score is at most some number. In a table of chances, that number means something else
under each model, above all where whole-number verdicts give many items the same scores. A cut's size, which is how many
values it keeps on the same items, does carry over.
"""

import math

import numpy as np

from judgetests.stats.conformal import require_items
from judgetests.stats.statistic import Codes, Floats

_RANKS_TO_SPARE = 0.25
_GOLDEN_RATIO = (math.sqrt(5) - 1) / 2


def quantile(out_of_fold: Floats, alpha: float) -> float:
    """The score at rank (n + 1)(1 - alpha), interpolated, since rounding up widens a small dataset's intervals.

    It adds a little to the rank, because the items of a cluster are not independent.
    """
    require_items(len(out_of_fold), alpha)
    ranks = np.arange(len(out_of_fold)) + 1
    return float(np.interp((len(ranks) + 1) * (1 - alpha) + _RANKS_TO_SPARE, ranks, np.sort(out_of_fold)))


def sizes_needed(scores: Floats, positions: Codes, candidates: Floats) -> Floats:
    """How many of the `candidates` a cut must keep to reach each score.

    The items of a tie are spread evenly through it by their `positions`. With all at its end, every tie would be
    rounded up, and intervals would cover more often than was asked.
    """
    ordered = np.sort(candidates, axis=None)
    first, last = np.searchsorted(ordered, scores, "left"), np.searchsorted(ordered, scores, "right")
    return np.asarray(first + (last - first) * ((positions * _GOLDEN_RATIO + 0.5) % 1))


def cut_of_size(size: float, candidates: Floats) -> float:
    """The cut whose size is nearest. It keeps a tie whole or not at all, so equal readings get equal intervals."""
    cuts, counts = np.unique(candidates, return_counts=True)
    return float(cuts[np.abs(counts.cumsum() - size).argmin()])


def lowest_cut(in_sample_scores: Floats, alpha: float) -> float:
    """The lowest cut at which a model covers the items that it was fitted on.

    Without this floor, a large tie just beyond the cut would be missed whole, however many items there were.
    """
    return float(np.quantile(in_sample_scores, 1 - alpha - 1e-9, method="inverted_cdf"))
