"""A labelled file that no suite describes yet: its columns, nested ones included, and what they hold."""

import re
import shlex
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from judgetests.base.errors import DataError
from judgetests.base.wording import excerpt, short_path, some
from judgetests.data import frames, video
from judgetests.data.cells import cell_text, column_key, is_blank, parsed
from judgetests.data.formats import read_source
from judgetests.data.formats.json_files import WhichRowsError
from judgetests.data.media import held_bytes
from judgetests.data.nested import add_nested_columns, value_at
from judgetests.data.reshaping.selection import selected
from judgetests.data.tables import NoColumnError, Table
from judgetests.suite.dataset_spec import DatasetSpec
from judgetests.tasks.scale import label_key

ROWS_SAMPLED, MOST_LEVELS, MOST_PATHS = 200, 4, 200
_OF_A_VALUE = {"bytes", "role", "from"}
"""The keys of a picture, or of a turn in a chat."""
_SPLITS = {"train", "test", "dev", "val", "valid", "validation"}


@dataclass(frozen=True)
class Survey:
    source: DatasetSpec
    table: Table
    nested: Sequence[str]
    """The dotted paths that lead to a value or an object."""
    other_rows: Sequence[str] = ()
    """Other sheets or lists that may hold the items, as `rows` would name them."""
    missing: frozenset[str | float] = frozenset()
    """The `label_key`s of the cells that stand for no label."""
    _texts: dict[str, list[str]] = field(default_factory=dict, init=False)

    @classmethod
    def of(cls, source: DatasetSpec, given: Sequence[str], usual: Sequence[str]) -> "Survey":
        """The header is found by the columns that were `given`, or else by `usual` names, or else by its width."""
        try:
            table = read_source(source, given or usual)
        except WhichRowsError as error:
            if source.rows:
                raise
            if place := _plainly_the_rows(error.lists):
                return cls.of(source.model_copy(update={"rows": place}), given, usual)
            table = read_source(source, [*given, *usual])  # The given columns may be a level further down.
        except NoColumnError:
            table = read_source(source, ())
        paths = {path: None for _, cells in table.rows[:ROWS_SAMPLED] for path in _paths_in(cells)}
        paths = {path: None for path in paths if path.partition(".")[0] not in table.private - {"predicted"}}
        paths = {path: None for path in paths if not _leaves_entries_out(path, table)}
        nested = add_nested_columns(table, [*[*paths][:MOST_PATHS], *map(column_key, given)])
        return cls(source, table, [*filter(table.has, nested)])

    def narrowed(self, needed: Sequence[str], labels: Sequence[str]) -> "Survey":
        """To the rows that `where` picks. N/A and the like are no labels, unless they are among these `labels`."""
        for name in needed:
            self.table.require(name, self.where_else())
        table = selected(self.table, self.source.where or {})
        return replace(self, table=table, missing=self.source.missing_labels(labels))

    @cached_property
    def columns(self) -> list[str]:
        """Those of the file first."""
        return [*sorted(self.table.columns - set(self.nested)), *self.nested]

    def error(self, problem: str) -> DataError:
        return DataError(f"{short_path(self.table.path)}: {problem}")

    def listing(self) -> str:
        """Sentences on what the file offers, for an error that asks for a column."""
        names = [path for name in self.columns if not self.parts_of(name) for path in self.listed_paths(name) or [name]]
        names = [name if len(name) < 100 else excerpt(name) for name in names]
        return f"It has {some(names, 24)}. {self.where_else()}".strip()

    def where_else(self) -> str:
        flags = " or ".join(f"--rows {shlex.quote(place)}" for place in self.other_rows[:6])
        return flags and f"If the items are elsewhere in the file, give {flags}."

    def texts(self, column: str) -> Sequence[str]:
        if column not in self._texts:
            cells = (cells.get(column) for _, cells in self.table.rows)
            self._texts[column] = ["" if is_blank(cell) else cell_text(cell) for cell in cells]
        return self._texts[column]

    def labels(self, *columns: str) -> Counter[str | float]:
        return Counter(map(label_key, self.written(*columns)))

    def written(self, *columns: str) -> list[str]:
        return [text for text in self.filled(*columns) if label_key(text) not in self.missing]

    def filled(self, *columns: str) -> list[str]:
        """The filled cells of these columns, and the values of those that are lists."""
        held = (parsed(cells.get(column)) for _, cells in self.table.rows for column in columns)
        values = (value for cell in held for value in (cell if isinstance(cell, list) else [cell]))
        return [cell_text(value) for value in values if not is_blank(value)]

    def identify(self, *columns: str) -> bool:
        keys = set(zip(*map(self.texts, columns), strict=True)) - {("",) * len(columns)}
        return len(keys) == len(self.table.rows)

    def parts_of(self, column: str) -> dict[str, str]:
        """If it holds objects: each key, to its path."""
        found = {path.removeprefix(f"{column}."): path for path in self.nested if path.startswith(f"{column}.")}
        return {key: path for key, path in found.items() if "." not in key}

    def holds_lists(self, column: str) -> bool:
        return any(isinstance(cell, list) for cell in self._sample(column))

    def listed_objects(self, column: str) -> list[dict[str, Any]]:
        """Where it holds lists of objects, other than a chat's turns or pictures: some of those."""
        entries = (one for cell in self._sample(column) if isinstance(cell, list) for one in cell)
        return [one for one in entries if isinstance(one, dict) and not one.keys() & _OF_A_VALUE]

    def listed_paths(self, column: str) -> list[str]:
        return [f"{column}.*.{key}" for entry in self.listed_objects(column)[:1] for key in entry]

    def holds_short_texts(self, column: str, longest: int = 40) -> bool:
        are_plain = not any(isinstance(cell, dict | list | bytes) for cell in self._sample(column))
        return are_plain and all(len(text) <= longest for text in self.texts(column))

    def pictures_in(self, column: str) -> str | None:
        """Whether it holds a "still" image on each row, or "moving" ones: a video or a folder of frames."""
        values = [one for cell in self._sample(column) for one in (cell if isinstance(cell, list) else [cell])]
        kinds = {self._kind_of(value) for value in values}
        return None if not kinds or None in kinds else "moving" if "moving" in kinds else "still"

    def _kind_of(self, value: object) -> str | None:
        name = value.get("path") if isinstance(value, dict) else value
        suffix = Path(name[-20:]).suffix.lower() if isinstance(name, str) and "://" not in name else ""
        if suffix in video.SUFFIXES:
            return "moving"
        if suffix in frames.SUFFIXES or held_bytes(value) is not None:
            return "still"
        if isinstance(name, str) and re.fullmatch(r"[\w./\\ -]{0,200}\w/?", name, re.A):
            folder = self.table.rows[0][0].path.parent / name.replace("\\", "/")
            return "moving" if any(file.suffix.lower() in frames.SUFFIXES for file in folder.glob("*")) else None
        return None

    def _sample(self, column: str) -> list[Any]:
        cells = (cells.get(column) for _, cells in self.table.rows[:ROWS_SAMPLED])
        return [parsed(cell) for cell in cells if not is_blank(cell)]


def _plainly_the_rows(lists: Mapping[str, int]) -> str | None:
    """The only list, or by far the longest, unless it is one split of several."""
    sizes, place = [*lists.values(), 0], next(iter(lists), None)
    return place if len(lists) == 1 or (lists and sizes[0] > 3 * sizes[1] and not _SPLITS & lists.keys()) else None


def _leaves_entries_out(path: str, table: Table) -> bool:
    """Whether it takes the only entry of a list that is longer on other rows."""
    column, is_an_entrys, _ = path.partition(".0.")
    seconds = (value_at(cells, f"{column}.1") for _, cells in table.rows[:ROWS_SAMPLED])
    return bool(is_an_entrys) and any(seconds)


def _paths_in(holder: Mapping[str, Any], above: str = "", levels: int = MOST_LEVELS) -> Iterator[str]:
    """Into objects, and into a list of one object. A chat, a picture and a list of labels are values."""
    for name, cell in holder.items():
        path, cell = f"{above}{column_key(str(name))}", parsed(cell)
        yield from [path] if above else ()
        if isinstance(cell, list) and len(cell) == 1 and isinstance(cell[0], dict):
            path, cell = f"{path}.0", cell[0]
        if isinstance(cell, dict) and levels and not cell.keys() & _OF_A_VALUE:
            yield from _paths_in(cell, f"{path}.", levels - 1)
