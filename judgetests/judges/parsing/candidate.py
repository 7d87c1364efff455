"""Something in a reply that may be its verdict."""

from dataclasses import dataclass
from enum import IntEnum


class Rank(IntEnum):
    PERHAPS_QUOTED = 0
    """Such as a code fence, which may hold the item. It ties with a line or a mention, and outranks neither."""
    MENTION = 1
    """Inside a sentence, or the score of just one aspect."""
    LINE = 2
    """A line that opens with `Score:`."""
    EXPLICIT = 3
    """The reply's own JSON, `[[4]]`, `<score>`, `[RESULT]`, or a line that opens with `Final score:`."""


@dataclass(frozen=True, slots=True)
class Candidate:
    rank: Rank
    written: str
    """The label or number. Where that cannot be read, whatever stands in its place."""
    source: str
    """The words around it, for a message."""
    readable: bool = True
    asserted: bool = True
    """If not, as in "to earn 5/5", it can contradict a verdict of its rank but cannot be one."""
    opens_the_reply: bool = False
    could_go_on: bool = False
    """Whether the reply was cut off just where this could have grown into another verdict."""

    @property
    def survives_a_cut(self) -> bool:
        return self.readable and not self.could_go_on and (self.opens_the_reply or self.rank == Rank.EXPLICIT)
