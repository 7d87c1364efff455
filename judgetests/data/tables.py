"""Any supported file as rows that know their place in it."""

import csv
import io
import json
import math
import unicodedata
import zipfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any

from judgetests.base.errors import DataError
from judgetests.base.text_files import read_bytes, read_text
from judgetests.base.wording import count, excerpt, nearest, short_path
from judgetests.data.delimited import QuoteError, plain_rows, quoted_rows
from judgetests.suite.tables import TableSpec

MOST_MEGABYTES = 1024
MOST_CELLS = 20_000_000
HEADER_WITHIN_ROWS = 20

_Rows = Iterator[tuple[int, dict[str, Any]]]


class NoColumnError(DataError):
    pass


@cache
def column_key(name: str) -> str:
    """Columns and slices match whatever their case and the spaces round them."""
    return unicodedata.normalize("NFC", name).strip().casefold()


def is_blank(cell: object) -> bool:
    return cell is None or cell != cell or (isinstance(cell, str) and not cell.strip())


def without_nan(cell: Any) -> Any:
    """pandas writes a missing value as NaN, at any depth."""
    if isinstance(cell, dict):
        return {name: without_nan(part) for name, part in cell.items()}
    if isinstance(cell, list):
        return [without_nan(part) for part in cell]
    if isinstance(cell, tuple):
        return tuple(without_nan(part) for part in cell)
    return "" if isinstance(cell, float) and math.isnan(cell) else cell


def cell_text(cell: object) -> str:
    """An id or category as text. A spreadsheet's 7.0 is "7", and the text "007" stays as it is."""
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    return str(cell).lower() if isinstance(cell, bool) else str(cell).strip()


@dataclass(frozen=True)
class Table:
    path: Path
    rows: Sequence[tuple[int, dict[str, Any]]]
    """Each row's number in the file, and its cells by `column_key`."""

    @property
    def columns(self) -> set[str]:
        return {name for _, cells in self.rows for name in cells}

    def error(self, number: int, problem: str) -> DataError:
        return _error(self.path, number, problem)

    def place(self, number: int) -> str:
        return _place(self.path, number)

    def require(self, column: str, hint: str = "") -> None:
        if not any(column_key(column) in cells for _, cells in self.rows):
            raise _no_column(self.path, column, self.columns, hint)


def read_source(source: TableSpec, *, id_column: str) -> Table:
    if source.rows is None:
        return read_table(source.path, id_column=id_column, encoding=source.encoding)
    return _table(
        source.path, ((number, _by_key(source.path, number, row)) for number, row in enumerate(source.rows, 1))
    )


def read_table(path: Path, *, id_column: str | Sequence[str], encoding: str | None = None) -> Table:
    """In CSV and .xlsx files the header is the first row that names `id_column`, or one of several."""
    marks = [column_key(name) for name in ([id_column] if isinstance(id_column, str) else id_column)]
    readers = {
        ".jsonl": _json_lines,
        ".ndjson": _json_lines,
        ".json": _json_array,
        ".csv": _delimited,
        ".tsv": _delimited,
        ".xlsx": _workbook,
        ".parquet": _parquet,
    }
    if (reader := readers.get(path.suffix.lower())) is None:
        raise DataError(f"{short_path(path)}: the name must end in one of {', '.join(readers)}")
    return _table(path, reader(path, marks, encoding))


def _table(path: Path, found: _Rows) -> Table:
    rows = [(number, cells) for number, cells in found if not all(map(is_blank, cells.values()))]
    if not rows:
        raise DataError(f"{short_path(path)}: {'the file is empty: it has' if path.is_file() else 'there are'} no rows")
    return Table(path, rows)


def _place(path: Path, number: int) -> str:
    return f"{'line' if path.suffix.lower() in ('.jsonl', '.ndjson', '.csv', '.tsv') else 'row'} {number}"


def _error(path: Path, number: int, problem: str) -> DataError:
    return DataError(f"{short_path(path)}, {_place(path, number)}: {problem}")


def _no_column(path: Path, column: str, columns: Iterable[str], hint: str) -> DataError:
    return NoColumnError(
        f"{short_path(path)}: there is no column '{column}'. {nearest(column, columns)} {hint}".strip()
    )


def _by_key(path: Path, number: int, record: object) -> dict[str, Any]:
    if not isinstance(record, dict):
        raise _error(path, number, f"expected an object with columns, not {excerpt(record)}")
    cells = {column_key(name): cell for name, cell in record.items()}
    if len(cells) < len(record):
        _refuse_repeats(path, number, [column_key(name) for name in record])
    return cells


def _refuse_repeats(path: Path, number: int, names: Sequence[str]) -> None:
    for name in filter(None, names):
        if names.count(name) > 1:
            raise _error(path, number, f"the column '{name}' is given twice")


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    record = dict(pairs)
    if len(record) < len(pairs):
        names = [name for name, _ in pairs]
        raise ValueError(f"the key '{max(names, key=names.count)}' is given twice")
    return record


_JSON = json.JSONDecoder(object_pairs_hook=_without_repeats)


def _json_lines(path: Path, marks: Sequence[str], encoding: str | None) -> _Rows:
    for number, line in enumerate(read_text(path, MOST_MEGABYTES, encoding).split("\n"), 1):
        try:
            if line.strip():
                yield number, _by_key(path, number, _JSON.decode(line))
        except (ValueError, RecursionError) as error:
            raise _error(path, number, f"not valid JSON: {getattr(error, 'msg', error)}") from None


def _json_array(path: Path, marks: Sequence[str], encoding: str | None) -> _Rows:
    try:
        records = _JSON.decode(read_text(path, MOST_MEGABYTES, encoding).strip() or "[]")
    except (ValueError, RecursionError) as error:
        raise DataError(f"{short_path(path)}: not valid JSON: {error}") from None
    if not isinstance(records, list):
        raise DataError(f"{short_path(path)}: expected a list of objects, one for each row")
    return ((number, _by_key(path, number, record)) for number, record in enumerate(records, 1))


def _parquet(path: Path, marks: Sequence[str], encoding: str | None) -> _Rows:
    import pyarrow.parquet

    try:
        table = pyarrow.parquet.ParquetFile(io.BytesIO(read_bytes(path, MOST_MEGABYTES))).read()
    except (pyarrow.ArrowException, OSError) as error:
        raise DataError(f"{short_path(path)}: not a Parquet file: {error}") from None
    return ((number, _by_key(path, number, record)) for number, record in enumerate(table.to_pylist(), 1))


def _workbook(path: Path, marks: Sequence[str], encoding: str | None) -> _Rows:
    from python_calamine import CalamineError, CalamineWorkbook

    data = read_bytes(path, MOST_MEGABYTES)
    try:
        if sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(data)).infolist()) > MOST_MEGABYTES << 20:
            raise DataError(f"{short_path(path)}: unzipped, the file is over the limit of {MOST_MEGABYTES} MB")
        sheet = CalamineWorkbook.from_filelike(io.BytesIO(data)).get_sheet_by_index(0, load_merged_cells=False)
    except (CalamineError, zipfile.BadZipFile) as error:
        raise DataError(f"{short_path(path)}: not an Excel workbook that can be read: {error}") from None
    last_row, last_column = (index + 1 for index in sheet.end or (0, 0))
    if last_row * last_column > MOST_CELLS:
        raise _error(path, last_row, f"the sheet reaches column {last_column}, which is over {MOST_CELLS:,} cells")
    grid = sheet.to_python(skip_empty_area=False)
    texts = [[cell if isinstance(cell, str) else cell_text(cell) for cell in row] for row in grid]
    return _under_header(path, enumerate(texts, 1), marks)


@contextmanager
def _with_long_cells() -> Iterator[None]:
    usual = csv.field_size_limit(MOST_MEGABYTES << 20)
    try:
        yield
    finally:
        csv.field_size_limit(usual)


@_with_long_cells()
def _delimited(path: Path, marks: Sequence[str], encoding: str | None) -> _Rows:
    text = read_text(path, MOST_MEGABYTES, encoding)
    top = list(islice(io.StringIO(text), HEADER_WITHIN_ROWS))

    def fit(delimiter: str) -> tuple[bool, int]:
        rows = list(csv.reader(top, delimiter=delimiter, skipinitialspace=True))
        return any(column_key(cell) in marks for row in rows for cell in row), len(rows[0]) if rows else 0

    delimiter = max(",;\t|", key=fit)
    try:
        grid = quoted_rows(text, delimiter, lambda cell: column_key(cell) in marks)
        return iter(list(_under_header(path, grid, marks)))
    except QuoteError as error:
        if delimiter == "\t":  # Many programs write TSV with no quoting at all.
            with suppress(DataError):
                return iter(list(_under_header(path, plain_rows(text, delimiter), marks)))
        raise _error(path, error.line, str(error)) from None


def _under_header(path: Path, grid: Iterable[tuple[int, list[str]]], marks: Sequence[str]) -> _Rows:
    rows = ((number, row) for number, row in grid if not all(map(is_blank, row)))
    above: list[list[str]] = []
    for number, row in islice(rows, HEADER_WITHIN_ROWS):
        header = [column_key(cell) for cell in row]
        if set(marks) & set(header):
            _refuse_repeats(path, number, header)
            yield from _named(path, header, rows)
            return
        above.append(header)
    if above:
        widest = max(above, key=len)
        raise _no_column(path, marks[0], widest, "Name the ids' column under 'columns'.")


def _named(path: Path, header: Sequence[str], rows: Iterable[tuple[int, list[str]]]) -> _Rows:
    width = max(index for index, name in enumerate(header) if name) + 1
    for number, row in rows:
        if len(row) < width or not all(map(is_blank, row[len(header) :])):
            raise _error(path, number, f"{count(len(row), 'cell')} under a header of {width}. Is a quote missing?")
        cells: Mapping[str, str] = dict(zip(header, row, strict=False))
        yield number, {name: cell for name, cell in cells.items() if name}
