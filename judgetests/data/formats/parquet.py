"""Parquet files, whose cells are the same whether or not pandas is installed."""

import io
from pathlib import Path
from typing import Any

import pyarrow
import pyarrow.parquet

from judgetests.base.binary import with_binaries
from judgetests.base.errors import DataError
from judgetests.base.text_files import read_bytes
from judgetests.base.wording import short_path
from judgetests.data.formats.times import time_cell
from judgetests.data.formats.wanted import MOST_MEGABYTES


def parquet_records(path: Path) -> list[dict[str, Any]]:
    try:
        # Without threads: one that still holds Python's bytes when Python exits aborts the process.
        file = pyarrow.parquet.ParquetFile(io.BytesIO(read_bytes(path, MOST_MEGABYTES)), pre_buffer=False)
        table = file.read(use_threads=False)
    except (pyarrow.ArrowException, OSError) as error:
        raise DataError(f"{short_path(path)}: not a Parquet file: {error}") from None
    columns = []
    for name, column in zip(table.column_names, table.columns, strict=True):
        try:
            cells = [_cell(scalar) for scalar in column] if _holds_times(column.type) else column.to_pylist()
        except (pyarrow.ArrowException, ValueError) as error:
            raise DataError(f"{short_path(path)}: the column '{name}' cannot be read: {error}") from None
        columns.append(with_binaries(cells) if "binary" in str(column.type) else cells)
    names = table.column_names
    return [dict(zip(names, cells)) for cells in zip(*columns, strict=True)]  # noqa: B905 (a keyword is slow)


def _holds_times(kind: pyarrow.DataType) -> bool:
    if isinstance(kind, pyarrow.BaseExtensionType):
        return _holds_times(kind.storage_type)
    if pyarrow.types.is_dictionary(kind):
        return _holds_times(kind.value_type)
    parts = (kind.field(index).type for index in range(kind.num_fields))
    return pyarrow.types.is_temporal(kind) or any(map(_holds_times, parts))


def _cell(scalar: pyarrow.Scalar) -> Any:
    """What `as_py` gives, except for the times in it."""
    if not scalar.is_valid:
        return None
    if pyarrow.types.is_temporal(scalar.type):
        return time_cell(scalar)
    if not _holds_times(scalar.type):
        return scalar.as_py()
    if isinstance(scalar, pyarrow.StructScalar):
        return {name: _cell(part) for name, part in scalar.items()}
    if isinstance(scalar, pyarrow.MapScalar):
        return [(_cell(entry[0]), _cell(entry[1])) for entry in scalar.values]
    if isinstance(scalar, pyarrow.ListScalar):
        return [_cell(part) for part in scalar.values]
    return _cell(scalar.value)  # A dictionary's entry, or what an extension type stores.
