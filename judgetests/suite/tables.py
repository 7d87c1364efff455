"""Where a suite's rows come from: a file, or the rows themselves."""

import glob
import io
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, PlainValidator, PrivateAttr, ValidationInfo, model_validator

from judgetests.base.binary import Binary
from judgetests.base.errors import DataError
from judgetests.base.hashing import digest, file_digest
from judgetests.base.wording import excerpt, short_path
from judgetests.suite.fields import Encoding, Spec, SuitePath, problem_at

UNUSED = "_"
"""In a `header`, the name of a column to leave out."""
Value = str | int | float | bool | None


def _records(rows: Any) -> tuple[Any, ...] | str:
    if isinstance(rows, str):
        return rows
    if hasattr(rows, "iloc"):  # pandas. An index that has a name is a column too.
        rows = rows.reset_index(drop=set(rows.index.names) <= {None, *rows.columns}).to_dict("records")
    for method in ("to_dicts", "to_pylist"):  # Polars and Arrow.
        rows = getattr(rows, method)() if hasattr(rows, method) else rows
    if isinstance(rows, bytes | Mapping) or not isinstance(rows, Iterable):
        raise ValueError(f"expected a list of rows, not {excerpt(rows)}. A file goes under 'path'")
    return tuple(map(_plain, rows))


def _plain(value: Any) -> Any:
    """A copy that holds what a file's rows would, in place of NumPy's arrays and numbers."""
    if isinstance(value, Mapping):
        return {str(name): _plain(part) for name, part in value.items()}
    if hasattr(value, "getbands"):  # A picture, as a Hugging Face dataset hands it over.
        kept = value.mode in ("1", "L", "LA", "P", "RGB", "RGBA", "I;16")
        picture, file = value if kept else value.convert("RGB"), io.BytesIO()
        picture.save(file, "png", exif=value.getexif())
        value = file.getvalue()
    if isinstance(value, bytes):
        return Binary(value)
    value = value.tolist() if hasattr(value, "tolist") else value
    return [_plain(part) for part in value] if isinstance(value, list | tuple) else value


def _values(written: Any) -> tuple[Value, ...]:
    values = tuple(written) if isinstance(written, list | tuple) else (written,)
    if not values or not all(isinstance(value, Value) for value in values):
        raise ValueError("give a value, or a list of the values to keep")
    return values


def _column_names(written: Any) -> str | tuple[str, ...]:
    names = written if isinstance(written, list | tuple) else [written]
    if not names or not all(isinstance(name, str | int) for name in names):
        raise ValueError(f"expected a column's name, not {excerpt(written)}")
    return str(names[0]) if len(names) == 1 else tuple(map(str, names))


_Rows = Annotated[tuple[Any, ...] | str, PlainValidator(_records, json_schema_input_type=list[dict[str, Any]] | str)]
Values = Annotated[tuple[Value, ...], PlainValidator(_values, json_schema_input_type=Value | list[Value])]
_Names = Annotated[str | tuple[str, ...], BeforeValidator(_column_names, str | int | list[str])]


class TableSpec(Spec):
    path: SuitePath
    """A file, or a pattern of shards such as data/test-*.parquet."""
    rows: _Rows | None = None
    """Where the list of rows is inside the file, or a workbook's sheet. Or the rows themselves, in place of `path`."""
    columns: dict[str, _Names] = Field(default_factory=dict)
    """The name that the suite uses, to the file's column. An id may be a list of columns."""
    where: dict[str, Values] | None = None
    """Only the rows with this value in a column, or one of a list."""
    header: Annotated[tuple[str, ...], Field(min_length=2)] | None = None
    """The names of the columns, for a file that has none. A column named _ is left out."""
    encoding: Encoding | None = None
    """Of a text file, where it cannot be told."""
    quoting: bool | None = None
    """Whether a CSV or TSV file puts cells in quotes, where that cannot be told."""

    _files: tuple[Path, ...] = PrivateAttr(())
    _find_media: Callable[[Path], Path] | None = PrivateAttr(None)

    @model_validator(mode="before")
    @classmethod
    def _rows_are_in_the_suite(cls, keys: Any, info: ValidationInfo) -> Any:
        if not isinstance(keys, dict) or keys.get("rows") is None:
            return keys
        if isinstance(keys["rows"], str):
            if "path" not in keys:
                raise problem_at("rows", "this names a place inside a file. The file goes under 'path'")
            return keys
        if "path" in keys:
            raise problem_at("rows", "give 'path' or the rows themselves, not both")
        return keys | {"path": (info.context or {}).get("suite", "rows")}

    @model_validator(mode="after")
    def _only_an_id_has_several_columns(self) -> Self:
        for name in self.columns.keys() - self.renames.keys():
            if name.strip().lower() != "id":
                raise problem_at("columns", f"'{name}' is one column. Only an id may be made of several")
        return self

    @model_validator(mode="after")
    def _a_header_names_a_files_columns(self) -> Self:
        if self.header and self.records is not None:
            raise problem_at("header", "this is for a file, and these rows name their own columns")
        if self.header and set(self.header) <= {UNUSED, ""}:
            raise problem_at("header", "name at least one column")
        return self

    @property
    def records(self) -> tuple[Any, ...] | None:
        return None if isinstance(self.rows, str) else self.rows

    @property
    def rows_at(self) -> str | None:
        return self.rows if isinstance(self.rows, str) else None

    @property
    def renames(self) -> dict[str, str]:
        return {name: source for name, source in self.columns.items() if isinstance(source, str)}

    @property
    def id_columns(self) -> tuple[str, ...]:
        """The columns that the suite names as its id, if any."""
        named = next((source for name, source in self.columns.items() if name.strip().lower() == "id"), ())
        return (named,) if isinstance(named, str) else named

    @property
    def shards(self) -> tuple[Path, str] | None:
        """The folder and the pattern within it, if `path` is one."""
        folder = next(above for above in (self.path, *self.path.parents) if above.exists())
        pattern = self.path.relative_to(folder).as_posix()
        return (folder, pattern) if re.search(r"[*?]|\[.+]", pattern) else None

    @property
    def is_missing(self) -> bool:
        return self.records is None and not (self._files or self.path.exists() or self.shard_files())

    def files(self) -> Sequence[Path]:
        if self._files or self.shards is None:
            return list(self._files or [self.path])
        files = self.shard_files()
        if not files:
            raise DataError(f"{short_path(self.path)}: no file matches this pattern")
        return files

    def shard_files(self) -> list[Path]:
        folder, pattern = self.shards or (self.path.parent, glob.escape(self.path.name))
        found = sorted(folder / name for name in glob.glob(pattern, root_dir=folder, recursive=True))  # noqa: PTH207
        return [path for path in found if not path.is_dir()]

    def with_files(self, files: Sequence[Path], find_media: Callable[[Path], Path]) -> Self:
        """With other versions of its files, and of the images and videos that those name."""
        other = self.model_copy()
        other._files, other._find_media = tuple(files), find_media
        return other

    def find_media(self, path: Path) -> Path:
        return self._find_media(path) if self._find_media else path

    def content_digest(self) -> str:
        contents = [*map(file_digest, self.files())] if self.records is None else [digest(self.rows)]
        is_one_whole_file = len(contents) == 1 and not (self.where or self.rows_at)
        return (contents[0] if is_one_whole_file else digest(contents, self.where, self.rows_at))[:16]
