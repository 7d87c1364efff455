"""What the labels in a dataset mean on its scale."""

from collections.abc import Mapping
from typing import NamedTuple

from judgetests.base.errors import DataError
from judgetests.base.wording import excerpt
from judgetests.data.tables import cell_text
from judgetests.tasks.booleans import opposite_meaning
from judgetests.tasks.scale import label_key
from judgetests.tasks.task import Task


class Gold(NamedTuple):
    """Where a dataset has one criterion's labels, and what they mean."""

    task: Task
    column: str = "gold"
    values: Mapping[str, str] | None = None
    """None for the dataset's `gold_values`."""
    raters: tuple[str, ...] = ()


class GoldReader:
    def __init__(self, task: Task, gold_values: Mapping[str, str]) -> None:
        self._task, self._scale = task, task.scale
        self._meanings = {label_key(written): meaning for written, meaning in gold_values.items()}
        self._names = {label_key(name) for name in task.scale.names}

    def read(self, cell: object, column: str, heading: str) -> float:
        """`heading` is what the file calls the column."""
        key = label_key(cell)
        # Beside {1: 5, 2: 4}, a 1.5 cannot stand for itself. Beside {1: A, 2: B}, a tie can.
        if self._meanings and key not in self._meanings and key not in self._names:
            raise DataError(f"{column} {excerpt(cell)} is not in gold_values. Add what it means ({self._scale}).")
        if (value := self._task.read_gold(self._meanings.get(key, cell))) is None:
            raise DataError(f"{column} {excerpt(cell)} is not {self._task.among} ({self._scale}). {self._remedy(cell)}")
        if key in ("true", "false") and key not in self._meanings and (false := opposite_meaning(heading, self._scale)):
            raise DataError(f"in a column called '{heading}', true may well mean {false}. {self._remedy(cell)}")
        return value

    def _remedy(self, cell: object) -> str:
        worst, best = self._scale.write(self._scale.low), self._scale.write(self._scale.high)
        if label_key(cell) in ("true", "false"):
            return (
                f"Say what true means, beside the file's path: gold_values: {{true: {worst}, false: {best}}} "
                f"or gold_values: {{true: {best}, false: {worst}}}"
            )
        return f"Correct it, or say which label it means: gold_values: {{{cell_text(cell)[:30]!r}: LABEL}}"
