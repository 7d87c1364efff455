"""What is estimated for new outputs, and from what."""

from types import SimpleNamespace

import pytest

from judgetests.base.errors import DataError, SuiteError
from judgetests.measure.new_outputs import Quantity, error_rates, estimate, wanted
from judgetests.tasks.task import ScaleKeys
from tests.observed import ANIMALS, ANY_RANGE, FIVE_STARS, PASS_OR_FAIL, PERCENT, observed

PASSES = Quantity("pass_rate", "pass rate", label=2)


def evaluation(task=PASS_OR_FAIL, *, excludes_invalid=False):
    """Of a suite that leaves the scale's regions at their defaults."""
    suite = SimpleNamespace(seed=0, task_keys=lambda spec: (task.name, ScaleKeys()))
    criterion = SimpleNamespace(spec=None)
    return SimpleNamespace(
        title="judge", task=task, scale=task.scale, criterion=criterion, suite=suite, excludes_invalid=excludes_invalid
    )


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
    # The best weight undoes any stretch of the scores, until it is capped at 1. These would need more than 1.
    new = observed(ANY_RANGE, [1, 5] * 5 + [None] * 90, anchor=[15, 25] * 5 + [10, 30] + [21] * 88)
    found = estimate(Quantity("mean", "mean", (1, 5)), evaluation(), new, None)
    # On the scale, the labelled items average 3, as their gold does. The others are 1, 5 and 88 times 3.2.
    assert (found.raw, found.corrected.value) == (None, pytest.approx((1 + 5 + 88 * 3.2) / 90))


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


@pytest.mark.parametrize(
    ("task", "name", "has_gold", "names"),
    [
        (FIVE_STARS, None, True, ["mean", "pass_rate"]),
        (FIVE_STARS, None, False, ["pass_rate"]),
        (PASS_OR_FAIL, None, True, ["pass_rate"]),
        (PERCENT, None, False, ["mean"]),
        (ANIMALS, None, True, ["ant", "bee", "cat"]),
        (ANIMALS, "Bee", True, ["bee"]),
    ],
)
def test_which_quantities_are_estimated(task, name, has_gold, names):
    assert [quantity.name for quantity in wanted(evaluation(task), name, has_gold=has_gold)] == names


def test_a_pass_rate_needs_a_pass_region():
    with pytest.raises(SuiteError, match="A pass rate needs 'pass_at_least'"):
        wanted(evaluation(PERCENT), "pass_rate", has_gold=True)
