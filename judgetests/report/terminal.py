"""Results as lines for a terminal: one screen by default, and everything on request."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from judgetests.base.grouping import grouped
from judgetests.base.wording import aligned, printable
from judgetests.report import notes, table
from judgetests.results.records import CheckRecord, Results

# A small terminal has 24 rows. The others are for the heading, the report's path, pytest's last line and the prompt.
_ROWS, _COLUMNS = 20, 80
_MOST_FAILURES = 12
_LONGEST_HEADLINE = 100

Colour = Literal["red", "yellow", "green"]


@dataclass(frozen=True)
class Line:
    text: str
    colour: Colour | None = None
    bold: bool = False


def summary_lines(results: Results, *, verbose: bool, how_to_see_all: str = "-v") -> list[Line]:
    """Gives the fullest form that fits one screen. Failures and news are kept even if they take more."""
    if verbose:
        return findings(results) + verdict_lines(results)
    news = notes.select(notes.all_notes(results), "gain", "news")
    headlines = [replace(note, details=()) for note in news]
    failures = _failures(results)
    ending = [*verdict_lines(results), Line(f"For every check and note, use {how_to_see_all}.")]
    fullest_first = [
        _blocks(results, news, failures or _table(results.checks)) + ending,
        _blocks(results, news, failures) + ending,
        _blocks(results, headlines, failures) + ending,
    ]
    return next(filter(_fits, fullest_first), fullest_first[-1])


def findings(results: Results) -> list[Line]:
    """Every note and check, without the verdict."""
    return _blocks(results, notes.all_notes(results), _table(results.checks))


def verdict_lines(results: Results) -> list[Line]:
    colour: Colour = "red" if not results.passed else "yellow" if results.partial else "green"
    provenance = [Line(printable(table.provenance(results)))] if results.finished else []
    return [Line(table.verdict(results), colour, bold=True), *provenance]


def render_text(results: Results, *, verbose: bool, how_to_see_all: str = "-v") -> str:
    """The lines as one text, after the failures' messages, for use where pytest has not printed those."""
    lines = summary_lines(results, verbose=verbose, how_to_see_all=how_to_see_all)
    messages = [
        printable(f"{check.message}\n  {check.file}:{check.line}") for check in table.distinct_failures(results)
    ]
    return "\n\n".join([*messages, "\n".join(line.text for line in lines)])


def _blocks(results: Results, shown: Sequence[notes.ShownNote], checks: list[Line]) -> list[Line]:
    """Puts the notes before the checks, so that failures stand next to the verdict."""
    note_lines = [Line(printable(text)) for note in shown for text in note.lines()]
    note_lines += [Line(printable(text), "yellow") for text in table.accepted_lines(results)]
    return [line for block in (note_lines, checks) if block for line in (*block, Line(""))]


def _failures(results: Results) -> list[Line]:
    """Tabulates the checks that fail the run. Those include skipped checks, except in a quick look."""
    failed = [check for check in results.checks if check.is_red]
    failed += [check for check in results.checks if check.status == "skipped" and not results.plan.limit]
    # A judge that crashes gives all of its tests the same error.
    alike = grouped(
        failed, lambda check: (check.file, check.judge, check.message) if check.status == "error" else id(check)
    )
    shown = [first for first, *_ in alike.values()][:_MOST_FAILURES]
    more = len(failed) - len(shown)
    return _table(shown) + ([Line(f"and {more:,} more", "red")] if more > 0 else [])


def _table(checks: Sequence[CheckRecord]) -> list[Line]:
    if not checks:
        return []
    header, *rows = aligned([table.HEADER, *map(table.cells, checks)])
    figures_start = header.index(table.HEADER[2])
    lines = [Line(header, bold=True)] if any(map(table.has_figures, checks)) else []
    for check, row in zip(checks, rows, strict=True):
        if check.status != "passed" and not table.has_figures(check):
            row = row[:figures_start].ljust(figures_start) + table.shortened(check.headline, _LONGEST_HEADLINE)
        lines.append(Line(printable(row), "red" if check.is_red else None if check.status == "passed" else "yellow"))
    return lines


def _fits(lines: Sequence[Line]) -> bool:
    return sum(math.ceil(len(line.text) / _COLUMNS) or 1 for line in lines) <= _ROWS
