"""How numbers, lists and paths are written in every message and report."""

import difflib
import math
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

_UNPRINTABLE = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_CI_COMMAND = re.compile(r"(?m)^([^\S\n]*):(?=:)|(#)(?=#(?:vso|teamcity)?\[)")
_VERDICT = re.compile(r"(?mi)^([^\S\n]*)(?=may merge|do not merge|partial run)")


def without_commands(text: str) -> str:
    """Escapes whatever a terminal or a CI service could take for a command."""
    shown = _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)
    return _CI_COMMAND.sub(lambda found: found[0] + "\\", shown)


def printable(text: str) -> str:
    """Makes a message with users' text in it safe to print. It also cannot pose as the run's last line."""
    return _VERDICT.sub(r"\1> ", without_commands(text))


def one_line(text: str) -> str:
    return text.replace("\n", "\\n")


def number(value: float | None, digits: int = 2) -> str:
    if value is None or math.isnan(value):
        return "undefined"
    value = round(value, 12)  # Or the last bit would decide a half.
    return f"{round(value, digits) + 0.0:.{digits}f}"  # Adding zero turns -0.00 into 0.00.


def figure(value: float | None, metric: str) -> str:
    """A metric's value. A count has no decimals, and a small value keeps two digits."""
    return number(value, 0 if metric == "distinct_values" else 3 if value and abs(value) < 0.095 else 2)


def signed(value: float, digits: int = 3) -> str:
    return ("+" if round(value, digits) > 0 else "") + number(value, digits)


def has_moved(old: float | None, new: float | None) -> bool:
    """Whether a value changed by enough to show in three decimals. Another device's rounding moves it by less."""
    return old is not None and new is not None and abs(new - old) >= 0.0005


def interval(ends: tuple[float, float] | None, digits: int = 2) -> str:
    return "" if ends is None or math.isnan(ends[0]) else " to ".join(number(end, digits) for end in ends)


def p_value(p: float) -> str:
    return "p undefined" if math.isnan(p) else f"p = {p:.2g}"


def money(amount: float) -> str:
    """An amount in whatever currency the prices are in."""
    return f"{amount:,.{2 if amount >= 1 or not amount else 4}f}"


def aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    """The rows of a table as lines, with each column padded to one width."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def digits_of(*limits: float | None) -> int:
    """How many decimals it takes to write these limits exactly: at least 2, and at most 6."""
    given = [limit for limit in limits if limit is not None]
    return next(
        (digits for digits in range(2, 6) if all(round(limit, digits) == round(limit, 9) for limit in given)), 6
    )


def told_apart(value: float, limit: float) -> tuple[str, str]:
    """Both numbers, with enough digits that 0.599 is never said to be below 0.60 as "0.60"."""
    least = digits_of(limit)
    digits = next((tried for tried in range(least, 10) if number(value, tried) != number(limit, tried)), least)
    return number(value, digits), number(limit, digits)


def count(amount: int, noun: str, plural: str | None = None) -> str:
    """An amount with its noun, such as "1 item" or "2,000 items"."""
    return f"{amount:,} {noun if amount == 1 else plural or noun + 's'}"


def some(names: Sequence[str], most: int = 5) -> str:
    """The first few names, such as "a, b and 3 more"."""
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


def excerpt(value: object, most: int = 80) -> str:
    text = repr(value)
    return text if len(text) <= most else text[: most - 3] + "..."


def nearest(name: object, known: Iterable[str]) -> str:
    """A sentence that points from a wrong name to the right one."""
    names = sorted(known)
    if close := difflib.get_close_matches(str(name).lower(), names, n=1):
        return f"Did you mean '{close[0]}'?"
    return f"Known: {some(names, 30) or 'none'}."


def short_path(path: Path) -> str:
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)
