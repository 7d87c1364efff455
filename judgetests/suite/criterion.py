"""A criterion, as one judge is asked for it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from judgetests.suite.judge_spec import JudgeSpec
from judgetests.suite.schema import CriterionSpec, SuiteSpec
from judgetests.tasks.task import Task


@dataclass(frozen=True)
class Criterion:
    """One of the things that a judge grades in a reply, with the task and the gold that go with it."""

    name: str | None
    """It is None in a suite without criteria."""
    spec: CriterionSpec
    task: Task
    judge: JudgeSpec
    """The judge, with this criterion's field, pattern, labels and range."""
    judge_task: Task
    """What the judge is asked. It differs from `task` if the judge has a range, or scores each candidate of a pair."""
    labels: Mapping[str, float]
    """Maps each label that the judge may write to its value on the scale of `judge_task`."""

    def to_suite_scale(self, verdict: float) -> float:
        """Maps a verdict from the judge's range to the suite's scale."""
        ends, scale = self.judge.range, self.task.scale
        if not isinstance(ends, tuple):
            return verdict
        return min(max(scale.low + (verdict - ends[0]) * scale.span / (ends[1] - ends[0]), scale.low), scale.high)

    def to_judge_range(self, gold: float) -> float:
        """Maps a gold label from the suite's scale to the judge's range."""
        ends, scale = self.judge.range, self.task.scale
        if not isinstance(ends, tuple):
            return gold
        return ends[0] + (gold - scale.low) * (ends[1] - ends[0]) / scale.span

    @property
    def scores_candidates(self) -> bool:
        """Whether a scoring judge serves a pairwise suite."""
        return bool(self.task.candidates and not self.judge_task.candidates)


def leading(criteria: Sequence[Criterion], suite: SuiteSpec) -> Criterion:
    """The criterion whose labels a request carries: the first with the suite's labels, or else the suite's task."""
    return min(
        criteria,
        key=lambda criterion: (criterion.task.name != suite.task, bool(criterion.spec.scale or criterion.spec.classes)),
    )
