"""What the checks that passed are worth: how near they came to failing, and what they could not have seen."""

import math
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from typing import Literal

from judgetests.base.wording import count, figure, interval, number, p_value, some
from judgetests.gate.thresholds import shortfall
from judgetests.results.records import CheckRecord, Results

Standing = Literal["clear", "crosses", "past", "unknown"]

_NOMINAL_REACH = 0.05
"""Of the limit. It stands in for an interval where a metric has none."""


def assurance(results: Results) -> list[str]:
    passed = [check for check in results.checks if check.status == "passed"]
    met = [check for check in passed if check.limits and check.row and check.row.value is not None]
    worse = {(check.evaluation_id, change.name) for check in results.checks for change in check.changes if change.worse}
    decided = [check for check in results.checks if check.status == "passed" or check.got_worse]
    lines = [*_thresholds(met, worse), *_comparisons(decided)]
    with_a_baseline = {check.evaluation_id for check in results.checks if check.changes}
    if alone := [one.title for one in results.evaluations if one.evaluation_id not in with_a_baseline]:
        lines.append(f"Not compared with a baseline in this run: {some(alone, 3)}.")
    if declared := list(dict.fromkeys(check.title for check in results.checks if check.status == "xfailed")):
        lines.append(f"Known to fall short, and declared so, which blocks no merge: {some(declared, 3)}.")
    newly_accepted = {check.evaluation_id for check in results.checks if check.accepted}
    if once := [one.title for one in results.evaluations if one.accepted and one.evaluation_id not in newly_accepted]:
        lines.append(f"An earlier change was accepted with a reason for {some(once, 2)}. Each judge's section has it.")
    return lines


def standing(check: CheckRecord) -> Standing:
    """Where the 95% interval lies, beside the limits."""
    if not (ends := check.row and check.row.ci):
        return "unknown"
    low, high = ends
    if shortfall(check.min, check.max, high, low):
        return "past"
    return "crosses" if shortfall(check.min, check.max, low, high) else "clear"


def _thresholds(met: Sequence[CheckRecord], got_worse: Collection[object]) -> Iterator[str]:
    if not met:
        return
    counts = Counter(map(standing, met))
    places: dict[Standing, str] = {
        "clear": "is clear of the limit",
        "crosses": "crosses it" if counts["clear"] else "crosses the limit",
        "past": "lies wholly past it" if counts["clear"] or counts["crosses"] else "lies wholly past the limit",
    }
    amounts = {name: "each" if amount == len(met) else f"{amount:,}" for name, amount in counts.items()}
    parts = [f"{words} for {amounts[name]}" for name, words in places.items() if counts[name]]
    known = f" The 95% interval {' and '.join(filter(None, [', '.join(parts[:-1]), parts[-1]]))}." if parts else ""
    unknown = f" There is no interval for {counts['unknown']:,}." if counts["unknown"] else ""
    yield f"{count(len(met), 'threshold')} met.{known}{unknown}"
    # With no invalid reply, only the number of items brings that interval near its limit.
    contenders = [check for check in met if check.row and (check.row.metric != "invalid_rate" or check.row.value)]
    if contenders := [check for check in contenders if (check.evaluation_id, check.name) not in got_worse]:
        nearest = min(contenders, key=_room)
        assert nearest.row
        spread = f" (95% CI {ends})" if (ends := interval(nearest.row.ci)) else ""
        yield (
            f"Nearest to failing: {nearest.name} of {nearest.title}, at "
            f"{figure(nearest.row.value, nearest.row.metric)}{spread} against the limit {nearest.limits}."
        )


def _room(check: CheckRecord) -> float:
    """From the value to the nearer limit, in units of the interval's reach that way. Negative beyond the limit."""
    assert check.row
    assert check.row.value is not None
    value, rooms = check.row.value, [math.inf]
    for limit, end, sign in zip((check.min, check.max), check.row.ci or (None, None), (1, -1), strict=True):
        if limit is not None:
            reach = _NOMINAL_REACH * abs(limit) if end is None else abs(value - end)
            rooms.append(sign * (value - limit) / max(reach, 1e-9) - check.is_on_the_interval)
    return min(rooms)


def _comparisons(decided: Sequence[CheckRecord]) -> Iterator[str]:
    if not (compared := [(check, change) for check in decided for change in check.changes if not change.worse]):
        return
    moved = [pair for pair in compared if pair[1].has_moved]
    fell = [pair for pair in moved if (pair[1].drop or 0) > 0]
    rose = [pair for pair in moved if (pair[1].drop or 0) < 0]
    kinds = {
        "got better": len(rose),
        "got worse by too little to fail": len(fell),
        "moved": len(moved) - len(rose) - len(fell),  # Results of 62328ec do not say which way.
        "stayed the same": len(compared) - len(moved),
    }
    which = "a baseline, as last updated," if any(check.accepted for check in decided) else "a baseline"
    parts = ", ".join(f"{amount:,} {words}" for words, amount in kinds.items() if amount)
    yield f"{count(len(compared), 'comparison')} with {which} passed" + (
        f": {parts}." if moved else ", and none of those figures moved."
    )
    if fell:
        check, change = min(fell, key=lambda pair: pair[1].p)
        yield (
            f"Nearest to a regression: {change.name} of {check.title}, from {number(change.old, 3)} to "
            f"{number(change.new, 3)} ({p_value(change.p)})."
        )
    check, change = max(compared, key=lambda pair: pair[1].detectable or math.inf)
    blind = f"a drop of under {change.detectable:.2g}" if change.detectable else "any drop"
    yield f"The least sensitive comparison might miss {blind} in {change.name} of {check.title}."
