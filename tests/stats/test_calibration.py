import json
from dataclasses import asdict
from typing import get_args

import numpy as np
import pytest
import scipy.stats
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.isotonic import IsotonicRegression

from judgetests.stats import conformal
from judgetests.stats.calibrator import Calibrator, Method
from judgetests.stats.conformal import Grid, TooFewItemsError
from judgetests.stats.denoise import AcrossItems, Readings, tweedie, tweedie_per_item
from judgetests.stats.predictors import Isotonic, Ridge
from tests.stats.published_by_hand import published_recipe

LABELS = (1, 2, 3, 4, 5)
every_method = pytest.mark.parametrize("method", get_args(Method))
seeds = st.integers(0, 10_000)


def valid_readings(table):
    table = np.asarray(table, float)
    perturbed = {f"p{k}": table[:, k : k + 3] for k in range(1, table.shape[1], 3)}
    return Readings(table[:, 0], perturbed, np.zeros(len(table)))


def synthetic(seed, n=120, grid=1):
    random = np.random.default_rng(seed)
    gold = random.uniform(1, 5, n) if grid is None else random.integers(grid, 5 * grid + 1, n) / grid
    table = np.clip(2 + 0.4 * gold[:, None] + random.normal(0, 0.3, (n, 1)) + random.normal(0, 0.3, (n, 7)), 1, 5)
    table[:, 1:][random.random((n, 6)) < 0.05] = np.nan
    return valid_readings(table), gold


def fit(method, readings, gold, alpha=0.1):
    return Calibrator.fit(
        method, readings, gold, np.arange(len(gold)) % 10, alpha=alpha, grid=Grid.from_gold(gold, 1, 5, LABELS)
    )


@given(st.floats(-5, 5), st.floats(-5, 5), st.floats(0.1, 4), st.floats(0.1, 4))
def test_tweedie_matches_the_closed_form_for_a_gaussian_prior(y, prior_mean, prior_variance, noise):
    mean, variance = tweedie(np.array([y]), noise, np.array([prior_mean]), np.ones(1), np.sqrt(prior_variance + noise))
    weight = prior_variance / (prior_variance + noise)
    assert (mean[0], variance[0]) == pytest.approx((prior_mean + weight * (y - prior_mean), weight * noise))


def test_empirical_bayes_learns_a_gaussian_prior_from_the_items():
    random = np.random.default_rng(0)
    truth = random.normal(3, 1, 20_000)
    readings = valid_readings(truth[:, None] + random.normal(0, np.sqrt(2), (20_000, 4)))  # The mean's noise is 0.5.
    mean, variance = AcrossItems.fit(readings)(readings)
    assert np.abs(mean - (3 + (readings.mean - 3) / 1.5)).mean() < 0.02
    assert variance.mean() == pytest.approx(0.5 / 1.5, rel=0.05)


@given(seeds)
def test_the_published_recipe_against_scipys_kde(seed):
    row = np.random.default_rng(seed).uniform(1, 5, 7)
    assert np.ravel(tweedie_per_item(valid_readings([row]))) == pytest.approx(published_recipe(row), abs=1e-4)


def test_the_published_recipe_gives_what_its_authors_code_gives():
    perturbed = {f"p{n}": np.array([[4.0, 5.0, 4.0] if n else [2.0, 2.0, 2.0]]) for n in range(7)}
    mean, _ = tweedie_per_item(Readings(np.array([4.0]), perturbed, np.zeros(1)))
    assert mean[0] == pytest.approx(4.00910, abs=5e-6)


@given(seeds)
def test_isotonic_equals_scikit_learn(seed):
    (readings, gold), (others, _) = synthetic(seed, 40), synthetic(seed + 1, 40)
    expected = IsotonicRegression(out_of_bounds="clip").fit(readings.mean, gold).predict(others.mean)
    assert Isotonic.fit(readings, gold)(others) == pytest.approx(expected)


def test_the_learned_model_finds_the_one_perturbation_that_tracks_gold():
    random = np.random.default_rng(0)
    gold, table = random.uniform(1, 5, 400), random.uniform(1, 5, (400, 7))
    table[:, 4:] = gold[:, None]
    assert Ridge.fit(valid_readings(table), gold)(valid_readings(table)) == pytest.approx(gold, abs=0.1)


@every_method
@settings(max_examples=15)
@given(seeds, st.sampled_from([1, 3, None]), st.floats(0.05, 0.3), st.floats(0, 0.3))
def test_intervals_are_ordered_within_the_scale_and_nested_in_alpha(method, seed, grid, alpha, more):
    (readings, gold), (others, _) = synthetic(seed, grid=grid), synthetic(seed + 1)
    wide, narrow = (fit(method, readings, gold, a)(others).intervals.T for a in (alpha, alpha + more))
    assert (np.diff([np.ones(120), wide[0], narrow[0], narrow[1], wide[1], np.full(120, 5)], axis=0) >= 0).all()
    if grid:
        assert wide * grid == pytest.approx(np.round(wide * grid))
    else:
        assert (narrow[0] < narrow[1]).all()


@every_method
@pytest.mark.parametrize("grid", [1, 3, None])
def test_coverage_on_new_items(method, grid):
    covered = []
    for seed in range(60):
        (readings, gold), (others, truth) = synthetic(seed, 200, grid), synthetic(1000 + seed, 200, grid)
        covered.append(conformal.covers(fit(method, readings, np.round(gold, 4))(others).intervals, truth).mean())
    assert 0.885 < np.mean(covered) < 0.95  # The standard error is 0.005.


@every_method
def test_a_calibrator_survives_json(method):
    readings, gold = synthetic(0)
    calibrator = fit(method, readings, gold)
    assert Calibrator.from_json(json.loads(json.dumps(asdict(calibrator)))) == calibrator


@every_method
def test_identical_readings_that_say_nothing_give_wide_intervals(method):
    readings, gold = valid_readings(np.full((100, 4), 3)), np.arange(100) % 5 + 1.0
    assert fit(method, readings, gold)(readings).intervals.tolist() == [[1, 5]] * 100


def test_an_item_that_could_be_anything_is_not_given_a_narrow_interval():
    gold = np.r_[np.tile([1.0, 1, 5, 5], 240), np.tile(LABELS, 8)]
    readings = valid_readings(np.r_[gold[:960], np.full(40, 3)][:, None])
    low, high = fit("density", readings, gold)(readings).intervals[-1]
    assert high - low >= 2


def test_a_model_that_learns_its_items_by_heart_is_calibrated_on_others():
    # Each fold's items are copies of one. A model that had seen any of them would know the rest exactly.
    folds = np.arange(100) % 10
    readings, gold = valid_readings(1 + 0.4 * folds[:, None]), np.array([1.0, 1, 1, 1, 1, 5, 5, 5, 5, 5])[folds]
    calibrator = fit("isotonic", readings, gold)
    assert calibrator(readings).score.tolist() == gold.tolist()
    assert calibrator.quantile == pytest.approx(2)  # Without the fifth or sixth fold, the step is a ramp.


@pytest.mark.parametrize("method", ["density", "learned", "isotonic"])
def test_tied_scores_do_not_cost_coverage_on_many_items(method):
    # Trusting the judge covers 87%. The next cut covers 95%, though only 3 of those 8 points are needed.
    random = np.random.default_rng(0)
    cells = random.choice(4, 4000, p=[0.2, 0.05, 0.08, 0.67])
    verdicts, gold = 1.0 + 4 * (cells // 2), 1.0 + 4 * (cells % 2)
    readings = valid_readings(verdicts[:, None])
    assert conformal.covers(fit(method, readings, gold)(readings).intervals, gold).mean() >= 0.9


def test_the_quantile_and_how_many_items_it_takes():
    assert conformal.quantile(np.arange(1.0, 20), 0.1) == 18
    assert conformal.quantile(np.arange(1.0, 10), 0.1) == 9
    with pytest.raises(TooFewItemsError, match="takes 9 calibration items, and there are 8"):
        conformal.quantile(np.arange(8.0), 0.1)


def test_the_grid_is_that_of_gold_and_snapping_keeps_the_nearest_value():
    thirds = Grid.from_gold(np.array([3.6667, 1.3333]), 1, 5, LABELS)
    assert thirds.values == pytest.approx(np.arange(3, 16) / 3)
    assert Grid.from_gold(np.array([3.1416]), 1, 5, LABELS).values is None
    snapped = thirds.snap(np.array([3.0, 3.1]), np.array([2.3334, 3.05]), np.array([9, 3.15]))
    assert snapped == pytest.approx(np.array([[7 / 3, 5], [3, 3]]))


@given(st.integers(0, 100), st.integers(9, 500))
def test_the_shortfall_test_is_beta_binomial(hits, calibration_n):
    expected = scipy.stats.betabinom.cdf(hits, 100, 0.9 * (calibration_n + 1), 0.1 * (calibration_n + 1))
    assert conformal.shortfall_p_value(hits / 100, 100, target=0.9, calibration_n=calibration_n) == pytest.approx(
        expected
    )
