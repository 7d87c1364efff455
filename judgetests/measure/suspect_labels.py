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
    return _about_scores([one.seen for one in judges]) if is_graded else _about_labels(judges)


def _weights(opinions: Sequence[Floats], gold: Floats) -> Floats:
    """Of the judges. r / (1 - r^2) is the best weight for one whose errors are its own, so guessers hardly count."""

    def correlation(own: Floats) -> float:
        ours, theirs = own - own.mean(axis=0), gold - gold.mean(axis=0)
        return float((ours * theirs).sum() / (np.linalg.norm(ours) * np.linalg.norm(theirs) + 1e-12))

    measured = np.array([*map(correlation, opinions)])
    r = np.clip((len(gold) * measured + _PRIOR_ITEMS * _USUAL) / (len(gold) + _PRIOR_ITEMS), _WEAKEST, _STRONGEST)
    weights = r / (1 - r**2)
    return np.asarray(weights / weights.sum())


# Classes, pairs, and scales with just two labels.


def _about_labels(judges: Sequence[Evidence]) -> Doubts:
    """The support for the strongest other label, less that for gold."""
    seen = judges[0].seen
    labels = np.array(seen.scale.labels)
    gold = _as_support(seen, seen.gold)
    supports = np.array([_support(one) for one in judges])
    weights = _weights(list(supports), gold)
    joint, rows = np.tensordot(weights, supports, 1), np.arange(len(seen))
    own = gold.argmax(axis=1)
    rival = np.where(np.arange(len(labels)) == own[:, None], -1.0, joint).argmax(axis=1)
    by_judge = weights[:, None] * (supports[:, rows, rival] - supports[:, rows, own])
    # Gold that is itself a close call, as a mean of raters can be, is only partly contradicted. So is A by a tie.
    gap = np.abs(labels[rival] - seen.gold) / seen.scale.span if seen.task.candidates or seen.scale.numeric else 1.0
    margin = by_judge.sum(axis=0)
    suggested = np.where(joint.any(axis=1), labels[np.where(margin > 0, rival, own)], np.nan)
    return Doubts(np.where(margin > 0, margin * gap, margin), suggested, margin > 0, by_judge)


def _as_support(seen: Observations, values: Floats) -> Floats:
    """Items x labels. A score between two labels is shared between them, and an invalid one supports none."""
    labels = np.array(seen.scale.labels)
    table = np.column_stack([np.interp(values, labels, labels == label) for label in labels])
    return np.where(np.isnan(table), 0.0, table)


def _support(evidence: Evidence) -> Floats:
    """Items x labels: the mean over all of a judge's readings."""
    seen, tables = evidence.seen, []
    for name, samples in evidence.readings.items():
        verdicts = _like_gold(seen, seen.readings[name], 0)[0] if seen.scale.any_range else seen.readings[name]
        for values, sample in zip(verdicts.T, samples, strict=True):
            table = _as_support(seen, values) * _firmness_of_scores(sample)
            tables.append(_with_probabilities(seen, table, sample, is_flipped=name == FLIP))
    return np.asarray(np.mean(tables, axis=0))


def _firmness_of_scores(sample: Sample) -> Floats:
    """A judge that scores each candidate of a pair is the surer, the wider the gap is among all of its gaps."""
    if [request.side for request in sample[0].requests] != ["a", "b"]:
        return np.ones((len(sample), 1))
    gaps = np.nan_to_num([abs(one.verdicts[0].value - one.verdicts[1].value) for one in sample.judgments])
    return np.asarray(np.searchsorted(np.sort(gaps), gaps, side="right") / len(gaps))[:, None]


def _with_probabilities(seen: Observations, table: Floats, sample: Sample, *, is_flipped: bool) -> Floats:
    """In place of the verdict, wherever a reply gave them for the scale's own labels."""
    labels, meaning = seen.scale.labels or (), seen.task.unflipped if is_flipped else float
    for row, judgment in enumerate(sample.judgments):
        verdict, *others = judgment.verdicts
        if verdict.probabilities and not others and meaning(verdict.value) == judgment.value:
            chances = {meaning(value): chance for value, chance in verdict.probabilities.items()}
            if chances.keys() <= set(labels) and not seen.scale.any_range:
                table[row] = [chances.get(label, 0.0) for label in labels]
    return table


# Graded scales.


def _about_scores(judges: Sequence[Observations]) -> Doubts:
    """The distance from gold to the judges' mean score, less the more that their readings scatter."""
    gold, scale = judges[0].gold, judges[0].scale
    offsets, squares, answered = np.array([_against_gold(one) for one in judges]).swapaxes(0, 1)
    weights = _weights(
        [np.where(own > 0, gold + off, gold.mean()) for off, own in zip(offsets, answered, strict=True)], gold
    )
    offset, square, heard = weights @ offsets, weights @ squares, weights @ answered
    suspicion = offset**2 / np.sqrt(np.where(square > 0, square, 1)) / scale.span
    mean = np.clip(gold + offset / np.where(heard > 0, heard, np.nan), scale.low, scale.high)
    # Half a step, so that gold between two labels is not disputed by either.
    step = np.diff(scale.labels).min() if scale.labels else scale.span / 5
    return Doubts(
        suspicion,
        nearest_label(mean, scale.labels),
        np.abs(mean - gold) > step / 2,
        weights[:, None] * offsets * np.sign(offset),
    )


def _against_gold(seen: Observations) -> tuple[Floats, Floats, Floats]:
    """Over each item's readings, the means of score less gold, its square, and being valid. An invalid one adds 0."""
    prior = 0 if seen.scale.any_range else _PRIOR_ITEMS
    scores, stretch = _like_gold(seen, np.hstack([*seen.readings.values()]), prior)
    offsets, answered = np.nan_to_num(scores - seen.gold[:, None]), (~np.isnan(scores)).mean(axis=1)
    return offsets.mean(axis=1), (offsets**2).mean(axis=1) + answered * (stretch * seen.label_sd) ** 2, answered


def _like_gold(seen: Observations, scores: Floats, prior: int) -> tuple[Floats, float]:
    """Moved and stretched to gold's mean and spread, so that a harsh or a timid judge does not doubt every label."""
    valid = ~np.isnan(scores)
    if not valid.any():
        return scores, 1.0
    own, gold = scores[valid], seen.gold[valid.nonzero()[0]]
    learnt = len(seen) / (len(seen) + prior)
    spread = learnt * own.std() + (1 - learnt) * gold.std()
    stretch = float(gold.std() / spread) if np.ptp(own) > 0 and np.ptp(gold) > 0 else 1.0
    centre = learnt * gold.mean() + (1 - learnt) * own.mean()
    return np.clip(centre + stretch * (scores - own.mean()), seen.scale.low, seen.scale.high), stretch
