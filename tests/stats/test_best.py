"""The bounds behind `compare --cheapest-within`."""

import numpy as np
import pytest
import scipy.optimize
import scipy.stats

from judgetests.stats.best import behind_the_best
from judgetests.stats.statistic import rate


def bounds(*rights, clusters=None):
    clusters = np.arange(len(rights[0])) if clusters is None else clusters
    return behind_the_best([*map(rate, rights)], np.negative, clusters, lambda: 1 / (clusters.max() + 1))


@pytest.mark.parametrize(("lost", "won"), [(0, 0), (3, 0), (12, 9), (5, 40)])
def test_two_judges_get_about_tangos_bound_for_paired_proportions(lost, won):
    n, place = 600, np.arange(600)
    gaps, found = bounds(place >= 50 + won, (place >= 50) & (place < n - lost))

    def tango(gap):
        b = -lost - won + (2 * n - lost + won) * gap
        share_won = (np.sqrt(b**2 + 8 * n * won * gap * (1 - gap)) - b) / (4 * n)
        return (n * gap - (lost - won)) / np.sqrt(n * (2 * share_won + gap * (1 - gap))) - scipy.stats.norm.ppf(0.95)

    assert gaps[1] == pytest.approx(max(lost - won, 0) / n)
    assert found[1] == pytest.approx(max(scipy.optimize.brentq(tango, (lost - won + 0.01) / n, 0.5), 0), abs=3e-4)


@pytest.mark.parametrize("right", [np.arange(20) > 2, np.ones(20, bool)])
def test_agreeing_on_a_few_items_shows_little(right):
    """A judge that is 0.1 worse would agree on all twenty in 12% of runs."""
    assert bounds(right, right)[1].min() > 0.1


def test_copies_within_a_cluster_add_nothing_and_one_cluster_shows_nothing():
    first, second = np.random.default_rng(0).random((2, 100)) < 0.9
    copied = bounds(np.repeat(first, 5), np.repeat(second, 5), clusters=np.arange(500) // 5)
    assert copied[1] == pytest.approx(bounds(first, second)[1])
    assert list(bounds(first, second, clusters=np.zeros(100, int))[1]) == [np.inf, np.inf]


def test_of_several_judges_at_the_margin_none_is_shown_but_one_time_in_twenty():
    random, runs = np.random.default_rng(0), 400
    accuracies = np.array([0.9] + [0.85] * 5)[:, None]
    shown = sum((bounds(*(random.random((6, 300)) < accuracies))[1][1:] <= 0.05).any() for _ in range(runs))
    assert 0 < shown <= scipy.stats.binom.ppf(0.99, runs, 0.05)
