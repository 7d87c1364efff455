"""CSV and TSV text as rows of cells, each with the line that it starts on."""

import csv
import io
import re
from collections.abc import Iterator, Sequence

Grid = Iterator[tuple[int, list[str]]]


class QuoteError(ValueError):
    def __init__(self, line: int, problem: str) -> None:
        super().__init__(problem)
        self.line = line


def quoted_rows(text: str, delimiter: str) -> Grid:
    """A cell in quotes may hold the delimiter and line breaks."""
    lines = io.StringIO(text).readlines()
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    start = 1
    try:
        for row in reader:
            if reader.line_num > start and _are_whole_rows(lines[start - 1 : reader.line_num], delimiter, len(row)):
                raise QuoteError(
                    start,
                    f"a quote opens here and closes on line {reader.line_num}, but each line is a whole row. "
                    'Write a cell that holds a quote as """Stop"", he said". If this is one row, use JSONL or .xlsx.',
                )
            yield start, row
            start = reader.line_num + 1
    except csv.Error as error:
        raise QuoteError(
            start,
            f"a quote is out of place or never closed ({error}). "
            'Write a cell that holds a quote as """Stop"", he said".',
        ) from None


def plain_rows(text: str, delimiter: str) -> Grid:
    """Each line is a row, and a quote is a character like any other."""
    return enumerate(csv.reader(io.StringIO(text), delimiter=delimiter, quoting=csv.QUOTE_NONE), 1)


def _are_whole_rows(lines: Sequence[str], delimiter: str, width: int) -> bool:
    """Two stray quotes make one cell of all that lies between them, and the result is still valid CSV."""
    spaced = delimiter == "\t" or lines[0].partition('"')[0].endswith(f"{delimiter} ")
    # In prose a space follows each comma, and between cells usually none does.
    boundary = re.escape(delimiter) + ("" if spaced else "(?! )")
    rows = [re.split(boundary, line.strip()) for line in lines if line.strip()]
    if width < 2 or any(len(row) < width for row in rows):
        return False
    # A cell may hold a table of its own, but rows of one file have some column, such as the label, that looks alike.
    columns = [*zip(*rows, strict=False), [row[-1] for row in rows]]
    return delimiter == "\t" or any({_kind(cell) for cell in column} in ({"number"}, {"word"}) for column in columns)


def _kind(cell: str) -> str:
    return (
        "number"
        if re.fullmatch(r"[-+\d.]+", cell.strip())
        else "word"
        if re.fullmatch(r"[\w-]+", cell.strip())
        else "text"
    )
