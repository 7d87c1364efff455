"""Writes a run's results as files."""

import base64
import hashlib
import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib import resources
from pathlib import Path

import jinja2

from judgetests.base import wording
from judgetests.base.errors import DataError
from judgetests.base.storing import write_whole
from judgetests.report import table
from judgetests.report.page import page_variables
from judgetests.results import unfinished
from judgetests.results.records import Results


def write_report(results: Results, folder: Path) -> None:
    content = results.model_copy(update={"evaluations": []}).model_dump(mode="json")
    content["cells"] = [evaluation.plain(without=("rows", "pictures")) for evaluation in results.evaluations]
    try:
        _write(folder / unfinished.RESULTS, json.dumps(content, allow_nan=False, check_circular=False))
        summary = write_pages(results, folder)
        if step_summary := os.environ.get("GITHUB_STEP_SUMMARY"):
            with _naming_failures(), Path(step_summary).open("a", encoding="utf-8", errors="replace") as file:
                file.write(summary + "\n")
    except BaseException:
        unfinished.withdraw(folder)
        raise
    (folder / unfinished.EARLIER_RESULTS).unlink(missing_ok=True)


def write_pages(results: Results, folder: Path) -> str:
    """Writes index.html and summary.md, and gives the summary."""
    script = (resources.files("judgetests.report") / "templates/items.js").read_text(encoding="utf-8")
    # The page's policy lets this one script run, and nothing be fetched.
    script_hash = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    page = _templates().get_template("index.html.j2")
    _write(
        folder / unfinished.PAGE,
        page.render(run=results, script=script, script_hash=script_hash, **page_variables(results)),
    )
    _write(folder / unfinished.SUMMARY, summary := _templates().get_template("summary.md.j2").render(run=results))
    return summary


def for_a_notebook(results: Results) -> str:
    return _templates().get_template("notebook.html.j2").render(run=results)


def _write(path: Path, text: str) -> None:
    with _naming_failures():
        write_whole(path, text.encode(errors="replace"))


@contextmanager
def _naming_failures() -> Iterator[None]:
    try:
        yield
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
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "check_circular": False}
    for name in ("number", "figure", "signed", "interval", "count", "money"):
        environment.filters[name] = getattr(wording, name)
    environment.filters |= {"text": _markdown_text, "fenced": _fenced}
    return environment


def _markdown_text(text: str) -> str:
    """Escapes what Markdown could read as markup. An underscore inside a word is not."""
    return re.sub(
        r"[\\`*\[\]<>|~&#!@$:]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", " ".join(wording.without_commands(text).split())
    )


def _fenced(text: str) -> str:
    text = wording.printable(text)
    fence = "`" * (max(map(len, re.findall("`+", text)), default=2) + 3)
    return f"{fence}text\n{text}\n{fence}"
