"""Which items and scores a metric is measured on."""

import math
from types import SimpleNamespace

import numpy as np
import pytest

from judgetests.evidence.evidence import Evidence
from judgetests.measure.measurer import Measurer, Subject
from judgetests.measure.side_by_side import side_by_side
from judgetests.tasks.metric import Metric
from tests.observed import FIVE_STARS, observed


def measurer(anchor, *, excludes_invalid=False):
    seen = observed(FIVE_STARS, [1, 2, 4, 5], slices={"s": "xxyy"}, anchor=anchor, padding=[3] * 4)
    evaluation = SimpleNamespace(
        metrics={metric.name: metric for metric in FIVE_STARS.metrics},
        task=FIVE_STARS,
        denoised=["padding"],
        calibration=None,
        why_not_measurable=lambda metric: None,
        excludes_invalid=excludes_invalid,
        suite=SimpleNamespace(seed=0),
    )
    return Measurer(evaluation, Evidence.from_observations(seen))


@pytest.mark.parametrize(
    ("subject", "excludes_invalid", "value", "n", "valid_only"),
    [
        (Subject("mae"), False, (1 + 0 + 2 + 4) / 4, 4, 1),
        (Subject("mae"), True, (1 + 0 + 2) / 3, 3, None),
        (Subject("mae", slice="s=x"), False, 1 / 2, 2, None),
        (Subject("mae", estimate="mean"), True, (1.5 + 0.5 + 1.5) / 3, 3, None),
        (Subject("invalid_rate"), True, 1 / 4, 4, None),
    ],
)
def test_a_measurement(subject, excludes_invalid, value, n, valid_only):
    measured = measurer([2, 2, 2, None], excludes_invalid=excludes_invalid).measure(subject)
    assert (measured.value, measured.n, measured.valid_only) == (pytest.approx(value), n, valid_only)


def test_a_slice_with_no_valid_reply_is_undefined():
    measured = measurer([1, 2, None, None], excludes_invalid=True).measure(Subject("mae", slice="s=y"))
    assert math.isnan(measured.value) and measured.reason == "no item is left to measure"


def test_only_the_unchanged_slices_are_taken_over():
    subjects = [Subject("mae", slice=name) for name in ("s=x", "s=y", None)]
    perfect, other = measurer([1, 2, 4, 5]), measurer([2, 3, 3, 4])
    assert [perfect.measure(subject).value for subject in subjects] == [0, 0, 0]
    other.reuse_unchanged_slices(perfect, changed=np.array([False, False, False, True]))
    assert [other.measure(subject).value for subject in subjects] == [0, 1, 1]


def test_which_metrics_compare_the_judges_scores_with_gold():
    subjects = [Subject("mae"), Subject("mae", estimate="calibrated"), Subject("shift")]
    with_a_plugin = measurer([1] * 4)
    with_a_plugin.evaluation.metrics["bias"] = Metric("bias", lambda seen: 0.0)
    assert [*map(with_a_plugin.compares_scores_with_gold, [*subjects, Subject("bias")])] == [True, False, False, False]


def test_the_mean_is_not_denoised_and_is_shown_beside_the_anchor():
    # The padded readings are all 3, so each mean is half as far from gold as 3 is.
    rows = {row.estimate: row.value for row in side_by_side(measurer([1, 2, 4, 5])) if row.metric == "mae"}
    assert (rows["anchor"], rows["mean"]) == (0, (1 + 0.5 + 0.5 + 1) / 4)
    assert rows["denoised"] > rows["mean"]  # It draws the scores further towards the middle.
