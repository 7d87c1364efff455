"""What several commands share: their arguments, and how they open a suite."""

import argparse
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TypeVar

from judgetests.base.errors import SuiteError
from judgetests.base.wording import nearest
from judgetests.collect.progress import Progress
from judgetests.collect.reply_cache import ReplyCache
from judgetests.run.evaluation_run import EvaluationRun, pick_run
from judgetests.run.project import Project
from judgetests.run.registry import Registry
from judgetests.suite.detect import require_suite

T = TypeVar("T")


@dataclass(frozen=True)
class OpenSuite:
    file_name: str
    """The suite file's name as results.json has it."""
    runs: Sequence[EvaluationRun]
    report_folder: Path
    reply_cache: ReplyCache
    registry: Callable[[], Registry]

    @property
    def store_folder(self) -> Path:
        return self.reply_cache.store.folder

    def pick(self, arguments: argparse.Namespace, criterion: str | None = None) -> EvaluationRun:
        return pick_run(self.runs, arguments.judge, arguments.dataset, criterion)


def add_folder_flags(parser: argparse.ArgumentParser) -> None:
    """Adds --judge-store and --judge-report, for a command that opens a suite."""
    for folder in ("store", "report"):
        parser.add_argument(f"--judge-{folder}", metavar="DIR", help="as for pytest")


def add_judging_flags(parser: argparse.ArgumentParser) -> None:
    """Adds the flags of a command that asks a suite's judge."""
    for part in ("judge", "dataset", "criterion"):
        parser.add_argument(f"--{part}", help=f"which {part}, if the suite has several")
    add_folder_flags(parser)
    parser.add_argument("--judge-resume", action="store_true", help="as for pytest")


@contextmanager
def open_suite(
    path: Path, arguments: argparse.Namespace, *, may_infer: bool = False, quiet: bool = False
) -> Iterator[OpenSuite]:
    """Opens a suite with the conftest files and ini keys that pytest would use. Users' code prints to stderr."""
    with open_suites([path], arguments, may_infer=may_infer, quiet=quiet) as suites:
        yield next(suites)


@contextmanager
def open_suites(
    paths: Sequence[Path], arguments: argparse.Namespace, *, may_infer: bool = False, quiet: bool = False
) -> Iterator[Iterator[OpenSuite]]:
    """Opens the suites of one folder. They share a session, so the folder's records are read only once."""
    for path in paths:
        require_suite(path)
    paths, flags = [Path(os.path.abspath(path)) for path in paths], vars(arguments)  # noqa: PTH100
    project = Project.around(paths)
    session_context = project.session(
        store=flags.get("judge_store"),
        may_infer=may_infer,
        resume=bool(flags.get("judge_resume")),
        resume_command="this command again, with --judge-resume",
        progress=Progress(None if quiet else sys.stderr),
    )
    with redirect_stdout(sys.stderr), session_context as session:
        report_folder = project.folder("report", flags.get("judge_report"))
        yield (
            OpenSuite(
                session.file_name(path),
                session.evaluations(path),
                report_folder,
                session.reply_cache,
                partial(session.settings.registry_for, path),
            )
            for path in paths
        )


def local_registry() -> Registry:
    """The registry, with what the installed plugins and the current folder's conftest.py add."""
    project = Project.around([Path.cwd()])
    with redirect_stdout(sys.stderr), project.plugins() as imports:
        return project.registry(Path.cwd(), imports)


def select_by_name(noun: str, name: str | None, things: Iterable[T], name_of: Callable[[T], str | None]) -> list[T]:
    """Keeps the things with the name that a flag such as --judge gave, or all of them if it gave none."""
    things = list(things)
    if not name:
        return things
    if found := [thing for thing in things if name_of(thing) == name]:
        return found
    raise SuiteError(f"there is no {noun} '{name}'. {nearest(name, set(filter(None, map(name_of, things))))}")


def positive(kind: Callable[[str], float]) -> Callable[[str], float]:
    """An argparse type that takes only numbers above 0."""

    def positive_number(text: str) -> float:
        value = kind(text)
        if not value > 0:
            raise ValueError(text)
        return value

    return positive_number
