"""How a check is decided."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence

import numpy as np

from judgetests.checks.outcome import Outcome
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


def proves_nothing(metrics: Iterable[str], measurer: Measurer) -> bool:
    """Whether a judge that is known to be bad can meet a check of these, by being consistent."""
    seen, known = measurer.evidence.seen, measurer.metrics
    against_labels = [known[name] for name in metrics if known[name].reads_gold]
    if any(not metric.reads_raters for metric in against_labels):
        return False
    is_constant = len(np.unique(seen.anchor[seen.valid()])) < 2 and bool((seen.anchor != seen.gold).any())
    if against_labels:  # A constant can do well against raters who hardly agree.
        return is_constant
    return is_constant or any(known[one.metric].reads_gold for one in measurer.evaluation.thresholds if one.xfail)
