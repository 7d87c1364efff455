from functools import partial

import numpy as np
import pytest
import scipy.stats
from hypothesis import given
from hypothesis import strategies as st

from benchmarks import unlike_items
from judgetests.stats.likeness import Gap, fisher_p_value, widest_gap


def gap_between(known, new, clusters=None):
    is_new = np.arange(len(known) + len(new)) >= len(known)
    return widest_gap({"it": np.r_[known, new]}, is_new, np.arange(len(known)) if clusters is None else clusters, 0)


@given(st.lists(st.integers(0, 300), min_size=4, max_size=4))
def test_fishers_test_equals_scipys(cells):
    table = np.reshape(cells, (2, 2))
    assert fisher_p_value(table.astype(float)) == pytest.approx(scipy.stats.fisher_exact(table).pvalue)


def test_a_gap_must_be_both_significant_and_wide_enough_to_matter():
    assert gap_between(np.arange(100) < 20, np.arange(100) < 45) == Gap("it", 0.2, 0.45)
    assert gap_between(np.arange(20) < 4, np.arange(20) < 9) is None
    assert gap_between(np.arange(100_000) < 20_000, np.arange(100_000) < 23_000) is None


def test_items_that_go_together_count_for_less():
    known, new = np.arange(100) < 20, np.arange(100) < 45
    assert gap_between(known, new, clusters=np.arange(100) // 10) is None


@pytest.mark.parametrize("name", unlike_items.SYSTEMS)
def test_a_worse_system_is_noticed_and_the_same_one_seldom_is(name):
    noticed = partial(unlike_items.noticed, unlike_items.SYSTEMS[name], 400, 400)
    assert noticed(runs=200, rates=[0.85])[0] <= 0.04
    assert noticed(runs=25, rates=[0.49])[0] >= 0.96
