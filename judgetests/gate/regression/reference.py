"""A baseline's reference verdicts, and when they may move without a reason."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from judgetests.base.wording import number
from judgetests.evidence.rows import as_stored
from judgetests.gate.regression.comparison import Comparison, as_if_refitted
from judgetests.measure.changes import Overlap, comparable_readings, shared_ids
from judgetests.measure.measurer import Measurer
from judgetests.tasks.observations import Observations

FLOAT_NOISE = 1e-5
"""A share of the scale. A smaller move is rounding, which differs between machines."""

# A noisy judge's lucky run would become a reference that its usual runs fail. So an improvement must reach a small
# share of alpha, and a smaller one where nothing is known to have changed.
_SHARE_IF_CHANGED, _SHARE_IF_UNCHANGED = 0.1, 0.002
_EASIER_WITHOUT_LOSSES = 10
"""Alpha is multiplied by this if no item got worse, since noise loses items as well as winning them."""


def with_reference_verdicts(reference: Observations, today: Observations) -> Observations:
    """Today's items, with the reference's verdicts wherever it has any."""
    _, in_old, in_new = shared_ids(reference, today)
    readings, label_sd = {name: table.copy() for name, table in today.readings.items()}, today.label_sd.copy()
    known = comparable_readings(reference.take(in_old), today.take(in_new))
    for name, table in readings.items():
        if name in known and known[name].shape[1] == table.shape[1]:
            table[in_new] = known[name]
    label_sd[in_new] = reference.label_sd[in_old]
    return replace(today, readings=readings, label_sd=label_sd)


def without_float_noise(today: Observations, reference: Observations) -> Observations:
    """Today's verdicts, but the reference's where they differ only by rounding.

    Otherwise an update on another machine would rewrite every line of a baseline.
    """
    steadied = Overlap.between(reference, today).ignoring_moves_within(FLOAT_NOISE).after
    # The s.d. is stored with two digits fewer.
    is_noise = np.abs(today.label_sd - reference.label_sd) <= 100 * FLOAT_NOISE * today.scale.span
    return replace(steadied, label_sd=np.where(is_noise, reference.label_sd, today.label_sd))


def is_better(comparison: Comparison, *, judge_changed: bool) -> bool:
    """Whether the judge is significantly better on some metric, and worse on none."""
    if not comparison.changed.any() or any(comparison.dropped(target) for target in comparison.targets):
        return False
    alpha = comparison.check.settings.alpha * (_SHARE_IF_CHANGED if judge_changed else _SHARE_IF_UNCHANGED)
    if (comparison.added_errors() <= 0).all():
        alpha *= _EASIER_WITHOUT_LOSSES
    return bool(comparison.significant_gains(alpha))


def may_move(comparison: Comparison, *, judge_changed: bool) -> bool:
    """Whether today's verdicts become the reference without a reason.

    A gain on items that were open until now must enter it, or the next run would take that gain for a real one.
    """
    if not (comparison.newly_sealed and judge_changed):
        return is_better(comparison, judge_changed=judge_changed)
    return _gains_without_a_drop(comparison)


def _gains_without_a_drop(comparison: Comparison) -> bool:
    has_gained = any(pair.drop < -1e-12 for pair in comparison.pairs.values())
    return has_gained and not any(map(comparison.dropped, comparison.targets))


def may_gain_readings(comparison: Comparison, *, judge_changed: bool) -> bool:
    """Whether today's further readings can join the reference, which those of a worse judge would lower.

    A lone reading is often lucky, so the same judge may fall short of it by chance. That is allowed once, as the
    reference then has several.
    """
    if judge_changed or len(comparison.readings_before) > 1:
        return not any(map(comparison.dropped, comparison.targets))
    return not comparison.worse


def compare_references(old: Sequence[Observations], new: Sequence[Observations], measurer: Measurer) -> Comparison:
    """Compares two stored references, with the gold, slices and lengths of today's items."""
    check, today = measurer.evaluation.regression, as_stored(measurer.evidence.seen)
    assert check
    overlap = Overlap.between(*(Overlap.between(side[0], today, with_changed=True).before for side in (old, new)))
    return Comparison(as_if_refitted(check, measurer.evaluation), measurer, overlap).with_equal_repeats(old, new)


def lowered_metrics(comparison: Comparison) -> list[str]:
    """The metrics on which the new side, taken as the reference, would let more through than the old."""
    if not comparison.changed.any() or _gains_without_a_drop(comparison):
        return []
    return [name for name, pair in comparison.pairs.items() if pair.drop > 1e-12]


def moved_items(old: Sequence[Observations], new: Sequence[Observations]) -> list[str]:
    """The ids of the items that have another verdict in any reading."""
    overlaps = (Overlap.between(before, after, with_changed=True) for before, after in zip(old, new, strict=False))
    return sorted({key for overlap in overlaps for key in overlap.after.ids[overlap.changed].tolist()})


def is_on_the_same_scale(old: Observations, new: Observations) -> bool:
    return new.task.is_comparable(old.scale) and old.scale.any_range == new.scale.any_range


def old_and_new_values(comparison: Comparison, names: Iterable[str]) -> str:
    """The old and new values of these metrics, such as "accuracy 0.860 -> 0.830"."""
    values = {name: comparison.pairs[name].values for name in names}
    return ", ".join(f"{name} {number(old, 3)} -> {number(new, 3)}" for name, (old, new) in values.items())
