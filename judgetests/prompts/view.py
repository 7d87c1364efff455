"""An item as it is about to be shown to a judge. Perturbations change this, never the item."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from judgetests.data.items import Item
from judgetests.prompts.sides import Sides
from judgetests.suite.prompt_parts import Rubric
from judgetests.tasks.scale import Scale
from judgetests.tasks.task import Task


@dataclass(frozen=True, slots=True)
class View:
    fields: Mapping[str, Any]
    """The item's columns, without gold."""
    labels: Mapping[str, float]
    """What the judge may write, to what it means."""
    task: Task
    """What the judge is asked for."""
    temperature: float = 0.0
    sample: int = 0
    rubric: Rubric = field(default_factory=Rubric)
    exemplar_pool: tuple[Item, ...] = ()
    """The first few that are not the item itself are shown."""
    candidate_first: bool = False
    """Whether the candidate comes before the reference."""
    flipped: bool = False
    """Whether the candidates of a pair have changed places, so that verdicts must be mapped back."""
    sides: Sides = field(default_factory=Sides)
    """Which columns belong to which candidate."""
    verdict_fields: tuple[Mapping[str, Any], ...] = ()
    """For each of a suite's criteria: where the reply should have it, and what it may say."""
    is_pairwise: bool = False
    """Whether the suite compares `a` with `b`. Its judge may still be asked for a score of each."""
    aliases: Mapping[str, str] = field(default_factory=dict)
    """The file's name for each renamed column, to its name in `fields`."""
    lender_fields: Mapping[str, Any] = field(default_factory=dict)
    """Under `other_images`, the fields of the item whose pictures are shown."""

    def __getitem__(self, name: str) -> Any:
        return self.fields[self.field_name(name)]

    def field_name(self, name: str) -> str:
        """The key in `fields` of a column that may be called by its alias."""
        return name if name in self.fields else self.aliases.get(name, name)

    @property
    def scale(self) -> Scale:
        return self.task.scale

    @property
    def has_pair(self) -> bool:
        return self.sides.has_pair(self.fields)

    def with_fields(self, **changed: Any) -> "View":
        changed = {self.field_name(name): value for name, value in changed.items()}
        return replace(self, fields={**self.fields, **changed})

    def with_labels(self, labels: Mapping[str, float]) -> "View":
        return replace(self, labels=labels)

    def with_candidate_first(self) -> "View":
        return replace(self, candidate_first=True)

    def with_rubric(self, **changed: Any) -> "View":
        return replace(self, rubric=self.rubric.model_copy(update=changed))

    def label_for(self, value: float) -> str:
        """What the judge would write for the score nearest to `value`, halves up."""
        if not self.labels:
            return f"{value:g}"
        return min(self.labels, key=lambda label: (abs(self.labels[label] - value), -self.labels[label]))

    def flip(self) -> "View":
        """Swaps `a` with `b`, and each other column of a candidate with its twin."""
        return replace(self, fields=self.sides.swapped(self.fields), flipped=not self.flipped)

    def candidate(self, side: str) -> "View":
        """One candidate of a pair alone, with `a` or `b` in its columns' names changed to `candidate`."""
        return replace(self, fields=self.sides.alone(self.fields, side))
