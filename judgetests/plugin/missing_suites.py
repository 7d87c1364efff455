"""Adds a failing test for each suite that a run was meant to cover and pytest did not collect, or that is gone.

Every pytest run registers this, so it imports nothing heavy until it has found such a suite.
"""

from contextlib import closing, suppress
from fnmatch import fnmatch
from pathlib import Path

import pytest

from judgetests.base.base_commit import BaseCommit
from judgetests.base.git import GitError
from judgetests.base.wording import short_path
from judgetests.plugin.options import comes_from_the_ini, paths_among
from judgetests.suite.detect import SUFFIXES, SUITES_FOLDER, broken_link, files_under, is_suite


class MissingSuites:
    def __init__(self) -> None:
        self._suites: set[Path] = set()
        """The suites that pytest came across."""
        self._suite_folders: set[Path] = set()

    def found(self, suite: Path) -> None:
        self._suites.add(suite)

    @pytest.hookimpl(tryfirst=True)
    def pytest_collect_directory(self, path: Path) -> None:
        if path.name == SUITES_FOLDER:
            self._suite_folders.add(path)

    @pytest.hookimpl(tryfirst=True)  # So that -k and -m apply to these tests too.
    def pytest_collection_modifyitems(self, session: pytest.Session, items: list[pytest.Item]) -> None:
        config = session.config
        asked = paths_among(config, config.args)
        folders = [path for path in asked if path.is_dir()]
        suites = {path for path in self._suites if any(map(path.is_relative_to, asked))}
        suite_folders = {path for path in self._suite_folders if any(map(path.is_relative_to, folders))}
        with_suites = {folder for folder in folders if any(path.is_relative_to(folder) for path in suites)}
        with_suites.discard(config.rootpath)  # It holds much else, such as suites that a project's unit tests use.
        files = (path for tree in suite_folders | with_suites for path in files_under(tree) if path not in suites)
        problems = {path: _why_it_is_missed(path) for path in files}
        uncollected = {path: problem for path, problem in problems.items() if problem and not _is_ignored(config, path)}
        if not (suites or uncollected or config.getoption("judge_base") or _had_suites(config, suite_folders)):
            return
        from judgetests.plugin.items import items_of_missing_suites

        items += items_of_missing_suites(
            session, uncollected, {path.parent for path in suites} | suite_folders, set(folders)
        )


def _why_it_is_missed(path: Path) -> str | None:
    if is_suite(path):
        return (
            f"{short_path(path)} is a suite that pytest did not collect, as happens under 'norecursedirs' (such as "
            "build/), 'collect_ignore' and an --ignore in 'addopts'. Move it, or give pytest its name or an --ignore "
            "for it on the command line."
        )
    return broken_link(path)


def _is_ignored(config: pytest.Config, path: Path) -> bool:
    """Whether the command line leaves it out, which makes the run partial."""
    if comes_from_the_ini(config, "--ignore"):
        return False
    ignored, patterns = (paths_among(config, config.getoption(name) or ()) for name in ("ignore", "ignore_glob"))
    places = [str(place) for place in (path, *path.parents)]
    matches_a_pattern = any(fnmatch(place, str(pattern)) for pattern in patterns for place in places)
    return matches_a_pattern or any(map(path.is_relative_to, ignored))


def _had_suites(config: pytest.Config, suite_folders: set[Path]) -> bool:
    if any(any(folder.glob("**/baselines/*/*.jsonl")) for folder in suite_folders):
        return True
    with suppress(GitError):  # The folder may have nothing to do with judges.
        base = BaseCommit.find(config.rootpath, None) if suite_folders else None
        if base:
            with closing(base):
                changed = (path for path in base.changed_files if path.suffix.lower() in SUFFIXES)
                return any(map(is_suite, filter(None, map(base.version_of, changed))))
    return False
