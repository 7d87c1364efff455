"""What suite loading needs to know of judges and perturbations, which are defined further along the flow."""

from collections.abc import Mapping
from typing import Protocol

from judgetests.suite.judge_spec import JudgeSpec
from judgetests.tasks.metric import Metric
from judgetests.tasks.task import Task


class PerturbationRules(Protocol):
    @property
    def denoised(self) -> bool: ...

    def applies_to(self, task: Task) -> bool: ...


class Vocabulary(Protocol):
    """The names that a suite may use, built in or added by a plugin."""

    @property
    def tasks(self) -> Mapping[str, type[Task]]: ...

    @property
    def judges(self) -> Mapping[str, type[JudgeSpec]]: ...

    @property
    def perturbations(self) -> Mapping[str, PerturbationRules]: ...

    @property
    def prompts(self) -> Mapping[str, Mapping[str, str]]: ...

    def metrics(self, task: str) -> Mapping[str, Metric]: ...
