"""All that is known so far of one judge on one dataset. Looking at it never asks the judge."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from judgetests.data.items import Item
from judgetests.evidence.readings import Samples, repeat_of, table_of
from judgetests.tasks.observations import Observations


@dataclass(frozen=True)
class Evidence:
    seen: Observations
    """The items' gold and verdicts, with every reading that was taken."""
    perturbations: Sequence[str]
    """The suite's perturbations that apply to this judge, whether they were taken or not."""
    items: Sequence[Item] = ()
    readings: Mapping[str, Samples] = field(default_factory=dict)
    """The requests and replies behind `seen`."""
    identity: Mapping[str, Any] = field(default_factory=dict)
    environment: Mapping[str, Any] = field(default_factory=dict)
    repeats: Mapping[str, Samples] = field(default_factory=dict)
    """The repeated readings. They are kept out of `seen`, since only the regression test may look at them."""

    @classmethod
    def from_observations(cls, seen: Observations) -> "Evidence":
        return cls(seen, seen.perturbations)

    @cached_property
    def open_part(self) -> "Evidence":
        """Without the sealed items. Whatever names an item or quotes a reply takes it from here."""
        if self.seen.sealed is None:
            return self
        rows = np.flatnonzero(~self.seen.sealed).tolist()

        def taken(readings: Mapping[str, Samples]) -> dict[str, Samples]:
            return {name: [sample.take(rows) for sample in samples] for name, samples in readings.items()}

        return replace(
            self,
            seen=replace(self.seen.in_part("open"), sealed=None),
            items=[item for item in self.items if not item.is_sealed],
            readings=taken(self.readings),
            repeats=taken(self.repeats),
        )

    def lacks(self, readings: Iterable[str]) -> list[str]:
        """The readings among these that have not been taken."""
        return [name for name in dict.fromkeys(readings) if name not in self.seen.readings and name not in self.repeats]

    def repeated(self, readings: Iterable[str], number: int) -> Observations:
        """`seen`, with one repeat of these readings in their place."""
        tables = {name: table_of(self.repeats[repeat_of(name, number)]) for name in readings}
        return replace(self.seen, readings={**self.seen.readings, **tables})
