"""Which new items a calibrator cannot speak for, since they are unlike those that it was recorded with.

What a verdict says about gold depends on the items. If few of them fail, a judge's pass is nearly always right; if half
of them do, it is not. New items have no gold, but such a change shows in how the judge reads them.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from judgetests.measure.estimates import Calibration, valid_readings
from judgetests.stats.likeness import Gap, widest_gap
from judgetests.stats.statistic import Floats, Mask
from judgetests.tasks.observations import Observations
from judgetests.tasks.scale import Scale

_SCORE_CUTS = (0.05, 0.25, 0.5, 0.75, 0.95)
_SPREAD_CUTS = (0.5, 0.9)
_NEAR_ENOUGH = 0.125
"""As a share of the scale. On five labels, that is half a step."""


@dataclass(frozen=True)
class Unfamiliar:
    gap: Gap | None
    """How the new items differ as a whole, if they do."""
    out_of_range: Mask
    """The items that the judge scored well below or above any that the calibrator was fitted on."""
    few_readings: Mask
    """The items with at most half as many valid readings as is usual. Their mean is less sure than it looks."""

    @classmethod
    def among(cls, new: Observations, known: Observations, calibration: Calibration, seed: int) -> "Unfamiliar":
        """`known` are the baseline's items, the held-out ones too."""
        noise = calibration.calibrator.perturbations
        scores, spreads = np.hstack([_scores_and_spreads(side, noise) for side in (known, new)])
        is_new = np.arange(len(scores)) >= len(known)
        traits = {"an invalid reply": np.isnan(scores)}
        for cut in _cuts(scores, _SCORE_CUTS):
            traits[f"a score of {_at_most(cut, new.scale)}"] = scores <= cut
        for cut in _cuts(spreads, _SPREAD_CUTS):
            traits[f"a spread (s.d.) of more than {cut:g}"] = spreads > cut
        fitted, margin = scores[~is_new][np.isin(known.ids, calibration.used)], _NEAR_ENOUGH * new.scale.span
        out_of_range = (scores < np.nanmin(fitted) - margin) | (scores > np.nanmax(fitted) + margin)
        few_readings = np.zeros(len(new), bool)
        few_readings[new.valid()] = (
            valid_readings(new, noise).counts <= np.median(valid_readings(known, noise).counts) / 2
        )
        return cls(widest_gap(traits, is_new, known.clusters, seed), out_of_range[is_new], few_readings)

    @property
    def items(self) -> Mask:
        return self.out_of_range | self.few_readings | (self.gap is not None)


def _scores_and_spreads(seen: Observations, noise: Sequence[str]) -> Floats:
    """The mean of each item's readings, and how unsure the judge was of it. NaN for an invalid reply."""
    readings, both = valid_readings(seen, noise), np.full((2, len(seen)), np.nan)
    both[:, seen.valid()] = readings.mean, np.hypot(readings.sd, readings.label_sd)
    # To about a hundredth of the scale, or 4.999 on one device and 5 on another would be a difference.
    return np.round(both, seen.scale.stored_digits - 4)


def _cuts(values: Floats, shares: Sequence[float]) -> Iterator[float]:
    """For each share, a value with about that share of the items at or below it, and some items above it."""
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    below = counts.cumsum()[:-1] / counts.sum()
    for share in shares if len(below) else ():
        yield float(distinct[np.abs(below - share).argmin()])


def _at_most(score: float, scale: Scale) -> str:
    written = scale.label_of(score) if score in (scale.labels or ()) else f"{score:g}"
    return written if score == scale.low else f"{written} or lower"
