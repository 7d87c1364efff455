"""Finds a column that a template shows, and that is blank on every row. The judge would grade without it."""

from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from typing import Any

import jinja2
from jinja2 import meta, nodes

from judgetests.data.cells import column_key, is_blank, parsed
from judgetests.data.nested import EVERY

Path = tuple[str | int, ...]
"""A column's name, and then any keys into it. EVERY stands for each entry of a list."""


def is_always_blank(path: Path, rows: Iterable[Mapping[str, Any]]) -> bool:
    """False if no row has the path at all."""
    is_a_column = False
    for fields in rows:
        for value in _values_at(fields, path):
            if not _is_empty(value):
                return False
            is_a_column = True
    return is_a_column


@cache
def shown_without_a_test(source: str) -> list[Path]:
    environment = jinja2.Environment()
    environment.filters["listed"] = list
    try:
        tree = environment.parse(source)
        columns = set(map(column_key, meta.find_undeclared_variables(tree)))
    except jinja2.TemplateSyntaxError:
        return []  # Rendering reports it.
    tested = {path for test in _tests(tree) for path in _paths(test)}
    tested |= {path for name, value in _bindings(tree) if _path_of(name) in tested for path in _paths(value)}
    shown = list(_paths(tree))
    for loop in tree.find_all(nodes.For):
        entry, whole = _path_of(loop.target), _path_of(loop.iter)
        if entry and whole:
            shown += [(*whole, EVERY, *path[1:]) for path in _paths(loop) if path[:1] == entry and path not in tested]
    return [path for path in dict.fromkeys(shown) if path not in tested and path[0] in columns]


def _bindings(tree: nodes.Node) -> Iterator[tuple[nodes.Node, nodes.Node]]:
    """Each name that the template gives a value, with `set` or as a macro's parameter, and that value."""
    yield from ((node.target, node.node) for node in tree.find_all(nodes.Assign))
    parameters = {macro.name: macro.args for macro in tree.find_all(nodes.Macro)}
    for call in tree.find_all(nodes.Call):
        if isinstance(call.node, nodes.Name) and call.node.name in parameters:
            yield from zip(parameters[call.node.name], call.args, strict=False)
            yield from ((nodes.Name(keyword.key, "param"), keyword.value) for keyword in call.kwargs)


def _tests(tree: nodes.Node) -> Iterator[nodes.Node]:
    yield from (node.test for node in tree.find_all(nodes.If))
    yield from (node.test for node in tree.find_all(nodes.CondExpr))
    yield from (node.left for node in tree.find_all(nodes.Or))
    yield from (node.iter for node in tree.find_all(nodes.For) if node.else_)
    yield from (node.node for node in tree.find_all(nodes.Filter) if node.name in ("default", "d") and node.node)


def _paths(node: nodes.Node) -> Iterator[Path]:
    """Every path that a part of a template reads, and the shorter paths that lead to it."""
    if path := _path_of(node):
        yield from (path[:end] for end in range(1, len(path) + 1))
    else:
        for child in node.iter_child_nodes():
            yield from _paths(child)


def _path_of(node: nodes.Node) -> Path:
    """The path of a name with fixed keys, such as `a.b[0]`. Empty for any other node."""
    if isinstance(node, nodes.Name):
        return (column_key(node.name),)
    if isinstance(node, nodes.Getattr):
        return _longer(_path_of(node.node), node.attr)
    if isinstance(node, nodes.Getitem) and isinstance(node.arg, nodes.Const):
        return _longer(_path_of(node.node), node.arg.value)
    return ()


def _longer(path: Path, key: str | int) -> Path:
    return (*path, key) if path else ()


def _values_at(value: Any, path: Path) -> list[Any]:
    if not path:
        return [value]
    try:
        entries = list(value) if path[0] == EVERY and isinstance(value, list | tuple) else [value[path[0]]]
    except (LookupError, TypeError):
        return []
    return [found for entry in entries for found in _values_at(entry, path[1:])]


def _is_empty(cell: Any) -> bool:
    cell = parsed(cell)
    if isinstance(cell, dict | list | tuple):
        return all(map(_is_empty, cell.values() if isinstance(cell, dict) else cell))
    return is_blank(cell)
