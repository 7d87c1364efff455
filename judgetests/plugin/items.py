"""Suites as pytest files, and their tests as pytest items."""

from collections.abc import Iterator, Mapping
from pathlib import Path

import pytest

from judgetests.base.errors import DataError
from judgetests.base.redaction import Redactor, redact_message
from judgetests.base.wording import printable, short_path
from judgetests.plugin.old_report import withdraw_for_a_collected_suite
from judgetests.plugin.options import folder_option
from judgetests.plugin.pytest_session import session_of
from judgetests.plugin.recorder import ATTRIBUTE
from judgetests.results.gather import CheckResult
from judgetests.results.records import Status
from judgetests.results.unfinished import PAGE, require_room
from judgetests.run.suite_tests import CheckTest, SuiteTest


class SuiteFile(pytest.File):
    def collect(self) -> Iterator[pytest.Item]:
        return (SuiteItem.from_parent(self, test=test) for test in session_of(self).tests(self.path))


def items_of_missing_suites(
    session: pytest.Session, uncollected: Mapping[Path, str], folders: set[Path], asked_for: set[Path]
) -> list[pytest.Item]:
    tests = session_of(session).tests_of_missing_suites(uncollected, folders, asked_for)
    files = {path: SuiteFile.from_parent(session, path=path) for path in {test.path for test in tests}}
    return [SuiteItem.from_parent(files[test.path], test=test) for test in tests]


def _selected(session: pytest.Session) -> Iterator[SuiteTest]:
    return (item.test for item in session.items if isinstance(item, SuiteItem))


class SuiteItem(pytest.Item):
    def __init__(self, *, parent: pytest.Collector, test: SuiteTest) -> None:
        # Without the full id, --lf on pytest 9.2 takes the brackets for parameters and reruns everything.
        super().__init__(test.name, parent, nodeid=f"{parent.nodeid}::{test.name}")
        withdraw_for_a_collected_suite(self.config)
        self.test, self._line = test, test.record().line
        self._result: CheckResult | None = None
        names = dict(zip(("name", "dataset", "criterion"), filter(None, test.place.evaluation_id[1:]), strict=False))
        judges = test.judges
        kind = {"kind": judges[0].kind} if judges else {}
        self.add_marker(pytest.mark.judge(**kind, **names))
        if any(judge.key_variable for judge in judges):
            self.add_marker(pytest.mark.judge_needs_key)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, self._line - 1, self.name

    def setup(self) -> None:
        """Inference happens here, so that a judge that gives no reply is an error rather than a failure."""
        try:  # Before a judge is paid for a report that could not be written.
            require_room(folder_option(self.config, "judge_report"))
        except DataError as error:
            raise pytest.fail.Exception(str(error), pytrace=False) from None
        self._result = session_of(self).collect(self.test, _selected(self.session))
        if self._result:
            raise pytest.fail.Exception(self._result.check.message, pytrace=False)

    def runtest(self) -> None:
        self._result = session_of(self).decide(self.test)
        self.user_properties += self._result.figures.items()
        record = self._result.check
        if record.status == "xfailed":
            raise pytest.xfail.Exception(record.headline, pytrace=False)
        if record.status == "skipped":
            raise pytest.skip.Exception(record.message)
        if record.is_red:
            page = short_path(folder_option(self.config, "judge_report") / PAGE)
            links = f"\n  {short_path(self.path)}:{record.line}    {page}#{record.section_id}"
            start, _, last_line = record.message.rpartition("\n") if record.command else (record.message, "", "")
            lines = [start + (printable(links) if isinstance(self.test, CheckTest) else ""), last_line]
            raise pytest.fail.Exception("\n".join(filter(None, lines)), pytrace=False)

    def clean_judgetests_output(self, report: pytest.TestReport) -> None:
        """A judge may print a key, or an item's text."""
        if not report.sections:
            return
        limit = self.config.getoption("judge_limit")  # A quick look takes only open items.
        if isinstance(self.test, CheckTest) and self.test.run.evaluation.dataset.sealed and not limit:
            report.sections = [
                (title, "It is left out, as it may tell of sealed items.") for title, _ in report.sections
            ]
        redact = Redactor.for_secrets(*(secret for judge in self.test.judges for secret in judge.key_maker().secrets()))
        report.sections = [(title, printable(redact(redact_message(text)))) for title, text in report.sections]

    def send_to_judgetests_report(self, report: pytest.TestReport) -> None:
        """pytest has the last word, since a mark or another plugin may have skipped the test or failed it."""
        result, self._result = self._result or session_of(self).result(self.test.record()), None
        status: Status = report.outcome
        if report.skipped and result.check.status == "xfailed":  # pytest's own xfail mark would excuse a crash too.
            status = "xfailed"
        elif report.failed and report.when == "setup":
            status = "error"
        check = result.check.model_copy(
            update={"status": status, "message": result.check.message or report.longreprtext}
        )
        setattr(report, ATTRIBUTE, result.model_copy(update={"check": check}).as_json())
