"""Finds and calls `pytest_judgetests_register` without pytest."""

import importlib
import importlib.util
import inspect
import sys
from collections.abc import Collection, Iterable
from contextlib import ExitStack
from importlib.metadata import entry_points
from pathlib import Path
from types import ModuleType

from judgetests.base.importing import import_file, importing_from, is_installed
from judgetests.run.registry import Registry

HOOK = "pytest_judgetests_register"
_OUR_PYTEST_PLUGIN = "judgetests.plugin.entry"


class Plugins:
    def __init__(self, disabled: Collection[str]) -> None:
        """Starts with those that are installed."""
        self._modules: list[ModuleType] = []
        self._disabled = disabled
        self._installed = {entry.name: entry.module for entry in entry_points(group="pytest11")}
        for name, module in self._installed.items():
            if name not in disabled and _knows_of_us(module):
                self.add(importlib.import_module(module))

    def load(self, names: Iterable[str]) -> None:
        """The user's own are imported whatever they hold. Importing all others would import pytest."""
        for name in names:
            if name in self._disabled or name in self._installed or f"{name}.py" in _of_pytest():
                continue
            package, files = name.partition(".")[0], _files_of(name)
            if not (files and is_installed(package, files[0])) or _knows_of_us(name):
                self.add(importlib.import_module(name))

    def add(self, module: ModuleType) -> None:
        if module not in self._modules:
            self._modules.append(module)
            named = getattr(module, "pytest_plugins", ())
            self.load(named.split(",") if isinstance(named, str) else named)

    def registry(self) -> Registry:
        registry = Registry()
        for module in reversed(self._modules):  # As pytest calls a hook.
            for name, hook in vars(module).items():
                if name.startswith("pytest_") and (getattr(hook, "pytest_impl", {}).get("specname") or name) == HOOK:
                    hook(**{"registry": registry} if "registry" in inspect.signature(hook).parameters else {})
        return registry


def import_conftest(file: Path, imports: ExitStack) -> ModuleType:
    """Under the name that pytest gives it, since a judge may import it too."""
    top = next(folder for folder in file.parents if not (folder / "__init__.py").exists())
    imports.enter_context(importing_from(top))
    if top != file.parent:
        return importlib.import_module(".".join(file.relative_to(top).with_suffix("").parts))
    if "conftest" not in sys.modules:
        sys.modules["conftest"] = import_file(file)
    return sys.modules["conftest"]


def _knows_of_us(module: str) -> bool:
    return module != _OUR_PYTEST_PLUGIN and any(b"judgetests" in file.read_bytes() for file in _files_of(module))


def _of_pytest() -> set[str]:
    """The files of its own plugins, such as pytester.py."""
    return {file.name for file in _files_of("_pytest")}


def _files_of(module: str) -> list[Path]:
    """The source of its whole package, found without importing it."""
    if (found := importlib.util.find_spec(module.partition(".")[0])) is None:
        return []
    files = [file for folder in found.submodule_search_locations or () for file in Path(folder).rglob("*.py")]
    return files or [file for file in [Path(found.origin or "")] if file.is_file()]
