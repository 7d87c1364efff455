"""Labelled items. Gold is kept apart from the fields that a judge may see."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from judgetests.data.tables import RowPlace


@dataclass(frozen=True, slots=True)
class Item:
    id: str
    fields: Mapping[str, Any]
    gold: float
    cluster: str
    slices: Mapping[str, str]
    ratings: tuple[float, ...] = ()
    must_pass: bool = False
    system: str | None = None
    notes: Mapping[str, Any] = field(default_factory=dict)
    columns: tuple[str, ...] = ()
    """The fields that any item of its dataset has. A row of JSON may lack some."""
    incidental: frozenset[str] = frozenset()
    """Fields that can change while it stays the same item: recorded verdicts, and pandas' row numbers."""
    place: RowPlace | None = field(default=None, compare=False)
    """Its row's place in the file, which is kept only if the file has no ids."""
    is_sealed: bool = False
    saved_labels: Mapping[str, str] | None = field(default=None, compare=False)
    """What a sheet of corrections calls A and B under `preference`, where an edit may swap the two."""
