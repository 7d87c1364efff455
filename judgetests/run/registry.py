"""Every task, kind of judge, metric and perturbation that a suite can name."""

from collections.abc import Mapping

from judgetests.judges.base import Judge
from judgetests.judges.endpoint.judge import EndpointJudge
from judgetests.judges.ensemble import EnsembleJudge
from judgetests.judges.function.judge import FunctionJudge
from judgetests.judges.local.judge import TransformersJudge
from judgetests.judges.replay import ReplayJudge
from judgetests.measure import interval_metrics
from judgetests.prompts import perturbations
from judgetests.prompts.perturbations import Perturbation
from judgetests.tasks.built_in import TASKS
from judgetests.tasks.default_prompts import DEFAULT
from judgetests.tasks.metric import Metric
from judgetests.tasks.reading_names import ANCHOR
from judgetests.tasks.task import Task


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
        self.prompts: dict[str, Mapping[str, str]] = {}
        self.tasks = dict(TASKS)
        self._added_metrics = list(interval_metrics.BUILT_IN)

    def metrics(self, task: str) -> dict[str, Metric]:
        built_in = self.tasks[task].metrics if task in self.tasks else ()
        return {
            metric.name: metric
            for metric in [*built_in, *(metric for metric in self._added_metrics if task in metric.tasks)]
        }

    def add_task(self, task: type[Task]) -> None:
        _require_free("task", task.name, task.name in self.tasks)
        self.tasks[task.name] = task

    def add_judge(self, kind: str, judge: type[Judge]) -> None:
        _require_free("kind of judge", kind, kind in self.judges)
        self.judges[kind] = judge

    def add_prompt(self, name: str, templates: Mapping[str, str]) -> None:
        """A template for each task, which a judge gets with `prompt: name`."""
        _require_free("prompt", name, name in self.prompts or name == DEFAULT)
        self.prompts[name] = templates

    def add_metric(self, metric: Metric) -> None:
        _require_free("metric", metric.name, any(metric.name in self.metrics(task) for task in metric.tasks))
        self._added_metrics.append(metric)

    def add_perturbation(self, perturbation: Perturbation) -> None:
        name = perturbation.name
        _require_free("perturbation", name, name in self.perturbations or name in (ANCHOR, "all"))
        self.perturbations[name] = perturbation


def _require_free(noun: str, name: str, taken: bool) -> None:
    if taken:
        raise ValueError(f"there is already a {noun} named '{name}'")
