"""A valid suite with its defaults applied: the evaluations to judge and the checks on each."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path

from judgetests.base.wording import nearest
from judgetests.suite.check_specs import CalibrationSpec, RegressionSpec, Scope, Threshold
from judgetests.suite.criterion import Criterion
from judgetests.suite.dataset_spec import DatasetSpec
from judgetests.suite.judge_spec import JudgeSpec
from judgetests.suite.schema import SuiteSpec
from judgetests.tasks.metric import Metric
from judgetests.tasks.reading_names import ANCHOR, FLIP
from judgetests.tasks.scale import Scale
from judgetests.tasks.task import Task

BASELINES = "baselines"
DICT_SUFFIX = ".dict"
"""The suffix of the made-up file name of a suite that was given as a dict."""


@dataclass(frozen=True)
class Check:
    """One test of an evaluation."""

    name: str
    """The test's name before its brackets."""
    line: int
    xfail: bool


@dataclass(frozen=True)
class ThresholdCheck(Check):
    metric: str
    threshold: Threshold


@dataclass(frozen=True)
class MustPassCheck(Check):
    pass


@dataclass(frozen=True)
class GuardCheck(Check):
    """Fails if the checks were weakened without a reason. It is for an evaluation that has no regression test."""


@dataclass(frozen=True)
class Target:
    """A metric that is compared with the baseline."""

    metric: str
    scope: Scope = field(default_factory=Scope)
    only_sealed: bool = False

    @property
    def name(self) -> str:
        return ".".join([self.metric, *self.scope.qualifiers, *(["sealed"] if self.only_sealed else [])])


@dataclass(frozen=True)
class RegressionCheck(Check):
    settings: RegressionSpec
    alpha: float
    """This evaluation's equal share of the suite's alpha, so that selecting tests changes no result."""
    targets: tuple[Target, ...]


@dataclass(frozen=True)
class Evaluation:
    """One judge, on one dataset, for one criterion."""

    suite_path: Path
    suite: SuiteSpec
    criterion: Criterion
    criteria: tuple[Criterion, ...]
    """All the criteria that the same replies serve."""
    metrics: Mapping[str, Metric]
    judge_name: str
    dataset_name: str
    dataset: DatasetSpec
    perturbations: tuple[str, ...]
    optional: frozenset[str] = frozenset()
    """The perturbations that the suite did not name one by one. They are left out where not applicable."""
    denoised: frozenset[str] = frozenset()
    """The perturbations whose readings are pooled with the anchor."""
    calibration: CalibrationSpec | None = None
    members: tuple["Evaluation", ...] = ()
    checks: tuple[Check, ...] = ()

    @property
    def names(self) -> tuple[str, str, str | None]:
        return self.judge_name, self.dataset_name, self.criterion.name

    @property
    def name(self) -> str:
        return "-".join(filter(None, self.names))

    @property
    def title(self) -> str:
        return f"{self.suite_path.stem} [{self.name}]"

    @property
    def parts(self) -> list["Evaluation"]:
        """This evaluation, followed by those of an ensemble's members."""
        return [self, *(part for member in self.members for part in member.parts)]

    @property
    def judge(self) -> JudgeSpec:
        return self.criterion.judge

    @property
    def task(self) -> Task:
        return self.criterion.task

    @property
    def scale(self) -> Scale:
        return self.task.scale

    @property
    def scores_candidates(self) -> bool:
        return self.criterion.scores_candidates

    @property
    def excludes_invalid(self) -> bool:
        return (self.judge.invalid or self.suite.invalid) == "exclude"

    @property
    def is_replayed(self) -> bool:
        """Whether every verdict is a recorded one, so that no judge is asked."""
        return all(part.judge.is_replay or part.members for part in self.parts)

    @property
    def has_raters(self) -> bool:
        return bool(self.criterion.spec.raters or self.dataset.raters)

    @property
    def deployed_readings(self) -> tuple[str, ...]:
        """The anchor, and for a pair the flipped order, which is just as likely in production."""
        return (ANCHOR, FLIP) if FLIP in self.perturbations else (ANCHOR,)

    @property
    def thresholds(self) -> list[ThresholdCheck]:
        return [check for check in self.checks if isinstance(check, ThresholdCheck)]

    @property
    def thresholds_need_intervals(self) -> bool:
        return any(check.threshold.bound for check in self.thresholds)

    @property
    def regression(self) -> RegressionCheck | None:
        return next((check for check in self.checks if isinstance(check, RegressionCheck)), None)

    @property
    def gated_metrics(self) -> list[str]:
        compared = self.regression.targets if self.regression else ()
        metrics = [*(check.metric for check in self.thresholds), *(target.metric for target in compared)]
        return list(dict.fromkeys(metrics))

    @property
    def checks_read_raters(self) -> bool:
        return any(self.metrics[name].reads_raters for name in self.gated_metrics)

    @property
    def gated_slice_columns(self) -> list[str]:
        scopes = [check.threshold for check in self.thresholds]
        gates_every_column = any(scope.worst_slice is True for scope in scopes)
        return [
            name
            for name in self.dataset.slices
            if gates_every_column or any(scope.slice_column == name for scope in scopes)
        ]

    @property
    def baseline_path(self) -> Path:
        return self.baseline_paths[0]

    @property
    def baseline_source(self) -> Path:
        return baseline_source(self.baseline_paths)

    @property
    def baseline_paths(self) -> tuple[Path, ...]:
        """The path of its baseline, followed by the paths under the earlier names that `baseline_from` gives."""
        earlier = [self.suite.baseline_from, self.judge.baseline_from, self.dataset.baseline_from]
        named = zip((self.suite_path.stem, *self.names), (*earlier, self.criterion.spec.baseline_from), strict=True)
        choices = product(*(filter(None, [name, former]) for name, former in named if name))
        # A dict's baselines lie one level down, so that they do not look like those of a deleted suite file.
        folder = self.suite_path.parent / BASELINES / ("dicts" if self.suite_path.suffix == DICT_SUFFIX else "")
        return tuple(folder / stem / f"{'-'.join(rest)}.jsonl" for stem, *rest in choices)

    def is_calibrated(self, target: Target) -> bool:
        metric = self.metrics[target.metric]
        return not metric.counts_invalid and bool(metric.calibrator or target.scope.estimate == "calibrated")

    def why_not_measurable(self, metric: Metric, scope: Scope | None = None) -> str | None:
        """Says why a metric cannot be measured on this evaluation, or gives None if it can."""
        name, breakdown = metric.name, metric.breakdown(self.perturbations)
        if lacking := metric.requires(self.scale):
            return f"{name} needs {lacking}"
        if self.scale.any_range and not metric.any_range:
            return f"{name} needs scores on the scale, and with 'range: any' only correlations and ranking are defined"
        if scope and scope.class_ is not None:
            if not metric.per_class:
                return f"{name} is not measured for a single class"
            if self.scale.value_of(scope.class_) is None:
                return f"unknown class '{scope.class_}'. {nearest(scope.class_, self.scale.names)}"
        if metric.groups_by and not getattr(self.dataset, metric.groups_by):
            return f"{name} needs a '{metric.groups_by}' column in the dataset '{self.dataset_name}'"
        if metric.reads_raters and not self.has_raters:
            place = "this criterion" if self.criterion.name else f"the dataset '{self.dataset_name}'"
            return f"{name} needs single raters' labels. Say where they are, under 'raters' of {place}"
        if metric.calibrator and not self.calibration:
            return f"{name} needs 'calibration'"
        if metric.across and not metric.compared(self.perturbations):
            return f"{name} needs perturbations"
        if scope and scope.perturbation not in breakdown:
            advice = nearest(scope.perturbation, filter(None, breakdown))
            return f"{name} is not measured under '{scope.perturbation}'. {advice}"
        if scope and scope.estimate != "anchor":
            if not self.task.can_average or metric.across or metric.needs or metric.calibrator:
                return f"'estimate' does not apply to {name} here"
            if scope.estimate != "calibrated" and not self.denoised:
                return f"the {scope.estimate} estimate needs perturbations"
        return None

    def test_name(self, check_name: str) -> str:
        return f"{check_name}[{self.name}]"


def baseline_source(paths: Sequence[Path]) -> Path:
    """The file to compare with: the first of `baseline_paths` that exists, or else the one that is to be written."""
    return next(filter(Path.exists, paths), paths[0])
