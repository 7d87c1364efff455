"""Puts items from outside a dataset to its judge. The store answers whatever was asked before."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from judgetests.collect.collector import Collector
from judgetests.collect.items import DatasetItems
from judgetests.data.items import Item
from judgetests.evidence.readings import Sample, Samples
from judgetests.evidence.work import Work
from judgetests.judges.base import Judge
from judgetests.prompts.requests import Request
from judgetests.suite.evaluation import Evaluation


class OtherItemsCollector(Collector):
    """Collects through the judge's usual collector.

    The judge has already shown on its dataset that it gives verdicts, and which perturbations apply to it.
    """

    def __init__(
        self,
        evaluation: Evaluation,
        items: Sequence[Item],
        judges_collector: Collector,
        rescale: Callable[[float], float] | None = None,
    ) -> None:
        """`rescale` converts the judge's verdicts to these items' scale, if that is another."""
        super().__init__(evaluation, DatasetItems())
        self.items, self._judges_collector, self._rescale = [*items], judges_collector, rescale

    def take_readings(self, items: Sequence[Item], names: Sequence[str]) -> dict[str, Samples]:
        taken, rescale = self._judges_collector.take_readings(items, names), self._rescale
        if rescale is None:
            return taken

        def rescaled(sample: Sample) -> Sample:
            return replace(
                sample, readings=[replace(reading, value=rescale(reading.value)) for reading in sample.readings]
            )

        return {name: [*map(rescaled, samples)] for name, samples in taken.items()}

    def batches_on(self, items: Sequence[Item], names: Sequence[str]) -> Iterator[tuple[Judge, list[Request]]]:
        return self._judges_collector.batches_on(items, names)

    def lenders(self, items: Sequence[Item]) -> Mapping[str, Item]:
        return self._judges_collector.lenders(items)

    def applies(self, name: str) -> bool:
        return name not in self.evaluation.optional or name in self._judges_collector.perturbations

    def identity(self) -> dict[str, Any]:
        return self._judges_collector.identity()

    def environment(self) -> dict[str, Any]:
        return self._judges_collector.environment()

    def take_work(self) -> Work:
        return self._judges_collector.take_work()

    def _require_a_verdict(self, anchor: Samples | None) -> None:
        """Requires nothing, since the judge's replies on a few items may all be invalid."""
