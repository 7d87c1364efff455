"""A workbook keeps the value of a merged range in its first cell alone."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple


class MergedRange(NamedTuple):
    rows: range
    """By their numbers, which start at 1."""
    columns: range
    """By their indices in a row."""

    def is_alone_in(self, rows: Mapping[int, list[str]]) -> bool:
        spanned = (rows.get(number, []) for number in self.rows)
        return not any(cell.strip() for row in spanned for index, cell in enumerate(row) if index not in self.columns)

    def first_column(self) -> "MergedRange":
        return MergedRange(self.rows, self.columns[:1])


def with_merged_values(rows: Mapping[int, list[str]], ranges: Iterable[MergedRange]) -> dict[int, list[str]]:
    """Fills the ranges that start in these rows, as far as the rows reach."""
    filled = {number: list(row) for number, row in rows.items()}
    last_number = max(rows, default=0)
    for merged in ranges:
        first_row = rows.get(merged.rows.start, [])
        columns = range(merged.columns.start, min(merged.columns.stop, len(first_row)))
        for number in range(merged.rows.start, min(merged.rows.stop, last_number + 1)):
            if number in filled:
                for column in columns:
                    filled[number][column] = first_row[columns.start]
    return filled
