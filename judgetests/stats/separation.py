"""Whether a scorer tells items apart at all. A NaN score is an invalid reply, and separates nothing."""

import numpy as np
from numpy.typing import ArrayLike

from judgetests.stats.codes import dense_codes, joint_codes, tally
from judgetests.stats.statistic import Codes, Floats, Statistic, cluster_codes
from judgetests.stats.totals import OnRows, formula_on_counts

_DECIMALS = 9  # Scores that differ only by rounding error are one value.


def distinct_values(scores: ArrayLike) -> Statistic:
    """How many different scores there are. It grows with the sample, so it has no interval."""
    values = np.round(np.asarray(scores, float), _DECIMALS)

    def prepare(kinds: Floats) -> OnRows:
        return lambda counts: ((counts > 0) & ~np.isnan(kinds)).sum(axis=1).astype(float)

    return Statistic(len(values), formula_on_counts(prepare, values), (0.0, np.inf), has_interval=False)


def score_range(scores: ArrayLike, *, span: float = np.inf) -> Statistic:
    """The highest score less the lowest. It grows with the sample, so it has no interval."""
    values = np.asarray(scores, float)

    def prepare(kinds: Floats) -> OnRows:
        def on_counts(counts: Floats) -> Floats:
            kept = np.where(counts > 0, kinds, np.nan)
            return np.asarray(np.fmax.reduce(kept, axis=1) - np.fmin.reduce(kept, axis=1))

        return on_counts

    return Statistic(
        len(values), formula_on_counts(prepare, values), (0.0, span), "no reply is valid", has_interval=False
    )


def tie_rate(scores: ArrayLike, *, clusters: ArrayLike | None = None) -> Statistic:
    """The share of pairs within a cluster that have the same score. With no clusters, of all pairs.

    Undefined where no cluster has two items.
    """
    values = np.round(np.asarray(scores, float), _DECIMALS)
    groups = cluster_codes(np.zeros(len(values)) if clusters is None else clusters, len(values))
    return Statistic(len(values), formula_on_counts(_ties, groups, values), (0.0, 1.0), "no cluster has two items")


def _ties(clusters: Codes, values: Floats) -> OnRows:
    groups, same, valid = dense_codes(clusters), joint_codes(clusters, values), ~np.isnan(values)

    def on_counts(weights: Floats) -> Floats:
        every, scored, tied = (
            (sizes * (sizes - 1)).sum(axis=1)
            for sizes in (tally(weights, groups), tally(weights * valid, groups), tally(weights * valid, same))
        )
        return np.asarray((every - scored + tied) / every)

    return on_counts
