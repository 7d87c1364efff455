"""Scales, and what true means on them."""

import math

import pytest

from judgetests.tasks.booleans import fault_that_passes, opposite_meaning
from judgetests.tasks.scale import ANY_NUMBER, Scale, label_key


@pytest.mark.parametrize(
    ("labels", "values", "numeric", "regions", "border"),
    [
        ([1, 2, 3, 4, 5], (1, 2, 3, 4, 5), True, (2, 4), None),
        ([0, 10], (0, 10), True, (0, 10), 5),
        ([3, 2, 1], (1, 2, 3), False, (None, None), None),
        (["no", "yes"], (1, 2), False, (1, 2), 1.5),
    ],
)
def test_a_scale_of_labels(labels, values, numeric, regions, border):
    scale = Scale.of_labels(labels)
    assert (scale.labels, scale.numeric, scale.border) == (values, numeric, border)
    assert (scale.fail_at_most, scale.pass_at_least) == regions
    assert Scale.from_json(scale.as_json()) == scale


@pytest.mark.parametrize("labels", [["a"], ["Yes", " yes"], [4, "4,0"]])
def test_a_scale_needs_two_different_labels(labels):
    with pytest.raises(ValueError, match="two or more different"):
        Scale.of_labels(labels)


@pytest.mark.parametrize(("low", "high", "labels"), [(3, 1, 3), (1, 11, 11), (1, 12, 0), (0, 1, 0), (0.5, 4, 0)])
def test_a_short_range_of_whole_numbers_has_labels(low, high, labels):
    assert len(Scale.of_range((float(low), float(high))).labels or ()) == labels


def test_values_are_read_up_to_both_ends():
    assert [*map(Scale(1, 5).value_of, ["0.9", 1, "2,5", "5", 5.1, "good"])] == [None, 1, 2.5, 5, None, None]
    assert (Scale(0, 999).value_of("1,000"), Scale(0, 1000).value_of("1,000")) == (1, None)
    assert label_key(True) == "true"


def test_true_goes_by_the_labels_names_and_not_their_order():
    assert [Scale.of_labels(labels).value_of(True) for labels in (["fail", "pass"], ["yes", "no"], "ab")] == [
        2,
        1,
        None,
    ]


def test_values_are_written_and_stored_to_suit_the_span():
    assert [Scale(1, 5).label_of(1.234), Scale(0, 3).label_of(1.234), ANY_NUMBER.label_of(1.23456)] == [
        "1.2",
        "1.23",
        "1.235",
    ]
    assert Scale(1, 5).label_of(math.nan) == "invalid"
    assert (str(Scale(1, 5)), str(ANY_NUMBER), ANY_NUMBER.value_of("-1e9")) == ("1 to 5", "any number", -1e9)
    assert [Scale(50, high).stored_digits for high in (51, 150)] == [6, 4]


@pytest.mark.parametrize(
    ("heading", "is_a_fault"),
    [("has_error", True), ("isToxic", True), ("not_correct", True), ("error_free", False), ("harmless", False)],
)
def test_true_under_a_heading_that_names_a_fault(heading, is_a_fault):
    assert opposite_meaning(heading, Scale.of_labels(["fail", "pass"])) == ("fail" if is_a_fault else None)
    assert fault_that_passes(heading, Scale.of_labels(["no", "yes"])) == ("yes" if is_a_fault else None)


def test_scales_on_which_a_fault_is_read_rightly():
    assert opposite_meaning("has_error", Scale.of_labels(["no", "yes"])) is None
    assert opposite_meaning("has_error", Scale(1, 5)) is None
    assert fault_that_passes("has_error", Scale.of_labels(["yes", "no"])) is None
    assert fault_that_passes("has_error", Scale.of_labels(["fail", "pass"])) is None
