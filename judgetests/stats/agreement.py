"""Agreement of scores with gold, on labels and in distance."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from judgetests.stats.arrays import TOLERANCE, finite_columns, label_index, nearest_label
from judgetests.stats.statistic import Floats, Mask, Rate, Statistic, mean, rate
from judgetests.stats.totals import OnRows, formula_on_counts, formula_on_sums


def accuracy(gold: ArrayLike, scores: ArrayLike, *, labels: ArrayLike) -> Statistic:
    """The share of items whose score and gold have the same nearest label."""
    truth, judged = finite_columns(gold=gold, scores=scores)
    return rate(label_index(truth, labels) == label_index(judged, labels))


def kappa(gold: ArrayLike, scores: ArrayLike, *, labels: ArrayLike) -> Statistic:
    """Cohen's kappa with quadratic weights over all of `labels`: 1 - E(g - s)^2 / the same under independence.

    Undefined where gold and scores are all one and the same label.
    """
    g, s = (label_index(column, labels) for column in finite_columns(gold=gold, scores=scores))

    def on_sums(n: Floats, sum_g: Floats, sum_s: Floats, squares: Floats, observed: Floats) -> Floats:
        return np.asarray(1 - n * observed / (n * squares - 2 * sum_g * sum_s))

    formula = formula_on_sums(on_sums, np.ones(len(g)), g, s, g**2 + s**2, (g - s) ** 2)
    return Statistic(len(g), formula, (-1.0, 1.0), "gold and the judge use one and the same label throughout")


def alpha(gold: ArrayLike, scores: ArrayLike, *, labels: ArrayLike) -> Statistic:
    """Krippendorff's ordinal alpha, with gold and the judge as two raters."""
    return rater_alpha(np.column_stack(finite_columns(gold=gold, scores=scores)), labels=labels)


def rater_alpha(ratings: ArrayLike, *, labels: ArrayLike) -> Statistic:
    """Krippendorff's ordinal alpha of an items x raters table, with NaN for a missing rating.

    Undefined where the items with two or more ratings hold only one label.
    """
    table = np.asarray(ratings, float)
    chosen = nearest_label(table, labels)[:, :, None] == np.asarray(labels, float)
    counts = chosen.sum(axis=1) * (chosen.sum(axis=(1, 2)) > 1)[:, None]
    return Statistic(len(table), formula_on_counts(_ordinal_alpha, *counts.T), (-1.0, 1.0), "only one label is used")


def _ordinal_alpha(*raters_by_label: Floats) -> OnRows:
    patterns = np.column_stack(raters_by_label)
    raters = patterns.sum(axis=1)

    def on_counts(items: Floats) -> Floats:
        used = items @ patterns
        # The ordinal distance between two labels is the difference of their mid-ranks.
        rank = used.cumsum(axis=1) - used / 2
        within = (raters * (rank**2 @ patterns.T) - (rank @ patterns.T) ** 2) / np.maximum(raters - 1, 1)
        n = used.sum(axis=1)
        between = n * (used * rank**2).sum(axis=1) - (used * rank).sum(axis=1) ** 2
        value = 1 - (n - 1) * (items * within).sum(axis=1) / between
        return np.where((used > 0).sum(axis=1) > 1, value, np.nan)

    return on_counts


def mae(gold: ArrayLike, scores: ArrayLike, *, span: float = np.inf) -> Statistic:
    """The mean of |score - gold|. `span`, the scale's width, bounds the interval."""
    truth, judged = finite_columns(gold=gold, scores=scores)
    return mean(np.abs(judged - truth), bounds=(0.0, span))


def brier(gold: ArrayLike, scores: ArrayLike, *, low: float, high: float) -> Statistic:
    """The mean squared error over the squared span of the scale."""
    truth, judged = finite_columns(gold=gold, scores=scores)
    return mean(((judged - truth) / (high - low)) ** 2, bounds=(0.0, 1.0))


def ece(gold: ArrayLike, scores: ArrayLike, *, low: float, high: float, bins: int = 10) -> Statistic:
    """Over equal-width score bins, the count-weighted mean of |mean score - mean gold|, over the span.

    A NaN score is an invalid reply. It adds the largest error possible, which no other item can cancel.
    """
    judged = np.asarray(scores, float)
    invalid = np.isnan(judged)
    truth, filled = finite_columns(gold=gold, scores=np.where(invalid, low, judged))
    position = np.minimum(((filled - low) / (high - low) * bins + TOLERANCE).astype(np.intp), bins - 1)
    error = np.where(invalid, np.maximum(truth - low, high - truth), filled - truth) / (high - low)
    bin_of = np.where(invalid, bins, position)
    in_each_bin = (np.where(bin_of == used, error, 0) for used in np.unique(bin_of))
    formula = formula_on_sums(lambda n, *errors: np.abs(errors).sum(axis=0) / n, np.ones(len(truth)), *in_each_bin)
    return Statistic(len(truth), formula, (0.0, 1.0))


def fail_f1(gold: ArrayLike, scores: ArrayLike, *, at_most: float, labels: ArrayLike | None = None) -> Statistic:
    """F1 with "at most `at_most`" as the positive class. Undefined where gold has no failure."""
    return f1_of_masks(*_in_region(gold, scores, -np.inf, at_most, labels), "gold has no failures")


def pass_f1(gold: ArrayLike, scores: ArrayLike, *, at_least: float, labels: ArrayLike | None = None) -> Statistic:
    """F1 with "at least `at_least`" as the positive class. Undefined where gold has no pass."""
    return f1_of_masks(*_in_region(gold, scores, at_least, np.inf, labels), "gold has no passes")


def fail_precision(gold: ArrayLike, scores: ArrayLike, *, at_most: float, labels: ArrayLike | None = None) -> Rate:
    """The share of the judge's failures that gold fails too. Undefined where the judge fails nothing."""
    actual, called = _in_region(gold, scores, -np.inf, at_most, labels)
    return rate(actual & called, called, undefined_when="the judge calls no item a failure")


def fail_recall(gold: ArrayLike, scores: ArrayLike, *, at_most: float, labels: ArrayLike | None = None) -> Rate:
    """The share of gold's failures that the judge finds. Undefined where gold has no failure."""
    actual, called = _in_region(gold, scores, -np.inf, at_most, labels)
    return rate(actual & called, actual, undefined_when="gold has no failures")


def _in_region(
    gold: ArrayLike, scores: ArrayLike, start: float, end: float, labels: ArrayLike | None
) -> tuple[Mask, Mask]:
    """Marks the items that gold, and then the judge, put in start..end. A NaN score is always on the wrong side."""
    truth, _ = finite_columns(gold=gold, scores=np.nan_to_num(np.asarray(scores, float)))
    truth, judged = nearest_label(truth, labels), nearest_label(scores, labels)
    actual, called = ((start - TOLERANCE <= values) & (values <= end + TOLERANCE) for values in (truth, judged))
    return actual, np.where(np.isnan(judged), ~actual, called)


def f1_of_masks(actual: Mask, called: Mask, no_positives: str) -> Statistic:
    # F1 = 2J / (1 + J) for the Jaccard index J, which is a rate and so has Wilson's interval.
    f1 = rate(actual & called, actual | called, undefined_when=no_positives, transform=lambda j: 2 * j / (1 + j))

    def on_sums(hits: Floats, trials: Floats, positives: Floats) -> Floats:
        return np.where(positives > 0, f1.transform(hits / trials), np.nan)

    return replace(f1, on_subsets=formula_on_sums(on_sums, f1.hits, f1.trials, actual))
