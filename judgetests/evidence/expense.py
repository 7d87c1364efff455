"""What one item costs with a judge as it is deployed, whatever a run asked, shared or found in the store."""

import statistics
from collections.abc import Callable, Iterable, Sequence

from pydantic import BaseModel, ConfigDict

from judgetests.evidence.evidence import Evidence
from judgetests.evidence.replies import Reply
from judgetests.tasks.reading_names import ANCHOR


class Expense(BaseModel):
    """None is unknown."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    cost: float | None = None
    """The mean over the items."""
    seconds: float | None = None
    """The median, which a first call that loads something does not move."""
    batched: bool = False
    """Whether `seconds` is a share of a batch's time, and so less than an item alone would take."""

    @classmethod
    def from_replies(cls, by_item: Sequence[Sequence[Reply]]) -> "Expense":
        """From each item's anchor replies. Several, as for an ensemble, add up."""
        return cls(
            cost=_typical(statistics.fmean, [[reply.cost for reply in own] for own in by_item]),
            seconds=_typical(statistics.median, [[reply.seconds for reply in own] for own in by_item]),
            batched=any(reply.batched for own in by_item for reply in own),
        )

    @classmethod
    def shown_by(cls, evidence: Evidence) -> "Expense":
        judgments = evidence.readings[ANCHOR][0].judgments
        return cls.from_replies([[verdict.reply for verdict in judgment.verdicts] for judgment in judgments])


def _typical(average: Callable[[Iterable[float]], float], by_item: Sequence[Sequence[float | None]]) -> float | None:
    """A server counts no tokens for a prompt that it refuses, so the items with no figure are left out."""
    known = [sum(filter(None, amounts), 0.0) for amounts in by_item if None not in amounts]
    return average(known) if known else None
