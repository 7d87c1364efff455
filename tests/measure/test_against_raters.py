"""The comparison with raters and with the best constant, on a panel that is small enough to count."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from judgetests.measure.raters import RaterComparison, rater_alpha
from tests.observed import ANIMALS, ANT, BEE, CAT, observed

# Three raters agree on all 40 items, and a fourth labels only five. Always saying ant has an advantage of 24 / 40.
GOLD = [ANT] * 24 + [BEE] * 16
RATINGS = np.array([GOLD, GOLD, GOLD, [ANT] * 5 + [None] * 35], float).T


def against(verdicts, ratings=RATINGS):
    seen = replace(observed(ANIMALS, GOLD, anchor=verdicts), ratings=ratings)
    return RaterComparison(SimpleNamespace(suite=SimpleNamespace(seed=0, epsilon=0.1)), seen, ratings)


@pytest.mark.parametrize(
    ("verdicts", "right", "shortfall"),
    [
        (GOLD, 40, None),
        ([ANT] * 39 + [BEE], 25, "its lead over always answering 'ant' may be chance"),
        ([ANT] * 40, 24, "always answering 'ant' does as well"),
        ([BEE] * 40, 16, "always answering 'ant' does better"),
    ],
)
def test_the_margin_over_the_best_constant(verdicts, right, shortfall):
    assert against(verdicts).why_not_better_than_constant == shortfall
    assert [row.value for row in against(verdicts).measurements()] == pytest.approx([24 / 40, (right - 24) / 40])


def test_the_alt_test_in_words():
    result, untested, _ = against(GOLD).in_words()
    assert result.startswith("The judge is as good as a rater.")
    assert "3 of 3 raters" in result and "is 0.60 (+0.400, 95% CI" in result
    assert untested == "Not tested, for having under 30 items: 1 rater."
    assert "since it wins against under half of them" in against([BEE] * 40).in_words()[0]
    assert rater_alpha(against(GOLD).seen) == 1


def test_a_rater_whom_the_judge_copies_is_left_out():
    dissenting = [CAT] * 10 + GOLD[10:]
    (words,) = against(dissenting, np.array([GOLD, GOLD, dissenting], float).T).in_words()
    assert words.startswith("These figures leave out the rater") and "0 of 2 raters" in words
