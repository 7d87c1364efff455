"""JSON and JSON Lines, in the shapes that people and pandas write."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import accumulate
from pathlib import Path
from typing import Any

from judgetests.base.errors import DataError
from judgetests.base.text_files import suffix_of
from judgetests.base.wording import count, excerpt, short_path, some
from judgetests.data.cells import column_key, is_blank
from judgetests.data.formats.wanted import Wanted
from judgetests.data.nested import EVERY, take_nested, value_at
from judgetests.data.tables import Cells, RowPlace, Rows, as_row, numbered

SUFFIXES = (".jsonl", ".ndjson", ".json")
PARENT = "parent"
"""The column in which a nested row has the object that held it."""
ROW_KEY = "row_key"
"""The column in which a row has the key that it stood under, such as a system's name."""
_EACH = ".*."
_NOT_SPACE = re.compile(r"[^\s\ufeff]")


class WhichRowsError(DataError):
    def __init__(self, path: Path, problem: str, document: object) -> None:
        self.lists = dict(sorted(_lists_in(document), key=lambda found: -found[1]))
        """The length of each list of objects in the document, by its place. The longest comes first."""
        choices = some([f"'rows: {place}' ({count(size, 'row')})" for place, size in self.lists.items()], 4)
        advice = f" Say where they are: {choices}." if choices else ""
        super().__init__(f"{short_path(path)}: {problem}.{advice}")


def json_rows(path: Path, wanted: Wanted) -> Rows:
    documents = list(_documents(path, wanted.read_text(path)))
    within = wanted.rows
    if len(documents) != 1 or not (suffix_of(path) == ".json" or _is_a_list_of_objects(documents[0][1])):
        rows: Rows = (as_row(place, record) for place, record in documents)
    elif not within:
        rows = numbered(path, _records(path, documents[0][1], wanted))
    elif isinstance(documents[0][1], dict) and within.find(EVERY) == len(within) - 1:
        start = within.removesuffix(EVERY).removesuffix(".")
        return numbered(path, _under_each_key(_selected(path, documents[0][1], start) if start else documents[0][1]))
    else:
        outer = documents[0][1]
        if isinstance(outer, dict) and not within.startswith("*."):
            start, _, within = within.partition(_EACH)
            outer = _selected(path, outer, start)
        rows = numbered(path, _records(path, outer, wanted, are_parents=bool(within)))
    return rows_within(rows, within, wanted) if within else rows


def rows_within(parents: Iterable[tuple[RowPlace, Cells]], place: str, wanted: Wanted) -> Rows:
    """The entries of the list that each row has at `place`, such as `answers` or `answers.*.sentences`."""
    step, _, further = place.removeprefix("*.").partition(_EACH)
    rows = (row for parent in parents for row in _entries(*parent, step, wanted, are_parents=bool(further)))
    return rows_within(rows, further, wanted) if further else rows


def _entries(place: RowPlace, cells: Cells, step: str, wanted: Wanted, *, are_parents: bool) -> Rows:
    # It is taken out, or a judge would see the other entries and their labels in the parent.
    step, takes_each_key = step.removesuffix(f".{EVERY}"), step.endswith(f".{EVERY}")
    on_the_way = accumulate(column_key(step).split("."), "{}.{}".format)
    is_null = any(value_at(cells, path, default=False) is None for path in on_the_way)
    held = [] if is_null else take_nested(cells, column_key(step))
    if held is None:
        raise WhichRowsError(place.path, f"there are no rows under '{step}' on {place.unit} {place.number}", cells)
    for record in (
        _under_each_key(held) if takes_each_key else _records(place.path, held, wanted, are_parents=are_parents)
    ):
        _, entry = as_row(place, record)
        if not all(map(is_blank, entry.values())):
            yield place, {PARENT: cells} | entry


def _under_each_key(held: Any) -> list[Any]:
    """The rows for a final `*`. Each key of an object may hold a row, a list of rows, or nothing."""
    if not isinstance(held, dict):
        return held if isinstance(held, list) else [held]
    records = ((key, record) for key, part in held.items() for record in (part if isinstance(part, list) else [part]))
    return [
        record | {ROW_KEY: key} if isinstance(record, dict) else record for key, record in records if record is not None
    ]


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    record = dict(pairs)
    if len(record) < len(pairs):
        names = [name for name, _ in pairs]
        raise ValueError(f"the key {excerpt(max(names, key=names.count))} is given twice")
    return record


_JSON = json.JSONDecoder(object_pairs_hook=_without_repeats)


def _documents(path: Path, text: str) -> Iterator[tuple[RowPlace, Any]]:
    """A JSON file has one document, and JSON Lines has one on each line. The file's name does not matter."""
    line, counted, end = 1, 0, 0
    while found := _NOT_SPACE.search(text, end):
        line, counted = line + text.count("\n", counted, found.start()), found.start()
        place = RowPlace(path, "line", line)
        try:
            document, end = _JSON.raw_decode(text, found.start())
        except json.JSONDecodeError as error:
            # A row of JSON Lines that is cut short shows as a fault of the next.
            place = place if end or suffix_of(path) != ".json" else place._replace(number=error.lineno)
            cause = f"{error.msg} column {error.colno}" if error.msg.endswith(" at") else error.msg
            raise place.error(f"not valid JSON: {cause}") from None
        except (ValueError, RecursionError) as error:
            raise place.error(f"not valid JSON: {error}") from None
        yield place, document


def _selected(path: Path, document: object, rows: str) -> object:
    if (part := value_at(document, column_key(rows))) is None:
        raise WhichRowsError(path, f"there are no rows under '{rows}'", document)
    return part


def _records(path: Path, document: Any, wanted: Wanted, *, are_parents: bool = False) -> list[Any]:
    if isinstance(document, list):
        return document
    if are_parents and isinstance(document, dict) and _is_a_list_of_objects([*document.values()]):
        return [{"id": key} | parent for key, parent in document.items()]
    with suppress(ValueError, TypeError):  # It only looked like one of those shapes.
        records = _records_in_an_object(document, wanted) if isinstance(document, dict) else None
        if records is not None:
            return records
    raise WhichRowsError(path, "expected a list of objects, one for each row", document)


def _records_in_an_object(document: Mapping[str, Any], wanted: Wanted) -> list[Any] | None:
    parts = list(document.values())
    if document.keys() == {"schema", "data"}:  # pandas' orient="table".
        return list(document["data"])
    if document.keys() - {"index"} == {"columns", "data"}:  # Its "split", and a table of Weights & Biases.
        _without_repeats([(name, None) for name in document["columns"]])
        rows = [dict(zip(map(str, document["columns"]), row, strict=True)) for row in document["data"]]
        return _under_keys([*zip(map(str, document["index"]), rows, strict=True)]) if "index" in document else rows
    if parts and all(isinstance(part, dict) for part in parts):
        if all(key.isdigit() for key in parts[0]) or wanted.count_among(document) > wanted.count_among(
            parts[0]
        ):  # Its default.
            keys = dict.fromkeys(key for part in parts for key in part)
            return _under_keys([(key, {name: part.get(key) for name, part in document.items()}) for key in keys])
        if wanted.count_among(parts[0]) or not any(_lists_in(document)):
            return _under_keys([*document.items()])
    if wanted.count_among(document) and all(isinstance(part, list) and len(part) == len(parts[0]) for part in parts):
        return [dict(zip(document, cells, strict=True)) for cells in zip(*parts, strict=True)]
    is_one_row = wanted.count_among(document) and not any(_lists_in(document))
    return [document] if is_one_row else None


def _under_keys(rows: Sequence[tuple[str, dict[str, Any]]]) -> list[dict[str, Any]]:
    """The keys are ids, unless the rows have ids already, or the keys may be no more than row numbers."""
    are_row_numbers = all(key.isdigit() and int(key) < 100 * len(rows) for key, _ in rows)
    if are_row_numbers or any(column_key(name) == "id" for _, row in rows for name in row):
        return [row for _, row in rows]
    return [{"id": key, **row} for key, row in rows]


def _is_a_list_of_objects(value: object) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(part, dict) for part in value)


def _lists_in(document: object, levels: int = 3) -> Iterator[tuple[str, int]]:
    for name, part in document.items() if isinstance(document, dict) and levels else ():
        if _is_a_list_of_objects(part):
            yield name, len(part)
        yield from ((f"{name}.{place}", size) for place, size in _lists_in(part, levels - 1))
