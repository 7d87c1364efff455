"""A row on its way to being an item."""

from collections.abc import Mapping
from dataclasses import dataclass

from judgetests.data.tables import Cells, RowPlace


@dataclass(slots=True)
class ItemRow:
    id: str
    place: RowPlace
    cells: Cells
    copy_of: str | None = None
    """The id of an item with the very same content."""
    by_rater: Mapping[str, "ItemRow"] | None = None
    """Where each rater has a row: those of this item."""
