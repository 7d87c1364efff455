"""`judgetests.evaluate`: suites from Python, in a script or a notebook."""

import os
import sys
from collections.abc import Collection, Iterator, Mapping, Sequence
from numbers import Integral
from pathlib import Path
from typing import Any

from pydantic import PrivateAttr

from judgetests.base.errors import SuiteError
from judgetests.base.git import describe_commit
from judgetests.base.running_loop import StopIfInterrupted, outside_any_loop
from judgetests.base.wording import excerpt, short_path
from judgetests.collect.progress import Progress
from judgetests.gate.guard.reasons import Update
from judgetests.report import terminal
from judgetests.report.page import render_for_notebook
from judgetests.report.write import write_report
from judgetests.results import records
from judgetests.results.gather import CheckResult, gather
from judgetests.run.project import Project
from judgetests.run.session import Session
from judgetests.run.suite_tests import SuiteTest, model_groups
from judgetests.suite.detect import SUITES_FOLDER, broken_link, files_under, is_suite, require_suite
from judgetests.suite.document import Document
from judgetests.suite.evaluation import DICT_SUFFIX

_SKIPPED_FOLDERS = {"build", "dist", "venv"}

Suite = str | os.PathLike[str]


class Results(records.Results):
    """What `evaluate` gives. Its fields are those of results.json."""

    _report_folder: Path = PrivateAttr(Path("reports"))

    @property
    def rows(self) -> list[dict[str, Any]]:
        """One for each measured metric, as in results.json. `pandas.DataFrame(results.rows)` makes a table."""
        return [row.model_dump(mode="json") for row in self.results]

    def write(self, folder: Suite | None = None) -> None:
        """Writes index.html, summary.md and results.json, by default where pytest would."""
        write_report(self, Path(folder or self._report_folder))

    def text(self, *, verbose: bool = False) -> str:
        """What `print(results)` shows. With `verbose`, every check and note, as under `pytest -v`."""
        return terminal.render_text(self, verbose=verbose, how_to_see_all="print(results.text(verbose=True))")

    def __repr__(self) -> str:
        return self.text()

    __str__ = __repr__

    def _repr_html_(self) -> str:
        return render_for_notebook(self)


def evaluate(
    suite: Suite | Sequence[Suite] | Mapping[str, Any],
    *,
    name: str = "inline",
    store: Suite | None = None,
    limit: int | None = None,
    update_baseline: bool = False,
    accept_regression: str | None = None,
    accept_all: bool = False,
    base: str | None = None,
    resume: bool = False,
    rationales: bool = False,
    progress: bool = True,
) -> Results:
    """Runs the tests that pytest would, on a suite's file, a folder, a list of those, or a suite's keys as a dict.

    In a dict, a dataset's `rows` and a judge's `function` may be objects. Its paths are relative to the current
    folder, and `name` names it in the results and under baselines/. The other options are pytest's `--judge-` flags.

    >>> import judgetests
    >>> rows = [{"id": n, "candidate": "word " * n, "gold": n} for n in (1, 2, 3, 4, 5)]
    >>> def count_words(request):
    ...     return len(request["candidate"].split())
    >>> results = judgetests.evaluate(
    ...     {
    ...         "task": "score",
    ...         "datasets": {"answers": {"rows": rows}},
    ...         "judges": {"counter": {"kind": "python", "function": count_words}},
    ...         "thresholds": {"kappa": {"min": 0.8}},
    ...     }
    ... )
    >>> results.passed
    True
    >>> [(row["metric"], row["value"]) for row in results.rows if row["status"]]
    [('kappa', 1.0), ('invalid_rate', 0.0)]
    """
    if accept_regression is not None and not (accept_regression.strip() and update_baseline):
        raise ValueError("accept_regression needs a reason, and update_baseline=True")
    if accept_all and accept_regression is None:
        raise ValueError("accept_all needs a reason in accept_regression")
    if limit is not None and (isinstance(limit, bool) or not isinstance(limit, Integral) or limit < 1):
        raise ValueError(f"limit must be a whole number of items, 1 or more, not {excerpt(limit)}")
    if limit and update_baseline:
        raise ValueError("a baseline needs every item, so update_baseline=True takes no limit")
    given = (
        [name + DICT_SUFFIX]
        if isinstance(suite, Mapping)
        else [suite]
        if isinstance(suite, str | os.PathLike)
        else suite
    )
    if not isinstance(given, Collection) or not all(isinstance(path, str | os.PathLike) for path in given):
        raise TypeError(f"expected a path, a list of paths or one dict, not {excerpt(suite)}")
    paths = [Path(os.path.normpath(Path(path).expanduser().absolute())) for path in given]
    project = Project.around([paths[0].parent] if isinstance(suite, Mapping) else paths or [Path.cwd()])

    def run_tests(stop_if_interrupted: StopIfInterrupted) -> list[CheckResult]:
        session_context = project.session(
            store=Path(store) if store else None,
            update=Update(accept_regression, accept_all) if update_baseline else None,
            limit=limit and int(limit),
            base=base or project.base,
            resume=resume,
            rationales=rationales,
            progress=Progress(sys.stderr if progress else None),
            stop_if_interrupted=stop_if_interrupted,
            resume_command="evaluate(..., resume=True)",
        )
        with session_context as session:
            tests = (
                session.tests(Document(paths[0], _expand_shorthand(suite)))
                if isinstance(suite, Mapping)
                else _tests(session, paths)
            )
            groups = model_groups(tests)
            in_order = [tests[index] for index in sorted(range(len(tests)), key=groups.__getitem__)]
            return [session.collect(test, tests) or session.decide(test) for test in in_order]

    sent = outside_any_loop(run_tests)
    results = Results.model_construct(**dict(gather(sent, commit=describe_commit(project.root))))
    results._report_folder = project.folder("report")
    return results


def _tests(session: Session, paths: Sequence[Path]) -> list[SuiteTest]:
    folders = {path for path in paths if path.is_dir()}
    for path in paths:
        if path not in folders:
            require_suite(path)
    files = dict.fromkeys(file for path in paths for file in (_collected_under(path) if path in folders else [path]))
    suites = list(filter(is_suite, files))
    tests = [test for suite in suites for test in session.tests(suite)]
    problems = {file: broken_link(file) for file in files}
    links = {file: problem for file, problem in problems.items() if problem}
    tests += session.tests_of_missing_suites(links, folders | {suite.parent for suite in suites}, folders)
    if not tests:
        raise SuiteError(f"there is no suite in {', '.join(map(short_path, paths)) or 'an empty list'}")
    return tests


def _collected_under(folder: Path) -> Iterator[Path]:
    """The files in a folder. Like pytest, this skips hidden folders and environments, but never inside suites/."""
    for file in files_under(folder):
        above = file.relative_to(folder.parent).parent.parts
        outside = above[1 : above.index(SUITES_FOLDER) if SUITES_FOLDER in above else None]
        if not any(part.startswith(".") or part in _SKIPPED_FOLDERS for part in outside):
            yield file


def _expand_shorthand(suite: Mapping[str, Any]) -> dict[str, Any]:
    """Expands the shorthand in which rows alone stand for a dataset, and a function alone for a judge."""
    expanded, datasets, judges = dict(suite), suite.get("datasets"), suite.get("judges")
    if isinstance(datasets, Mapping):
        expanded["datasets"] = {
            name: dataset if isinstance(dataset, Mapping) else {"rows": dataset} for name, dataset in datasets.items()
        }
    if isinstance(judges, Mapping):
        expanded["judges"] = {
            name: {"kind": "python", "function": judge} if callable(judge) else judge for name, judge in judges.items()
        }
    return expanded
