"""From a table's rows to items, as a suite's dataset entry describes them."""

import math
from collections import Counter
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from judgetests.base.errors import DataError
from judgetests.base.wording import excerpt
from judgetests.data.frames import read_frames
from judgetests.data.gold import GoldReader
from judgetests.data.images import Image
from judgetests.data.items import Item
from judgetests.data.lists import as_list
from judgetests.data.tables import cell_text, column_key, is_blank, read_source, without_nan
from judgetests.suite.schema import DatasetSpec
from judgetests.tasks.scale import label_key
from judgetests.tasks.task import Task

BLANK_SLICE = "(blank)"
_MARKS = dict.fromkeys(["true", "yes", "y", "x", 1.0], True) | dict.fromkeys(["false", "no", "n", 0.0], False)


def load_unlabelled(like: DatasetSpec, path: Path, task: Task) -> tuple[Item, ...]:
    """Items laid out like a suite's dataset. They need only the columns that the judge is shown."""
    spec = like.for_file(path).model_copy(update={"cluster": None, "slices": ()})
    return load_dataset(spec, task, labelled=False)


def load_dataset(spec: DatasetSpec, task: Task, *, labelled: bool = True) -> tuple[Item, ...]:
    """Sorted by id, so that the order of a file's rows changes nothing."""
    reader = _ItemReader(spec, task, {column_key(k): column_key(v) for k, v in spec.columns.items()}, labelled)
    table = read_source(spec, id_column=reader.source("id"))
    named = [
        "id",
        "gold",
        *spec.columns,
        *spec.slices,
        *spec.lists,
        *spec.raters,
        *spec.notes,
        *filter(None, [spec.cluster, spec.must_pass]),
    ]
    for name in [*named, *(column.partition(".")[0] for column in spec.images)]:
        if labelled or reader.source(name) not in reader.label_columns:
            table.require(reader.source(name), "Map it under 'columns'." if name in ("id", "gold") else "")
    for column in spec.slices:
        _unify_spellings([cells for _, cells in table.rows], reader.source(column))
    items: dict[str, tuple[int, Item]] = {}
    for number, cells in table.rows:
        try:
            item = reader.item(without_nan(cells))
        except DataError as error:
            raise table.error(number, str(error)) from None
        if item.id in items:
            raise table.error(number, f"duplicate id '{item.id}', first used on {table.place(items[item.id][0])}")
        items[item.id] = number, item
    columns = tuple(sorted({name for _, item in items.values() for name in item.fields}))
    return tuple(replace(items[item_id][1], columns=columns) for item_id in sorted(items))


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
    task: Task
    renamed: dict[str, str]
    labelled: bool
    images: dict[Path, tuple[Image, ...]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        labels = self.label_columns = set(
            map(self.source, ["gold", *self.spec.raters, *self.spec.notes, *filter(None, [self.spec.must_pass])])
        )
        aliases = {name for name, source in self.renamed.items() if source in labels}
        # A flip would not reach a candidate under its old name.
        old_names = {source for name, source in self.renamed.items() if name != "id"} - set(self.renamed)
        self.hidden = {"gold"} | labels | aliases | old_names
        self._gold = GoldReader(self.task, self.spec.gold_values)

    def source(self, name: str) -> str:
        return self.renamed.get(column_key(name), column_key(name))

    def target(self, column: str) -> str:
        key = column_key(column)
        new_names = (name for name, source in self.renamed.items() if source == key)
        return key if key in self.renamed else next(new_names, key)

    def item(self, cells: dict[str, Any]) -> Item:
        row = cells | {name: cells.get(source) for name, source in self.renamed.items()}
        if is_blank(row.get("id")):
            raise DataError("the id is blank")
        row["id"] = item_id = cell_text(row["id"])
        try:
            return Item(
                id=item_id,
                gold=self._on_scale(row, "gold") if self.labelled else math.nan,
                cluster=cell_text(self._filled(row, self.spec.cluster)) if self.spec.cluster else item_id,
                slices={name: self._slice(row.get(column_key(name))) for name in self.spec.slices},
                ratings=tuple(
                    math.nan if is_blank(row.get(column_key(rater))) else self._on_scale(row, rater)
                    for rater in self.spec.raters
                ),
                must_pass=self._marked(row, self.spec.must_pass) if self.spec.must_pass else False,
                fields=self._fields(row),
                notes={name: row.get(column_key(name)) for name in self.spec.notes},
            )
        except DataError as error:
            raise DataError(f"item '{item_id}': {error}") from None

    def _filled(self, row: dict[str, Any], column: str) -> object:
        if is_blank(cell := row.get(column_key(column))):
            raise DataError(f"{column} is blank")
        return cell

    def _on_scale(self, row: dict[str, Any], column: str) -> float:
        return self._gold.read(self._filled(row, column), column, self.source(column))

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
