"""From a table's rows to items, as a suite's dataset entry describes them."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from judgetests.base.errors import DataError
from judgetests.base.wording import excerpt
from judgetests.data.frames import read_frames
from judgetests.data.gold import Gold, GoldReader
from judgetests.data.images import Image
from judgetests.data.items import Item
from judgetests.data.lists import as_list
from judgetests.data.nested import add_nested_columns, remove_nested
from judgetests.data.tables import cell_text, column_key, is_blank, read_source, without_nan
from judgetests.suite.schema import DatasetSpec
from judgetests.tasks.scale import label_key
from judgetests.tasks.task import Task

BLANK_SLICE = "(blank)"
_MARKS = dict.fromkeys(["true", "yes", "y", "x", 1.0], True) | dict.fromkeys(["false", "no", "n", 0.0], False)

_Labels = tuple[float, tuple[float, ...]]
"""Gold, and the raters' labels."""


def load_unlabelled(like: DatasetSpec, path: Path, golds: Sequence[Gold]) -> tuple[Item, ...]:
    """Items laid out like a suite's dataset. They need only the columns that the judge is shown."""
    spec = like.for_file(path).model_copy(update={"cluster": None, "system": None, "slices": ()})
    return load_for_criteria(spec, golds, labelled=False)[0]


def load_dataset(spec: DatasetSpec, task: Task) -> tuple[Item, ...]:
    return load_for_criteria(spec, [Gold(task, raters=spec.raters)])[0]


def load_for_criteria(spec: DatasetSpec, golds: Sequence[Gold], *, labelled: bool = True) -> list[tuple[Item, ...]]:
    """The items with each gold in turn. They are sorted by id, so that the order of a file's rows changes nothing."""
    reader = _ItemReader(spec, golds, {column_key(k): column_key(v) for k, v in spec.columns.items()}, labelled)
    table = read_source(spec, id_column=reader.source("id"))
    named = [
        "id",
        *(name for gold in golds for name in (gold.column, *gold.raters)),
        *spec.columns,
        *spec.slices,
        *spec.lists,
        *spec.notes,
        *filter(None, [spec.cluster, spec.system, spec.must_pass]),
    ]
    reader.nested = add_nested_columns(table, [*map(reader.source, named)])
    hints = {gold.column: "Give its criterion a 'gold'." for gold in golds} | dict.fromkeys(
        ["id", "gold"], "Map it under 'columns'."
    )
    for name in [*named, *(column.partition(".")[0] for column in spec.images)]:
        if labelled or reader.source(name) not in reader.label_columns:
            table.require(reader.source(name), hints.get(name, ""))
    for column in [*spec.slices, *filter(None, [spec.system])]:
        _unify_spellings([cells for _, cells in table.rows], reader.source(column))
    items: dict[str, tuple[int, Item, list[_Labels]]] = {}
    for number, cells in table.rows:
        try:
            item, labels = reader.item(without_nan(cells))
        except DataError as error:
            raise table.error(number, str(error)) from None
        if item.id in items:
            raise table.error(number, f"duplicate id '{item.id}', first used on {table.place(items[item.id][0])}")
        items[item.id] = number, item, labels
    columns = tuple(sorted({name for _, item, _ in items.values() for name in item.fields}))
    in_order = [items[item_id][1:] for item_id in sorted(items)]
    return [
        tuple(replace(item, columns=columns, gold=labels[n][0], ratings=labels[n][1]) for item, labels in in_order)
        for n in range(len(golds))
    ]


def _unify_spellings(rows: list[dict[str, Any]], column: str) -> None:
    """`Merge` and `merge` are one slice, under the spelling that most rows use."""
    texts = [row for row in rows if isinstance(row.get(column), str)]
    uses = Counter(row[column] for row in texts)
    usual = {column_key(text): text for text in sorted(uses, key=lambda text: (uses[text], text))}
    for row in texts:
        row[column] = usual[column_key(row[column])]


@dataclass
class _ItemReader:
    spec: DatasetSpec
    golds: Sequence[Gold]
    renamed: dict[str, str]
    labelled: bool
    images: dict[Path, tuple[Image, ...]] = field(default_factory=dict)

    nested: Sequence[str] = ()
    """The columns that were found by a dotted path."""

    def __post_init__(self) -> None:
        spec, graded = self.spec, [name for gold in self.golds for name in (gold.column, *gold.raters)]
        labels = self.label_columns = set(
            map(self.source, ["gold", *graded, *spec.notes, *filter(None, [spec.must_pass])])
        )
        aliases = {name for name, source in self.renamed.items() if source in labels}
        # A flip would not reach a candidate under its old name.
        old_names = {source for name, source in self.renamed.items() if name != "id"} - set(self.renamed)
        self.hidden = {"gold"} | labels | aliases | old_names
        self._readers = [
            GoldReader(gold.task, spec.gold_values if gold.values is None else gold.values) for gold in self.golds
        ]

    def source(self, name: str) -> str:
        return self.renamed.get(column_key(name), column_key(name))

    def target(self, column: str) -> str:
        key = column_key(column)
        new_names = (name for name, source in self.renamed.items() if source == key)
        return key if key in self.renamed else next(new_names, key)

    def item(self, cells: dict[str, Any]) -> tuple[Item, list[_Labels]]:
        for path in self.hidden.intersection(self.nested):
            remove_nested(cells, path)
        row = cells | {name: cells.get(source) for name, source in self.renamed.items()}
        if is_blank(row.get("id")):
            raise DataError("the id is blank")
        row["id"] = item_id = cell_text(row["id"])
        try:
            labels = [self._labels(row, *pair) for pair in zip(self.golds, self._readers, strict=True)]
            return Item(
                id=item_id,
                gold=math.nan,
                cluster=cell_text(self._filled(row, self.spec.cluster)) if self.spec.cluster else item_id,
                slices={name: self._slice(row.get(column_key(name))) for name in self.spec.slices},
                must_pass=self._marked(row, self.spec.must_pass) if self.spec.must_pass else False,
                system=cell_text(self._filled(row, self.spec.system)) if self.spec.system else None,
                fields=self._fields(row),
                notes={name: row.get(column_key(name)) for name in self.spec.notes},
            ), labels
        except DataError as error:
            raise DataError(f"item '{item_id}': {error}") from None

    def _filled(self, row: dict[str, Any], column: str) -> object:
        if is_blank(cell := row.get(column_key(column))):
            raise DataError(f"{column} is blank")
        return cell

    def _labels(self, row: dict[str, Any], gold: Gold, reader: GoldReader) -> _Labels:
        def read(column: str) -> float:
            return reader.read(self._filled(row, column), column, self.source(column))

        value = read(gold.column) if self.labelled else math.nan
        return value, tuple(math.nan if is_blank(row.get(column_key(rater))) else read(rater) for rater in gold.raters)

    def _marked(self, row: dict[str, Any], column: str) -> bool:
        cell = row.get(column_key(column))
        if (marked := False if is_blank(cell) else _MARKS.get(label_key(cell))) is None:
            raise DataError(f"{column} is {excerpt(cell)}, and must be true, false, yes, no, 1, 0, x or blank")
        return marked

    def _slice(self, cell: object) -> str:
        return BLANK_SLICE if is_blank(cell) else cell_text(cell)

    def _fields(self, row: dict[str, Any]) -> dict[str, Any]:
        fields = {name: cell for name, cell in row.items() if name not in self.hidden}
        for column, separator in self.spec.lists.items():
            fields[self.target(column)] = as_list(fields.get(self.target(column)), separator)
        for column in self.spec.images:
            name, _, part = column.partition(".")
            name = self.target(name)
            if not part:
                fields[name] = self._frames(fields.get(name), column)
            elif isinstance(fields.get(name), dict):
                fields[name] = fields[name] | {part: self._frames(fields[name].get(part), column)}
            else:
                raise DataError(f"{name} is not an object, so it has no image '{part}'")
        return fields

    def _frames(self, cell: object, column: str) -> tuple[Image, ...]:
        if not (names := as_list(cell)) or any(map(is_blank, names)):
            raise DataError(f"{column} names no image")
        # Spreadsheets made on Windows part folders with backslashes.
        paths = [self.spec.path.parent / str(name).replace("\\", "/") for name in names]
        try:
            self.images.update({path: read_frames(path, self.spec.frames) for path in paths if path not in self.images})
        except (DataError, OSError, ValueError) as error:
            raise DataError(f"the image in {column}: {error}") from None
        return tuple(frame for path in paths for frame in self.images[path])
