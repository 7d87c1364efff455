"""Keeps a change from weakening the gate of one judge on one dataset, unless a reason is recorded."""

import shlex
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from judgetests.base.errors import DataError
from judgetests.base.wording import short_path
from judgetests.baselines.file import Acceptance, BaselineFile
from judgetests.checks.comparison import DEFAULT_MIN_DROP
from judgetests.checks.loosening import NO_CHECKS, Weakening, in_words, loosened, of_items
from judgetests.checks.outcome import Accepted, Outcome
from judgetests.suite.declared import Checks, Compared, Declared
from judgetests.suite.evaluation import baseline_source

WEAKER = "the gate is weaker than it was"
_HAS_A_REASON = "what was weakened has a reason"
ACCEPT = '--judge-accept-regression "the reason"'


@dataclass(frozen=True)
class AtBase:
    """What the base commit has under the same name, or an earlier one."""

    checks: Checks | None = None
    baseline: Path | None = None
    flag: str = ""
    """What tells another run to take the same base."""
    lost_items: tuple[str, ...] = ()
    """Those of its dataset that are gone, where no baseline lists them."""


@dataclass(frozen=True)
class Guard:
    today: Declared
    at_base: AtBase = field(default_factory=AtBase)
    default_min_drop: Callable[[str], float] = lambda metric: DEFAULT_MIN_DROP
    replacement: BaselineFile | None = None
    """What an update is about to put in the file's place."""

    @property
    def path(self) -> Path:
        return self.today.baseline_paths[0]

    @cached_property
    def source(self) -> Path:
        return baseline_source(self.today.baseline_paths)

    @cached_property
    def file(self) -> BaselineFile | None:
        return self.replacement or (BaselineFile.read(self.source) if self.source.exists() else None)

    @cached_property
    def base_file(self) -> BaselineFile | None:
        with suppress(DataError):  # A change can mend a file that was damaged before it, with a reason.
            if self.at_base.baseline == self.source and not self.replacement:
                return self.file
            return BaselineFile.read(self.at_base.baseline) if self.at_base.baseline else None
        return None

    @cached_property
    def new_acceptances(self) -> list[Acceptance]:
        """Those that the base lacks."""
        accepted = self.file.accepted if self.file else []
        for known in self.base_file.accepted if self.base_file else ():
            if known in accepted:
                accepted.remove(known)
        return accepted

    def unaccepted(self, since_base: Iterable[Weakening] = ()) -> list[Weakening]:
        """What needs a reason. `since_base` has what else is weaker than at the base."""
        recorded = self.file and self._recorded_checks(self.file)
        since_update = loosened(recorded, self.today.checks, self.default_min_drop) if recorded else []
        uncovered = [one for one in [*self._loosened_since_base, *since_base] if not self._acceptance_of(one)]
        return list({one.key: one for one in [*since_update, *uncovered]}.values())

    def accepted(self, since_base: Iterable[Weakening] = ()) -> tuple[Accepted, ...]:
        """What a reviewer must see: how things differ from the base, and whatever else was given a reason since."""
        covered = [
            (one, entry) for one in [*self._loosened_since_base, *since_base] if (entry := self._acceptance_of(one))
        ]
        keys = {one.key for one, _ in covered}
        others = [entry for entry in self.new_acceptances if not keys >= set(entry.get("covers", ["verdicts"]))]
        shown = [(one.text, entry) for one, entry in covered if entry not in others or one.text not in entry["for"]]
        return tuple(Accepted(text, entry["reason"]) for text, entry in [*((e["for"], e) for e in others), *shown])

    def record(
        self,
        file: BaselineFile,
        weakenings: Sequence[Weakening],
        reason: str | None,
        since_base: Iterable[Weakening] = (),
    ) -> tuple[bool, tuple[Accepted, ...]]:
        """Writes `file` with today's checks and the reason. Gives whether that changed it, and what is now accepted."""
        earlier = self.file or self.base_file
        entries = earlier.accepted if earlier else []
        if weakenings:
            entries.append({"reason": reason, "for": in_words(weakenings), "covers": [one.key for one in weakenings]})
        new = file.guarding(self.today.checks, entries)
        accepted = replace(self, replacement=new).accepted(since_base)  # The base's file may be the one to be replaced.
        if changed := self.source != self.path or self.file is None or self.file.text() != new.text():
            new.write(self.path)
        return changed, accepted

    @property
    def has_news(self) -> bool:
        try:
            return bool(self.unaccepted() or self.new_acceptances)
        except DataError:
            return True

    def check(self, *, updating: bool, reason: str | None) -> Outcome:
        """The test of a judge that has no regression test, which would see to this."""
        if not (weakenings := self.unaccepted()):
            return Outcome("met", _HAS_A_REASON, accepted=self.accepted())
        if not reason:
            return Outcome("missed", f"{'not recorded: ' * updating}{WEAKER}: {in_words(weakenings)}", self.advice())
        _, accepted = self.record(self.file or self.base_file or BaselineFile({}), weakenings, reason)
        return Outcome("met", _HAS_A_REASON, note=f"recorded the reason in {short_path(self.path)}", accepted=accepted)

    def advice(self) -> tuple[str, ...]:
        lines = [f"If this is intended: {self.command} {ACCEPT}"]
        if self.today.checks == NO_CHECKS:
            lines.append("After a rename, 'baseline_from: old_name' carries the checks and the baseline over.")
            if not self.at_base.checks:
                lines.append(f"If that judge was never meant to stay, delete {short_path(self.source)}")
        return tuple(lines)

    @property
    def command(self) -> str:
        suite = self.today.suite_path
        place = next(filter(Path.exists, (suite, *suite.parents)))
        selection = [] if place == suite else ["-k", "guard"]
        words = ["pytest", short_path(place), *selection, self.at_base.flag, "--judge-update-baseline"]
        return shlex.join(filter(None, words))

    @cached_property
    def _loosened_since_base(self) -> list[Weakening]:
        earlier = [self.base_file and self._recorded_checks(self.base_file), self.at_base.checks]
        found = (
            one for checks in earlier if checks for one in loosened(checks, self.today.checks, self.default_min_drop)
        )
        weakenings = list({one.key: one for one in found}.values())
        if self.at_base.baseline and not self.base_file:
            weakenings.append(Weakening("base", "the base's baseline is damaged, so nothing can be compared with it"))
        return [*weakenings, *of_items("items", "removed or renamed", self.at_base.lost_items)]

    def _recorded_checks(self, file: BaselineFile) -> Checks | None:
        """A file in format 1 shows only that there was a regression test. The base's suite says more."""
        return file.checks or (None if self.at_base.checks else Checks(regression=Compared()))

    def _acceptance_of(self, weakening: Weakening) -> Acceptance | None:
        return next(
            (entry for entry in reversed(self.new_acceptances) if weakening.key in entry.get("covers", ())), None
        )
