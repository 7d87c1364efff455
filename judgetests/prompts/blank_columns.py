"""Finds a column that a template shows, and that is blank on every row. The judge would grade without it."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from functools import cache
from typing import Any

import jinja2
from jinja2 import nodes

from judgetests.data.cells import column_key, is_blank, parsed

Path = tuple[str | int, ...]
"""A column's name, and then any keys into it."""

_ABSENT = object()


def blank_column(
    source: str, rows: Callable[[], Iterable[Mapping[str, Any]]], not_columns: Collection[str]
) -> str | None:
    """The name of the first such column. One that the template tests for may be blank."""
    for path in _shown_without_a_test(source):
        if path[0] in not_columns:
            continue
        is_a_column = False
        for fields in rows():
            if (value := _value_at(fields, path)) is not _ABSENT:
                is_a_column = True
                if not _is_empty(value):
                    break
        else:
            if is_a_column:
                return ".".join(map(str, path))
    return None


@cache
def _shown_without_a_test(source: str) -> list[Path]:
    try:
        tree = jinja2.Environment().parse(source)
    except jinja2.TemplateSyntaxError:
        return []  # Rendering reports it.
    assigned = {column_key(node.name) for node in tree.find_all(nodes.Name) if node.ctx == "store"}
    tested = {path for test in _tests(tree) for path in _paths(test)}
    return [path for path in dict.fromkeys(_paths(tree)) if path not in tested and path[0] not in assigned]


def _tests(tree: nodes.Node) -> Iterator[nodes.Node]:
    yield from (node.test for node in tree.find_all(nodes.If))
    yield from (node.test for node in tree.find_all(nodes.CondExpr))
    yield from (node.left for node in tree.find_all(nodes.Or))
    yield from (node.iter for node in tree.find_all(nodes.For) if node.else_)
    yield from (node.node for node in tree.find_all(nodes.Filter) if node.name in ("default", "d") and node.node)


def _paths(node: nodes.Node) -> Iterator[Path]:
    """With each path, those that lead to it."""
    if path := _path_of(node):
        yield from (path[:end] for end in range(1, len(path) + 1))
    else:
        for child in node.iter_child_nodes():
            yield from _paths(child)


def _path_of(node: nodes.Node) -> Path:
    """Empty for anything but a name with fixed keys."""
    if isinstance(node, nodes.Name):
        return (column_key(node.name),)
    if isinstance(node, nodes.Getattr):
        return _longer(_path_of(node.node), node.attr)
    if isinstance(node, nodes.Getitem) and isinstance(node.arg, nodes.Const):
        return _longer(_path_of(node.node), node.arg.value)
    return ()


def _longer(path: Path, key: str | int) -> Path:
    return (*path, key) if path else ()


def _value_at(value: Any, path: Path) -> Any:
    try:
        for key in path:
            value = value[key]
    except (LookupError, TypeError):
        return _ABSENT
    return value


def _is_empty(cell: Any) -> bool:
    cell = parsed(cell)
    if isinstance(cell, dict | list | tuple):
        return all(map(_is_empty, cell.values() if isinstance(cell, dict) else cell))
    return is_blank(cell)
