"""How a check is decided."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from judgetests.gate.outcome import Outcome
from judgetests.measure.measurer import Measurer


class Rule(ABC):
    @abstractmethod
    def needs(self, measurer: Measurer) -> Sequence[str]:
        """The readings that the rule needs, given the evidence so far. It is asked again until none is lacking."""

    def may_need(self, measurer: Measurer) -> Sequence[str]:
        """All the readings that the rule could come to need."""
        return self.needs(measurer)

    @abstractmethod
    def decide(self, measurer: Measurer) -> Outcome: ...

    def covers_everything(self, measurer: Measurer) -> bool:
        """Whether the rule takes every reading that the suite asks for, so that no failure goes unseen."""
        return False
