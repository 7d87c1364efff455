"""What a suite file can say, key by key."""

import math
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import (
    BeforeValidator,
    Field,
    NonNegativeFloat,
    PlainValidator,
    PositiveFloat,
    PrivateAttr,
    model_validator,
)

from judgetests.suite.fields import (
    GoldValues,
    Label,
    Name,
    OneOrMore,
    Spec,
    TemplateSource,
    problem_at,
)
from judgetests.suite.prompt_parts import Exemplars, RubricSpec
from judgetests.suite.tables import TableSpec
from judgetests.tasks.readings import SEEDS_AT
from judgetests.tasks.scale import Range, Scale
from judgetests.tasks.task import ScaleKeys, Task

InvalidPolicy = Literal["worst", "exclude"]
Estimate = Literal["anchor", "mean", "denoised", "calibrated"]

EVERY_METRIC = "*"
GATE_KEYS = frozenset({"datasets", "perturbations", "invalid", "thresholds", "xfail", "baseline_from"})
"""Keys that say how a judge is tested, and nothing about the judge."""


def scale_of(written: object) -> Scale:
    if isinstance(written, list | tuple | range) and all(isinstance(label, str | int | float) for label in written):
        return Scale.of_labels(written)
    if isinstance(written, dict) and set(written) == {"min", "max"}:
        low, high = written["min"], written["max"]
        if isinstance(low, int | float) and isinstance(high, int | float) and low < high:
            return Scale(float(low), float(high))
    raise ValueError("give labels worst first, such as [1, 2, 3, 4, 5], or a range, such as {min: 0, max: 1}")


ScaleSpec = Annotated[Scale, PlainValidator(scale_of, json_schema_input_type=list[Any] | dict[str, float])]


def _range(written: object) -> Range:
    ends = [written.get("min"), written.get("max")] if isinstance(written, dict) and len(written) == 2 else written
    if (
        isinstance(ends, list | tuple)
        and all(type(end) in (int, float) and math.isfinite(end) for end in ends)
        and len(ends) == len(set(ends)) == 2
    ):
        return float(ends[0]), float(ends[1])
    if written == "any":
        return "any"
    raise ValueError("give the judge's verdicts for the worst answer and the best, such as [0, 1], or else any")


RangeSpec = Annotated[
    Range, PlainValidator(_range, json_schema_input_type=Literal["any"] | list[float] | dict[str, float])
]
Labels = Annotated[dict[Label, Label], Field(min_length=1)]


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
        """What tells this from other uses of its metric, in characters that `pytest -k` accepts."""
        worst = self.worst_slice and f"worst_{self.slice_column or 'slice'}"
        parts = [
            self.estimate != "anchor" and self.estimate,
            self.perturbation,
            self.class_,
            self.slice and self.slice.replace("=", "."),
            worst,
        ]
        return [re.sub(r"[^\w.+-]", "_", part) for part in parts if isinstance(part, str)]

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
"""In each metric's own units: one number for all, or one for each."""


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

    @property
    def named_metrics(self) -> tuple[str, ...]:
        """A `max_drop` on a metric counts too, or it would be a check that cannot fail."""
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
        """The readings at each temperature go by a name, as a perturbation's do."""
        return [f"{SEEDS_AT}{temperature:g}" for temperature in self.temperatures]


Thresholds = dict[str, OneOrMore[Threshold]]


class DatasetSpec(TableSpec):
    columns: dict[str, str] = Field(default_factory=dict)
    """The name that prompts and the gate use, to the file's column."""
    gold_values: GoldValues = Field(default_factory=dict)
    """What the file's labels mean on the scale, in gold and in the raters' columns."""
    cluster: str | None = None
    """Items with the same value here are not independent."""
    system: str | None = None
    """A column that says which system wrote each candidate."""
    slices: OneOrMore[str] = ()
    images: OneOrMore[str] = ()
    """Columns that hold an image's path, a list of paths, or a folder of frames."""
    frames: int | None = Field(None, ge=1)
    """How many evenly spaced frames to take from each animation or folder. By default all."""
    lists: dict[str, Annotated[str, Field(min_length=1)]] = Field(default_factory=dict)
    """Columns whose cells hold several values, to the text that parts them."""
    raters: tuple[str, ...] = ()
    """Columns with single raters' labels, whose own agreement is shown beside the judge's."""
    must_pass: str | None = None
    """A column that marks the items which may never be judged wrongly."""
    notes: OneOrMore[str] = ()
    """Columns for the report's reader, which no judge sees."""
    labelled_by: str | None = None
    baseline_from: Name | None = None
    """This dataset's earlier name."""

    @model_validator(mode="after")
    def _frames_have_images(self) -> Self:
        if self.frames and not self.images:
            raise problem_at("frames", "name the columns to take frames from under 'images'")
        return self

    def for_file(self, path: Path) -> Self:
        """Another file with the same columns. It may have been saved in another encoding."""
        encoding = self.encoding if path.resolve() == self.path else None
        return self.model_copy(update={"path": path.absolute(), "rows": None, "encoding": encoding})


class JudgeSpec(Spec):
    """The keys that every kind of judge has."""

    kind: str
    prompt: TemplateSource | None = None
    system: TemplateSource | None = None
    rubric: RubricSpec | None = None
    exemplars: Exemplars | None = None
    labels: Labels | None = None
    """What the judge writes, to what it means."""
    pattern: str | None = None
    """A regular expression whose last match in a reply is the verdict."""
    field: str | None = None
    """Where the verdict is in the reply's JSON, or in a mapping that a function returns: `result.score`."""
    pick: Literal["expected", "likeliest"] = "expected"
    """How label probabilities become a score."""
    best_of: str | None = None
    """A column of several references. The judge sees each in turn, and the highest score counts."""
    scale: ScaleSpec | None = None
    """In a pairwise suite: the judge scores each candidate on this scale, and the higher score wins."""
    revision: str | None = None
    """A promise that the judge is unchanged while this is, so that later runs may reuse its verdicts."""
    range: RangeSpec | None = None
    """The judge's own range, which is mapped onto the scale. With any, only correlations and ranking are defined."""
    temperature: float = Field(0.0, ge=0)
    datasets: OneOrMore[str] | None = None
    """The datasets to test it on: all of the suite's by default, and none for a mere member of an ensemble."""
    perturbations: OneOrMore[str] | None = None
    invalid: InvalidPolicy | None = None
    thresholds: Thresholds = Field(default_factory=dict)
    xfail: OneOrMore[str] = ()
    """Thresholds that this judge is known to miss, and must go on missing."""
    baseline_from: Name | None = None
    """This judge's earlier name."""

    _criteria: tuple[str, ...] = PrivateAttr(())

    operational: ClassVar[frozenset[str]] = frozenset()
    """Keys that cannot change a reply. Every other key is part of a stored verdict's key."""
    needs_prompt: ClassVar[bool] = False
    """Whether it gets the default prompt even where the suite gives no rubric or exemplars."""
    recorded: ClassVar[bool] = False
    """Whether the replies exist already, so that nothing is rendered, sampled or stored."""

    @model_validator(mode="after")
    def _has_one_way_to_the_verdict(self) -> Self:
        if self.field and self.pattern:
            raise ValueError("give 'pattern' or 'field', not both")
        return self

    @property
    def verdict_name(self) -> str:
        """The key or column that holds its verdict, if the suite names one."""
        return self.field or ""

    def templates(self) -> Mapping[str, str | None]:
        return {"prompt": self.prompt, "system": self.system}

    @property
    def criteria_fields(self) -> tuple[str, ...]:
        """Where one reply holds each criterion's verdict."""
        return self._criteria

    def for_criteria(self, fields: tuple[str, ...]) -> Self:
        """Set to give all of these in one reply. Raises ValueError if it cannot."""
        several = self.model_copy()
        several._criteria = fields
        return several

    def member_names(self) -> tuple[str, ...]:
        """The other judges of the suite that this one is made of."""
        return ()

    def adapted(self, task: str) -> Self:
        """With the defaults that depend on the name of the suite's task."""
        return self

    def check(self, task: Task) -> None:
        """Raises ValueError if this judge cannot give verdicts for `task`. It must not load a model."""


_SWITCH = BeforeValidator(
    lambda value: {} if value is None or value is True else None if value is False else value, bool
)
"""A section that is named turns its feature on, even with nothing in it."""


class _WithLabels(Spec):
    scale: ScaleSpec | None = None
    classes: tuple[Label, ...] | None = None
    """For `task: classify`: labels that have no order."""
    fail_at_most: Label | None = None
    pass_at_least: Label | None = None


class CriterionSpec(_WithLabels):
    """One of several verdicts in a reply. What it does not say is as the suite, the judge or the dataset has it."""

    task: str | None = None
    description: str | None = None
    """What it asks, for the default prompt and the report."""
    gold: str | None = None
    """The column of its labels. By default, that of its own name."""
    gold_values: GoldValues | None = None
    raters: tuple[str, ...] = ()
    field: str | None = None
    """Where its verdict is in the reply. By default, under its own name."""
    pattern: str | None = None
    labels: Labels | None = None
    range: RangeSpec | None = None
    thresholds: Thresholds = Field(default_factory=dict)
    baseline_from: Name | None = None
    """This criterion's earlier name."""


def _criteria(written: Any) -> Any:
    """A criterion that has nothing to say may be just a name."""
    if isinstance(written, list | tuple) and all(isinstance(name, str) for name in written):
        written = dict.fromkeys(written)
    return {name: {} if one is None else one for name, one in written.items()} if isinstance(written, dict) else written


class SuiteSpec(_WithLabels):
    task: str
    description: str | None = None
    criteria: (
        Annotated[dict[Name, CriterionSpec], Field(min_length=1), BeforeValidator(_criteria, list[str])] | None
    ) = None
    """Several verdicts from one call, each gated on its own."""
    seed: int = Field(0, ge=0)
    invalid: InvalidPolicy = "worst"
    datasets: dict[Name, DatasetSpec] = Field(min_length=1)
    judges: dict[Name, dict[str, Any]] = Field(min_length=1)
    rubric: RubricSpec | None = None
    exemplars: Exemplars | None = None
    perturbations: OneOrMore[str] | None = None
    samples: int = Field(3, ge=1)
    """Readings of an item under each of the seven perturbations."""
    stability: StabilitySpec = StabilitySpec()
    thresholds: Thresholds = Field(default_factory=dict)
    calibration: Annotated[CalibrationSpec | None, _SWITCH] = None
    regression: Annotated[RegressionSpec | None, _SWITCH] = None
    baseline_from: Name | None = None
    """This suite's earlier name."""

    @property
    def each_criterion(self) -> Mapping[str | None, CriterionSpec]:
        """A suite without criteria has one, which has no name and says nothing."""
        return dict(self.criteria.items()) if self.criteria else {None: CriterionSpec()}

    def task_keys(self, criterion: CriterionSpec) -> tuple[str, ScaleKeys]:
        """A criterion with a task or labels of its own takes none of the suite's."""
        task, own = criterion.task or self.task, {key: getattr(criterion, key) for key in ScaleKeys._fields}
        if task == self.task and criterion.scale is None and criterion.classes is None:
            own = {key: getattr(self, key) if written is None else written for key, written in own.items()}
        return task, ScaleKeys(**own)
