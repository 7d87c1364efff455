"""Writes a run's results as files."""

import base64
import hashlib
import json
import os
import re
from functools import cache
from importlib import resources
from pathlib import Path

import jinja2

from judgetests import wording
from judgetests.errors import DataError
from judgetests.report import table
from judgetests.report.page import page_variables
from judgetests.report.records import Results


def write_report(results: Results, folder: Path) -> None:
    content = results.model_dump(mode="json", exclude={"cells": {"__all__": {"rows", "pictures"}}})
    _write(folder / "results.json", json.dumps(content, allow_nan=False))
    summary = write_pages(results, folder)
    if step_summary := os.environ.get("GITHUB_STEP_SUMMARY"):
        _write(Path(step_summary), summary + "\n", "a")


def write_pages(results: Results, folder: Path) -> str:
    """Writes index.html and summary.md, and gives the summary."""
    script = (resources.files("judgetests.report") / "templates/items.js").read_text(encoding="utf-8")
    # The page's policy lets this one script run, and nothing be fetched.
    script_hash = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    page = _templates().get_template("index.html.j2")
    _write(
        folder / "index.html",
        page.render(run=results, script=script, script_hash=script_hash, **page_variables(results)),
    )
    _write(folder / "summary.md", summary := _templates().get_template("summary.md.j2").render(run=results))
    return summary


def _write(path: Path, text: str, mode: str = "w") -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open(mode, encoding="utf-8", errors="replace") as file:
            file.write(text)
    except OSError as error:
        raise DataError(f"The report could not be written: {error}") from None


@cache
def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("judgetests.report"),
        bytecode_cache=jinja2.FileSystemBytecodeCache(),
        autoescape=jinja2.select_autoescape(["html.j2"]),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.globals["table"] = table
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    for name in ("number", "figure", "signed", "interval", "count", "money"):
        environment.filters[name] = getattr(wording, name)
    environment.filters |= {"text": _markdown_text, "fenced": _fenced}
    return environment


def _markdown_text(text: str) -> str:
    """Escapes what Markdown could read as markup. An underscore inside a word is not."""
    return re.sub(r"[\\`*\[\]<>|~&#!@$:]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", " ".join(text.split()))


def _fenced(text: str) -> str:
    fence = "`" * (max(map(len, re.findall("`+", text)), default=2) + 3)
    return f"{fence}text\n{text}\n{fence}"
