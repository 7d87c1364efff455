"""Jackknives, swaps and slices work on totals. Each must give what the metric gives on just those items."""

import itertools

import numpy as np
import pytest

from judgetests import stats
from judgetests.stats import Statistic, classes, codes, paired
from judgetests.stats.statistic import largest

LABELS = [1, 2, 3, 4, 5]
METRICS = {
    "accuracy": lambda g, s, c: stats.accuracy(g, s, labels=LABELS),
    "kappa": lambda g, s, c: stats.kappa(g, s, labels=LABELS),
    "alpha": lambda g, s, c: stats.alpha(g, s, labels=LABELS),
    "mae": lambda g, s, c: stats.mae(g, s),
    "ece": lambda g, s, c: stats.ece(g, s, low=1, high=5),
    "fail_f1": lambda g, s, c: stats.fail_f1(g, s, at_most=2, labels=LABELS),
    "pearson": lambda g, s, c: stats.pearson(g, s),
    "compression": lambda g, s, c: stats.compression(g, s),
    "spearman": lambda g, s, c: stats.spearman(g, s),
    "kendall": lambda g, s, c: stats.kendall(g, s),
    "verbosity_bias": lambda g, s, c: stats.verbosity_bias(g, s, lengths=c),
    "distinct_values": lambda g, s, c: stats.distinct_values(s),
    "score_range": lambda g, s, c: stats.score_range(s),
    "tie_rate": lambda g, s, c: stats.tie_rate(s, clusters=c),
    "top1_accuracy": lambda g, s, c: stats.top1_accuracy(g, s, clusters=c),
    "ranking_accuracy": lambda g, s, c: stats.ranking_accuracy(g, s, clusters=c),
    "system_kendall": lambda g, s, c: stats.system_kendall(g, s, systems=c % 4),
    "macro_f1": lambda g, s, c: classes.macro_f1(g, s.round()),
    "largest": lambda g, s, c: largest([stats.mean(s), stats.mean(g)]),
    "largest of unlike": lambda g, s, c: largest([stats.mean(s - g), stats.pearson(g, s)]),
    "of positions": lambda g, s, c: Statistic.of(lambda rows: np.median(s[rows]), len(g), bounds=(1, 5)),
    "of weights": lambda g, s, c: Statistic(len(g), lambda weights: weights @ s),
}
ITEMS, CLUSTERS = 96, 6


@pytest.fixture(params=[0, 2], ids=["whole scores", "decimals"])
def sample(request):
    """Gold, old and new scores, and clusters. Only the first four clusters have changed."""
    random = np.random.default_rng(0)
    gold, clusters = random.integers(1, 6, ITEMS).astype(float), np.arange(ITEMS) * CLUSTERS // ITEMS
    old, new = (np.clip(gold + random.normal(0, sd, ITEMS), 1, 5).round(request.param) for sd in (0.7, 1.5))
    return gold, old, np.where(clusters < 4, new, old), clusters


def close(expected):
    return pytest.approx(expected, abs=1e-10, nan_ok=True)


@pytest.mark.parametrize("name", METRICS)
def test_leaving_out_a_group_and_keeping_only_one(name, sample, monkeypatch):
    monkeypatch.setattr("judgetests.stats.statistic._ITEMS_TOGETHER", 50)
    gold, scores, _, clusters = sample
    whole, groups = METRICS[name](gold, scores, clusters), np.arange(ITEMS) % 5

    def on(kept):
        return METRICS[name](gold[kept], scores[kept], clusters[kept]).value

    assert whole.without_each(groups, 5) == close([on(groups != group) for group in range(5)])
    assert whole.on_each(codes.rows_by_code(groups)) == close([on(groups == group) for group in range(5)])


@pytest.mark.parametrize("sliced", [False, True])
@pytest.mark.parametrize("name", METRICS)
def test_swaps_equal_a_plain_loop(name, sliced, sample):
    gold, old, new, clusters = sample
    # The slices overlap, and the last has no changed item.
    masks = [np.arange(ITEMS) % 2 == 0, clusters < 3, clusters >= 4] if sliced else [np.ones(ITEMS, bool)]
    slices = [np.flatnonzero(np.tile(mask, 2)) for mask in masks] if sliced else None
    stacked = METRICS[name](np.tile(gold, 2), np.r_[old, new], np.tile(clusters, 2))
    pair = paired.Paired(stacked, slices=slices, changed=old != new)

    def worst(scores):
        return np.min([METRICS[name](gold[mask], scores[mask], clusters[mask]).value for mask in masks])

    swaps = np.array([*itertools.product([False, True], repeat=4)])[:, [0, 1, 2, 3, 0, 1]]
    drops = [worst(np.where(row[clusters], new, old)) - worst(np.where(row[clusters], old, new)) for row in swaps]
    assert pair.values == close((worst(old), worst(new)))
    assert pair.drops_when_swapped(clusters)(swaps) == close(np.nan_to_num(drops))
    alone = [worst(old) - worst(np.where(np.arange(ITEMS) == item, new, old)) for item in (7, 3)]
    assert pair.drops_from_each(np.array([7, 3])) == close(alone)


def test_swapping_single_items_with_scores_that_all_differ():
    """There are then too many kinds of item for a table of them."""
    random = np.random.default_rng(1)
    gold, (old, new), swaps = random.integers(1, 6, 200), random.random((2, 200)), random.random((5, 200)) < 0.5
    pair = paired.Paired(stats.spearman(np.tile(gold, 2), np.r_[old, new]))
    sides = [[stats.spearman(gold, np.where(one, new, old)).value for one in (row, ~row)] for row in swaps]
    assert pair.drops_when_swapped(np.arange(200))(swaps) == close([before - after for before, after in sides])


def test_an_empty_slice_leaves_the_worst_undefined():
    pair = paired.Paired(stats.mean([1, 2, 3, 4]), slices=[np.array([0, 2]), np.arange(0)])
    assert np.isnan(pair.values).all()
