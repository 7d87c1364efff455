"""How far each of several judges may be behind the best of them, on the same items."""

from collections.abc import Callable, Sequence

import numpy as np

from judgetests.stats.statistic import Codes, Floats, Statistic, t_quantile

FEWEST_GROUPS, MOST_GROUPS = 50, 1000
_MOST_TOTALS = 500_000
"""A rank correlation has a total for each distinct item, and goes through all of them for each group."""
_NO_SPREAD = 1e-12


def behind_the_best(
    statistics: Sequence[Statistic],
    badness: Callable[[Floats], Floats],
    clusters: Codes,
    cost_of_a_cluster: Callable[[], float],
    *,
    alpha: float = 0.05,
) -> tuple[Floats, Floats]:
    """For each of two or more judges: how far it is behind the leader, and an upper bound on its true gap to the best.

    The bound is the largest of a judge's one-sided bounds against each other judge, whichever of those leads. For any
    judge's bound to be too low, its bound against the truly best must be. There are k - 1 of those, and they share
    `alpha`. The bound is infinite where there is no standard error. `cost_of_a_cluster` is how far the metric
    falls if one goes wholly wrong.
    """
    values = badness(np.array([statistic.value for statistic in statistics]))
    gaps = values[:, None] - values[None, :]
    affordable = _MOST_TOTALS // max(statistic.formula.terms.width for statistic in statistics)
    groups = min(int(clusters.max()) + 1, MOST_GROUPS, max(affordable, FEWEST_GROUPS))
    if groups < 2 or not all(statistic.has_interval for statistic in statistics):
        return gaps.max(axis=1), np.full(len(values), np.inf)

    group_of = (np.random.default_rng(0).permutation(int(clusters.max()) + 1) % groups)[clusters]
    without_each = badness(np.array([statistic.without_each(group_of, groups) for statistic in statistics]))
    variances = (groups - 1) * np.array([np.var(row - without_each, axis=1) for row in without_each])
    judge_steps = np.ptp(without_each, axis=1)
    steps = np.maximum(judge_steps[:, None], judge_steps[None, :])
    if np.count_nonzero(judge_steps < _NO_SPREAD) > 1:  # Two perfect judges do not show what an error would cost.
        steps = np.where(steps < _NO_SPREAD, cost_of_a_cluster() or np.nan, steps)
    bounds = _score_bounds(gaps, variances, steps, t_quantile(1 - 2 * alpha / (len(values) - 1), groups - 1))
    np.fill_diagonal(bounds, 0.0)
    return gaps.max(axis=1), np.where(np.isnan(bounds), np.inf, bounds).max(axis=1)


def _score_bounds(gaps: Floats, variances: Floats, steps: Floats, quantile: float) -> Floats:
    """The gap that lies `quantile` standard errors above the measured one, with the variance that it would itself have.

    Similar judges differ on few items, and then the jackknife's variance is often far too small, or zero. So the
    clusters won and lost are taken as Poisson counts, each worth a step. This is the score bound on their difference.
    """
    bounds = np.abs(gaps) + quantile * np.sqrt(variances) + quantile**2 * steps
    for _ in range(60):  # From above, each round at least halves the distance.
        unseen = 4 * steps**2 * np.maximum(bounds * (bounds - gaps), 0)
        bounds = gaps + quantile * np.sqrt((variances + np.sqrt(variances**2 + unseen)) / 2)
    return np.asarray(bounds)
