"""CSV, TSV and workbooks, whose columns are named by a header."""

import csv
import io
import re
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import chain, islice
from pathlib import Path

from judgetests.base.errors import DataError
from judgetests.base.text_files import read_bytes, read_text
from judgetests.base.wording import count, short_path
from judgetests.data.cells import cell_text, column_key, is_blank
from judgetests.data.reading.delimited import QuoteError, plain_rows, quoted_rows
from judgetests.data.reading.wanted import MOST_MEGABYTES, Wanted
from judgetests.data.tables import RowPlace, Rows, no_column, refuse_repeats

MOST_CELLS = 20_000_000
HEADER_WITHIN_ROWS = 20


def workbook_rows(path: Path, wanted: Wanted) -> Rows:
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
        problem = f"the sheet reaches column {last_column}, which is over {MOST_CELLS:,} cells"
        raise RowPlace(path, "row", last_row).error(problem)
    grid = sheet.to_python(skip_empty_area=False)
    texts = [[cell if isinstance(cell, str) else cell_text(cell) for cell in row] for row in grid]
    return _under_header(path, "row", enumerate(texts, 1), wanted)


@contextmanager
def _with_long_cells() -> Iterator[None]:
    usual = csv.field_size_limit(MOST_MEGABYTES << 20)
    try:
        yield
    finally:
        csv.field_size_limit(usual)


@_with_long_cells()
def delimited_rows(path: Path, wanted: Wanted) -> Rows:
    text = read_text(path, MOST_MEGABYTES, wanted.encoding)
    top = [line[0] for line in islice(re.finditer(r".*\n|.+", text), HEADER_WITHIN_ROWS)]

    def fit(delimiter: str) -> tuple[int, int]:
        rows = list(csv.reader(top, delimiter=delimiter, skipinitialspace=True))
        return max(map(wanted.among, rows), default=0), len(rows[0]) if rows else 0

    delimiter = max(",;\t|", key=fit)
    try:
        grid = quoted_rows(text, delimiter, sorted(wanted.columns, key=lambda column: column != "id"))
        return iter(list(_under_header(path, "line", grid, wanted)))
    except QuoteError as error:
        if delimiter == "\t":  # Many programs write TSV with no quoting at all.
            with suppress(DataError):
                return iter(list(_under_header(path, "line", plain_rows(text, delimiter), wanted)))
        raise RowPlace(path, "line", error.line).error(str(error)) from None


def _under_header(path: Path, unit: str, grid: Iterable[tuple[int, list[str]]], wanted: Wanted) -> Rows:
    """The header is the first row to name the most of the wanted columns. A title is narrower than it."""
    rows = ((RowPlace(path, unit, number), row) for number, row in grid if any(map(str.strip, row)))
    if not (top := list(islice(rows, HEADER_WITHIN_ROWS))):
        return
    widths = [sum(not is_blank(cell) for cell in row) for _, row in top]
    fits = [(wanted.among(row), 2 * width > max(widths)) for (_, row), width in zip(top, widths, strict=True)]
    start = fits.index(max(fits))
    place, header = top[start][0], [column_key(cell) for cell in top[start][1]]
    if wanted.columns and not wanted.among(header):
        raise no_column(path, wanted.columns[0], header, "Map it under 'columns'.")
    refuse_repeats(place, header)
    yield from _named(header, chain(top[start + 1 :], rows))


def _named(header: Sequence[str], rows: Iterable[tuple[RowPlace, list[str]]]) -> Rows:
    width = max(index for index, name in enumerate(header) if name) + 1
    for place, row in rows:
        if len(row) != width and (len(row) < width or any(map(str.strip, row[len(header) :]))):
            raise place.error(f"{count(len(row), 'cell')} under a header of {width}. Is a quote missing?")
        cells = dict(zip(header, row))  # noqa: B905 (a keyword would make this twice as slow)
        cells.pop("", None)
        yield place, cells
