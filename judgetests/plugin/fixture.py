"""What the `load_judge` fixture gives: a suite's judge, to ask from an ordinary Python test."""

import math
from pathlib import Path
from typing import Any

import pytest

from judgetests.base.errors import SuiteError
from judgetests.base.hashing import digest
from judgetests.base.wording import nearest
from judgetests.checks.cell_gate import CellGate, pick_gate
from judgetests.collect.collector import Reading
from judgetests.data.frames import read_frames
from judgetests.data.items import Item
from judgetests.measure.measurer import Measurement, Subject
from judgetests.plugin.workspace import Workspace
from judgetests.suite.schema import Estimate
from judgetests.tasks.readings import ANCHOR

Value = float | str | None
"""A score; "A", "B" or "tie" for the *candidate* that was picked, whatever its place; or None if invalid."""


class JudgeUnderTest:
    def __init__(self, gate: CellGate) -> None:
        self._gate, self._trial = gate, gate.trial

    @classmethod
    def load(cls, test: pytest.Item, suite: Path, judge: str | None, dataset: str | None) -> "JudgeUnderTest":
        return cls(pick_gate(Workspace.of(test.config).gates(suite, test.ihook), judge, dataset))

    @property
    def gold(self) -> dict[str, Value]:
        return {item.id: self._trial.evaluation.task.plain(item.gold) for item in self._trial.items}

    @property
    def perturbations(self) -> tuple[str, ...]:
        """Those of the suite that apply to this judge."""
        return self._trial.perturbations

    def verdicts(self, perturbation: str = ANCHOR, sample: int = 0) -> dict[str, Value]:
        """Each item's verdict, by id."""
        return {
            key: self._trial.evaluation.task.plain(reading.value)
            for key, reading in self.readings(perturbation, sample).items()
        }

    def readings(self, perturbation: str = ANCHOR, sample: int = 0) -> dict[str, Reading]:
        """Each item's requests, raw replies and label probabilities, by id."""
        self._trial.observe([perturbation])
        ids = (item.id for item in self._trial.items)
        return dict(zip(ids, self._trial.readings[perturbation][sample], strict=True))

    def ask(self, *, perturbation: str = ANCHOR, sample: int = 0, **fields: Any) -> Value:
        """The verdict on an item made up on the spot. A `Path`, or a list of them, is shown as images."""
        shown = {name: _with_images(value) for name, value in fields.items()}
        item_id = f"asked-{digest(shown)[:8]}"
        item = Item(item_id, shown, gold=math.nan, cluster=item_id, slices={})
        return self._trial.evaluation.task.plain(
            self._trial.read([item], [perturbation])[perturbation][sample][0].value
        )

    def measure(
        self, metric: str, *, slice: str | None = None, perturbation: str | None = None, estimate: Estimate = "anchor"
    ) -> Measurement:
        measurer = self._gate.measurer
        if metric not in measurer.metrics:
            raise SuiteError(f"unknown metric '{metric}'. {nearest(metric, measurer.metrics)}")
        if slice is not None and slice not in measurer.slices:
            raise SuiteError(f"unknown slice '{slice}'. {nearest(slice, measurer.slices)}")
        return measurer.measure(Subject(metric, slice, perturbation, estimate))


def _with_images(value: Any) -> Any:
    if isinstance(value, list):
        return [_with_images(part) for part in value]
    if not isinstance(value, Path):
        return value
    frames = read_frames(value)
    return frames if len(frames) > 1 else frames[0]
