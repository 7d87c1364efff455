"""Takes the readings that rules ask for, on one set of items."""

from collections.abc import Callable, Iterable

from judgetests.collect.collector import Collector
from judgetests.gate.rule import Rule
from judgetests.measure.estimates import Calibration
from judgetests.measure.measurer import Measurer
from judgetests.tasks.reading_names import ANCHOR


class RuleEvidence:
    def __init__(self, collector: Collector, stored_calibration: Callable[[], Calibration | None]) -> None:
        self.collector, self.evaluation, self._calibration = collector, collector.evaluation, stored_calibration
        self._measurer: Measurer | None = None

    @property
    def measurer(self) -> Measurer:
        """A measurer of the evidence so far."""
        evidence = self.collector.evidence_so_far()
        if self._measurer is None or self._measurer.evidence is not evidence:
            self._measurer = Measurer(self.evaluation, evidence, self._calibration)
        return self._measurer

    def readings_for(self, rules: Iterable[Rule]) -> list[str]:
        return list(dict.fromkeys([ANCHOR, *(name for rule in rules for name in rule.needs(self.measurer))]))

    def take_readings_for(self, rule: Rule) -> None:
        while lacking := self.collector.evidence_so_far().lacks(self.readings_for([rule])):
            self.collector.collect(lacking)
