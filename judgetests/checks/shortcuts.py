"""Refuses a gate that a judge could meet without judging, as by always picking the first of a pair."""

from judgetests.base.errors import SuiteError
from judgetests.base.wording import short_path
from judgetests.suite.evaluation import Check, Evaluation, RegressionCheck, Target, ThresholdCheck
from judgetests.tasks.observations import Observations


def refuse_shortcuts(evaluation: Evaluation, check: Check, items: Observations) -> None:
    if evaluation.scores_candidates:
        return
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
            raise SuiteError(f"{short_path(evaluation.suite_path)}:{check.line}: {found[0]} in {place}, {found[1]}")
