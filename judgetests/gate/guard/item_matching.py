"""Finds which of today's items and columns are an earlier set's, under whatever ids and names."""

import json
import zlib
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import product
from operator import itemgetter
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from judgetests.data.cells import canonical
from judgetests.data.items import Item
from judgetests.gate.baselines.baseline import Baseline, Cells
from judgetests.measure.changes import shared_ids
from judgetests.stats.statistic import Codes, Mask
from judgetests.suite.evaluation import Evaluation
from judgetests.tasks.observations import Observations

T = TypeVar("T")
UPKEEP_SHARE = 0.05
"""Up to this share of the items may change without an update, and be lost without a reason."""
SHARE_OF_A_RENAME = 0.8
"""A new column that has this share of an earlier one's cells is that column, renamed."""
_DISTINCT_CELLS_OF_A_RENAME = 10
"""A new column is also taken for an earlier one if they have this many distinct cells in the very same rows."""
_JSON = json.JSONEncoder(sort_keys=True)


class _Labels(NamedTuple):
    gold: float
    must_pass: bool


_Key = Callable[[_Labels, Sequence[int]], Hashable]
"""What two rows must share to be the same item, given their labels and the hashes of their cells."""


@dataclass(frozen=True)
class ItemSet:
    """One version of a dataset, as its items or as a baseline's hashes of them."""

    seen: Observations
    items: Sequence[Item] = ()
    """The items themselves. This is empty if only a baseline's hashes of them are known."""
    columns: Sequence[str] = ()
    """The names of the columns that are compared."""
    recorded_cells: Cells | None = None

    @classmethod
    def from_baseline(cls, baseline: Baseline) -> "ItemSet":
        return cls(baseline.observations, (), list(baseline.cells or ()), baseline.cells)

    @property
    def has_cells(self) -> bool:
        """Whether single cells can be compared. A baseline from before format 3 has only a hash of each whole item."""
        return bool(self.items) or self.recorded_cells is not None

    @cached_property
    def cells(self) -> Cells:
        return {name: self.hashes(name, np.arange(len(self.seen))) for name in self.columns}

    def hashes(self, column: str, rows: Codes) -> NDArray[np.int64]:
        """The hashes of a column's cells in these rows. They are the same whichever format the file has."""
        if self.recorded_cells is not None:
            return self.recorded_cells[column][rows]
        texts = (_JSON.encode(canonical(self.items[row].fields.get(column))) for row in rows.tolist())
        return np.array([zlib.crc32(text.encode()) for text in texts], np.int64)


@dataclass(frozen=True)
class ItemMatching:
    old: ItemSet
    new: ItemSet
    evaluation: Evaluation
    """The evaluation whose checks decide which changes matter."""

    @cached_property
    def rows(self) -> tuple[Codes, Codes]:
        """Each shared item's position in the old set and in the new. Items are matched by id, or else by their cells.

        If the ids say nothing, a few rows that went and a few that came are taken for edits. They keep their reference
        verdicts that way.
        """
        rows = self._rows_by_id
        if self.former_columns:
            rows = self._also_matching_by(rows, lambda labels, cells: (labels, *cells))
            rows = self._also_matching_by(rows, lambda _, cells: tuple(sorted(cells)))  # A pair's sides may be swapped.
        are_few = len(self.old.seen) - len(rows[0]) <= UPKEEP_SHARE * len(self.old.seen)
        if are_few and (self.has_no_ids or not len(self._rows_by_id[0])):
            for column in range(len(self.former_columns)):
                rows = self._also_matching_by(rows, partial(_but_for_one_cell, column))
            rows = self._also_matching_by(rows, lambda labels, _: labels)
            rows = self._also_matching_by(rows, lambda labels, _: labels.must_pass)
        return rows

    @property
    def has_no_ids(self) -> bool:
        return self.new.items[0].place is not None

    @cached_property
    def swapped(self) -> Mask:
        """A mask of the shared items whose candidates changed sides.

        `preference` deals those by an item's id and texts.
        """
        old_rows, new_rows = self.rows
        swapped = np.zeros(len(new_rows), bool)
        if not (self.evaluation.dataset.preference and {"a", "b"} <= self.former_columns.keys()):
            return swapped
        differs = self.old.seen.contents[old_rows] != self.new.seen.contents[new_rows]
        old_rows, new_rows = old_rows[differs], new_rows[differs]
        old_a, old_b = (self.old.hashes(side, old_rows) for side in "ab")
        new_a, new_b = (self.new.hashes(side, new_rows) for side in "ab")
        has_other_gold = self.old.seen.gold[old_rows] != self.new.seen.gold[new_rows]
        swapped[differs] = (old_a != new_a) & (old_b != new_b) & ((old_a == new_b) | (old_b == new_a) | has_other_gold)
        return swapped

    @cached_property
    def former_columns(self) -> dict[str, str]:
        """Maps each column that the judge is sent, and that the old set has, to its name there."""
        old, new = self.old.columns, self.new.columns
        old_rows, new_rows = self._rows_by_id
        enough = SHARE_OF_A_RENAME * min(len(self.old.seen), len(self.new.seen))

        def likeness(name: str, former: str) -> tuple[int, int] | None:
            then, now = self.old.cells[former], self.new.cells[name]
            in_any_row = (Counter(now.tolist()) & Counter(then.tolist())).total()
            then, now = then[old_rows], now[new_rows]
            is_alike = in_any_row >= enough or len(np.unique(now[now == then])) >= _DISTINCT_CELLS_OF_A_RENAME
            return (int(np.sum(now == then)), in_any_row) if is_alike else None

        unknown, unsent = [name for name in new if name not in old], [name for name in old if name not in new]
        return {name: name for name in new if name in old} | one_to_one(product(unknown, unsent), likeness)

    @cached_property
    def new_columns(self) -> list[str]:
        """The columns that the judge is sent and that the old set lacks."""
        return [name for name in self.new.columns if name not in self.former_columns]

    @cached_property
    def copied_columns(self) -> dict[str, str]:
        """Maps each new column that repeats an old one in most rows to that old column."""
        old_rows, new_rows = self.rows

        def likeness(name: str, former: str) -> int | None:
            cells = self.new.cells[name][new_rows]
            same = cells[cells == self.old.cells[former][old_rows]]
            return (
                len(same)
                if 2 * len(same) > len(cells) and len(np.unique(same)) >= _DISTINCT_CELLS_OF_A_RENAME
                else None
            )

        return one_to_one(product(self.new_columns, self.old.columns), likeness)

    @cached_property
    def _rows_by_id(self) -> tuple[Codes, Codes]:
        return shared_ids(self.old.seen, self.new.seen)[1:]

    def _also_matching_by(self, rows: tuple[Codes, Codes], key_of: _Key) -> tuple[Codes, Codes]:
        """Extends `rows` by matching those of the remaining rows that have the same key."""
        if len(rows[0]) in (len(self.old.seen), len(self.new.seen)):
            return rows
        waiting, pairs = defaultdict[Hashable, deque[int]](deque), list[tuple[int, int]]()
        for row, key in _keys_of_other_rows(self.old, rows[0], self.former_columns.values(), key_of):
            waiting[key].append(row)
        for row, key in _keys_of_other_rows(self.new, rows[1], self.former_columns, key_of):
            if waiting[key]:
                pairs.append((waiting[key].popleft(), row))
        old_others, new_others = np.array(pairs, np.intp).reshape(-1, 2).T
        return np.concatenate([rows[0], old_others]), np.concatenate([rows[1], new_others])


def one_to_one(pairs: Iterable[tuple[T, T]], likeness: Callable[[T, T], object]) -> dict[T, T]:
    """Picks the most alike pairs first, using each member once. A likeness of None rules a pair out."""
    scores = ((likeness(*pair), pair) for pair in pairs)
    scored = [(score, pair) for score, pair in scores if score is not None]
    found, taken = dict[T, T](), set[T]()
    for _, (first, second) in sorted(scored, key=itemgetter(0), reverse=True):
        if first not in found and second not in taken:
            found[first] = second
            taken.add(second)
    return found


def _keys_of_other_rows(
    side: ItemSet, rows: Codes, columns: Iterable[str], key_of: _Key
) -> Iterator[tuple[int, Hashable]]:
    others = np.delete(np.arange(len(side.seen)), rows)
    table = [
        others,
        side.seen.gold[others],
        side.seen.must_pass[others],
        *(side.hashes(name, others) for name in columns),
    ]
    for row, gold, must_pass, *cells in zip(*(column.tolist() for column in table), strict=True):
        yield row, key_of(_Labels(gold, must_pass), cells)


def _but_for_one_cell(column: int, labels: _Labels, cells: Sequence[int]) -> Hashable:
    return labels, *cells[:column], *cells[column + 1 :]
