"""CSV and TSV text as rows of cells, each with the line that it starts on."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from judgetests.data.cells import column_key

Grid = Iterator[tuple[int, list[str]]]

_DIGIT = re.compile(r"\d")
_REMEDY = 'Write a cell that holds a quote as """Stop"", he said".'


class QuoteError(ValueError):
    def __init__(self, line: int, problem: str) -> None:
        super().__init__(problem)
        self.line = line


class AmbiguousQuotesError(QuoteError):
    """The text is valid both with quoting and without."""


def quoted_rows(text: str, delimiter: str, wanted: Sequence[str], *, is_known_to_quote: bool) -> Grid:
    """A cell in quotes may hold the delimiter and line breaks. Of the `wanted` columns, the ids come first."""
    lines = io.StringIO(text).readlines()
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    start, rows, spans = 1, dict[int, list[str]](), list[tuple[int, int]]()
    try:
        for row in reader:
            if reader.line_num > start:
                spans.append((start, reader.line_num))
            rows[start], start = row, reader.line_num + 1
    except csv.Error as error:
        raise QuoteError(start, f"a quote is out of place or never closed ({error}). {_REMEDY}") from None
    # Two stray quotes make one cell of all that lies between them, and the result is still valid CSV.
    # But an escaped quote, or one cell of several lines that cannot be rows, shows that the writer quotes its cells.
    escapes = (_has_an_escaped_quote(lines[first - 1], row) for first, row in rows.items())
    is_in_doubt = spans and not is_known_to_quote and not any(escapes)
    shape = _RowShape.from_rows(list(rows.values()), delimiter, wanted) if is_in_doubt else None
    if shape and all(shape.fits(lines[first - 1 : last]) for first, last in spans):
        raise AmbiguousQuotesError(
            spans[0][0],
            f"a quote opens here and closes on line {spans[0][1]}, but each line could be a whole row. "
            "If this is one row, give quoting: true beside the file's path. "
            f"If the file never puts cells in quotes, give quoting: false. {_REMEDY}",
        )
    return iter(rows.items())


def plain_rows(text: str, delimiter: str) -> Grid:
    """Each line is a row, and a quote is a character like any other."""
    return enumerate(csv.reader(io.StringIO(text), delimiter=delimiter, quoting=csv.QUOTE_NONE), 1)


@dataclass(frozen=True)
class _RowShape:
    delimiter: str
    width: int
    id_column: int | None
    """The column of ids, if each has a digit."""

    @classmethod
    def from_rows(cls, rows: Sequence[list[str]], delimiter: str, wanted: Sequence[str]) -> "_RowShape":
        top = [[*map(column_key, row)] for row in rows[:20]]
        headings = (
            (n, row.index(name)) for name in map(column_key, wanted) for n, row in enumerate(top) if name in row
        )
        header, column = next(headings, (0, 0))
        ids = [row[column] for row in rows[header + 1 :] if column < len(row) and row[column].strip()]
        return cls(delimiter, _filled_width(rows[header]), column if all(map(_DIGIT.search, ids)) else None)

    def fits(self, lines: Sequence[str]) -> bool:
        """Whether each line could be a whole row."""
        is_tab = self.delimiter == "\t"
        spaced = is_tab or lines[0].partition('"')[0].endswith(f"{self.delimiter} ")
        # In prose a space follows each comma, and between cells usually none does.
        boundary = re.escape(self.delimiter) + ("" if spaced else "(?! )")
        rows = [re.split(boundary, line) for line in lines if line.strip()]
        if self.width < 2 or not all(len(row) >= self.width and self._has_an_id(row) for row in rows):
            return False
        if is_tab:
            return all(_filled_width(row) <= self.width for row in rows)
        # A cell may hold a table of its own, but rows of one file have some column, such as the label, that is alike.
        columns = [*zip(*rows, strict=False), [row[-1] for row in rows]]
        return any({_kind(cell) for cell in column} in ({"number"}, {"word"}) for column in columns)

    def _has_an_id(self, row: Sequence[str]) -> bool:
        if self.id_column is None:
            return True
        # Delimiters in a cell's text shift the column, from one end or the other.
        return any(_DIGIT.search(row[place]) for place in (self.id_column, self.id_column - self.width))


def _has_an_escaped_quote(line: str, row: Sequence[str]) -> bool:
    return any('"' in cell and '"' + cell.replace('"', '""') + '"' in line for cell in row)


def _filled_width(row: Sequence[str]) -> int:
    return max((number for number, cell in enumerate(row, 1) if cell.strip()), default=0)


def _kind(cell: str) -> str:
    if re.fullmatch(r"[-+\d.]+", cell.strip()):
        return "number"
    return "word" if re.fullmatch(r"[\w-]+", cell.strip()) else "text"
