"""The built-in metrics: which observations go into which function of `stats`."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import product

import numpy as np

from judgetests import stats
from judgetests.measure.metric import Metric
from judgetests.stats import Statistic, pairwise
from judgetests.stats.statistic import Floats, Interval, largest, undefined
from judgetests.suite.evaluation import ANCHOR, FLIP, Evaluation
from judgetests.tasks.observations import Observations
from judgetests.tasks.scale import Scale


def scores(seen: Observations) -> Floats:
    """The anchor verdicts, with each invalid reply as the worst answer possible."""
    if seen.pairwise:
        return pairwise.worst_case(seen.gold, seen.anchor)
    return stats.worst_case(seen.gold, seen.anchor, low=seen.scale.low, high=seen.scale.high)


def _on_labels(function: Callable[..., Statistic]) -> Callable[[Observations], Statistic]:
    return lambda seen: function(seen.gold, scores(seen), labels=seen.scale.labels)


def _on_failures(function: Callable[..., Statistic]) -> Callable[[Observations], Statistic]:
    return lambda seen: function(seen.gold, seen.anchor, at_most=seen.scale.fail_at_most, labels=seen.scale.labels)


def _pass_f1(seen: Observations) -> Statistic:
    assert seen.scale.pass_at_least is not None
    return stats.pass_f1(seen.gold, seen.anchor, at_least=seen.scale.pass_at_least, labels=seen.scale.labels)


def _compression(seen: Observations) -> Statistic:
    # The far ends of the scale would pass for spread. Here the worst answer is the one that adds none.
    valid = seen.valid()
    middle = seen.anchor[valid].mean() if valid.any() else seen.scale.low
    return stats.compression(seen.gold, np.where(valid, seen.anchor, middle))


def _verbosity_bias(seen: Observations) -> Statistic:
    if np.isnan(seen.lengths).any():
        return undefined(len(seen), "not every item has a text in the column 'candidate'")
    return stats.verbosity_bias(seen.gold, scores(seen), lengths=seen.lengths)


def _worst_perturbation(measure: Callable[[Observations, Floats], Statistic]) -> Callable[[Observations], Statistic]:
    def compute(seen: Observations) -> Statistic:
        each = [measure(seen, seen.readings[name]) for name in seen.perturbations]
        if len(each) == 1:
            return each[0]
        return largest(each) if each else undefined(len(seen), "no perturbation is applicable")

    return compute


@_worst_perturbation
def _shift(seen: Observations, table: Floats) -> Statistic:
    return stats.shift(seen.anchor, table, low=seen.scale.low, high=seen.scale.high)


@_worst_perturbation
def _stability(seen: Observations, table: Floats) -> Statistic:
    return stats.stability(table, low=seen.scale.low, high=seen.scale.high)


@_worst_perturbation
def _flip_rate(seen: Observations, table: Floats) -> Statistic:
    return stats.rate((table != seen.anchor[:, None]).sum(axis=1), np.full(len(seen), table.shape[1]))


def _invalid_rate(seen: Observations) -> Statistic:
    invalid = np.isnan(np.hstack(list(seen.readings.values())))
    return stats.rate(invalid.sum(axis=1), np.full(len(seen), invalid.shape[1]))


def _filled(seen: Observations, **stand_ins: Floats | float) -> Observations:
    filled = {
        name: np.where(np.isnan(seen.readings[name]), np.reshape(value, (-1, 1)), seen.readings[name])
        for name, value in stand_ins.items()
    }
    return replace(seen, readings={**seen.readings, **filled})


def _first_or_second(seen: Observations) -> list[Observations]:
    return [_filled(seen, anchor=side, position_flip=-side) for side in (1.0, -1.0)]


def _either_end(seen: Observations) -> list[Observations]:
    """Each end of the scale for all; and the two ends by length, either way round."""
    low, high = seen.scale.low, seen.scale.high
    long = seen.lengths > np.median(seen.lengths)
    return [_filled(seen, anchor=np.where(long, *ends)) for ends in product((low, high), repeat=2)]


def _standardised(seen: Observations) -> Observations:
    values = scores(seen)
    return replace(seen, readings={ANCHOR: ((values - values.mean()) / (values.std() or 1))[:, None]})


def _ranked(seen: Observations) -> Observations:
    _, position, counts = np.unique(scores(seen), return_inverse=True, return_counts=True)
    return replace(seen, readings={ANCHOR: (counts.cumsum() - counts / 2)[position, None]})


def _labels(evaluation: Evaluation) -> str | None:
    return None if evaluation.scale.labels else "a scale of labels, and this one is continuous"


def _fail_region(evaluation: Evaluation) -> str | None:
    return "'fail_at_most', which has no default on this scale" if evaluation.scale.fail_at_most is None else None


def _pass_region(evaluation: Evaluation) -> str | None:
    return "'pass_at_least', which has no default on this scale" if evaluation.scale.pass_at_least is None else None


def _clusters(evaluation: Evaluation) -> str | None:
    return None if evaluation.dataset.cluster else f"a 'cluster' column in the dataset '{evaluation.dataset_name}'"


def _within_the_span(scale: Scale) -> Interval:
    return 0.0, scale.span


def _widest_sd(scale: Scale) -> Interval:
    """That of two seeds, one at each end."""
    return 0.0, scale.span / math.sqrt(2)


_SIGNED = (-1.0, 1.0)
_score = partial(Metric, always_reported=True, bounds=(0.0, 1.0))
_pair = partial(_score, tasks=("pairwise",))
_both_orders = partial(_pair, needs=(FLIP,))
_no_gold = partial(_score, reads_gold=False)

BUILT_IN = (
    _pair("accuracy", lambda o: pairwise.accuracy(o.gold, o.anchor)),
    _both_orders("accuracy_flipped", lambda o: pairwise.accuracy(o.gold, o.flipped)),
    _both_orders("accuracy_both", lambda o: pairwise.accuracy_both(o.gold, o.anchor, o.flipped)),
    _both_orders("rr", lambda o: pairwise.rr(o.anchor, o.flipped), reads_gold=False),
    _both_orders(
        "first_position_rate",
        lambda o: pairwise.first_position_rate(o.anchor, o.flipped),
        best=0.5,
        stand_ins=_first_or_second,
        reads_gold=False,
    ),
    _pair("flip_rate", _flip_rate, best="lowest", across="perturbations", reads_gold=False),
    _pair("kappa", lambda o: pairwise.kappa(o.gold, o.anchor), bounds=_SIGNED),
    _score("accuracy", _on_labels(stats.accuracy), requires=_labels),
    _score("kappa", _on_labels(stats.kappa), requires=_labels, bounds=_SIGNED),
    _score("alpha", _on_labels(stats.alpha), requires=_labels, bounds=_SIGNED),
    _score("pearson", lambda o: stats.pearson(o.gold, scores(o)), normalised=_standardised, bounds=_SIGNED),
    _score("spearman", lambda o: stats.spearman(o.gold, scores(o)), normalised=_ranked, bounds=_SIGNED),
    _score("kendall", lambda o: stats.kendall(o.gold, scores(o)), normalised=_ranked, bounds=_SIGNED),
    _score("mae", lambda o: stats.mae(o.gold, scores(o), span=o.scale.span), best="lowest", bounds=_within_the_span),
    _score("fail_f1", _on_failures(stats.fail_f1), requires=_fail_region),
    _score("fail_precision", _on_failures(stats.fail_precision), requires=_fail_region),
    _score("fail_recall", _on_failures(stats.fail_recall), requires=_fail_region),
    _score("pass_f1", _pass_f1, requires=_pass_region),
    _no_gold("compression", _compression, best=1.0, stand_ins=_either_end, bounds=(0.0, math.inf)),
    _score("ece", lambda o: stats.ece(o.gold, o.anchor, low=o.scale.low, high=o.scale.high), best="lowest"),
    _score("brier", lambda o: stats.brier(o.gold, scores(o), low=o.scale.low, high=o.scale.high), best="lowest"),
    _no_gold("verbosity_bias", _verbosity_bias, best=0.0, stand_ins=_either_end, bounds=_SIGNED),
    _no_gold("shift", _shift, best="lowest", across="perturbations", bounds=_within_the_span),
    _no_gold("stability", _stability, best="lowest", across="temperatures", bounds=_widest_sd),
    _no_gold("distinct_values", lambda o: stats.distinct_values(o.anchor), bounds=(1.0, math.inf)),
    _no_gold("score_range", lambda o: stats.score_range(o.anchor, span=o.scale.span), bounds=_within_the_span),
    _no_gold("tie_rate", lambda o: stats.tie_rate(o.anchor, clusters=o.clusters), best="lowest", requires=_clusters),
    _no_gold("invalid_rate", _invalid_rate, best="lowest", tasks=("score", "pairwise"), counts_invalid=True),
)
