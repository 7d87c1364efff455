"""What one item costs with a judge as it is deployed, whatever a run asked, shared or found in the store."""

import statistics
from collections.abc import Callable, Iterable, Sequence

from pydantic import BaseModel, ConfigDict

from judgetests.evidence.evidence import Evidence
from judgetests.evidence.replies import Reply
from judgetests.tasks.reading_names import ANCHOR


class Expense(BaseModel):
    """The cost and time of one item. None means that a figure is not known."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    cost: float | None = None
    """The mean cost of an item."""
    seconds: float | None = None
    """The median time of an item, which a first call that loads something does not move."""
    batched: bool = False
    """Whether `seconds` is a share of a batch's time, and so less than an item alone would take."""

    @classmethod
    def from_replies(cls, by_item: Sequence[Sequence[Reply]]) -> "Expense":
        """The expense that each item's anchor replies show. Several replies on one item, as for an ensemble, add up."""
        return cls(
            cost=_typical(statistics.fmean, [[reply.cost for reply in replies] for replies in by_item]),
            seconds=_typical(statistics.median, [[reply.seconds for reply in replies] for replies in by_item]),
            batched=any(reply.batched for replies in by_item for reply in replies),
        )

    @classmethod
    def from_evidence(cls, evidence: Evidence) -> "Expense":
        readings = evidence.readings[ANCHOR][0].readings
        return cls.from_replies([[verdict.reply for verdict in reading.verdicts] for reading in readings])


def _typical(average: Callable[[Iterable[float]], float], by_item: Sequence[Sequence[float | None]]) -> float | None:
    """Averages the items' totals.

    Items with no figure are left out, as a server counts no tokens for a refused prompt.
    """
    known = [sum(filter(None, amounts), 0.0) for amounts in by_item if None not in amounts]
    return average(known) if known else None
