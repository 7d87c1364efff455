"""The tests of a run that looks at only some items. They do not blame the judge for the items that are left out."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

from judgetests.base.errors import DataError, JudgetestsError
from judgetests.base.wording import count, printable
from judgetests.collect.collector import Collector
from judgetests.collect.items import DatasetItems
from judgetests.gate.guard.guard import Guard
from judgetests.gate.outcome import Outcome
from judgetests.results.records import CheckRecord
from judgetests.run.evaluation_run import EvaluationRun, Surroundings
from judgetests.run.suite_tests import CheckTest, SuiteTest


class QuickRun(EvaluationRun):
    def __init__(self, collector: Collector, surroundings: Surroundings, items: DatasetItems) -> None:
        super().__init__(collector, surroundings)
        self._items = items

    def left_out(self) -> frozenset[str]:
        return self._items.left_out(self.evaluation)

    @cached_property
    def guard(self) -> Guard:
        """Changes to the data are for a full run to judge."""
        return replace(super().guard, read_items=None)


@dataclass(frozen=True)
class QuickTest(CheckTest):
    """What it can measure passes or fails as usual. What it cannot is skipped."""

    run: QuickRun

    def refuse_shortcuts(self) -> None:
        """A few pairs may all have gold on one side."""
        if not self.run.left_out():
            super().refuse_shortcuts()

    def collect(self, selected: Iterable[SuiteTest]) -> None:
        try:
            super().collect(selected)
        except DataError:  # With every reading taken, it is that these are too few items for a calibrator.
            needed = self.run.readings_for([self.run.rule(self.check)])
            if self.run.collector.so_far().lacks(needed) or not self.run.left_out():
                raise

    def decide(self) -> Outcome:
        try:
            return super().decide()
        except JudgetestsError as error:  # Such as for a slice that has none of these items.
            if not self.run.left_out():
                raise
            return Outcome("unmeasured", str(error))

    def conclude(self, outcome: Outcome, *, xfail: bool = False, excused: bool = True) -> CheckRecord:
        record = super().conclude(outcome, xfail=xfail, excused=excused)
        if outcome.result == "missed" or not record.is_red or not self.run.left_out():
            return record
        cause = outcome.lines[0] + (", though it is declared to fail on the whole" if outcome.result == "met" else "")
        why = printable(f"skipped in a quick look at {count(len(self.run.collector.items), 'item')}: {cause}")
        return record.model_copy(update={"status": "skipped", "message": f"{self.name}: {why}", "note": why})
