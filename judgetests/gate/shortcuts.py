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
    problem = problem or _met_by_position(evaluation, check, items)
    if problem:
        raise SuiteError(f"{short_path(evaluation.suite_path)}:{check.line}: {problem}")


def _too_loose_for_this_gold(evaluation: Evaluation, check: ThresholdCheck, items: Observations) -> str | None:
    """The error message for a limit that even the worst verdicts would meet with these labels, or None."""
    threshold, metric = check.threshold, evaluation.metrics[check.metric]
    # An invalid reply counts as the worst answer.
    worst = replace(items, readings={ANCHOR: np.full((len(items), 1), np.nan)})
    measurer = Measurer(evaluation, Evidence.from_observations(worst))
    subject = Subject.from_scope(check.metric, threshold)
    is_on_anchors = measurer.compares_scores_with_gold(subject) and threshold.estimate == "anchor" and not metric.needs
    # Any gold lets these reach the end of their range, or else they have no one worst answer.
    is_exempt = metric.any_range or metric.reads_raters or metric.per_class
    if not is_on_anchors or is_exempt or threshold.bound:
        return None
    if threshold.slice_name not in (None, *items.slice_rows):  # The test itself reports that.
        return None
    slices = (replace(subject, slice=name) for name in measurer.slices_in(threshold))
    values = np.array([metric.statistic(measurer.observations(sliced)).value for sliced in slices])
    if np.isnan(values).any() or shortfall(threshold.min, threshold.max, values.min(), values.max()):
        return None
    return (
        f"with the gold of '{evaluation.dataset_name}', even the worst answer on every item gives {metric.name} "
        f"{number(values[metric.badness(values).argmax()])}, which meets {limits(threshold)}. Tighten the limit."
    )


def _met_by_position(evaluation: Evaluation, check: Check, items: Observations) -> str | None:
    """The error message for a check that always picking the same side of a pair would meet, or None."""
    if evaluation.scores_candidates:
        return None
    gates = [Target(other.metric, other.threshold) for other in evaluation.thresholds if not other.xfail]
    if isinstance(check, ThresholdCheck):
        targets, minimum = [Target(check.metric, check.threshold)], check.threshold.min or 0
    elif isinstance(check, RegressionCheck):
        targets, minimum = list(check.targets), None
        gates += targets
    else:
        return None
    for target in targets:
        slice_name, orders = target.scope.slice_name, (None, evaluation.task.reordering)
        gated_metrics = {
            gate.metric
            for gate in gates
            if gate.scope.slice_name in (None, slice_name) and gate.scope.perturbation in orders
        }
        # To pass in every slice, a judge must pass on the whole too. A slice that does not exist is reported later.
        rows = items.slice_rows.get(slice_name) if slice_name else None
        gold = items.gold if rows is None else items.gold[rows]
        if shortcut := evaluation.task.shortcut(target.metric, minimum, gold, gated_metrics):
            problem, advice = shortcut
            in_slice = f"'{target.scope.slice}' of " if slice_name else ""
            return f"{problem} in {in_slice}'{evaluation.dataset_name}', {advice}"
    return None
