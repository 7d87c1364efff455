"""How scores move with gold, and how much they vary."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from judgetests.stats.arrays import finite_columns
from judgetests.stats.statistic import Codes, Floats, Statistic, dense_codes, tally

_UNIT = (-1.0, 1.0)
_CONSTANT = "the scores, or gold, are the same for every item"


def pearson(gold: ArrayLike, scores: ArrayLike) -> Statistic:
    """cov(gold, score) / (sd(gold) sd(score)). Undefined where either is constant."""
    columns = finite_columns(gold=gold, scores=scores)
    moments = _moments(*columns)

    def on_subsets(weights: Floats) -> Floats:
        gold_variance, score_variance, covariance = moments(weights)
        return np.asarray(covariance / (np.sqrt(gold_variance) * np.sqrt(score_variance)))

    return Statistic(len(columns[0]), on_subsets, _UNIT, _CONSTANT)


def compression(gold: ArrayLike, scores: ArrayLike) -> Statistic:
    """sd(score) / sd(gold). Undefined where gold is constant."""
    columns = finite_columns(gold=gold, scores=scores)
    moments = _moments(*columns)

    def on_subsets(weights: Floats) -> Floats:
        gold_variance, score_variance, _ = moments(weights)
        return np.sqrt(score_variance / gold_variance)

    return Statistic(len(columns[0]), on_subsets, (0.0, np.inf), "gold is the same for every item")


def spearman(gold: ArrayLike, scores: ArrayLike) -> Statistic:
    """Pearson's correlation of mid-ranks. Undefined where either is constant."""
    g, s = map(dense_codes, finite_columns(gold=gold, scores=scores))
    return Statistic(len(g), lambda w: (_unit_ranks(w, g) * _unit_ranks(w, s)).sum(axis=1), _UNIT, _CONSTANT)


def verbosity_bias(gold: ArrayLike, scores: ArrayLike, *, lengths: ArrayLike) -> Statistic:
    """Spearman's correlation of score with answer length, with gold partialled out.

    Undefined where scores or lengths do not vary beyond what gold explains.
    """
    codes = [dense_codes(column) for column in finite_columns(gold=gold, scores=scores, lengths=lengths)]

    def on_subsets(weights: Floats) -> Floats:
        g, s, length = (_unit_ranks(weights, column) for column in codes)
        g = np.nan_to_num(g)  # Constant gold explains nothing.
        with_score, with_length = (g * s).sum(axis=1), (g * length).sum(axis=1)
        left = (1 - with_score**2) * (1 - with_length**2)
        return np.where(left > 1e-12, ((s * length).sum(axis=1) - with_score * with_length) / np.sqrt(left), np.nan)

    return Statistic(len(codes[0]), on_subsets, _UNIT, "scores or lengths do not vary once gold is accounted for")


def kendall(gold: ArrayLike, scores: ArrayLike) -> Statistic:
    """Tau-b: concordant less discordant pairs, over the geometric mean of each side's untied pairs.

    Undefined where either is constant.
    """
    g, s = map(dense_codes, finite_columns(gold=gold, scores=scores))
    balance = concordance(g, s, np.zeros(len(g), np.intp))

    def on_subsets(weights: Floats) -> Floats:
        untied = [(weights.sum(axis=1) ** 2 - (tally(weights, c) ** 2).sum(axis=1)) / 2 for c in (g, s)]
        return np.asarray(balance(weights) / np.sqrt(untied[0] * untied[1]))

    return Statistic(len(g), on_subsets, _UNIT, _CONSTANT)


def concordance(x: Codes, y: Codes, groups: Codes) -> Callable[[Floats], Floats]:
    """On each subset, concordant less discordant pairs, among the pairs within a group."""
    coarse, fine = sorted((x, y), key=lambda codes: codes.max(initial=0))
    bits = int(coarse.max(initial=0)).bit_length()
    levels = [_pairs_parted_at(bit, (groups << bits) + coarse, fine) for bit in range(bits)]
    return lambda weights: sum((level(weights) for level in levels), np.zeros(len(weights)))


def _pairs_parted_at(bit: int, x: Codes, y: Codes) -> Callable[[Floats], Floats]:
    """Concordant less discordant pairs, among those whose x first differs at `bit`.

    Sorting once here makes each subset a cumulative sum, where SciPy would sort again for every one.
    """
    width = int(y.max()) + 1
    cells, cell_of = np.unique((x >> (bit + 1)) * width + y, return_inverse=True)
    blocks = cells // width
    first, last = np.searchsorted(blocks, blocks), np.searchsorted(blocks, blocks, side="right") - 1
    half_cell = 2 * cell_of + ((x >> bit) & 1)

    def balance(weights: Floats) -> Floats:
        totals = tally(weights, half_cell, 2 * len(cells))
        lower, upper = totals[:, 0::2], totals[:, 1::2]
        through = lower.cumsum(axis=1)
        before = through - lower
        return np.asarray((upper * ((before - before[:, first]) - (through[:, last] - through))).sum(axis=1))

    return balance


def _unit_ranks(weights: Floats, codes: Codes) -> Floats:
    """Mid-ranks within each subset, centred and of length 1, and 0 for the items left out."""
    counts = tally(weights, codes)
    ranks = counts.cumsum(axis=1) - counts / 2 - counts.sum(axis=1, keepdims=True) / 2
    ranks /= np.sqrt((counts * ranks**2).sum(axis=1, keepdims=True))
    return np.asarray(ranks[:, codes] * weights)


def _moments(x: Floats, y: Floats) -> Callable[[Floats], tuple[Floats, Floats, Floats]]:
    """Both variances and the covariance on each subset."""
    x, y = (v - np.median(v) if len(v) else v for v in (x, y))
    terms = np.column_stack([x, y, x * x, y * y, x * y])

    def on_subsets(weights: Floats) -> tuple[Floats, Floats, Floats]:
        mean_x, mean_y, xx, yy, xy = (weights @ terms).T / weights.sum(axis=1)
        # What rounding leaves of a constant's variance must not pass for a real one.
        spread_x, spread_y = (
            np.where(square - m**2 > 1e-12 * square, square - m**2, 0.0) for m, square in ((mean_x, xx), (mean_y, yy))
        )
        return spread_x, spread_y, xy - mean_x * mean_y

    return on_subsets
