"""A comparison with the baseline, in figures and words."""

import math
from collections.abc import Sequence
from statistics import NormalDist

from judgetests.base.wording import count, has_moved, interval, number, p_value, signed, some
from judgetests.evidence.evidence import Evidence
from judgetests.gate.baselines.baseline import Baseline
from judgetests.gate.baselines.judge_changes import judge_changes, settings_then_and_now
from judgetests.gate.outcome import MetricChange, Movers, Outcome
from judgetests.gate.regression import power
from judgetests.gate.regression.comparison import Comparison
from judgetests.gate.regression.movers import movers
from judgetests.stats.statistic import Interval
from judgetests.suite.evaluation import Target

_ONE_SIDED_LEVEL = 0.05


def regression_outcome(comparison: Comparison) -> Outcome:
    powers = {target.name: power.estimate_power(comparison, target) for target in comparison.targets}
    changes = tuple(
        _metric_change(comparison, target, powers[target.name].smallest_drop) for target in comparison.targets
    )
    notes = power.detection_notes(comparison, powers)
    figures = {
        f"{change.name}.{key}": getattr(change, key) for change in changes for key in ("old", "new", "p", "detectable")
    }
    if comparison.check.settings.repeats > 1:
        figures["readings"] = len(comparison.readings_after)
    return Outcome(
        *comparison.result(),
        details=(*changes_in_lines(comparison, changes), *(note.text for note in notes)),
        figures=figures,
        changes=changes,
        notes=tuple(notes if comparison.check.settings.wanted_drop else notes[:1]),
    )


def _metric_change(comparison: Comparison, target: Target, detectable: float) -> MetricChange:
    name, pair = target.name, comparison.pairs[target.name]
    (old, new), is_worse = pair.values, name in comparison.worse
    ci, ci_level = _interval(comparison, name)
    is_calibrated = comparison.measurer.evaluation.is_calibrated(target)
    return MetricChange(
        name,
        old,
        new,
        ci,
        p=comparison.p_values[name],
        worse=is_worse,
        detectable=detectable,
        drop=pair.drop,
        readings=(1, 1) if is_calibrated else (len(comparison.readings_before), len(comparison.readings_after)),
        movers=movers(comparison, name) if is_worse or has_moved(old, new) else Movers(),
        worst_slices=comparison.compared_metrics[name].worst_slices(pair, comparison.overlap.after),
        is_calibrated=is_calibrated,
        ci_level=ci_level,
    )


def changes_in_lines(comparison: Comparison, changes: Sequence[MetricChange]) -> list[str]:
    lines = []
    for change in changes:
        lines.append(_describe(change, comparison.worse.get(change.name)))
        if change.worse or not comparison.worse:
            lines += _items_moved(change)
    return [*lines, *_asked_again(comparison)]


def _describe(change: MetricChange, why_it_fails: str | None) -> str:
    spread = "" if math.isnan(change.ci[0]) else f"{change.ci_level:.0%} CI {interval(change.ci, 3)}, "
    old, new = (f" in {name}" for name in change.worst_slices) if change.worst_slices else ("", "")
    return (
        f"{change.name}: {number(change.old, 3)}{old} -> {number(change.new, 3)}{new}  "
        f"({signed(change.new - change.old)}, {spread}{p_value(change.p)})"
    ) + (f"  <- {why_it_fails}" if why_it_fails else "")


def _items_moved(change: MetricChange) -> list[str]:
    """The lines under a metric's line, which name the items that moved it."""
    moved = change.movers
    on_average = "" if change.readings == (1, 1) else ", on average over their readings"
    lists = {"Worse on": moved.worse, "Better on": moved.better, "Moved by no single one of": moved.together}
    lines = [f"  {words} {count(len(ids), 'item')}{on_average}: {some(ids)}" for words, ids in lists.items() if ids]
    if moved.untried:
        lines.append(f"  Not counted: {count(moved.untried, 'item')} that changed by less.")
    return lines


def _asked_again(comparison: Comparison) -> list[str]:
    if not (comparison.worse and comparison.repeats[1]):
        return []
    today, in_baseline = len(comparison.readings_after), len(comparison.readings_before)
    readings = f"{today} readings of each item today, and {in_baseline} in the baseline"
    return [f"The judge was asked again, to rule out noise. The figures are means over {readings}."]


def _interval(comparison: Comparison, name: str) -> tuple[Interval, float]:
    """The confidence interval of new less old, and its level. If the test finds a drop, it excludes zero.

    The usual interval is two-sided and approximate, so it may include zero. It is then worked out from the test's p.
    """
    (low, high), (old, new), p = comparison.spreads[name][1], comparison.pairs[name].values, comparison.p_values[name]
    if not (name in comparison.worse and p < _ONE_SIDED_LEVEL and low <= 0 <= high):
        return (low, high), 0.95
    tail = _ONE_SIDED_LEVEL / 2 if p < _ONE_SIDED_LEVEL / 2 else _ONE_SIDED_LEVEL
    margin = abs(new - old) * NormalDist().inv_cdf(tail) / NormalDist().inv_cdf(p)
    return (new - old - margin, new - old + margin), 1 - 2 * tail


def judge_changes_since(baseline: Baseline, evidence: Evidence) -> list[str]:
    return judge_changes(*settings_then_and_now(baseline, evidence)) or ["The judge's settings are as in the baseline."]
