"""Whether a share differs between known items and new ones, by more than chance and by enough to matter."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import scipy  # It imports scipy.special, which is slow, on first use.
from numpy.typing import ArrayLike

from judgetests.stats.statistic import Floats, Mask, normal_quantile, rate, t_quantile

FALSE_ALARMS = 0.02
"""The highest chance of a false alarm, over all the traits that are compared."""

SMALLEST_GAP = 0.05
"""Among enough items, any gap at all would be significant."""

WIDE_GAP, FALSE_ALARMS_IF_WIDE = 0.15, 0.1
"""Few items leave even a wide gap in doubt, and then a needless review costs less than a released failure."""


@dataclass(frozen=True)
class Gap:
    trait: str
    known: float
    """The share of the known items that have the trait."""
    new: float


def widest_gap(traits: Mapping[str, Mask], is_new: Mask, known_clusters: ArrayLike, seed: int) -> Gap | None:
    """The widest gap that is significant by Fisher's exact test, with Bonferroni's correction."""
    varying = {name: has_trait for name, has_trait in traits.items() if has_trait.any() and not has_trait.all()}
    gaps = []
    for name, has_trait in varying.items():
        known, new = has_trait[~is_new], has_trait[is_new]
        gap = Gap(name, float(known.mean()), float(new.mean()))
        if abs(gap.new - gap.known) < SMALLEST_GAP:
            continue
        alpha = (FALSE_ALARMS_IF_WIDE if abs(gap.new - gap.known) >= WIDE_GAP else FALSE_ALARMS) / len(varying)
        # New items need not name their clusters, so they are taken to be as clustered as the known ones.
        worth = _effective_share(known, known_clusters, alpha, seed)
        counts = np.array([[side.sum(), (~side).sum()] for side in (known, new)])
        if fisher_p_value(np.round(counts * worth)) <= alpha:
            gaps.append(gap)
    return max(gaps, key=lambda gap: abs(gap.new - gap.known), default=None)


def fisher_p_value(counts: Floats) -> float:
    """The chance of a 2 x 2 table that is no likelier than this one, among the tables with the same margins."""
    (a, b), (c, d) = counts
    moves = np.arange(-min(a, d), min(b, c) + 1)
    cells = np.array([a + moves, b - moves, c - moves, d + moves])
    chances = scipy.special.softmax(-scipy.special.gammaln(cells + 1).sum(axis=0))
    return float(chances[chances <= chances[moves == 0] * (1 + 1e-7)].sum())


def _effective_share(has_trait: Mask, clusters: ArrayLike, alpha: float, seed: int) -> float:
    """The effective sample size over the real one. Few clusters lower it further, as Korn and Graubard propose."""
    size, freedom = rate(has_trait).effective_size(clusters, seed)
    doubt = (t_quantile(1 - alpha, freedom) / normal_quantile(1 - alpha)) ** 2 if freedom else 1.0
    return size / doubt / len(has_trait)
