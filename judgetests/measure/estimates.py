"""Scores other than the anchor: the mean of an item's readings, denoised, or calibrated with an interval."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, fields, replace
from typing import Any

import numpy as np

from judgetests.base.errors import DataError
from judgetests.base.hashing import digest
from judgetests.stats import conformal
from judgetests.stats.arrays import tiers
from judgetests.stats.calibrator import FEWEST_TO_CROSS_FIT, FITTED, FOLDS, Calibrator
from judgetests.stats.conformal import Grid, TooFewItemsError
from judgetests.stats.denoise import AcrossItems, Readings
from judgetests.stats.statistic import Floats, Mask, rate
from judgetests.suite.check_specs import CalibrationSpec
from judgetests.tasks.observations import Observations
from judgetests.tasks.reading_names import ANCHOR

ROUTES = {-1: "escalate", 0: "review", 1: "release"}


@dataclass(frozen=True)
class Calibrated(Observations):
    """Observations whose anchor is the calibrated score."""

    intervals: Floats
    """Items x 2. NaN for an invalid reply, which covers nothing."""
    sd: Floats
    held_out: Mask
    """The items of clusters that the calibrator never saw."""

    @property
    def covered(self) -> Mask:
        return conformal.covers(self.intervals, self.gold)

    @property
    def routes(self) -> Floats:
        """Each item's key in ROUTES. It is released or escalated only if its whole interval passes or fails."""
        ends = self.tiers(self.intervals)
        return np.where(ends[:, 0] == ends[:, 1], ends[:, 0], 0.0)

    def tiers(self, values: Floats) -> Floats:
        scale = self.scale
        return tiers(values, fail_at_most=scale.fail_at_most, pass_at_least=scale.pass_at_least, labels=scale.labels)


def pooled(seen: Observations, noise: Sequence[str], *, denoise: bool, drop_invalid: bool = False) -> Observations:
    """The anchor replaced by the mean of its readings, or by that mean denoised across items."""
    if not noise:
        raise DataError("no perturbation is applicable, so there is only one reading of an item")
    valid, scores = seen.valid(), seen.anchor.copy()
    if valid.any():
        readings = valid_readings(seen if drop_invalid else _with_invalid_as_worst(seen, noise), noise)
        scores[valid] = AcrossItems.fit(readings)(readings)[0] if denoise else readings.mean
        scores = np.where(seen.scale.is_on_the_border(scores), np.nan, scores)
    return replace(seen, readings={ANCHOR: np.clip(scores, seen.scale.low, seen.scale.high)[:, None]})


@dataclass(frozen=True)
class Calibration:
    calibrator: Calibrator
    used: Sequence[str]
    """The ids of the items that it was fitted and calibrated on."""

    @classmethod
    def fit(cls, seen: Observations, noise: Sequence[str], settings: CalibrationSpec, seed: int) -> "Calibration":
        """Holds some clusters out, and splits the rest into folds, which are used both to fit and to calibrate."""
        names, cluster_of = np.unique(seen.clusters, return_inverse=True)
        order = np.argsort(np.argsort([digest(seed, name) for name in names.tolist()]))
        position = ((order + 0.5) / len(names))[cluster_of] / (1 - settings.holdout)
        used = seen.take(position < 1)
        valid, scale = used.valid(), seen.scale
        try:
            calibrator = Calibrator.fit(
                settings.method,
                valid_readings(used, noise),
                used.gold[valid],
                (position[position < 1] * FOLDS).astype(np.intp)[valid],
                alpha=settings.alpha,
                grid=Grid.from_gold(used.gold, scale.low, scale.high, scale.labels),
            )
        except TooFewItemsError as error:
            raise DataError(
                f"too few items to calibrate: {error}. {_advice_on_size(settings, len(seen), len(names))}"
            ) from None
        except ValueError as error:
            raise DataError(str(error)) from None
        return cls(calibrator, used.ids.tolist())

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "Calibration":
        return cls(Calibrator.from_json(stored["calibrator"]), stored["used"])

    def up_to_date(self, seen: Observations) -> "Calibration":
        """Fitted again if its method has changed since. `seen` has the readings that it was fitted on."""
        old = self.calibrator
        if not old.is_outdated:
            return self
        used = seen.take(np.isin(seen.ids, self.used) & seen.valid())
        readings, folds = valid_readings(used, old.perturbations), used.cluster_codes % FOLDS
        return replace(
            self, calibrator=Calibrator.fit(old.method, readings, used.gold, folds, alpha=old.alpha, grid=old.grid)
        )

    def as_json(self) -> dict[str, Any]:
        stored = asdict(self)
        if self.calibrator.recipe == 1:  # So that an update does not rewrite a baseline for this alone.
            del stored["calibrator"]["recipe"]
        return stored

    def why_incompatible(self, settings: CalibrationSpec | None, noise: Iterable[str]) -> str | None:
        """Why a baseline's calibrator does not suit the suite as it is today."""
        fitted = self.calibrator.method, self.calibrator.alpha, self.calibrator.perturbations
        if settings and fitted == (settings.method, settings.alpha, sorted(noise)):
            return None
        return "the baseline's calibrator has another method, alpha or perturbations"

    def apply(self, seen: Observations) -> Calibrated:
        valid, columns = seen.valid(), np.full((len(seen), 4), np.nan)
        if valid.any():
            predicted = self.calibrator(valid_readings(seen, self.calibrator.perturbations))
            columns[valid] = np.column_stack([predicted.score, predicted.sd, predicted.intervals])
        held_out = ~np.isin(seen.clusters, seen.clusters[np.isin(seen.ids, self.used)])
        arrays = {field.name: getattr(seen, field.name) for field in fields(Observations)}
        arrays["readings"] = {ANCHOR: columns[:, :1]}
        return Calibrated(**arrays, sd=columns[:, 1], intervals=columns[:, 2:], held_out=held_out)

    def shortfall_p_value(self, held_out: Calibrated, target: float, seed: int) -> float:
        """The chance of so little coverage by luck. Both sets of items count for less where clusters are alike."""
        coverage = rate(held_out.covered)
        size, _ = coverage.effective_size(held_out.clusters, seed)
        calibration_n = self.calibrator.calibration_n * size / len(held_out)
        return conformal.shortfall_p_value(coverage.value, size, target=target, calibration_n=calibration_n)


def _with_invalid_as_worst(seen: Observations, noise: Sequence[str]) -> Observations:
    worst = seen.task.worst_case(seen.gold, np.full(len(seen), np.nan))
    return seen.filled(**dict.fromkeys(noise, worst))


def valid_readings(seen: Observations, noise: Sequence[str]) -> Readings:
    """The readings of the items whose anchor is valid. `noise` names the perturbations to include."""
    return Readings(seen.anchor, {name: seen.readings[name] for name in noise}, seen.label_sd).take(seen.valid())


def _advice_on_size(settings: CalibrationSpec, items: int, clusters: int) -> str:
    to_calibrate = conformal.items_needed(settings.alpha)
    used = max(to_calibrate, FEWEST_TO_CROSS_FIT) if settings.method in FITTED else to_calibrate
    needed = math.ceil(used / (1 - settings.holdout))
    return f"That takes about {needed} valid items in several clusters; the dataset has {items} in {clusters}."
