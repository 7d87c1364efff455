"""Withdraws a folder's report when a run starts, so that no old verdict outlives a run that never ends.

A file that we did not write is never replaced or removed.
Every pytest run may call this, so it imports nothing heavy.
"""

import html
import json
import os
import re
import textwrap
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from judgetests.base.errors import DataError
from judgetests.base.garbage import fewer_garbage_collections
from judgetests.base.storing import write_whole
from judgetests.base.wording import short_path, without_commands

FORMAT = 2
FOLDERS = {"report": "reports", "store": ".judgetests"}
"""The default folders, relative to the project's root."""
RESULTS, PAGE, SUMMARY = "results.json", "index.html", "summary.md"
EARLIER_RESULTS = "earlier-results.json"
"""The withdrawn results, until a run finishes."""
UNFINISHED = "Unfinished run, so no verdict on the merge"

# How each file opens, in this release and in every earlier one.
_OPENING_OF_RESULTS = r'\{\s*"format": \d+,\s*"verdict": ("passed"|"failed"|null),\s*"partial": '
_OPENINGS = {
    RESULTS: _OPENING_OF_RESULTS,
    EARLIER_RESULTS: _OPENING_OF_RESULTS,
    PAGE: rf'<!doctype html>\s<html lang="en">\s(<.*>\s)*<title>(.* · judgetests|{UNFINISHED})</title>',
    SUMMARY: r"## ((✅|❌|⚠️) judgetests: |judgetests\s\s\*\*(May merge|Do not merge|Partial run))",
}

# The title comes early, since a page is known as ours by its opening.
_NOTICE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<title>{title}</title>
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<style>
:root {{ color-scheme: light dark; }}
body {{ max-width: 70rem; margin: 1.2rem auto; padding: 0 1rem; background: light-dark(#f6f7f9, #111418);
  color: light-dark(#1b2028, #e6e9ee); font: 15px/1.5 system-ui, sans-serif; overflow-wrap: anywhere; }}
main {{ padding: 1rem 1.2rem; border-left: .5rem solid light-dark(#7d5a00, #e8c04f); border-radius: .6rem;
  background: light-dark(#f5f2eb, #2a2c29); }}
h1 {{ margin: 0; font-size: 1.8rem; line-height: 1.2; }}
pre {{ margin: 0; padding: .5rem .8rem; border-radius: .3rem; background: Canvas; white-space: pre-wrap; }}
</style>
<main>
<h1>{title}</h1>
<p>{cause}</p>
<p>{advice}</p>
{command}</main>
"""
TO_RESUME = "To finish a stopped run from its stored replies, if the judges are unchanged:"
_TO_RUN_AGAIN = "If it stopped with an error, fix that. Then run it again."


def now() -> str:
    return f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC"


def is_ours(path: Path) -> bool:
    return bool(re.match(_OPENINGS[path.name], _opening(path)))


def _opening(path: Path) -> str:
    try:
        with path.open(encoding="utf-8", errors="replace") as file:
            return file.read(2000)
    except OSError:
        return ""


def _is_free(path: Path) -> bool:
    return is_ours(path) or not os.path.lexists(path)


def require_room(folder: Path, names: Iterable[str] = (RESULTS, PAGE, SUMMARY)) -> None:
    if taken := [short_path(folder / name) for name in names if not _is_free(folder / name)]:
        raise DataError(
            f"The report would replace {' and '.join(taken)}, which judgetests did not write. Move that away, or give "
            "the report another folder: --judge-report or the ini key judge_report, or a command's --out."
        )


def reported_suites(results_file: Path) -> list[str]:
    """The suite files that these results are about. The list is empty while their run is unfinished."""
    try:
        with fewer_garbage_collections():
            results = json.loads(results_file.read_bytes())
        return [*results["plan"]["tests"], *(check["file"] for check in results["checks"])]
    except (OSError, ValueError, TypeError, KeyError):
        return []


def announce(folder: Path, command: str) -> None:
    """Leaves a notice even where there is no report yet, so that a first run that is killed says how to go on."""
    if all(_is_free(folder / name) for name in (PAGE, SUMMARY, RESULTS)):
        _replace_with_a_notice(folder, TO_RESUME, command)
    else:
        withdraw(folder, TO_RESUME, command)


def withdraw(folder: Path, advice: str = _TO_RUN_AGAIN, command: str = "") -> None:
    if any(is_ours(folder / name) for name in (PAGE, SUMMARY, RESULTS)):
        _replace_with_a_notice(folder, advice, command)


def _replace_with_a_notice(folder: Path, advice: str, command: str) -> None:
    """The old files are removed first, since that works on a full disk."""
    written_by_us = [folder / name for name in (PAGE, SUMMARY, RESULTS) if is_ours(folder / name)]
    with suppress(OSError):  # A folder that cannot be written fails the run at its end.
        for path in written_by_us:
            is_finished = path.name == RESULTS and '"unfinished_since": "' not in _opening(path)
            if is_finished and _is_free(folder / EARLIER_RESULTS):
                path.replace(folder / EARLIER_RESULTS)
            path.unlink(missing_ok=True)

        started = now()
        empty: dict[str, object] = {name: [] for name in ("not_run", "other_failures", "unused_baselines")}
        empty |= {"results": [], "checks": [], "cells": [], "plan": {"tests": {}}}
        results = {"format": FORMAT, "verdict": None, "partial": True, "unfinished_since": started, **empty}
        cause = f"A run started at {started}. It is still going, was stopped, or was only a plan."
        command = without_commands(command)
        in_html = f"<pre>{html.escape(command)}</pre>\n" if command else ""
        page = _NOTICE.format(title=UNFINISHED, cause=cause, advice=advice, command=in_html)
        in_markdown = f"\n{textwrap.indent(command, '    ')}\n" if command else ""
        summary = f"## ⚠️ judgetests: {UNFINISHED}\n\n{cause}\n\n{advice}\n{in_markdown}"
        for name, text in {RESULTS: json.dumps(results), PAGE: page, SUMMARY: summary}.items():
            if _is_free(folder / name):
                write_whole(folder / name, text.encode())
