"""Which of a suite's judges to ship: the cheapest that is shown to be within a margin of the best."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from operator import attrgetter

import numpy as np

from judgetests.base.errors import DataError
from judgetests.base.grouping import grouped
from judgetests.base.wording import number, some
from judgetests.evidence.expense import Expense
from judgetests.measure.changes import ComparedMetric
from judgetests.report.choosing import ranking
from judgetests.report.choosing.entries import Entry
from judgetests.stats.best import behind_the_best
from judgetests.tasks.observations import Observations

Group = Sequence[Entry]
"""The judges of one dataset and criterion."""


@dataclass(frozen=True)
class Choice:
    title: str
    rows: Sequence[Sequence[str]]
    judge: str | None
    sentences: Sequence[str]


@dataclass
class _Candidate:
    judge: str
    expense: Expense
    objection: str | None
    """Why it can neither be shipped nor count as the best."""
    gaps: list[float] = field(default_factory=list)
    """How far it is behind the best, for each metric, dataset and criterion."""
    bounds: dict[str, float] = field(default_factory=dict)
    """The upper confidence bound on each of those gaps."""

    @property
    def gap(self) -> float:
        return round(max(self.gaps, default=0.0), ranking.TIE_DECIMALS)

    @property
    def bound(self) -> float:
        return max(self.bounds.values(), default=0.0)

    @property
    def cost_order(self) -> tuple[float, ...]:
        """A key that sorts by cost and then by quality. Judges with no known cost come last, by latency."""
        cost, seconds = self.expense.cost, self.expense.seconds
        if cost is None:
            return math.inf, math.inf if seconds is None else seconds, self.gap
        return float(f"{cost:.12g}"), self.gap, self.bound


def choices(groups: Sequence[Group], asked_for: Sequence[str] | None, margin: float) -> Iterator[Choice]:
    """Makes a `Choice` for each suite that has several judges."""
    for suite_groups in grouped(groups, lambda group: group[0].file).values():
        if len({entry.judge for group in suite_groups for entry in group}) > 1:
            yield _choice(suite_groups, asked_for, margin)


def _choice(groups: Sequence[Group], asked_for: Sequence[str] | None, margin: float) -> Choice:
    first = groups[0][0]
    names = [ranking.deciding_metrics(group, asked_for) for group in groups]
    if not any(names):
        raise DataError(f"the judges of {first.file} have no gated metric in common. Give one with --metric.")
    _require_a_real_margin(groups, names, margin)
    candidates = _candidates(groups, names)
    eligible = {candidate.judge: candidate for candidate in candidates if not candidate.objection}
    for group, group_names in zip(groups, names, strict=True) if len(eligible) > 1 else ():
        rivals = [entry for entry in group if entry.judge in eligible]
        for name in group_names:
            for entry, gap, bound in zip(rivals, *_gaps_to_best(rivals, name), strict=True):
                eligible[entry.judge].gaps.append(gap)
                label = f"{name} on {entry.subject}" if len(groups) > 1 else name
                eligible[entry.judge].bounds[label] = bound
    if first.is_a_quick_look:
        judge, sentences = None, ["A quick look names no judge to ship. Run the suite without --judge-limit."]
    else:
        judge, sentences = _decision(list(eligible.values()), margin)
    if 1 < len(eligible) < len(candidates):
        sentences.append("A judge that is ruled out does not count as the best.")
    header = "Judge", *ranking.EXPENSE_HEADER, "Behind the best", "At most", f"Within {margin:g}"
    metrics = some(list(dict.fromkeys(name for group_names in names for name in group_names)))
    where = ", on the sealed items" if all(group[0].is_sealed for group in groups) else ""
    title = f"{first.suite}: from the cheapest, against the best in {metrics}{where}"
    return Choice(title, [header, *(_row(candidate, margin) for candidate in candidates)], judge, sentences)


def _require_a_real_margin(groups: Sequence[Group], names: Sequence[Sequence[str]], margin: float) -> None:
    """Refuses a margin so wide that every judge is within it."""
    ranges = {
        name: group[0].metric(name).bounds_on(group[0].seen.scale)
        for group, group_names in zip(groups, names, strict=True)
        for name in group_names
    }
    if all(margin >= high - low for low, high in ranges.values()):
        name, (low, high) = next(iter(ranges.items()))
        raise DataError(
            f"{name} runs from {low:g} to {high:g}, so any judge is within {margin:g} of the best. "
            "Give --cheapest-within in the metric's own units, such as 0.03 for three points."
        )


def _candidates(groups: Sequence[Group], names: Sequence[Sequence[str]]) -> list[_Candidate]:
    entries, objections = defaultdict[str, list[Entry]](list), dict[str, str]()
    judges = dict.fromkeys(entry.judge for group in groups for entry in group)
    for group, group_names in zip(groups, names, strict=True):
        place = f" on {group[0].subject}" if len(groups) > 1 else ""
        for entry in group:
            entries[entry.judge].append(entry)
            if entry.unmet:
                objections.setdefault(entry.judge, f"it does not meet {some(entry.unmet, 3)}{place}")
        for name in group_names:
            for entry in group:
                if not set(entry.metric(name).needs) <= entry.seen.readings.keys():
                    objections.setdefault(entry.judge, f"{name} was not measured{place}")
            rivals = [entry for entry in group if entry.judge not in objections]
            for entry, statistic in zip(rivals, ranking.statistics(rivals, name) if rivals else (), strict=True):
                if statistic.reason:
                    objections.setdefault(entry.judge, f"{name} is undefined{place}")
        for judge in judges.keys() - {entry.judge for entry in group}:
            objections.setdefault(judge, f"it has no verdicts{place}. --dataset picks one dataset")
    for judge, judge_entries in entries.items():
        findings = {entry.is_shown_to_work for entry in judge_entries}
        if False in findings and True not in findings:
            objections.setdefault(judge, "none of its checks shows that it works")
    candidates = (_Candidate(judge, _mean_expense(entries[judge]), objections.get(judge)) for judge in judges)
    return sorted(candidates, key=attrgetter("cost_order"))


def _mean_expense(entries: Sequence[Entry]) -> Expense:
    """A judge's mean expense over the items of all datasets. One call serves every criterion, so each counts once."""
    datasets = {entry.dataset: entry for entry in entries}.values()

    def mean(key: str) -> float | None:
        amounts = [getattr(entry.expense, key) for entry in datasets]
        return None if None in amounts else float(np.average(amounts, weights=[len(entry.seen) for entry in datasets]))

    return Expense(cost=mean("cost"), seconds=mean("seconds"), batched=any(entry.expense.batched for entry in datasets))


def _gaps_to_best(rivals: Group, name: str) -> tuple[list[float], list[float]]:
    """Gives how far each rival is behind the best in a metric, and the upper bound on that."""
    compared, seen = ranking.compared_metric(rivals, name), rivals[0].seen
    gaps, bounds = behind_the_best(
        ranking.statistics(rivals, name),
        compared.metric.badness,
        seen.cluster_codes,
        partial(_cost_of_a_cluster, compared, seen),
    )
    return gaps.tolist(), bounds.tolist()


def _cost_of_a_cluster(compared: ComparedMetric, seen: Observations) -> float:
    return compared.drop_from_one_item(seen, seed=0) * len(seen) / compared.clusters(seen)


def _decision(eligible: Sequence[_Candidate], margin: float) -> tuple[str | None, list[str]]:
    """Gives the judge to ship, if there is one, and the sentences that say why."""
    within = f"within {margin:g} of the best"
    if not eligible:
        return None, ["There is no judge to ship: each is ruled out."]
    if len(eligible) == 1:
        return eligible[0].judge, [f"Ship {eligible[0].judge}: every other judge is ruled out."]
    close_enough = [candidate for candidate in eligible if candidate.bound <= margin]
    if close_enough:
        return _cheapest(sorted(close_enough, key=attrgetter("cost_order")), within)
    leader = min(eligible, key=attrgetter("gap", "cost_order"))
    if leader.gap > margin:
        advice = "Say which matters with --metric, --dataset or --criterion."
        return None, [f"There is no judge to ship: none is {within} in everything. {advice}"]
    return None, [
        f"There is no judge to ship: these items do not show that any is {within}. {leader.judge} has the best "
        f"figures. Add items, or widen the margin."
    ]


def _cheapest(close_enough: Sequence[_Candidate], within: str) -> tuple[str | None, list[str]]:
    first, *others = close_enough
    if not others:
        return first.judge, [f"Ship {first.judge}: it is the only judge that is shown to be {within}."]
    if first.expense.cost is not None:
        unpriced = [candidate.judge for candidate in others if candidate.expense.cost is None]
        if not unpriced:
            return first.judge, [f"Ship {first.judge}: it is the cheapest judge that is shown to be {within}."]
        return first.judge, [
            f"Ship {first.judge}: it is the cheapest judge with a known cost that is shown to be {within}.",
            f"Shown to be so too, at an unknown cost: {some(unpriced)}.",
        ]
    if all(candidate.expense.seconds is not None for candidate in close_enough):
        return first.judge, [
            f"Ship {first.judge}: it is the quickest judge that is shown to be {within}. Their costs are unknown."
        ]
    names = some([candidate.judge for candidate in close_enough])
    return None, [f"The cheapest cannot be named, as no cost is known. Shown to be {within}: {names}."]


def _row(candidate: _Candidate, margin: float) -> tuple[str, ...]:
    start = candidate.judge, *ranking.expense_cells(candidate.expense)
    if candidate.objection:
        return *start, "", "", f"ruled out: {candidate.objection}"
    bound, bounds = candidate.bound, candidate.bounds
    weakest = f", in {max(bounds, key=bounds.__getitem__)}" if len(bounds) > 1 else ""
    figures = number(candidate.gap, 3), number(bound, 3) if math.isfinite(bound) else "unknown"
    return *start, *figures, "shown" if bound <= margin else f"not shown{weakest}"
