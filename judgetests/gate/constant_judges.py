"""Compares a judge with constant judges, which give the same verdict on every item."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from judgetests.evidence.evidence import Evidence
from judgetests.measure.changes import ComparedMetric, differing
from judgetests.measure.measurer import Measurer, Subject
from judgetests.stats.paired import Paired, permutation_p_values
from judgetests.stats.statistic import Floats, Mask, mean
from judgetests.tasks.metric import Metric
from judgetests.tasks.observations import Observations
from judgetests.tasks.reading_names import ANCHOR, FLIP

ALPHA = 0.05
_SHUFFLES = 19
"""By chance alone, a judge does better than all of these shuffles once in 20 times."""

Passes = Callable[[Measurer], bool]
"""Tells whether a check would pass the judge whose evidence a measurer holds."""


def is_like_a_constant(measurer: Measurer, subject: Subject | None, passes: Passes) -> bool:
    """Whether a constant judge would pass a check, and the real judge is not significantly better than it.

    They are compared on all the items, since in a slice one verdict may well be right throughout. They are compared on
    the subject's metric. If a constant is perfect on that metric, as on `fail_recall`, or the metric does not compare
    verdicts with gold, their errors are compared instead.
    """
    rivals = _constants_that_pass(measurer, subject, passes)
    if not rivals:
        return False
    seen = measurer.evidence.seen
    seen = seen.only(name for name in (ANCHOR, FLIP) if name in seen.readings)
    if subject is None:
        return not _has_smaller_errors(seen, rivals, measurer)
    is_better = measurer.once((_is_better_on, subject), lambda: _is_better_on(subject, measurer))
    if is_better is None:
        seen = seen if measurer.estimate_for(subject) == "anchor" else measurer.observations(subject)
        is_better = _has_smaller_errors(seen, rivals, measurer)
    return not is_better


def _constants_that_pass(measurer: Measurer, subject: Subject | None, passes: Passes) -> list[float]:
    seen, evaluation = measurer.evidence.seen, measurer.evaluation

    def would_pass(verdict: float) -> bool:
        evidence = replace(
            Evidence.from_observations(_constant_judge(verdict, seen)), perturbations=measurer.evidence.perturbations
        )
        return passes(Measurer(evaluation, evidence, with_intervals=evaluation.thresholds_need_intervals))

    verdicts = _constants_to_try(measurer, subject, seen)
    if subject and not measurer.metrics[subject.metric].reads_gold:  # No constant is better than another.
        return verdicts
    if subject and measurer.estimate_for(subject) == "calibrated":  # A calibrator makes the same of any constant.
        return verdicts if would_pass(verdicts[0]) else []
    return list(filter(would_pass, verdicts))


def _is_better_on(subject: Subject, measurer: Measurer) -> bool | None:
    """Whether the judge is significantly better than the best constant. None if the metric cannot tell."""
    metric, seen = measurer.metric_for(subject), measurer.counted_items(subject, measurer.observations(subject))
    if not len(seen) or not measurer.compares_scores_with_gold(subject) or metric.reads_raters:
        return None
    constants = [_constant_judge(verdict, seen) for verdict in _constants_to_try(measurer, subject, seen)]
    badness = np.array([_badness(metric, constant) for constant in constants])
    if np.isnan(badness).all():  # As for a correlation.
        return True
    perfect = replace(seen, readings=dict.fromkeys(seen.readings, seen.gold[:, None]))
    if not np.nanmin(badness) > _badness(metric, perfect) + 1e-12:
        return None
    best = constants[int(np.nanargmin(badness))]
    return _is_significant(
        ComparedMetric(metric, list(seen.readings)).pair(seen, best), seen, differing(seen, best), measurer
    )


def _has_smaller_errors(seen: Observations, rivals: Sequence[float], measurer: Measurer) -> bool:
    """Whether the judge makes significantly smaller errors than the best of the `rivals`, which are constants."""
    if measurer.evaluation.excludes_invalid:
        seen = seen.take(seen.valid(seen.readings))
    if not len(seen):
        return False
    constant_errors = {
        verdict: _errors(_constant_judge(verdict, seen))
        for verdict in [*rivals, *_constants_to_try(measurer, None, seen)]
    }
    judge_errors, rival_errors = _errors(seen), min((constant_errors[verdict] for verdict in rivals), key=np.mean)
    pair = Paired(mean(np.concatenate([judge_errors, rival_errors])), np.positive)
    if not _is_significant(pair, seen, judge_errors != rival_errors, measurer):
        return False
    if rival_errors.mean() <= min(map(np.mean, constant_errors.values())):
        return True
    # A poor constant, such as failing everything, is beaten by guessing too.
    random = np.random.default_rng(measurer.evaluation.suite.seed)
    shuffled = (replace(seen, gold=random.permutation(seen.gold)) for _ in range(_SHUFFLES))
    return all(judge_errors.mean() < _errors(shuffle).mean() - 1e-12 for shuffle in shuffled)


def _errors(seen: Observations) -> Floats:
    return seen.task.errors(seen, seen.readings)


def _is_significant(judge_then_constant: Paired, seen: Observations, changed: Mask, measurer: Measurer) -> bool:
    seed = measurer.evaluation.suite.seed
    return permutation_p_values([judge_then_constant], seen.cluster_codes, changed, alpha=ALPHA, seed=seed)[0] <= ALPHA


def _constants_to_try(measurer: Measurer, subject: Subject | None, seen: Observations) -> list[float]:
    """The constant verdicts that are worth trying."""
    scale, task = seen.scale, seen.task
    if measurer.evaluation.scores_candidates:
        return [task.of_candidates([0.0, 0.0])]
    values, counts = np.unique(task.nearest(seen.gold), return_counts=True)
    verdicts = [values[counts.argmax()], scale.low, scale.high]
    if task.can_average:
        verdicts += [np.median(seen.gold), seen.gold.mean()]
    if task.candidates:
        verdicts += scale.labels or ()
    if subject and subject.class_ is not None:
        verdicts.append(scale.value_of(subject.class_))
    return [float(verdict) for verdict in dict.fromkeys(verdicts)]


def _constant_judge(verdict: float, seen: Observations) -> Observations:
    """The observations of a judge that gives this verdict on every item."""
    readings = {
        name: np.full_like(table, seen.task.unflipped(verdict) if name == FLIP else verdict)
        for name, table in seen.readings.items()
    }
    return replace(seen, readings=readings, label_sd=np.zeros(len(seen)))


def _badness(metric: Metric, seen: Observations) -> float:
    return float(metric.badness(np.array(metric.statistic(seen).value)))
