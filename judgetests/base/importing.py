"""Runs users' Python files."""

import importlib
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType

from judgetests.base.hashing import digest

_ALWAYS_LIBRARIES = {"judgetests", "transformers", "peft", "accelerate"}
"""These are never taken for the user's code, even where they are installed from a checkout."""
_LIBRARY_FOLDERS = {"site-packages", "dist-packages"}


@contextmanager
def importing_from(folder: Path) -> Iterator[None]:
    """Lets a file import its neighbours as a script would, even if another suite's have the same names."""
    neighbours = {path.stem for path in folder.glob("*.py")} | {path.parent.name for path in folder.glob("*/*.py")}

    def belongs_elsewhere(name: str) -> bool:
        top = name.partition(".")[0]
        file = Path(getattr(sys.modules[name], "__file__", None) or folder / top)
        return not (is_installed(top, file) or file == folder / f"{top}.py" or file.is_relative_to(folder / top))

    clashing = [name for name in list(sys.modules) if name.partition(".")[0] in neighbours and belongs_elsewhere(name)]
    set_aside = {name: sys.modules.pop(name) for name in clashing}
    sys.path.insert(0, str(folder))
    try:
        yield
    finally:
        sys.path.remove(str(folder))
        sys.modules.update(set_aside)


def import_file(path: Path) -> ModuleType:
    """Runs the source itself: cached bytecode can be stale after an edit within the same second."""
    source = path.read_bytes()
    name = f"judgetests_function_{digest(path, source)[:16]}"
    if name not in sys.modules:
        module = sys.modules[name] = ModuleType(name)
        module.__file__ = str(path)
        try:
            exec(compile(source, path, "exec"), module.__dict__)
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]


@contextmanager
def undoing_imports() -> Iterator[None]:
    """Restores `sys.path`, and forgets the user's modules that were imported, so that a later run sees an edit."""
    path, known, dont_write_bytecode = list(sys.path), set(sys.modules), sys.dont_write_bytecode
    sys.dont_write_bytecode = True  # Bytecode would hide an edit of the same size within the same second.
    importlib.invalidate_caches()
    try:
        yield
    finally:
        sys.path[:], sys.dont_write_bytecode = path, dont_write_bytecode
        _forget({name: module for name, module in list(sys.modules.items()) if name not in known})


def _forget(modules: Mapping[str, object]) -> None:
    files = {name: getattr(module, "__dict__", {}).get("__file__") for name, module in modules.items()}
    # A package with a compiled part cannot be loaded twice.
    compiled = {name.partition(".")[0] for name, file in files.items() if str(file).endswith((".so", ".pyd"))}
    for name, file in files.items():
        package = name.partition(".")[0]
        if isinstance(file, str) and package not in compiled and not is_installed(package, Path(file)):
            del sys.modules[name]
            # Otherwise `from parent import child` would still find it.
            parent, _, child = name.rpartition(".")
            parent_names = getattr(sys.modules.get(parent), "__dict__", {})
            if parent_names.get(child) is modules[name]:
                del parent_names[child]


def is_installed(package: str, file: Path) -> bool:
    return (
        package in sys.stdlib_module_names
        or package in _ALWAYS_LIBRARIES
        or bool(_LIBRARY_FOLDERS.intersection(file.parts))
    )
