"""Whether scores put candidates, or the systems that wrote them, in gold's order. A NaN score is an invalid reply."""

import numpy as np
from numpy.typing import ArrayLike

from judgetests.stats.arrays import finite_columns, significant
from judgetests.stats.codes import dense_codes, joint_codes, tally
from judgetests.stats.correlation import concordance
from judgetests.stats.statistic import Codes, Floats, Statistic, cluster_codes
from judgetests.stats.totals import OnRows, formula_on_counts

_NOTHING_TO_RANK = "no cluster has two items with different gold"
_DIGITS = 12  # Values that differ only by rounding error are tied.


def top1_accuracy(gold: ArrayLike, scores: ArrayLike, *, clusters: ArrayLike) -> Statistic:
    """The share of clusters whose highest score is on a best item. A tie earns the share of best items in it.

    A cluster whose gold is all the same is left out, since no judge could get it wrong. An invalid reply counts as the
    lowest score on a best item, and as the highest on any other.
    """
    truth, judged, groups = _ranks(gold, scores, clusters)
    return Statistic(len(truth), formula_on_counts(_top1, groups, truth, judged), (0.0, 1.0), _NOTHING_TO_RANK)


def _top1(clusters: Codes, truth: Codes, judged: Codes) -> OnRows:
    groups = dense_codes(clusters)
    starts = np.flatnonzero(np.diff(groups, prepend=-1))

    def on_counts(counts: Floats) -> Floats:
        kept = counts > 0

        def highest(values: Floats | Codes) -> Floats:
            return np.asarray(np.maximum.reduceat(np.where(kept, values, -np.inf), starts, axis=1))

        best = highest(truth)
        is_best, counted = truth == best[:, groups], best > -highest(-truth)
        placed = np.where(judged < 0, np.where(is_best, -1, judged.max() + 1), judged)
        on_top = counts * (placed == highest(placed)[:, groups])
        shares = tally(on_top * is_best, groups) / np.maximum(tally(on_top, groups), 1)
        return np.asarray((shares * counted).sum(axis=1) / counted.sum(axis=1))

    return on_counts


def ranking_accuracy(gold: ArrayLike, scores: ArrayLike, *, clusters: ArrayLike) -> Statistic:
    """Of the pairs within a cluster that have different gold, the share whose scores are in that order.

    A tie in the scores counts as out of order, and so does a pair with an invalid reply.
    """
    truth, judged, groups = _ranks(gold, scores, clusters)
    return Statistic(
        len(truth), formula_on_counts(_pairs_in_order, groups, truth, judged), (0.0, 1.0), _NOTHING_TO_RANK
    )


def _pairs_in_order(groups: Codes, truth: Codes, judged: Codes) -> OnRows:
    valid = judged >= 0
    groups, truth, judged = map(dense_codes, (groups, truth, judged))
    balance, with_both = concordance(truth, judged, groups), joint_codes(groups, truth, judged)
    with_gold, with_score = joint_codes(groups, truth), joint_codes(groups, judged)

    def on_counts(weights: Floats) -> Floats:
        def pairs(among: Floats, alike: Codes) -> Floats:
            return np.asarray((tally(among, alike) ** 2).sum(axis=1) / 2)

        scored = weights * valid
        untied = pairs(scored, groups) - pairs(scored, with_gold) - pairs(scored, with_score) + pairs(scored, with_both)
        return (untied + balance(scored)) / 2 / (pairs(weights, groups) - pairs(weights, with_gold))

    return on_counts


def system_kendall(gold: ArrayLike, scores: ArrayLike, *, systems: ArrayLike) -> Statistic:
    """Kendall's tau-b between the systems' mean scores and their mean gold. Undefined where either is constant.

    It moves in steps, for which a jackknife does not hold, so it has no interval.
    """
    columns = finite_columns(gold=gold, scores=scores)
    codes = cluster_codes(systems, len(columns[0]))

    def prepare(systems: Codes, *columns: Floats) -> OnRows:
        codes = dense_codes(systems)
        first, second = np.triu_indices(int(codes.max(initial=0)) + 1, 1)

        def order_of_pairs(counts: Floats, values: Floats) -> Floats:
            means = tally(counts * values, codes) / tally(counts, codes)
            gaps = np.nan_to_num(means[:, first] - means[:, second])
            return np.asarray(np.sign(gaps) * (np.abs(gaps) > 10.0**-_DIGITS * np.abs(means[:, first])))

        def on_counts(counts: Floats) -> Floats:
            g, s = (order_of_pairs(counts, values) for values in columns)
            return np.asarray((g * s).sum(axis=1) / np.sqrt(np.abs(g).sum(axis=1) * np.abs(s).sum(axis=1)))

        return on_counts

    reason = "the systems' mean scores, or their mean gold, are all the same"
    return Statistic(len(codes), formula_on_counts(prepare, codes, *columns), (-1.0, 1.0), reason, has_interval=False)


def _ranks(gold: ArrayLike, scores: ArrayLike, clusters: ArrayLike) -> tuple[Codes, Codes, Codes]:
    """An invalid score has the rank -1."""
    invalid = np.isnan(np.asarray(scores, float))
    columns = finite_columns(gold=gold, scores=np.where(invalid, 0, np.asarray(scores, float)))
    truth, judged = (dense_codes(significant(values, _DIGITS)) for values in columns)
    return truth, np.where(invalid, -1, judged), cluster_codes(clusters, len(truth))
