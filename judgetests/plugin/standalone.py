"""Loads a suite for the command line, with the conftest files and ini keys that pytest would give it."""

import contextlib
import io
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

import pytest

from judgetests.base.errors import JudgetestsError, SuiteError
from judgetests.base.wording import short_path
from judgetests.checks.cell_gate import CellGate
from judgetests.plugin.options import folder_option
from judgetests.plugin.workspace import Workspace
from judgetests.registry import Registry
from judgetests.suite.detect import is_suite

T = TypeVar("T")

_QUIETLY = ("--capture=no", "--quiet", "--assert=plain")


@dataclass(frozen=True)
class OpenSuite:
    file_name: str
    """As results.json has it."""
    gates: Sequence[CellGate]
    report_folder: Path
    store_folder: Path


def with_suite(path: Path, flags: Sequence[str], use: Callable[[OpenSuite], T], *, may_infer: bool = False) -> T:
    if not is_suite(path):
        raise SuiteError(f"{short_path(path)}: {'not a suite' if path.exists() else 'there is no such file'}")
    borrower, printed = _Borrower(path.absolute(), use, may_infer), io.StringIO()
    with contextlib.redirect_stdout(printed):
        pytest.main([str(path), "--collect-only", *_QUIETLY, *flags], plugins=[borrower])
    if borrower.error:
        raise borrower.error
    if not borrower.results:
        raise SuiteError(f"{short_path(path)}: pytest did not get through it\n{printed.getvalue()}")
    return borrower.results[0]


def local_registry() -> Registry:
    """With what the installed plugins and this folder's conftest.py add."""
    registry, printed = Registry(), io.StringIO()

    class Registrar:
        @pytest.hookimpl(tryfirst=True)
        def pytest_collection(self, session: pytest.Session) -> bool:
            session.config.hook.pytest_judgetests_register(registry=registry)
            return True

    with contextlib.redirect_stdout(printed):
        status = pytest.main([".", "--collect-only", *_QUIETLY], plugins=[Registrar()])
    if status != pytest.ExitCode.NO_TESTS_COLLECTED:
        raise SuiteError(f"pytest could not load this folder's plugins\n{printed.getvalue()}")
    return registry


class _Borrower(Generic[T]):
    def __init__(self, path: Path, use: Callable[[OpenSuite], T], may_infer: bool) -> None:
        self._path, self._use, self._may_infer = path, use, may_infer
        self.results: list[T] = []
        self.error: JudgetestsError | None = None

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        workspace = Workspace.of(session.config)
        if not self._may_infer:
            workspace.forbid_inference()
        workspace.resume_with("this command again, with --judge-resume")
        try:
            gates = workspace.gates(self._path, session.gethookproxy(self._path))
            folders = (folder_option(session.config, name) for name in ("judge_report", "judge_store"))
            self.results.append(self._use(OpenSuite(workspace.file_name(self._path), gates, *folders)))
        except JudgetestsError as error:
            self.error = error
