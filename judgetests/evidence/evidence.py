"""All that is known so far of one judge on one dataset. Looking at it never asks the judge."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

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

    def lacks(self, readings: Iterable[str]) -> list[str]:
        """The readings among these that have not been taken."""
        return [name for name in dict.fromkeys(readings) if name not in self.seen.readings and name not in self.repeats]

    def repeated(self, readings: Iterable[str], number: int) -> Observations:
        """`seen`, with one repeat of these readings in their place."""
        tables = {name: table_of(self.repeats[repeat_of(name, number)]) for name in readings}
        return replace(self.seen, readings={**self.seen.readings, **tables})
