"""A hash of the code that a judge runs."""

import ast
import inspect
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from types import CodeType, FunctionType, MethodType
from typing import Any

from judgetests.base.hashing import digest
from judgetests.base.importing import is_installed


def source_digest(code: Any) -> str | None:
    """Of the file that defines a class or module, and of what that imports from beside it. Comments do not count."""
    try:
        start = Path(inspect.getfile(code))
    except TypeError:
        return None
    depth = (inspect.getmodule(code) or code).__name__.count(".") + (start.name == "__init__.py")
    roots, sources, waiting = {start.parent, start.parents[depth]}, {}, [start]
    while waiting:
        if (path := waiting.pop()) not in sources and path.suffix == ".py" and path.is_file():
            tree = ast.parse(path.read_bytes(), path)
            sources[path] = ast.unparse(tree)
            waiting += () if "site-packages" in path.parts else _imported(tree, path, roots)
    return digest(sorted(sources.values()))[:16]


def callable_digest(function: Any) -> str:
    """Of a function or object that has no file of its own: its code, and that of the user's functions that it uses."""
    found, waiting, parts = set[int](), [function], list[object]()
    while waiting:
        if id(one := waiting.pop()) in found:
            continue
        found.add(id(one))
        if isinstance(one, partial | MethodType):
            waiting += [one.func] if isinstance(one, partial) else [one.__func__, type(one.__self__)]
        elif isinstance(one, FunctionType) and not _is_a_librarys(one):
            codes = list(_codes(one.__code__))
            parts += [(code.co_code.hex(), code.co_names, [*map(_constant, code.co_consts)]) for code in codes]
            waiting += [one.__globals__.get(name) for code in codes for name in code.co_names]
            for cell in one.__closure__ or ():
                with suppress(ValueError):  # It is not filled yet.
                    waiting.append(cell.cell_contents)
        elif isinstance(one, type):
            waiting += [member for base in one.__mro__ for member in vars(base).values() if inspect.isfunction(member)]
        elif callable(one):  # Such as a library's wrapper round one of the user's functions.
            waiting += [getattr(one, "__dict__", {}).get("__wrapped__"), type(one)]
    return digest(parts)[:16]


def _is_a_librarys(function: FunctionType) -> bool:
    return is_installed((function.__module__ or "").partition(".")[0], Path(function.__code__.co_filename))


def _codes(code: CodeType) -> Iterator[CodeType]:
    yield code
    for inner in code.co_consts:
        yield from _codes(inner) if isinstance(inner, CodeType) else ()


def _constant(value: object) -> object:
    return (
        None
        if isinstance(value, CodeType)
        else sorted(map(repr, value))
        if isinstance(value, frozenset)
        else repr(value)
    )


def _imported(tree: ast.AST, path: Path, roots: set[Path]) -> Iterator[Path]:
    """Every file that an import in `tree` could mean."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import | ast.ImportFrom):
            level, package = getattr(node, "level", 0), getattr(node, "module", None) or ""
            for alias in node.names:
                parts = f"{package}.{alias.name}".strip(".").split(".")
                for root in [path.parents[level - 1]] if level else roots if parts[0] != "judgetests" else []:
                    for end in range(1, len(parts) + 1):
                        yield from (
                            root.joinpath(*parts[:end], "__init__.py"),
                            root.joinpath(*parts[: end - 1], f"{parts[end - 1]}.py"),
                        )
