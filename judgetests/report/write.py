"""Writes a run's results as files."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from judgetests.base.errors import DataError
from judgetests.base.storing import write_whole
from judgetests.report.choosing.shipping import choice_by_suite
from judgetests.report.page import render_page
from judgetests.report.summary import render_summary
from judgetests.results import unfinished
from judgetests.results.records import Results
from judgetests.results.shared_texts import SharedTexts


def write_report(results: Results, folder: Path) -> None:
    content = results.model_copy(update={"evaluations": []}).model_dump(mode="json")
    evaluations = [evaluation.as_json(without=("rows", "pictures")) for evaluation in results.evaluations]
    shared = SharedTexts()
    content["cells"] = [
        evaluation | {"details": shared.with_references(evaluation["details"])} for evaluation in evaluations
    ]
    content["texts"] = shared.texts
    content["format"] = unfinished.FORMAT
    unfinished.require_room(folder)
    try:
        _write(folder / unfinished.RESULTS, json.dumps(content, allow_nan=False, check_circular=False))
        summary = write_pages(results, folder)
        if step_summary := os.environ.get("GITHUB_STEP_SUMMARY"):
            with _naming_failures(), Path(step_summary).open("a", encoding="utf-8", errors="replace") as file:
                file.write(summary + "\n")
    except BaseException:
        unfinished.withdraw(folder)
        raise
    if unfinished.is_ours(folder / unfinished.EARLIER_RESULTS):
        (folder / unfinished.EARLIER_RESULTS).unlink()


def write_pages(results: Results, folder: Path) -> str:
    """Writes index.html and summary.md, and gives the summary."""
    unfinished.require_room(folder, (unfinished.PAGE, unfinished.SUMMARY))
    choices = choice_by_suite(results)
    _write(folder / unfinished.PAGE, render_page(results, choices))
    summary = render_summary(results, choices)
    _write(folder / unfinished.SUMMARY, summary)
    return summary


def _write(path: Path, text: str) -> None:
    with _naming_failures():
        write_whole(path, text.encode(errors="replace"))


@contextmanager
def _naming_failures() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise DataError(f"The report could not be written: {error}") from None
