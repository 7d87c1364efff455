"""A comparison with the baseline, in figures and words."""

import math

import numpy as np

from judgetests.base.wording import count, interval, number, one_line, p_value, signed, some
from judgetests.checks import power
from judgetests.checks.comparison import DEFAULT_MIN_DROP, Comparison, is_calibrated
from judgetests.checks.outcome import Change, Outcome
from judgetests.measure.changes import Overlap
from judgetests.measure.findings import largest_first


def outcome_of(comparison: Comparison) -> Outcome:
    powers = {target.name: power.power_of(comparison, target) for target in comparison.targets}
    averaged = {target.name for target in comparison.targets if not is_calibrated(target, comparison.measurer)}
    changes = tuple(
        Change(
            name,
            *pair.values,
            comparison.spreads[name][1],
            comparison.p_values[name],
            name in comparison.worse,
            powers[name].smallest_drop,
            pair.drop,
            (len(comparison.befores), len(comparison.afters)) if name in averaged else (1, 1),
        )
        for name, pair in comparison.pairs.items()
    )
    dataset, detectable = _dataset_changes(comparison.overlap), power.in_words(comparison, powers)
    metrics = [_describe(change, comparison.worse.get(change.name)) for change in changes]
    return Outcome(
        *comparison.verdict(),
        details=(*metrics, *_items_moved(comparison), *dataset, *detectable),
        figures={f"{c.name}.{key}": getattr(c, key) for c in changes for key in ("old", "new", "p", "detectable")}
        | ({"readings": len(comparison.afters)} if comparison.check.settings.repeats > 1 else {}),
        changes=changes,
        note="\n  ".join(
            [*map(one_line, dataset + (detectable if comparison.check.settings.wanted_drop else detectable[:1]))]
        ),
    )


def _describe(change: Change, why_it_fails: str | None) -> str:
    spread = "" if math.isnan(change.ci[0]) else f"95% CI {interval(change.ci, 3)}, "
    return (
        f"{change.name}: {number(change.old, 3)} -> {number(change.new, 3)}  "
        f"({signed(change.new - change.old)}, {spread}{p_value(change.p)})"
    ) + (f"  <- {why_it_fails}" if why_it_fails else "")


def _items_moved(comparison: Comparison) -> list[str]:
    after = comparison.overlap.after
    readings = {name for comparand in comparison.comparands.values() for name in comparand.metric.needs}
    moved = comparison.added_errors(readings)
    on_average = ", on average over their readings" if any(comparison.repeats) else ""
    moved[np.abs(moved) <= DEFAULT_MIN_DROP * after.span] = 0
    return [
        f"{word} on {count(len(rows), 'item')}{on_average}: {some(after.ids[rows].tolist())}"
        for word, amounts in (("Worse", moved), ("Better", -moved))
        if (rows := largest_first(amounts, len(amounts)))
    ]


def _dataset_changes(overlap: Overlap) -> list[str]:
    kinds = {
        "New": overlap.added,
        "Removed": overlap.removed,
        "Edited": overlap.edited,
        "Relabelled": overlap.relabelled,
    }
    return [f"{kind}: {count(len(ids), 'item')} ({some(ids)})" for kind, ids in kinds.items() if ids]
