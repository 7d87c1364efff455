"""--judge-plan: the requests that the selected tests would make, in place of the tests."""

from collections import defaultdict
from collections.abc import Sequence

import pytest

from judgetests.errors import JudgetestsError
from judgetests.gate.cell_gate import CellGate
from judgetests.plugin.items import BrokenSuite, CheckTest
from judgetests.plugin.workspace import Workspace
from judgetests.run.forecast import Forecast, Forecaster
from judgetests.suite.plan import Check
from judgetests.wording import aligned, money, printable

_HEADER = ("Judge", "To make", "Stored", "Shared", "Input tokens", "Output tokens", "Cost")


def print_plan(session: pytest.Session) -> None:
    selected: dict[CellGate, list[Check]] = defaultdict(list)
    for test in session.items:
        if isinstance(test, CheckTest):
            selected[test.gate].append(test.check)
    problems = [test.problem for test in session.items if isinstance(test, BrokenSuite)]
    forecaster, forecasts = Forecaster(Workspace.of(session.config).store), list[Forecast]()
    for gate, checks in selected.items():
        try:
            forecasts += forecaster.of(gate.trial, gate.readings_for(checks))
        except JudgetestsError as error:
            problems.append(str(error))
    if not selected and not problems:
        problems.append("No test of a suite is selected.")
    rows = [_cells(forecast.title, [forecast]) for forecast in forecasts]
    lines = ["", *aligned([_HEADER, *rows, _cells("Total", forecasts)]), *problems]
    if any(forecast.usage for forecast in forecasts):
        lines.append("Input tokens are a rule of thumb. Output runs from one token a reply to max_new_tokens.")
    if any(forecast.usage and not forecast.cost for forecast in forecasts):
        lines.append("The total cost leaves out the judges that have no 'prices'.")
    for line in [*lines, "This is a plan: no judge was asked, and nothing was tested."]:
        session.config.get_terminal_writer().line(printable(line))
    session.testsfailed += len(problems)


def _cells(title: str, forecasts: Sequence[Forecast]) -> tuple[str, ...]:
    counts = (sum(getattr(forecast, name) for forecast in forecasts) for name in ("to_make", "stored", "shared"))
    usages = [forecast.usage for forecast in forecasts if forecast.usage]
    costs = [forecast.cost for forecast in forecasts if forecast.cost]
    return (
        title,
        *(f"{amount:,}" for amount in counts),
        f"{sum(least.input for least, _ in usages):,}" if usages else "",
        " to ".join(f"{sum(usage.output for usage in end):,}" for end in zip(*usages, strict=True)),
        " to ".join(money(sum(end)) for end in zip(*costs, strict=True)),
    )
