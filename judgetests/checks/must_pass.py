"""Items that may never be judged wrongly. One miss fails, with no test of significance."""

import numpy as np

from judgetests.base.wording import count, some
from judgetests.checks.outcome import Outcome
from judgetests.stats.arrays import nearest_label, tiers
from judgetests.stats.statistic import Floats
from judgetests.tasks.observations import Observations


def check_must_pass(seen: Observations) -> Outcome:
    """A verdict is right if it is in gold's region: fail, middle or pass. A pair must be right in each order."""
    if not seen.must_pass.any():
        return Outcome("unmeasured", "the must_pass column marks no item")
    marked = seen.take(seen.must_pass)
    verdicts, write = np.hstack(list(marked.readings.values())), seen.scale.write
    wrong = _classes(marked, verdicts) != _classes(marked, marked.gold)[:, None]
    missed = [
        f"{marked.ids[row]} (gold {write(marked.gold[row])}, judged {write(verdicts[row, wrong[row].argmax()])})"
        for row in np.flatnonzero(wrong.any(axis=1))
    ]
    figures = {"wrong": len(missed), "n": len(marked)}
    if not missed:
        return Outcome("met", f"all {count(len(marked), 'marked item')} judged rightly", figures=figures)
    headline = f"{len(missed):,} of {count(len(marked), 'marked item')} judged wrongly"
    return Outcome("missed", headline, (some(missed, 10),), figures=figures)


def _classes(seen: Observations, values: Floats) -> Floats:
    scale = seen.scale
    if scale.fail_at_most is None and scale.pass_at_least is None:
        return nearest_label(values, scale.labels)
    return tiers(values, fail_at_most=scale.fail_at_most, pass_at_least=scale.pass_at_least, labels=scale.labels)
