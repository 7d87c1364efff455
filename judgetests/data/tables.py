"""Rows that know their place in their file."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

from judgetests.base.errors import DataError
from judgetests.base.wording import excerpt, nearest, short_path
from judgetests.data.cells import column_key, id_text, is_blank, joined_id

Cells = dict[str, Any]
"""By `column_key`."""


class NoColumnError(DataError):
    pass


class NoRowsError(DataError):
    pass


class RowPlace(NamedTuple):
    path: Path
    unit: str
    """Line or row."""
    number: int

    def error(self, problem: str) -> DataError:
        return DataError(f"{short_path(self.path)}, {self.unit} {self.number}: {problem}")

    def seen_from(self, other: "RowPlace") -> str:
        file = "" if self.path == other.path else f" of {short_path(self.path)}"
        return f"{self.unit} {self.number}{file}"


Rows = Iterator[tuple[RowPlace, Cells]]


class JoinedLabel(NamedTuple):
    """A label from a joined file, which stands in place of whatever the dataset says of gold."""

    place: RowPlace
    column: str
    cell: object
    is_on_the_scale: bool
    """If not, it is written as the dataset's labels are, and `gold_values` applies."""


@dataclass(slots=True)
class ItemRow:
    """A row that has been given its item's id."""

    id: str
    place: RowPlace
    cells: Cells
    copy_of: str | None = None
    """The id of an item with the very same content."""
    by_rater: Mapping[str, "ItemRow"] | None = None
    """Each rater's row for this item, in a file that has a row for each rater."""
    joined_labels: Mapping[str, JoinedLabel] | None = None
    """By criterion. They are kept apart from the cells, which a judge may see."""
    saved_labels: Mapping[str, str] | None = None
    """Under `preference`, what a correction calls A and B: `chosen` and `rejected`, or with raters a hash of each."""


@dataclass(frozen=True)
class Table:
    path: Path
    """The file, or the pattern of its shards."""
    rows: Sequence[tuple[RowPlace, Cells]]
    private: frozenset[str] = frozenset()
    """Columns that the file's format says are raters' work, and no part of an item."""
    remarks: tuple[str, ...] = ()
    """Sentences on what was assumed or left out when the file was loaded."""

    @property
    def columns(self) -> set[str]:
        return set().union(*(cells for _, cells in self.rows))

    def ids(self, columns: Sequence[str]) -> list[str]:
        """Each row's id, from one column or several. Empty where they are all blank."""
        if len(columns) > 1:
            return [joined_id([*map(cells.get, columns)]) for _, cells in self.rows]
        id_cells = (cells.get(columns[0]) for _, cells in self.rows)
        return ["" if is_blank(cell) else id_text(cell) for cell in id_cells]

    def without(self, part: "Table") -> "Table":
        """The rows that a selection of them lacks."""
        taken = {id(cells) for _, cells in part.rows}
        return Table(self.path, [row for row in self.rows if id(row[1]) not in taken])

    def shards(self) -> list["Table"]:
        return [Table(path, list(rows)) for path, rows in groupby(self.rows, lambda row: row[0].path)]

    def has(self, column: str) -> bool:
        key = column_key(column)
        return any(key in cells for _, cells in self.rows)

    def require(self, column: str, hint: str = "") -> None:
        if not self.has(column):
            raise no_column(self.path, column, self.columns, hint)


def no_column(path: Path, column: str, columns: Iterable[str], hint: str) -> DataError:
    known = [name if len(name) <= 60 else excerpt(name, 60) for name in columns]  # With no header, these are cells.
    return NoColumnError(f"{short_path(path)}: there is no column '{column}'. {nearest(column, known)} {hint}".strip())


def as_row(place: RowPlace, record: object) -> tuple[RowPlace, Cells]:
    if not isinstance(record, dict):
        raise place.error(f"expected an object with columns, not {excerpt(record)}")
    cells = {column_key(name): cell for name, cell in record.items()}
    if len(cells) < len(record):
        refuse_repeats(place, [column_key(name) for name in record])
    return place, cells


def numbered(path: Path, records: Iterable[object]) -> Rows:
    return (as_row(RowPlace(path, "row", number), record) for number, record in enumerate(records, 1))


def refuse_repeats(place: RowPlace, names: Sequence[str]) -> None:
    for name in filter(None, names):
        if names.count(name) > 1:
            raise place.error(f"the column {excerpt(name)} is given twice")
