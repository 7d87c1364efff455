"""Compares scored items that compete, such as the plans for one scene, and the systems that wrote them."""

from dataclasses import dataclass

import numpy as np

from judgetests.base.grouping import grouped
from judgetests.results.records import EvaluationRecord
from judgetests.stats.arrays import significant
from judgetests.stats.codes import dense_codes, rows_by_code
from judgetests.tasks.observations import Observations

MOST_RIVALS, MOST_SYSTEMS = 32, 100


@dataclass(frozen=True)
class Rivalry:
    """How one item stands among the items that it competes with."""

    key: str
    size: int
    name: str
    best: bool
    """Whether gold puts the item first."""
    picked: bool
    """Whether the judge puts the item first."""


@dataclass(frozen=True)
class System:
    name: str
    items: int
    gold: float
    gold_rank: int
    judged: float
    judged_rank: int


def rivalries(evaluation: EvaluationRecord, seen: Observations) -> dict[int, Rivalry]:
    """Gives a `Rivalry` for each item that has rivals, by the item's position."""
    groups = grouped(range(len(evaluation.rivalries)), lambda row: evaluation.rivalries[row])
    by_row, names = {}, seen.ids if seen.systems is None else seen.systems
    for key, rows in groups.items():
        if not 1 < len(rows) <= MOST_RIVALS:
            continue
        best, picked = seen.gold[rows].max(), seen.anchor[rows].max()  # An invalid reply leaves no pick.
        for row in rows:
            is_best, is_picked = bool(seen.gold[row] == best), bool(seen.anchor[row] == picked)
            by_row[row] = Rivalry(key, len(rows), str(names[row]), is_best, is_picked)
    return by_row


def systems(seen: Observations) -> list[System]:
    """Gives each system's means over its items that have a valid reply, in the order of gold's ranking."""
    if seen.systems is None or not seen.scale.numeric:
        return []
    valid = seen.valid()
    names = seen.systems[valid]
    if not 1 < len(np.unique(names)) <= MOST_SYSTEMS:
        return []
    members = rows_by_code(dense_codes(names))
    gold, judged = (
        significant(np.array([scores[rows].mean() for rows in members]), 12)
        for scores in (seen.gold[valid], seen.anchor[valid])
    )
    ranked = [
        System(
            str(names[rows[0]]),
            len(rows),
            mean_gold,
            int((gold > mean_gold).sum()) + 1,
            mean_judged,
            int((judged > mean_judged).sum()) + 1,
        )
        for rows, mean_gold, mean_judged in zip(members, gold.tolist(), judged.tolist(), strict=True)
    ]
    return sorted(ranked, key=lambda system: system.gold_rank)
