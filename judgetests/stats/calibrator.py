"""From an item's readings to a calibrated score and an interval for gold."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from judgetests.stats import conformal, cross_fitting
from judgetests.stats.arrays import label_index
from judgetests.stats.codes import dense_codes, rows_by_code
from judgetests.stats.conformal import Grid, TooFewItemsError
from judgetests.stats.denoise import SMALLEST_SD, AcrossItems, Readings, tweedie_per_item
from judgetests.stats.predictors import GoldDensity, Isotonic, Ridge
from judgetests.stats.statistic import Codes, Floats

Method = Literal["published", "residual", "tweedie", "isotonic", "learned", "density"]

FITTED: Mapping[Method, Any] = {"tweedie": AcrossItems, "isotonic": Isotonic, "learned": Ridge, "density": Ridge}
"""The methods that fit a model, which must not have seen an item that it is calibrated on."""

_METHOD_VERSIONS: Mapping[Method, int] = {"published": 2}
"""Version 1 pooled the readings by each perturbation's precision."""

FOLDS = 10
FEWEST_TO_FIT = 8
FEWEST_TO_CROSS_FIT = 16
"""With fewer, the folds' models are too unlike the final one, and intervals cover too seldom."""
_MOST_VALUES = 41
_MOST_TO_SIZE_ON = 500
_ALWAYS_HELD = 0.7


@dataclass(frozen=True)
class Prediction:
    score: Floats
    sd: Floats
    """How unsure the method is of each score."""
    intervals: Floats


@dataclass(frozen=True)
class Calibrator:
    method: Method
    alpha: float
    grid: Grid
    perturbations: list[str]
    model: AcrossItems | Isotonic | Ridge | None = None
    density: GoldDensity | None = None
    quantile: float = 0.0
    calibration_n: int = 0
    """How many calibration items the coverage gate takes it to have."""
    recipe: int = 1
    """The version of its method. The quantile is valid only for that version."""

    @classmethod
    def fit(
        cls, method: Method, readings: Readings, gold: Floats, folds: Codes, *, alpha: float, grid: Grid
    ) -> "Calibrator":
        """Calibrates on each item with a model fitted on the other `folds`, and keeps a model fitted on all items."""
        if method in ("published", "tweedie") and not readings.perturbed:
            raise ValueError(f"the method '{method}' needs several readings of an item, so it needs perturbations")
        unfitted = cls(method, alpha, grid, sorted(readings.perturbed), recipe=_METHOD_VERSIONS.get(method, 1))
        if method in FITTED:
            return unfitted._cross_fitted(readings, gold, folds)
        scores = unfitted._nonconformity(readings, gold) if len(gold) else gold
        return replace(unfitted, quantile=conformal.quantile(scores, alpha), calibration_n=len(gold))

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "Calibrator":
        """The inverse of `dataclasses.asdict`."""
        kinds: dict[str, Any] = {"grid": Grid, "model": FITTED.get(stored["method"]), "density": GoldDensity}
        nested = {key: kind(**stored[key]) for key, kind in kinds.items() if kind and stored.get(key)}
        return cls(**{**stored, **nested})

    @property
    def is_outdated(self) -> bool:
        return self.recipe != _METHOD_VERSIONS.get(self.method, 1)

    def __call__(self, readings: Readings) -> Prediction:
        score, sd = self._score_and_sd(readings)
        if self.density is None:
            reach = self.quantile * self._unit(sd)
            return Prediction(score, sd, self.grid.snap(score, score - reach, score + reach))
        values, chances = np.array(self.density.values), self.density(score)
        inside = _rarity(chances) <= self.quantile + 1e-12
        score = np.clip(chances @ values, self.grid.low, self.grid.high)
        sd = np.sqrt((chances * (values - score[:, None]) ** 2).sum(axis=1))
        half_bin = 0.0 if self.grid.values == self.density.values else float(values[1] - values[0]) / 2
        lower = np.where(inside, values - half_bin, np.inf).min(axis=1)
        upper = np.where(inside, values + half_bin, -np.inf).max(axis=1)
        return Prediction(score, sd, self.grid.snap(score, lower, upper))

    def _cross_fitted(self, readings: Readings, gold: Floats, folds: Codes) -> "Calibrator":
        to_fit = len(gold) - np.bincount(folds).max(initial=0)
        if to_fit < FEWEST_TO_FIT:
            raise TooFewItemsError(f"'{self.method}' takes {FEWEST_TO_FIT} items to fit, and there are {to_fit}")
        if len(gold) < FEWEST_TO_CROSS_FIT:
            raise TooFewItemsError(
                f"'{self.method}' takes {FEWEST_TO_CROSS_FIT} items that are not held out, and there are {len(gold)}"
            )
        sample = readings.take(np.arange(0, len(gold), math.ceil(len(gold) / _MOST_TO_SIZE_ON)))
        needed = np.empty(len(gold))
        for rows in rows_by_code(dense_codes(folds)):
            others = np.delete(np.arange(len(gold)), rows)
            without_fold = self._fitted(readings.take(others), gold[others])
            needed[rows] = without_fold._nonconformity(readings.take(rows), gold[rows])
            if without_fold.density:
                needed[rows] = cross_fitting.sizes_needed(needed[rows], rows, without_fold._rarities(sample))
        whole, cut = self._fitted(readings, gold), cross_fitting.quantile(needed, self.alpha)
        if whole.density:
            cut = cross_fitting.cut_of_size(cut, whole._rarities(sample))
        lowest = cross_fitting.lowest_cut(whole._nonconformity(readings, gold), self.alpha)
        # The items both fit and calibrate, and ties are kept whole, so coverage scatters as if there were fewer.
        return replace(whole, quantile=max(cut, lowest), calibration_n=len(gold) // 2)

    def _fitted(self, readings: Readings, gold: Floats) -> "Calibrator":
        if self.method == "tweedie":
            return replace(self, model=AcrossItems.fit(readings))
        fitted = replace(self, model=FITTED[self.method].fit(readings, gold))
        if self.method != "density":
            return fitted
        grid = self.grid
        few = grid.values is not None and len(grid.values) <= _MOST_VALUES
        values = np.array(grid.values) if few else np.linspace(grid.low, grid.high, _MOST_VALUES)
        return replace(fitted, density=GoldDensity.fit(fitted._score_and_sd(readings)[0], gold, values))

    def _score_and_sd(self, readings: Readings) -> tuple[Floats, Floats]:
        if isinstance(self.model, AcrossItems):
            score, variance = self.model(readings)
            sd = np.sqrt(variance)
        elif self.method == "published":
            score, variance = tweedie_per_item(readings)
            sd = np.sqrt(variance)
        else:
            score = self.model(readings) if self.model else readings.mean
            sd = np.hypot(readings.sd, readings.label_sd)
        return np.clip(score, self.grid.low, self.grid.high), sd

    def _unit(self, sd: Floats) -> Floats | float:
        return np.maximum(sd, SMALLEST_SD) if self.method == "published" else 1.0

    def _nonconformity(self, readings: Readings, gold: Floats) -> Floats:
        if self.density:
            return np.asarray(self._rarities(readings)[np.arange(len(gold)), label_index(gold, self.density.values)])
        score, sd = self._score_and_sd(readings)
        return np.asarray(np.abs(gold - score) / self._unit(sd))

    def _rarities(self, readings: Readings) -> Floats:
        """Items x the values that gold can take."""
        assert self.density
        return _rarity(self.density(self._score_and_sd(readings)[0]))


def _rarity(chances: Floats) -> Floats:
    """The negated chance of each value. Dips between peaks are filled, so that any cut keeps a single interval."""
    from_left, from_right = np.maximum.accumulate(chances, axis=1), np.maximum.accumulate(chances[:, ::-1], axis=1)
    filled = np.minimum(from_left, from_right[:, ::-1])
    # A cut alone would leave the least certain items, whose chances are all low, with the narrowest intervals.
    order = np.argsort(-filled, axis=1, kind="stable")
    held = np.take_along_axis(chances, order, axis=1).cumsum(axis=1)
    floor = np.take_along_axis(filled, order, axis=1)[np.arange(len(held)), (held >= _ALWAYS_HELD).argmax(axis=1)]
    return np.where(filled >= floor[:, None], -1.0, -filled)
