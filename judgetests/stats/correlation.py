"""How scores move with gold, and how much they vary."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from judgetests.stats.arrays import finite_columns
from judgetests.stats.codes import dense_codes, tallier, tally
from judgetests.stats.statistic import Codes, Floats, Statistic
from judgetests.stats.totals import Formula, OnRows, formula_on_counts

_SIGNED = (-1.0, 1.0)
_CONSTANT = "the scores, or gold, are the same for every item"


def pearson(gold: ArrayLike, scores: ArrayLike) -> Statistic:
    """cov(gold, score) / (sd(gold) sd(score)). Undefined where either is constant."""
    columns = finite_columns(gold=gold, scores=scores)
    formula = _formula_on_moments(lambda gold, score, shared: shared / (np.sqrt(gold) * np.sqrt(score)), *columns)
    return Statistic(len(columns[0]), formula, _SIGNED, _CONSTANT)


def compression(gold: ArrayLike, scores: ArrayLike) -> Statistic:
    """sd(score) / sd(gold). Undefined where gold is constant."""
    columns = finite_columns(gold=gold, scores=scores)
    formula = _formula_on_moments(lambda gold, score, _: np.sqrt(score / gold), *columns)
    return Statistic(len(columns[0]), formula, (0.0, np.inf), "gold is the same for every item")


def spearman(gold: ArrayLike, scores: ArrayLike) -> Statistic:
    """Pearson's correlation of mid-ranks. Undefined where either is constant."""
    truth, judged = finite_columns(gold=gold, scores=scores)

    def prepare(*columns: Floats) -> OnRows:
        g, s = map(_Column, columns)
        return lambda counts: _Ranks(counts, g).correlation(_Ranks(counts, s))

    return Statistic(len(truth), formula_on_counts(prepare, truth, judged), _SIGNED, _CONSTANT)


def verbosity_bias(gold: ArrayLike, scores: ArrayLike, *, lengths: ArrayLike) -> Statistic:
    """Spearman's correlation of score with answer length, with gold partialled out.

    Undefined where scores or lengths do not vary beyond what gold explains.
    """
    columns = finite_columns(gold=gold, scores=scores, lengths=lengths)

    def prepare(*columns: Floats) -> OnRows:
        ranked = [*map(_Column, columns)]

        def on_counts(counts: Floats) -> Floats:
            g, s, length = (_Ranks(counts, column) for column in ranked)
            # Constant gold explains nothing.
            with_score, with_length = (np.where(g.norm > 0, g.correlation(other), 0) for other in (s, length))
            unexplained = (1 - with_score**2) * (1 - with_length**2)
            return np.where(
                unexplained > 1e-12, (s.correlation(length) - with_score * with_length) / np.sqrt(unexplained), np.nan
            )

        return on_counts

    return Statistic(
        len(columns[0]),
        formula_on_counts(prepare, *columns),
        _SIGNED,
        "scores or lengths do not vary once gold is accounted for",
    )


def kendall(gold: ArrayLike, scores: ArrayLike) -> Statistic:
    """Tau-b: concordant less discordant pairs, over the geometric mean of each side's untied pairs.

    Undefined where either is constant.
    """
    truth, judged = finite_columns(gold=gold, scores=scores)

    def prepare(*columns: Floats) -> OnRows:
        g, s = map(_Column, columns)
        balance = concordance(g.codes, s.codes, np.zeros(len(g.codes), np.intp))

        def on_counts(counts: Floats) -> Floats:
            untied = [(counts.sum(axis=1) ** 2 - (c.tally(counts) ** 2).sum(axis=1)) / 2 for c in (g, s)]
            return np.asarray(balance(counts) / np.sqrt(untied[0] * untied[1]))

        return on_counts

    return Statistic(len(truth), formula_on_counts(prepare, truth, judged), _SIGNED, _CONSTANT)


def concordance(x: Codes, y: Codes, groups: Codes) -> Callable[[Floats], Floats]:
    """On each subset, concordant less discordant pairs, among the pairs within a group."""
    coarse, fine = sorted((x, y), key=lambda codes: codes.max(initial=0))
    bits = int(coarse.max(initial=0)).bit_length()
    levels = [_concordance_at_bit(bit, (groups << bits) + coarse, fine) for bit in range(bits)]
    return lambda weights: sum((level(weights) for level in levels), np.zeros(len(weights)))


def _concordance_at_bit(bit: int, x: Codes, y: Codes) -> Callable[[Floats], Floats]:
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


class _Column:
    def __init__(self, values: Floats) -> None:
        self.codes = dense_codes(values)
        self.tally = tallier(self.codes)


class _Ranks:
    """The mid-rank of each of a column's values within each subset, centred."""

    def __init__(self, counts: Floats, column: _Column) -> None:
        self._counts, self._column, tied = counts, column, column.tally(counts)
        self._ranks = ranks = tied.cumsum(axis=1)
        ranks -= (tied + ranks[:, -1:]) / 2
        self.norm = np.sqrt(np.einsum("ij,ij,ij->i", tied, ranks, ranks))

    def correlation(self, other: "_Ranks") -> Floats:
        other_sums = self._column.tally(other._ranks.take(other._column.codes, axis=1) * self._counts)
        return np.asarray(np.einsum("ij,ij->i", self._ranks, other_sums) / (self.norm * other.norm))


def _formula_on_moments(compute: Callable[[Floats, Floats, Floats], Floats], x: Floats, y: Floats) -> Formula:
    """`compute` gets both variances and the covariance. They come from counts, as sums would leave rounding behind."""

    def prepare(x: Floats, y: Floats) -> OnRows:
        terms = np.array([x, y, x * x, y * y, x * y])

        def on_counts(counts: Floats) -> Floats:
            mean_x, mean_y, xx, yy, xy = terms @ counts.T / counts.sum(axis=1)
            # What rounding leaves of a constant's variance must not pass for a real one.
            spread_x, spread_y = (
                np.where(square - m**2 > 1e-12 * square, square - m**2, 0.0)
                for m, square in ((mean_x, xx), (mean_y, yy))
            )
            return compute(spread_x, spread_y, xy - mean_x * mean_y)

        return on_counts

    return formula_on_counts(prepare, *(v - np.median(v) if len(v) else v for v in (x, y)))
