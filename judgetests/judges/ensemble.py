"""`kind: ensemble`: the verdicts of other judges in the suite, combined. `collect/` does the combining."""

from typing import Any, Literal

from pydantic import Field

from judgetests.judges.base import Judge
from judgetests.judges.keys import Keys
from judgetests.suite.judge_spec import GATE_KEYS
from judgetests.tasks.task import Task

_ENSEMBLE_KEYS = {"kind", "members", "combine", *GATE_KEYS}


class EnsembleJudge(Judge):
    members: tuple[str, ...] = Field(min_length=2)
    combine: Literal["mean", "median", "vote"] = "mean"
    """For scores. Pairs and classes go by vote."""

    def member_names(self) -> tuple[str, ...]:
        return self.members

    def check(self, task: Task) -> None:
        if unused := self.model_fields_set - _ENSEMBLE_KEYS:
            raise ValueError(f"'{min(unused)}' belongs on the members of an ensemble")

    def key_maker(self) -> Keys[Any]:
        return _Keys(self)


class _Keys(Keys[EnsembleJudge]):
    def resolved(self) -> dict[str, object]:
        return {"members": sorted(self.judge.members)}
