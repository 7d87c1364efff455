"""Against scikit-learn and `krippendorff`."""

import math
from functools import partial
from itertools import product

import krippendorff
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from judgetests.stats import classes
from judgetests.tasks.classify import Classify
from judgetests.tasks.task import ScaleKeys
from tests.observed import observed

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::RuntimeWarning")

NAMES = ["cat", "dog", "bird", "fish", "newt"]


def nominal_alpha(*raters):
    table = [[math.nan if name is None else NAMES.index(name) for name in rater] for rater in raters]
    try:
        return krippendorff.alpha(reliability_data=np.array(table, float), level_of_measurement="nominal")
    except ValueError:  # It has only one class, or no item with two ratings.
        return math.nan


def of_class(function, name):
    def reference(gold, verdicts):
        value = function(gold, verdicts, labels=[name], average=None, zero_division=np.nan)[0]
        return math.nan if function is metrics.f1_score and name not in gold else value

    return reference


OVERALL = {
    "accuracy": metrics.accuracy_score,
    "balanced_accuracy": metrics.balanced_accuracy_score,
    "kappa": metrics.cohen_kappa_score,
    "alpha": nominal_alpha,
    "macro_f1": partial(metrics.f1_score, average="macro"),
}
EACH = {"precision": metrics.precision_score, "recall": metrics.recall_score, "f1": metrics.f1_score}


def pairs(verdicts=NAMES, most=30):
    return st.lists(st.tuples(st.sampled_from(NAMES), st.sampled_from(verdicts)), min_size=1, max_size=most)


def measured(name, rows, order=NAMES, label=None):
    """As a suite with these classes measures it."""
    task = Classify.declared(ScaleKeys(classes=tuple(order)))
    gold, verdicts = ([task.scale.by_name.get(one) for one in column] for column in zip(*rows, strict=True))
    (metric,) = [one for one in task.metrics if one.name == name]
    return metric.for_class(task.scale.by_name.get(label)).statistic(observed(task, gold, anchor=verdicts))


@pytest.mark.parametrize("name", OVERALL)
@given(pairs(), st.permutations(NAMES))
def test_a_metric_equals_its_reference_in_any_order_of_classes(name, rows, order):
    expected = OVERALL[name](*zip(*rows, strict=True))
    assert measured(name, rows, order).value == pytest.approx(expected, nan_ok=True)


@pytest.mark.parametrize("name", EACH)
@given(pairs(), st.permutations(NAMES), st.sampled_from(NAMES))
def test_a_metric_of_one_class_and_of_the_worst(name, rows, order, label):
    gold, verdicts = zip(*rows, strict=True)
    assert measured(name, rows, order, label).value == pytest.approx(
        of_class(EACH[name], label)(gold, verdicts), nan_ok=True
    )
    worst = np.min([of_class(EACH[name], one)(gold, verdicts) for one in set(gold)])
    assert measured(name, rows, order).value == pytest.approx(worst, nan_ok=True)


@pytest.mark.parametrize("name", [*OVERALL, *EACH])
@given(pairs([*NAMES, None]), st.permutations(NAMES))
def test_the_order_changes_no_interval_even_with_invalid_replies(name, rows, order):
    one, other = measured(name, rows), measured(name, rows, order)
    np.testing.assert_array_equal([one.value, *one.interval()], [other.value, *other.interval()])


@pytest.mark.parametrize("name", ["kappa", "alpha", "macro_f1", "precision"])
@given(pairs(most=12), st.lists(st.sampled_from(NAMES), min_size=1, max_size=3))
def test_invalid_replies_count_as_the_worst_wrong_classes(name, rows, unanswered):
    """The value on whole replies is checked above, so it can serve as the reference here."""
    label = "cat" if name == "precision" else None
    fillings = product(*([one for one in NAMES if one != gold] for gold in unanswered))
    values = [measured(name, [*rows, *zip(unanswered, said, strict=True)], label=label).value for said in fillings]
    value = measured(name, [*rows, *((gold, None) for gold in unanswered)], label=label).value
    assert value == pytest.approx(np.fmin.reduce(values), nan_ok=True)


@pytest.mark.parametrize("name", [*OVERALL, *EACH])
@given(pairs([*NAMES, None]), st.randoms())
def test_a_subset_has_the_value_of_its_items_alone(name, rows, random):
    kept = [True] + [random.random() < 0.6 for _ in rows[1:]]
    on_subsets = measured(name, rows).evaluate(np.array([kept, [True] * len(rows)], float))
    alone = measured(name, [row for row, keep in zip(rows, kept, strict=True) if keep])
    assert on_subsets[0] == pytest.approx(alone.value, nan_ok=True)


@given(st.lists(st.tuples(*[st.sampled_from([*NAMES, None])] * 3), min_size=2, max_size=20))
def test_the_raters_own_agreement(rows):
    table = [[math.nan if name is None else NAMES.index(name) for name in row] for row in rows]
    assert classes.rater_alpha(table) == pytest.approx(nominal_alpha(*zip(*rows, strict=True)), nan_ok=True)


def test_names_work_as_they_are():
    assert classes.recall(["cat", "cat", "dog"], ["cat", None, "cat"], of="cat").value == 1 / 2
