"""Columns that are named by a dotted path, such as `scores.overall`, `turns.-1.text` or `raters.*.score`."""

import re
from collections.abc import Collection, Iterable, Mapping
from typing import Any

from judgetests.data.cells import column_key, parsed
from judgetests.data.tables import Table

EVERY = "*"
_RATERS_KEY = re.compile("human|annotat|rater|votes|gold|majority", re.I)
"""Beside a nested gold, such a key gives it away."""


def add_nested_columns(table: Table, paths: Iterable[str]) -> list[str]:
    """Adds a column for each dotted path that is not already a column's name, and returns those paths."""
    dotted = [path for path in dict.fromkeys(paths) if "." in path]
    columns, absent = table.columns if dotted else set(), object()
    nested = [path for path in dotted if path not in columns]
    for _, cells in table.rows if nested else ():
        for path in nested:
            value = value_at(cells, path, absent)
            if value is not absent:
                cells[path] = value
    return nested


def value_at(holder: object, path: str, default: object = None) -> Any:
    values = [inner[key] for inner, key in _find(holder, path)]
    return default if not values else values if EVERY in path.split(".") else values[0]


def take_nested(cells: dict[str, Any], path: str) -> Any:
    """Removes the value at `path` and returns it."""
    value = value_at(cells, path)
    cells.pop(path, None)
    remove_nested(cells, path)
    return value


def lists_with(table: Table, key: str) -> list[str]:
    """The columns that hold a list of objects with this key, going by the first row."""
    lists = {name: cell for name, cell in table.rows[0][1].items() if isinstance(cell, list)}
    return [name for name, entries in lists.items() if value_at(entries, f"{EVERY}.{key}")]


def without_paths(cells: Mapping[str, Any], paths: Iterable[str], gold_paths: Collection[str]) -> dict[str, Any]:
    """A copy of a row without the values at these paths, however another column's path to them is spelt.

    `turns.-1` holds the very object that `turns.*.note` leads into, and the copy keeps it so.
    """
    copies: dict[int, Any] = {}

    def copied(cell: Any) -> Any:
        if isinstance(cell, dict) and id(cell) not in copies:
            copies[id(cell)] = {key: copied(part) for key, part in cell.items()}
        elif isinstance(cell, list) and id(cell) not in copies:
            copies[id(cell)] = [*map(copied, cell)]
        return copies.get(id(cell), cell)

    kept = {name: copied(cell) for name, cell in cells.items()}
    for path in sorted(paths, key=lambda path: (-path.count("."), path)):  # An inner value goes before its holder.
        remove_nested(kept, path, with_siblings=_RATERS_KEY if path in gold_paths else None)
    return kept


def remove_nested(cells: dict[str, Any], path: str, *, with_siblings: re.Pattern[str] | None = None) -> None:
    """Removes the value at `path` from its object or list, and any keys beside it that match `with_siblings`."""
    holders = [name for name in cells if path.startswith(f"{name}.")]  # Both a and a.b may have a copy of a.b.c.
    cells.update({name: parsed(cells[name]) for name in holders})
    for holder, key in [place for name in holders for place in _find({name: cells[name]}, path)]:
        if isinstance(holder, list):
            holder[key] = None
        else:
            for name in {key, *(name for name in holder if with_siblings and with_siblings.search(str(name)))}:
                holder.pop(name, None)


def _find(holder: Any, path: str) -> list[tuple[Any, Any]]:
    """The object or list that holds each value at `path`, and its key there."""
    keys: Iterable[Any] = holder if isinstance(holder, dict) else ()
    if isinstance(holder, list):
        keys = range(-len(holder), 0) if path.startswith("-") else range(len(holder))
    if exact := [(holder, key) for key in keys if path in (column_key(str(key)), EVERY)]:
        return exact if path == EVERY else exact[:1]
    found: list[tuple[Any, Any]] = []
    for key in keys:
        name = EVERY if path.startswith(f"{EVERY}.") else column_key(str(key))
        if path.startswith(f"{name}.") and (name == EVERY or not found):
            holder[key] = parsed(holder[key])
            found += _find(holder[key], path[len(name) + 1 :])
    return found
