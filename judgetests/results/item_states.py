"""How each item stands: wrong or right, and whether that is new since the baseline."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from judgetests.stats.statistic import Floats, Mask
from judgetests.tasks.observations import Observations
from judgetests.tasks.reading_names import ANCHOR, FLIP

CHANGED_BEYOND = 0.01
"""A verdict counts as changed if it moved by more than this share of the scale."""

BaselineVerdicts = dict[str, list[float | None]]
"""The baseline's verdict in each deployed order, by item id. None stands for an invalid reply."""


@dataclass(frozen=True)
class ItemStates:
    error: Floats
    wrong: Mask
    newly_wrong: Mask
    newly_right: Mask
    changed: Mask

    @classmethod
    def from_observations(cls, seen: Observations, baseline: BaselineVerdicts) -> "ItemStates":
        now, known = deployed_verdicts(seen), [*map(baseline.get, seen.ids.tolist())]
        before, rows = now.copy(), [row for row, verdicts in enumerate(known) if verdicts]
        if rows:
            verdicts = np.array([verdict for orders in known if orders for verdict in orders], float)
            verdicts = verdicts.reshape(len(rows), -1)
            before[rows, : verdicts.shape[1]] = verdicts[:, : now.shape[1]]
        wrong, was_wrong = (np.asarray(seen.task.is_wrong(seen, table).any(axis=1)) for table in (now, before))
        moved = (seen.task.distance(now, before) > CHANGED_BEYOND * seen.span) | (np.isnan(now) != np.isnan(before))
        error = seen.task.errors(seen, seen.readings)
        return cls(error, wrong, wrong & ~was_wrong, was_wrong & ~wrong, moved.any(axis=1) | (wrong != was_wrong))

    @classmethod
    def from_json(cls, stored: Mapping[str, Sequence[Any]]) -> "ItemStates":
        rows = np.arange(len(stored["error"]))
        masks = {name: np.isin(rows, marked) for name, marked in stored.items() if name != "error"}
        return cls(np.array(stored["error"]), **masks)

    def as_json(self) -> dict[str, list[Any]]:
        """The states as results.json holds them, so that a page can be made without the task's plugin."""
        marked = {name: np.flatnonzero(mask).tolist() for name, mask in vars(self).items() if name != "error"}
        return {"error": self.error.round(6).tolist(), **marked}

    @property
    def order(self) -> list[int]:
        """The items' positions: newly wrong first, then wrong, then changed. Within each, large errors come first."""
        return list(np.lexsort([-self.error, ~self.changed, ~self.wrong, ~self.newly_wrong]).tolist())


def perturbation_names(seen: Observations) -> list[str]:
    """The names of the readings that are not deployed, and in which the verdict should stay as it is."""
    return [name for name in seen.without_image_controls().perturbations if name != FLIP]


def deployed_verdicts(seen: Observations) -> Floats:
    """Each item's verdict as deployed: the anchor, and for a flipped pair the other order too."""
    return np.column_stack([seen.readings[name][:, 0] for name in (ANCHOR, FLIP) if name in seen.readings])
