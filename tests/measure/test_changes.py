"""Comparing two runs, item by item."""

from dataclasses import replace

import numpy as np
import pytest

from judgetests.measure.changes import ComparedMetric, Overlap, differing, shared_ids
from tests.observed import FIVE_STARS, PERCENT, listed, observed

METRICS = {metric.name: metric for metric in FIVE_STARS.metrics}


def test_items_are_matched_by_id_in_any_order():
    seen = observed(FIVE_STARS, [1] * 4, anchor=[1] * 4)
    matched = shared_ids(seen.take(np.array([2, 0, 1])), seen.take(np.array([1, 2, 3])))
    assert [array.tolist() for array in matched] == [["i1", "i2"], [2, 0], [0, 1]]
    backwards = seen.take(np.array([1, 0]))
    assert shared_ids(backwards, backwards)[0].tolist() == ["i0", "i1"]


def test_any_changed_reading_or_spread_is_a_difference_but_two_invalid_replies_are_not():
    before = observed(FIVE_STARS, [1] * 5, anchor=[1, None, 1, 1, 1], padding=[1] * 5)
    after = observed(FIVE_STARS, [1] * 5, anchor=[1, None, None, 1, 1], padding=[1, 1, 1, 2, 1])
    assert listed(differing(before, replace(after, label_sd=np.array([0, 0, 0, 0, 0.1])))) == [0, 0, 1, 1, 1]


def test_edited_and_relabelled_items_are_compared_only_on_request():
    old = observed(FIVE_STARS, [1, 2, 3], anchor=[1, 2, 3], padding=[1, 1, 1])
    new = observed(FIVE_STARS, [1, 5, 3], anchor=[4, 4, 4], padding=[[1, 1]] * 3)
    new = replace(new, contents=np.array(["i0", "i1", "edited"]))
    assert Overlap.between(old, new).after.ids.tolist() == ["i0"]
    before = Overlap.between(old, new, with_changed=True).before
    assert (listed(before.gold), listed(before.anchor), [*before.readings]) == ([1, 5, 3], [1, 2, 3], ["anchor"])
    assert len(Overlap.between(replace(old, task=PERCENT), new, with_changed=True).after) == 0


def test_small_moves_are_ignored():
    old, new = (observed(FIVE_STARS, [3] * 4, anchor=anchor) for anchor in ([3] * 4, [3.5, 2.5, 3.6, None]))
    assert listed(Overlap(old, new).ignoring_moves_within(1 / 8).after.anchor) == [3, 3, 3.6, None]


def test_the_drop_overall_and_from_worst_slice_to_worst_slice():
    old, new = (
        observed(FIVE_STARS, [1] * 4, "aabc", slices={"s": "xxyy"}, anchor=anchor)
        for anchor in ([2, 2, 1, 1], [1, 1, 4, 4])
    )
    overall, by_slice = (ComparedMetric(METRICS["mae"], ["anchor"], slices) for slices in ([None], ["s=x", "s=y"]))
    assert overall.pair(old, new).drop == 1.5 - 0.5
    assert by_slice.pair(old, new).drop == 3 - 1
    assert by_slice.worst_slices(by_slice.pair(old, new), new) == ("s=x", "s=y")
    assert (overall.clusters(new), replace(overall, slices=["s=y"]).clusters(new)) == (3, 2)


def test_the_cost_of_one_item_leaves_out_those_that_are_wrong_already():
    seen = observed(FIVE_STARS, [1, 1, 1, 1], anchor=[1, 1, 1, 2])
    accuracy = ComparedMetric(METRICS["accuracy"], ["anchor"])
    assert accuracy.drop_from_one_item(seen, seed=0) == pytest.approx(1 / 4)
    assert accuracy.drop_from_one_item(seen.take(np.arange(2)), seed=0) == pytest.approx(1 / 2)


def test_an_ignored_move_keeps_its_old_spread():
    old, new = (observed(FIVE_STARS, [3, 3], anchor=anchor) for anchor in ([3, 3], [3.1, 5]))
    assert listed(Overlap(old, replace(new, label_sd=np.ones(2))).ignoring_moves_within(0.1).after.label_sd) == [0, 1]


def test_an_item_that_an_old_baseline_hashed_whole_is_not_edited():
    old = observed(FIVE_STARS, [1, 2], anchor=[1, 2])
    new = replace(old, contents=np.array(["x", "y"]), whole_contents=np.array(["i0", "z"]))
    assert Overlap.between(old, new).after.ids.tolist() == ["i0"]


@pytest.mark.parametrize(("anchor", "normalised"), [([2, 3, 4, 5], 2), ([1, 2, 3, 5], 0)])
def test_both_runs_are_normalised_only_if_most_scores_changed(anchor, normalised):
    calls = []
    metric = replace(METRICS["pearson"], normalised=lambda seen: calls.append(seen) or seen)
    old, new = (observed(FIVE_STARS, [1, 2, 3, 4], anchor=scores) for scores in ([1, 2, 3, 4], anchor))
    ComparedMetric(metric, ["anchor"]).pair(old, new)
    assert len(calls) == normalised
