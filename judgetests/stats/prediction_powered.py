"""The mean of gold, from a random few labels and a prediction for every item: PPI++ (arXiv 2311.01453)."""

import math
from typing import NamedTuple

import numpy as np

from judgetests.stats.corrected import (
    FEW_LABELS,
    LEVEL,
    Corrected,
    clustered_variance,
    design_effect,
    small_sample_quantile,
    variance_for,
)
from judgetests.stats.statistic import Codes, Floats, Interval, Mask, normal_quantile

# With fewer unusual labels than this, or fewer errors of the judge, their spread says too little of the next ones.
_FEW_UNUSUAL, _FEW_ERRORS = 10, 4.5
_BEYOND_CHANCE = 4.5
"""In standard errors. A random draw of labels goes this far a few times in a million."""


class _Sample(NamedTuple):
    gold: Floats
    """NaN where an item has no label."""
    predicted: Floats
    clusters: Codes

    @property
    def labelled(self) -> Mask:
        return ~np.isnan(self.gold)

    @property
    def labelled_clusters(self) -> int:
        return len(np.unique(self.clusters[self.labelled]))


def prediction_powered_mean(gold: Floats, predicted: Floats, clusters: Codes, bounds: Interval) -> Corrected:
    """`gold` is NaN for an item with no label. Raises ValueError where the labels allow no estimate."""
    sample = _Sample(gold, predicted, clusters)
    if sample.labelled_clusters < 2:
        raise ValueError("an interval needs gold for at least two items, of different clusters")
    if _labels_look_selected(sample):
        raise ValueError(
            "the judge's verdicts on the rows with gold are unlike those on the others, so those rows were not drawn "
            "at random, and their labels would mislead. Label rows that are drawn at random"
        )
    weight = _prediction_weight(sample)
    value, margin = _mean_and_margin(sample, weight)
    ends, note = [value - margin, value + margin], None
    if _has_too_few_unusual(sample, weight):
        sample = _with_pseudo_items(sample, bounds)
        centre, margin = _mean_and_margin(sample, weight)
        ends += [centre - margin, centre + margin]
        note = "The interval is widened, as the labels show few unusual items or few errors of the judge."
    value, low, high = np.clip([value, min(ends), max(ends)], *bounds).tolist()

    items, labelled = len(gold), int((~np.isnan(gold)).sum())
    least = float(np.nanvar(sample.gold)) * design_effect(predicted, clusters) / items
    per_label = (variance_for(high - low) - least) / (1 / labelled - 1 / items) if labelled < items else 0.0
    return Corrected(value, (low, high), items, labelled, least, per_label, note)


def _mean_and_margin(sample: _Sample, weight: float) -> tuple[float, float]:
    """The mean of the weighted predictions where there is no label, plus their mean error where there is one."""
    labelled = sample.labelled
    parts = np.where(labelled, sample.gold - weight * sample.predicted, weight * sample.predicted)
    value, terms = 0.0, np.zeros(len(parts))
    for rows in filter(np.any, (labelled, ~labelled)):
        value += float(parts[rows].mean())
        terms[rows] = (parts[rows] - parts[rows].mean()) / rows.sum()
    is_independent = np.bincount(sample.clusters).max() == 1
    is_normal = is_independent and labelled.sum() >= FEW_LABELS
    quantile = normal_quantile(LEVEL) if is_normal else small_sample_quantile(sample.labelled_clusters)
    return value, quantile * math.sqrt(clustered_variance(terms, sample.clusters))


def _prediction_weight(sample: _Sample) -> float:
    """The weight that makes the interval narrowest: 0 for a judge that guesses, and near 1 for a perfect one."""
    labelled = sample.labelled
    if labelled.all() or np.ptp(sample.predicted) == 0:
        return 0.0
    covariance = np.cov(sample.gold[labelled], sample.predicted[labelled], bias=True)[0, 1]
    return float(np.clip(covariance * (~labelled).mean() / sample.predicted.var(ddof=1), 0, 1))


def _has_too_few_unusual(sample: _Sample, weight: float) -> bool:
    gold, clusters = sample.gold[sample.labelled], sample.clusters[sample.labelled]
    # A small sample of well spread scores needs only Student's quantile.
    enough = len(gold) / 4 if len(np.unique(gold)) > 2 else math.inf
    if _count_unusual(gold, clusters) < min(_FEW_UNUSUAL, enough):
        return True
    return weight > 0 and _count_unusual(gold - sample.predicted[sample.labelled], clusters) < min(_FEW_ERRORS, enough)


def _count_unusual(values: Floats, clusters: Codes) -> float:
    """About how many independent items the spread of `values` rests on. If all but a few are alike, it is that few."""
    if np.ptp(values) == 0:
        return 0.0
    sizes = np.abs(values - values.mean())
    return float((sizes**2).sum() ** 3 / (sizes**3).sum() ** 2) / design_effect(values, clusters)


def _with_pseudo_items(sample: _Sample, bounds: Interval) -> _Sample:
    """Agresti and Coull's remedy: in effect four more items, with gold and the prediction each at either end."""
    gold, clusters = sample.gold[sample.labelled], sample.clusters[sample.labelled]
    size = round(min(design_effect(gold, clusters), len(gold) / sample.labelled_clusters))
    added = np.repeat(bounds, 2), np.tile(bounds, 2), sample.clusters.max() + np.arange(1, 5)
    return _Sample(*(np.append(column, np.repeat(extra, size)) for column, extra in zip(sample, added, strict=True)))


def _labels_look_selected(sample: _Sample) -> bool:
    """Whether the predictions differ, beyond any chance, between the items that have labels and the others."""
    labelled = sample.labelled
    if labelled.all() or np.ptp(sample.predicted) == 0:
        return False
    shares = np.where(labelled, 1 / labelled.sum(), -1 / (~labelled).sum())
    terms = shares * (sample.predicted - sample.predicted.mean())
    variance = max(clustered_variance(terms, sample.clusters), sample.predicted.var() * (shares @ shares))
    return bool(abs(terms.sum()) > _BEYOND_CHANCE * math.sqrt(variance))
