"""What suite loading needs to know of judges, metrics and perturbations, which are defined further along the flow."""

from collections.abc import Mapping, Sequence
from typing import Protocol

from judgetests.suite.evaluation import Evaluation
from judgetests.suite.schema import JudgeSpec, Scope, SuiteSpec, Task, Threshold
from judgetests.tasks.scale import Scale


class MetricRules(Protocol):
    @property
    def calibrator(self) -> str | None: ...

    def needs_of(self, suite: SuiteSpec, judge: JudgeSpec) -> Sequence[str]: ...

    def unfit_for(self, evaluation: Evaluation, scope: Scope) -> str | None: ...

    def bounds_on(self, scale: Scale) -> tuple[float, float]: ...

    def problem_with(self, threshold: Threshold, scale: Scale) -> str | None: ...


class PerturbationRules(Protocol):
    @property
    def tasks(self) -> tuple[Task, ...]: ...

    @property
    def denoised(self) -> bool: ...


class Vocabulary(Protocol):
    """The names that a suite may use, built in or added by a plugin."""

    @property
    def judges(self) -> Mapping[str, type[JudgeSpec]]: ...

    @property
    def perturbations(self) -> Mapping[str, PerturbationRules]: ...

    @property
    def prompts(self) -> Mapping[str, Mapping[Task, str]]: ...

    def metrics(self, task: Task) -> Mapping[str, MetricRules]: ...
