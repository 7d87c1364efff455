"""Metrics for a judge that sorts items into classes, which have no order.

A class is a name or a number. A verdict of None or NaN is an invalid reply, and counts as the wrong class that is
worst for the metric at hand.
"""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from judgetests.stats.agreement import f1_of_masks
from judgetests.stats.codes import tally
from judgetests.stats.statistic import Codes, Floats, Statistic, rate
from judgetests.stats.totals import OnRows, formula_on_counts

Classes = Sequence[Any] | NDArray[Any]

_SIGNED, _ONE_CLASS = (-1.0, 1.0), "gold and the judge use one and the same class throughout"


@dataclass(frozen=True)
class _Counts:
    """Subsets x classes."""

    gold: Floats
    called: Floats
    right: Floats
    invalid: Floats
    """By gold's class."""

    @property
    def n(self) -> Floats:
        return np.asarray(self.gold.sum(axis=1))


def majority_rate(gold: Classes) -> float:
    """The accuracy of always giving the commonest class."""
    return float(np.bincount(_encode(gold, gold)[0]).max() / len(gold))


def balanced_accuracy(gold: Classes, verdicts: Classes) -> Statistic:
    """The mean recall of the classes that gold has."""

    def compute(counts: _Counts) -> Floats:
        return np.asarray(np.nansum(counts.right / counts.gold, axis=1) / (counts.gold > 0).sum(axis=1))

    return _on_counts(gold, verdicts, compute)


def kappa(gold: Classes, verdicts: Classes) -> Statistic:
    """Cohen's, unweighted: (agreement - chance) / (1 - chance). Undefined where there is only one class."""

    def compute(counts: _Counts) -> Floats:
        chance = (counts.gold * counts.called + counts.invalid * _largest_other(counts.gold)).sum(axis=1)
        return np.asarray((counts.n * counts.right.sum(axis=1) - chance) / (counts.n**2 - chance))

    return _on_counts(gold, verdicts, compute, _SIGNED, _ONE_CLASS)


def alpha(gold: Classes, verdicts: Classes) -> Statistic:
    """Krippendorff's nominal alpha, with gold and the judge as two raters. Undefined where there is only one class."""

    def compute(counts: _Counts) -> Floats:
        used, values = counts.gold + counts.called, 2 * counts.n
        # At worst, invalid replies all name one class. Those whose gold that is name the commonest other.
        to_one, other = counts.invalid.sum(axis=1, keepdims=True) - counts.invalid, _largest_other(used)
        added = (to_one * (2 * used + to_one) + counts.invalid * (2 * other + counts.invalid)).max(axis=1)
        disagreeing = values**2 - (used**2).sum(axis=1) - added
        return np.asarray(1 - (values - 1) * 2 * (counts.n - counts.right.sum(axis=1)) / disagreeing)

    return _on_counts(gold, verdicts, compute, _SIGNED, _ONE_CLASS)


def rater_alpha(ratings: Sequence[Sequence[float]]) -> float:
    """Krippendorff's nominal alpha of an items x raters table of numbers, with NaN for a missing rating."""
    table = np.asarray(ratings, float)
    counts = (table[:, :, None] == np.unique(table[~np.isnan(table)])).sum(axis=1)
    counts = counts[counts.sum(axis=1) > 1]
    raters, used = counts.sum(axis=1), counts.sum(axis=0)
    within, between = ((raters**2 - (counts**2).sum(axis=1)) / (raters - 1)).sum(), used.sum() ** 2 - (used**2).sum()
    return float(1 - (used.sum() - 1) * within / between) if between else np.nan


def macro_f1(gold: Classes, verdicts: Classes, *, classes: Classes = ()) -> Statistic:
    """The mean F1 of the classes that gold or the judge uses. An invalid reply might have named any of `classes`."""

    def compute(counts: _Counts) -> Floats:
        # Each false positive harms a class less than the one before, so the worst are found one at a time.
        sizes, hits, invalid = counts.gold + counts.called, 2 * counts.right, counts.invalid.sum(axis=1)
        room, rows = invalid[:, None] - counts.invalid, np.arange(len(sizes))
        unused, lowest = (sizes == 0).sum(axis=1), np.ones(len(sizes))
        for placed in range(int(invalid.max()) + 1):
            # The rest may name classes that nobody uses, each of which then has an F1 of 0.
            mean = np.nansum(hits / sizes, axis=1) / (sizes.shape[1] - unused + np.minimum(unused, invalid - placed))
            lowest = np.where(placed <= invalid, np.minimum(lowest, mean), lowest)
            worst = np.where((room > 0) & (sizes > 0), hits / (sizes * (sizes + 1)), -1).argmax(axis=1)
            fits = (room[rows, worst] > 0) & (sizes[rows, worst] > 0)
            sizes[rows, worst] += fits
            room[rows, worst] -= fits
        return np.where(counts.n > 0, lowest, np.nan)

    return _on_counts(gold, verdicts, compute, classes=classes)


def recall(gold: Classes, verdicts: Classes, *, of: Hashable = None) -> Statistic:
    """The share of a class's items that the judge puts in it. With no class given, the lowest of gold's classes."""
    if of is None:
        return _lowest_over_classes(gold, verdicts, lambda counts, called: counts.right / counts.gold)
    actual, called = _in_class(gold, verdicts, of)
    return rate(actual & called, actual, undefined_when="gold has no item of that class")


def precision(gold: Classes, verdicts: Classes, *, of: Hashable = None) -> Statistic:
    """The share of the items put in a class that belong there. With no class given, the lowest of gold's classes."""
    if of is None:
        return _lowest_over_classes(gold, verdicts, lambda counts, called: counts.right / called)
    actual, called = _in_class(gold, verdicts, of)
    return rate(actual & called, called, undefined_when="the judge puts no item in that class")


def f1(gold: Classes, verdicts: Classes, *, of: Hashable = None) -> Statistic:
    """The harmonic mean of a class's precision and recall. With no class given, the lowest of gold's classes."""
    if of is None:
        return _lowest_over_classes(gold, verdicts, lambda counts, called: 2 * counts.right / (counts.gold + called))
    return f1_of_masks(*_in_class(gold, verdicts, of), "gold has no item of that class")


def _encode(gold: Classes, verdicts: Classes, *more: Hashable) -> tuple[Codes, Codes, dict[Hashable, int]]:
    """Each class as a number from 0, and -1 for an invalid verdict."""
    if len(gold) != len(verdicts):
        raise ValueError(f"lengths differ: gold has {len(gold)}, verdicts has {len(verdicts)}")
    columns = [_distinct(column) for column in (gold, verdicts)]
    used = dict.fromkeys([*columns[0][0], *columns[1][0], *more])
    valid = [label for label in used if label is not None and label == label]  # NaN is not equal to itself.
    codes = {label: code for code, label in enumerate(valid)}
    coded = [np.array([codes.get(label, -1) for label in values], np.intp)[places] for values, places in columns]
    if (coded[0] < 0).any():
        raise ValueError("gold holds None or NaN")
    return coded[0], coded[1], codes


def _distinct(column: Classes) -> tuple[list[Hashable], Codes]:
    """The values in order of first occurrence, and each item's index among them. A list keeps its repeats."""
    if not isinstance(column, np.ndarray) or column.dtype == object:
        return list(column), np.arange(len(column))
    values, first, places = np.unique(column, return_index=True, return_inverse=True)
    order = np.argsort(first)
    return values[order].tolist(), np.argsort(order)[places]


def _in_class(gold: Classes, verdicts: Classes, label: Hashable) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """Marks the items that gold, and then the judge, put in a class. An invalid reply is always on the wrong side."""
    truth, judged, codes = _encode(gold, verdicts, label)
    actual = truth == codes[label]
    return actual, np.where(judged < 0, ~actual, judged == codes[label])


def _on_counts(
    gold: Classes,
    verdicts: Classes,
    compute: Callable[[_Counts], Floats],
    bounds: tuple[float, float] = (0.0, 1.0),
    undefined_when: str = "there are no items to measure",
    classes: Classes = (),
) -> Statistic:
    truth, judged, codes = _encode(gold, verdicts, *classes)
    size = max(len(codes), 2)

    def prepare(truth: Codes, judged: Codes) -> OnRows:
        # One pass gives the wrong, right and invalid items of each of gold's classes.
        outcomes = truth + size * np.where(judged < 0, 2, truth == judged)

        def on_counts(items: Floats) -> Floats:
            wrong, right, invalid = np.split(tally(items, outcomes, 3 * size), 3, axis=1)
            return compute(_Counts(wrong + right + invalid, tally(items, judged + 1, size + 1)[:, 1:], right, invalid))

        return on_counts

    return Statistic(len(truth), formula_on_counts(prepare, truth, judged), bounds, undefined_when)


def _lowest_over_classes(gold: Classes, verdicts: Classes, per_class: Callable[[_Counts, Floats], Floats]) -> Statistic:
    def compute(counts: _Counts) -> Floats:
        called = counts.called + counts.invalid.sum(axis=1, keepdims=True) - counts.invalid
        return np.asarray(np.where(counts.gold > 0, per_class(counts, called), np.inf).min(axis=1))

    return _on_counts(gold, verdicts, compute, undefined_when="the judge puts no item in one of gold's classes")


def _largest_other(counts: Floats) -> Floats:
    """For each class, the largest count of any other."""
    second, first = np.sort(counts, axis=1)[:, -2:].T
    return np.asarray(np.where(counts == first[:, None], second[:, None], first[:, None]))
