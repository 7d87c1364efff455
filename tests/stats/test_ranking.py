"""Against the definitions, written as loops, and SciPy."""

import math
from itertools import combinations
from statistics import mean

import numpy as np
import pytest
import scipy.stats
from hypothesis import given
from hypothesis import strategies as st

from judgetests import stats

SCORES = st.sampled_from([-3.5, 0, 1e-12, 2e-12, 0.5, 1, 2, 7e8])
GOLD = st.sampled_from([1, 2, 2.5, 3, 5])


def rows_of(scores):
    return st.lists(st.tuples(GOLD, scores, st.sampled_from("abcd")), min_size=1, max_size=25)


def clusters(rows):
    return [[(gold, score) for gold, score, name in rows if name == one] for one in {row[2] for row in rows}]


def top1(rows):
    shares = []
    for own in (own for own in clusters(rows) if len({gold for gold, _ in own}) > 1):
        best = max(gold for gold, _ in own)
        placed = [(gold, (-math.inf if gold == best else math.inf) if math.isnan(s) else s) for gold, s in own]
        highest = max(score for _, score in placed)
        shares.append(mean(gold == best for gold, score in placed if score == highest))
    return mean(shares) if shares else math.nan


def ranking(rows):
    pairs = [sorted(pair, key=lambda one: one[0]) for own in clusters(rows) for pair in combinations(own, 2)]
    right = [worse[1] < better[1] for worse, better in pairs if worse[0] != better[0]]
    return mean(right) if right else math.nan


@pytest.mark.parametrize(("function", "reference"), [(stats.top1_accuracy, top1), (stats.ranking_accuracy, ranking)])
@given(rows_of(SCORES | st.just(math.nan)), st.randoms())
def test_within_clusters_on_all_items_and_on_a_subset(function, reference, rows, random):
    gold, scores, names = zip(*rows, strict=True)
    statistic, kept = function(gold, scores, clusters=names), [random.random() < 0.7 for _ in rows]
    assert statistic.value == pytest.approx(reference(rows), nan_ok=True)
    subset = [row for row, keep in zip(rows, kept, strict=True) if keep]
    assert statistic.evaluate(np.array([kept], float))[0] == pytest.approx(reference(subset), nan_ok=True)


@pytest.mark.filterwarnings("ignore")
@given(rows_of(st.sampled_from([-3.5, 0, 0.5, 1, 2])))
def test_system_kendall(rows):
    gold, scores, names = zip(*rows, strict=True)
    means = [[mean(row[column] for row in own) for own in clusters(rows)] for column in (0, 1)]
    expected = scipy.stats.kendalltau(*means).statistic
    assert stats.system_kendall(gold, scores, systems=names).value == pytest.approx(expected, nan_ok=True)


def test_a_constant_judge_earns_only_its_share():
    gold, names = [1, 2, 3, 5, 5, 1], "aaabbb"
    assert stats.top1_accuracy(gold, [3] * 6, clusters=list(names)).value == pytest.approx((1 / 3 + 2 / 3) / 2)
    assert stats.ranking_accuracy(gold, [3] * 6, clusters=list(names)).value == 0
