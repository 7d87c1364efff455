"""The Alternative Annotator Test on synthetic ratings, against a plain loop over raters and items."""

import numpy as np
import pytest

from judgetests.stats import alt_test
from judgetests.stats.paired import Paired
from tests.stats.alt_test_by_hand import by_hand


def synthetic(seed, items=120, raters=6, missing=0.4, step=1.0):
    """Raters of unequal skill, and a judge with a few invalid replies."""
    random = np.random.default_rng(seed)
    truth = random.uniform(1, 5, (items, 1))
    noise = np.append(np.linspace(0.2, 1.4, raters), random.uniform(0.3, 1.2))
    table = (np.round(np.clip(random.normal(truth, noise), 1, 5)) * step).round(3)
    table[random.random(table.shape) < np.append(np.full(raters, missing), 0.03)] = np.nan
    return table[:, :-1], table[:, -1]


def both(ratings, verdicts, numeric, epsilon=0.1):
    win_rate = alt_test.win_rate(ratings, verdicts, numeric=numeric, epsilon=epsilon)
    return win_rate.value, alt_test.advantage(ratings, verdicts, numeric=numeric).value


@pytest.mark.parametrize("numeric", [True, False])
@pytest.mark.parametrize("shape", [{}, {"step": 0.1}, {"items": 300, "raters": 20, "missing": 0.88}])
def test_both_figures_equal_the_plain_loop(numeric, shape):
    win_rates = set()
    for seed in range(8):
        ratings, verdicts = synthetic(seed, **shape)
        expected = by_hand(ratings.tolist(), verdicts.tolist(), numeric, epsilon := seed * 0.04)
        assert both(ratings, verdicts, numeric, epsilon) == pytest.approx(expected)
        win_rates.add(expected[0])
    assert len(win_rates) > 2


@pytest.mark.parametrize("numeric", [True, False])
@pytest.mark.parametrize(
    ("row", "verdict", "epsilon", "expected"),
    [([2, 2], 2, 0.1, (1, 1)), ([2, 2], 2, 0, (0, 1)), ([2, 2], 1, 0.2, (0, 0)), ([1, 3], 3, 0, (0.5, 1))],
    ids=["all ties", "all ties and no allowance", "all losses", "all wins against one"],
)
def test_one_outcome_throughout_has_no_variance(row, verdict, epsilon, expected, numeric):
    ratings, verdicts = [row] * 30, [verdict] * 30
    assert both(ratings, verdicts, numeric, epsilon) == expected == by_hand(ratings, verdicts, numeric, epsilon)


def test_a_rater_needs_thirty_items_that_another_labelled():
    ratings, verdicts = [[1, 1]] * 29 + [[1, np.nan]] * 5, [1] * 34
    for metric in (alt_test.win_rate, alt_test.advantage):
        assert (
            metric(ratings, verdicts, numeric=False).reason == "no rater has 30 items that another rater labelled too"
        )
    twice = alt_test.advantage(ratings * 2, verdicts * 2, numeric=False, ids=[*range(34)] * 2)
    assert np.isnan(twice.value)


def test_raters_with_just_enough_items_have_the_interval_of_a_mean():
    right = np.arange(30) % 3 > 0
    low, high = alt_test.advantage([[1, 1]] * 30, np.where(right, 1, 2), numeric=False).interval()
    margin = 2.045230 * right.std(ddof=1) / np.sqrt(30)
    assert (low, high) == pytest.approx((2 / 3 - margin, 2 / 3 + margin))


def test_in_a_comparison_each_slice_has_its_own_raters():
    (ratings, old), (_, new) = synthetic(1), synthetic(2)
    stacked = alt_test.advantage(np.vstack([ratings] * 2), [*old, *new], numeric=True, ids=[*range(120)] * 2)
    halves = np.arange(52), np.arange(52, 120)
    pair = Paired(stacked, slices=[np.append(rows, rows + 120) for rows in halves])
    assert 0 < ((~np.isnan(ratings[:52])).sum(axis=0) < 30).sum() < 6

    def worst(verdicts):
        return min(by_hand(ratings[rows].tolist(), verdicts[rows].tolist(), True)[1] for rows in halves)

    assert pair.values == pytest.approx((worst(old), worst(new)))
    swapped = np.arange(120) % 3 == 0
    (drop,) = pair.drops_when_swapped(np.arange(120))(swapped[None])
    assert drop == pytest.approx(worst(np.where(swapped, new, old)) - worst(np.where(swapped, old, new)))


@pytest.mark.parametrize("numeric", [True, False])
@pytest.mark.parametrize("seed", range(3))
def test_no_constant_does_better_than_the_best(seed, numeric):
    ratings, _ = synthetic(seed, raters=5, missing=0.1)
    best = alt_test.Panel.from_ratings(ratings, numeric=numeric).best_constant()
    # With up to four other raters, every change of outcome lies on a sixth.
    constants = [best, *(np.arange(6, 31) / 6 if numeric else range(1, 6))]
    found, *others = (alt_test.advantage(ratings, np.full(120, one), numeric=numeric).value for one in constants)
    assert found == pytest.approx(max(others))


def test_only_a_rater_who_dissents_can_be_told_from_the_judge():
    ratings, verdicts = synthetic(0)
    panel = alt_test.Panel.from_ratings(ratings, numeric=True)
    assert panel.copied_raters(verdicts).tolist() == []
    assert panel.copied_raters(np.where(np.isnan(ratings[:, 4]), verdicts, ratings[:, 4])).tolist() == [4]
    unanimous = np.tile(np.arange(100.0)[:, None] % 5, 3)
    assert alt_test.Panel.from_ratings(unanimous, numeric=True).copied_raters(unanimous[:, 0]).tolist() == []
