"""The page's first screen: what got worse or fell short, how sure that is, and which items to look at."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from judgetests.base.grouping import grouped
from judgetests.base.wording import count, digits_of, figure, interval, number, p_value, signed, some
from judgetests.gate.thresholds import Shortfall, shortfall
from judgetests.report.assurance import interval_position
from judgetests.report.groups import mover_group_keys
from judgetests.report.shortfalls import shortfall_key
from judgetests.results.records import ChangeRecord, CheckRecord, Results


@dataclass(frozen=True)
class Point:
    """One entry under "What got worse or fell short"."""

    status: str
    what: str
    how_sure: str = ""
    verbatim: str = ""
    groups: Sequence[str] = ()
    """The keys of the groups of items that explain it."""
    is_a_drop: bool = False
    command: str = ""


def problems(results: Results) -> list[tuple[CheckRecord, list[Point]]]:
    """Lists what went wrong for each judge with a red test or an accepted drop, beside its first test. Drops lead."""
    red = (check for check in results.checks if check.is_red or check.got_worse)
    by_judge = grouped(red, lambda check: check.evaluation_id)
    in_order = sorted(by_judge.values(), key=lambda checks: not any(check.got_worse for check in checks))
    listed, errors = [], set[tuple[object, ...]]()
    for checks in in_order:
        first, points = checks[0], []
        for point in _points(checks):
            # One call serves all of a judge's criteria, so each has its error.
            error = first.file, first.judge, first.dataset, point.verbatim
            is_repeated = point.status == "error" and error in errors
            points.append(replace(point, how_sure="The error is the one above.", verbatim="") if is_repeated else point)
            errors.add(error)
        listed.append((first, points))
    return listed


def _points(checks: Sequence[CheckRecord]) -> list[Point]:
    missed = {check.name: check for check in checks if _shortfall(check)}
    explained = [check for check in checks if check.is_red and check.causes and check.name not in missed]
    rest = [check for check in checks if check.name not in missed and not check.got_worse and check not in explained]
    points = [Point("failed", _capitalised(cause)) for check in checks if check.is_red for cause in check.causes]
    for check in checks:
        for change in (change for change in check.changes if change.worse):
            # A drop's point also tells of the threshold that the same metric missed, unless that has more to say.
            same_metric = missed.get(change.name)
            is_merged = same_metric and not (same_metric.open_row or same_metric.also_missed)
            points.append(_drop_point(check, change, missed.pop(change.name) if is_merged else None))
    points += [_message_point([*alike]) for _, alike in groupby(rest, lambda check: (check.status, check.message))]
    points += map(_threshold_point, missed.values())
    advice = {check.command: check.advice for check in checks if check.command}
    return [*points, *(Point("advice", f"{words}:", command=command) for command, words in advice.items())]


def _capitalised(text: str) -> str:
    return text[0].upper() + text[1:]


def _drop_point(check: CheckRecord, change: ChangeRecord, missed: CheckRecord | None) -> Point:
    spread = f"{change.ci_level:.0%} CI {interval(change.ci, 3) or 'unknown'}"
    difference = f"{signed((change.new or 0) - (change.old or 0))}, {spread}"
    if change.p <= 0.05:
        odds = max(round_figure for round_figure in (20, 50, 100, 1000, 10_000) if change.p <= 1 / round_figure)
        how_sure = f"Chance would do this at most 1 time in {odds:,}"
    else:
        how_sure = f"Chance would do this {change.p:.0%} of the time, but the suite's limits count it as a drop"
    how_sure += f" ({difference}, {p_value(change.p)})."
    old, new = (f" in {name}" for name in change.worst_slices) if change.worst_slices else ("", "")
    what = f"{change.name} got worse: {number(change.old, 3)}{old} to {number(change.new, 3)}{new}"
    if change.readings != (1, 1):
        then, now = change.readings
        how_sure += " The judge was asked again, to rule out noise." if now > 1 else ""
        how_sure += f" These are means over {count(then, 'reading')} of each item in the baseline, and {now} today."
    if change.is_calibrated:
        how_sure += " Both figures use the baseline's calibrator."
    threshold_miss = _shortfall(missed) if missed else None
    if missed and threshold_miss:
        if missed.row and number(missed.row.value, 3) == number(change.new, 3):
            what += f", {threshold_miss.beyond}"
        else:  # A threshold reads the first reading of all of today's items, and may leave out invalid replies.
            what += f". Its threshold sees {threshold_miss.shown}, {threshold_miss.beyond}"
    status, what = ("xfailed", f"{what}, which was accepted") if check.status == "passed" else ("failed", what)
    return Point(status, what, how_sure, groups=mover_group_keys(change), is_a_drop=True)


def _shortfall(check: CheckRecord) -> Shortfall | None:
    """How a failed check's value misses its limit. It is None unless the value itself is past a limit."""
    value = check.row.value if check.status == "failed" and check.row else None
    return None if value is None else shortfall(check.min, check.max, value, value)


def _threshold_point(check: CheckRecord) -> Point:
    missed = _shortfall(check)
    assert missed
    assert check.row
    sample = count(check.row.n, "sealed item" if check.row.part else "item") + (
        f" in {check.row.slice}" if check.row.slice else ""
    )
    if check.counted is not None and check.counted < check.row.n:
        sample = f"the {check.counted:,} that it counts of {sample}"
    class_phrase = f" of the class '{check.row.class_}'" if check.row.class_ and "." not in check.name else ""
    if check.row.ci is None:
        how_sure = f"There is no interval for this ({sample})."
    else:
        is_sure = interval_position(check) == "past"
        position = "lies wholly past the limit" if is_sure else "includes the limit, so other items might pass"
        how_sure = (
            f"The 95% interval, {interval(check.row.ci, digits_of(check.min, check.max))} on {sample}, {position}."
        )
    part = " on the sealed items" if check.row.part else ""
    what = f"{check.name}{class_phrase} is {missed.shown}{part}, {missed.beyond}"
    if check.row.valid_only is not None and number(check.row.valid_only) != number(check.row.value):
        valid_only = figure(check.row.valid_only, check.row.metric)
        how_sure += f" An invalid reply counts as the worst answer. Over valid replies alone it is {valid_only}."
    return Point(
        "failed", what, " ".join([*_open_figure(check), how_sure, *_also_missed(check)]), groups=[shortfall_key(check)]
    )


def _open_figure(check: CheckRecord) -> list[str]:
    row = check.open_row
    if not (row and row.n):
        return []
    place = f" in {row.slice}" if row.slice else ""
    return [f"On the {count(row.n, 'open item')}{place} it is {figure(row.value, row.metric)}."]


def _also_missed(check: CheckRecord) -> list[str]:
    names = [
        f"{' in '.join(filter(None, [row.class_, row.slice]))} ({figure(row.value, row.metric)})"
        for row in check.also_missed
    ]
    return [f"It is also missed for {some(names)}."] if names else []


def _message_point(alike: Sequence[CheckRecord]) -> Point:
    """Makes one point for checks with the same message. An error is quoted whole, and a failure gives its headline."""
    first, names = alike[0], some([check.name for check in alike], 4)
    if not first.outcome:
        verb = "could not be measured" if first.status == "error" else "failed"
        return Point(first.status, f"{names} {verb}", verbatim=first.message)
    details = first.lines[1:]
    if first.row:  # The judge's section has the findings that follow the first.
        how_sure = " ".join(dict.fromkeys([*_open_figure(first), *details[:1], *_also_missed(first)]))
        return Point(first.status, f"{names}: {first.headline}", how_sure, groups=[shortfall_key(first)])
    return Point(first.status, f"{names}: {first.headline}", verbatim="\n".join(details), groups=[shortfall_key(first)])
