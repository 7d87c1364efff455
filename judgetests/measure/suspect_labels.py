"""How firmly the judges of one dataset disagree with each of its gold labels."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from judgetests.evidence.evidence import Evidence
from judgetests.evidence.readings import Sample
from judgetests.stats.arrays import nearest_label
from judgetests.stats.statistic import Floats, Mask
from judgetests.tasks.observations import Observations
from judgetests.tasks.reading_names import FLIP

_PRIOR_ITEMS = 10
"""What is learnt of a judge is tempered as if by this many more items, so that a tiny dataset does not mislead."""
_WEAKEST, _USUAL, _STRONGEST = 0.05, 0.5, 0.95
"""Correlations with gold."""


@dataclass(frozen=True)
class Doubts:
    """Each array has a column for each item."""

    suspicion: Floats
    """1 where the judges are sure of a label that is as far from gold as can be. 0 or less where they back gold."""
    suggested: Floats
    """What the judges would have for gold. NaN where every reply was invalid."""
    disputed: Mask
    """Where the judges, taken together, would give another label."""
    by_judge: Floats
    """A row for each judge, which is higher the more that judge adds to the suspicion."""


def doubts(judges: Sequence[Evidence]) -> Doubts:
    """From the evidence of one or more judges on the same items."""
    task = judges[0].seen.task
    is_graded = (task.can_average or task.scale.any_range) and len(task.scale.labels or ()) != 2
    return _doubts_about_scores([evidence.seen for evidence in judges]) if is_graded else _doubts_about_labels(judges)


def _judge_weights(opinions: Sequence[Floats], gold: Floats) -> Floats:
    """Weighs each judge by r / (1 - r^2), where r is its correlation with gold.

    That is the best weight if the judges' errors are independent. A judge that guesses hardly counts.
    """

    def correlation(opinion: Floats) -> float:
        centred, centred_gold = opinion - opinion.mean(axis=0), gold - gold.mean(axis=0)
        return float((centred * centred_gold).sum() / (np.linalg.norm(centred) * np.linalg.norm(centred_gold) + 1e-12))

    measured = np.array([*map(correlation, opinions)])
    r = np.clip((len(gold) * measured + _PRIOR_ITEMS * _USUAL) / (len(gold) + _PRIOR_ITEMS), _WEAKEST, _STRONGEST)
    weights = r / (1 - r**2)
    return np.asarray(weights / weights.sum())


# Classes, pairs, and scales with just two labels.


def _doubts_about_labels(judges: Sequence[Evidence]) -> Doubts:
    """Suspicion is the support for the strongest other label, minus the support for gold."""
    seen = judges[0].seen
    labels = np.array(seen.scale.labels)
    gold = _as_support(seen, seen.gold)
    supports = np.array([_support(evidence) for evidence in judges])
    weights = _judge_weights(list(supports), gold)
    joint, rows = np.tensordot(weights, supports, 1), np.arange(len(seen))
    gold_label = gold.argmax(axis=1)
    rival = np.where(np.arange(len(labels)) == gold_label[:, None], -1.0, joint).argmax(axis=1)
    by_judge = weights[:, None] * (supports[:, rows, rival] - supports[:, rows, gold_label])
    # Gold that is itself a close call, as a mean of raters can be, is only partly contradicted. So is A by a tie.
    gap = np.abs(labels[rival] - seen.gold) / seen.scale.span if seen.task.candidates or seen.scale.numeric else 1.0
    margin = by_judge.sum(axis=0)
    suggested = np.where(joint.any(axis=1), labels[np.where(margin > 0, rival, gold_label)], np.nan)
    return Doubts(np.where(margin > 0, margin * gap, margin), suggested, margin > 0, by_judge)


def _as_support(seen: Observations, values: Floats) -> Floats:
    """Items x labels. A score between two labels is shared between them, and an invalid one supports none."""
    labels = np.array(seen.scale.labels)
    table = np.column_stack([np.interp(values, labels, labels == label) for label in labels])
    return np.where(np.isnan(table), 0.0, table)


def _support(evidence: Evidence) -> Floats:
    """Items x labels: the mean over all of a judge's readings."""
    seen, tables = evidence.seen, []
    for name in seen.without_image_controls().readings:
        verdicts = _rescaled_to_gold(seen, seen.readings[name], 0)[0] if seen.scale.any_range else seen.readings[name]
        for values, sample in zip(verdicts.T, evidence.readings[name], strict=True):
            table = _as_support(seen, values) * _pair_confidence(sample)
            tables.append(_with_probabilities(seen, table, sample, is_flipped=name == FLIP))
    return np.asarray(np.mean(tables, axis=0))


def _pair_confidence(sample: Sample) -> Floats:
    """For a judge that scores each candidate of a pair: how the gap between the two ranks among all its gaps."""
    if [request.side for request in sample[0].requests] != ["a", "b"]:
        return np.ones((len(sample), 1))
    gaps = np.nan_to_num([abs(reading.verdicts[0].value - reading.verdicts[1].value) for reading in sample.readings])
    return np.asarray(np.searchsorted(np.sort(gaps), gaps, side="right") / len(gaps))[:, None]


def _with_probabilities(seen: Observations, table: Floats, sample: Sample, *, is_flipped: bool) -> Floats:
    """Uses a reply's label probabilities in place of its verdict, if they are for the scale's labels."""
    labels, meaning = seen.scale.labels or (), seen.task.unflipped if is_flipped else float
    for row, reading in enumerate(sample.readings):
        verdict, *others = reading.verdicts
        if verdict.probabilities and not others and meaning(verdict.value) == reading.value:
            chances = {meaning(value): chance for value, chance in verdict.probabilities.items()}
            if chances.keys() <= set(labels) and not seen.scale.any_range:
                table[row] = [chances.get(label, 0.0) for label in labels]
    return table


# Graded scales.


def _doubts_about_scores(judges: Sequence[Observations]) -> Doubts:
    """Suspicion is the distance from gold to the judges' mean score, discounted if their readings scatter."""
    gold, scale = judges[0].gold, judges[0].scale
    offsets, squares, answered = np.array([_offsets_from_gold(seen) for seen in judges]).swapaxes(0, 1)
    opinions = np.where(answered > 0, gold + offsets, gold.mean())
    weights = _judge_weights(list(opinions), gold)
    offset, square, valid_share = weights @ offsets, weights @ squares, weights @ answered
    suspicion = offset**2 / np.sqrt(np.where(square > 0, square, 1)) / scale.span
    mean = np.clip(gold + offset / np.where(valid_share > 0, valid_share, np.nan), scale.low, scale.high)
    # Half a step, so that gold between two labels is not disputed by either.
    step = np.diff(scale.labels).min() if scale.labels else scale.span / 5
    return Doubts(
        suspicion,
        nearest_label(mean, scale.labels),
        np.abs(mean - gold) > step / 2,
        weights[:, None] * offsets * np.sign(offset),
    )


def _offsets_from_gold(seen: Observations) -> tuple[Floats, Floats, Floats]:
    """For each item: the mean of score - gold, the mean of its square, and the share of valid readings.

    An invalid reading adds 0 to both means.
    """
    prior = 0 if seen.scale.any_range else _PRIOR_ITEMS
    scores, stretch = _rescaled_to_gold(seen, np.hstack([*seen.without_image_controls().readings.values()]), prior)
    offsets, answered = np.nan_to_num(scores - seen.gold[:, None]), (~np.isnan(scores)).mean(axis=1)
    return offsets.mean(axis=1), (offsets**2).mean(axis=1) + answered * (stretch * seen.label_sd) ** 2, answered


def _rescaled_to_gold(seen: Observations, scores: Floats, prior: int) -> tuple[Floats, float]:
    """Gives scores gold's mean and spread, so that a harsh or a timid judge does not doubt every label."""
    valid = ~np.isnan(scores)
    if not valid.any():
        return scores, 1.0
    judged, gold = scores[valid], seen.gold[valid.nonzero()[0]]
    learnt = len(seen) / (len(seen) + prior)
    spread = learnt * judged.std() + (1 - learnt) * gold.std()
    stretch = float(gold.std() / spread) if np.ptp(judged) > 0 and np.ptp(gold) > 0 else 1.0
    centre = learnt * gold.mean() + (1 - learnt) * judged.mean()
    return np.clip(centre + stretch * (scores - judged.mean()), seen.scale.low, seen.scale.high), stretch
