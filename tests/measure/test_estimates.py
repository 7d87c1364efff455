"""Pooled and calibrated scores, their routes, and the items that a calibrator cannot speak for."""

from dataclasses import fields, replace

import numpy as np
import pytest

from judgetests.base.errors import DataError
from judgetests.measure.estimates import ROUTES, Calibrated, Calibration, pooled
from judgetests.measure.findings import routing
from judgetests.measure.unfamiliar import Unfamiliar
from judgetests.suite.check_specs import CalibrationSpec
from tests.observed import FIVE_STARS, PASS_OR_FAIL, listed, observed

RESIDUAL = CalibrationSpec(method="residual", alpha=0.1, holdout=0.25)


def test_an_invalid_sample_is_the_worst_score_in_a_mean_unless_it_is_dropped():
    seen = observed(FIVE_STARS, [5, 5, 5], anchor=[3, 4, None], padding=[[4, 5], [4, None], [5, 5]])
    assert listed(pooled(seen, ["padding"], denoise=False).anchor) == [4, 3, None]
    assert listed(pooled(seen, ["padding"], denoise=False, drop_invalid=True).anchor) == [4, 4, None]


def test_a_mean_half_way_between_fail_and_pass_is_invalid():
    seen = observed(PASS_OR_FAIL, [1, 1], anchor=[1, 2], padding=[2, 2])
    assert listed(pooled(seen, ["padding"], denoise=False).anchor) == [None, 2]


def test_only_an_interval_wholly_in_one_region_escapes_review():
    seen = observed(FIVE_STARS, [1, 2, 3, 3, 1, 5], anchor=[3] * 6)
    intervals = np.array([[1, 2], [2, 3], [3, 3], [3, 5], [4, 5], [None, None]], float)
    arrays = {field.name: getattr(seen, field.name) for field in fields(seen)}
    calibrated = Calibrated(**arrays, intervals=intervals, sd=np.zeros(6), held_out=np.ones(6, bool))
    assert [ROUTES[code] for code in calibrated.routes] == ["escalate", *["review"] * 3, "release", "review"]
    assert routing(calibrated) == [
        "Of 6 held-out items, 4 are covered. Routes: 1 escalate, 4 review, 1 release.",
        "Gold failures that were released: i4.",
    ]


def test_whole_clusters_are_held_out_and_the_interval_is_the_error_on_the_rest():
    seen = observed(FIVE_STARS, [2, 4] * 20, np.arange(40) // 2, anchor=[3] * 40)
    calibration = Calibration.fit(seen, [], RESIDUAL, seed=0)
    calibrated = calibration.apply(seen)
    assert (len(calibration.used), calibrated.held_out.sum()) == (30, 10)
    assert set(seen.ids[~calibrated.held_out]) == set(calibration.used)
    assert calibrated.intervals.tolist() == [[2, 4]] * 40
    assert calibration.why_incompatible(RESIDUAL, []) is None
    assert "another method, alpha or perturbations" in calibration.why_incompatible(RESIDUAL, ["padding"])


def test_too_few_items_are_told_how_many_it_takes():
    # Alpha 0.1 takes 9 items, and a quarter are held out.
    with pytest.raises(DataError, match="about 12 valid items in several clusters; the dataset has 4 in 2"):
        Calibration.fit(observed(FIVE_STARS, [3] * 4, "aabb", anchor=[3] * 4), [], RESIDUAL, seed=0)


def unfamiliar(anchor, padding):
    """Against a baseline of 100 items that are scored 2 or 4, with four readings each."""
    known = observed(FIVE_STARS, [2, 4] * 50, anchor=[2, 4] * 50, padding=[[2] * 3, [4] * 3] * 50)
    new = observed(FIVE_STARS, [None] * len(anchor), anchor=anchor, padding=padding)
    new = replace(new, ids=np.char.add("new-", new.ids))
    return Unfamiliar.among(new, known, Calibration.fit(known, ["padding"], RESIDUAL, seed=0), seed=0)


def test_a_score_over_half_a_label_beyond_the_known_ones_is_out_of_range():
    scores = [1.4, 1.5, 4.5, 4.6]
    assert listed(unfamiliar(scores, scores).out_of_range) == [1, 0, 0, 1]


def test_half_the_usual_readings_are_too_few():
    assert listed(unfamiliar([4, 4], [[4, 4, None], [4, None, None]]).few_readings) == [0, 1]


def test_a_shift_in_the_share_of_low_scores_makes_every_item_unfamiliar():
    alike, shifted = (unfamiliar(scores, np.repeat(scores, 3)) for scores in ([2, 4] * 50, [2] * 90 + [4] * 10))
    assert not alike.items.any() and shifted.items.all()
    assert (shifted.gap.trait, shifted.gap.known, shifted.gap.new) == ("a score of 2 or lower", 0.5, 0.9)


def test_readings_that_scatter_more_make_every_item_unfamiliar():
    # The means are still 2 and 4.
    gap = unfamiliar([2, 4] * 50, [[1, 2, 3], [3, 4, 5]] * 50).gap
    assert (gap.trait, gap.known, gap.new) == ("a spread (s.d.) of more than 0", 0, 1)


def test_a_shift_of_a_thousandth_is_no_difference():
    scores = [2.001, 4.001] * 50
    assert unfamiliar(scores, np.repeat(scores, 3)).gap is None


def test_a_shift_is_found_above_the_lowest_scores_too():
    scores = [2, 3] * 50
    gap = unfamiliar(scores, np.repeat(scores, 3)).gap
    assert (gap.trait, gap.known, gap.new) == ("a score of 3 or lower", 0.5, 1)
