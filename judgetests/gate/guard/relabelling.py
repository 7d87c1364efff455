"""Labels that changed since the base, where no baseline can say whether they follow a changed verdict."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

import numpy as np

from judgetests.base.errors import DataError
from judgetests.base.wording import count, some
from judgetests.data.datasets import gold_by_id
from judgetests.gate.guard.loosening import Weakening
from judgetests.gate.guard.recorded import Recorded
from judgetests.gate.thresholds import check_threshold
from judgetests.measure.measurer import Measurer
from judgetests.suite.declared import Declared
from judgetests.tasks.task import Task


def former_gold(recorded: Recorded, task: Task) -> dict[str, float]:
    """The base's label of each item that has another today."""

    def gold_of(one: Declared) -> dict[str, float]:
        assert one.items
        return gold_by_id(one.items, one.golds, one.criterion_number, task, one.gold_values)

    if not (former := recorded.at_base.other_items):
        return {}
    with suppress(DataError):  # The tests report today's file, and another scale needs a reason of its own.
        then, now = gold_of(former), gold_of(recorded.today)
        return {key: gold for key, gold in sorted(then.items()) if abs(now.get(key, gold) - gold) > 1e-9}
    return {}


def passing_only_by(former: Mapping[str, float], measurer: Measurer) -> list[Weakening]:
    """Where a threshold is met on today's labels, and would be missed on the `former` ones."""
    if not former:
        return []
    evaluation, seen = measurer.evaluation, measurer.evidence.seen
    gold = np.array([*map(former.get, seen.ids.tolist(), seen.gold.tolist())])
    as_before = Measurer(
        evaluation, replace(measurer.evidence, seen=replace(seen, gold=gold)), measurer.stored_calibration
    )
    rescued = [
        check.name
        for check in evaluation.thresholds
        if not check.xfail
        and check_threshold(check, measurer).result == "met"
        and check_threshold(check, as_before).result == "missed"
    ]
    relabelled = f"{count(len(former), 'item was', 'items were')} relabelled ({some(list(former))})"
    return [Weakening("gold", f"{relabelled}, and without that {some(rescued)} would fail")] if rescued else []
