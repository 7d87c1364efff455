"""Refuses an accuracy on pairs that a judge could reach by position alone."""

from judgetests.errors import SuiteError
from judgetests.stats.statistic import Floats
from judgetests.suite.plan import Cell, Check, RegressionCheck, ThresholdCheck
from judgetests.wording import short_path

# The share of gold's choices on one side from which position tells the answer. A threshold is refused only if that
# share would meet it as well.
_LOPSIDED_FOR_A_THRESHOLD, _LOPSIDED_FOR_A_COMPARISON = 0.75, 0.9

_ONE_ORDER = {"accuracy", "accuracy_flipped"}
_BOTH_ORDERS = {"accuracy_both", "rr", "flip_rate"}


def require_both_orders(cell: Cell, check: Check, gold: Floats) -> None:
    if cell.task != "pairwise" or cell.scores_candidates or not gold.any():
        return
    letter, side = ("A", gold > 0) if gold.sum() > 0 else ("B", gold < 0)
    share = side.sum() / (gold != 0).sum()
    gated = {one.metric for one in cell.thresholds if not one.xfail}
    if isinstance(check, ThresholdCheck):
        is_fooled = (
            check.metric in _ONE_ORDER
            and share >= _LOPSIDED_FOR_A_THRESHOLD
            and side.mean() >= (check.threshold.min or 0)
        )
    elif isinstance(check, RegressionCheck):
        compared = {target.metric for target in check.targets}
        is_fooled = bool(compared & _ONE_ORDER) and share >= _LOPSIDED_FOR_A_COMPARISON
        gated |= compared
    else:
        return
    if is_fooled and not (gated & _BOTH_ORDERS or gated >= _ONE_ORDER):
        raise SuiteError(
            f"{short_path(cell.suite_path)}:{check.line}: gold is {letter} for {side.sum():,} of the {len(gold):,} "
            f"pairs in '{cell.dataset_name}', so a judge that always picks by position would pass. Gate "
            "'accuracy_both', which asks in both orders, or deal the better answer to A and B at random."
        )
