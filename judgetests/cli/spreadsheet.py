"""Writes the rows that a command was asked for with --out, as CSV for a spreadsheet or as JSONL."""

import csv
import io
import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from judgetests.base.errors import DataError
from judgetests.base.storing import write_whole
from judgetests.base.wording import short_path
from judgetests.data.cells import escaped
from judgetests.suite.evaluation import Evaluation
from judgetests.suite.tables import TableSpec

MOST_CHARACTERS = 30_000
"""Excel spills a cell of over 32,767 into the rows below."""


def require_writable_out(out: Path, inputs: Iterable[Path] = ()) -> None:
    """Refuses an --out that cannot be written, or is one of `inputs`. Call this before any judge is asked."""
    if out.suffix not in (".csv", ".jsonl") or not out.parent.is_dir() or out.is_dir():
        raise DataError(f"{out}: --out must be a .csv or .jsonl file in a folder that exists")
    if out.exists() and any(path.exists() and out.samefile(path) for path in inputs):
        raise DataError(f"{out}: --out must not be a file that this command reads")


def refuse_suite_input(out: Path, evaluations: Iterable[Evaluation]) -> None:
    """Refuses an --out that is one of the suite's datasets, joined files, replay files or files of exemplars."""
    parts = (part for evaluation in evaluations for part in evaluation.parts)
    specs = (spec for part in parts for spec in (*part.dataset.tables, part.judge, part.judge.exemplars))
    for table in (spec for spec in specs if isinstance(spec, TableSpec)):
        if out.resolve() == table.path.resolve() or (table.shards and out.absolute().match(str(table.path))):
            raise DataError(f"{out}: the suite reads this file, so give --out another name")


def write_rows(path: Path, rows: Sequence[Mapping[str, object]]) -> None:
    """The columns are the rows' keys, in the order in which they first appear."""
    text = "".join(json.dumps(row) + "\n" for row in rows) if path.suffix == ".jsonl" else _as_csv(rows)
    # Without a byte-order mark, Excel reads accents in the system's code page.
    data = text.encode("utf-8" if text.isascii() else "utf-8-sig", errors="backslashreplace")
    try:
        write_whole(path, data)
    except OSError as error:
        raise DataError(f"{short_path(path)}: cannot be written: {error.strerror}") from None


def _as_csv(rows: Sequence[Mapping[str, object]]) -> str:
    columns = list({column: None for row in rows for column in row})
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(map(_as_cell, columns))
    writer.writerows([_as_cell(row.get(column)) for column in columns] for row in rows)
    return text.getvalue()


def _as_cell(value: object) -> object:
    if isinstance(value, dict | list | tuple):
        value = json.dumps(value, ensure_ascii=False)
    if not isinstance(value, str):
        return value
    if len(value) > MOST_CHARACTERS:
        value = f"{value[:MOST_CHARACTERS]} [{len(value) - MOST_CHARACTERS:,} more characters]"
    return escaped(value)
