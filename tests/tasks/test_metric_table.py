"""Every registered metric's value and direction, against arithmetic from outside the package."""

from dataclasses import fields, replace
from statistics import mean, stdev

import krippendorff
import numpy as np
import pytest
from scipy import stats
from sklearn import metrics

from judgetests.measure.estimates import Calibrated
from judgetests.run.registry import Registry
from tests.observed import ANIMALS, FIVE_STARS, PAIRWISE, TIE, A, B, observed
from tests.project import PAIRS, output

STARS = [1, 2, 3, 4, 5]

GOLD = [1, 1, 2, 2, 2, 3, 3, 4, 4, 5, 5, 5, 4]
SCORES = [1.2, 2.5, 1.9, 3.1, 1.9, 2.3, 3.1, 4.4, 3.3, 4.7, 4.4, 3.6, 4.1]
ROUNDED = [1, 3, 2, 3, 2, 2, 3, 4, 3, 5, 4, 4, 4]
LENGTHS = [65, 80, 10, 95, 40, 20, 55, 70, 15, 60, 90, 25, 85]
SAMPLES = [[score + 0.1, score - 0.2, score] for score in SCORES]
SCORED = observed(
    FIVE_STARS,
    GOLD,
    clusters="aaaaabbbbcccc",
    lengths=LENGTHS,
    anchor=SCORES,
    rubric_paraphrase=[[score + 0.05] * 3 for score in SCORES],
    temperature=SAMPLES,
)
FAILS, JUDGED_TO_FAIL = np.array(GOLD) <= 2, np.array(ROUNDED) <= 2
# Scores, then gold, in each bin of width 0.4 that holds any.
BINS = [
    ([1.2], [1]),
    ([1.9, 1.9], [2, 2]),
    ([2.3, 2.5], [3, 1]),
    ([3.1, 3.1, 3.3], [2, 3, 4]),
    ([3.6], [5]),
    ([4.1], [4]),
    ([4.4, 4.4], [4, 5]),
    ([4.7], [5]),
]


def partial_rank_correlation():
    """Of what is left of the ranks of scores and lengths, once each is regressed on gold's."""
    gold, left = stats.rankdata(GOLD), []
    for ranks in map(stats.rankdata, (SCORES, LENGTHS)):
        line = stats.linregress(gold, ranks)
        left.append(ranks - line.intercept - line.slope * gold)
    return stats.pearsonr(*left).statistic


# Each is right on three with its own images, and on one with others.
SHOWN_OTHER_IMAGES = {
    "score": observed(FIVE_STARS, STARS, anchor=[1.4, 2, 3, None, 1], other_images=[2, None, 1, 1, 4.5]),
    "classify": observed(ANIMALS, [1, 2, 3, 1, 2], anchor=[1, 2, 3, 2, 3], other_images=[1, 1, 1, 3, 3]),
    "pairwise": observed(PAIRWISE, [A, B, TIE, A, B], anchor=[A, B, TIE, B, A], other_images=[B, B, B, B, A]),
}


# Gold, score, interval and s.d. An interval within 1 to 2 escalates, and one within 4 to 5 releases.
HELD_OUT = [
    (1, 1.1, (1, 2), 0.2),  # Escalated, covered.
    (2, 1.7, (1, 2), 0.5),  # Escalated, covered.
    (2, 1.2, (1, 1), 0.3),  # Escalated.
    (1, 2.2, (1, 3), 0.9),  # Reviewed, covered.
    (2, 4.4, (4, 5), 0.4),  # Released.
    (3, 3.0, (2, 4), 0.7),  # Reviewed, covered.
    (3, 2.7, (2, 3), 1.2),  # Reviewed, covered.
    (3, 1.6, (1, 2), 0.6),  # Escalated.
    (3, 4.6, (4, 5), 1.0),  # Released.
    (4, 3.5, (3, 5), 0.8),  # Reviewed, covered.
    (5, 4.8, (4, 5), 0.1),  # Released, covered.
    (5, 3.1, (2, 4), 1.1),  # Reviewed.
    (4, 3.3, (1, 5), 1.3),  # Reviewed, covered.
]


def calibrated():
    gold, scores, intervals, sd = zip(*HELD_OUT, strict=True)
    seen = observed(FIVE_STARS, gold, anchor=scores)
    given = {field.name: getattr(seen, field.name) for field in fields(seen)}
    return Calibrated(**given, intervals=np.array(intervals, float), sd=np.array(sd), held_out=np.ones(len(gold), bool))


INTERVALS = calibrated()
ERRORS = [abs(score - gold) for gold, score, _, _ in HELD_OUT]

# A flipped verdict is the candidate that was picked, so B there was shown first.
PREFERRED = [A, A, A, A, A, A, B, B, B, B, TIE, A, B]
AS_GIVEN = [A, A, A, A, A, B, B, B, A, TIE, TIE, B, B]
FLIPPED = [A, A, B, B, B, A, B, B, A, A, TIE, B, B]
PAIRED = observed(PAIRWISE, PREFERRED, anchor=AS_GIVEN, position_flip=FLIPPED)

# Classes, by their numbers on the scale.
KINDS = [1, 1, 1, 1, 1, 1, 1, 2, 2, 2, 2, 3, 3, 3, 3, 3, 3]
CALLED = [1, 1, 1, 1, 1, 1, 2, 2, 2, 2, 1, 3, 3, 2, 2, 2, 1]
SORTED = observed(ANIMALS, KINDS, anchor=CALLED, option_swap=[3, *CALLED[1:]])

# In the first cluster the best two are swapped, and in the second the best ties with the worst.
RANKED = replace(
    observed(FIVE_STARS, [1, 2, 5, 1, 3, 4, 2, 3, 5], "aaabbbccc", anchor=[1, 4, 3, 4, 2, 4, 1, 5, 5.0]),
    systems=np.array(list("xyzxyzxyw")),
)

# Two raters on 40 items. The judge sides with the first on 20 where they differ, and with the second on 4.
# It wins those items from the other rater, loses three invalid ones to both, and ties on the rest.
# The t-tests give p = 0.035 and 0.000003. Benjamini-Yekutieli allows the larger 0.033.
RATINGS = np.array([[1, -1]] * 24 + [[1, 1]] * 16, float)
SIDED = [1] * 20 + [-1] * 4 + [1] * 13 + [None] * 3


def rated(task, shift):
    """With the labels 1 and 3 on a scale that has no -1."""
    verdicts = [verdict and verdict + shift for verdict in SIDED]
    return replace(observed(task, RATINGS[:, 0] + shift, anchor=verdicts), ratings=RATINGS + shift)


RATED = {"pairwise": rated(PAIRWISE, 0), "score": rated(FIVE_STARS, 2), "classify": rated(ANIMALS, 2)}

# Task, name, observations, value and best.
TABLE = [
    ("pairwise", "accuracy", PAIRED, 9 / 13, "highest"),
    ("pairwise", "accuracy_flipped", PAIRED, 7 / 13, "highest"),
    ("pairwise", "accuracy_both", PAIRED, 6 / 13, "highest"),
    ("pairwise", "rr", PAIRED, 8 / 13, "highest"),
    ("pairwise", "first_position_rate", PAIRED, (6 + 7) / (11 + 12), 0.5),
    ("pairwise", "flip_rate", PAIRED, 5 / 13, "lowest"),
    ("pairwise", "kappa", PAIRED, metrics.cohen_kappa_score(PREFERRED, AS_GIVEN), "highest"),
    (
        "pairwise",
        "invalid_rate",
        observed(PAIRWISE, [A] * 4, anchor=[A, None, B, A], position_flip=[None, None, A, A]),
        3 / 8,
        "lowest",
    ),
    ("score", "accuracy", SCORED, metrics.accuracy_score(GOLD, ROUNDED), "highest"),
    ("score", "kappa", SCORED, metrics.cohen_kappa_score(GOLD, ROUNDED, labels=STARS, weights="quadratic"), "highest"),
    ("score", "alpha", SCORED, krippendorff.alpha([GOLD, ROUNDED], level_of_measurement="ordinal"), "highest"),
    ("score", "pearson", SCORED, stats.pearsonr(GOLD, SCORES).statistic, "highest"),
    ("score", "spearman", SCORED, stats.spearmanr(GOLD, SCORES).statistic, "highest"),
    ("score", "kendall", SCORED, stats.kendalltau(GOLD, SCORES).statistic, "highest"),
    ("score", "mae", SCORED, metrics.mean_absolute_error(GOLD, SCORES), "lowest"),
    ("score", "fail_f1", SCORED, metrics.f1_score(FAILS, JUDGED_TO_FAIL), "highest"),
    ("score", "fail_precision", SCORED, metrics.precision_score(FAILS, JUDGED_TO_FAIL), "highest"),
    ("score", "fail_recall", SCORED, metrics.recall_score(FAILS, JUDGED_TO_FAIL), "highest"),
    ("score", "pass_f1", SCORED, metrics.f1_score(np.array(GOLD) >= 4, np.array(ROUNDED) >= 4), "highest"),
    ("score", "compression", SCORED, stdev(SCORES) / stdev(GOLD), 1),
    ("score", "ece", SCORED, sum(len(s) / 13 * abs(mean(s) - mean(g)) for s, g in BINS) / 4, "lowest"),
    ("score", "brier", SCORED, metrics.mean_squared_error(GOLD, SCORES) / 4**2, "lowest"),
    ("score", "verbosity_bias", SCORED, partial_rank_correlation(), 0),
    ("score", "shift", SCORED, max(0.05, (0.1 + 0.2 + 0) / 3), "lowest"),
    ("score", "stability", SCORED, mean(map(stdev, SAMPLES)), "lowest"),
    ("score", "distinct_values", SCORED, len(set(SCORES)), "highest"),
    ("score", "score_range", SCORED, 4.7 - 1.2, "highest"),
    ("score", "tie_rate", SCORED, 1 / (10 + 6 + 6), "lowest"),
    ("score", "invalid_rate", observed(FIVE_STARS, STARS, anchor=[1, None, 3, 3, 5]), 1 / 5, "lowest"),
    ("score", "top1_accuracy", RANKED, (0 + 1 / 2 + 1 / 2) / 3, "highest"),
    ("score", "ranking_accuracy", RANKED, (2 + 1 + 2) / 9, "highest"),
    ("score", "system_kendall", RANKED, stats.kendalltau([4 / 3, 8 / 3, 4.5, 5], [2, 11 / 3, 3.5, 5])[0], "highest"),
    ("classify", "accuracy", SORTED, 11 / 17, "highest"),
    ("classify", "balanced_accuracy", SORTED, metrics.balanced_accuracy_score(KINDS, CALLED), "highest"),
    ("classify", "kappa", SORTED, metrics.cohen_kappa_score(KINDS, CALLED), "highest"),
    ("classify", "alpha", SORTED, krippendorff.alpha([KINDS, CALLED], level_of_measurement="nominal"), "highest"),
    ("classify", "macro_f1", SORTED, metrics.f1_score(KINDS, CALLED, average="macro"), "highest"),
    ("classify", "precision", SORTED, min(metrics.precision_score(KINDS, CALLED, average=None)), "highest"),
    ("classify", "recall", SORTED, min(metrics.recall_score(KINDS, CALLED, average=None)), "highest"),
    ("classify", "f1", SORTED, min(metrics.f1_score(KINDS, CALLED, average=None)), "highest"),
    ("classify", "flip_rate", SORTED, 1 / 17, "lowest"),
    ("classify", "invalid_rate", observed(ANIMALS, [1, 2, 3], anchor=[1, None, 3]), 1 / 3, "lowest"),
    *((task, "alt_test_win_rate", seen, 1 / 2, "highest") for task, seen in RATED.items()),
    *((task, "alt_test_advantage", seen, 37 / 40, "highest") for task, seen in RATED.items()),
    *((task, "image_gain", seen, (3 - 1) / 5, "highest") for task, seen in SHOWN_OTHER_IMAGES.items()),
    ("score", "coverage", INTERVALS, 8 / 13, "highest"),
    ("score", "coverage_fail", INTERVALS, 3 / 5, "highest"),
    ("score", "coverage_middle", INTERVALS, 2 / 4, "highest"),
    ("score", "coverage_pass", INTERVALS, 3 / 4, "highest"),
    ("score", "interval_width", INTERVALS, mean(high - low for _, _, (low, high), _ in HELD_OUT), "lowest"),
    ("score", "review_rate", INTERVALS, 6 / 13, "lowest"),
    ("score", "escalate_rate", INTERVALS, 4 / 13, "highest"),
    ("score", "release_rate", INTERVALS, 3 / 13, "highest"),
    ("score", "released_failures", INTERVALS, 1 / 5, "lowest"),
    ("score", "sd_error_correlation", INTERVALS, stats.spearmanr(ERRORS, INTERVALS.sd).statistic, "highest"),
]


@pytest.mark.parametrize(("task", "name", "seen", "value", "best"), TABLE, ids=[f"{t}-{n}" for t, n, *_ in TABLE])
def test_value_and_direction(task, name, seen, value, best):
    metric = Registry().metrics(task)[name]
    assert metric.statistic(seen).value == pytest.approx(value)
    assert metric.best == best
    low, high = metric.bounds_on(seen.scale)
    assert low <= value <= high
    target = {"highest": value + 1, "lowest": value - 1}.get(best, best)
    better, now = metric.badness(np.array([(value + target) / 2, value]))
    assert better < now


def test_every_registered_metric_has_a_row():
    registered = [(task, name) for task in Registry().tasks for name in Registry().metrics(task)]
    assert sorted((task, name) for task, name, *_ in TABLE) == sorted(registered)


def test_no_metric_could_pass_for_another():
    values = [(id(seen), round(value, 6)) for _, _, seen, value, _ in TABLE]
    assert len(set(values)) == len(values)


@pytest.mark.parametrize("wrong_in", [None, "anchor", "position_flip"])
def test_a_must_pass_pair_has_to_be_right_in_both_orders(project, wrong_in):
    body = f"""
        misled = request.item_id == 'p3' and request.perturbation == {wrong_in!r}
        return 'A' if (request['a'] == 'good') != misled else 'B'
    """
    project.pairwise_suite(body, dataset={"must_pass": "critical"})
    project.rows("items.jsonl", [pair | {"critical": pair["id"] in ("p2", "p3")} for pair in PAIRS])
    result = project.run("-k", "must_pass[")
    result.assert_outcomes(passed=int(not wrong_in), failed=int(bool(wrong_in)))
    assert ("1 of 2 marked items judged wrongly" in output(result)) == bool(wrong_in)
