"""The tasks that need no plugin."""

from collections.abc import Mapping
from typing import Any

from judgetests.tasks.classify import Classify
from judgetests.tasks.pairwise import Pairwise
from judgetests.tasks.scale import Scale
from judgetests.tasks.score import RankedScore, Score
from judgetests.tasks.task import Task

TASKS: Mapping[str, type[Task]] = {task.name: task for task in (Score, Pairwise, Classify)}


def stored_task(name: str, stored_scale: Mapping[str, Any], known: Mapping[str, type[Task]] = TASKS) -> Task:
    """The task of saved results. If its plugin is not loaded, a built-in task that suits the scale stands in."""
    scale = Scale.from_json(stored_scale)
    if scale.any_range:
        return RankedScore(scale)
    return known.get(name, Score if scale.numeric else Task)(scale)
