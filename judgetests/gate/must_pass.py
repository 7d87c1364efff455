"""Items that may never be judged wrongly. One miss fails, with no test of significance."""

from collections.abc import Sequence

import numpy as np

from judgetests.base.wording import count, some
from judgetests.gate.outcome import Outcome
from judgetests.gate.proof import with_proof_by_errors
from judgetests.gate.rule import Rule
from judgetests.measure.measurer import Measurer
from judgetests.stats.statistic import Floats, Mask
from judgetests.tasks.observations import Observations


class MustPassRule(Rule):
    def needs(self, measurer: Measurer) -> Sequence[str]:
        return measurer.evaluation.deployed_readings

    def decide(self, measurer: Measurer) -> Outcome:
        return with_proof_by_errors(
            check_must_pass(measurer), measurer, lambda constant: check_must_pass(constant).result == "met"
        )


def check_must_pass(measurer: Measurer) -> Outcome:
    seen = _deployed(measurer)
    if not seen.must_pass.any():
        return Outcome("unmeasured", "the must_pass column marks no item")
    marked = seen.take(seen.must_pass)
    against = tuple(marked.ids[_is_wrong(marked).any(axis=1)].tolist())
    figures = {"wrong": len(against), "n": len(marked)}
    if not against:
        return Outcome("met", f"all {count(len(marked), 'marked item')} judged rightly", figures=figures)
    headline = f"{len(against):,} of {count(len(marked), 'marked item')} judged wrongly"
    missed = _missed_in_words(marked.in_part("open"))
    sealed = [count(len(against) - len(missed), "sealed item")] if len(against) > len(missed) else []
    return Outcome("missed", headline, (some([*sealed, *missed], 10),), against=against, figures=figures)


def _missed_in_words(marked: Observations) -> list[str]:
    verdicts, wrong, label_of = _verdicts(marked), _is_wrong(marked), marked.scale.label_of
    return [
        f"{marked.ids[row]} (gold {label_of(marked.gold[row])}, judged {label_of(verdicts[row, wrong[row].argmax()])})"
        for row in np.flatnonzero(wrong.any(axis=1))
    ]


def _deployed(measurer: Measurer) -> Observations:
    """The readings of the judge as it is deployed. A pair must be right in each order."""
    return measurer.evidence.seen.only(measurer.evaluation.deployed_readings)


def _verdicts(seen: Observations) -> Floats:
    return np.hstack(list(seen.readings.values()))


def _is_wrong(seen: Observations) -> Mask:
    """A mask of items x readings. A verdict is right if it is in gold's region: fail, middle or pass."""
    return np.asarray(seen.task.regions(_verdicts(seen)) != seen.task.regions(seen.gold)[:, None])
