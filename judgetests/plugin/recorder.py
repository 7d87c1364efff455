"""Collects the results that tests attach to their reports. Every pytest run registers this."""

from typing import Any

import pytest

from judgetests.plugin.options import runs_no_test
from judgetests.plugin.processes import Processes

ATTRIBUTE = "judgetests"
"""The attribute of a test report that carries a CheckResult. xdist passes it on."""


class Recorder:
    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._other_failures: dict[str, None] = {}
        self._check_results: list[dict[str, Any]] = []

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            self._other_failures[report.nodeid] = None

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if result := getattr(report, ATTRIBUTE, None):
            self._check_results.append(result)
        elif report.failed:
            self._other_failures[report.nodeid] = None

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        """The controlling process alone ends the run."""
        config, processes = self._config, Processes.from_config(self._config)
        if processes.is_worker or config.getoption("judge_plan"):
            return
        # A run that got to no test writes a report too, or an earlier "may merge" would stand.
        has_a_report = self._check_results or (processes.saw("suite collected") and not runs_no_test(config.option))
        if not (has_a_report or processes.saw("store opened")):
            return
        from judgetests.plugin.ending import Ending

        ending = Ending(session)
        if has_a_report:
            ending.write_report(self._check_results, list(self._other_failures))
        if processes.saw("store opened"):
            ending.close_store(errored=any(result["check"]["status"] == "error" for result in self._check_results))
        if ending.fails_the_run:
            session.exitstatus = session.exitstatus or pytest.ExitCode.TESTS_FAILED
        config.pluginmanager.register(ending)
