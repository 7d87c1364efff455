"""Collects what tests send on their reports and, in the controlling process alone, writes the run's report."""

import os
import re
from collections.abc import Generator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, cast

import pytest

from judgetests.base.errors import DataError
from judgetests.base.git import describe_commit
from judgetests.plugin.garbage import Garbage
from judgetests.plugin.options import (
    comes_from_the_ini,
    folder_option,
    is_on_the_command_line,
    resume_command,
    runs_no_test,
)
from judgetests.results import unfinished

if TYPE_CHECKING:
    from judgetests.results.records import Results
    from judgetests.session import Session

ATTRIBUTE = "judgetests"
"""The attribute of a test report that carries a CheckResult. xdist passes it on."""


class Recorder:
    NAME = "judgetests-recorder"

    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._worker_input: dict[str, Any] | None = getattr(config, "workerinput", None)
        self.run_id: str = self._worker_input[self.NAME] if self._worker_input else os.urandom(16).hex()
        self._events: set[str] = set()
        self._other_failures: dict[str, None] = {}
        self._sent: list[dict[str, Any]] = []
        self._results: Results | None = None
        self._write_error: DataError | None = None
        self._kept = 0
        self.session: Session | None = None

    @staticmethod
    def of(config: pytest.Config) -> "Recorder":
        return cast(Recorder, config.pluginmanager.get_plugin(Recorder.NAME))

    @property
    def is_worker(self) -> bool:
        return self._worker_input is not None

    @property
    def worker(self) -> int | None:
        return int(re.sub(r"\D", "", self._worker_input["workerid"]) or 0) if self._worker_input else None

    @property
    def groups_file(self) -> Path:
        return folder_option(self._config, "judge_store") / "locks" / f"groups-{self.run_id}.json"

    def note(self, event: Literal["store opened", "suite collected", "failed"]) -> None:
        if event == "suite collected" and event not in self._events and not runs_no_test(self._config.option):
            unfinished.withdraw(folder_option(self._config, "judge_report"))
        self._events.add(event)
        getattr(self._config, "workeroutput", {})[self.NAME] = sorted(self._events)

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput[self.NAME] = self.run_id

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        self._events.update(getattr(node, "workeroutput", {}).get(self.NAME, ()))

    @pytest.hookimpl(optionalhook=True, wrapper=True)
    def pytest_xdist_make_scheduler(self, log: Any) -> Generator[None, Any, Any]:
        from judgetests.plugin.scheduling import GroupScheduling

        chosen = yield
        is_default = type(chosen) is GroupScheduling.__base__
        return GroupScheduling(self._config, log, self.groups_file) if is_default else chosen

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            self._other_failures[report.nodeid] = None

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if result := getattr(report, ATTRIBUTE, None):
            self._sent.append(result)
            Garbage.of(self._config).expect_suites()  # Under xdist, this process collects none itself.
        elif report.failed:
            self._other_failures[report.nodeid] = None

    @pytest.hookimpl(optionalhook=True)
    def pytest_handlecrashitem(self) -> None:
        self.note("failed")

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if self.session and self.session.is_unfinished:
            self.note("failed")
        if self.is_worker or self._config.getoption("judge_plan"):
            return
        if "store opened" in self._events:
            self._close_store(session)
        if self._is_quietly_limited:
            session.exitstatus = session.exitstatus or pytest.ExitCode.TESTS_FAILED
        # A run that got to no test writes a report too, or an earlier "may merge" would stand.
        if self._sent or ("suite collected" in self._events and not runs_no_test(self._config.option)):
            self._write_report(session)

    def _close_store(self, session: pytest.Session) -> None:
        from judgetests.collect.store import Store

        with suppress(OSError):
            self.groups_file.unlink()
        stopped = (
            session.exitstatus in (pytest.ExitCode.INTERRUPTED, pytest.ExitCode.INTERNAL_ERROR) or session.shouldfail
        )
        errored = "failed" in self._events or any(sent["check"]["status"] == "error" for sent in self._sent)
        store = Store(folder_option(self._config, "judge_store"), self.run_id)
        self._kept = store.end_run(finished=not (stopped or errored))

    def _write_report(self, session: pytest.Session) -> None:
        from judgetests.report.write import write_report
        from judgetests.results.gather import CheckResult, gather

        sent = [*map(CheckResult.model_validate, self._sent)]
        commit = describe_commit(self._config.rootpath)
        self._results = gather(sent, list(self._other_failures), commit=commit)
        try:
            write_report(self._results, folder_option(self._config, "judge_report"))
        except DataError as error:
            self._write_error = error
        if self._write_error or not self._results.passed or self._is_quietly_partial:
            session.exitstatus = session.exitstatus or pytest.ExitCode.TESTS_FAILED

    @property
    def _is_quietly_partial(self) -> bool:
        """Whether tests that were asked for by their path were left out by the ini file."""
        config, left_out = self._config, self._results.not_run if self._results else []
        is_named = config.args_source == pytest.Config.ArgsSource.ARGS
        return (
            is_named and any("::" in name for name in left_out) and comes_from_the_ini(config, "-k", "-m", "--deselect")
        )

    @property
    def _is_quietly_limited(self) -> bool:
        """Whether a suite was opened under a limit that the project's own files set, as a pull request could."""
        config = self._config
        is_limited = config.getoption("judge_limit") and "store opened" in self._events
        return bool(is_limited) and not (is_on_the_command_line(config, "--judge-limit") or runs_no_test(config.option))

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        self._summarise(terminalreporter)
        if self._is_quietly_limited:
            terminalreporter.line("A run fails unless its --judge-limit is given on the command line.", red=True)

    def _summarise(self, terminalreporter: pytest.TerminalReporter) -> None:
        if (results := self._results) is None:
            return
        from judgetests.base.wording import count, printable, short_path
        from judgetests.report import table

        terminalreporter.section("judgetests")
        header, *lines = table.lines(results)
        terminalreporter.line(header, bold=True)
        for check, line in zip(results.checks, lines, strict=True):
            terminalreporter.line(printable(line), red=check.is_red, yellow=check.status == "xfailed")
        if notes := [*table.notes(results), *table.accepted(results)]:
            terminalreporter.line("\n" + printable("\n".join(notes)))
        if self._write_error:
            terminalreporter.line(f"\n{self._write_error}\nSo there is no verdict on the merge.", red=True)
            return
        terminalreporter.line(f"\n{table.verdict(results)}", bold=True)
        terminalreporter.line(table.occasion(results))
        if self._is_quietly_partial:
            terminalreporter.line("'addopts' leaves tests out. To do that, select them on the command line.", red=True)
        if self._config.getoption("judge_accept_regression") and not table.accepted(results):
            terminalreporter.line(
                "The reason was not recorded. If the change is already committed, name its base with --judge-base."
            )
        if self._kept:
            kept = count(self._kept, "reply is", "replies are")
            terminalreporter.line(
                f"{kept} kept. If the judges are unchanged, go on with: {resume_command(self._config)}"
            )
        terminalreporter.line(f"Report: {short_path(folder_option(self._config, 'judge_report') / unfinished.PAGE)}")
