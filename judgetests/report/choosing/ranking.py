"""The judges of one dataset from best to worst, with what an item costs."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from judgetests.base.wording import money, number, some
from judgetests.evidence.expense import Expense
from judgetests.measure.changes import ComparedMetric
from judgetests.report.choosing.entries import Entry, gated_in_all
from judgetests.stats.statistic import Statistic
from judgetests.tasks.rater_metrics import ADVANTAGE, WIN_RATE

EXPENSE_HEADER = ("Cost of 1,000 items", "Latency")
TIE_DECIMALS = 9
"""Figures that agree to this many decimals are equal."""


def deciding_metrics(group: Sequence[Entry], asked_for: Sequence[str] | None) -> list[str]:
    """The metrics to rank by: by default the gated ones that read gold, as a constant judge is the most robust."""
    first = group[0]
    gated = [name for name in gated_in_all(group) if not first.metrics[name].counts_invalid]
    # The win rate moves in steps and has no interval. The paper ranks by the advantage too.
    gated = list(dict.fromkeys(ADVANTAGE.name if name == WIN_RATE.name else name for name in gated))
    return list(first.by_class(asked_for or [name for name in gated if first.metrics[name].reads_gold] or gated))


def compared_metric(group: Sequence[Entry], name: str) -> ComparedMetric:
    """The metric, measured on the readings that all of the judges have."""
    metric = group[0].metric(name)
    shared = [
        perturbation
        for perturbation in group[0].seen.perturbations
        if all(perturbation in entry.seen.readings for entry in group)
    ]
    return ComparedMetric(metric, metric.readings(shared))


def statistics(group: Sequence[Entry], name: str) -> list[Statistic]:
    compared = compared_metric(group, name)
    return [compared.metric.statistic(entry.seen.only(compared.readings)) for entry in group]


def rows(group: Sequence[Entry], names: Sequence[str]) -> Iterator[tuple[str, ...]]:
    """A header, and a row for each judge, ranked by the first metric. Judges that tie share a rank."""
    values = np.array([[statistic.value for statistic in statistics(group, name)] for name in names]).T
    badness = group[0].metric(names[0]).badness(values[:, 0])
    badness = np.nan_to_num(badness, nan=math.inf, posinf=math.inf).round(TIE_DECIMALS)
    yield "Rank", "Judge", *names, *EXPENSE_HEADER, "Thresholds"
    for position in np.argsort(badness, kind="stable").tolist():
        entry, rank = group[position], 1 + np.count_nonzero(badness < badness[position])
        standing = f"not met: {some(entry.unmet, 3)}" if entry.unmet else "met"
        figures = (number(value, 3) for value in values[position])
        yield str(rank), entry.judge, *figures, *expense_cells(entry.expense), standing


def expense_cells(expense: Expense) -> tuple[str, str]:
    cost = "unknown" if expense.cost is None else money(1000 * expense.cost)
    if expense.seconds is None:
        return cost, "unknown"
    milliseconds = 1000 * expense.seconds
    latency = f"{milliseconds:,.{0 if milliseconds >= 10 else 3}f} ms"
    return cost, f"{latency} in batches" if expense.batched else latency


def remarks(entries: Sequence[Entry]) -> list[str]:
    if all(entry.expense.cost is not None for entry in entries):
        return []
    return [
        "A cost is known only for an endpoint with 'prices', whose server counts tokens. "
        "Replies and results from before judgetests kept costs have none."
    ]
