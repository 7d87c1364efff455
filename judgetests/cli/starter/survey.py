"""A labelled file that no suite describes yet: its columns, nested ones included, and what they hold."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any

from judgetests.base.errors import DataError
from judgetests.base.text_files import suffix_of
from judgetests.base.wording import count
from judgetests.cli.starter.asking import Choice, UnclearError
from judgetests.data import frames, video
from judgetests.data.cells import cell_text, column_key, is_blank, parsed
from judgetests.data.formats import read_source
from judgetests.data.formats.grids import sheet_names
from judgetests.data.formats.json_files import PARENT, WhichRowsError
from judgetests.data.media import held_bytes
from judgetests.data.nested import add_nested_columns
from judgetests.data.reshaping.selection import selected
from judgetests.data.tables import NoColumnError, Table
from judgetests.prompts.transcripts import transcript
from judgetests.suite.dataset_spec import DatasetSpec
from judgetests.tasks.scale import label_key

CELLS_SAMPLED, MOST_LEVELS, MOST_KEYS, LONGEST_LABEL = 200, 4, 50, 40
_KEYS_OF_A_VALUE = {"bytes", "role", "from", "speaker"}
"""An object with one of these is a picture or a turn in a chat, and not a set of columns."""
_LABEL_STUDIOS_RECORDS = {"data", "meta", "annotations", "predictions"}


@dataclass(frozen=True)
class Survey:
    source: DatasetSpec
    table: Table
    columns: Sequence[str]
    """In the file's order. An object's place is taken by the dotted paths to its values."""
    missing: frozenset[str | float]
    """The `label_key`s of the cells that stand for no label."""
    _texts: dict[str, list[str]] = field(default_factory=dict, init=False)

    @classmethod
    def read(cls, source: DatasetSpec, named: Sequence[str], usual: Sequence[str], labels: Sequence[str]) -> "Survey":
        """The header is found by the `named` and `usual` columns. N/A is no label, unless it is among `labels`."""
        source, table = _read_rows(source, [*named, *usual])
        skipped = table.private & _LABEL_STUDIOS_RECORDS
        names = dict.fromkeys(name for _, cells in table.rows for name in cells if name not in skipped)
        columns = [path for name in names for path in _paths(name, [cells.get(name) for _, cells in table.rows])]
        add_nested_columns(table, [*columns, *map(column_key, named)])
        return cls(source, selected(table, source.where or {}), columns, source.missing_labels(labels))

    def within(self, column: str) -> list[str]:
        """The column itself, or the paths into it if it holds objects."""
        return [path for path in self.columns if f"{path}.".startswith(f"{column}.")] or [column]

    def outermost(self, path: str) -> str:
        """The file's column that a path starts at."""
        start = path.partition(".")[0]
        return start if self.table.has(start) else path

    def inner_lists(self) -> list[Choice]:
        """The lists of objects within the rows, whose entries may be the real items."""
        suffix = suffix_of(self.source.path)
        splits = [re.split(r"\.[*0]\.", path) for path in self.columns if not path.startswith(f"{PARENT}.")]
        lists = dict.fromkeys(parts[0] for parts in splits if parts[1:] and suffix not in (".csv", ".tsv", ".xlsx"))
        in_every_row = [name for name in lists if all(self.outermost(name) in cells for _, cells in self.table.rows)]
        start = f"{self.source.rows}.*." if self.source.rows else "*." if suffix == ".json" else ""
        return [Choice("rows", start + name, f"each entry of '{name}' is an item") for name in in_every_row]

    def texts(self, column: str) -> Sequence[str]:
        if column not in self._texts:
            cells = (cells.get(column) for _, cells in self.table.rows)
            self._texts[column] = ["" if is_blank(cell) else cell_text(cell) for cell in cells]
        return self._texts[column]

    def count_distinct(self, *columns: str) -> int:
        return len(set(zip(*map(self.texts, columns), strict=True)))

    def never_repeat(self, *columns: str) -> bool:
        return self.count_distinct(*columns) == len(self.table.rows)

    def filled(self, *columns: str) -> Counter[str]:
        """How often each value occurs in these columns, counting each entry of a list."""
        cells = (parsed(cells.get(column)) for _, cells in self.table.rows for column in columns)
        return Counter(cell_text(value) for cell in cells for value in _entries(cell) if not is_blank(value))

    def labels(self, *columns: str) -> dict[str | float, str]:
        """Each label's key, to the spelling that most rows use."""
        spellings = {label_key(text): text for text, _ in reversed(self.filled(*columns).most_common())}
        return {key: text for key, text in spellings.items() if key not in self.missing}

    def sample_values(self, column: str) -> str:
        texts = self.texts(column)
        different = [*dict.fromkeys(filter(None, texts))]
        shown = [" ".join(text[:30].split()) + ("..." if text[30:] else "") for text in different[:3]]
        return f"{' | '.join(shown)} ({len(different):,} different in {count(len(texts), 'row')})".lstrip()

    def holds_lists(self, column: str) -> bool:
        return any(isinstance(cell, list) for cell in self._sample(column))

    def holds_several_texts(self, column: str) -> bool:
        return any(sum(isinstance(entry, str) for entry in _entries(cell)) > 1 for cell in self._sample(column))

    def holds_prose(self, column: str) -> bool:
        values = (cell_text(value) for cell in self._sample(column) for value in _entries(cell))
        return any(len(text) > LONGEST_LABEL or text.count(" ") > 1 for text in values)

    def holds_transcripts(self, column: str) -> bool:
        return any(transcript(cell, str) is not None for cell in self._sample(column))

    def pictures_in(self, column: str) -> set[str | None]:
        """What its cells hold: "image", "frames" for a video, animation or folder, or None for anything else."""
        return {self._picture_kind(value) for cell in self._sample(column) for value in _entries(cell)} or {None}

    def _picture_kind(self, value: object) -> str | None:
        name = value.get("path") if isinstance(value, dict) else value
        suffix = Path(name[-20:]).suffix.lower() if isinstance(name, str) and "://" not in name else ""
        if suffix in (*video.SUFFIXES, ".gif", ".webp"):
            return "frames"
        if suffix in frames.SUFFIXES or held_bytes(value) is not None:
            return "image"
        if isinstance(name, str) and re.fullmatch(r"[\w./\\ -]{0,200}\w/?", name, re.A):
            folder = (self.source.media_root or self.table.rows[0][0].path.parent) / name.replace("\\", "/")
            return "frames" if any(file.suffix.lower() in frames.SUFFIXES for file in folder.glob("*")) else None
        return None

    def _sample(self, column: str) -> list[Any]:
        cells = (cells.get(column) for _, cells in self.table.rows)
        return [*islice((parsed(cell) for cell in cells if not is_blank(cell)), CELLS_SAMPLED)]


def _read_rows(source: DatasetSpec, headings: Sequence[str]) -> tuple[DatasetSpec, Table]:
    """Also returns `source`, with its `rows` filled in if the file is a document with just one list."""
    sheets = sheet_names(source.files()[0]) if suffix_of(source.path) == ".xlsx" and not source.rows else []
    if len(sheets) > 1:
        raise UnclearError("which sheet holds the items?", [Choice("rows", name, "this sheet") for name in sheets])
    try:
        return source, read_source(source, headings)
    except WhichRowsError as error:
        if source.rows or not error.lists:
            raise
        if len(error.lists) == 1:
            return _read_rows(source.model_copy(update={"rows": next(iter(error.lists))}), headings)
        choices = [Choice("rows", place, f"its {count(size, 'row')}") for place, size in error.lists.items()]
        raise UnclearError("which list holds the items?", choices[:MOST_KEYS]) from None
    except NoColumnError:
        return source, read_source(source, ())
    except DataError as error:
        if suffix_of(source.path) in (".xlsx", ".parquet") or not source.files()[0].is_file():
            raise
        raise DataError(f"{error}\nIf that asks for encoding or quoting, give --encoding or --quoting.") from None


def _entries(cell: Any) -> list[Any]:
    return cell if isinstance(cell, list) else [cell]


def _paths(path: str, cells: Sequence[Any], levels: int = MOST_LEVELS) -> Iterator[str]:
    """The paths to the values in a column. `0` picks the only entry of a list, and `*` every entry of a longer one."""
    objects, longest_list = [], 0
    for cell in (parsed(cell) for cell in cells if not is_blank(cell)):
        if not all(isinstance(entry, dict) and not entry.keys() & _KEYS_OF_A_VALUE for entry in _entries(cell)):
            yield path
            return
        objects += [{column_key(str(key)): value for key, value in entry.items()} for entry in _entries(cell)]
        longest_list = max(longest_list, len(cell) if isinstance(cell, list) else 0)
    keys = dict.fromkeys(key for entry in objects for key in entry)
    if not (levels and 0 < len(keys) <= MOST_KEYS):
        yield path
        return
    step = {0: "", 1: ".0"}.get(longest_list, ".*")
    for key in keys:
        yield from _paths(f"{path}{step}.{key}", [entry.get(key) for entry in objects], levels - 1)
