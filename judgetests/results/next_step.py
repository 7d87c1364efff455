"""What to do after a partial run, to get a verdict on the merge."""

import shlex
from collections.abc import Iterable
from pathlib import PurePosixPath

from judgetests.results.records import NextStep, Results
from judgetests.suite.evaluation import DICT_SUFFIX


def next_step(results: Results) -> NextStep | None:
    """pytest records a step that suits its own flags. Shards and `evaluate` get one from the plan alone."""
    if results.next_step or not results.partial:
        return results.next_step
    if any(file.endswith(DICT_SUFFIX) for file in results.plan.tests):
        return NextStep(advice="For a verdict, call evaluate again with no limit.")
    command = shlex.join(["pytest", *paths_of_a_full_run(results)])
    return NextStep(advice=f"{advice_to_run_all(results)}, from the project's root:", command=command)


def advice_to_run_all(results: Results) -> str:
    is_skipped = not results.plan.limit and any(check.status == "skipped" for check in results.checks)
    return f"For a verdict, {'remove what skips tests and ' if is_skipped else ''}run every test on every item"


def paths_of_a_full_run(results: Results) -> list[str]:
    """The suites' folders, relative to the root. It is empty if no test ran, as then the plan is not known."""
    removed = results.plan.tests.keys() - results.plan.contents.keys()
    files = map(PurePosixPath, results.plan.tests if results.checks else ())
    # The root may hold any other tests, so its suites are named one by one. A removed suite has no file to name.
    return _outermost(file if len(file.parts) == 1 and str(file) not in removed else file.parent for file in files)


def _outermost(paths: Iterable[PurePosixPath]) -> list[str]:
    distinct = set(paths)
    return sorted(str(path) for path in distinct if ".." in path.parts or distinct.isdisjoint(path.parents))
