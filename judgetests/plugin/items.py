"""Suites as pytest files, and checks as pytest tests."""

import math
from collections.abc import Hashable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any, NoReturn, cast

import pytest

from judgetests.base.errors import JudgetestsError, unexpected
from judgetests.base.git import GitError
from judgetests.base.redaction import redact_message
from judgetests.base.wording import printable, short_path
from judgetests.checks.cell_gate import CellGate
from judgetests.checks.guard import Guard
from judgetests.checks.outcome import Outcome
from judgetests.checks.thresholds import limits
from judgetests.judges.base import Judge
from judgetests.measure.measurer import Subject
from judgetests.plugin.options import folder_option
from judgetests.plugin.recorder import ATTRIBUTE
from judgetests.plugin.workspace import Workspace
from judgetests.results.describe import describe_evaluation
from judgetests.results.gather import CheckResult
from judgetests.results.records import (
    GUARD,
    AcceptedRecord,
    ChangeRecord,
    CheckRecord,
    EvaluationRecord,
    Place,
    Row,
    Status,
)
from judgetests.suite.detect import is_suite
from judgetests.suite.evaluation import Check, ThresholdCheck


class SuiteFile(pytest.File):
    def collect(self) -> Iterator[pytest.Item]:
        workspace = Workspace.of(self.config)
        tests: list[SuiteTest]
        try:
            gates = workspace.gates(self.path, self.ihook)
            removed = workspace.history.folder(self.path.parent).removed
            # A regression test sees to its own guard.
            guards = [gate.guard for gate in gates if not gate.evaluation.regression] + removed
        except Exception as error:  # An error in collection would stop the other suites.
            problem = str(error) if isinstance(error, JudgetestsError) else f"{self.nodeid}: {unexpected(error)}"
            tests = [BrokenSuite.from_parent(self, name="load", problem=problem)]
        else:
            tests = [
                CheckTest.from_parent(self, name=gate.evaluation.test_name(check.name), gate=gate, check=check)
                for gate in gates
                for check in gate.evaluation.checks
            ]
            tests += self.guard_tests(guards)
        workspace.plan(self.path, [test.name for test in tests])
        yield from tests

    def guard_tests(self, guards: Iterable[Guard]) -> list["SuiteTest"]:
        return [
            GuardTest.from_parent(self, name=f"{GUARD}[{guard.path.stem}]", guard=guard)
            for guard in guards
            if guard.today.suite_path == self.path and guard.has_news
        ]


def tests_of_missing_suites(
    session: pytest.Session, uncollected: Mapping[Path, str], folders: set[Path], asked_for: set[Path]
) -> list[pytest.Item]:
    """For each suite that was not collected, and each that is gone from `folders` or since the base."""
    workspace, tests = Workspace.of(session.config), dict[Path, list[SuiteTest]]()
    removed: list[Guard] = []
    with suppress(GitError):  # Each suite reports a base that cannot be read.
        folders = folders | workspace.history.folders_that_lost_a_suite(asked_for)
        removed = [guard for folder in sorted(folders) for guard in workspace.history.folder(folder).removed]
    for path in dict.fromkeys(guard.today.suite_path for guard in removed):
        if not is_suite(path) and (own := SuiteFile.from_parent(session, path=path).guard_tests(removed)):
            tests[path] = own
    for path, problem in sorted(uncollected.items()):
        broken = BrokenSuite.from_parent(SuiteFile.from_parent(session, path=path), name="load", problem=problem)
        tests.setdefault(path, []).append(broken)
    for path, own in tests.items():
        workspace.plan(path, [test.name for test in own])
    return [test for own in tests.values() for test in own]


class SuiteTest(pytest.Item):
    def __init__(self, *, name: str, parent: pytest.Collector, line: int = 1, **place: str) -> None:
        # Without the full id, --lf on pytest 9.2 takes the brackets for parameters and reruns everything.
        super().__init__(name, parent, nodeid=f"{parent.nodeid}::{name}")
        self.workspace = Workspace.of(self.config)
        self.place = Place(suite=self.path.stem, file=self.workspace.file_name(self.path), **place)
        self.record = CheckRecord(**self.place.model_dump(), test=name, line=line)
        self.cell_record: EvaluationRecord | None = None

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, self.record.line - 1, self.name

    def clean_judgetests_output(self, report: pytest.TestReport) -> None:
        """A judge may print a key, or an item's text."""
        report.sections = [(title, printable(redact_message(text))) for title, text in report.sections]

    def amend(self, **changes: Any) -> None:
        self.record = self.record.model_copy(update=changes)

    def fail(self, message: str) -> NoReturn:
        self.amend(message=printable(message))
        raise pytest.fail.Exception(self.record.message, pytrace=False) from None

    def keep(self, outcome: Outcome) -> None:
        self.amend(message=printable("\n  ".join(outcome.lines)))
        self.amend(accepted=[AcceptedRecord(**asdict(one)) for one in outcome.accepted])
        if outcome.result == "met":
            self.amend(note=outcome.note)

    def send_to_judgetests_report(self, report: pytest.TestReport) -> None:
        status: Status = report.outcome
        if report.skipped and self.record.status == "xfailed":  # pytest's own xfail mark would excuse a crash too.
            status = "xfailed"
        elif report.failed and report.when == "setup":
            status = "error"
        self.amend(status=status, message=self.record.message or report.longreprtext)
        dispatch = CheckResult(
            check=self.record,
            evaluation=self.cell_record,
            plan=self.workspace.unsent_plan(),
            outages=self.workspace.outages,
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


class GuardTest(SuiteTest):
    """There is one only where something was weakened, or has been accepted since the base."""

    def __init__(self, *, guard: Guard, **arguments: Any) -> None:
        judge, dataset = guard.today.judge, guard.today.dataset
        super().__init__(judge=judge, dataset=dataset, **arguments)
        self.guard = guard
        self.add_marker(pytest.mark.judge(name=judge, dataset=dataset))

    def runtest(self) -> None:
        update = self.workspace.update
        try:
            outcome = self.guard.check(updating=bool(update), reason=update.accepting if update else None)
        except JudgetestsError as error:
            self.fail(str(error))
        self.keep(outcome)
        if outcome.result != "met":
            self.fail(f"{self.name}: {self.record.message}")


class CheckTest(SuiteTest):
    def __init__(self, *, gate: CellGate, check: Check, **arguments: Any) -> None:
        evaluation = gate.evaluation
        super().__init__(line=check.line, judge=evaluation.judge_name, dataset=evaluation.dataset_name, **arguments)
        self.gate, self.check = gate, check
        self.add_marker(
            pytest.mark.judge(kind=evaluation.judge.kind, name=evaluation.judge_name, dataset=evaluation.dataset_name)
        )
        judges = cast(list[Judge], evaluation.judges)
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
        self.keep(outcome)
        if outcome.result == "met" and self.check.xfail:
            self.fail(self._message(outcome, "The judge is declared to fail this. Take it off its 'xfail' list."))
        elif outcome.result == "missed" and self.check.xfail and not self.config.getoption("runxfail"):
            self.amend(status="xfailed")
            raise pytest.xfail.Exception(self.record.headline, pytrace=False)
        elif outcome.result != "met":
            self.fail(self._message(outcome))

    def _describe_new_readings(self) -> None:
        trial = self.gate.trial
        if len(trial.readings) > self.workspace.described.get(self.place.evaluation_id, 0):
            self.workspace.described[self.place.evaluation_id] = len(trial.readings)
            self.cell_record = describe_evaluation(self.gate, self.place, self.workspace.extras).model_copy(
                update=asdict(trial.take_work())
            )

    def keep(self, outcome: Outcome) -> None:
        super().keep(outcome)
        self.amend(proves_nothing=outcome.result == "met" and self.gate.proves_nothing(self.check))
        self.amend(changes=[ChangeRecord(**asdict(change)) for change in outcome.changes])
        if outcome.measurement:
            self.amend(row=Row(**self.place.model_dump(), **asdict(outcome.measurement)))
        for name, value in outcome.figures.items():
            if not math.isnan(value):  # xdist cannot send NumPy's floats.
                self.user_properties.append((name, value if isinstance(value, int) else float(value)))

    def _message(self, outcome: Outcome, *more: str) -> str:
        page = short_path(folder_option(self.config, "judge_report") / "index.html")
        links = f"{short_path(self.path)}:{self.check.line}    {page}#{self.place.anchor}"
        return "\n  ".join([f"{self.name}: {self.record.message}", *more, links])
