"""Columns that are named by a dotted path, such as `scores.overall` or `turns.0.text`."""

from collections.abc import Iterable
from typing import Any

from judgetests.data.cells import column_key, parsed
from judgetests.data.tables import Table


def add_nested_columns(table: Table, paths: Iterable[str]) -> list[str]:
    """Gives each row a cell under each path that leads somewhere, and returns those. A column really named so wins."""
    columns = table.columns
    nested = [path for path in dict.fromkeys(paths) if "." in path and path not in columns]
    for _, cells in table.rows:
        for path in nested:
            if place := _find(cells, path):
                cells[path] = place[0][place[1]]
    return nested


def value_at(holder: object, path: str, default: object = None) -> Any:
    place = _find(holder, path)
    return place[0][place[1]] if place else default


def remove_nested(cells: dict[str, Any], path: str) -> None:
    """From the object or list that holds it."""
    if place := _find({name: cell for name, cell in cells.items() if name != path}, path):
        holder, key = place
        if isinstance(holder, list):
            holder[key] = None
        else:
            del holder[key]


def _find(holder: Any, path: str) -> tuple[Any, Any] | None:
    """The object or list that holds the value at `path`, and its key there."""
    keys = holder if isinstance(holder, dict) else range(len(holder)) if isinstance(holder, list) else ()
    for key in keys:
        if column_key(str(key)) == path:
            return holder, key
    for key in keys:
        if path.startswith(f"{(name := column_key(str(key)))}."):
            holder[key] = parsed(holder[key])
            if place := _find(holder[key], path[len(name) + 1 :]):
                return place
    return None
