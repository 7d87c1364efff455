"""Each row's id: from its columns, or else from its content."""

import copy
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from operator import attrgetter
from typing import Any

from judgetests.base.errors import DataError
from judgetests.base.grouping import grouped
from judgetests.base.hashing import digest
from judgetests.base.wording import short_path
from judgetests.data.cells import canonical, is_blank
from judgetests.data.layout import ROLES, Layout
from judgetests.data.nested import remove_nested
from judgetests.data.reshaping.preference import Twins
from judgetests.data.tables import Cells, ItemRow, Table
from judgetests.tasks.scale import label_key

NAME_THE_IDS = "Name the columns that tell items apart, as in columns: {id: [video, question]}"
ROW_NUMBERS = re.compile(r"unnamed: \d+(\.\d+)?|__index_level_\d+__|index|level_0|row( ?_?(number|num|no))?|#")
_DIGITS = 12


def from_columns(table: Table, columns: Sequence[str]) -> list[ItemRow]:
    rows = [ItemRow(key, place, cells) for key, (place, cells) in zip(table.ids(columns), table.rows, strict=True)]
    for row in rows:
        if not row.id:
            raise row.place.error("the id is blank")
    return rows


@dataclass(frozen=True)
class Content:
    """What an item is made of. It depends on no other row, so that adding rows changes no id."""

    layout: Layout
    hidden: Collection[str]
    nested: Collection[str]
    twins: Twins | None

    def from_cells(self, cells: Cells) -> dict[str, Any]:
        kept = {name: cells[name] for name in self._named if name in cells}
        # Where each rater has a row, any other column may be about that rater, such as a time or a comment.
        if not (self.layout.spec.rater_by and (self.twins or any(self.layout.source(role) in kept for role in ROLES))):
            kept |= self._unnamed(cells)
        content = canonical(kept) or {}
        return self.twins.in_no_order(content) if self.twins else content

    @cached_property
    def _named(self) -> list[str]:
        return [*self.layout.shown_sources, *(role for role in ROLES if role not in self.hidden)]

    @cached_property
    def _left_out(self) -> set[str]:
        return {*self.hidden, *self.nested, *(self.twins.holders if self.twins else ())}

    def _unnamed(self, cells: Cells) -> Cells:
        unnamed = {
            name: cell for name, cell in cells.items() if not (name in self._left_out or ROW_NUMBERS.fullmatch(name))
        }
        paths = [path for path in self.nested if path in self.hidden and path.partition(".")[0] in unnamed]
        holders = {name: copy.deepcopy(unnamed[name]) for name in {path.partition(".")[0] for path in paths}}
        for path in paths:
            remove_nested(holders, path)
        # A number beside gold is likely to be another criterion's.
        graded = {path.partition(".")[0] for path in paths if path in self.layout.label_sources}
        return unnamed | {name: _only_texts(cell) if name in graded else cell for name, cell in holders.items()}


def from_content(table: Table, content: Content, repeated_by: Sequence[str]) -> list[ItemRow]:
    keys = [digest(content.from_cells(cells))[:_DIGITS] for _, cells in table.rows]
    if content.layout.spec.rater_by:
        if len(set(keys)) == len(keys):
            raise DataError(f"{short_path(table.path)}: no two raters' rows show the same item. {NAME_THE_IDS}")
        return [ItemRow(key, *row) for key, row in zip(keys, table.rows, strict=True)]
    alike: dict[tuple[str, ...], list[ItemRow]] = {}
    for key, (place, cells) in zip(keys, table.rows, strict=True):
        alike.setdefault((key, *(str(cells.get(name)) for name in repeated_by)), []).append(ItemRow(key, place, cells))
    if 2 * len(alike) <= len(keys):
        first, second, *_ = max(alike.values(), key=len)
        raise second.place.error(
            f"there is no id column, and this row has the same content as {first.place.seen_from(second.place)}, as "
            f"half or more have. {NAME_THE_IDS}. If each rater has a row, give raters: {{by: COLUMN}}"
        )
    return [row for copies in alike.values() for row in _told_apart(copies, content.layout)]


def of_left_out_rows(table: Table, columns: Sequence[str], content: Content) -> list[ItemRow]:
    """The ids that rows would have if `where` kept them. Nothing is asked of these rows, so an id may be blank."""
    if columns:
        return [ItemRow(key, *row) for key, row in zip(table.ids(columns), table.rows, strict=True)]
    rows = (ItemRow(digest(content.from_cells(cells))[:_DIGITS], place, cells) for place, cells in table.rows)
    return [row for copies in grouped(rows, attrgetter("id")).values() for row in _told_apart(copies, content.layout)]


def _told_apart(copies: list[ItemRow], layout: Layout) -> list[ItemRow]:
    """Numbers identical rows in an order that is not the file's, so that sorting the file changes nothing."""

    def order(row: ItemRow) -> tuple[bool, str, str]:
        labels = [row.cells.get(source) for source in (*layout.gold_sources, *layout.preferred)]
        rest = {name: cell for name, cell in row.cells.items() if not ROW_NUMBERS.fullmatch(name)}
        return any(map(is_blank, labels)), digest(canonical(labels)), digest(canonical(rest))

    first, *others = sorted(copies, key=order) if len(copies) > 1 else copies
    return [first, *(ItemRow(f"{row.id}-{n}", row.place, row.cells, row.id) for n, row in enumerate(others, 2))]


def _only_texts(cell: Any) -> Any:
    if isinstance(cell, dict):
        return {name: _only_texts(part) for name, part in cell.items()}
    if isinstance(cell, list):
        return [text for text in map(_only_texts, cell) if canonical(text)]
    return cell if isinstance(cell, str | bytes) and not isinstance(label_key(cell), float) else None
