"""Regression tests for LLM and VLM judges.

Every pytest run imports this package, so its public names are loaded only when they are used.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from judgetests.api import Results as Results
    from judgetests.api import evaluate as evaluate
    from judgetests.base.errors import JudgetestsError as JudgetestsError
    from judgetests.evidence.replies import Reply as Reply
    from judgetests.judges.base import Judge as Judge
    from judgetests.prompts.perturbations import Perturbation as Perturbation
    from judgetests.prompts.requests import Request as Request
    from judgetests.prompts.view import View as View
    from judgetests.run.registry import Registry as Registry
    from judgetests.suite.fields import SuitePath as SuitePath
    from judgetests.tasks.metric import Metric as Metric
    from judgetests.tasks.metric import scores as scores
    from judgetests.tasks.observations import Observations as Observations
    from judgetests.tasks.scale import Scale as Scale
    from judgetests.tasks.task import Task as Task

_HOMES = {
    "Judge": "judges.base",
    "JudgetestsError": "base.errors",
    "Metric": "tasks.metric",
    "Observations": "tasks.observations",
    "Perturbation": "prompts.perturbations",
    "Registry": "run.registry",
    "Reply": "evidence.replies",
    "Request": "prompts.requests",
    "Results": "api",
    "Scale": "tasks.scale",
    "SuitePath": "suite.fields",
    "Task": "tasks.task",
    "View": "prompts.view",
    "evaluate": "api",
    "scores": "tasks.metric",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'judgetests' has no attribute '{name}'")
    return getattr(importlib.import_module(f"judgetests.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*globals(), *_HOMES]
