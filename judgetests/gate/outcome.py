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
    """Something that the user should be told even though a check is met."""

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
    """All items whose verdicts changed, if none moves the metric alone, as with a metric that goes in steps."""
    untried: int = 0
    """How many items with smaller changes were left out, because trying each would take too long."""


@dataclass(frozen=True)
class MetricChange:
    """How one metric differs from the baseline."""

    name: str
    old: float
    new: float
    ci: Interval
    """The confidence interval of `new - old`."""
    p: float
    worse: bool
    """Whether this change fails the gate."""
    detectable: float
    """The smallest drop that would fail the gate, or NaN if none could."""
    drop: float
    readings: tuple[int, int] = (1, 1)
    """How many readings of each item `old` and `new` are means over."""
    movers: Movers = Movers()
    worst_slices: tuple[str, str] | None = None
    """The slices that `old` and `new` were measured on, if the worst of several slices counts."""
    is_calibrated: bool = False
    """Whether the baseline's calibrator made both figures."""
    ci_level: float = 0.95


@dataclass(frozen=True)
class Accepted:
    """A weakening of the gate since the base, or an edit to its items."""

    what: str
    reason: str | None = None
    """The reason that was given, or None if the change needs none."""
    items: tuple[str, ...] = ()
    """One line for each item that the change concerns."""


@dataclass(frozen=True)
class Outcome:
    """The result of one check, with all that its message and the report say about it."""

    result: Result
    """Only a measured shortfall is `missed`, and only that can be declared with `xfail`."""
    headline: str
    details: tuple[str, ...] = ()
    measurement: Measurement | None = None
    """The measurement that decided a threshold."""
    against: tuple[str, ...] = ()
    """The ids of the items that count against a missed `must_pass`, or against a missed limit on a share."""
    counted: int | None = None
    """The number of items that such a share was taken over."""
    figures: Mapping[str, float] = field(default_factory=dict)
    """The numbers that become JUnit properties."""
    changes: tuple[MetricChange, ...] = ()
    notes: tuple[Note, ...] = ()
    accepted: tuple[Accepted, ...] = ()
    new_baseline: BaselineFile | None = None
    """A baseline file that the test should write."""
    proves_nothing: bool = False
    """Whether the check was met without showing that the judge works, as when a constant would meet it too."""
    causes: tuple[str, ...] = ()
    """The changes to the checks or the data that are why the check is not met, in words."""
    advice: str = ""
    command: str | None = None
    """The command that mends the failure. It ends the message, after the `advice`."""
    on_open_items: Measurement | None = None
    """The same as `measurement`, if that is of the sealed items."""
    also_missed: tuple[Measurement, ...] = ()
    """The other classes or slices that do not meet the threshold."""

    def with_notes(self, notes: Sequence[Note]) -> "Outcome":
        """Adds notes, and puts their texts in the message too."""
        return replace(self, details=(*self.details, *(note.text for note in notes)), notes=(*notes, *self.notes))

    @property
    def lines(self) -> list[str]:
        """The lines of the message. Line breaks are escaped, so that users' text cannot start a line."""
        ending = [f"{self.advice}: {self.command}"] if self.command else []
        return [one_line(line) for line in (self.headline, *self.details, *ending)]
