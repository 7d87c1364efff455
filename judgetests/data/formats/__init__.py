"""Any supported file, or a set of shards, as a table."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from judgetests.base.errors import DataError
from judgetests.base.text_files import suffix_of
from judgetests.base.wording import short_path
from judgetests.data.cells import is_blank
from judgetests.data.formats import label_studio
from judgetests.data.formats.grids import delimited_rows, workbook_rows
from judgetests.data.formats.json_files import SUFFIXES, json_rows, rows_within
from judgetests.data.formats.wanted import Wanted
from judgetests.data.tables import NoRowsError, Rows, Table, numbered
from judgetests.suite.tables import TableSpec


def read_source(source: TableSpec, columns: Sequence[str]) -> Table:
    """`columns` are some of those that the table should have. They show where its header is."""
    wanted = Wanted(tuple(columns), source.rows_at, source.encoding, source.quoting, source.header)
    if source.records is not None:
        return _table(source.path, numbered(source.path, source.records), wanted)
    return _table(source.path, (row for file in source.files() for row in _rows(file, wanted)), wanted)


def read_table(path: Path, *, id_column: str, encoding: str | None = None) -> Table:
    """In CSV and .xlsx files the header is the first row that names `id_column`."""
    wanted = Wanted((id_column,), encoding=encoding)
    return _table(path, _rows(path, wanted), wanted)


def _rows(path: Path, wanted: Wanted) -> Rows:
    reader = _READERS.get(suffix_of(path), delimited_rows if wanted.header else None)
    if reader is None:
        raise DataError(
            f"{short_path(path)}: the name must end in one of {', '.join(_READERS)}, and then perhaps .gz. "
            "For text that has a row on each line and no header, name its columns: header: [query, _, passage, gold]"
        )
    if wanted.header and reader not in (delimited_rows, workbook_rows):
        raise DataError(f"{short_path(path)}: this format names its own columns, so leave 'header' out")
    if wanted.rows and reader is delimited_rows:
        raise DataError(f"{short_path(path)}: 'rows' names a place in JSON or a sheet, and this file has neither")
    return reader(path, wanted)


def _table(path: Path, found: Rows, wanted: Wanted) -> Table:
    rows = [row for row in found if not all(map(is_blank, row[1].values()))]
    if not rows:
        problem = "the file is empty: it has no rows" if path.is_file() and not wanted.rows else "there are no rows"
        raise NoRowsError(". ".join([f"{short_path(path)}: {problem}", *wanted.remarks]))
    return replace(label_studio.unpacked(Table(path, rows), wanted), remarks=tuple(wanted.remarks))


def _parquet_rows(path: Path, wanted: Wanted) -> Rows:
    from judgetests.data.formats.parquet import parquet_records  # pyarrow is slow to import.

    rows = numbered(path, parquet_records(path))
    return rows_within(rows, wanted.rows, wanted) if wanted.rows else rows


_READERS: dict[str, Callable[[Path, Wanted], Rows]] = dict.fromkeys(SUFFIXES, json_rows) | {
    ".csv": delimited_rows,
    ".tsv": delimited_rows,
    ".xlsx": workbook_rows,
    ".parquet": _parquet_rows,
}
