"""A class's true share of unlabelled items, from a judge's verdicts and its error rates on other items.

With two classes this is Rogan and Gladen's (share + specificity - 1) / (sensitivity + specificity - 1). With more, it
undoes the whole confusion matrix, since one class's specificity changes with the mix of the others.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from judgetests.stats.codes import tally
from judgetests.stats.corrected import LEVEL, Corrected, design_effect
from judgetests.stats.statistic import Codes, Floats, Interval, Statistic, rate

LEAST_SIGNAL = 0.1
"""Sensitivity and specificity must be shown to add up to this much over 1, which is what guessing gets."""
_FEWEST_DRAWS, _MOST_DRAWS, _MOST_CELLS = 1000, 10_000, 4_000_000


@dataclass(frozen=True)
class ErrorRates:
    """How a judge errs on labelled items, none of which has an invalid verdict."""

    gold: Floats
    verdicts: Floats
    clusters: Codes
    label: float
    """The class whose share is wanted."""

    @cached_property
    def sensitivity(self) -> Statistic:
        return rate((self.gold == self.label) & (self.verdicts == self.label), self.gold == self.label)

    @cached_property
    def specificity(self) -> Statistic:
        return rate((self.gold != self.label) & (self.verdicts != self.label), self.gold != self.label)

    @property
    def is_near_chance(self) -> bool:
        """Whether Newcombe's lower limit for sensitivity + specificity - 1 is under LEAST_SIGNAL, or undefined."""
        rates = self.sensitivity, self.specificity
        doubt = math.hypot(*(share.value - share.interval(clusters=self.clusters)[0] for share in rates))
        return not sum(share.value for share in rates) - 1 - doubt >= LEAST_SIGNAL

    @cached_property
    def classes(self) -> Floats:
        return np.unique(self.gold)

    def codes(self, values: Floats) -> Codes:
        """Each value's index in `classes`. A verdict that is not among them gets the next index."""
        return np.where(np.isin(values, self.classes), np.searchsorted(self.classes, values), len(self.classes))

    @cached_property
    def counts(self) -> Floats:
        """Gold's classes x the verdicts' codes."""
        is_of_class = self.gold == self.classes[:, None]
        return tally(is_of_class.astype(float), self.codes(self.verdicts), len(self.classes) + 1)

    @property
    def can_be_undone(self) -> bool:
        """False where the judge treats two classes alike, or never gives one."""
        return bool(np.linalg.matrix_rank(self.counts[:, :-1]) == len(self.classes))


def rogan_gladen(errors: ErrorRates, verdicts: Floats, clusters: Codes, seed: int = 0) -> Corrected:
    """An invalid verdict, NaN, says nothing of its item, so the interval allows for that item being of any class."""
    valid = ~np.isnan(verdicts)
    judged, gold, is_wanted = errors.codes(verdicts[valid]), errors.codes(errors.gold), errors.classes == errors.label
    counts = np.bincount(judged, minlength=len(errors.classes) + 1).astype(float)
    shares = _true_shares(errors.counts, counts)
    share = float(shares[is_wanted][0])

    # How far each item moves the estimate, from which the clusters' effect on it follows.
    sizes = errors.counts.sum(axis=1)
    effects = np.append(np.linalg.solve(errors.counts[:, :-1] / sizes[:, None], is_wanted.astype(float)), 0.0)
    surprises = effects[errors.codes(errors.verdicts)] - (errors.counts @ effects / sizes)[gold]
    known_effect = design_effect(surprises * (shares / sizes)[gold] * len(gold), errors.clusters)
    new_effect = design_effect(effects[judged], clusters[valid])

    drawn = _drawn_shares(errors.counts / known_effect, counts / new_effect, seed)[:, is_wanted]
    low, high = np.quantile(drawn, [(1 - LEVEL) / 2, (1 + LEVEL) / 2]).tolist()
    note = None
    if low > 1 or high < 0:
        note = (
            "No true rate would give these verdicts at the dataset's error rates. Label some rows before you trust it."
        )
    # A share beyond 0 or 1 takes its interval back with it, which would otherwise be cut to nothing.
    value = min(max(share, 0.0), 1.0)
    low, high = (min(max(end + value - share, 0.0), 1.0) for end in (low, high))
    valid_share = float(valid.mean())
    interval = min(low, value) * valid_share, 1 - (1 - max(high, value)) * valid_share

    variance, unexplained = _variances(errors, interval)
    return Corrected(value, interval, len(verdicts), 0, variance * new_effect / len(verdicts), unexplained, note)


def _true_shares(confusions: Floats, verdicts: Floats) -> Floats:
    """The class shares that would give these counts of verdicts. Both arguments may have a first axis of draws."""
    rates = confusions[..., :-1] / confusions.sum(axis=-1, keepdims=True)
    judged_shares = verdicts[..., :-1] / verdicts.sum(axis=-1, keepdims=True)
    return np.asarray(np.linalg.solve(rates.swapaxes(-1, -2), judged_shares[..., None])[..., 0])


def _drawn_shares(confusions: Floats, verdicts: Floats, seed: int) -> Floats:
    """Draws the true shares from their posterior, under a prior worth one item: Jeffreys', for two classes."""
    random, prior = np.random.default_rng(seed), 1 / len(confusions)
    draws = min(max(_MOST_CELLS // confusions.size, _FEWEST_DRAWS), _MOST_DRAWS)
    drawn = [
        random.standard_gamma(_with_prior(counts, prior), (draws, *counts.shape)) for counts in (confusions, verdicts)
    ]
    return _true_shares(*drawn)


def _with_prior(counts: Floats, prior: float) -> Floats:
    """Adds the prior to each count but the last, which is that of the verdicts that gold never has."""
    return np.concatenate([counts[..., :-1] + prior, counts[..., -1:]], axis=-1)


def _variances(errors: ErrorRates, interval: Interval) -> tuple[float, float]:
    """The variance of a label, and the part of it that the verdict does not explain.

    Both are taken at the share in `interval` that needs the most labels.
    """
    share, sensitivity, specificity = (
        min(max(0.5, interval[0]), interval[1]),
        errors.sensitivity.value,
        errors.specificity.value,
    )
    variance, judged = share * (1 - share), share * sensitivity + (1 - share) * (1 - specificity)
    return variance, variance - (variance * (sensitivity + specificity - 1)) ** 2 / (judged * (1 - judged))
