"""Items that may never be judged wrongly. One miss fails, with no test of significance."""

from collections.abc import Sequence

import numpy as np

from judgetests.base.wording import count, some
from judgetests.checks.outcome import Outcome
from judgetests.checks.rule import Rule
from judgetests.measure.measurer import Measurer
from judgetests.tasks.observations import Observations


class MustPassRule(Rule):
    def needs(self, measurer: Measurer) -> Sequence[str]:
        return measurer.evaluation.deployed_readings

    def decide(self, measurer: Measurer) -> Outcome:
        return _check(measurer.evidence.seen.only(self.needs(measurer)))


def _check(seen: Observations) -> Outcome:
    """A verdict is right if it is in gold's region: fail, middle or pass. A pair must be right in each order."""
    if not seen.must_pass.any():
        return Outcome("unmeasured", "the must_pass column marks no item")
    marked = seen.take(seen.must_pass)
    verdicts, write = np.hstack(list(marked.readings.values())), seen.scale.write
    wrong = seen.task.regions(verdicts) != seen.task.regions(marked.gold)[:, None]
    missed = [
        f"{marked.ids[row]} (gold {write(marked.gold[row])}, judged {write(verdicts[row, wrong[row].argmax()])})"
        for row in np.flatnonzero(wrong.any(axis=1))
    ]
    figures = {"wrong": len(missed), "n": len(marked)}
    if not missed:
        return Outcome("met", f"all {count(len(marked), 'marked item')} judged rightly", figures=figures)
    headline = f"{len(missed):,} of {count(len(marked), 'marked item')} judged wrongly"
    return Outcome("missed", headline, (some(missed, 10),), figures=figures)
