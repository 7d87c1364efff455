"""What a suite can say of its checks: thresholds, the regression gate, calibration and the audit."""

import re
from typing import Annotated, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    NonNegativeFloat,
    PositiveFloat,
    model_validator,
)

from judgetests.suite.fields import (
    Label,
    OneOrMore,
    Spec,
)
from judgetests.tasks.reading_names import SEEDS_AT

Estimate = Literal["anchor", "mean", "denoised", "calibrated"]

EVERY_METRIC = "*"


class Scope(Spec):
    """Which items and readings a metric is measured on."""

    slice: str | None = Field(None, pattern=r"^[^=]+=.+$")
    """One slice, as `column=value`."""
    worst_slice: bool | str = False
    """The worst slice counts: of all the dataset's slice columns, or of the one named."""
    perturbation: str | None = None
    """For a metric that is measured for each perturbation: the one to check, instead of the worst."""
    class_: Label | None = Field(None, alias="class")
    """For a metric that is measured for each class: the one to check, instead of the worst."""
    estimate: Estimate = "anchor"
    """Which score is measured: the judge as deployed, or one made from all of an item's readings."""

    @property
    def qualifiers(self) -> list[str]:
        """The parts of a test's name that set this scope apart, in characters that `pytest -k` accepts."""
        worst = self.worst_slice and f"worst_{self.slice_column or 'slice'}"
        parts = [
            self.estimate != "anchor" and self.estimate,
            self.perturbation,
            self.slice and self.slice.replace("=", "."),
            worst,
        ]
        # A class keeps its other punctuation, which may be all that tells it from another class.
        class_part = [re.sub(r"[\s\[\]:\0-\x1f]", "_", self.class_)] if self.class_ else []
        return [*class_part, *(re.sub(r"[^\w.+-]", "_", part) for part in parts if isinstance(part, str))]

    @property
    def slice_name(self) -> str | None:
        return f"{self.slice_column}={self.slice.partition('=')[2].strip()}" if self.slice else None

    @property
    def slice_column(self) -> str | None:
        if self.slice:
            return self.slice.partition("=")[0].strip()
        return self.worst_slice if isinstance(self.worst_slice, str) else None


class Threshold(Scope):
    min: float | None = None
    max: float | None = None
    bound: bool = False
    """Whether the whole 95% confidence interval must be within the limits, and not just the estimate."""
    significance: float | None = Field(None, gt=0, le=0.5)
    """For coverage: fail only where it is below `min` at this level."""

    @model_validator(mode="after")
    def _has_limits(self) -> Self:
        if self.min is None and self.max is None:
            raise ValueError("a threshold needs min or max")
        if self.min is not None and self.max is not None and self.min > self.max:
            raise ValueError(f"min {self.min:g} is above max {self.max:g}")
        if self.significance and (self.model_fields_set != {"min", "significance"} or not 0 < (self.min or 0) < 1):
            raise ValueError("significance goes with a min between 0 and 1, and with nothing else")
        if self.slice and self.worst_slice:
            raise ValueError("give slice or worst_slice, not both")
        return self


Drops = Annotated[
    dict[str, NonNegativeFloat],
    BeforeValidator(lambda value: value if isinstance(value, dict) else {EVERY_METRIC: value}, float),
]
"""Drops in each metric's units. A suite gives one number for all metrics, or one for each."""


class RegressionSpec(Spec):
    alpha: float = Field(0.05, gt=0, le=0.5)
    """The false-alarm rate of the whole suite."""
    metrics: OneOrMore[str] | None = Field(None, min_length=1)
    """By default, those with a threshold."""
    min_drop: Drops = Field(default_factory=dict)
    """A drop must exceed this as well as be significant. By default 0.005 of the metric's range."""
    max_drop: Drops = Field(default_factory=dict)
    """A drop beyond this fails, significant or not."""
    wanted_drop: Drops = Field(default_factory=dict)
    """The test says how many items it would take to detect this."""
    repeats: int = Field(1, ge=1, le=20, strict=True)
    """For a noisy judge: how many readings of each item a baseline holds, and the most that a run takes."""

    @property
    def named_metrics(self) -> tuple[str, ...]:
        """The metrics under `metrics` and `max_drop`. A `max_drop` could never fail on a metric left out."""
        return *(self.metrics or ()), *(metric for metric in self.max_drop if metric != EVERY_METRIC)


class CalibrationSpec(Spec):
    alpha: float = Field(0.1, gt=0, lt=1)
    """Intervals are meant to miss gold this often."""
    method: Literal["density", "learned", "isotonic", "tweedie", "residual", "published"] = "density"
    holdout: float = Field(0.5, gt=0, lt=1)
    """The share of clusters kept for evaluation."""


class StabilitySpec(Spec):
    temperatures: OneOrMore[PositiveFloat] = Field((0.7,), min_length=1)
    seeds: int = Field(5, ge=2)

    @property
    def names(self) -> list[str]:
        """The name of the readings at each temperature. It is used like the name of a perturbation."""
        return [f"{SEEDS_AT}{temperature:g}" for temperature in self.temperatures]


def _reason(written: str) -> str:
    reason = " ".join(written.split())
    if not reason:
        raise ValueError("say why no check needs to catch this fault")
    return reason


Reason = Annotated[str, BeforeValidator(lambda value: "" if value is None else value), AfterValidator(_reason)]


class AuditSpec(Spec):
    waive: dict[str, Reason] = Field(default_factory=dict)
    """Faults that `judgetests audit` does not fail on, each with the reason."""


Thresholds = dict[str, OneOrMore[Threshold]]
