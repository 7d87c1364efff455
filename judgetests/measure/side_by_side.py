"""Measures anchor, mean, denoised and calibrated scores on the same items, to show what the extra readings gain."""

from collections.abc import Iterator
from typing import get_args

import numpy as np

from judgetests.base.errors import DataError
from judgetests.measure.measurer import Measurement, Measurer, Subject
from judgetests.suite.check_specs import Estimate

METRICS = ("kappa", "pearson", "mae", "ece", "fail_f1")


def side_by_side(measurer: Measurer) -> Iterator[Measurement]:
    """With a calibrator, every estimate is measured on its held-out items alone."""
    evaluation = measurer.evaluation
    possible = {
        "anchor": True,
        "mean": measurer.noise,
        "denoised": measurer.noise,
        "calibrated": evaluation.calibration,
    }
    estimates = [estimate for estimate in get_args(Estimate) if possible[estimate]]
    if not evaluation.task.can_average or len(estimates) < 2:
        return
    try:
        scores = {estimate: measurer.observations(Subject("mae", estimate=estimate)) for estimate in estimates}
    except DataError:
        return  # The evaluation's tests report why it cannot be calibrated.
    shared = scores[estimates[-1]].ids
    for estimate, seen in scores.items():
        for metric in METRICS:
            if not evaluation.why_not_measurable(measurer.metrics[metric]):
                yield measurer.measure_on(Subject(metric, estimate=estimate), seen.take(np.isin(seen.ids, shared)))
