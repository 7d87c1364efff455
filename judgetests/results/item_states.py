"""How each item stands: wrong or right, and whether that is new since the baseline."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from judgetests.stats.statistic import Floats, Mask
from judgetests.tasks.observations import Observations
from judgetests.tasks.reading_names import ANCHOR, FLIP

CHANGED_BEYOND = 0.01
"""Of the scale."""

Earlier = dict[str, list[float | None]]
"""By id, the baseline's verdict in each deployed order. None is invalid."""


@dataclass(frozen=True)
class ItemStates:
    error: Floats
    wrong: Mask
    newly_wrong: Mask
    newly_right: Mask
    changed: Mask

    @classmethod
    def from_observations(cls, seen: Observations, earlier: Earlier) -> "ItemStates":
        now, known = deployed(seen), [*map(earlier.get, seen.ids.tolist())]
        before, rows = now.copy(), [row for row, verdicts in enumerate(known) if verdicts]
        if rows:
            verdicts = np.array([verdict for own in known if own for verdict in own], float).reshape(len(rows), -1)
            before[rows, : verdicts.shape[1]] = verdicts[:, : now.shape[1]]
        wrong, was_wrong = (np.asarray(seen.task.is_wrong(seen, table).any(axis=1)) for table in (now, before))
        moved = (seen.task.distance(now, before) > CHANGED_BEYOND * seen.span) | (np.isnan(now) != np.isnan(before))
        error = seen.task.errors(seen, seen.readings)
        return cls(error, wrong, wrong & ~was_wrong, was_wrong & ~wrong, moved.any(axis=1) | (wrong != was_wrong))

    @classmethod
    def from_plain(cls, plain: Mapping[str, Sequence[Any]]) -> "ItemStates":
        rows = np.arange(len(plain["error"]))
        return cls(
            np.array(plain["error"]), **{name: np.isin(rows, own) for name, own in plain.items() if name != "error"}
        )

    def plain(self) -> dict[str, list[Any]]:
        """So that a page can be made where the task's plugin is not at hand."""
        marked = {name: np.flatnonzero(mask).tolist() for name, mask in vars(self).items() if name != "error"}
        return {"error": self.error.round(6).tolist(), **marked}

    @property
    def order(self) -> list[int]:
        """Newly wrong first, then wrong, then changed; and within each, the largest errors."""
        return list(np.lexsort([-self.error, ~self.changed, ~self.wrong, ~self.newly_wrong]).tolist())


def perturbed(seen: Observations) -> list[str]:
    """The names of the readings that are not deployed."""
    return [name for name in seen.perturbations if name != FLIP]


def deployed(seen: Observations) -> Floats:
    return np.column_stack([seen.readings[name][:, 0] for name in (ANCHOR, FLIP) if name in seen.readings])
