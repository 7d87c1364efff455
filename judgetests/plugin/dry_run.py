"""--judge-plan: the requests that the selected tests would make, in place of the tests."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import groupby

import pytest

from judgetests.base.errors import JudgetestsError
from judgetests.base.wording import aligned, money, printable
from judgetests.checks.rule import Rule
from judgetests.collect.cost_estimate import CostEstimate, CostEstimator
from judgetests.evaluation_run import EvaluationRun
from judgetests.plugin.items import SuiteItem
from judgetests.plugin.pytest_session import session_of
from judgetests.suite_tests import BrokenSuite, CheckTest

_HEADER = ("Judge", "To make", "Stored", "Shared", "Input tokens", "Output tokens", "Cost")


def print_plan(session: pytest.Session) -> None:
    tests = [item.test for item in session.items if isinstance(item, SuiteItem)]
    selected = defaultdict[EvaluationRun, list[Rule]](list)
    for test in tests:
        if isinstance(test, CheckTest):
            selected[test.run].append(test.run.rule(test.check))
    problems = [test.problem for test in tests if isinstance(test, BrokenSuite)]
    estimator, estimates = CostEstimator(session_of(session).store), list[CostEstimate]()
    # One call serves all of a judge's criteria.
    for _, criteria in groupby(
        selected, lambda run: (run.evaluation.suite_path, run.evaluation.judge_name, run.evaluation.dataset_name)
    ):
        runs = list(criteria)
        try:
            readings = dict.fromkeys(name for run in runs for name in run.readings_for(selected[run]))
            estimates += estimator.of(runs[0].collector, list(readings))
        except JudgetestsError as error:
            problems.append(str(error))
    if not selected and not problems:
        problems.append("No test of a suite is selected.")
    rows = [_cells(estimate.title, [estimate]) for estimate in estimates]
    lines = ["", *aligned([_HEADER, *rows, _cells("Total", estimates)]), *problems]
    if any(estimate.usage for estimate in estimates):
        lines.append("Input tokens are a rule of thumb. Output runs from one token a reply to max_new_tokens.")
    if any(estimate.usage and not estimate.cost for estimate in estimates):
        lines.append("The total cost leaves out the judges that have no 'prices'.")
    for line in [*lines, "This is a plan: no judge was asked, and nothing was tested."]:
        session.config.get_terminal_writer().line(printable(line))
    session.testsfailed += len(problems)


def _cells(title: str, estimates: Sequence[CostEstimate]) -> tuple[str, ...]:
    counts = (sum(getattr(estimate, name) for estimate in estimates) for name in ("to_make", "stored", "shared"))
    usages = [estimate.usage for estimate in estimates if estimate.usage]
    costs = [estimate.cost for estimate in estimates if estimate.cost]
    return (
        title,
        *(f"{amount:,}" for amount in counts),
        f"{sum(least.input for least, _ in usages):,}" if usages else "",
        " to ".join(f"{sum(usage.output for usage in end):,}" for end in zip(*usages, strict=True)),
        " to ".join(money(sum(end)) for end in zip(*costs, strict=True)),
    )
