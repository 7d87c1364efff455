"""What is estimated for new outputs, and from what."""

from types import SimpleNamespace

import pytest

from judgetests.base.errors import DataError
from judgetests.measure.new_outputs import Quantity, error_rates, estimate
from tests.observed import (
    ANY_RANGE,
    PASS_OR_FAIL,
    observed,
)

PASSES = Quantity("pass_rate", "pass rate", label=2)


def evaluation(*, excludes_invalid=False):
    return SimpleNamespace(excludes_invalid=excludes_invalid, suite=SimpleNamespace(seed=0))


def dataset(passes_found, failures_found):
    """100 passes and 100 failures, and an invalid reply."""
    anchor = [2] * passes_found + [1] * (100 - passes_found) + [1] * failures_found + [2] * (100 - failures_found)
    return observed(PASS_OR_FAIL, [2] * 100 + [1] * 101, anchor=[*anchor, None])


def test_with_no_gold_a_rate_is_corrected_by_the_judges_error_rates():
    new = observed(PASS_OR_FAIL, [None] * 100, anchor=[2] * 76 + [1] * 24)
    found = estimate(PASSES, evaluation(), new, dataset(90, 80))
    assert (found.raw, found.corrected.value) == pytest.approx((0.76, (0.76 + 0.8 - 1) / (0.9 + 0.8 - 1)))


@pytest.mark.parametrize(("excludes_invalid", "raw"), [(False, 2 / 4), (True, 2 / 3)])
def test_an_invalid_reply_is_no_pass_and_its_gold_still_counts(excludes_invalid, raw):
    new = observed(PASS_OR_FAIL, [2, 2, 1, 2], anchor=[2, 2, 1, None])
    found = estimate(PASSES, evaluation(excludes_invalid=excludes_invalid), new, None)
    assert (found.raw, found.corrected.value, found.labels_alone.value) == pytest.approx((raw, 3 / 4, 3 / 4))


def test_scores_on_any_range_are_mapped_onto_the_scale():
    # They become 1, 5, 1, 5, 5, 5. Their covariance with gold is 4 and their variance is 64/15, with 1/3 unlabelled.
    new = observed(ANY_RANGE, [1, 5, 1, 5, None, None], anchor=[10, 30, 10, 30, 30, 30])
    found = estimate(Quantity("mean", "mean", (1, 5)), evaluation(), new, None)
    weight = 4 * (1 / 3) / (64 / 15)
    assert (found.raw, found.corrected.value) == (None, pytest.approx(3 + weight * (5 - 3)))


@pytest.mark.parametrize(
    ("quantity", "seen", "problem"),
    [
        (PASSES, dataset(55, 55), "too near chance"),
        (PASSES, observed(PASS_OR_FAIL, [2, 2], anchor=[2, 2]), "pass rate there is 1, so one error rate is unknown"),
        (Quantity("mean", "mean"), dataset(90, 80), "only a rate can be corrected"),
    ],
)
def test_what_error_rates_cannot_correct(quantity, seen, problem):
    with pytest.raises(DataError, match=problem):
        error_rates(quantity, seen)
