"""A criterion, as one judge is asked for it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from judgetests.suite.judge_spec import JudgeSpec
from judgetests.suite.schema import CriterionSpec, SuiteSpec
from judgetests.tasks.task import Task


@dataclass(frozen=True)
class Criterion:
    """One verdict in a judge's replies, and the gold that it is set beside."""

    name: str | None
    """None in a suite without criteria."""
    spec: CriterionSpec
    task: Task
    judge: JudgeSpec
    """With this criterion's field, pattern, labels and range."""
    judge_task: Task
    """What the judge itself is asked, as where it has a range of its own or scores each candidate of a pair."""
    labels: Mapping[str, float]
    """What the judge may write, to its value on that task's scale."""

    def on_scale(self, verdict: float) -> float:
        """From the judge's own range."""
        if not isinstance(ends := self.judge.range, tuple):
            return verdict
        scale = self.task.scale
        return min(max(scale.low + (verdict - ends[0]) * scale.span / (ends[1] - ends[0]), scale.low), scale.high)

    def on_range(self, gold: float) -> float:
        if not isinstance(ends := self.judge.range, tuple):
            return gold
        return ends[0] + (gold - self.task.scale.low) * (ends[1] - ends[0]) / self.task.scale.span

    @property
    def scores_candidates(self) -> bool:
        """Whether a scoring judge serves a pairwise suite."""
        return bool(self.task.candidates and not self.judge_task.candidates)


def leading(criteria: Sequence[Criterion], suite: SuiteSpec) -> Criterion:
    """The one whose labels a request carries: the first with the suite's own, or else with the suite's task."""
    return min(criteria, key=lambda one: (one.task.name != suite.task, bool(one.spec.scale or one.spec.classes)))
