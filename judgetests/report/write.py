"""Writes a run's results as files."""

import json
import os
import re
from pathlib import Path

import jinja2

from judgetests.errors import DataError
from judgetests.report import table
from judgetests.report.records import Results
from judgetests.wording import count, interval, number


def write_report(results: Results, folder: Path) -> None:
    try:
        _write(results, folder)
    except OSError as error:
        raise DataError(f"The report could not be written: {error}") from None


def _write(results: Results, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    content = results.model_dump(mode="json", exclude={"cells": {"__all__": {"rows"}}})
    summary = _render("summary.md.j2", results)
    files = {
        "results.json": json.dumps(content, allow_nan=False),
        "index.html": _render("index.html.j2", results),
        "summary.md": summary,
    }
    for name, text in files.items():
        (folder / name).write_text(text, encoding="utf-8", errors="replace")
    if step_summary := os.environ.get("GITHUB_STEP_SUMMARY"):
        with Path(step_summary).open("a", encoding="utf-8", errors="replace") as file:
            file.write(summary + "\n")


def _render(template: str, results: Results) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("judgetests.report"),
        autoescape=jinja2.select_autoescape(["html.j2"]),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {
        "number": number,
        "interval": interval,
        "count": count,
        "text": _markdown_text,
        "fenced": _fenced,
    }
    return environment.get_template(template).render(run=results, table=table)


def _markdown_text(text: str) -> str:
    """Escapes what Markdown could read as markup. An underscore inside a word is not."""
    return re.sub(r"[\\`*\[\]<>|~&#!@$:]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", " ".join(text.split()))


def _fenced(text: str) -> str:
    fence = "`" * (max(map(len, re.findall("`+", text)), default=2) + 3)
    return f"{fence}text\n{text}\n{fence}"
