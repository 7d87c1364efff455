"""Whether a check that is met shows that the judge can judge. A run needs one that does."""

from collections.abc import Callable, Iterable
from dataclasses import replace

import numpy as np

from judgetests.gate.constant_judges import Passes, is_like_a_constant
from judgetests.gate.outcome import Note, Outcome
from judgetests.measure.measurer import Measurer, Subject
from judgetests.stats.statistic import Mask
from judgetests.suite.evaluation import Evaluation, Target
from judgetests.tasks.observations import Observations
from judgetests.tasks.reading_names import ANCHOR, FLIP

_MOST_SHUFFLES, _MOST_ITEMS_SHUFFLED = 20, 20_000
"""With many items the shuffles hardly differ, so one will do."""


_LIKE_A_SHUFFLE = "its verdicts do no better than if they were shuffled among the items"
_LIKE_A_CONSTANT = (
    "on these items it is not significantly better than one answer throughout, which this check does not rule out. "
    "Add a threshold against gold that no constant meets, such as on kappa"
)


def with_proof(outcome: Outcome, targets: Iterable[Target], measurer: Measurer, passes: Passes) -> Outcome:
    """Sets `proves_nothing` on an outcome that is met although none of the `targets` shows the judge's quality."""
    if outcome.result != "met":
        return outcome
    why = None
    for target in targets:
        if measurer.metrics[target.metric].counts_invalid:
            continue
        subject = Subject.from_scope(target.metric, target.scope)
        if not _shows_quality(subject, measurer):
            why = why or (_LIKE_A_SHUFFLE if measurer.metrics[target.metric].reads_gold else None)
        elif is_like_a_constant(measurer, subject, passes):
            why = _LIKE_A_CONSTANT
        else:
            return outcome
    return _proving_nothing(outcome, measurer.evidence.seen, why) if why else replace(outcome, proves_nothing=True)


def with_proof_by_errors(outcome: Outcome, measurer: Measurer, passes: Passes) -> Outcome:
    """Like `with_proof`, for a check that has no metric. The judge's errors are measured instead."""
    if outcome.result != "met":
        return outcome
    seen = measurer.evidence.seen.only(measurer.evaluation.deployed_readings)
    if not _beats_chance(measurer.evaluation, seen, _mean_error):
        return _proving_nothing(outcome, seen, _LIKE_A_SHUFFLE)
    if is_like_a_constant(measurer, None, passes):
        return _proving_nothing(outcome, seen, _LIKE_A_CONSTANT)
    return outcome


def _mean_error(seen: Observations) -> float:
    return float(seen.task.errors(seen, seen.readings).mean())


def _proving_nothing(outcome: Outcome, seen: Observations, why: str) -> Outcome:
    if len(np.unique(seen.task.regions(seen.gold))) == 1:
        why = "all the gold is alike, so one answer throughout would pass"
    note = Note(f"This does not show that the judge works: {why}.")
    return replace(outcome, proves_nothing=True, notes=(*outcome.notes, note))


def _beats_chance(evaluation: Evaluation, seen: Observations, badness: Callable[[Observations], float]) -> bool:
    """Whether the verdicts do better than the same ones dealt to the items at random."""
    seen = seen.take(seen.valid(seen.readings))  # Or a constant judge would gain by refusing what it would miss.
    if not len(seen):
        return False
    random, actual = np.random.default_rng(evaluation.suite.seed), badness(seen)
    by_chance = []
    for _ in range(np.clip(_MOST_ITEMS_SHUFFLED // len(seen), 1, _MOST_SHUFFLES)):
        order = random.permutation(len(seen))
        shuffled = replace(seen, readings={name: table[order] for name, table in seen.readings.items()})
        if _is_free_of_position_bias(evaluation, seen):
            shuffled = _with_candidates_swapped(shuffled, random.random(len(seen)) < 0.5)
        by_chance.append(badness(shuffled))
    defined = [value for value in by_chance if not np.isnan(value)]
    return bool(actual < np.mean(defined) - 1e-9) if defined else not np.isnan(actual)


def _shows_quality(subject: Subject, measurer: Measurer) -> bool:
    """Whether a good value of this metric says that the judge works.

    It is measured on all the items, since in a slice one verdict may well be right throughout.
    """
    evaluation, metric = measurer.evaluation, measurer.metric_for(subject)
    if measurer.compares_scores_with_gold(subject):
        return _beats_chance(
            evaluation,
            measurer.observations(subject),
            lambda seen: float(metric.badness(np.array(metric.statistic(seen).value))),
        )
    # Shuffling need not move the other metrics, even for a good judge.
    orders = [name for name in evaluation.deployed_readings if name in measurer.readings(subject)]
    if _is_constant(evaluation, measurer.evidence.seen.only(orders)):
        return False
    is_declared_bad = any(measurer.metrics[check.metric].reads_gold for check in evaluation.thresholds if check.xfail)
    return metric.reads_gold or not is_declared_bad


def _is_constant(evaluation: Evaluation, seen: Observations) -> bool:
    verdicts, gold = seen.anchor[seen.valid()], seen.gold[seen.valid()]
    is_right_in_any_order = _is_free_of_position_bias(evaluation, seen) and (verdicts == gold).all() and verdicts.any()
    return len(np.unique(verdicts)) < 2 and not is_right_in_any_order


def _is_free_of_position_bias(evaluation: Evaluation, seen: Observations) -> bool:
    """Whether the order of a pair cannot sway the verdict.

    Then it takes judging to pick A throughout, as when the better candidate is always in the first column.
    """
    return evaluation.scores_candidates or FLIP in seen.readings


def _with_candidates_swapped(seen: Observations, pairs: Mask) -> Observations:
    """What the same replies would mean if the two candidates of these pairs had been in each other's columns."""
    other_order = {ANCHOR: seen.readings.get(FLIP, seen.readings[ANCHOR]), FLIP: seen.readings[ANCHOR]}
    readings = {
        name: np.where(pairs[:, None], -other_order.get(name, table), table) for name, table in seen.readings.items()
    }
    return replace(seen, readings=readings)
