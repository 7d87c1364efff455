"""Withdraws a folder's report when a run starts, so that no old verdict outlives a run that never ends.

A file that we did not write is never replaced or removed.
Every pytest run may call this, so it imports nothing heavy.
"""

import json
import os
import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from judgetests.base.errors import DataError
from judgetests.base.garbage import fewer_garbage_collections
from judgetests.base.storing import write_whole
from judgetests.base.wording import short_path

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


def withdraw(folder: Path) -> None:
    """Replaces the report with a notice. The old files are removed first, since that works on a full disk."""
    written_by_us = [folder / name for name in (PAGE, SUMMARY, RESULTS) if is_ours(folder / name)]
    if not written_by_us:
        return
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
        page = (
            f'<!doctype html>\n<html lang="en">\n<title>{UNFINISHED}</title>\n<h1>{UNFINISHED}</h1>\n<p>{cause}</p>\n'
        )
        summary = f"## ⚠️ judgetests: {UNFINISHED}\n\n{cause}\n"
        for name, text in {RESULTS: json.dumps(results), PAGE: page, SUMMARY: summary}.items():
            if _is_free(folder / name):
                write_whole(folder / name, text.encode())
