"""Metrics, measured on evidence: overall, for each slice and for each perturbation."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, TypeVar, cast

import numpy as np

from judgetests.base.errors import DataError, JudgetestsError, SuiteError, unexpected
from judgetests.base.wording import nearest, short_path
from judgetests.evidence.evidence import Evidence
from judgetests.evidence.rows import as_stored
from judgetests.measure.estimates import Calibrated, Calibration, pooled
from judgetests.stats.statistic import NO_INTERVAL, Codes, Interval, Mask
from judgetests.suite.check_specs import CalibrationSpec, Estimate, Scope
from judgetests.suite.evaluation import Evaluation
from judgetests.tasks.metric import Metric
from judgetests.tasks.observations import Observations, Part
from judgetests.tasks.reading_names import ANCHOR

T = TypeVar("T")


@dataclass(frozen=True)
class Subject:
    """What is measured: a metric, and the slice, perturbation, estimate, class and part that it is taken on."""

    metric: str
    slice: str | None = None
    perturbation: str | None = None
    estimate: Estimate = "anchor"
    class_: str | None = None
    part: Part | None = None

    @staticmethod
    def from_scope(metric: str, scope: Scope, slice: str | None = None) -> "Subject":
        return Subject(metric, slice, scope.perturbation, scope.estimate, scope.class_)

    def subject_in(self, part: Part | None) -> "Subject":
        return Subject(self.metric, self.slice, self.perturbation, self.estimate, self.class_, part)


@dataclass(frozen=True, kw_only=True)
class Measurement(Subject):
    value: float
    """NaN where it is undefined."""
    ci: Interval = NO_INTERVAL
    n: int = 0
    reason: str | None = None
    """Why it is undefined."""
    valid_only: float | None = None
    """The value over valid replies alone, where some invalid ones counted as the worst answer."""
    extremes: tuple[float, ...] = ()
    """The extreme values that invalid replies could have led to, if no single verdict is the worst."""


@dataclass
class Measurer:
    evaluation: Evaluation
    evidence: Evidence
    stored_calibration: Callable[[], Calibration | None] = lambda: None
    with_intervals: bool = True
    _measured: dict[Subject, Measurement] = field(default_factory=dict)
    _estimated: dict[object, Observations] = field(default_factory=dict)
    _in_slices: dict[object, Observations] = field(default_factory=dict)
    _cached: dict[object, Any] = field(default_factory=dict)

    @property
    def metrics(self) -> Mapping[str, Metric]:
        return self.evaluation.metrics

    @property
    def slices(self) -> dict[str, Codes]:
        return self.evidence.seen.slice_rows

    @property
    def thresholded_part(self) -> Part | None:
        """Where a dataset has sealed items, thresholds rest on those alone."""
        return None if self.evidence.seen.sealed is None else "sealed"

    @cached_property
    def noise(self) -> list[str]:
        """The perturbations whose readings are pooled with the anchor."""
        return [name for name in self.evidence.perturbations if name in self.evaluation.denoised]

    @cached_property
    def fresh_calibration(self) -> Calibration:
        settings = self.evaluation.calibration or CalibrationSpec()
        seen = self.evidence.seen.only([ANCHOR, *self.noise])
        return Calibration.fit(as_stored(seen), self.noise, settings, self.evaluation.suite.seed)

    @cached_property
    def calibration_in_force(self) -> Calibration:
        """The baseline's calibration, if any. A fresh one would adapt to a worse judge, and still cover."""
        stored = self.stored_calibration()
        if stored is None:
            return self.fresh_calibration
        if misfit := stored.why_incompatible(self.evaluation.calibration, self.noise):
            raise DataError(f"{misfit}. Update the baseline")
        return stored

    def slices_in(self, scope: Scope) -> list[str | None]:
        """The slices whose worst counts, or [None] for all items."""
        if not (scope.slice or scope.worst_slice):
            return [None]
        column = scope.slice_column
        names = [name for name in self.slices if column is None or name.startswith(f"{column}=")]
        wanted = scope.slice_name
        if not wanted:
            return list(names)
        if wanted not in names:
            place = short_path(self.evaluation.suite_path)
            raise SuiteError(f"{place}: no item is in the slice '{wanted}'. {nearest(wanted, names)}")
        return [wanted]

    def metric_for(self, subject: Subject) -> Metric:
        label = None if subject.class_ is None else self.evaluation.scale.value_of(subject.class_)
        return self.metrics[subject.metric].for_class(label)

    def by_class(self, subject: Subject) -> list[Subject]:
        """Splits a per-class subject into one for each class in gold, unless it names a class itself."""
        scale = self.evaluation.scale
        if not self.metrics[subject.metric].per_class:
            return [subject]
        gold = self.evidence.seen.gold if subject.slice is None else self.evidence.seen.gold[self.slices[subject.slice]]
        labels = sorted(set(gold.tolist())) if subject.class_ is None else [scale.value_of(subject.class_) or math.nan]
        return [replace(subject, class_=scale.label_of(label)) for label in labels]

    def _used_classes(self, subject: Subject) -> list[Subject]:
        seen = self.evidence.seen
        labels = np.union1d(seen.gold, seen.anchor[seen.valid()]) if self.metrics[subject.metric].per_class else ()
        return [replace(subject, class_=seen.scale.label_of(label)) for label in labels]

    def readings(self, subject: Subject) -> tuple[str, ...]:
        metric = self.metrics[subject.metric]
        if metric.calibrator or subject.estimate != "anchor":
            return ANCHOR, *self.noise
        return metric.readings(self.evidence.perturbations, subject.perturbation)

    def estimator(
        self, subject: Subject, calibration: Calibration | None = None, *, drop_invalid: bool = False
    ) -> Callable[[Observations], Observations]:
        """The function that turns readings into the scores that `subject` is measured on."""
        estimate = self.estimate_for(subject)
        if estimate == "calibrated":
            return lambda seen: (calibration or self.fresh_calibration).apply(as_stored(seen))
        if estimate == "anchor":
            return lambda seen: seen
        return partial(pooled, noise=self.noise, denoise=estimate == "denoised", drop_invalid=drop_invalid)

    def estimate_for(self, subject: Subject) -> Estimate:
        metric = self.metrics[subject.metric]
        if metric.counts_invalid:
            return "anchor"
        return "calibrated" if metric.calibrator else subject.estimate

    def compares_scores_with_gold(self, subject: Subject) -> bool:
        """Whether the metric is certain to compare the judge's scores with gold.

        A plugin's metric may ignore gold without saying so, and calibrated scores have learnt from gold.
        """
        is_from_the_task = any(metric.name == subject.metric for metric in self.evaluation.task.metrics)
        return (
            is_from_the_task and self.metrics[subject.metric].reads_gold and self.estimate_for(subject) != "calibrated"
        )

    def observations(self, subject: Subject) -> Observations:
        """Just the items and the scores that `subject` is measured on."""
        is_stored = self.metrics[subject.metric].calibrator == "stored"
        key = self.readings(subject), self.estimate_for(subject), is_stored
        if key not in self._estimated:
            calibration = self.calibration_in_force if is_stored else None
            estimator = self.estimator(subject, calibration, drop_invalid=self.evaluation.excludes_invalid)
            self._estimated[key] = estimator(self.evidence.seen.only(key[0]))
        place = key, subject.slice, subject.part
        if place not in self._in_slices:
            seen = self._estimated[key]
            seen = (seen if subject.slice is None else seen.take(self.slices[subject.slice])).in_part(subject.part)
            self._in_slices[place] = seen.take(seen.held_out) if isinstance(seen, Calibrated) else seen
        return self._in_slices[place]

    def measure(self, subject: Subject) -> Measurement:
        if subject not in self._measured:
            try:
                self._measured[subject] = self.measure_on(subject, self.observations(subject))
            except Exception as error:  # A plugin's metric may raise anything.
                reason = str(error) if isinstance(error, JudgetestsError) else f"the metric raised {unexpected(error)}"
                self._measured[subject] = Measurement(**vars(subject), value=math.nan, reason=reason)
        return self._measured[subject]

    def once(self, key: object, compute: Callable[[], T]) -> T:
        """Caches a value that follows from this evidence, so that the checks and the report share it."""
        if key not in self._cached:
            self._cached[key] = compute()
        return cast(T, self._cached[key])

    def reuse_unchanged_slices(self, other: "Measurer", changed: Mask) -> None:
        """Reuses another measurer's results for the slices with no `changed` item, if they depend on no others."""
        untouched = {name for name, rows in other.slices.items() if not changed[rows].any()}
        self._measured |= {
            subject: measured
            for subject, measured in other._measured.items()
            if subject.slice in untouched and self.estimate_for(subject) == "anchor"
        }

    def coverage_p_value(self, target: float) -> float:
        held_out = self.observations(Subject("coverage", part=self.thresholded_part))
        assert isinstance(held_out, Calibrated)
        held_out = held_out.take(held_out.valid()) if self.evaluation.excludes_invalid else held_out
        return self.calibration_in_force.shortfall_p_value(held_out, target, self.evaluation.suite.seed)

    def all_measurements(self) -> Iterator[Measurement]:
        """Every metric that applies and that the evidence allows."""
        gated = self.evaluation.gated_metrics
        parts: tuple[Part, ...] = ("open", "sealed") if self.thresholded_part else ()
        # Intervals for every metric in every slice would be most of an unchanged run's time.
        quick = replace(self, with_intervals=False, _measured={})
        for metric in self.metrics.values():
            if (metric.always_reported or metric.name in gated) and not self.evaluation.why_not_measurable(metric):
                for perturbation in metric.breakdown(self.evidence.perturbations):
                    subjects = [Subject(metric.name, name, perturbation) for name in [None, *self.slices]]
                    if not self.evidence.lacks(self.readings(subjects[0])):
                        overall = [subjects[0], *self._used_classes(subjects[0])]
                        yield from map(self.measure, overall)
                        yield from map((self if metric.name in gated else quick).measure, subjects[1:])
                        in_parts = overall + (subjects[1:] if metric.name in gated else [])
                        yield from (self.measure(each.subject_in(part)) for each in in_parts for part in parts)

    def counted_items(self, subject: Subject, seen: Observations) -> Observations:
        """Drops the items that `invalid: exclude` leaves out."""
        if self.evaluation.excludes_invalid and not self.metrics[subject.metric].counts_invalid:
            return seen.take(seen.valid(seen.readings))
        return seen

    def measure_on(self, subject: Subject, seen: Observations) -> Measurement:
        metric, seen = self.metric_for(subject), self.counted_items(subject, seen)
        valid = seen.valid(seen.readings) | metric.counts_invalid
        if not len(seen):
            return Measurement(**vars(subject), value=math.nan, reason="no item is left to measure")
        statistic, seed = metric.statistic(seen), self.evaluation.suite.seed
        interval = statistic.interval(clusters=seen.cluster_codes, seed=seed) if self.with_intervals else NO_INTERVAL
        measured = Measurement(
            **vars(subject), value=statistic.value, ci=interval, n=len(seen), reason=statistic.reason
        )
        if valid.all():
            return measured
        return replace(
            measured,
            valid_only=metric.statistic(seen.take(valid)).value if valid.any() else None,
            extremes=tuple(metric.statistic(filled).value for filled in metric.stand_ins(seen)),
        )
