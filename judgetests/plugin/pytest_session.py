"""The session of a pytest process, opened once a suite is found, and the hooks that it needs from then on."""

import json
import os
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TextIO

import pytest

from judgetests.base.storing import write_whole
from judgetests.collect.progress import Progress
from judgetests.gate.guard.reasons import Update
from judgetests.judges.resources import Resources
from judgetests.plugin.options import base_option, folder_option, resume_command
from judgetests.plugin.processes import Processes
from judgetests.run.registry import Registry
from judgetests.run.session import Session, Settings
from judgetests.run.suite_tests import SuiteTest, model_groups

_KEY = pytest.StashKey[Session]()


def session_of(node: pytest.Item | pytest.Collector) -> Session:
    if _KEY not in node.config.stash:
        node.config.stash[_KEY] = _open(node.session)
    return node.config.stash[_KEY]


def _open(tests: pytest.Session) -> Session:
    def registry_for(suite: Path) -> Registry:
        registry = Registry()
        tests.gethookproxy(suite).pytest_judgetests_register(registry=registry)
        return registry

    config, processes = tests.config, Processes.from_config(tests.config)
    update = Update(config.getoption("judge_accept_regression"), config.getoption("judge_accept_all"))
    settings = Settings(
        config.rootpath,
        folder_option(config, "judge_store"),
        registry_for,
        update=update if config.getoption("judge_update_baseline") else None,
        limit=config.getoption("judge_limit"),
        base=base_option(config),
        resume=config.getoption("judge_resume"),
        rationales=config.getoption("judge_rationales"),
        runxfail=config.getoption("runxfail"),
        progress=Progress(_uncaptured_stderr(config), shared=processes.is_worker),
        resume_command=resume_command(config),
        run_id=processes.run_id,
        worker=processes.worker,
    )
    session = Session(settings)
    processes.note("store opened")
    config.add_cleanup(session.close)
    config.pluginmanager.register(
        _ModelOrder(session.reply_cache.loaded, processes.groups_file if processes.is_worker else None)
    )
    config.pluginmanager.register(_UnfinishedWork(session, processes))
    return session


class _ModelOrder:
    """Runs the tests of one model together, so that it is loaded once, and frees it after the last."""

    def __init__(self, loaded: Resources, groups_file: Path | None) -> None:
        """An xdist worker tells the controller's scheduler of the groups in `groups_file`."""
        self._loaded, self._groups_file = loaded, groups_file
        self._groups: dict[pytest.Item, int] = {}

    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        attached = [getattr(item, "test", None) for item in items]
        tests = [test if isinstance(test, SuiteTest) else None for test in attached]
        self._groups = groups = {
            item: group
            for item, test, group in zip(items, tests, model_groups(tests), strict=True)
            if test and test.models
        }
        places = {test: groups.get(test, index) for index, test in enumerate(items)}
        items.sort(key=places.__getitem__)
        if path := self._groups_file:
            with suppress(OSError):  # The tests report a store that cannot be written.
                write_whole(path, json.dumps({test.nodeid: group for test, group in groups.items()}).encode())

    def pytest_runtest_teardown(self, item: pytest.Item, nextitem: pytest.Item | None) -> None:
        group, next_group = self._groups.get(item), self._groups.get(nextitem) if nextitem else None
        if group is None:
            # An ordinary Python test may leave a model for the next, unless that keeps other workers from the GPU.
            if self._loaded.holds_a_device:
                self._loaded.free()
        elif group != next_group:
            self._loaded.free()


@dataclass(eq=False)
class _UnfinishedWork:
    session: Session
    processes: Processes

    @pytest.hookimpl(tryfirst=True)  # Before the controller closes the store.
    def pytest_sessionfinish(self) -> None:
        if self.session.is_unfinished:
            self.processes.note("failed")


def _uncaptured_stderr(config: pytest.Config) -> TextIO | None:
    if config.get_verbosity() < -1:
        return None
    capture: Any = config.pluginmanager.get_plugin("capturemanager")
    with capture.global_and_fixture_disabled() if capture else nullcontext():
        stream = os.fdopen(os.dup(2), "w", encoding="utf-8", errors="replace")
    config.add_cleanup(stream.close)
    return stream
