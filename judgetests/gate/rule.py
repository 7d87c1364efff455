"""How a check is decided."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from judgetests.gate.outcome import Outcome
from judgetests.measure.measurer import Measurer


class Rule(ABC):
    @abstractmethod
    def needs(self, measurer: Measurer) -> Sequence[str]:
        """The readings that it needs, given those so far. It is asked again until it names none that is lacking."""

    def may_need(self, measurer: Measurer) -> Sequence[str]:
        """The most that it could come to need."""
        return self.needs(measurer)

    @abstractmethod
    def decide(self, measurer: Measurer) -> Outcome: ...

    def covers_everything(self, measurer: Measurer) -> bool:
        """Whether it does all that the suite asks for, so that no failure goes unseen."""
        return False
