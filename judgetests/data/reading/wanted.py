"""What a reader is told of a file."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from judgetests.data.cells import column_key

MOST_MEGABYTES = 1024


@dataclass(frozen=True)
class Wanted:
    columns: tuple[str, ...] = ()
    """Some that the file should have, the surest first. They show where its header is."""
    rows: str | None = None
    """Where the rows are in a JSON document."""
    encoding: str | None = None

    @cached_property
    def headings(self) -> frozenset[str]:
        """A dotted path may be a column, or start at one."""
        paths = [column_key(column).split(".") for column in self.columns]
        return frozenset(".".join(path[:end]) for path in paths for end in range(1, len(path) + 1))

    def among(self, names: Iterable[str]) -> int:
        return len(self.headings.intersection(map(column_key.__wrapped__, names)))  # These are too many to cache.
