"""How each task gets a verdict, compares it with gold and describes a judge."""

from dataclasses import replace
from random import Random

import numpy as np
import pytest

from judgetests.tasks.scale import Scale
from judgetests.tasks.score import Score
from judgetests.tasks.shuffling import shuffled
from judgetests.tasks.task import KeyProblemError, ScaleKeys
from tests.observed import (
    ANIMALS,
    ANT,
    ANY_RANGE,
    BEE,
    CAT,
    FIVE_STARS,
    PAIRWISE,
    PASS_OR_FAIL,
    PERCENT,
    TIE,
    A,
    B,
    listed,
    observed,
)


@pytest.mark.parametrize(
    ("task", "probabilities", "how", "verdict"),
    [
        (FIVE_STARS, {1: 0.25, 5: 0.75}, "expected", 4),
        (FIVE_STARS, {1: 0.25, 5: 0.75}, "likeliest", 5),
        (PASS_OR_FAIL, {1: 0.5, 2: 0.5}, "expected", None),
        (PASS_OR_FAIL, {1: 0.5, 2: 0.5}, "likeliest", None),
        (PAIRWISE, {A: 0.4, B: 0.6}, "likeliest", B),
        (PAIRWISE, {A: 0.5, B: 0.5}, "likeliest", TIE),
        (ANIMALS, {ANT: 0.4, BEE: 0.2, CAT: 0.4}, "likeliest", None),
    ],
)
def test_a_verdict_from_probabilities(task, probabilities, how, verdict):
    assert listed(task.pick(probabilities, how)) == [verdict]


@pytest.mark.parametrize(
    ("task", "verdicts", "how", "verdict"),
    [
        (FIVE_STARS, [1, 4, 4], "mean", 3),
        (FIVE_STARS, [1, 4, 4], "median", 4),
        (PASS_OR_FAIL, [1, 2], "mean", None),
        (PAIRWISE, [B, TIE, TIE], "vote", B),
        (ANIMALS, [ANT, CAT, CAT], "vote", CAT),
    ],
)
def test_an_ensembles_verdict(task, verdicts, how, verdict):
    assert listed(task.combine(verdicts, how)) == [verdict]


def test_the_two_sides_of_a_pair():
    assert [PAIRWISE.of_candidates(scores) for scores in ([4, 2], [2, 4], [3, 3])] == [A, B, TIE]
    assert [*map(PAIRWISE.unflipped, (A, B, TIE))] == [B, A, TIE]
    assert PAIRWISE.length({"a": "long", "b": "s"}) == 3
    assert PAIRWISE.listed(PAIRWISE.labels) == ["A", "B", "tie"]


@pytest.mark.parametrize(
    ("task", "gold", "anchor", "errors", "wrong"),
    [
        (FIVE_STARS, [1, 4, 4, 2], [1.4, 2, None, None], [0.4, 2, 3, 3], [0, 1, 1, 1]),
        (PERCENT, [50, 50, 80], [60, 39, None], [10, 11, 80], [0, 1, 1]),
        (ANY_RANGE, [1, 2, 5, 4], [-3, 90, 8, None], [0, 3, 3, 3], [0, 1, 1, 1]),
        (ANY_RANGE, [1, 2, 5], [7, 7, 7], [1, 0, 3], [1, 0, 1]),
        (PAIRWISE, [A, A, B, TIE], [A, TIE, None, B], [0, 1, 1, 1], [0, 1, 1, 1]),
        (ANIMALS, [ANT, ANT, BEE], [ANT, CAT, None], [0, 1, 1], [0, 1, 1]),
    ],
)
def test_errors(task, gold, anchor, errors, wrong):
    seen = observed(task, gold, anchor=anchor)
    assert listed(task.errors(seen)) == errors
    assert listed(task.is_wrong(seen, seen.readings["anchor"])) == wrong


def test_a_pair_that_is_wrong_in_one_order_is_half_wrong():
    seen = observed(PAIRWISE, [A, A, A], anchor=[A, A, B], position_flip=[A, B, B])
    assert listed(PAIRWISE.errors(seen, ["position_flip"])) == [0, 0.5, 1]


def test_on_any_range_an_invalid_reply_gets_the_judges_own_worst_score():
    seen = observed(ANY_RANGE, [1, 5, 2, 4], anchor=[None, None, -3, 9])
    assert listed(ANY_RANGE.worst_case(seen.gold, seen.anchor)) == [9, -3, -3, 9]
    assert (seen.ends, seen.span) == ((-3, 9), 12)


def test_regions_are_fail_middle_and_pass_or_else_the_labels():
    assert listed(FIVE_STARS.regions(np.array([2.4, 2.5, 3.4, 3.5]))) == [-1, 0, 0, 1]
    assert listed(Score(Scale.of_labels([1, 2, 3])).regions(np.array([1.4, 2.6]))) == [1, 3]


@pytest.mark.parametrize(
    ("keys", "problem"),
    [
        ({"fail_at_most": "5"}, "every score would be a failure"),
        ({"pass_at_least": "1"}, "every score would be a pass"),
        ({"fail_at_most": "4"}, "must be below"),
        ({"fail_at_most": "3", "pass_at_least": "2"}, "must be below"),
        ({"pass_at_least": "6"}, "not on the scale"),
    ],
)
def test_regions_that_are_refused(keys, problem):
    with pytest.raises(KeyProblemError, match=problem) as raised:
        Score.declared(ScaleKeys(**keys))
    assert raised.value.key in keys


@pytest.mark.parametrize(
    ("gold", "least", "gated", "found"),
    [
        ([A] * 3 + [B], 0.75, [], "gold is A for 3 of the 4 pairs"),
        ([A] * 3 + [B], 0.8, [], None),
        ([A] * 2 + [B], 0.5, [], None),
        ([A] * 3 + [B], 0.75, ["rr"], None),
        ([A] * 3 + [B], 0.75, ["accuracy_flipped"], None),
        ([B] * 8 + [A], None, [], None),
        ([B] * 9 + [A, TIE], None, [], "gold is B for 9 of the 11 pairs"),
    ],
)
def test_gold_that_position_alone_would_match(gold, least, gated, found):
    shortcut = PAIRWISE.shortcut("accuracy", least, np.array(gold), ["accuracy", *gated])
    assert (shortcut and shortcut[0]) == found


def test_usual_thresholds_ask_for_failures_only_where_gold_has_some():
    assert [[*FIVE_STARS.usual_thresholds([low, 5.0])] for low in (2.0, 3.0)] == [["kappa", "fail_f1"], ["kappa"]]
    assert PERCENT.usual_thresholds([])["mae"] == ("max", 20)


@pytest.mark.parametrize(
    ("anchor", "sentences"),
    [
        (
            [3, 3, 5, 5],
            [
                "The judge tracks gold (r = 0.95) but uses only 3 to 5 of the scale, "
                "and finds 0% of failures (0 of 2).",
                "It is lenient, by 1.00 on average.",
            ],
        ),
        (
            [4, 1, 2, 1],
            [
                "The judge does not track gold (r = -0.65), and finds 50% of failures (1 of 2).",
                "It is harsh, by 1.00 on average.",
            ],
        ),
        ([1, 4, 4, 3], ["The judge loosely tracks gold (r = 0.52), and finds 50% of failures (1 of 2)."]),
        ([2, 2, 2, None], ["The judge gives every item 2."]),
    ],
)
def test_a_scorer_in_brief(anchor, sentences):
    # Gold is 3 + (-2, -1, 1, 2), so r is 6 / sqrt(10 * 4), -5 / sqrt(10 * 6) and 4 / sqrt(10 * 6).
    assert FIVE_STARS.in_brief(observed(FIVE_STARS, [1, 2, 4, 5], anchor=anchor)) == sentences


@pytest.mark.parametrize(
    ("weather", "error", "is_named"), [("dddddrrrrr", 4, True), ("dddddrrrrr", 3, False), ("ddddddrrrr", 9, False)]
)
def test_a_slice_is_named_if_it_has_five_items_and_over_one_and_a_half_times_the_error(weather, error, is_named):
    gold = np.arange(10) * 10
    seen = observed(
        PERCENT, gold, slices={"weather": weather}, anchor=gold + [error if w == "r" else 1 for w in weather]
    )
    named = ["Its mean error is largest on weather=r: 4.00, against 2.50 overall."]
    assert PERCENT.in_brief(seen)[1:] == (named if is_named else [])


@pytest.mark.parametrize(
    ("seen", "sentences"),
    [
        (
            observed(FIVE_STARS, [1, 2, 5], anchor=[2.4, 3, 3.6]),
            ["The judge uses 2.4 to 3.6 of a 1 to 5 scale and found 1 of 2 failures."],
        ),
        (
            observed(PASS_OR_FAIL, [1, 2], anchor=[2, 2]),
            ["The judge uses only pass and found 0 of 1 failure.", "The failing class is 'fail'."],
        ),
        (
            observed(PAIRWISE, [A, A, A, B], anchor=[A, A, A, A], position_flip=[A, B, B, B]),
            [
                "The judge is right on 3 of 4 pairs in the order given; the majority-class rate is 0.75.",
                "It is inconsistent on 3 pairs when they are flipped and picks the one shown first 88% of the time.",
            ],
        ),
        (
            observed(ANIMALS, [ANT, CAT, CAT, BEE], anchor=[ANT, BEE, BEE, None]),
            [
                "The judge is right on 1 of 4 items; the majority-class rate is 0.50.",
                "Commonest errors: 'cat' judged 'bee' (2 times).",
                "It never says 'cat'.",
            ],
        ),
    ],
)
def test_behaviour(seen, sentences):
    assert seen.task.behaviour(seen) == sentences


METRICS = {metric.name: metric for metric in (*PAIRWISE.metrics, *FIVE_STARS.metrics)}


def test_badness_rises_away_from_the_best_value():
    values = np.array([0.25, 1.5])
    badness = [listed(METRICS[name].badness(values)) for name in ("kappa", "mae", "compression")]
    assert badness == [[-0.25, -1.5], [0.25, 1.5], [0.75, 0.5]]


def test_which_readings_a_metric_needs():
    available = ["position_flip", "temperature", "rerun", "seeds_at_0.7"]
    assert METRICS["shift"].readings(available) == ("anchor", "position_flip", "temperature")
    assert METRICS["shift"].breakdown(available) == [None, "position_flip", "temperature", "rerun"]
    assert METRICS["stability"].readings(available) == ("anchor", "seeds_at_0.7")
    assert METRICS["stability"].readings(available[:3]) == ("anchor", "temperature")
    assert METRICS["invalid_rate"].readings(available) == ("anchor", "position_flip")
    assert METRICS["kappa"].readings(available) == ("anchor",)


def test_invalid_replies_are_filled_with_each_end_by_length():
    seen = observed(FIVE_STARS, [1, 2, 3], lengths=[1, 2, 3], anchor=[None, None, None])
    fills = [listed(filled.anchor) for filled in METRICS["verbosity_bias"].stand_ins(seen)]
    assert sorted(fills) == [[1, 1, 1], [1, 1, 5], [5, 5, 1], [5, 5, 5]]


def test_an_invalid_reply_cannot_put_systems_in_order():
    seen = replace(observed(FIVE_STARS, [1, 3, 5], anchor=[None, 3, None]), systems=np.array([*"xyz"]))
    assert METRICS["system_kendall"].statistic(seen).value == pytest.approx(-1)


def test_scores_are_normalised_to_z_scores_or_mid_ranks():
    seen = observed(FIVE_STARS, [1, 2, 3, 4], anchor=[1, 5, 1, 5])
    assert listed(METRICS["pearson"].normalised(seen).anchor) == [-1, 1, -1, 1]
    assert listed(METRICS["spearman"].normalised(seen).anchor) == [1, 3, 1, 3]


def test_a_shuffle_never_keeps_the_order():
    assert {shuffled("ab", Random(seed)) for seed in range(20)} == {("b", "a")}
    assert shuffled("a", Random(0)) == ("a",)


def test_settings_that_do_not_suit_a_task():
    settings = [("combine", "vote"), ("combine", "mean"), ("best_of", 2)]
    assert [bool(FIVE_STARS.objection_to(*setting)) for setting in settings] == [True, False, False]
    assert [bool(ANIMALS.objection_to(*setting)) for setting in settings] == [False, True, True]


def test_stored_verdicts_are_comparable_on_the_same_classes_or_the_same_ends():
    assert [ANIMALS.is_comparable(Scale.of_labels(names)) for names in (["Ant", "bee", "cat"], "abc")] == [True, False]
    assert [FIVE_STARS.is_comparable(scale) for scale in (Scale(1, 5), Scale(0, 5))] == [True, False]


def test_invalid_replies_could_all_be_for_the_first_position_or_all_against_it():
    metric, seen = METRICS["first_position_rate"], observed(PAIRWISE, [A], anchor=[None], position_flip=[None])
    assert sorted(metric.statistic(filled).value for filled in metric.stand_ins(seen)) == [0, 1]


def test_the_failing_class_of_numbers():
    assert Score(Scale.of_labels([0, 1])).failing == "The failing class is '0'."
    assert FIVE_STARS.failing == "The failing class is a score of 2 or less."
