"""What both ways of correcting a judge's mean share: their result, and the allowance for clusters."""

import math
from dataclasses import dataclass

import numpy as np

from judgetests.stats.statistic import Codes, Floats, Interval, normal_quantile, t_quantile

LEVEL = 0.95
FEW_LABELS = 30
"""With fewer, a normal quantile gives too narrow an interval."""


@dataclass(frozen=True)
class Corrected:
    """With m of the items labelled, its variance is about `least_variance + label_variance * (1/m - 1/items)`."""

    value: float
    interval: Interval
    items: int
    labelled: int
    least_variance: float
    label_variance: float
    note: str | None = None
    """Why the interval is not the method's usual one."""

    def more_labels_for(self, width: float) -> int | None:
        """How many more labels narrow the interval to `width`. None if labelling every item would not."""
        if self.interval[1] - self.interval[0] <= width:
            return 0
        spare = variance_for(width) - self.least_variance
        if spare <= 0 or self.labelled == self.items:
            return None
        needed = math.ceil(1 / (spare / self.label_variance + 1 / self.items)) if self.label_variance > 0 else 0
        return min(max(needed, FEW_LABELS, self.labelled + 1), self.items) - self.labelled


def variance_for(width: float) -> float:
    """The variance of an estimate whose interval is this wide."""
    return (width / (2 * normal_quantile(LEVEL))) ** 2


def clustered_variance(terms: Floats, clusters: Codes) -> float:
    """The variance of a sum of zero-mean terms, which are independent only between clusters."""
    return float(np.square(np.bincount(clusters, terms)).sum())


def small_sample_quantile(clusters: int) -> float:
    """Replaces the normal quantile for a `clustered_variance` that comes from this many clusters."""
    return t_quantile(LEVEL, clusters - 1) * math.sqrt(clusters / (clusters - 1))


def design_effect(terms: Floats, clusters: Codes) -> float:
    """How many of these items say as much about their mean as one independent item would."""
    count, centred = len(np.unique(clusters)), terms - terms.mean()
    if count in (1, len(terms)) or np.allclose(terms, terms[0], rtol=1e-9, atol=1e-12):
        return len(terms) / count
    ratio = max(1.0, clustered_variance(centred, clusters) / float(centred @ centred))
    return ratio * (small_sample_quantile(count) / normal_quantile(LEVEL)) ** 2
