"""What a check found."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from judgetests.base.wording import one_line
from judgetests.gate.baselines.file import BaselineFile
from judgetests.measure.measurer import Measurement
from judgetests.stats.statistic import Interval

Result = Literal["met", "missed", "unmeasured"]
NoteKind = Literal["gain", "news", "routine"]


@dataclass(frozen=True)
class Note:
    """What the user should be told even though a check is met."""

    text: str
    kind: NoteKind = "news"
    """A routine note is much the same in every run, so it is shown only on request."""
    details: tuple[str, ...] = ()


@dataclass(frozen=True)
class Movers:
    """The ids of the items that moved a metric since the baseline, the largest effect first."""

    worse: tuple[str, ...] = ()
    better: tuple[str, ...] = ()
    together: tuple[str, ...] = ()
    """Where no item moves it alone, as with a metric that goes in steps: all whose verdicts changed."""
    untried: int = 0
    """How many more items changed, by less, where trying each would take too long."""


@dataclass(frozen=True)
class Change:
    """One metric against the baseline."""

    name: str
    old: float
    new: float
    ci: Interval
    """Of new less old."""
    p: float
    worse: bool
    """Whether this change fails the gate."""
    detectable: float
    """The smallest drop that would. NaN where none could."""
    drop: float
    readings: tuple[int, int] = (1, 1)
    """How many of each item `old` and `new` are means over."""
    movers: Movers = Movers()
    worst_slices: tuple[str, str] | None = None
    """Those that `old` and `new` are of, where the worst of several counts."""
    is_calibrated: bool = False
    """Whether the baseline's calibrator made both figures."""
    ci_level: float = 0.95


@dataclass(frozen=True)
class Accepted:
    """A weakening of the gate since the base, or an edit to its items."""

    what: str
    reason: str | None = None
    """None where none is needed."""
    items: tuple[str, ...] = ()
    """A line on each item that it concerns."""


@dataclass(frozen=True)
class Outcome:
    result: Result
    """Only a measured shortfall is `missed`, and only that can be declared with `xfail`."""
    headline: str
    details: tuple[str, ...] = ()
    measurement: Measurement | None = None
    """The one that decided a threshold."""
    against: tuple[str, ...] = ()
    """Where `must_pass` or a limit on a share is missed: the ids of the items that count against it."""
    counted: int | None = None
    """How many items that share is of."""
    figures: Mapping[str, float] = field(default_factory=dict)
    """For JUnit properties."""
    changes: tuple[Change, ...] = ()
    notes: tuple[Note, ...] = ()
    accepted: tuple[Accepted, ...] = ()
    new_baseline: BaselineFile | None = None
    """For the session to write."""
    proves_nothing: bool = False
    """Whether it was met by a judge that is constant or declared to be bad, without showing otherwise."""
    causes: tuple[str, ...] = ()
    """Where a change to the checks or the data is why it is not met: each, in words."""
    advice: str = ""
    command: str | None = None
    """What mends that. It ends the message, after the `advice`."""

    def with_notes(self, notes: Sequence[Note]) -> "Outcome":
        """They join the message too."""
        return replace(self, details=(*self.details, *(note.text for note in notes)), notes=(*notes, *self.notes))

    @property
    def lines(self) -> list[str]:
        """Users' text in these cannot start a line of its own."""
        ending = [f"{self.advice}: {self.command}"] if self.command else []
        return [one_line(line) for line in (self.headline, *self.details, *ending)]
