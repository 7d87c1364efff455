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
    """The plugin modules that pytest would load for one folder."""

    def __init__(self, disabled: Collection[str]) -> None:
        """Starts with the installed plugins that mention judgetests."""
        self._modules: list[ModuleType] = []
        self._disabled = disabled
        self._installed = {entry.name: entry.module for entry in entry_points(group="pytest11")}
        for name, module in self._installed.items():
            if name not in disabled and _mentions_judgetests(module):
                self.add(importlib.import_module(module))

    def load(self, names: Iterable[str]) -> None:
        """Imports plugins by name.

        The user's own are always imported. An installed one is imported only if it mentions judgetests, since importing
        them all would import pytest.
        """
        for name in names:
            if name in self._disabled or name in self._installed or f"{name}.py" in _pytest_file_names():
                continue
            package, files = name.partition(".")[0], _package_files(name)
            if not (files and is_installed(package, files[0])) or _mentions_judgetests(name):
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
    """Imports a conftest file under the name that pytest gives it, since a judge may import it too."""
    top = next(folder for folder in file.parents if not (folder / "__init__.py").exists())
    imports.enter_context(importing_from(top))
    if top != file.parent:
        return importlib.import_module(".".join(file.relative_to(top).with_suffix("").parts))
    if "conftest" not in sys.modules:
        sys.modules["conftest"] = import_file(file)
    return sys.modules["conftest"]


def _mentions_judgetests(module: str) -> bool:
    return module != _OUR_PYTEST_PLUGIN and any(b"judgetests" in file.read_bytes() for file in _package_files(module))


def _pytest_file_names() -> set[str]:
    """The file names of pytest's built-in plugins, such as pytester.py."""
    return {file.name for file in _package_files("_pytest")}


def _package_files(module: str) -> list[Path]:
    """The source files of a module's whole package, found without importing it."""
    spec = importlib.util.find_spec(module.partition(".")[0])
    if spec is None:
        return []
    files = [file for folder in spec.submodule_search_locations or () for file in Path(folder).rglob("*.py")]
    return files or [file for file in [Path(spec.origin or "")] if file.is_file()]
