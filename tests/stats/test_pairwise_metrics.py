import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import accuracy_score, cohen_kappa_score

from judgetests.stats import classes, pairwise

letters = st.sampled_from(["A", "B", "tie"])
replies = letters | st.none()
pairs = st.lists(st.tuples(letters, replies, replies), min_size=1, max_size=30)


def columns(rows):
    return [list(column) for column in zip(*rows, strict=True)]


@pytest.mark.filterwarnings("ignore")
@given(pairs)
def test_equals_scikit_learn_with_invalid_as_the_wrong_candidate(rows):
    gold, first, _ = columns(rows)
    filled = [choice or ("B" if truth == "A" else "A") for truth, choice in zip(gold, first, strict=True)]
    assert pairwise.accuracy(gold, first).value == pytest.approx(accuracy_score(gold, filled))
    expected = cohen_kappa_score(gold, filled, labels=["A", "B", "tie"])
    assert pairwise.kappa(gold, first).value == pytest.approx(expected, nan_ok=True)


@given(pairs)
def test_rr_is_a_count_symmetric_and_at_least_accuracy_both(rows):
    gold, first, second = columns(rows)
    same = sum(a is not None and a == b for _, a, b in rows) / len(rows)
    assert pairwise.rr(first, second).value == pairwise.rr(second, first).value == pytest.approx(same)
    assert 0 <= pairwise.accuracy_both(gold, first, second).value <= min(same, pairwise.accuracy(gold, first).value)


@given(st.lists(letters, min_size=1))
def test_a_judge_that_always_says_a(gold):
    first, second = ["A"] * len(gold), pairwise.unflip(["A"] * len(gold))
    assert pairwise.rr(first, second).value == 0
    assert pairwise.accuracy_both(gold, first, second).value == 0
    assert pairwise.first_position_rate(first, second).value == 1
    assert pairwise.accuracy(gold, first).value == pytest.approx(gold.count("A") / len(gold))


@given(st.lists(letters))
def test_a_perfect_judge(more):
    gold = ["A", "B", *more]
    assert pairwise.rr(gold, gold).value == pairwise.kappa(gold, gold).value == 1
    assert pairwise.first_position_rate(gold, gold).value == 0.5


@given(st.lists(st.sampled_from([1.0, -1.0, 0.0, math.nan])))
def test_a_double_flip_is_no_flip(choices):
    np.testing.assert_array_equal(pairwise.unflip(pairwise.unflip(choices)), choices)


def test_majority_rate_and_undefined_first_position():
    assert classes.majority_rate(["A", "B", "B", "B"]) == 0.75
    assert pairwise.first_position_rate(["tie"], [None]).reason == "the judge never picks A or B"
    with pytest.raises(ValueError, match="'C' is not a choice"):
        pairwise.accuracy(["A"], ["C"])
