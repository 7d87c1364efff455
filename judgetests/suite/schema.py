"""What a suite can say of itself, its datasets and its criteria, key by key."""

from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from judgetests.stats.alt_test import DEFAULT_EPSILON
from judgetests.suite.check_specs import AuditSpec, CalibrationSpec, RegressionSpec, StabilitySpec, Thresholds
from judgetests.suite.dataset_spec import DatasetSpec, GoldColumns
from judgetests.suite.fields import (
    GoldValues,
    Label,
    Labels,
    Name,
    OneOrMore,
    RangeSpec,
    ScaleSpec,
    Spec,
)
from judgetests.suite.judge_spec import InvalidPolicy
from judgetests.suite.prompt_parts import Exemplars, RubricSpec
from judgetests.tasks.task import ScaleKeys

_SWITCH = BeforeValidator(
    lambda value: {} if value is None or value is True else None if value is False else value, bool
)
"""A section that is named turns its feature on, even with nothing in it."""


class AltTestSpec(Spec):
    epsilon: float = Field(DEFAULT_EPSILON, ge=0, lt=1)
    """How far a rater may lead the judge: 0.1 for crowd workers, 0.15 for trained raters and 0.2 for experts."""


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
    raters: OneOrMore[str] = ()
    field: str | None = None
    """Where its verdict is in the reply. By default, under its own name."""
    pattern: str | None = None
    labels: Labels | None = None
    range: RangeSpec | None = None
    thresholds: Thresholds = Field(default_factory=dict)
    baseline_from: Name | None = None
    """This criterion's earlier name."""


def _criteria(written: Any) -> Any:
    """Expands the shorthand in which a criterion with no keys is just a name."""
    if isinstance(written, list | tuple) and all(isinstance(name, str) for name in written):
        written = dict.fromkeys(written)
    if not isinstance(written, dict):
        return written
    return {name: {} if keys is None else keys for name, keys in written.items()}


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
    alt_test: Annotated[AltTestSpec | None, _SWITCH] = None
    """The settings of the Alternative Annotator Test, which sets the judge against each rater."""
    calibration: Annotated[CalibrationSpec | None, _SWITCH] = None
    regression: Annotated[RegressionSpec | None, _SWITCH] = None
    audit: AuditSpec = AuditSpec()
    baseline_from: Name | None = None
    """This suite's earlier name."""

    @property
    def epsilon(self) -> float:
        return self.alt_test.epsilon if self.alt_test else DEFAULT_EPSILON

    @property
    def criteria_or_default(self) -> Mapping[str | None, CriterionSpec]:
        """The criteria by name. A suite without criteria has a single one, with no name and no keys."""
        return dict(self.criteria.items()) if self.criteria else {None: CriterionSpec()}

    def gold_columns(self, dataset: DatasetSpec) -> list[GoldColumns]:
        """Where each criterion's labels are in a dataset."""
        columns = []
        for name, criterion in self.criteria_or_default.items():
            _, keys = self.task_keys(criterion)
            mapped = dataset.gold_values if criterion.gold_values is None else criterion.gold_values
            missing = dataset.missing_labels([*mapped, *(keys.scale.names if keys.scale else keys.classes or ())])
            raters = criterion.raters or dataset.rater_columns
            columns.append(GoldColumns(criterion.gold or name or "gold", raters, missing, name or "gold"))
        return columns

    def task_keys(self, criterion: CriterionSpec) -> tuple[str, ScaleKeys]:
        """The task and scale of a criterion. One that has a task or labels takes none of the suite's labels."""
        task, keys = criterion.task or self.task, {key: getattr(criterion, key) for key in ScaleKeys._fields}
        if task == self.task and criterion.scale is None and criterion.classes is None:
            keys = {key: getattr(self, key) if written is None else written for key, written in keys.items()}
        return task, ScaleKeys(**keys)
