"""Label Studio's exports, as a row for each annotation and a column for each control."""

from collections.abc import Iterator, Mapping
from typing import Any

from judgetests.data.cells import column_key, parsed
from judgetests.data.formats.wanted import Wanted
from judgetests.data.tables import Cells, Table

RATER = "annotator"
_BOOKKEEPING = frozenset({RATER, "annotation_id", "created_at", "updated_at", "lead_time", "agreement"})
_KEPT_FOR_PATHS = ("data", "meta", "annotations", "predictions")
_VALUE_KEYS = ("choices", "rating", "number", "selected", "taxonomy", "labels", "text")


def unpacked(table: Table, wanted: Wanted) -> Table:
    """Any other table is left as it is."""
    if all(map(_is_a_task, (cells for _, cells in table.rows))) and table.has("annotations"):
        # A path through the list of annotations picks one itself.
        return _annotation_rows(table, most=1 if "annotations" in wanted.headings else None)
    if all(map(table.has, (RATER, "annotation_id", "lead_time"))):  # CSV and JSON-MIN.
        rows = [(place, {name: _unwrapped(cell) for name, cell in cells.items()}) for place, cells in table.rows]
        return Table(table.path, rows, _BOOKKEEPING)
    return table


def _is_a_task(cells: Cells) -> bool:
    annotations = cells.get("annotations", [])
    return (
        isinstance(cells.get("data"), dict)
        and isinstance(annotations, list)
        and all(isinstance(entry, dict) and isinstance(entry.get("result"), list) for entry in annotations)
    )


def _annotation_rows(table: Table, most: int | None) -> Table:
    annotated = [
        (place, task, annotation)
        for place, task in table.rows
        for annotation in [entry for entry in task.get("annotations", ()) if not _was_skipped(entry)][:most] or [{}]
    ]
    given = [dict(_controls(annotation)) for _, _, annotation in annotated]
    controls = set[str]().union(*given)
    rows = []
    for (place, task, annotation), labels in zip(annotated, given, strict=True):
        cells = {name: task[name] for name in ("id", *_KEPT_FOR_PATHS) if name in task}
        cells |= {column_key(name): cell for name, cell in task["data"].items()}
        cells |= {name: labels.get(name) for name in controls} | {RATER: _rater(annotation)}
        if predictions := [entry for entry in task.get("predictions") or () if isinstance(entry, dict)]:
            cells["predicted"] = dict(_controls(predictions[-1]))
        rows.append((place, cells))
    data_columns = {column_key(name) for _, task in table.rows for name in task["data"]}
    return Table(table.path, rows, frozenset({RATER, "predicted", *controls, *set(_KEPT_FOR_PATHS) - data_columns}))


def _was_skipped(annotation: Mapping[str, Any]) -> bool:
    return bool(annotation.get("was_cancelled") or annotation.get("skipped"))


def _controls(annotation: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    """A control that marked several regions has a list, which is then no label."""
    found: dict[str, list[Any]] = {}
    for result in annotation.get("result") or ():
        if isinstance(result, dict) and "from_name" in result and isinstance(result.get("value"), dict):
            value = result["value"]
            label = next((value[key] for key in _VALUE_KEYS if key in value), value)
            found.setdefault(column_key(result["from_name"]), []).append(label)
    return ((name, _only(values)) for name, values in found.items())


def _rater(annotation: Mapping[str, Any]) -> object:
    rater = annotation.get("completed_by")
    return rater.get("email") or rater.get("id") if isinstance(rater, dict) else rater


def _unwrapped(cell: Any) -> Any:
    """These exports hold a rating as [{"rating": 4}]."""
    value = _only(parsed(cell))
    return next(
        (value[key] for key in ("rating", "number", "selected") if isinstance(value, dict) and key in value), cell
    )


def _only(value: Any) -> Any:
    return _only(value[0]) if isinstance(value, list) and len(value) == 1 else value
