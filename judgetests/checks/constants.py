"""Sets a judge beside those that give one answer throughout."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from judgetests.evidence.evidence import Evidence
from judgetests.measure.changes import Comparand, differing
from judgetests.measure.measurer import Measurer, Subject
from judgetests.stats.paired import Paired, permutation_p_values
from judgetests.stats.statistic import Mask, mean
from judgetests.tasks.metric import Metric
from judgetests.tasks.observations import Observations
from judgetests.tasks.readings import ANCHOR, FLIP

ALPHA = 0.05


def constant_judges(measurer: Measurer, subject: Subject | None = None) -> Iterator[Measurer]:
    """Those that a check on `subject` is likeliest to pass."""
    seen, evaluation = measurer.evidence.seen, measurer.evaluation
    needs_intervals = any(check.threshold.bound for check in evaluation.thresholds)
    answers = _answers(measurer, subject, seen)
    # A calibrator makes the same of any constant.
    for answer in answers[:1] if subject and measurer.estimate_of(subject) == "calibrated" else answers:
        evidence = replace(Evidence.of(_always(answer, seen)), perturbations=measurer.evidence.perturbations)
        yield Measurer(evaluation, evidence, with_intervals=needs_intervals)


def beats_every_constant(measurer: Measurer, subject: Subject) -> bool:
    """Significantly, and on all the items, since in a slice one answer may well be right throughout.

    The two are compared on the subject's metric. Where a constant is perfect on that, as on `fail_recall`, or it does
    not set verdicts beside gold, they are compared on their errors.
    """
    return measurer.once((beats_every_constant, subject), lambda: _beats_every_constant(measurer, subject))


def errs_less_than_every_constant(measurer: Measurer) -> bool:
    seen = measurer.evidence.seen
    deployed = seen.only(name for name in (ANCHOR, FLIP) if name in seen.readings)
    return measurer.once(errs_less_than_every_constant, lambda: _errs_less(deployed, measurer))


def _beats_every_constant(measurer: Measurer, subject: Subject) -> bool:
    metric, seen = measurer.metric_of(subject), measurer.counted_items(subject, measurer.observations(subject))
    if len(seen) and measurer.sets_scores_beside_gold(subject) and not metric.reads_raters:
        constants = [_always(answer, seen) for answer in _answers(measurer, subject, seen)]
        badness = np.array([_badness(metric, constant) for constant in constants])
        if np.isnan(badness).all():  # As for a correlation.
            return True
        perfect = replace(seen, readings=dict.fromkeys(seen.readings, seen.gold[:, None]))
        if np.nanmin(badness) > _badness(metric, perfect) + 1e-12:
            best = constants[int(np.nanargmin(badness))]
            pair = Comparand(metric, list(seen.readings)).pair(seen, best)
            return _is_significant(pair, seen, differing(seen, best), measurer)
    is_on_anchors = measurer.estimate_of(subject) == "anchor"
    return errs_less_than_every_constant(measurer) if is_on_anchors else _errs_less(seen, measurer)


def _errs_less(seen: Observations, measurer: Measurer) -> bool:
    if measurer.evaluation.excludes_invalid:
        seen = seen.take(seen.valid(seen.readings))
    if not len(seen):
        return False
    constants = (_always(answer, seen) for answer in _answers(measurer, None, seen))
    judges, *of_constants = (one.task.errors(one, one.readings) for one in (seen, *constants))
    best = min(of_constants, key=np.mean)
    return _is_significant(Paired(mean(np.concatenate([judges, best])), np.positive), seen, judges != best, measurer)


def _is_significant(judge_then_constant: Paired, seen: Observations, changed: Mask, measurer: Measurer) -> bool:
    seed = measurer.evaluation.suite.seed
    return permutation_p_values([judge_then_constant], seen.cluster_codes, changed, alpha=ALPHA, seed=seed)[0] <= ALPHA


def _answers(measurer: Measurer, subject: Subject | None, seen: Observations) -> list[float]:
    scale, task = seen.scale, seen.task
    if measurer.evaluation.scores_candidates:
        return [task.of_candidates([0.0, 0.0])]
    values, counts = np.unique(task.nearest(seen.gold), return_counts=True)
    answers = [values[counts.argmax()], scale.low, scale.high]
    if task.can_average:
        answers += [np.median(seen.gold), seen.gold.mean()]
    if task.candidates:
        answers += scale.labels or ()
    if subject and subject.class_ is not None:
        answers.append(scale.read(subject.class_))
    return [float(answer) for answer in dict.fromkeys(answers)]


def _always(answer: float, seen: Observations) -> Observations:
    readings = {
        name: np.full_like(table, seen.task.unflipped(answer) if name == FLIP else answer)
        for name, table in seen.readings.items()
    }
    return replace(seen, readings=readings, label_sd=np.zeros(len(seen)))


def _badness(metric: Metric, seen: Observations) -> float:
    return float(metric.badness(np.array(metric.statistic(seen).value)))
