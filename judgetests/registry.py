"""Every kind of judge, metric and perturbation that a suite can name."""

from collections.abc import Mapping
from typing import get_args

from judgetests.judges.base import Judge
from judgetests.judges.endpoint.judge import EndpointJudge
from judgetests.judges.ensemble import EnsembleJudge
from judgetests.judges.function import FunctionJudge
from judgetests.judges.local.judge import TransformersJudge
from judgetests.judges.replay import ReplayJudge
from judgetests.measure import catalogue, interval_metrics
from judgetests.measure.metric import Metric
from judgetests.prompts import perturbations
from judgetests.prompts.perturbations import Perturbation
from judgetests.suite.default_prompts import DEFAULT
from judgetests.suite.evaluation import ANCHOR
from judgetests.suite.schema import Task


class Registry:
    """Starts with what is built in. Plugins add to it in `pytest_judgetests_register`."""

    def __init__(self) -> None:
        self.judges: dict[str, type[Judge]] = {
            "replay": ReplayJudge,
            "python": FunctionJudge,
            "transformers": TransformersJudge,
            "endpoint": EndpointJudge,
            "ensemble": EnsembleJudge,
        }
        self.perturbations = {perturbation.name: perturbation for perturbation in perturbations.BUILT_IN}
        self.prompts: dict[str, Mapping[Task, str]] = {}
        self._metrics: dict[Task, dict[str, Metric]] = {task: {} for task in get_args(Task)}
        for metric in (*catalogue.BUILT_IN, *interval_metrics.BUILT_IN):
            self.add_metric(metric)

    def metrics(self, task: Task) -> dict[str, Metric]:
        return self._metrics[task]

    def add_judge(self, kind: str, judge: type[Judge]) -> None:
        _require_free("kind of judge", kind, kind in self.judges)
        self.judges[kind] = judge

    def add_prompt(self, name: str, templates: Mapping[Task, str]) -> None:
        """A template for each task, which a judge gets with `prompt: name`."""
        _require_free("prompt", name, name in self.prompts or name == DEFAULT)
        self.prompts[name] = templates

    def add_metric(self, metric: Metric) -> None:
        for task in metric.tasks:
            _require_free("metric", metric.name, metric.name in self._metrics[task])
            self._metrics[task][metric.name] = metric

    def add_perturbation(self, perturbation: Perturbation) -> None:
        name = perturbation.name
        _require_free("perturbation", name, name in self.perturbations or name in (ANCHOR, "all"))
        self.perturbations[name] = perturbation


def _require_free(noun: str, name: str, taken: bool) -> None:
    if taken:
        raise ValueError(f"there is already a {noun} named '{name}'")
