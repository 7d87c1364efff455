"""Opens a session without pytest, with the root, ini keys, conftest files and plugins that pytest would use."""

import configparser
import importlib
import importlib.util
import os
import re
import shlex
import sys
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from importlib.metadata import entry_points
from pathlib import Path
from types import ModuleType
from typing import Any

from judgetests.base.errors import SuiteError, unexpected
from judgetests.base.git import ci_names_a_base
from judgetests.base.importing import import_file, importing_from, undoing_imports
from judgetests.base.wording import short_path
from judgetests.registry import Registry
from judgetests.results.unfinished import FOLDERS
from judgetests.session import Session, Settings

HOOK = "pytest_judgetests_register"
_CONFIG_FILES = ("pytest.toml", ".pytest.toml", "pytest.ini", ".pytest.ini", "pyproject.toml", "tox.ini", "setup.cfg")


@dataclass(frozen=True)
class Project:
    root: Path
    ini: Mapping[str, Any]

    @classmethod
    def around(cls, paths: Sequence[Path]) -> "Project":
        start = Path(os.path.commonpath([path if path.is_dir() else path.parent for path in paths]))
        above = [start, *start.parents]
        for file in (folder / name for folder in above for name in _CONFIG_FILES):
            if file.is_file() and (ini := _ini_in(file)) is not None:
                return cls(file.parent, ini)
        marked = (folder for name in ("pyproject.toml", "setup.py") for folder in above if (folder / name).is_file())
        shared = Path(os.path.commonpath([start, Path.cwd()]))
        return cls(next(marked, start if shared == shared.parent else shared), {})

    def folder(self, name: str, given: str | Path | None = None) -> Path:
        """That of `--judge-store` or `--judge-report`."""
        if given := given or (self._options(f"--judge-{name}") or [""])[-1]:
            return Path(given).absolute()
        return self.root / str(self.ini.get(f"judge_{name}", FOLDERS[name]))

    @property
    def base(self) -> str | None:
        """That of `--judge-base`. A pull request can change `addopts`, so the base that CI names comes first."""
        return None if ci_names_a_base() else (self._options("--judge-base") or [""])[-1] or None

    @contextmanager
    def session(self, *, store: str | Path | None = None, **settings: Any) -> Iterator[Session]:
        """`settings` are those of `Settings`."""
        with self.plugins() as imports:

            def registry_for(suite: Path) -> Registry:
                return self.registry(suite.parent, imports)

            session = Session(Settings(self.root, self.folder("store", store), registry_for, **settings))
            with closing(session):
                yield session
                session.store.end_run(finished=not session.is_unfinished)

    @contextmanager
    def plugins(self) -> Iterator[ExitStack]:
        """Within this, `registry` can import what it needs."""
        with undoing_imports(self.root), ExitStack() as imports:
            sys.path[:0] = [str(self.root / name) for name in self._words("pythonpath")]
            yield imports

    def registry(self, folder: Path, imports: ExitStack) -> Registry:
        registry, modules = Registry(), list[ModuleType]()

        def load(name: str) -> None:
            if _may_register(name):
                add(importlib.import_module(name))

        def add(module: ModuleType) -> None:
            if module not in modules:
                modules.append(module)
                named = getattr(module, "pytest_plugins", ())
                for name in named.split(",") if isinstance(named, str) else named:
                    load(name)

        asked = self._options("-p")
        installed = {one.name: one.module for one in entry_points(group="pytest11") if f"no:{one.name}" not in asked}
        named = [*asked, *os.environ.get("PYTEST_PLUGINS", "").split(",")]
        files = [one / "conftest.py" for one in [*reversed(folder.parents), folder] if one.is_relative_to(self.root)]
        try:
            for name in [*installed.values(), *(name for name in named if name and not name.startswith("no:"))]:
                load(name)
            for file in filter(Path.is_file, files):
                add(_import_conftest(file, imports))
            for module in reversed(modules):  # As pytest calls a hook.
                if register := getattr(module, HOOK, None):
                    register(registry=registry)
        except Exception as error:
            raise SuiteError(f"the plugins of {short_path(folder)} cannot be loaded: {unexpected(error)}") from None
        return registry

    def _words(self, key: str) -> list[str]:
        return shlex.split(value) if isinstance(value := self.ini.get(key, []), str) else list(value)

    def _options(self, flag: str) -> list[str]:
        """The values that `addopts` gives a flag."""
        words = [*self._words("addopts"), *shlex.split(os.environ.get("PYTEST_ADDOPTS", ""))]
        apart = (
            after if word == flag else word[len(flag) :]
            for word, after in zip(words, [*words[1:], ""], strict=False)
            if word.startswith(flag)
        )
        return [value.removeprefix("=") for value in apart]


def _ini_in(file: Path) -> Mapping[str, Any] | None:
    """None for a file that says nothing of pytest."""
    try:
        if file.suffix == ".toml":
            content = tomllib.loads(file.read_text(encoding="utf-8"))
            keys = (content.get("tool", {}) if file.name == "pyproject.toml" else content).get("pytest")
        else:
            (parser := configparser.ConfigParser(interpolation=None, strict=False)).read(file, "utf-8-sig")
            keys = dict(parser).get("tool:pytest" if file.suffix == ".cfg" else "pytest")
    except (ValueError, configparser.Error) as error:
        raise SuiteError(f"{short_path(file)}: {error}") from None
    if keys is None:
        return {} if "pytest" in file.name else None
    return dict(keys.get("ini_options", keys))


def _import_conftest(file: Path, imports: ExitStack) -> ModuleType:
    top = next(folder for folder in file.parents if not (folder / "__init__.py").exists())
    imports.enter_context(importing_from(top))
    if top == file.parent:
        return import_file(file)
    return importlib.import_module(".".join(file.relative_to(top).with_suffix("").parts))


def _may_register(name: str) -> bool:
    """Told from the module's text, since importing every plugin would import pytest."""
    package, *inner = name.split(".")
    if (found := importlib.util.find_spec(package)) is None:
        return False  # Such as pytester, which is pytest's own.
    starts = [Path(folder, *inner) for folder in found.submodule_search_locations or ()]
    files = [file for start in starts for file in (start / "__init__.py", start.with_suffix(".py"))]
    texts = (file.read_bytes() for file in files or [Path(found.origin or "")] if file.is_file())
    return any(re.search(rf"{HOOK}|(?m:^pytest_plugins)".encode(), text) for text in texts)
