"""A metric as a formula on totals, to which each item adds its share.

The subsets of a jackknife or a permutation test differ from one another by whole units of items. So their totals follow
from the units' totals, and the items are not gone through again for each subset.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from judgetests.stats.codes import Codes, Floats, Mask, batches, joint_codes, tally

OnRows: TypeAlias = Callable[[Floats], Floats]
"""Gives one value for each row."""

_MOST_CELLS_PER_ITEM = 20
"""With a larger table of every unit's counts, counting the items is quicker than multiplying by the table."""


class Terms(ABC):
    """What each item adds to each of `width` totals."""

    @property
    @abstractmethod
    def width(self) -> int: ...

    @abstractmethod
    def totals(self, weights: Floats) -> Floats:
        """A row of totals for each row of weights on the items."""

    @abstractmethod
    def by_unit(self, weights: Floats, units: Codes, wanted: slice) -> Floats:
        """A row of totals for each of the `wanted` units, from its own items."""

    def unit_totaller(self, weights: Floats, units: Codes, count: int) -> Callable[[Mask], Floats]:
        """Returns a function that gives, for each row of a mask, the totals of the units that it marks."""
        table = self.by_unit(weights, units, slice(0, count))

        def totals(marked: Mask) -> Floats:
            products = (marked[:, batch].astype(float) @ table[batch] for batch in batches(count, len(marked)))
            return sum(products, np.zeros((len(marked), self.width)))

        return totals


@dataclass(frozen=True)
class _Sums(Terms):
    columns: Floats
    """Totals x items."""

    @property
    def width(self) -> int:
        return len(self.columns)

    def totals(self, weights: Floats) -> Floats:
        return np.asarray(np.einsum("ri,ti->rt", weights, self.columns))

    def by_unit(self, weights: Floats, units: Codes, wanted: slice) -> Floats:
        return np.column_stack([np.bincount(units, weights * column, wanted.stop)[wanted] for column in self.columns])


@dataclass(frozen=True)
class _Counts(Terms):
    kind_of: Codes
    kinds: int

    @property
    def width(self) -> int:
        return self.kinds

    def totals(self, weights: Floats) -> Floats:
        return tally(weights, self.kind_of, self.kinds)

    def by_unit(self, weights: Floats, units: Codes, wanted: slice) -> Floats:
        rows = np.flatnonzero((wanted.start <= units) & (units < wanted.stop))
        places = (units[rows] - wanted.start) * self.kinds + self.kind_of[rows]
        return tally(weights[None, rows], places, (wanted.stop - wanted.start) * self.kinds).reshape(-1, self.kinds)

    def unit_totaller(self, weights: Floats, units: Codes, count: int) -> Callable[[Mask], Floats]:
        if count * self.kinds <= _MOST_CELLS_PER_ITEM * len(units):
            return super().unit_totaller(weights, units, count)
        order = np.argsort(self.kind_of)  # So that the counts are written from one end to the other.
        units, weights, kind_of = units[order], weights[order], self.kind_of[order]
        return lambda marked: tally(marked.take(units, axis=1) * weights, kind_of, self.kinds)


@dataclass(frozen=True)
class Formula:
    terms: Terms
    on_totals: OnRows
    among: Callable[[Codes], "Formula"]
    """Gives the same formula on some of the items, as if all others had no weight."""

    def __call__(self, weights: Floats) -> Floats:
        return self.on_totals(self.terms.totals(weights))


def formula_on_sums(on_sums: Callable[..., Floats], *columns: ArrayLike) -> Formula:
    """`on_sums` gets each column's sum on every subset."""
    table = np.array(columns, float)
    return Formula(_Sums(table), lambda sums: on_sums(*sums.T), lambda rows: formula_on_sums(on_sums, *table[:, rows]))


def formula_on_counts(prepare: Callable[..., OnRows], *columns: NDArray[Any]) -> Formula:
    """Items that are alike in all `columns` are of one kind.

    `prepare` gets the columns with one row for each kind, in rising order. What it gives is called with the number of
    items of each kind, on every subset.
    """
    kind_of = joint_codes(*columns)
    examples = np.zeros(kind_of.max(initial=-1) + 1, np.intp)
    examples[kind_of] = np.arange(len(kind_of))
    return Formula(
        _Counts(kind_of, len(examples)),
        prepare(*(column[examples] for column in columns)),
        lambda rows: formula_on_counts(prepare, *(column[rows] for column in columns)),
    )


def formula_on_weights(on_weights: OnRows, n: int) -> Formula:
    """Wraps any function of the weights. It is slower than a formula on sums or counts."""

    def among(rows: Codes) -> Formula:
        def on_subset(weights: Floats) -> Floats:
            return np.concatenate([on_weights(tally(weights[batch], rows, n)) for batch in batches(len(weights), n)])

        return formula_on_weights(on_subset, len(rows))

    return Formula(_Counts(np.arange(n), n), on_weights, among)


def formula_on_positions(function: Callable[[Codes], float], positions: Codes) -> Formula:
    """For a function of the items' positions, which is called once for every subset."""
    return Formula(
        _Counts(np.arange(len(positions)), len(positions)),
        lambda weights: np.array([function(positions[row > 0]) for row in weights], float),
        lambda rows: formula_on_positions(function, positions[rows]),
    )


def formula_for_largest(formulas: Sequence[Formula], n: int) -> Formula:
    sums = [formula.terms.columns for formula in formulas if isinstance(formula.terms, _Sums)]
    if len(sums) < len(formulas):
        return formula_on_weights(lambda weights: np.max([formula(weights) for formula in formulas], axis=0), n)
    starts = np.cumsum([len(columns) for columns in sums])[:-1]

    def largest(*totals: Floats) -> Floats:
        parts = np.split(np.column_stack(totals), starts, axis=1)
        return np.asarray(
            np.max([formula.on_totals(part) for formula, part in zip(formulas, parts, strict=True)], axis=0)
        )

    return formula_on_sums(largest, *np.vstack(sums))
