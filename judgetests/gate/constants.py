"""Sets a judge beside those that give one answer throughout."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from judgetests.evidence.evidence import Evidence
from judgetests.measure.changes import Comparand, differing
from judgetests.measure.measurer import Measurer, Subject
from judgetests.stats.paired import Paired, permutation_p_values
from judgetests.stats.statistic import Floats, Mask, mean
from judgetests.tasks.metric import Metric
from judgetests.tasks.observations import Observations
from judgetests.tasks.reading_names import ANCHOR, FLIP

ALPHA = 0.05
_SHUFFLES = 19
"""By chance, verdicts beat all of this many once in 20 times."""

Passes = Callable[[Measurer], bool]
"""Whether a check would pass another judge."""


def is_like_a_constant(measurer: Measurer, subject: Subject | None, passes: Passes) -> bool:
    """Whether one answer throughout would pass a check, and the judge is not significantly better than that answer.

    They are compared on all the items, since in a slice one answer may well be right throughout. The measure is the
    subject's metric. Where a constant is perfect on that, as on `fail_recall`, or it does not set verdicts beside
    gold, it is their errors.
    """
    if not (rivals := _answers_that_pass(measurer, subject, passes)):
        return False
    seen = measurer.evidence.seen
    seen = seen.only(name for name in (ANCHOR, FLIP) if name in seen.readings)
    if subject is None:
        return not _errs_less(seen, rivals, measurer)
    is_better = measurer.once((_is_better_on, subject), lambda: _is_better_on(subject, measurer))
    if is_better is None:
        seen = seen if measurer.estimate_of(subject) == "anchor" else measurer.observations(subject)
        is_better = _errs_less(seen, rivals, measurer)
    return not is_better


def _answers_that_pass(measurer: Measurer, subject: Subject | None, passes: Passes) -> list[float]:
    seen, evaluation = measurer.evidence.seen, measurer.evaluation

    def would_pass(answer: float) -> bool:
        evidence = replace(
            Evidence.from_observations(_always(answer, seen)), perturbations=measurer.evidence.perturbations
        )
        return passes(Measurer(evaluation, evidence, with_intervals=evaluation.thresholds_need_intervals))

    answers = _answers(measurer, subject, seen)
    if subject and not measurer.metrics[subject.metric].reads_gold:  # It cannot tell a good answer from a bad one.
        return answers
    if subject and measurer.estimate_of(subject) == "calibrated":  # A calibrator makes the same of any constant.
        return answers if would_pass(answers[0]) else []
    return list(filter(would_pass, answers))


def _is_better_on(subject: Subject, measurer: Measurer) -> bool | None:
    """Than the best constant. None where the metric cannot tell."""
    metric, seen = measurer.metric_of(subject), measurer.counted_items(subject, measurer.observations(subject))
    if not len(seen) or not measurer.sets_scores_beside_gold(subject) or metric.reads_raters:
        return None
    constants = [_always(answer, seen) for answer in _answers(measurer, subject, seen)]
    badness = np.array([_badness(metric, constant) for constant in constants])
    if np.isnan(badness).all():  # As for a correlation.
        return True
    perfect = replace(seen, readings=dict.fromkeys(seen.readings, seen.gold[:, None]))
    if not np.nanmin(badness) > _badness(metric, perfect) + 1e-12:
        return None
    best = constants[int(np.nanargmin(badness))]
    return _is_significant(
        Comparand(metric, list(seen.readings)).pair(seen, best), seen, differing(seen, best), measurer
    )


def _errs_less(seen: Observations, rivals: Sequence[float], measurer: Measurer) -> bool:
    if measurer.evaluation.excludes_invalid:
        seen = seen.take(seen.valid(seen.readings))
    if not len(seen):
        return False
    of_constants = {answer: _errors(_always(answer, seen)) for answer in [*rivals, *_answers(measurer, None, seen)]}
    judges, rivals_best = _errors(seen), min((of_constants[answer] for answer in rivals), key=np.mean)
    pair = Paired(mean(np.concatenate([judges, rivals_best])), np.positive)
    if not _is_significant(pair, seen, judges != rivals_best, measurer):
        return False
    if rivals_best.mean() <= min(map(np.mean, of_constants.values())):
        return True
    # A poor constant, such as failing everything, is beaten by guessing too.
    random = np.random.default_rng(measurer.evaluation.suite.seed)
    shuffled = (replace(seen, gold=random.permutation(seen.gold)) for _ in range(_SHUFFLES))
    return all(judges.mean() < _errors(one).mean() - 1e-12 for one in shuffled)


def _errors(seen: Observations) -> Floats:
    return seen.task.errors(seen, seen.readings)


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
