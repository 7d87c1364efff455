"""How today's items differ from an earlier set, in what the judge is sent and in what the checks read."""

import json
import zlib
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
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
from judgetests.stats.statistic import Codes, Floats, Mask
from judgetests.suite.evaluation import Evaluation
from judgetests.tasks.observations import Observations, Texts

T = TypeVar("T")
UPKEEP_SHARE = 0.05
"""Of the items. Up to this many may change without an update, and be lost without a reason."""
_ALIKE = 0.8
"""A new column that has this share of an earlier one's cells is that column, renamed."""
_TELLING_CELLS = 10
"""So is one that has this many different cells in the very same rows."""
_JSON = json.JSONEncoder(sort_keys=True)


class _Labels(NamedTuple):
    gold: float
    must_pass: bool


_Key = Callable[[_Labels, Sequence[int]], Hashable]
"""What two rows must share to be the same item, given their labels and the hashes of their cells."""


@dataclass(frozen=True)
class ItemSet:
    seen: Observations
    items: Sequence[Item] = ()
    """Empty where only a baseline's record of them is known."""
    columns: Sequence[str] = ()
    """Those that are compared."""
    recorded_cells: Cells | None = None

    @classmethod
    def recorded_in(cls, baseline: Baseline) -> "ItemSet":
        return cls(baseline.observations, (), list(baseline.cells or ()), baseline.cells)

    @property
    def has_cells(self) -> bool:
        """A baseline from before format 3 has only a hash of each whole item."""
        return bool(self.items) or self.recorded_cells is not None

    @cached_property
    def cells(self) -> Cells:
        return {name: self.hashes(name, np.arange(len(self.seen))) for name in self.columns}

    def hashes(self, column: str, rows: Codes) -> NDArray[np.int64]:
        if self.recorded_cells is not None:
            return self.recorded_cells[column][rows]
        return np.array([_hash(self.items[row].fields.get(column)) for row in rows.tolist()], np.int64)


@dataclass(frozen=True)
class ItemChanges:
    """Its lists hold today's ids, but for the items that were removed."""

    old: ItemSet
    new: ItemSet
    evaluation: Evaluation
    """Whose checks are meant."""

    @cached_property
    def rows(self) -> tuple[Codes, Codes]:
        """Each shared item's position in the old set and in the new. It is known by its id, or else by its cells.

        Without ids, a few rows that went and a few that came are taken for edits, and so keep their reference verdicts.
        """
        rows = shared_ids(self.old.seen, self.new.seen)[1:]
        if self.former_columns:
            rows = self._with_pairs(rows, lambda labels, cells: (labels, *cells))
            rows = self._with_pairs(rows, lambda _, cells: tuple(sorted(cells)))  # Another id may swap a pair's sides.
        if self.has_no_ids and len(self.old.seen) - len(rows[0]) <= UPKEEP_SHARE * len(self.old.seen):
            for column in range(len(self.former_columns)):
                rows = self._with_pairs(rows, partial(_but_for_one_cell, column))
            rows = self._with_pairs(rows, lambda labels, _: labels)
            rows = self._with_pairs(rows, lambda labels, _: labels.must_pass)
        return rows

    @property
    def has_no_ids(self) -> bool:
        return self.new.items[0].place is not None

    @cached_property
    def former_columns(self) -> dict[str, str]:
        """Each column that the judge is sent and that the old set has, to its name there."""
        old, new = self.old.columns, self.new.columns
        _, old_rows, new_rows = shared_ids(self.old.seen, self.new.seen)
        unsent = [name for name in old if name not in new]
        enough = _ALIKE * min(len(self.old.seen), len(self.new.seen))

        def likeness(name: str, former: str) -> tuple[int, int] | None:
            then, now = self.old.cells[former], self.new.cells[name]
            in_any_row = (Counter(now.tolist()) & Counter(then.tolist())).total()
            then, now = then[old_rows], now[new_rows]
            is_alike = in_any_row >= enough or len(np.unique(now[now == then])) >= _TELLING_CELLS
            return (int(np.sum(now == then)), in_any_row) if is_alike else None

        renamed = one_to_one(product((name for name in new if name not in old), unsent), likeness)
        return {name: name for name in new if name in old} | renamed

    @cached_property
    def new_columns(self) -> list[str]:
        """Those that the judge is sent and that the old set lacks."""
        return [name for name in self.new.columns if name not in self.former_columns]

    @cached_property
    def added(self) -> list[str]:
        return list(np.delete(self.new.seen.ids, self.rows[1]).tolist())

    @cached_property
    def removed(self) -> list[str]:
        return list(np.delete(self.old.seen.ids, self.rows[0]).tolist())

    @cached_property
    def edited(self) -> list[str]:
        old, new = self._shared
        differs = old.contents != new.contents
        if new.whole_contents is not None:
            differs &= old.contents != new.whole_contents
        if self.old.has_cells:
            old_rows, new_rows = (rows[differs] for rows in self.rows)
            columns = self.former_columns.items()
            each = [self.new.hashes(name, new_rows) != self.old.hashes(former, old_rows) for name, former in columns]
            differs[differs] = np.any(each, axis=0)
        return self._ids(differs)

    @cached_property
    def relabelled(self) -> list[str]:
        """By gold, or by a single rater. It does not matter what the raters are called."""
        old, new = self._shared
        if not self.is_on_the_same_scale:
            old_labels, new_labels = (np.array([*map(side.scale.write, side.gold.tolist())]) for side in (old, new))
            return self._ids(old_labels != new_labels)
        differs = np.abs(old.gold - new.gold) > 1e-9
        if self._ratings:
            then, now = (np.nan_to_num(np.sort(table, axis=1), nan=np.inf) for table in self._ratings)
            differs |= (then != now).any(axis=1)
        return self._ids(differs)

    @cached_property
    def unrated(self) -> list[str]:
        """Those that fewer raters have labelled."""
        if not self._ratings:
            return []
        then, now = (np.isfinite(table).sum(axis=1) for table in self._ratings)
        return self._ids(now < then)

    @cached_property
    def unmarked(self) -> list[str]:
        """Those that were marked must_pass, and have lost the mark or are gone."""
        (old, new), seen = self._shared, self.old.seen
        gone = np.delete(seen.ids, self.rows[0])[np.delete(seen.must_pass, self.rows[0])]
        return sorted([*self._ids(old.must_pass & ~new.must_pass), *gone.tolist()])

    @cached_property
    def regrouped(self) -> list[str]:
        """Those in another cluster, system or slice. It does not matter what a group is called."""
        (old, new), evaluation = self._shared, self.evaluation
        grouped_by = {evaluation.metrics[name].groups_by for name in evaluation.gated_metrics}
        groupings = [(old.slices[former], new.slices[name]) for name, former in self._former_slice_columns.items()]
        if evaluation.regression or evaluation.thresholds_need_intervals or "cluster" in grouped_by:
            groupings.append((old.clusters, new.clusters))
        if "system" in grouped_by and old.systems is not None and new.systems is not None:
            groupings.append((old.systems, new.systems))
        return self._ids(np.any([np.zeros(len(new), bool), *(_moved(*sides) for sides in groupings)], axis=0))

    @cached_property
    def changed(self) -> set[str]:
        """All of the old set's that differ in any way."""
        return {*self.removed, *self.edited, *self.relabelled, *self.unmarked, *self.regrouped}

    @property
    def has_any(self) -> bool:
        return bool(self.changed or self.added)

    @property
    def by_kind(self) -> dict[str, list[str]]:
        """What a reviewer should know of."""
        kinds = {
            "removed": self.removed,
            "edited": self.edited,
            "relabelled": self.relabelled,
            "regrouped": self.regrouped,
            "added": self.added,
        }
        return {kind: ids for kind, ids in kinds.items() if ids}

    @property
    def is_on_the_same_scale(self) -> bool:
        return self.new.seen.task.is_comparable(self.old.seen.scale)

    @cached_property
    def former_slices(self) -> dict[str, str]:
        """Today's gated slices, as `column=value`, and their columns, to their earlier names."""
        old, new = self._shared
        return self._former_slice_columns | {
            f"{name}={value}": f"{former}={former_value}"
            for name, former in self._former_slice_columns.items()
            for value, former_value in _former_groups(old.slices[former], new.slices[name]).items()
        }

    def with_todays_ids(self, baseline: Baseline) -> Baseline:
        """`baseline` holds the old set."""
        old, new = self._shared
        if np.array_equal(old.ids, new.ids):
            return baseline
        return baseline.renamed(dict(zip(old.ids.tolist(), new.ids.tolist(), strict=True)))

    def _with_pairs(self, rows: tuple[Codes, Codes], key_of: _Key) -> tuple[Codes, Codes]:
        """`rows`, and pairs of the other rows that have the same key."""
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

    @cached_property
    def _shared(self) -> tuple[Observations, Observations]:
        old, new = (replace(side.seen, readings={}) for side in (self.old, self.new))
        return old.take(self.rows[0]), new.take(self.rows[1])

    @cached_property
    def _ratings(self) -> list[Floats]:
        """Both sides', with as many columns each. Empty unless a check reads them."""
        tables = [side.ratings for side in self._shared if side.ratings is not None]
        if len(tables) < 2 or not self.evaluation.checks_read_raters:
            return []
        width = max(table.shape[1] for table in tables)
        return [np.pad(table, ((0, 0), (0, width - table.shape[1])), constant_values=np.nan) for table in tables]

    @cached_property
    def _former_slice_columns(self) -> dict[str, str]:
        old, new = self._shared
        # A baseline has no others than the gated ones.
        gated = self.evaluation.gated_slice_columns if self.old.items else list(old.slices)

        def likeness(name: str, former: str) -> float | None:
            share = 1 - np.sum(_moved(old.slices[former], new.slices[name])) / max(len(new), 1)
            return float(share) if share >= _ALIKE else None

        vanished = [name for name in gated if name not in new.slices]
        renamed = one_to_one(product((name for name in new.slices if name not in old.slices), vanished), likeness)
        return {name: name for name in gated if name in new.slices} | renamed

    def _ids(self, shared: Mask) -> list[str]:
        return sorted(self._shared[1].ids[shared].tolist())


def one_to_one(pairs: Iterable[tuple[T, T]], likeness: Callable[[T, T], object]) -> dict[T, T]:
    """The likest pairs first, and each side's members once. A likeness of None rules a pair out."""
    scored = [(score, pair) for pair in pairs if (score := likeness(*pair)) is not None]
    found, taken = dict[T, T](), set[T]()
    for _, (first, second) in sorted(scored, key=itemgetter(0), reverse=True):
        if first not in found and second not in taken:
            found[first] = second
            taken.add(second)
    return found


def _hash(cell: object) -> int:
    """The same whichever format the file has."""
    return zlib.crc32(_JSON.encode(canonical(cell)).encode())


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


def _former_groups(old: Texts, new: Texts) -> dict[str, str]:
    """Each new group, to the old one that it has most in common with."""
    shared = Counter(zip(new.tolist(), old.tolist(), strict=True))
    return one_to_one(shared, lambda name, former: (shared[name, former], name == former))


def _moved(old: Texts, new: Texts) -> Mask:
    if np.array_equal(old, new):
        return np.zeros(len(new), bool)
    former = _former_groups(old, new)
    return np.array([former.get(name) != then for name, then in zip(new.tolist(), old.tolist(), strict=True)], bool)
