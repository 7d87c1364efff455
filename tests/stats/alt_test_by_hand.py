"""The Alternative Annotator Test, one rater and one item at a time, with SciPy's t-test and false discovery control."""

import warnings
from fractions import Fraction
from math import isnan, nan
from statistics import mean

from scipy import stats


def closeness(label, others, numeric):
    if numeric:
        return -sum((Fraction(str(label)) - Fraction(str(other))) ** 2 for other in others)
    return others.count(label)


def outcomes(ratings, verdicts, rater, numeric):
    for row, verdict in zip(ratings, verdicts, strict=True):
        others = [label for place, label in enumerate(row) if place != rater and not isnan(label)]
        if others and not isnan(row[rater]):
            lead = 1 if isnan(verdict) else closeness(row[rater], others, numeric) - closeness(verdict, others, numeric)
            yield int(lead > 0) - int(lead < 0)


def by_hand(ratings, verdicts, numeric, epsilon=0.1):
    """The win rate and the advantage."""
    each = [list(outcomes(ratings, verdicts, rater, numeric)) for rater in range(len(ratings[0]))]
    if not (tested := [own for own in each if len(own) >= 30]):
        return nan, nan
    with warnings.catch_warnings(action="ignore"):  # Of samples with no variance.
        p_values = [stats.ttest_1samp(own, epsilon, alternative="less").pvalue for own in tested]
    adjusted = stats.false_discovery_control([1.0 if isnan(p) else p for p in p_values], method="by")
    return (adjusted <= 0.05).mean(), mean(mean(outcome <= 0 for outcome in own) for own in tested)
