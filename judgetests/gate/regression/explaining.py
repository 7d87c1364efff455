"""A comparison with the baseline, in figures and words."""

import math
from collections.abc import Sequence
from statistics import NormalDist

from judgetests.base.wording import count, has_moved, interval, number, p_value, signed, some
from judgetests.evidence.evidence import Evidence
from judgetests.gate.baselines.baseline import Baseline
from judgetests.gate.baselines.judge_changes import judge_changes, settings_then_and_now
from judgetests.gate.outcome import Change, Movers, Outcome
from judgetests.gate.regression import power
from judgetests.gate.regression.comparison import Comparison, is_calibrated
from judgetests.gate.regression.movers import movers
from judgetests.stats.statistic import Interval

_ONE_SIDED = 0.05


def outcome_of(comparison: Comparison) -> Outcome:
    powers = {target.name: power.power_of(comparison, target) for target in comparison.targets}
    averaged = {target.name for target in comparison.targets if not is_calibrated(target, comparison.measurer)}
    changes = tuple(
        Change(
            name,
            *pair.values,
            _interval(comparison, name)[0],
            comparison.p_values[name],
            name in comparison.worse,
            powers[name].smallest_drop,
            pair.drop,
            (len(comparison.befores), len(comparison.afters)) if name in averaged else (1, 1),
            movers(comparison, name) if name in comparison.worse or has_moved(*pair.values) else Movers(),
            comparison.comparands[name].worst_slices(pair, comparison.overlap.after),
            name not in averaged,
            _interval(comparison, name)[1],
        )
        for name, pair in comparison.pairs.items()
    )
    detectable = power.in_words(comparison, powers)
    return Outcome(
        *comparison.verdict(),
        details=(*changes_in_lines(comparison, changes), *(note.text for note in detectable)),
        figures={f"{c.name}.{key}": getattr(c, key) for c in changes for key in ("old", "new", "p", "detectable")}
        | ({"readings": len(comparison.afters)} if comparison.check.settings.repeats > 1 else {}),
        changes=changes,
        notes=tuple(detectable if comparison.check.settings.wanted_drop else detectable[:1]),
    )


def changes_in_lines(comparison: Comparison, changes: Sequence[Change]) -> list[str]:
    lines = []
    for change in changes:
        lines.append(_describe(change, comparison.worse.get(change.name)))
        if change.worse or not comparison.worse:
            lines += _items_moved(change)
    return [*lines, *_asked_again(comparison)]


def _describe(change: Change, why_it_fails: str | None) -> str:
    spread = "" if math.isnan(change.ci[0]) else f"{change.ci_level:.0%} CI {interval(change.ci, 3)}, "
    old, new = (f" in {name}" for name in change.worst_slices) if change.worst_slices else ("", "")
    return (
        f"{change.name}: {number(change.old, 3)}{old} -> {number(change.new, 3)}{new}  "
        f"({signed(change.new - change.old)}, {spread}{p_value(change.p)})"
    ) + (f"  <- {why_it_fails}" if why_it_fails else "")


def _items_moved(change: Change) -> list[str]:
    """To stand under the metric's own line."""
    found = change.movers
    on_average = "" if change.readings == (1, 1) else ", on average over their readings"
    lists = {"Worse on": found.worse, "Better on": found.better, "Moved by no single one of": found.together}
    lines = [f"  {words} {count(len(ids), 'item')}{on_average}: {some(ids)}" for words, ids in lists.items() if ids]
    return lines + [f"  Not counted: {count(found.untried, 'item')} that changed by less."] * bool(found.untried)


def _asked_again(comparison: Comparison) -> list[str]:
    if not (comparison.worse and comparison.repeats[1]):
        return []
    readings = f"{len(comparison.afters)} readings of each item today, and {len(comparison.befores)} in the baseline"
    return [f"The judge was asked again, to rule out noise. The figures are means over {readings}."]


def _interval(comparison: Comparison, name: str) -> tuple[Interval, float]:
    """Of new less old, with its level. Where the test finds a drop, the interval does not include zero.

    The usual interval is two-sided and approximate, so it may. It is then worked out from the test's own p.
    """
    (low, high), (old, new), p = comparison.spreads[name][1], comparison.pairs[name].values, comparison.p_values[name]
    if not (name in comparison.worse and p < _ONE_SIDED and low <= 0 <= high):
        return (low, high), 0.95
    tail = _ONE_SIDED / 2 if p < _ONE_SIDED / 2 else _ONE_SIDED
    margin = abs(new - old) * NormalDist().inv_cdf(tail) / NormalDist().inv_cdf(p)
    return (new - old - margin, new - old + margin), 1 - 2 * tail


def judge_changes_since(baseline: Baseline, evidence: Evidence) -> list[str]:
    return judge_changes(*settings_then_and_now(baseline, evidence)) or ["The judge's settings are as in the baseline."]
