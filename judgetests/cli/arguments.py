"""What several commands share: their arguments, and how they open a suite."""

import argparse
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from judgetests.collect.progress import Progress
from judgetests.collect.reply_cache import ReplyCache
from judgetests.run.evaluation_run import EvaluationRun, pick_run
from judgetests.run.project import Project
from judgetests.run.registry import Registry
from judgetests.suite.detect import require_suite


@dataclass(frozen=True)
class OpenSuite:
    file_name: str
    """As results.json has it."""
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
    """For a command that opens a suite."""
    for folder in ("store", "report"):
        parser.add_argument(f"--judge-{folder}", metavar="DIR", help="as for pytest")


def add_judging_flags(parser: argparse.ArgumentParser) -> None:
    """For a command that asks a suite's judge."""
    for part in ("judge", "dataset", "criterion"):
        parser.add_argument(f"--{part}", help=f"which {part}, if the suite has several")
    add_folder_flags(parser)
    parser.add_argument("--judge-resume", action="store_true", help="as for pytest")


@contextmanager
def open_suite(
    path: Path, arguments: argparse.Namespace, *, may_infer: bool = False, quiet: bool = False
) -> Iterator[OpenSuite]:
    """With the conftest files and ini keys that pytest would give it. What users' code prints goes to stderr."""
    with open_suites([path], arguments, may_infer=may_infer, quiet=quiet) as suites:
        yield next(suites)


@contextmanager
def open_suites(
    paths: Sequence[Path], arguments: argparse.Namespace, *, may_infer: bool = False, quiet: bool = False
) -> Iterator[Iterator[OpenSuite]]:
    """Those of one folder. They share a session, which reads what is on record for the folder only once."""
    for path in paths:
        require_suite(path)
    paths, flags = [Path(os.path.abspath(path)) for path in paths], vars(arguments)  # noqa: PTH100
    project = Project.around(paths)
    opened = project.session(
        store=flags.get("judge_store"),
        may_infer=may_infer,
        resume=bool(flags.get("judge_resume")),
        resume_command="this command again, with --judge-resume",
        progress=Progress(None if quiet else sys.stderr),
    )
    with redirect_stdout(sys.stderr), opened as session:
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
    """With what the installed plugins and this folder's conftest.py add."""
    project = Project.around([Path.cwd()])
    with redirect_stdout(sys.stderr), project.plugins() as imports:
        return project.registry(Path.cwd(), imports)


def positive(kind: Callable[[str], float]) -> Callable[[str], float]:
    def positive_number(text: str) -> float:
        if not (value := kind(text)) > 0:
            raise ValueError(text)
        return value

    return positive_number
