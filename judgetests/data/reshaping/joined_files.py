"""What one entry of `join` has to give: each row's key, its labels and its other cells."""

import unicodedata
from collections.abc import Collection, Iterator, Sequence, Set
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from judgetests.base.errors import DataError
from judgetests.base.text_files import suffix_of
from judgetests.base.wording import short_path, some
from judgetests.data.cells import column_key, is_blank, joined_id, unescaped
from judgetests.data.formats import read_source
from judgetests.data.layout import ROLES, Layout
from judgetests.data.nested import add_nested_columns, without_paths
from judgetests.data.reshaping import review_sheets
from judgetests.data.reshaping.selection import selected
from judgetests.data.tables import Cells, JoinedLabel, RowPlace, Table
from judgetests.suite.dataset_spec import JoinSpec

Key = tuple[str, ...]
_SPREADSHEETS = (".csv", ".tsv", ".xlsx")


class JoinedRow(NamedTuple):
    place: RowPlace
    keys: tuple[Key, Key]
    """Its key without the escapes against formulas, and as it is written."""
    cells: Cells
    """Those that are not blank, under the dataset's names for their columns."""
    labels: dict[str, JoinedLabel]
    """By criterion."""


def key_text(cells: Sequence[object]) -> str:
    """One part of a key, as it is after any file has held it."""
    return unicodedata.normalize("NFC", joined_id(cells)).replace("\r\n", "\n").replace("\r", "\n")


@dataclass(frozen=True)
class JoinedFile:
    entry: JoinSpec
    layout: Layout
    table: Table
    named: Set[str]
    """The columns that the suite names."""
    known: Set[str]
    """The columns that the dataset has without this file."""

    @classmethod
    def read(cls, entry: JoinSpec, layout: Layout, named: Set[str], known: Set[str]) -> "JoinedFile":
        renames = _renames(entry)
        where = {renames.get(column_key(name), name): values for name, values in (entry.where or {}).items()}
        keys = [*entry.by, *layout.sources(entry.by), *layout.spec.id_columns]
        given = [*map(column_key, [*entry.id_columns, *renames.values(), *where])]
        table = read_source(entry, [*given, *keys, *(gold.name for gold in layout.golds), *layout.gold_sources])
        add_nested_columns(table, [*given, *map(column_key, keys), *named])
        for column in renames.values():
            table.require(column)
        table = selected(table, where)
        if review_sheets.is_a_review(table):
            table = review_sheets.corrections(table, layout, {*given, *set(layout.sources(layout.spec.notes)) - known})
        return cls(entry, layout, table, named, known)

    @cached_property
    def by(self) -> list[str]:
        """The dataset's columns that make the key, where `id` is the item's id."""
        return [name if name == "id" else self.layout.source(name) for name in map(column_key, self.entry.by)]

    @cached_property
    def columns(self) -> dict[str, str]:
        """The dataset's name for each column that is joined, to this file's. Labels are not among them."""
        if not self._has_labels:
            return self._other_columns
        # Beside labels, a column may be a comment on them. It is joined only where the suite asks for it.
        candidates = {*(self.layout.preferred or self.layout.sources(["candidate", "a", "b"]))}
        holds_the_items = not candidates & self.known and candidates & self._other_columns.keys()
        lacking = {*self.named, *(ROLES if holds_the_items else ())} - self.known
        asked_for = {*self.layout.sources(_renames(self.entry)), *self.layout.label_sources, *lacking}
        return {name: column for name, column in self._other_columns.items() if name in asked_for}

    @cached_property
    def label_columns(self) -> list[tuple[str, str, bool]]:
        """Each criterion, a column of its labels, and whether these are on the scale. The last one given counts."""
        layout, found = self.layout, []
        if set(layout.sources([layout.spec.rater_by])) & set(self.by):  # These are single raters' labels.
            return []
        names = {column_key(gold.name) for gold in layout.golds}
        for gold in layout.golds:
            name, source = column_key(gold.name), layout.source(gold.column)
            is_a_correction = name in self._offered and (self.by == ["id"] or name != source)
            if source in self._offered and not (self.by == ["id"] and source in names):
                found.append((gold.name, self._offered[source], False))
            if is_a_correction:
                found.append((gold.name, self._offered[name], True))
        return found

    def rows(self) -> Iterator[JoinedRow]:
        if "gold" in self._other_columns.keys() - self.layout.gold_sources:
            names = some([gold.name for gold in self.layout.golds])
            raise DataError(f"{short_path(self.table.path)}: name the column 'gold' after its criterion: {names}")
        as_meant = unescaped if suffix_of(self.table.path) in _SPREADSHEETS else lambda cell: cell
        gold_paths = {column for _, column, _ in self.label_columns if "." in column}
        gold_paths |= self._nested_columns_for(self.layout.gold_sources)
        secret_paths = gold_paths | self._nested_columns_for(self.layout.label_sources)
        for place, whole in self.table.rows:
            cells = without_paths(whole, secret_paths, gold_paths) if secret_paths else whole
            parts = [[*map(whole.get, columns)] for columns in self._key_columns]
            yield JoinedRow(
                place,
                (tuple(key_text([*map(as_meant, part)]) for part in parts), tuple(map(key_text, parts))),
                {name: cells[column] for name, column in self.columns.items() if not is_blank(cells.get(column))},
                {
                    criterion: JoinedLabel(place, column, as_meant(cells[column]), is_on_the_scale)
                    for criterion, column, is_on_the_scale in self.label_columns
                    if not is_blank(cells.get(column))
                },
            )

    @property
    def remarks(self) -> list[str]:
        left_out = sorted(column for name, column in self._other_columns.items() if name not in self.columns)
        on_columns = (
            f"{short_path(self.table.path)} has labels, which its other columns could give away, so these are not "
            f"joined: {some(left_out)}. To join one, list it under the entry's 'columns' or the dataset's 'notes'."
        )
        return [*self.table.remarks, *([on_columns] if left_out else [])]

    def _nested_columns_for(self, names: Collection[str]) -> set[str]:
        """This file's paths for these columns of the dataset, which may lead into a column that the entry renames."""
        return {column for name, column in self._other_columns.items() if name in names and "." in column}

    @cached_property
    def _key_columns(self) -> list[list[str]]:
        """This file's columns for each part of the key. It may have the suite's names, or those of the dataset."""
        parts, renames = [], _renames(self.entry)
        for name, source in zip(map(column_key, self.entry.by), self.by, strict=True):
            in_the_dataset = [*map(column_key, self.layout.spec.id_columns)] if name == "id" else [source]
            if name == "id" and self.entry.id_columns:
                parts.append([*map(column_key, self.entry.id_columns)])
            elif name in renames or self.table.has(name) or not all(map(self.table.has, in_the_dataset)):
                parts.append([renames.get(name, name)])
            else:
                parts.append(in_the_dataset or [name])
            for column in parts[-1]:
                self.table.require(column, f"It is joined by this. Say which it is: columns: {{{name}: COLUMN}}")
        return parts

    @cached_property
    def _offered(self) -> dict[str, str]:
        """The columns besides the key, under the names that the entry gives them."""
        renames = _renames(self.entry)
        used = {*renames.values(), *(column for part in self._key_columns for column in part)}
        offered = {column: column for column in sorted(self.table.columns - used)} | renames
        keys = {"id", *map(column_key, [*self.entry.by, *self.layout.spec.id_columns]), *self.by}
        return {name: column for name, column in offered.items() if name not in keys}

    @cached_property
    def _other_columns(self) -> dict[str, str]:
        labels = {column for _, column, _ in self.label_columns}
        sources = set(self.layout.renamed.values()) - _renames(self.entry).keys()
        return {
            name if name in sources else self.layout.source(name): column
            for name, column in self._offered.items()
            if column not in labels
        }

    @property
    def _has_labels(self) -> bool:
        return bool(self.label_columns or self.table.private or self._other_columns.keys() & self.layout.gold_sources)


def _renames(entry: JoinSpec) -> dict[str, str]:
    return {column_key(name): column_key(source) for name, source in entry.renames.items()}
