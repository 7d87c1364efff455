"""JSON and JSON Lines, in the shapes that people and pandas write."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from judgetests.base.errors import DataError
from judgetests.base.text_files import read_text, suffix_of
from judgetests.base.wording import count, excerpt, short_path, some
from judgetests.data.cells import column_key
from judgetests.data.nested import value_at
from judgetests.data.reading.wanted import MOST_MEGABYTES, Wanted
from judgetests.data.tables import RowPlace, Rows, as_row, numbered

SUFFIXES = (".jsonl", ".ndjson", ".json")
_NOT_SPACE = re.compile(r"[^\s\ufeff]")


class WhichRowsError(DataError):
    def __init__(self, path: Path, problem: str, document: object) -> None:
        self.lists = dict(sorted(_lists_in(document), key=lambda found: -found[1]))
        """Where the document has lists of objects, to their lengths, longest first."""
        choices = some([f"'rows: {place}' ({count(size, 'row')})" for place, size in self.lists.items()], 4)
        advice = f" Say where they are: {choices}." if choices else ""
        super().__init__(f"{short_path(path)}: {problem}.{advice}")


def json_rows(path: Path, wanted: Wanted) -> Rows:
    documents = list(_documents(path, read_text(path, MOST_MEGABYTES, wanted.encoding)))
    if wanted.rows:
        parts = [_selected(path, document, wanted.rows) for _, document in documents]
        return numbered(path, (record for part in parts for record in _records(path, part, wanted)))
    if len(documents) == 1 and (suffix_of(path) == ".json" or _is_a_list_of_objects(documents[0][1])):
        return numbered(path, _records(path, documents[0][1], wanted))
    return (as_row(place, record) for place, record in documents)


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    record = dict(pairs)
    if len(record) < len(pairs):
        names = [name for name, _ in pairs]
        raise ValueError(f"the key {excerpt(max(names, key=names.count))} is given twice")
    return record


_JSON = json.JSONDecoder(object_pairs_hook=_without_repeats)


def _documents(path: Path, text: str) -> Iterator[tuple[RowPlace, Any]]:
    """One for a JSON file, and one a line for JSON Lines, whatever the file is called."""
    line, counted, end = 1, 0, 0
    while found := _NOT_SPACE.search(text, end):
        line, counted = line + text.count("\n", counted, found.start()), found.start()
        place = RowPlace(path, "line", line)
        try:
            document, end = _JSON.raw_decode(text, found.start())
        except json.JSONDecodeError as error:
            # A row of JSON Lines that is cut short shows as a fault of the next.
            place = place if end or suffix_of(path) != ".json" else place._replace(number=error.lineno)
            raise place.error(f"not valid JSON: {error.msg}") from None
        except (ValueError, RecursionError) as error:
            raise place.error(f"not valid JSON: {error}") from None
        yield place, document


def _selected(path: Path, document: object, rows: str) -> object:
    if (part := value_at(document, column_key(rows))) is None:
        raise WhichRowsError(path, f"there are no rows under '{rows}'", document)
    return part


def _records(path: Path, document: Any, wanted: Wanted) -> list[Any]:
    if isinstance(document, list):
        return document
    with suppress(ValueError, TypeError):  # It only looked like one of those shapes.
        if isinstance(document, dict) and (records := _records_of_an_object(document, wanted)) is not None:
            return records
    raise WhichRowsError(path, "expected a list of objects, one for each row", document)


def _records_of_an_object(document: Mapping[str, Any], wanted: Wanted) -> list[Any] | None:
    parts = list(document.values())
    if document.keys() == {"schema", "data"}:  # pandas' orient="table".
        return list(document["data"])
    if document.keys() - {"index"} == {"columns", "data"}:  # Its "split", and a table of Weights & Biases.
        _without_repeats([(name, None) for name in document["columns"]])
        rows = [dict(zip(map(str, document["columns"]), row, strict=True)) for row in document["data"]]
        return _under_keys([*zip(map(str, document["index"]), rows, strict=True)]) if "index" in document else rows
    if parts and all(isinstance(part, dict) for part in parts):
        if all(key.isdigit() for key in parts[0]) or wanted.among(document) > wanted.among(parts[0]):  # Its default.
            keys = dict.fromkeys(key for part in parts for key in part)
            return _under_keys([(key, {name: part.get(key) for name, part in document.items()}) for key in keys])
        if wanted.among(parts[0]) or not any(_lists_in(document)):
            return _under_keys([*document.items()])
    if wanted.among(document) and all(isinstance(part, list) and len(part) == len(parts[0]) for part in parts):
        return [dict(zip(document, cells, strict=True)) for cells in zip(*parts, strict=True)]
    is_one_row = wanted.among(document) and not any(_lists_in(document))
    return [document] if is_one_row else None


def _under_keys(rows: Sequence[tuple[str, dict[str, Any]]]) -> list[dict[str, Any]]:
    """The keys are ids, unless the rows have their own, or the keys may be no more than row numbers."""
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
