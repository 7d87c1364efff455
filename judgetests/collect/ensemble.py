"""Collects from an ensemble, through its members' own collectors."""

import math
from collections.abc import Iterator, Mapping, Sequence, Set
from functools import cache
from typing import Any

import numpy as np

from judgetests.collect.collector import Collector
from judgetests.collect.items import DatasetItems
from judgetests.data.items import Item
from judgetests.evidence.readings import Reading, Sample, Samples, repeat_of, split_repeat
from judgetests.evidence.work import Work
from judgetests.judges.base import Judge
from judgetests.judges.ensemble import EnsembleJudge
from judgetests.prompts.requests import Request
from judgetests.suite.evaluation import Evaluation
from judgetests.tasks.reading_names import ANCHOR


class EnsembleCollector(Collector):
    def __init__(
        self, evaluation: Evaluation, dataset: DatasetItems, judge: EnsembleJudge, members: Sequence[Collector]
    ) -> None:
        super().__init__(evaluation, dataset)
        self._judge, self._members = judge, members
        self._value_and_sd = cache(self._combine_values)

    def withhold_errors_on(self, ids: Set[str]) -> None:
        for member in self._members:
            member.withhold_errors_on(ids)

    def identity(self) -> dict[str, Any]:
        return self._judge.key_maker().identity() | {
            f"{member.evaluation.judge_name}.{key}": value
            for member in self._members
            for key, value in member.identity().items()
        }

    @property
    def remarks(self) -> Sequence[str]:
        return list({remark: None for member in self._members for remark in member.remarks})

    def environment(self) -> dict[str, Any]:
        return {key: value for member in self._members for key, value in member.environment().items()}

    def applies(self, name: str) -> bool:
        return (all if name == ANCHOR else any)(member.applies(name) for member in self._members)

    def take_readings(self, items: Sequence[Item], names: Sequence[str]) -> dict[str, Samples]:
        taken = [self._member_readings(member, items, names) for member in self._members]
        combined = {}
        for name in names:
            # A member that a perturbation cannot reach gives its anchor verdict each time.
            tables = [
                member_readings.get(name) or member_readings[repeat_of(ANCHOR, split_repeat(name)[1])]
                for member_readings in taken
            ]
            samples = [[table[index % len(table)] for table in tables] for index in range(max(map(len, tables)))]
            combined[name] = [*map(self._sample, samples)]
        return combined

    def batches_on(self, items: Sequence[Item], names: Sequence[str]) -> Iterator[tuple[Judge, list[Request]]]:
        for member in self._members:
            yield from member.batches_on(items, _applicable_readings(member, names))

    def lenders(self, items: Sequence[Item]) -> Mapping[str, Item]:
        return next(filter(None, (member.lenders(items) for member in self._members)), {})

    def refuse_blank_columns(self, items: Sequence[Item]) -> None:
        for member in self._members:
            member.refuse_blank_columns(items)

    def take_work(self) -> Work:
        """The work of the members that have no tests to report it."""
        total = Work()
        for member in self._members:
            if not member.evaluation.checks:
                total += member.take_work()
        return total

    def _member_readings(self, member: Collector, items: Sequence[Item], names: Sequence[str]) -> Mapping[str, Samples]:
        applicable = [name for name in _applicable_readings(member, names) if name != ANCHOR]
        if not self._is_the_dataset(items):
            return member.take_readings(items, [ANCHOR, *applicable])
        evidence = member.collect(applicable)
        return {**evidence.readings, **evidence.repeats}

    def _sample(self, member_samples: Sequence[Sample]) -> Sample:
        return Sample(
            [*map(self._combine, zip(*(sample.readings for sample in member_samples), strict=True))],
            lambda row: tuple(request for sample in member_samples for request in sample.requests_on(row)),
        )

    def _combine(self, readings: Sequence[Reading]) -> Reading:
        """Combines the members' readings.

        The result is invalid if any is, since dropping a member's refusal could help.
        """
        value, sd = self._value_and_sd(*(reading.value for reading in readings))
        return Reading(value, tuple(verdict for reading in readings for verdict in reading.verdicts), sd)

    def _combine_values(self, *values: float) -> tuple[float, float]:
        if any(map(math.isnan, values)):
            return math.nan, 0.0
        task = self.evaluation.task
        spread = float(np.std(values)) if task.can_average else 0.0
        return float(task.combine(list(values), self._judge.combine)), spread


def _applicable_readings(member: Collector, names: Sequence[str]) -> list[str]:
    """The readings among `names` that apply to a member."""
    readings = {name: split_repeat(name)[0] for name in names}
    return [name for name, reading in readings.items() if reading == ANCHOR or member.applies(reading)]
