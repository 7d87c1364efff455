"""Opens a session without pytest, with the root, ini keys, conftest files and plugins that pytest would use."""

import configparser
import os
import shlex
import sys
import threading
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

from judgetests.base.ci_services import ci_names_a_base
from judgetests.base.errors import SuiteError, unexpected
from judgetests.base.importing import undoing_imports
from judgetests.base.wording import short_path
from judgetests.results.unfinished import FOLDERS
from judgetests.run.plugin_loading import Plugins, import_conftest
from judgetests.run.registry import Registry
from judgetests.run.session import Session, Settings

_ONE_AT_A_TIME = threading.RLock()
"""The modules and `sys.path` that a session uses are the whole process's."""
_CONFIG_FILES = ("pytest.toml", ".pytest.toml", "pytest.ini", ".pytest.ini", "pyproject.toml", "tox.ini", "setup.cfg")


@dataclass(frozen=True)
class Project:
    """A root folder, with the pytest settings that apply in it."""

    root: Path
    ini: Mapping[str, Any]

    @classmethod
    def around(cls, paths: Sequence[Path]) -> "Project":
        """The project that holds these paths, found as pytest finds its rootdir."""
        start = Path(os.path.commonpath([path if path.is_dir() else path.parent for path in paths]))
        above = [start, *start.parents]
        for file in (folder / name for folder in above for name in _CONFIG_FILES):
            ini = _ini_in(file) if file.is_file() else None
            if ini is not None:
                return cls(file.parent, ini)._with_overrides()
        marked = (folder for name in ("pyproject.toml", "setup.py") for folder in above if (folder / name).is_file())
        shared = Path(os.path.commonpath([start, Path.cwd()]))
        return cls(next(marked, start if shared == shared.parent else shared), {})._with_overrides()

    def folder(self, name: str, given: str | Path | None = None) -> Path:
        """The folder that `--judge-store` or `--judge-report` names, for the `name` "store" or "report"."""
        given = given or self._last_option(f"--judge-{name}")
        if given:
            return Path(given).absolute()
        return self.root / str(self.ini.get(f"judge_{name}", FOLDERS[name]))

    @property
    def base(self) -> str | None:
        """The value of `--judge-base`. A pull request can change `addopts`, so the base that CI names comes first."""
        return None if ci_names_a_base() else self._last_option("--judge-base") or None

    @contextmanager
    def session(self, *, store: str | Path | None = None, **settings: Any) -> Iterator[Session]:
        """Opens a session, and ends its run afterwards. `settings` are fields of `Settings`."""
        with self.plugins() as imports:
            plugins_for = lru_cache(1)(partial(self._plugins, imports=imports))

            def registry_for(suite: Path) -> Registry:
                with _blaming_the_plugins(suite.parent):
                    return plugins_for(suite.parent).registry()

            session = Session(Settings(self.root, self.folder("store", store), registry_for, **settings))
            with closing(session):
                yield session
                session.store.end_run(finished=not session.is_unfinished)

    @contextmanager
    def plugins(self) -> Iterator[ExitStack]:
        """A context in which `registry` can import plugins. The imports are undone when it ends."""
        with _ONE_AT_A_TIME, undoing_imports(), ExitStack() as imports:
            sys.path[:0] = [str(self.root / name) for name in self._ini_words("pythonpath")]
            yield imports

    def registry(self, folder: Path, imports: ExitStack) -> Registry:
        with _blaming_the_plugins(folder):
            return self._plugins(folder, imports).registry()

    def _plugins(self, folder: Path, imports: ExitStack) -> Plugins:
        flags = self._options("-p")
        named = [
            name for name in [*flags, *os.environ.get("PYTEST_PLUGINS", "").split(",")] if name[:3] not in ("", "no:")
        ]
        files = [
            parent / "conftest.py" for parent in [*reversed(folder.parents), folder] if parent.is_relative_to(self.root)
        ]
        plugins = Plugins(disabled={name.removeprefix("no:") for name in flags if name.startswith("no:")})
        plugins.load(named)
        for file in filter(Path.is_file, files):
            plugins.add(import_conftest(file, imports))
        return plugins

    def _with_overrides(self) -> "Project":
        """The project with the ini keys that `-o` overrides."""
        pairs = (text.partition("=") for flag in ("-o", "--override-ini") for text in self._options(flag))
        return Project(self.root, {**self.ini, **{key: value for key, _, value in pairs}})

    def _ini_words(self, key: str) -> list[str]:
        value = self.ini.get(key, [])
        try:
            return shlex.split(value) if isinstance(value, str) else list(value)
        except ValueError as error:
            raise SuiteError(f"pytest's '{key}' in {short_path(self.root)}: {error}") from None

    def _last_option(self, flag: str) -> str:
        values = self._options(flag)
        return values[-1] if values else ""

    def _options(self, flag: str) -> list[str]:
        """The values that `addopts` gives a flag."""
        words = [*self._ini_words("addopts"), *shlex.split(os.environ.get("PYTEST_ADDOPTS", ""))]
        values = (
            after if word == flag else word[len(flag) :]
            for word, after in zip(words, [*words[1:], ""], strict=False)
            if word.startswith(flag)
        )
        return [value.removeprefix("=") for value in values]


@contextmanager
def _blaming_the_plugins(folder: Path) -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        raise
    except BaseException as error:  # Such as that of pytest.importorskip().
        raise SuiteError(f"the plugins of {short_path(folder)} cannot be loaded: {unexpected(error)}") from None


def _ini_in(file: Path) -> Mapping[str, Any] | None:
    """The pytest settings in a config file, or None if it says nothing of pytest."""
    try:
        if file.suffix == ".toml":
            content = tomllib.loads(file.read_text(encoding="utf-8"))
            keys = (content.get("tool", {}) if file.name == "pyproject.toml" else content).get("pytest")
        else:
            parser = configparser.ConfigParser(interpolation=None, strict=False)
            parser.read(file, "utf-8-sig")
            keys = dict(parser).get("tool:pytest" if file.suffix == ".cfg" else "pytest")
    except (ValueError, configparser.Error) as error:
        raise SuiteError(f"{short_path(file)}: {error}") from None
    if keys is None:
        return {} if "pytest" in file.name else None
    return dict(keys.get("ini_options", keys))
