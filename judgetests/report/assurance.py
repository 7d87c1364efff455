"""Says how far the passed checks can be trusted: how near they came to failing, and what they could have missed."""

import math
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from typing import Literal

from judgetests.base.wording import count, figure, interval, number, p_value, some
from judgetests.gate.thresholds import shortfall
from judgetests.results.records import CheckRecord, Results

IntervalPosition = Literal["clear", "crosses", "past", "unknown"]

_NOMINAL_MARGIN = 0.05
"""The share of the limit that stands in for the margin of error where a metric has no interval."""


def assurance(results: Results) -> list[str]:
    """The sentences under "How sure the passes are"."""
    checks = results.checks
    passed = [check for check in checks if check.status == "passed"]
    met = [check for check in passed if check.limits and check.row and check.row.value is not None]
    worse = {(check.evaluation_id, change.name) for check in checks for change in check.changes if change.worse}
    decided = [check for check in checks if check.status == "passed" or check.got_worse]
    with_sealed_items = {
        evaluation.evaluation_id for evaluation in results.evaluations if evaluation.sealed_observations
    }
    lines = [*_threshold_lines(met, worse), *_comparison_lines(decided, with_sealed_items)]
    compared = {check.evaluation_id for check in checks if check.changes}
    not_compared = [evaluation.title for evaluation in results.evaluations if evaluation.evaluation_id not in compared]
    if not_compared:
        lines.append(f"Not compared with a baseline in this run: {some(not_compared, 3)}.")
    xfailed = list(dict.fromkeys(check.title for check in checks if check.status == "xfailed"))
    if xfailed:
        lines.append(f"Known to fall short, and declared so, which blocks no merge: {some(xfailed, 3)}.")
    newly_accepted = {check.evaluation_id for check in checks if check.accepted}
    accepted_earlier = [
        evaluation.title
        for evaluation in results.evaluations
        if evaluation.accepted and evaluation.evaluation_id not in newly_accepted
    ]
    if accepted_earlier:
        titles = some(accepted_earlier, 2)
        lines.append(f"An earlier change was accepted with a reason for {titles}. Each judge's section has it.")
    return lines


def interval_position(check: CheckRecord) -> IntervalPosition:
    """Where the check's 95% interval lies in relation to its limits."""
    if not (check.row and check.row.ci):
        return "unknown"
    low, high = check.row.ci
    if shortfall(check.min, check.max, high, low):
        return "past"
    return "crosses" if shortfall(check.min, check.max, low, high) else "clear"


def _threshold_lines(met: Sequence[CheckRecord], got_worse: Collection[object]) -> Iterator[str]:
    if not met:
        return
    counts = Counter(map(interval_position, met))
    phrases: dict[IntervalPosition, str] = {
        "clear": "is clear of the limit",
        "crosses": "crosses it" if counts["clear"] else "crosses the limit",
        "past": "lies wholly past it" if counts["clear"] or counts["crosses"] else "lies wholly past the limit",
    }
    amounts = {name: "each" if amount == len(met) else f"{amount:,}" for name, amount in counts.items()}
    parts = [f"{phrase} for {amounts[name]}" for name, phrase in phrases.items() if counts[name]]
    known = f" The 95% interval {' and '.join(filter(None, [', '.join(parts[:-1]), parts[-1]]))}." if parts else ""
    unknown = f" There is no interval for {counts['unknown']:,}." if counts["unknown"] else ""
    yield f"{count(len(met), 'threshold')} met.{known}{unknown}"
    # With no invalid reply, only the number of items brings that interval near its limit.
    contenders = [check for check in met if check.row and (check.row.metric != "invalid_rate" or check.row.value)]
    contenders = [check for check in contenders if (check.evaluation_id, check.name) not in got_worse]
    if contenders:
        nearest = min(contenders, key=_headroom)
        assert nearest.row
        ends = interval(nearest.row.ci)
        spread = (f" (95% CI {ends})" if ends else "") + (" on the sealed items" if nearest.row.part else "")
        yield (
            f"Nearest to failing: {nearest.name} of {nearest.title}, at "
            f"{figure(nearest.row.value, nearest.row.metric)}{spread} against the limit {nearest.limits}."
        )


def _headroom(check: CheckRecord) -> float:
    """The distance from the value to the nearer limit, in margins of error. It is negative beyond the limit."""
    assert check.row
    assert check.row.value is not None
    value, distances = check.row.value, [math.inf]
    for limit, end, sign in zip((check.min, check.max), check.row.ci or (None, None), (1, -1), strict=True):
        if limit is not None:
            margin = _NOMINAL_MARGIN * abs(limit) if end is None else abs(value - end)
            distances.append(sign * (value - limit) / max(margin, 1e-9) - check.is_on_the_interval)
    return min(distances)


def _comparison_lines(decided: Sequence[CheckRecord], with_sealed_items: Collection[object]) -> Iterator[str]:
    compared = [(check, change) for check in decided for change in check.changes if not change.worse]
    if not compared:
        return
    moved = [(check, change) for check, change in compared if change.has_moved]
    fell = [(check, change) for check, change in moved if (change.drop or 0) > 0]
    # Where items are sealed, only the test on those may call a judge better.
    rose = [
        change for check, change in moved if (change.drop or 0) < 0 and check.evaluation_id not in with_sealed_items
    ]
    kinds = {
        "got better": len(rose),
        "got worse by too little to fail": len(fell),
        "moved": len(moved) - len(rose) - len(fell),  # Results of 62328ec do not say which way.
        "stayed the same": len(compared) - len(moved),
    }
    baseline = "a baseline, as last updated," if any(check.accepted for check in decided) else "a baseline"
    parts = ", ".join(f"{amount:,} {words}" for words, amount in kinds.items() if amount)
    yield f"{count(len(compared), 'comparison')} with {baseline} passed" + (
        f": {parts}." if moved else ", and none of those figures moved."
    )
    if fell:
        check, change = min(fell, key=lambda pair: pair[1].p)
        yield (
            f"Nearest to a regression: {change.name} of {check.title}, from {number(change.old, 3)} to "
            f"{number(change.new, 3)} ({p_value(change.p)})."
        )
    check, change = max(compared, key=lambda pair: pair[1].detectable or math.inf)
    missable_drop = f"a drop of under {change.detectable:.2g}" if change.detectable else "any drop"
    yield f"The least sensitive comparison might miss {missable_drop} in {change.name} of {check.title}."
