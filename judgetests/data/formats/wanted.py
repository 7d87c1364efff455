"""What the reader of a format is told about a file."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from judgetests.base.text_files import read_text
from judgetests.data.cells import column_key

MOST_MEGABYTES = 1024


@dataclass(frozen=True)
class Wanted:
    columns: tuple[str, ...] = ()
    """Some that the file should have, the surest first. They show where its header is."""
    rows: str | None = None
    """Where the rows are: a path into JSON or Parquet, or a workbook's sheet."""
    encoding: str | None = None
    quoting: bool | None = None
    header: tuple[str, ...] | None = None
    """The names of the columns, if the file does not have them."""
    remarks: list[str] = field(default_factory=list)
    """The reader adds what it had to assume."""

    def read_text(self, path: Path) -> str:
        return read_text(path, MOST_MEGABYTES, self.encoding, self.remarks.append)

    @cached_property
    def headings(self) -> frozenset[str]:
        """A dotted path may be a column, or start at one."""
        paths = [column_key(column).split(".") for column in self.columns]
        return frozenset(".".join(path[:end]) for path in paths for end in range(1, len(path) + 1))

    def count_among(self, names: Iterable[str]) -> int:
        """How many of the wanted columns these names include."""
        return len(self.headings.intersection(map(column_key.__wrapped__, names)))  # These are too many to cache.
