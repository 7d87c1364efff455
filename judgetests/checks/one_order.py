"""Refuses an accuracy on pairs that a judge could reach by position alone."""

from judgetests.base.errors import SuiteError
from judgetests.base.wording import short_path
from judgetests.stats.statistic import Floats
from judgetests.suite.evaluation import FLIP, Check, Evaluation, RegressionCheck, ThresholdCheck
from judgetests.suite.schema import Scope
from judgetests.tasks.observations import Observations

# The share of gold's choices on one side from which position tells the answer. A threshold is refused only if that
# share would meet it as well.
_LOPSIDED_FOR_A_THRESHOLD, _LOPSIDED_FOR_A_COMPARISON = 0.75, 0.9

_ONE_ORDER = {"accuracy", "accuracy_flipped"}
_BOTH_ORDERS = {"accuracy_both", "rr", "flip_rate"}


def require_both_orders(evaluation: Evaluation, check: Check, items: Observations) -> None:
    if evaluation.task != "pairwise" or evaluation.scores_candidates:
        return
    gates: list[tuple[str, Scope]] = [(one.metric, one.threshold) for one in evaluation.thresholds if not one.xfail]
    own: list[tuple[str, Scope]] = []
    if isinstance(check, ThresholdCheck):
        own, lopsided, least = [(check.metric, check.threshold)], _LOPSIDED_FOR_A_THRESHOLD, check.threshold.min or 0
    elif isinstance(check, RegressionCheck):
        own, lopsided, least = [(one.metric, one.scope) for one in check.targets], _LOPSIDED_FOR_A_COMPARISON, 0
        gates += own
    for scope in (scope for metric, scope in own if metric in _ONE_ORDER):
        gated = {name for name, other in gates if other.slice_name in (None, scope.slice_name) and _sees_a_flip(other)}
        if gated & _BOTH_ORDERS or gated >= _ONE_ORDER:
            continue
        gold, place = _gold_in(items, scope), f"'{scope.slice}' of " * bool(scope.slice)
        letter, side = ("A", gold > 0) if gold.sum() > 0 else ("B", gold < 0)
        if side.any() and side.sum() / (gold != 0).sum() >= lopsided and side.mean() >= least:
            raise SuiteError(
                f"{short_path(evaluation.suite_path)}:{check.line}: gold is {letter} for {side.sum():,} of the "
                f"{len(gold):,} pairs in {place}'{evaluation.dataset_name}', so a judge that always picks by position "
                "would pass. Gate 'accuracy_both', which asks in both orders, or deal the better answer to A and B at "
                "random."
            )


def _sees_a_flip(scope: Scope) -> bool:
    return scope.perturbation in (None, FLIP)


def _gold_in(items: Observations, scope: Scope) -> Floats:
    """To pass in every slice, a judge must pass on the whole too. A slice that does not exist is reported later."""
    mask = items.slice_masks().get(scope.slice_name) if scope.slice_name else None
    return items.gold if mask is None else items.gold[mask]
