"""The session of a pytest process, opened once a suite is found."""

import os
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TextIO

import pytest

from judgetests.collect.progress import Progress
from judgetests.gate.guard.reasons import Update
from judgetests.plugin.model_order import ModelOrder
from judgetests.plugin.options import base_option, folder_option, resume_command
from judgetests.plugin.processes import Processes
from judgetests.run.registry import Registry
from judgetests.run.session import Session, Settings

_KEY = pytest.StashKey[Session]()


def session_of(node: pytest.Item | pytest.Collector) -> Session:
    if _KEY not in node.config.stash:
        node.config.stash[_KEY] = _open(node.session)
    return node.config.stash[_KEY]


def _open(tests: pytest.Session) -> Session:
    def registry_for(suite: Path) -> Registry:
        tests.gethookproxy(suite).pytest_judgetests_register(registry=(registry := Registry()))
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
        ModelOrder(session.reply_cache.loaded, processes.groups_file if processes.is_worker else None)
    )
    config.pluginmanager.register(_UnfinishedWork(session, processes))
    return session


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
