"""Refuses a gate that a judge could meet without judging, as by always picking the first of a pair."""

from dataclasses import replace

import numpy as np

from judgetests.base.errors import SuiteError
from judgetests.base.wording import number, short_path
from judgetests.evidence.evidence import Evidence
from judgetests.gate.thresholds import limits, shortfall
from judgetests.measure.measurer import Measurer, Subject
from judgetests.suite.evaluation import Check, Evaluation, RegressionCheck, Target, ThresholdCheck
from judgetests.tasks.observations import Observations
from judgetests.tasks.reading_names import ANCHOR


def refuse_shortcuts(evaluation: Evaluation, check: Check, items: Observations) -> None:
    problem = _too_loose_for_this_gold(evaluation, check, items) if isinstance(check, ThresholdCheck) else None
    if problem := problem or _met_by_position(evaluation, check, items):
        raise SuiteError(f"{short_path(evaluation.suite_path)}:{check.line}: {problem}")


def _too_loose_for_this_gold(evaluation: Evaluation, check: ThresholdCheck, items: Observations) -> str | None:
    """A limit may lie within the metric's range, and still beyond the worst that these labels allow."""
    threshold, metric = check.threshold, evaluation.metrics[check.metric]
    # An invalid reply counts as the worst answer.
    worst = replace(items, readings={ANCHOR: np.full((len(items), 1), np.nan)})
    measurer, subject = (
        Measurer(evaluation, Evidence.from_observations(worst)),
        Subject.from_scope(check.metric, threshold),
    )
    is_on_anchors = measurer.sets_scores_beside_gold(subject) and threshold.estimate == "anchor" and not metric.needs
    # Any gold lets these reach the end of their range, or else they have no one worst answer.
    is_exempt = metric.any_range or metric.reads_raters or metric.per_class
    if not is_on_anchors or is_exempt or threshold.bound:
        return None
    if threshold.slice_name not in (None, *items.slice_rows):  # The test itself reports that.
        return None
    slices = (replace(subject, slice=name) for name in measurer.slices_in(threshold))
    values = np.array([metric.statistic(measurer.observations(one)).value for one in slices])
    if np.isnan(values).any() or shortfall(threshold.min, threshold.max, values.min(), values.max()):
        return None
    return (
        f"with the gold of '{evaluation.dataset_name}', even the worst answer on every item gives {metric.name} "
        f"{number(values[metric.badness(values).argmax()])}, which meets {limits(threshold)}. Tighten the limit."
    )


def _met_by_position(evaluation: Evaluation, check: Check, items: Observations) -> str | None:
    if evaluation.scores_candidates:
        return None
    own, least = list(check.targets) if isinstance(check, RegressionCheck) else [], None
    if isinstance(check, ThresholdCheck):
        own, least = [Target(check.metric, check.threshold)], check.threshold.min or 0
    gates = [Target(one.metric, one.threshold) for one in evaluation.thresholds if not one.xfail]
    gates += own if least is None else []
    for target in own:
        wanted, orders = target.scope.slice_name, (None, evaluation.task.reordering)
        gated = {
            one.metric for one in gates if one.scope.slice_name in (None, wanted) and one.scope.perturbation in orders
        }
        # To pass in every slice, a judge must pass on the whole too. A slice that does not exist is reported later.
        rows = items.slice_rows.get(wanted) if wanted else None
        if found := evaluation.task.shortcut(
            target.metric, least, items.gold if rows is None else items.gold[rows], gated
        ):
            place = f"'{target.scope.slice}' of " * bool(wanted) + f"'{evaluation.dataset_name}'"
            return f"{found[0]} in {place}, {found[1]}"
    return None
