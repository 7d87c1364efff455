"""What the `load_judge` fixture gives: a suite's judge, to ask from an ordinary Python test."""

import math
from pathlib import Path
from typing import Any

import pytest

from judgetests.base.errors import SuiteError
from judgetests.base.hashing import digest
from judgetests.base.wording import nearest
from judgetests.data.frames import read_frames
from judgetests.data.items import Item
from judgetests.evidence.readings import Reading
from judgetests.measure.measurer import Measurement, Subject
from judgetests.plugin.pytest_session import session_of
from judgetests.run.evaluation_run import EvaluationRun, pick_run
from judgetests.suite.check_specs import Estimate, Scope
from judgetests.tasks.reading_names import ANCHOR

Value = float | str | None
"""A score; a class; "A", "B" or "tie" for the *candidate* that was picked, whatever its place; or None if invalid."""


class JudgeUnderTest:
    def __init__(self, run: EvaluationRun) -> None:
        self._run, self._collector = run, run.collector

    @classmethod
    def load(
        cls, test: pytest.Item, suite: Path, judge: str | None, dataset: str | None, criterion: str | None
    ) -> "JudgeUnderTest":
        return cls(pick_run(session_of(test).evaluations(suite), judge, dataset, criterion))

    @property
    def gold(self) -> dict[str, Value]:
        items = self._collector.evidence_so_far().open_part.items
        return {item.id: self._collector.evaluation.task.json_value(item.gold) for item in items}

    @property
    def perturbations(self) -> tuple[str, ...]:
        """The suite's perturbations that apply to this judge."""
        return self._collector.perturbations

    def verdicts(self, perturbation: str = ANCHOR, sample: int = 0) -> dict[str, Value]:
        """Each item's verdict, by id."""
        return {
            key: self._collector.evaluation.task.json_value(reading.value)
            for key, reading in self.readings(perturbation, sample).items()
        }

    def readings(self, perturbation: str = ANCHOR, sample: int = 0) -> dict[str, Reading]:
        """Each item's requests, raw replies and label probabilities, by id."""
        evidence = self._collector.collect([perturbation]).open_part
        return dict(zip((item.id for item in evidence.items), evidence.readings[perturbation][sample], strict=True))

    def ask(self, *, perturbation: str = ANCHOR, sample: int = 0, **fields: Any) -> Value:
        """The verdict on an item made up on the spot. A `Path`, or a list of them, is shown as images."""
        shown = {name: _with_images(value) for name, value in fields.items()}
        item_id = f"asked-{digest(shown)[:8]}"
        item = Item(item_id, shown, gold=math.nan, cluster=item_id, slices={})
        self._collector.refuse_blank_columns([item])
        return self._collector.evaluation.task.json_value(
            self._collector.take_readings([item], [perturbation])[perturbation][sample][0].value
        )

    def measure(
        self,
        metric: str,
        *,
        slice: str | None = None,
        perturbation: str | None = None,
        estimate: Estimate = "anchor",
        class_: str | None = None,
    ) -> Measurement:
        measurer = self._run.measurer
        if metric not in measurer.metrics:
            raise SuiteError(f"unknown metric '{metric}'. {nearest(metric, measurer.metrics)}")
        if slice is not None and slice not in measurer.slices:
            raise SuiteError(f"unknown slice '{slice}'. {nearest(slice, measurer.slices)}")
        if class_ is not None:
            scope = Scope.model_validate({"class": class_})
            if problem := self._run.evaluation.why_not_measurable(measurer.metrics[metric], scope):
                raise SuiteError(problem)
        return self._run.measure(Subject(metric, slice, perturbation, estimate, class_))


def _with_images(value: Any) -> Any:
    if isinstance(value, list):
        return [_with_images(part) for part in value]
    if not isinstance(value, Path):
        return value
    frames = read_frames(value)
    return frames if len(frames) > 1 else frames[0]
