"""What the labels in a dataset mean on its scale."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from judgetests.base.errors import DataError
from judgetests.base.hashing import stable_seed
from judgetests.base.wording import count, excerpt
from judgetests.data.cells import cell_text, is_blank, once_for_each_value, parsed
from judgetests.data.layout import Layout
from judgetests.data.tables import ItemRow, JoinedLabel
from judgetests.suite.dataset_spec import GoldColumns
from judgetests.tasks.booleans import fault_that_passes, opposite_meaning
from judgetests.tasks.scale import label_key
from judgetests.tasks.task import Task

_OR_SKIP = "To leave such rows out, give the dataset unlabelled: skip"
_NO_RATINGS: Mapping[tuple[str, int], float] = {}


class Gold(NamedTuple):
    """Where a dataset has one criterion's labels, and what they mean."""

    task: Task
    columns: GoldColumns = GoldColumns()
    values: Mapping[str, str] | None = None
    """None for the dataset's `gold_values`."""


class Labels(NamedTuple):
    gold: float
    ratings: Mapping[tuple[str, int], float]
    """By the rater's name or column, and the place in that column's list."""


NO_LABELS = Labels(math.nan, _NO_RATINGS)


class NoGoldError(DataError):
    pass


def is_no_label(cell: object, gold: GoldColumns) -> bool:
    return is_blank(cell) or label_key(cell) in gold.missing


def rating_cells(row: ItemRow, gold: GoldColumns, layout: Layout) -> dict[tuple[str, int], tuple[ItemRow, str, object]]:
    """Each rater's cell that is not blank, with its row and the name of its column."""
    if row.by_rater is not None:
        source = layout.source(gold.column)
        found = {
            (rater, 0): (rater_row, gold.column, rater_row.cells.get(source))
            for rater, rater_row in row.by_rater.items()
        }
    else:
        cells = {name: parsed(row.cells.get(layout.source(name))) for name in gold.raters}
        lists = {name: cell if isinstance(cell, list) else [cell] for name, cell in cells.items()}
        found = {(name, n): (row, name, cell) for name, labels in lists.items() for n, cell in enumerate(labels)}
    return {rater: label for rater, label in found.items() if not is_blank(label[2])}


def has_gold(row: ItemRow, gold: GoldColumns, layout: Layout) -> bool:
    if gold.name in (row.joined_labels or ()):
        return True
    if layout.takes_gold_from_raters(gold):
        return not all(is_no_label(cell, gold) for *_, cell in rating_cells(row, gold, layout).values())
    return not is_no_label(row.cells.get(layout.source(gold.column)), gold)


class GoldReader:
    def __init__(self, gold: Gold, layout: Layout) -> None:
        self._task, self._scale, self._columns, self._layout = gold.task, gold.task.scale, gold.columns, layout
        gold_values = layout.spec.gold_values if gold.values is None else gold.values
        self._meanings = {label_key(written): meaning for written, meaning in gold_values.items()}
        self._names = {label_key(name) for name in gold.task.scale.names}
        self._source = layout.source(gold.columns.column)
        self._from_raters = layout.takes_gold_from_raters(gold.columns)
        self._has_raters = bool(gold.columns.raters or layout.spec.rater_by)
        self._meaning = once_for_each_value(self._read)
        self.evenly_split: set[str] = set()
        """The ids of the items so far whose raters had no majority."""
        self._not_rated = Counter[str]()

    def labels(self, row: ItemRow) -> Labels:
        column = self._columns.column
        ratings = self._ratings(row) if self._has_raters else _NO_RATINGS
        if row.joined_labels and self._columns.name in row.joined_labels:
            return Labels(self._joined_value(row, row.joined_labels[self._columns.name]), ratings)
        if self._from_raters:
            if not ratings:
                raise _no_gold(row, f"no rater gave it a label for {column}")
            return Labels(self._agreed(row, list(ratings.values())), ratings)
        cell = row.cells.get(self._source)
        if is_no_label(cell, self._columns):
            raise _no_gold(row, f"{column} is {'blank' if is_blank(cell) else excerpt(cell)}")
        return Labels(self._value(row, column, cell), ratings)

    def labels_if_any(self, row: ItemRow) -> Labels:
        """For new outputs, which may have one label in the gold column where the dataset has its raters'."""
        cell = row.cells.get(self._source)
        if has_gold(row, self._columns, self._layout):
            with suppress(NoGoldError):  # The raters are evenly split, or a joined file took the label back.
                return self.labels(row)
        elif not is_no_label(cell, self._columns):
            return Labels(self._value(row, self._columns.column, cell), _NO_RATINGS)
        return NO_LABELS

    def remarks(self) -> Iterator[str]:
        """Sentences on the labels that were read so far."""
        if self._not_rated:
            cells, usual = count(self._not_rated.total(), "cell"), excerpt(self._not_rated.most_common(1)[0][0])
            yield f"The raters gave no label for {self._columns.column} in {cells}, marked as {usual} or the like."
        label = None if self._meanings else fault_that_passes(self._source, self._scale)
        if label:
            worst = self._scale.label_of(self._scale.low)
            yield (
                f"In the column '{self._source}', {label} counts as passing, since the scale lists it last. "
                f"If it marks a failure, write scale: [{label}, {worst}]. "
                f"If not, confirm it with gold_values: {{true: {label}, false: {worst}}}."
            )

    def _ratings(self, row: ItemRow) -> dict[tuple[str, int], float]:
        ratings = {}
        for rater, (rater_row, column, cell) in rating_cells(row, self._columns, self._layout).items():
            if is_no_label(cell, self._columns):
                self._not_rated[cell_text(cell)] += 1
            else:
                ratings[rater] = self._value(rater_row, column, cell)
        return ratings

    def _agreed(self, row: ItemRow, ratings: Sequence[float]) -> float:
        if self._scale.numeric and self._layout.spec.gold_from != "majority":
            return min(max(math.fsum(ratings) / len(ratings), min(ratings)), max(ratings))  # Despite rounding.
        votes = Counter(ratings)
        leaders = sorted(value for value in votes if votes[value] == max(votes.values()))
        if len(leaders) > 1:
            self.evenly_split.add(row.id)
            if self._layout.spec.even_split == "draw":
                return leaders[stable_seed(row.id) % len(leaders)]
            raise _no_gold(
                row, f"its raters are evenly split between {' and '.join(map(self._scale.label_of, leaders))}"
            )
        return leaders[0]

    def _joined_value(self, row: ItemRow, label: JoinedLabel) -> float:
        row = replace(row, place=label.place)
        if is_no_label(label.cell, self._columns):
            raise _no_gold(row, f"{label.column} is {excerpt(label.cell)}")
        if row.saved_labels:
            return self._corrected_preference(row, row.saved_labels, label.cell)
        if label.is_on_the_scale:
            if (value := self._task.read_gold(label.cell)) is not None:
                return value
            # Where a 1 may be either, a file that has one of the dataset's spellings cannot be trusted for its others.
            if label_key(label.cell) not in self._meanings or self._maps_labels_of_the_scale:
                problem = f"{label.column} {excerpt(label.cell)} is not {self._task.among} ({self._scale})"
                raise row.place.error(f"item '{row.id[:80]}': {problem}. A correction is written as the suite names it")
        return self._value(row, self._columns.column, label.cell)

    def _corrected_preference(self, row: ItemRow, saved_labels: Mapping[str, str], cell: object) -> float:
        for letter, word in saved_labels.items():
            if label_key(cell) == word:
                return self._scale.by_name[letter]
        value = self._task.read_gold(cell)
        if value == self._scale.by_name["tie"]:
            return value
        words = ", ".join(sorted(saved_labels.values()))
        rule = f"item '{row.id[:80]}': with 'preference', a correction is {words} or tie"
        if value is None:
            problem = f"{excerpt(cell)} names neither candidate. If one was edited, correct the item again"
            raise row.place.error(f"{rule}. {problem}")
        letter = self._scale.label_of(value)
        raise row.place.error(f"{rule}, not {letter}. An edit to either candidate may give it the other letter")

    @property
    def _maps_labels_of_the_scale(self) -> bool:
        read = self._task.read_gold
        return any(read(written) not in (None, read(meaning)) for written, meaning in self._meanings.items())

    def _value(self, row: ItemRow, column: str, cell: object) -> float:
        try:
            return self._meaning(cell, column)
        except DataError as error:
            raise row.place.error(f"item '{row.id[:80]}': {error}") from None

    def _read(self, cell: object, column: str) -> float:
        key, heading = label_key(cell), self._layout.source(column)
        # Beside {1: 5, 2: 4}, a 1.5 cannot stand for itself. Beside {1: A, 2: B}, a tie can.
        if self._meanings and key not in self._meanings and key not in self._names:
            raise DataError(f"{column} {excerpt(cell)} is not in gold_values. Add what it means ({self._scale}).")
        value = self._task.read_gold(self._meanings.get(key, cell))
        if value is None:
            raise DataError(f"{column} {excerpt(cell)} is not {self._task.among} ({self._scale}). {self._remedy(cell)}")
        is_unmapped_boolean = key in ("true", "false") and key not in self._meanings
        opposite = opposite_meaning(heading, self._scale) if is_unmapped_boolean else None
        if opposite:
            raise DataError(f"in a column called '{heading}', true may well mean {opposite}. {self._remedy(cell)}")
        return value

    def _remedy(self, cell: object) -> str:
        worst, best = self._scale.label_of(self._scale.low), self._scale.label_of(self._scale.high)
        held = parsed(cell)
        if isinstance(held, list):
            return "If these are several raters' labels, name the column under 'raters' and give 'gold_from'."
        if isinstance(held, dict) and held:
            return f"A dotted path reaches into it, as in COLUMN.{str(next(iter(held)))[:30]}"
        if label_key(cell) in ("true", "false"):
            return (
                f"Say what true means, beside the file's path: gold_values: {{true: {worst}, false: {best}}} "
                f"or gold_values: {{true: {best}, false: {worst}}}"
            )
        written = repr(cell_text(cell)[:30])
        return (
            f"Correct it, or say which label it means: gold_values: {{{written}: LABEL}}. "
            f"If it stands for no label, give missing: [{written}]"
        )


def _no_gold(row: ItemRow, why: str) -> NoGoldError:
    return NoGoldError(str(row.place.error(f"item '{row.id[:80]}': {why}. {_OR_SKIP}")))
