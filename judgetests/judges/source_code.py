"""A hash of the code that a judge runs."""

import ast
import inspect
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

from judgetests.base.hashing import digest


def source_digest(code: Any) -> str | None:
    """Hashes the file that defines a class or module, and the files that it imports from its folder or package.

    Comments and layout do not count. Imports of judgetests are not followed, nor are those of an installed package.
    """
    try:
        start = Path(inspect.getfile(code))
    except TypeError:
        return None
    depth = (inspect.getmodule(code) or code).__name__.count(".") + (start.name == "__init__.py")
    roots, sources, waiting = {start.parent, start.parents[depth]}, {}, [start]
    while waiting:
        path = waiting.pop()
        if path not in sources and path.suffix == ".py" and path.is_file():
            tree = ast.parse(path.read_bytes(), path)
            sources[path] = ast.unparse(tree)
            if "site-packages" not in path.parts:
                waiting += _imported_files(tree, path, roots)
    return digest(sorted(sources.values()))[:16]


def string_literals(module: ModuleType) -> list[str]:
    """Those written anywhere in a module's file, such as in a list of messages or examples."""
    path = Path(getattr(module, "__file__", None) or "")
    if path.suffix != ".py" or not path.is_file():
        return []
    constants = (node.value for node in ast.walk(ast.parse(path.read_bytes(), path)) if isinstance(node, ast.Constant))
    return [text for text in constants if isinstance(text, str)]


def _search_roots(package: str, importer: Path, roots: set[Path]) -> set[Path]:
    if package == "judgetests":
        return set()
    # A file that is loaded by its path may still import its own package by name.
    return roots | {folder.parent for folder in importer.parents if folder.name == package}


def _imported_files(tree: ast.AST, path: Path, roots: set[Path]) -> Iterator[Path]:
    """Every file that an import in `tree` could mean."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import | ast.ImportFrom):
            level, package = getattr(node, "level", 0), getattr(node, "module", None) or ""
            for alias in node.names:
                parts = f"{package}.{alias.name}".strip(".").split(".")
                for root in {path.parents[level - 1]} if level else _search_roots(parts[0], path, roots):
                    for end in range(1, len(parts) + 1):
                        yield from (
                            root.joinpath(*parts[:end], "__init__.py"),
                            root.joinpath(*parts[: end - 1], f"{parts[end - 1]}.py"),
                        )
