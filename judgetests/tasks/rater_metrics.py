"""The metrics that compare the judge with single raters, for any task."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial

from judgetests.stats import alt_test
from judgetests.stats.statistic import Statistic, undefined
from judgetests.tasks.metric import Metric, reported
from judgetests.tasks.observations import Observations


def _against_raters(function: Callable[..., Statistic], seen: Observations, **settings: float) -> Statistic:
    if seen.ratings is None:
        return undefined(len(seen), "the items have no labels of single raters")
    # An expected score may lie between two named labels.
    verdicts = seen.anchor if seen.scale.numeric else seen.task.nearest(seen.anchor)
    return function(seen.ratings, verdicts, numeric=seen.scale.numeric, ids=seen.ids, **settings)


WIN_RATE = reported("alt_test_win_rate", partial(_against_raters, alt_test.win_rate), reads_raters=True)
ADVANTAGE = reported("alt_test_advantage", partial(_against_raters, alt_test.advantage), reads_raters=True)
ALT_TEST = (WIN_RATE, ADVANTAGE)


def win_rate_at(epsilon: float) -> Metric:
    return replace(WIN_RATE, compute=partial(WIN_RATE.compute, epsilon=epsilon))


def with_epsilon(metrics: Mapping[str, Metric], epsilon: float) -> dict[str, Metric]:
    return {name: win_rate_at(epsilon) if metric is WIN_RATE else metric for name, metric in metrics.items()}
