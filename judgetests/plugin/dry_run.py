"""--judge-plan: the requests that the selected tests would make, in place of the tests."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain, groupby

import pytest

from judgetests.base.errors import JudgetestsError
from judgetests.base.wording import aligned, money, printable
from judgetests.collect.collector import Collector
from judgetests.collect.cost_estimate import CostEstimate, CostEstimator
from judgetests.evidence.replies import Usage
from judgetests.gate.guard.rule import GuardRule
from judgetests.gate.rule import Rule
from judgetests.plugin.items import SuiteItem
from judgetests.plugin.pytest_session import session_of
from judgetests.run.evaluation_run import EvaluationRun
from judgetests.run.suite_tests import BrokenSuite, CheckTest
from judgetests.tasks.reading_names import ANCHOR

_HEADER = ("Judge", "To make", "Stored", "Shared", "Input tokens", "Output tokens", "Cost")


@dataclass(frozen=True)
class _PlannedJudge:
    """A judge on a dataset, with the readings to take."""

    title: str
    collector: Collector
    readings: list[str]
    on_other_items: Sequence[tuple[Collector, Sequence[str]]]

    def estimates(self, estimator: CostEstimator) -> list[CostEstimate]:
        estimates = list(estimator.estimates(self.collector, self.readings))
        others = chain.from_iterable(estimator.estimates(collector, names) for collector, names in self.on_other_items)
        # Most of their requests are also those of the dataset's items, which are counted already.
        return [*estimates, *(replace(estimate, stored=0, shared=0) for estimate in others)]


def print_plan(session: pytest.Session) -> None:
    tests = [item.test for item in session.items if isinstance(item, SuiteItem)]
    selected = defaultdict[EvaluationRun, list[Rule]](list)
    for test in tests:
        if isinstance(test, CheckTest):
            selected[test.run].append(test.run.rule(test.check))
    problems = [test.problem for test in tests if isinstance(test, BrokenSuite)]
    store, needed, possible = session_of(session).store, list[_PlannedJudge](), list[_PlannedJudge]()
    least_estimator, at_least = CostEstimator(store), list[list[CostEstimate]]()
    # One call serves all of a judge's criteria.
    for (suite, judge, dataset), criteria in groupby(
        selected, lambda run: (run.evaluation.suite_path, run.evaluation.judge_name, run.evaluation.dataset_name)
    ):
        runs = list(criteria)
        try:
            readings = dict.fromkeys(name for run in runs for name in run.readings_for(selected[run]))
            further = dict.fromkeys(
                name for run in runs for rule in selected[run] for name in rule.may_need(run.measurer)
            )
            guarded = (run for run in runs if any(isinstance(rule, GuardRule) for rule in selected[run]))
            others = [(other, [ANCHOR, *names]) for run in guarded for other, names in run.other_readings()]
            planned = _PlannedJudge(f"{suite.stem} [{judge}-{dataset}]", runs[0].collector, list(readings), others)
            at_least.append(planned.estimates(least_estimator))
        except JudgetestsError as error:
            problems.append(str(error))
        else:
            needed.append(planned)
            possible.append(replace(planned, readings=list(readings | further)))
    at_most = at_least
    if possible != needed:  # Otherwise every prompt would be written a second time, for the same figures.
        most_estimator = CostEstimator(store)
        at_most = [planned.estimates(most_estimator) for planned in possible]
    if not selected and not problems:
        problems.append("No test of a suite is selected.")
    rows = [_cells(planned.title, least, most) for planned, least, most in zip(needed, at_least, at_most, strict=True)]
    estimates = list(chain(*at_least))
    lines = ["", *aligned([_HEADER, *rows, _cells("Total", estimates, list(chain(*at_most)))]), *problems]
    if at_least != at_most:
        lines.append("The most is with every repeat, which a run takes only while its regression test is in doubt.")
    if any(estimate.usage for estimate in estimates):
        lines.append("Input tokens are a rule of thumb. Output runs from one token a reply to max_new_tokens.")
    tokens = Usage.total(estimate.usage[0] for estimate in estimates if estimate.usage)
    if tokens and tokens.cache_write:
        lines.append(
            f"Of the input tokens, {tokens.cache_write:,} would be written to the server's cache and {tokens.cached:,} "
            "read from it. The highest cost is with none read."
        )
    if any(estimate.usage and not estimate.cost for estimate in estimates):
        lines.append("The total cost leaves out the judges that have no 'prices'.")
    for planned, least in zip(needed, at_least, strict=True):
        if times := max(estimate.fewer_image_reads or 0 for estimate in least):
            lines.append(
                f"{planned.title} reads its images {times:.1f} times as often as if they came first, where prefixes "
                "are cached. Start the template of that judge, or of its members, with the images. For the default "
                "prompt, write 'prompt: frames_first'. Verdicts may change."
            )
    for line in [*lines, "This is a plan: no judge was asked, and nothing was tested."]:
        session.config.get_terminal_writer().line(printable(line))
    session.testsfailed += len(problems)


def _cells(title: str, least: Sequence[CostEstimate], most: Sequence[CostEstimate]) -> tuple[str, ...]:
    ends = zip(_totals(least, longest=False), _totals(most, longest=True), strict=True)
    return title, *(low if low == high else f"{low} to {high}" for low, high in ends)


def _totals(estimates: Sequence[CostEstimate], *, longest: bool) -> list[str]:
    counts = (sum(getattr(estimate, name) for estimate in estimates) for name in ("to_make", "stored", "shared"))
    usages = [estimate.usage[longest] for estimate in estimates if estimate.usage]
    costs = [estimate.cost[longest] for estimate in estimates if estimate.cost]
    return [
        *(f"{amount:,}" for amount in counts),
        f"{sum(usage.input for usage in usages):,}" if usages else "",
        f"{sum(usage.output for usage in usages):,}" if usages else "",
        money(sum(costs)) if costs else "",
    ]
