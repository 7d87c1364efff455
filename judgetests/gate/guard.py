"""Keeps a change from weakening the gate of one judge on one dataset, unless a reason is recorded."""

import shlex
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from judgetests.errors import DataError
from judgetests.gate.baseline_file import Acceptance, BaselineFile
from judgetests.gate.loosening import NO_CHECKS, Weakening, loosened
from judgetests.gate.outcome import Accepted, Outcome
from judgetests.gate.regression import DEFAULT_MIN_DROP
from judgetests.suite.declared import Checks, Compared, Declared
from judgetests.wording import short_path

WEAKER = "the gate is weaker than it was"
ACCEPT = '--judge-accept-regression "the reason"'


@dataclass(frozen=True)
class AtBase:
    """What the base commit has under the same name, or an earlier one."""

    checks: Checks | None = None
    baseline: Path | None = None
    flag: str = ""
    """What tells another run to take the same base."""


@dataclass(frozen=True)
class Guard:
    today: Declared
    at_base: AtBase = field(default_factory=AtBase)
    default_min_drop: Callable[[str], float] = lambda metric: DEFAULT_MIN_DROP

    @property
    def path(self) -> Path:
        return self.today.baseline_paths[0]

    @cached_property
    def source(self) -> Path:
        """The file to compare with: its own, or until it has one, that of its earlier name."""
        return next(filter(Path.exists, self.today.baseline_paths), self.path)

    @cached_property
    def file(self) -> BaselineFile | None:
        return BaselineFile.read(self.source) if self.source.exists() else None

    @cached_property
    def base_file(self) -> BaselineFile | None:
        with suppress(DataError):  # A change must be able to mend a file that was damaged before it.
            if self.at_base.baseline:
                return self.file if self.at_base.baseline == self.source else BaselineFile.read(self.at_base.baseline)
        return None

    def without_its_file(self) -> "Guard":
        """For an update that replaces a damaged one."""
        guard = replace(self)
        guard.__dict__["file"] = None
        return guard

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

    def recorded(self, file: BaselineFile, weakenings: Sequence[Weakening], reason: str | None) -> "Guard":
        """The guard as it is once `file` has today's checks, and a reason for each of `weakenings`."""
        earlier = self.file or self.base_file
        accepted = earlier.accepted if earlier else []
        if weakenings:
            words, keys = "; ".join(one.text for one in weakenings), [one.key for one in weakenings]
            accepted.append({"reason": reason, "for": words, "covers": keys})
        guard = replace(self)
        guard.__dict__.update({"file": file.guarding(self.today.checks, accepted), "base_file": self.base_file})
        return guard

    @property
    def has_news(self) -> bool:
        try:
            return bool(self.unaccepted() or self.new_acceptances)
        except DataError:
            return True

    def check(self, *, updating: bool, reason: str | None) -> Outcome:
        """The test of a judge that has no regression test, which would see to this."""
        guard, weakenings = self, self.unaccepted()
        if weakenings and not reason:
            headline = f"{'not recorded: ' * updating}{self.headline(weakenings)}"
            return Outcome("missed", headline, self.advice())
        if weakenings:
            guard = self.recorded(self.file or self.base_file or BaselineFile({}), weakenings, reason)
            assert guard.file
            guard.file.write(self.path)
        note = f"recorded the reason in {short_path(self.path)}" if weakenings else None
        return Outcome("met", "what was weakened has a reason", note=note, accepted=guard.accepted())

    def headline(self, weakenings: Sequence[Weakening]) -> str:
        return f"{WEAKER}: {'; '.join(one.text for one in weakenings)}"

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
        place = shlex.quote(short_path(suite if suite.exists() else suite.parent))
        return f"pytest {place} {self.at_base.flag}{' ' * bool(self.at_base.flag)}--judge-update-baseline"

    @cached_property
    def _loosened_since_base(self) -> list[Weakening]:
        earlier = [self.base_file and self._recorded_checks(self.base_file), self.at_base.checks]
        found = (
            one for checks in earlier if checks for one in loosened(checks, self.today.checks, self.default_min_drop)
        )
        return list({one.key: one for one in found}.values())

    def _recorded_checks(self, file: BaselineFile) -> Checks | None:
        """A file in format 1 shows only that there was a regression test. The base's suite says more."""
        return file.checks or (None if self.at_base.checks else Checks(regression=Compared()))

    def _acceptance_of(self, weakening: Weakening) -> Acceptance | None:
        return next(
            (entry for entry in reversed(self.new_acceptances) if weakening.key in entry.get("covers", ())), None
        )
