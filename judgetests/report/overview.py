"""The page's first screen: what got worse or fell short, and how sure that is."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

from judgetests.base.wording import count, interval, number, p_value, signed, some
from judgetests.checks.guard import WEAKER
from judgetests.checks.thresholds import shortfall
from judgetests.results.records import ChangeRecord, CheckRecord, Results

_WHAT_TO_DO = "Undo that, or record a reason with --judge-update-baseline and --judge-accept-regression."


@dataclass(frozen=True)
class Point:
    status: str
    what: str
    how_sure: str = ""
    verbatim: str = ""


def problems(results: Results) -> list[tuple[CheckRecord, list[Point]]]:
    """For each judge with a red test or an accepted drop: its first test, and what went wrong. Drops come first."""
    red = (check for check in results.checks if check.is_red or check.got_worse)
    by_judge = [list(checks) for _, checks in groupby(red, lambda check: check.evaluation_id)]
    by_judge.sort(key=lambda checks: not any(check.got_worse for check in checks))
    return [(checks[0], _points(checks)) for checks in by_judge]


def _points(checks: Sequence[CheckRecord]) -> list[Point]:
    missed = {check.name: check for check in checks if _beyond(check)}
    weakened = [c for c in checks if c.is_red and c.headline.startswith(WEAKER)]
    rest = [c for c in checks if c.name not in missed and not c.got_worse and c not in weakened]
    points = [Point("failed", check.headline[0].upper() + check.headline[1:], _WHAT_TO_DO) for check in weakened]
    points += [_drop(c, change, missed.pop(change.name, None)) for c in checks for change in c.changes if change.worse]
    for (status, message), alike in groupby(rest, lambda check: (check.status, check.message)):
        verb = "could not be measured" if status == "error" else "failed"
        points.append(Point(status, f"{some([check.name for check in alike], 4)} {verb}", verbatim=message))
    return [*points, *map(_miss, missed.values())]


def _has_moved(old: float | None, new: float | None) -> bool:
    """By more than float32 rounds a model's outputs."""
    return old != new if old is None or new is None else abs(old - new) > 1e-6


def assurance(results: Results) -> list[str]:
    """What the comparisons that passed are worth."""
    compared = [(check, change) for check in results.checks if check.status == "passed" for change in check.changes]
    compared = [(check, change) for check, change in compared if not change.worse]
    with_a_baseline = {check.evaluation_id for check in results.checks if check.changes}
    lines = []
    if compared:
        which = "a baseline, as last updated," if any(check.accepted for check in results.checks) else "a baseline"
        moved = [(check, change) for check, change in compared if _has_moved(change.old, change.new)]
        lines.append(
            f"{count(len(compared), 'comparison')} with {which} passed, and "
            + (f"{len(moved):,} moved within noise or for the better." if moved else "none of those figures moved.")
        )
        if worse := [pair for pair in moved if (pair[1].drop or 0) > 0]:
            check, change = min(worse, key=lambda pair: pair[1].p)
            lines.append(
                f"Nearest to failing: {change.name} of {check.title}, {number(change.old, 3)} to "
                f"{number(change.new, 3)} ({p_value(change.p)})."
            )
        check, change = max(compared, key=lambda pair: pair[1].detectable or float("inf"))
        blind = f"a drop of under {number(change.detectable)}" if change.detectable else "any drop"
        lines.append(f"The least sensitive might miss {blind} in {change.name} of {check.title}.")
    newly_accepted = {check.evaluation_id for check in results.checks if check.accepted}
    lines += [
        f'The baseline of {one.title} was once recorded though {drop["for"]}. The reason given: "{drop["reason"]}"'
        for one in results.evaluations
        if one.evaluation_id not in newly_accepted
        for drop in one.accepted[-1:]
    ]
    if alone := [one.title for one in results.evaluations if one.evaluation_id not in with_a_baseline]:
        lines.append(f"Not compared with a baseline in this run: {some(alone, 3)}.")
    passed = [check for check in results.checks if check.status == "passed" and check.limits]
    if unsure := [
        f"{check.name} of {check.title}"
        for check in sorted(passed, key=lambda check: check.name == "invalid_rate")
        if _straddles(check)
    ]:
        met = count(len(passed), "threshold")
        lines.append(f"{met} met. For {len(unsure):,}, the 95% interval crosses the limit: {some(unsure, 1)}.")
    elif passed:
        lines.append(f"{count(len(passed), 'threshold')} met, and no 95% interval crosses its limit.")
    if declared := list(dict.fromkeys(check.title for check in results.checks if check.status == "xfailed")):
        lines.append(f"Known to fall short, and declared so, which blocks no merge: {some(declared, 3)}.")
    return lines


def _drop(check: CheckRecord, change: ChangeRecord, missed: CheckRecord | None) -> Point:
    difference = f"{signed((change.new or 0) - (change.old or 0))}, 95% CI {interval(change.ci, 3) or 'unknown'}"
    if change.p <= 0.05:
        odds = max(round_figure for round_figure in (20, 50, 100, 1000, 10_000) if change.p <= 1 / round_figure)
        sure = f"Chance would do this at most 1 time in {odds:,}"
    else:
        sure = f"Chance would do this {change.p:.0%} of the time, but the suite's limits count it as a drop"
    what = f"{change.name} got worse: {number(change.old, 3)} to {number(change.new, 3)}"
    if change.readings == (1, 1):
        what += f", {_beyond(missed).partition(', ')[2]}" if missed else ""
    else:
        what += f", as means over {change.readings[0]} and {count(change.readings[1], 'reading')} of each item"
        what += f". Today's first gives {_beyond(missed)}" if missed else ""
    status, what = ("xfailed", f"{what}, which was accepted") if check.status == "passed" else ("failed", what)
    return Point(status, what, f"{sure} ({difference}, {p_value(change.p)}).")


def _beyond(check: CheckRecord) -> str:
    """Such as "0.41, below the minimum 0.60". Empty unless the value itself is past a limit."""
    value = check.row.value if check.status == "failed" and check.row else None
    missed = value is not None and shortfall(check.min, check.max, value, value)
    return f"{missed.shown}, {missed.beyond}" if missed else ""


def _miss(check: CheckRecord) -> Point:
    assert check.row
    sample = count(check.row.n, "item") + (f" in {check.row.slice}" if check.row.slice else "")
    which = f" of the class '{check.row.class_}'" if check.row.class_ and "." not in check.name else ""
    if check.row.ci is None:
        sure = f"There is no interval for this ({sample})."
    else:
        reading = "includes the limit, so other items might pass" if _straddles(check) else "lies wholly past the limit"
        sure = f"The 95% interval, {interval(check.row.ci)} on {sample}, {reading}."
    return Point("failed", f"{check.name}{which} is {_beyond(check)}", sure)


def _straddles(check: CheckRecord) -> bool:
    ends = check.row and check.row.ci
    return any(ends[0] < limit < ends[1] for limit in (check.min, check.max) if ends and limit is not None)
