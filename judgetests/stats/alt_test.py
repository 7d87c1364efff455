"""The Alternative Annotator Test (Calderon, Reichart and Dror, arXiv 2501.10970).

Each rater is left out in turn. On each item, the judge or that rater is closer to the other raters: by squared error
where the labels are `numeric`, and otherwise by the number of equal labels.

`ratings` is a table of items x raters, with NaN for a missing rating. A NaN verdict is an invalid reply, and loses to
every rater. Rows that share an id in `ids` are readings of one item.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import scipy  # It imports scipy.special, which is slow, on first use.
from numpy.typing import ArrayLike

from judgetests.stats.arrays import TOLERANCE
from judgetests.stats.codes import Codes, Floats, Mask, dense_codes, joint_codes, tally
from judgetests.stats.statistic import Statistic, undefined
from judgetests.stats.totals import Formula, OnRows, Terms, formula_on_counts

DEFAULT_EPSILON = 0.1
FEWEST_ITEMS = 30
FALSE_DISCOVERY_RATE = 0.05
TOO_FEW = f"no rater has {FEWEST_ITEMS} items that another rater labelled too"

_DISSENTS_OF_A_COPY = 10
"""If a judge sides with a dissenting rater half the time, it does so on all of ten items 1 time in 1,000."""

_FromOutcomes = Callable[[Floats, Floats, Floats], Floats]
"""Computes a metric from the judge's wins, ties and losses, each of which is subsets x raters."""


def win_rate(
    ratings: ArrayLike,
    verdicts: ArrayLike,
    *,
    numeric: bool,
    epsilon: float = DEFAULT_EPSILON,
    ids: ArrayLike | None = None,
) -> Statistic:
    """The share of raters who are shown to lead the judge by less than `epsilon`.

    A rater's lead is the share of items on which the rater is closer, less the share on which the judge is. Each gets a
    one-sided t-test, under Benjamini-Yekutieli control. Undefined where no rater has FEWEST_ITEMS.
    """
    formula = _formula(partial(_win_rate, epsilon), numeric, *_checked_arrays(ratings, verdicts, ids))
    return _RaterStatistic(np.size(verdicts), formula, (0.0, 1.0), TOO_FEW, has_interval=False)


def advantage(ratings: ArrayLike, verdicts: ArrayLike, *, numeric: bool, ids: ArrayLike | None = None) -> Statistic:
    """The mean over raters of the share of items on which the judge is at least as close."""
    formula = _formula(_advantage, numeric, *_checked_arrays(ratings, verdicts, ids))
    return _RaterStatistic(np.size(verdicts), formula, (0.0, 1.0), TOO_FEW)


@dataclass(frozen=True)
class Panel:
    """The ratings of the items that have two or more. Each array has one entry for each rating."""

    item: Codes
    rater: Codes
    label: Floats
    numeric: bool

    @classmethod
    def from_ratings(cls, ratings: Floats, *, numeric: bool) -> "Panel":
        given = ~np.isnan(ratings)
        item, rater = np.nonzero(given & (given.sum(axis=1, keepdims=True) > 1))
        return cls(item, rater, ratings[item, rater], numeric)

    @cached_property
    def items_of_rater(self) -> Codes:
        return np.bincount(self.rater)

    @cached_property
    def mean_of_others(self) -> Floats:
        return np.asarray(self._sum_of_others(self.label) / self._number_of_others)

    def outcomes(self, verdicts: Floats) -> Floats:
        """1 where the rater is closer to the others, -1 where the judge is, and 0 in a tie."""
        judged = verdicts[self.item]
        if self.numeric:
            # Whoever is nearer to the others' mean has the smaller squared error.
            lead = np.abs(judged - self.mean_of_others) - np.abs(self.label - self.mean_of_others)
            lead[np.abs(lead) <= self._tolerance] = 0
        else:
            lead = self._agreeing_others - self._sum_of_others(self.label == judged)
        return np.where(np.isnan(judged), 1.0, np.sign(lead))

    def best_constant(self) -> float:
        """The one verdict for every item that has the highest advantage. On a numeric scale, any number may be it."""
        items = self.items_of_rater[self.rater]
        weights, constants = (items >= FEWEST_ITEMS) / items, np.unique(self.label)
        if self.numeric:
            # A constant is as close as a rater from that rater's label to its mirror image in the others' mean.
            mirrored = np.clip(2 * self.mean_of_others - self.label, constants[0], constants[-1])
            constants = np.concatenate([constants, np.unique(mirrored)])
            starts, ends = np.sort([self.label, mirrored], axis=0)
            begun = _cumulative_weight(constants + self._tolerance, starts, weights)
            advantages = begun - _cumulative_weight(constants - self._tolerance, ends, weights)
        else:
            outcomes_by_constant = (self.outcomes(np.full(self.item.max() + 1, constant)) for constant in constants)
            advantages = np.array([weights[outcomes <= 0].sum() for outcomes in outcomes_by_constant])
        return float(constants[np.argmax(advantages >= advantages.max() - TOLERANCE)])

    def copied_raters(self, verdicts: Floats) -> Codes:
        """The raters whose labels the valid verdicts all repeat, even where most other raters disagree."""
        judged = verdicts[self.item]
        differs = np.abs(judged - self.label) > self._tolerance
        dissents = (2 * self._agreeing_others < self._number_of_others) & ~np.isnan(judged)
        repeats_all = np.bincount(self.rater, differs) == 0
        return np.flatnonzero(repeats_all & (np.bincount(self.rater, dissents) >= _DISSENTS_OF_A_COPY))

    def _sum_of_others(self, values: Floats | Mask) -> Floats:
        return np.asarray(np.bincount(self.item, values)[self.item] - values)

    @cached_property
    def _number_of_others(self) -> Floats:
        return self._sum_of_others(np.ones(len(self.item)))

    @cached_property
    def _agreeing_others(self) -> Codes:
        alike = joint_codes(self.item, self.label)
        return np.asarray(np.bincount(alike)[alike] - 1)

    @cached_property
    def _tolerance(self) -> float:
        """Without it, rounding error would decide whether 0.1 or 0.3 is nearer to 0.2."""
        return TOLERANCE * float(np.abs(self.label).max(initial=0))


def _advantage(wins: Floats, ties: Floats, losses: Floats) -> Floats:
    items = wins + ties + losses
    return np.asarray(np.nansum((wins + ties) / items, axis=1) / (items > 0).sum(axis=1))


def _win_rate(epsilon: float, wins: Floats, ties: Floats, losses: Floats) -> Floats:
    items, lead = wins + ties + losses, losses - wins
    error = np.sqrt((items * (wins + losses) - lead**2) / (items - 1)) / items
    # With one outcome throughout, t is infinite and p is 0 or 1. At epsilon itself p is NaN, which is no win.
    p_values = scipy.special.stdtr(items - 1, (lead / items - epsilon) / error)
    ranks = np.arange(1, items.shape[1] + 1)
    limits = FALSE_DISCOVERY_RATE * ranks / (len(ranks) * (1 / ranks).sum())
    return np.asarray((ranks * (np.sort(p_values, axis=1) <= limits)).max(axis=1) / len(ranks))


def _checked_arrays(ratings: ArrayLike, verdicts: ArrayLike, ids: ArrayLike | None) -> tuple[Floats, Floats, Codes]:
    table, judged = np.asarray(ratings, float), np.asarray(verdicts, float)
    if table.ndim != 2 or judged.shape != table.shape[:1]:
        raise ValueError(f"ratings need a row for each verdict, but the shapes are {table.shape} and {judged.shape}")
    return table, judged, np.arange(len(judged)) if ids is None else dense_codes(ids)


def _formula(from_outcomes: _FromOutcomes, numeric: bool, ratings: Floats, verdicts: Floats, ids: Codes) -> Formula:
    """Chooses the raters with enough items once, so that none drops out of a jackknife for want of one item."""
    panel = Panel.from_ratings(ratings, numeric=numeric)
    is_first_reading = np.isin(panel.item, np.unique(ids, return_index=True)[1])
    tested = np.bincount(panel.rater, is_first_reading)[panel.rater] >= FEWEST_ITEMS
    if not tested.any():
        return undefined(len(verdicts), TOO_FEW).formula

    def prepare(rater: Codes, outcome: Floats) -> OnRows:
        raters = int(rater.max()) + 1
        cells = (outcome.astype(np.intp) + 1) * raters + rater
        return lambda counts: from_outcomes(*np.split(tally(counts, cells, 3 * raters), 3, axis=1))

    per_rating = formula_on_counts(prepare, dense_codes(panel.rater[tested]), panel.outcomes(verdicts)[tested])
    return Formula(
        _ItemTerms(per_rating.terms, panel.item[tested]),
        per_rating.on_totals,
        lambda rows: _formula(from_outcomes, numeric, ratings[rows], verdicts[rows], ids[rows]),
    )


@dataclass(frozen=True)
class _ItemTerms(Terms):
    """An item's terms are the sum of its ratings' terms, so a missing rating takes no work."""

    per_rating: Terms
    item_of: Codes

    @property
    def width(self) -> int:
        return self.per_rating.width

    def totals(self, weights: Floats) -> Floats:
        return self.per_rating.totals(weights[:, self.item_of])

    def by_unit(self, weights: Floats, units: Codes, wanted: slice) -> Floats:
        return self.per_rating.by_unit(weights[self.item_of], units[self.item_of], wanted)

    def unit_totaller(self, weights: Floats, units: Codes, count: int) -> Callable[[Mask], Floats]:
        return self.per_rating.unit_totaller(weights[self.item_of], units[self.item_of], count)


class _RaterStatistic(Statistic):
    def on_each(self, subsets: Sequence[Codes]) -> Floats:
        """One at a time, since each has its own raters with enough items."""
        return np.array([self.among(rows).value for rows in subsets])


def _cumulative_weight(limits: Floats, values: Floats, weights: Floats) -> Floats:
    order = np.argsort(values)
    return np.asarray(np.append(0.0, weights[order].cumsum())[np.searchsorted(values[order], limits, side="right")])
