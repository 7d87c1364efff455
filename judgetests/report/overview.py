"""The page's first screen: what got worse or fell short, and how sure that is."""

from dataclasses import dataclass
from itertools import groupby

from judgetests.report.records import ChangeRecord, CheckRecord, Results
from judgetests.wording import count, interval, number, p_value, signed, some, told_apart


@dataclass(frozen=True)
class Point:
    status: str
    check: CheckRecord
    what: str
    how_sure: str = ""
    verbatim: str = ""


def problems(results: Results) -> list[Point]:
    """Drops first, then errors, then missed thresholds."""
    red = [check for check in results.checks if check.status in ("failed", "error")]
    drops = [_drop(check, change) for check in red for change in check.changes if change.worse]
    missed = {check.test + check.file: point for check in red if (point := _miss(check))}
    rest = [c for c in red if c.test + c.file not in missed and not any(change.worse for change in c.changes)]
    others = []
    for (_, message), alike in groupby(rest, lambda check: (check.cell, check.message)):
        checks = list(alike)
        names = some([check.name for check in checks], 4)
        verb = "could not be measured" if checks[0].status == "error" else "failed"
        others.append(Point(checks[0].status, checks[0], f"{names} {verb}", verbatim=message))
    return [*drops, *others, *missed.values()]


def assurance(results: Results) -> list[str]:
    """What the comparisons that passed are worth."""
    compared = [(check, change) for check in results.checks if check.status == "passed" for change in check.changes]
    cells = {check.cell for check in results.checks if check.changes}
    lines = []
    if compared:
        moved = sum(change.old != change.new for _, change in compared)
        lines.append(
            f"{count(len(compared), 'comparison')} with a baseline passed, and "
            + (f"{moved:,} moved within noise or for the better." if moved else "none of those figures moved.")
        )
        if worse := [pair for pair in compared if (pair[1].drop or 0) > 0]:
            check, change = min(worse, key=lambda pair: pair[1].p)
            lines.append(
                f"Nearest to failing: {change.name} of {check.title}, {number(change.old, 3)} to "
                f"{number(change.new, 3)} ({p_value(change.p)})."
            )
        check, change = max(compared, key=lambda pair: pair[1].detectable or float("inf"))
        blind = f"a drop of under {number(change.detectable)}" if change.detectable else "any drop"
        lines.append(f"The least sensitive would miss {blind} in {change.name} of {check.title}.")
    if alone := [cell.title for cell in results.cells if cell.cell not in cells]:
        lines.append(f"Not compared with a baseline, so only thresholds apply: {some(alone, 3)}.")
    passed = [check for check in results.checks if check.status == "passed" and check.limits]
    if unsure := [
        f"{check.name} of {check.title}"
        for check in sorted(passed, key=lambda check: check.name == "invalid_rate")
        if _straddles(check)
    ]:
        met = count(len(passed), "threshold")
        lines.append(f"{met} met. For {len(unsure):,}, the 95% interval crosses the limit: {some(unsure, 2)}.")
    elif passed:
        lines.append(f"{count(len(passed), 'threshold')} met, and no 95% interval crosses its limit.")
    if declared := list(dict.fromkeys(check.title for check in results.checks if check.status == "xfailed")):
        lines.append(f"Known to fall short, and declared so, which blocks no merge: {some(declared, 3)}.")
    return lines


def _drop(check: CheckRecord, change: ChangeRecord) -> Point:
    difference = f"{signed((change.new or 0) - (change.old or 0))}, 95% CI {interval(change.ci, 3) or 'unknown'}"
    if change.p <= 0.05:
        sure = f"Chance alone would give such a drop about 1 time in {1 / change.p:,.0f}"
    else:
        sure = "This could be chance, but it is past the suite's limit"
    what = f"{change.name} got worse: {number(change.old, 3)} to {number(change.new, 3)}"
    return Point("failed", check, what, f"{sure} ({difference}, {p_value(change.p)}).")


def _miss(check: CheckRecord) -> Point | None:
    if check.status != "failed" or not check.row or (value := check.row.value) is None:
        return None
    if check.min is not None and value < check.min:
        beyond, (shown, limit) = "below the minimum", told_apart(value, check.min)
    elif check.max is not None and value > check.max:
        beyond, (shown, limit) = "above the maximum", told_apart(value, check.max)
    else:
        return None
    sample = count(check.row.n, "item") + (f" in {check.row.slice}" if check.row.slice else "")
    if check.row.ci is None:
        sure = f"There is no interval for this ({sample})."
    else:
        reading = "includes the limit, so other items might pass" if _straddles(check) else "lies wholly past the limit"
        sure = f"The 95% interval, {interval(check.row.ci)} on {sample}, {reading}."
    return Point("failed", check, f"{check.name} is {shown}, {beyond} {limit}", sure)


def _straddles(check: CheckRecord) -> bool:
    ends = check.row and check.row.ci
    return any(ends[0] < limit < ends[1] for limit in (check.min, check.max) if ends and limit is not None)
