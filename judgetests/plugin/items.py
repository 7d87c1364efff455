"""Suites as pytest files, and checks as pytest tests."""

import math
from collections.abc import Hashable, Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any, NoReturn, cast

import pytest

from judgetests.errors import JudgetestsError, unexpected
from judgetests.gate.cell_gate import CellGate
from judgetests.gate.measure import Subject
from judgetests.gate.outcome import Outcome
from judgetests.gate.thresholds import limits
from judgetests.judges.base import Judge
from judgetests.plugin.recorder import ATTRIBUTE, folder_option
from judgetests.plugin.workspace import Workspace
from judgetests.report.describe import describe_cell
from judgetests.report.gather import Dispatch
from judgetests.report.records import CellRecord, ChangeRecord, CheckRecord, Place, Row, Status
from judgetests.suite.plan import Check, ThresholdCheck
from judgetests.wording import short_path


class SuiteFile(pytest.File):
    def collect(self) -> Iterator[pytest.Item]:
        workspace = Workspace.of(self.config)
        tests: list[SuiteTest]
        try:
            gates = workspace.gates(self.path, self.ihook)
        except Exception as error:  # An error in collection would stop the other suites.
            problem = str(error) if isinstance(error, JudgetestsError) else f"{self.nodeid}: {unexpected(error)}"
            tests = [BrokenSuite.from_parent(self, name="load", problem=problem)]
        else:
            tests = [
                CheckTest.from_parent(self, name=gate.cell.test_name(check.name), gate=gate, check=check)
                for gate in gates
                for check in gate.cell.checks
            ]
        workspace.plan(self.path, [test.name for test in tests])
        yield from tests


class SuiteTest(pytest.Item):
    def __init__(self, *, name: str, parent: pytest.Collector, line: int = 1, **place: str) -> None:
        # Without the full id, --lf on pytest 9.2 takes the brackets for parameters and reruns everything.
        super().__init__(name, parent, nodeid=f"{parent.nodeid}::{name}")
        self.workspace = Workspace.of(self.config)
        self.place = Place(suite=self.path.stem, file=self.workspace.file_name(self.path), **place)
        self.record = CheckRecord(**self.place.model_dump(), test=name, line=line)
        self.cell_record: CellRecord | None = None

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, self.record.line - 1, self.name

    def amend(self, **changes: Any) -> None:
        self.record = self.record.model_copy(update=changes)

    def fail(self, message: str) -> NoReturn:
        self.amend(message=message)
        raise pytest.fail.Exception(message, pytrace=False) from None

    def send_to_judgetests_report(self, report: pytest.TestReport) -> None:
        status: Status = report.outcome
        if report.skipped and self.record.status == "xfailed":  # pytest's own xfail mark would excuse a crash too.
            status = "xfailed"
        elif report.failed and report.when == "setup":
            status = "error"
        self.amend(status=status, message=self.record.message or report.longreprtext)
        dispatch = Dispatch(
            check=self.record, cell=self.cell_record, plan=self.workspace.unsent_plan(), outages=self.workspace.outages
        )
        setattr(report, ATTRIBUTE, dispatch.model_dump(mode="json"))
        self.cell_record = None


class BrokenSuite(SuiteTest):
    def __init__(self, *, problem: str, **arguments: Any) -> None:
        super().__init__(**arguments)
        self.problem = problem
        self.add_marker(pytest.mark.judge)

    def runtest(self) -> None:
        self.fail(self.problem)


class CheckTest(SuiteTest):
    def __init__(self, *, gate: CellGate, check: Check, **arguments: Any) -> None:
        cell = gate.cell
        super().__init__(line=check.line, judge=cell.judge_name, dataset=cell.dataset_name, **arguments)
        self.gate, self.check = gate, check
        self.add_marker(pytest.mark.judge(kind=cell.judge.kind, name=cell.judge_name, dataset=cell.dataset_name))
        judges = cast(list[Judge], cell.judges)
        if any(judge.key_variable for judge in judges):
            self.add_marker(pytest.mark.judge_needs_key)
        self.shares: set[Hashable] = {judge.model_key or (self.path, id(judge)) for judge in judges}
        """Tests with any of these in common run together."""
        if isinstance(check, ThresholdCheck):
            asked = asdict(Subject.of(check.metric, check.threshold, check.threshold.slice))
            self.amend(min=check.threshold.min, max=check.threshold.max)
            self.amend(limits=limits(check.threshold), row=Row(**self.place.model_dump(), **asked))

    def setup(self) -> None:
        """Inference happens here, so that a judge that gives no reply is an error rather than a failure."""
        try:
            selected = [t.check for t in self.session.items if isinstance(t, CheckTest) and t.gate is self.gate]
            self.gate.prepare(self.check, selected)
        except JudgetestsError as error:
            self.fail(str(error))

    def runtest(self) -> None:
        try:
            outcome = self.gate.run(self.check)
        except JudgetestsError as error:
            self.fail(str(error))
        finally:
            self._describe_new_readings()
        self._keep(outcome)
        if outcome.result == "met" and self.check.xfail:
            self.fail(self._message(outcome, "The judge is declared to fail this. Take it off its 'xfail' list."))
        elif outcome.result == "missed" and self.check.xfail and not self.config.getoption("runxfail"):
            self.amend(status="xfailed")
            raise pytest.xfail.Exception(outcome.headline, pytrace=False)
        elif outcome.result != "met":
            self.fail(self._message(outcome))

    def _describe_new_readings(self) -> None:
        trial = self.gate.trial
        if len(trial.readings) > self.workspace.described.get(self.place.cell, 0):
            self.workspace.described[self.place.cell] = len(trial.readings)
            self.cell_record = describe_cell(self.gate, self.place, self.workspace.extras).model_copy(
                update=asdict(trial.take_work())
            )

    def _keep(self, outcome: Outcome) -> None:
        self.amend(message="\n  ".join([outcome.headline, *outcome.details]))
        self.amend(changes=[ChangeRecord(**asdict(change)) for change in outcome.changes])
        if outcome.result == "met":
            self.amend(note=outcome.note)
        if outcome.measurement:
            self.amend(row=Row(**self.place.model_dump(), **asdict(outcome.measurement)))
        for name, value in outcome.figures.items():
            if not math.isnan(value):  # xdist cannot send NumPy's floats.
                self.user_properties.append((name, value if isinstance(value, int) else float(value)))

    def _message(self, outcome: Outcome, *more: str) -> str:
        page = short_path(folder_option(self.config, "judge_report") / "index.html")
        links = f"{short_path(self.path)}:{self.check.line}    {page}#{self.place.anchor}"
        return "\n  ".join([f"{self.name}: {outcome.headline}", *outcome.details, *more, links])
