"""CSV, TSV and workbooks, whose columns are named by a header."""

import csv
import io
import re
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING

from judgetests.base.errors import DataError
from judgetests.base.text_files import read_bytes
from judgetests.base.wording import count, excerpt, nearest, short_path, some
from judgetests.data.cells import cell_text, column_key, is_blank
from judgetests.data.formats.delimited import AmbiguousQuotesError, Grid, QuoteError, plain_rows, quoted_rows
from judgetests.data.formats.merged_cells import MergedRange, with_merged_values
from judgetests.data.formats.wanted import MOST_MEGABYTES, Wanted
from judgetests.data.tables import RowPlace, Rows, no_column, refuse_repeats
from judgetests.suite.tables import UNUSED

if TYPE_CHECKING:
    from python_calamine import CalamineWorkbook

MOST_CELLS = 20_000_000
HEADER_WITHIN_ROWS = 20


def sheet_names(path: Path) -> list[str]:
    with _workbook(path) as book:
        return list(book.sheet_names)


@contextmanager
def _workbook(path: Path) -> Iterator["CalamineWorkbook"]:
    from python_calamine import CalamineError, CalamineWorkbook

    data = read_bytes(path, MOST_MEGABYTES)
    try:
        if sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(data)).infolist()) > MOST_MEGABYTES << 20:
            raise DataError(f"{short_path(path)}: unzipped, the file is over the limit of {MOST_MEGABYTES} MB")
        yield CalamineWorkbook.from_filelike(io.BytesIO(data))
    except (CalamineError, zipfile.BadZipFile) as error:
        raise DataError(f"{short_path(path)}: not an Excel workbook that can be read: {error}") from None


def workbook_rows(path: Path, wanted: Wanted) -> Rows:
    with _workbook(path) as book:
        sheet = book.get_sheet_by_index(_sheet_index(path, book.sheet_names, wanted), load_merged_cells=True)
    last_row, last_column = (index + 1 for index in sheet.end or (0, 0))
    if last_row * last_column > MOST_CELLS:
        problem = f"the sheet reaches column {last_column}, which is over {MOST_CELLS:,} cells"
        raise RowPlace(path, "row", last_row).error(problem)
    grid = sheet.to_python(skip_empty_area=False)
    texts = [[cell if isinstance(cell, str) else cell_text(cell) for cell in row] for row in grid]
    merged = [
        MergedRange(rows=range(top + 1, bottom + 2), columns=range(left, right + 1))
        for (top, left), (bottom, right) in sheet.merged_cell_ranges
    ]
    return _sheet_rows(path, dict(_not_empty(enumerate(texts, 1))), merged, wanted)


def _sheet_rows(path: Path, rows: dict[int, list[str]], merged: Sequence[MergedRange], wanted: Wanted) -> Rows:
    if not rows:
        return
    if wanted.header:
        yield from _without_a_header(path, "row", with_merged_values(rows, merged).items(), wanted.header)
        return
    # Filled sideways, a title would be as wide as the header, and a heading would name two columns.
    top = with_merged_values(dict(islice(rows.items(), HEADER_WITHIN_ROWS)), map(MergedRange.first_column, merged))
    place, header = _header(path, "row", top, wanted)
    wanted_columns = [index for index, name in enumerate(header) if wanted.count_among([name])]
    headings = [cells for cells in merged if place.number in cells.rows and cells.columns.start in wanted_columns]
    header_end = max((cells.rows[-1] for cells in headings), default=place.number)
    # A range that is all there is in its rows is a subtitle or a footnote.
    values = [cells for cells in merged if not cells.is_alone_in(rows)]
    body = with_merged_values({number: row for number, row in rows.items() if number > header_end}, values)
    yield from _named(place, header, body.items())


def _sheet_index(path: Path, names: Sequence[str], wanted: Wanted) -> int:
    if wanted.rows:
        keys = [*map(column_key, names)]
        if column_key(wanted.rows) not in keys:
            raise DataError(f"{short_path(path)}: there is no sheet '{wanted.rows}'. {nearest(wanted.rows, names)}")
        return keys.index(column_key(wanted.rows))
    if len(names) > 1:
        wanted.remarks.append(
            f"Only the first sheet of {short_path(path)} was read, and not {some([*map(excerpt, names[1:])])}. "
            f"To name the sheet, give the dataset rows: {excerpt(names[0])}."
        )
    return 0


@contextmanager
def _with_long_cells() -> Iterator[None]:
    usual = csv.field_size_limit(MOST_MEGABYTES << 20)
    try:
        yield
    finally:
        csv.field_size_limit(usual)


@_with_long_cells()
def delimited_rows(path: Path, wanted: Wanted) -> Rows:
    text = wanted.read_text(path)
    top = [line[0] for line in islice(re.finditer(r".*\n|.+", text), HEADER_WITHIN_ROWS)]

    def fit(delimiter: str) -> tuple[int, int]:
        rows = list(csv.reader(top, delimiter=delimiter, skipinitialspace=True))
        return max(map(wanted.count_among, rows), default=0), len(rows[0]) if rows else 0

    delimiter = _delimiter_for(len(wanted.header), top) if wanted.header else max(",;\t|", key=fit)

    def named_rows(grid: Grid) -> Rows:
        return iter(list(_under_header(path, grid, wanted)))

    if delimiter is None:
        return named_rows(enumerate(map(str.split, text.split("\n")), 1))
    if wanted.quoting is False:
        return named_rows(plain_rows(text, delimiter))
    try:
        ids_first = sorted(wanted.columns, key=lambda column: column != "id")
        return named_rows(quoted_rows(text, delimiter, ids_first, is_known_to_quote=bool(wanted.quoting)))
    except QuoteError as error:
        # Many programs write TSV with no quoting at all.
        if delimiter == "\t" and not wanted.quoting and not isinstance(error, AmbiguousQuotesError):
            with suppress(DataError):
                return named_rows(plain_rows(text, delimiter))
        raise RowPlace(path, "line", error.line).error(str(error)) from None


def _delimiter_for(width: int, top: Sequence[str]) -> str | None:
    """The one that parts the most lines into this many cells. None stands for any run of spaces and tabs."""

    def fit(delimiter: str | None) -> int:
        if delimiter is None:
            return sum(len(line.split()) == width for line in top)
        quoted = csv.reader(top, delimiter=delimiter, skipinitialspace=True)
        readings = quoted, (line.split(delimiter) for line in top)
        return max(sum(len(row) == width for row in rows) for rows in readings)

    return max(["\t", ",", ";", "|", None], key=fit)


def _without_a_header(path: Path, unit: str, rows: Iterable[tuple[int, list[str]]], names: Sequence[str]) -> Rows:
    """A row that only repeats the names is left out, since a program that saves such a file again may add it."""
    place, written = RowPlace(path, unit, 1), [*map(column_key, names)]
    header = ["" if name == UNUSED else name for name in written]
    refuse_repeats(place, header)
    return _named(place, header, (row for row in rows if [cell.strip().casefold() for cell in row[1]] != written))


def _not_empty(grid: Grid) -> Iterator[tuple[int, list[str]]]:
    return ((number, row) for number, row in grid if any(map(str.strip, row)))


def _under_header(path: Path, grid: Grid, wanted: Wanted) -> Rows:
    rows = _not_empty(grid)
    if wanted.header:
        yield from _without_a_header(path, "line", rows, wanted.header)
    elif top := dict(islice(rows, HEADER_WITHIN_ROWS)):
        place, header = _header(path, "line", top, wanted)
        below = [(number, row) for number, row in top.items() if number > place.number]
        yield from _named(place, header, chain(below, rows))


def _header(path: Path, unit: str, top: dict[int, list[str]], wanted: Wanted) -> tuple[RowPlace, list[str]]:
    """It is the first row to name the most of the wanted columns. A title is narrower than it."""
    widths = {number: sum(not is_blank(cell) for cell in row) for number, row in top.items()}
    start = max(top, key=lambda number: (wanted.count_among(top[number]), 2 * widths[number] > max(widths.values())))
    place, header = RowPlace(path, unit, start), [column_key(cell) for cell in top[start]]
    if wanted.columns and not wanted.count_among(header):
        raise no_column(path, wanted.columns[0], header, " ".join(["Map it under 'columns'.", *wanted.remarks]))
    refuse_repeats(place, header)
    return place, header


def _named(header_place: RowPlace, header: Sequence[str], rows: Iterable[tuple[int, list[str]]]) -> Rows:
    width = max(index for index, name in enumerate(header) if name) + 1
    for number, row in rows:
        place = RowPlace(header_place.path, header_place.unit, number)
        if len(row) != width and (len(row) < width or any(map(str.strip, row[len(header) :]))):
            raise place.error(f"{count(len(row), 'cell')} under a header of {width}. Is a quote missing?")
        cells = dict(zip(header, row))  # noqa: B905 (a keyword would make this twice as slow)
        cells.pop("", None)
        yield place, cells
