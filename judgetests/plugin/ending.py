"""The end of a run of suites: closes the store, writes the report and says how it went."""

import os
import shlex
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import pytest

from judgetests.base.errors import DataError
from judgetests.base.git import describe_commit
from judgetests.base.wording import count, short_path
from judgetests.collect.store import Store
from judgetests.plugin.options import (
    comes_from_the_ini,
    folder_option,
    is_on_every_run,
    is_on_the_command_line,
    paths_among,
    resume_command,
    runs_no_test,
)
from judgetests.plugin.processes import Processes
from judgetests.report import terminal
from judgetests.report.terminal import Line
from judgetests.report.write import write_report
from judgetests.results.gather import CheckResult, gather
from judgetests.results.next_step import advice_to_run_all, paths_of_a_full_run
from judgetests.results.records import NextStep, Results
from judgetests.results.unfinished import PAGE, TO_RESUME

_CUT_SHORT = (pytest.ExitCode.INTERRUPTED, pytest.ExitCode.INTERNAL_ERROR)
_FLAGS_THAT_SELECT = ("-k", "-m", "--deselect", "--ignore", "--lf", "--last-failed", "--judge-limit")
_FLAGS_TO_KEEP = {
    "inifilename": "--config-file",
    "rootdir": "--rootdir",
    "judge_report": "--judge-report",
    "judge_store": "--judge-store",
    "judge_base": "--judge-base",
}


class Ending:
    def __init__(self, session: pytest.Session) -> None:
        self._session, self._config = session, session.config
        self._processes = Processes.from_config(session.config)
        self._results: Results | None = None
        self._write_error: DataError | None = None
        self._replies_kept = 0

    def close_store(self, *, errored: bool) -> None:
        with suppress(OSError):
            self._processes.groups_file.unlink()
        stopped = self._session.exitstatus in _CUT_SHORT or self._session.shouldfail
        store = Store(folder_option(self._config, "judge_store"), self._processes.run_id)
        self._replies_kept = store.end_run(
            finished=not (stopped or errored or self._processes.saw("failed")),
            partial=self._results is not None and self._results.partial,
        )

    def write_report(self, check_results: Sequence[dict[str, Any]], other_failures: Sequence[str]) -> None:
        commit = describe_commit(self._config.rootpath)
        self._results = gather([*map(CheckResult.model_validate, check_results)], other_failures, commit=commit)
        if self._results.partial:
            self._results = self._results.model_copy(update={"next_step": self._next_step(self._results)})
        try:
            write_report(self._results, folder_option(self._config, "judge_report"))
        except DataError as error:
            self._write_error = error

    def _next_step(self, results: Results) -> NextStep:
        config, session = self._config, self._session
        # Under xdist, -x ends a run as an interrupt does, and the same flags would stop it again.
        has_given_up = session.shouldstop or 0 < (config.getoption("maxfail") or 0) <= session.testsfailed
        if (session.exitstatus in _CUT_SHORT and not has_given_up) or self._processes.saw("failed"):
            return NextStep(advice=TO_RESUME, command=resume_command(config))
        paths = [config.rootpath / path for path in paths_of_a_full_run(results)]
        paths = paths or [path if path.is_dir() else path.parent for path in paths_among(config, config.args)]
        words = ["pytest", *dict.fromkeys(os.path.relpath(path, config.invocation_params.dir) for path in paths)]
        words += [
            f"{flag}={config.getoption(name)}"
            for name, flag in _FLAGS_TO_KEEP.items()
            if config.getoption(name) and not is_on_every_run(config, flag)
        ]
        for name, flag in (("plugins", "-p"), ("override_ini", "-o")):
            if is_on_the_command_line(config, flag):
                words += [word for value in config.getoption(name) or () for word in (flag, value)]
        advice = f"{advice_to_run_all(results)}:"
        if is_on_every_run(config, *_FLAGS_THAT_SELECT):
            advice = f"If a flag in 'addopts' or PYTEST_ADDOPTS left tests or items out, remove it. {advice}"
        return NextStep(advice=advice, command=shlex.join(words))

    @property
    def fails_the_run(self) -> bool:
        has_failed = self._results is not None and not self._results.passed
        return bool(has_failed or self._write_error or self._addopts_left_tests_out or self._addopts_set_a_limit)

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        lines: list[Line] = []
        if self._results is not None:
            terminalreporter.section("judgetests")
            lines += self._summary(self._results)
        if self._addopts_set_a_limit:
            lines.append(Line("A run fails unless its --judge-limit is given on the command line.", "red"))
        for line in lines:
            terminalreporter.line(line.text, bold=line.bold, **({line.colour: True} if line.colour else {}))

    def _summary(self, results: Results) -> Iterator[Line]:
        config = self._config
        if self._write_error:
            yield from terminal.findings(results)
            yield Line(f"{self._write_error}\nSo there is no verdict on the merge.", "red")
            return
        yield from terminal.summary_lines(results, verbose=config.get_verbosity() > 0)
        if self._addopts_left_tests_out:
            yield Line("'addopts' leaves tests out. To do that, select them on the command line.", "red")
        has_a_reason = any(accepted.reason for check in results.checks for accepted in check.accepted)
        if config.getoption("judge_accept_regression") and results.passed and not has_a_reason:
            advice = "If the change is already committed, name its base with --judge-base."
            yield Line(f"The reason was not recorded. {advice}")
        if self._replies_kept:
            kept = count(self._replies_kept, "reply is", "replies are")
            yield Line(f"{kept} kept. If the judges are unchanged, go on with: {resume_command(config)}")
        yield Line(f"Report: {short_path(folder_option(config, 'judge_report') / PAGE)}")

    @property
    def _addopts_left_tests_out(self) -> bool:
        """Whether tests that were asked for by their path were left out by the ini file."""
        config, left_out = self._config, self._results.not_run if self._results else []
        is_named = config.args_source == pytest.Config.ArgsSource.ARGS
        return (
            is_named and any("::" in name for name in left_out) and comes_from_the_ini(config, "-k", "-m", "--deselect")
        )

    @property
    def _addopts_set_a_limit(self) -> bool:
        """Whether a suite was opened under a limit that the project's own files set, as a pull request could."""
        config = self._config
        is_limited = config.getoption("judge_limit") and self._processes.saw("store opened")
        return bool(is_limited) and not (is_on_the_command_line(config, "--judge-limit") or runs_no_test(config.option))
