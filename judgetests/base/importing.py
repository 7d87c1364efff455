"""Runs users' Python files."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType

from judgetests.base.hashing import digest

_FILE_MODULE = "judgetests_function_"


@contextmanager
def importing_from(folder: Path) -> Iterator[None]:
    """Lets a file import its neighbours as a script would, even if another suite's have the same names."""
    neighbours = {path.stem for path in folder.glob("*.py")} | {path.parent.name for path in folder.glob("*/*.py")}

    def belongs_elsewhere(name: str) -> bool:
        top = name.partition(".")[0]
        file = Path(getattr(sys.modules[name], "__file__", None) or folder / top)
        return not (_is_installed(top, file) or file == folder / f"{top}.py" or file.is_relative_to(folder / top))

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
    name = f"{_FILE_MODULE}{digest(path, source)[:16]}"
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
def undoing_imports(root: Path) -> Iterator[None]:
    """Restores `sys.path`, and forgets the user's modules that were imported, so that a later run sees an edit."""
    path, known = list(sys.path), set(sys.modules)
    try:
        yield
    finally:
        sys.path[:] = path
        new = {name: vars(sys.modules[name]).get("__file__") for name in set(sys.modules) - known if sys.modules[name]}
        files = {name: Path(file) for name, file in new.items() if isinstance(file, str) and file.endswith(".py")}
        folders = {root, *(file.parent for name, file in files.items() if name.startswith(_FILE_MODULE))}
        for name, file in files.items():
            if not _is_installed(name.partition(".")[0], file) and any(map(file.is_relative_to, folders)):
                del sys.modules[name]


def _is_installed(package: str, file: Path) -> bool:
    return package in sys.stdlib_module_names or package == "judgetests" or "site-packages" in file.parts
