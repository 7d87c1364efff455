"""Finds the items that count against a judge in a failed check. Some metrics blame no single item."""

import numpy as np

from judgetests.base.wording import count
from judgetests.measure.findings import moves
from judgetests.report.groups import Group, moved_by
from judgetests.results.records import CheckRecord, EvaluationRecord, Row
from judgetests.stats.codes import Mask
from judgetests.tasks.image_gain import IMAGE_GAIN, is_right
from judgetests.tasks.observations import Observations
from judgetests.tasks.reading_names import ANCHOR, FLIP, OTHER_IMAGES

_AGREEMENT_METRICS = {
    *("accuracy", "balanced_accuracy", "kappa", "alpha", "macro_f1"),
    *("pearson", "spearman", "kendall", "mae", "brier", "ece"),
}
_REGION_METRICS = {"fail_f1": (-1, "a failure"), "pass_f1": (1, "a pass")}


def shortfall_key(check: CheckRecord) -> str:
    return "mispicked" if check.name == "top1_accuracy" else f"against {check.name}"


def shortfall_group(check: CheckRecord, evaluation: EvaluationRecord, seen: Observations) -> Group | None:
    row = check.row
    if check.against:
        mask, what = np.asarray(np.isin(seen.ids, check.against)), f"counted against {check.name}"
    elif row and row.value is not None:
        errors = _items_at_fault(row, evaluation, seen)
        if errors is None:
            return None
        mask, what = errors
        mask = mask & seen.valid() if evaluation.excludes_invalid else mask
    else:
        return None
    if row and row.slice:
        in_slices = [np.char.add(f"{name}=", values) == row.slice for name, values in evaluation.slices.items()]
        mask, what = mask & np.any(in_slices, axis=0), f"in {row.slice} {what}"
    rows, noun = np.flatnonzero(mask), seen.task.noun
    sort = moved_by(row.perturbation) if row and row.metric in ("flip_rate", "shift") else ""
    return Group(
        shortfall_key(check), rows, f"{count(len(rows), noun)} {what}", f"These are the {noun}s {what}.", sort=sort
    )


def _items_at_fault(row: Row, evaluation: EvaluationRecord, seen: Observations) -> tuple[Mask, str] | None:
    """For a metric that is not a share of the items, marks those that lower it, and says what is wrong with them."""
    metric, gold, anchor = row.metric, seen.gold, seen.anchor
    if metric in ("flip_rate", "shift") and seen.perturbations:
        moved = moves(seen, excluding_invalid=evaluation.excludes_invalid)
        names = [row.perturbation] if row.perturbation in moved else list(moved)
        is_moved = np.hstack([moved[name] for name in names]).max(axis=1) > 0
        return is_moved, f"moved by {row.perturbation or 'a perturbation'}"
    if metric == IMAGE_GAIN.name:
        control = row.perturbation or OTHER_IMAGES
        has_gained = is_right(seen, ANCHOR) & ~is_right(seen, control)
        return ~has_gained, f"judged no better than under {control}"
    if row.estimate != "anchor":
        return None
    if row.class_ and metric == "f1":
        label = seen.scale.by_name[row.class_]
        return (gold == label) != (anchor == label), f"missed as '{row.class_}' or wrongly judged so"
    if metric in _REGION_METRICS:
        region, name = _REGION_METRICS[metric]
        differs = (seen.task.regions(gold) == region) != (seen.task.regions(anchor) == region)
        return differs | ~seen.valid(), f"missed as {name} or wrongly judged one"
    if metric in _AGREEMENT_METRICS:
        in_one_order = " in the order given" if FLIP in seen.readings else ""
        return seen.task.is_wrong(seen, anchor[:, None])[:, 0], f"judged wrongly{in_one_order}"
    return None
