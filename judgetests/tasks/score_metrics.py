"""The metrics of scores: which observations go into which function of `stats`."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import product

import numpy as np

from judgetests import stats
from judgetests.stats import Statistic
from judgetests.stats.codes import dense_codes
from judgetests.stats.statistic import Floats, Interval, undefined
from judgetests.tasks.image_gain import IMAGE_GAIN
from judgetests.tasks.metric import INVALID_RATE, SIGNED, needs_labels, reported, scores, worst_perturbation
from judgetests.tasks.observations import Observations
from judgetests.tasks.rater_metrics import ALT_TEST
from judgetests.tasks.reading_names import ANCHOR
from judgetests.tasks.scale import Scale


def _on_labels(function: Callable[..., Statistic]) -> Callable[[Observations], Statistic]:
    return lambda seen: function(seen.gold, scores(seen), labels=seen.scale.labels)


def _on_failures(function: Callable[..., Statistic]) -> Callable[[Observations], Statistic]:
    return lambda seen: function(seen.gold, seen.anchor, at_most=seen.scale.fail_at_most, labels=seen.scale.labels)


def _pass_f1(seen: Observations) -> Statistic:
    assert seen.scale.pass_at_least is not None
    return stats.pass_f1(seen.gold, seen.anchor, at_least=seen.scale.pass_at_least, labels=seen.scale.labels)


def _compression(seen: Observations) -> Statistic:
    # Invalid replies get the mean score. At the ends of the scale, they would make the spread look healthy.
    valid = seen.valid()
    middle = seen.anchor[valid].mean() if valid.any() else seen.scale.low
    return stats.compression(seen.gold, np.where(valid, seen.anchor, middle))


def _verbosity_bias(seen: Observations) -> Statistic:
    if np.isnan(seen.lengths).any():
        return undefined(len(seen), "not every item has a text in the column 'candidate'")
    return stats.verbosity_bias(seen.gold, scores(seen), lengths=seen.lengths)


@worst_perturbation
def _shift(seen: Observations, table: Floats) -> Statistic:
    return stats.shift(seen.anchor, table, low=seen.scale.low, high=seen.scale.high)


@worst_perturbation
def _stability(seen: Observations, table: Floats) -> Statistic:
    return stats.stability(table, low=seen.scale.low, high=seen.scale.high)


def _system_kendall(seen: Observations) -> Statistic:
    if seen.systems is None:
        return undefined(len(seen), "the items name no system")
    # A refusal counts against a system in gold's upper half, and for one in the lower.
    codes = dense_codes(seen.systems)
    means = np.bincount(codes, seen.gold) / np.bincount(codes)
    at_worst = seen.filled(anchor=np.where(means[codes] > np.median(means), *seen.ends))
    return stats.system_kendall(seen.gold, at_worst.anchor, systems=codes)


def _extreme_fills(seen: Observations) -> list[Observations]:
    """Fills invalid replies with an end of the scale in four ways: long and short answers each get either end."""
    low, high = seen.ends
    long = seen.lengths > np.median(seen.lengths)
    return [seen.filled(anchor=np.where(long, *ends)) for ends in product((low, high), repeat=2)]


def _standardised(seen: Observations) -> Observations:
    values = scores(seen)
    return replace(seen, readings={ANCHOR: ((values - values.mean()) / (values.std() or 1))[:, None]})


def _ranked(seen: Observations) -> Observations:
    _, position, counts = np.unique(scores(seen), return_inverse=True, return_counts=True)
    return replace(seen, readings={ANCHOR: (counts.cumsum() - counts / 2)[position, None]})


def _needs_fail_region(scale: Scale) -> str | None:
    return "'fail_at_most', which has no default on this scale" if scale.fail_at_most is None else None


def _needs_pass_region(scale: Scale) -> str | None:
    return "'pass_at_least', which has no default on this scale" if scale.pass_at_least is None else None


def _zero_to_span(scale: Scale) -> Interval:
    return 0.0, scale.span


def _sd_bounds(scale: Scale) -> Interval:
    """The largest s.d. is that of two seeds, one at each end of the scale."""
    return 0.0, scale.span / math.sqrt(2)


_no_gold = partial(reported, reads_gold=False)
_correlation = partial(reported, bounds=SIGNED, any_range=True)
_within_clusters = partial(reported, groups_by="cluster", any_range=True)

ALL = (
    reported("accuracy", _on_labels(stats.accuracy), requires=needs_labels),
    reported("kappa", _on_labels(stats.kappa), requires=needs_labels, bounds=SIGNED),
    reported("alpha", _on_labels(stats.alpha), requires=needs_labels, bounds=SIGNED),
    _correlation("pearson", lambda seen: stats.pearson(seen.gold, scores(seen)), normalised=_standardised),
    _correlation("spearman", lambda seen: stats.spearman(seen.gold, scores(seen)), normalised=_ranked),
    _correlation("kendall", lambda seen: stats.kendall(seen.gold, scores(seen)), normalised=_ranked),
    reported(
        "mae",
        lambda seen: stats.mae(seen.gold, scores(seen), span=seen.scale.span),
        best="lowest",
        bounds=_zero_to_span,
    ),
    reported("fail_f1", _on_failures(stats.fail_f1), requires=_needs_fail_region),
    reported("fail_precision", _on_failures(stats.fail_precision), requires=_needs_fail_region),
    reported("fail_recall", _on_failures(stats.fail_recall), requires=_needs_fail_region),
    reported("pass_f1", _pass_f1, requires=_needs_pass_region),
    _no_gold("compression", _compression, best=1.0, stand_ins=_extreme_fills, bounds=(0.0, math.inf)),
    reported(
        "ece", lambda seen: stats.ece(seen.gold, seen.anchor, low=seen.scale.low, high=seen.scale.high), best="lowest"
    ),
    reported(
        "brier",
        lambda seen: stats.brier(seen.gold, scores(seen), low=seen.scale.low, high=seen.scale.high),
        best="lowest",
    ),
    _no_gold("verbosity_bias", _verbosity_bias, best=0.0, stand_ins=_extreme_fills, bounds=SIGNED, any_range=True),
    _no_gold("shift", _shift, best="lowest", across="perturbations", bounds=_zero_to_span),
    _no_gold("stability", _stability, best="lowest", across="temperatures", bounds=_sd_bounds),
    _no_gold(
        "distinct_values", lambda seen: stats.distinct_values(seen.anchor), bounds=(1.0, math.inf), any_range=True
    ),
    _no_gold("score_range", lambda seen: stats.score_range(seen.anchor, span=seen.scale.span), bounds=_zero_to_span),
    _no_gold(
        "tie_rate",
        lambda seen: stats.tie_rate(seen.anchor, clusters=seen.clusters),
        best="lowest",
        groups_by="cluster",
        any_range=True,
    ),
    _within_clusters("top1_accuracy", lambda seen: stats.top1_accuracy(seen.gold, seen.anchor, clusters=seen.clusters)),
    _within_clusters(
        "ranking_accuracy", lambda seen: stats.ranking_accuracy(seen.gold, seen.anchor, clusters=seen.clusters)
    ),
    _correlation("system_kendall", _system_kendall, groups_by="system", normalised=_standardised),
    IMAGE_GAIN,
    INVALID_RATE,
    *ALT_TEST,
)
