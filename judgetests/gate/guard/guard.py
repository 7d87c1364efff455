"""Keeps a change from weakening the gate of one judge on one dataset, unless a reason is recorded."""

import math
import shlex
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from judgetests.base.errors import DataError
from judgetests.base.wording import short_path
from judgetests.gate.baselines.baseline import Baseline
from judgetests.gate.baselines.file import Acceptance, BaselineFile
from judgetests.gate.guard.loosening import Weakening, in_words, loosened, of_items
from judgetests.gate.guard.recorded import Recorded
from judgetests.gate.guard.relabelling import former_gold
from judgetests.gate.outcome import Accepted, Outcome
from judgetests.gate.regression.comparison import DEFAULT_MIN_DROP
from judgetests.suite.declared import NO_CHECKS, Checks, Compared
from judgetests.suite.evaluation import DICT, Evaluation

WEAKER = "the gate is weaker than it was"
_HAS_A_REASON = "what was weakened has a reason"


@dataclass(frozen=True)
class Update:
    """A request to record baselines."""

    accepting: str | None = None
    """The reason to record a regression."""


@dataclass(frozen=True)
class Guard:
    recorded: Recorded
    evaluation: Evaluation | None = None
    """None once it is gone."""
    replacement: BaselineFile | None = None
    """What an update is about to put in the file's place."""

    @property
    def file(self) -> BaselineFile | None:
        return self.replacement or self.recorded.file

    @cached_property
    def baseline(self) -> Baseline | None:
        return Baseline.of(self.file, self.evaluation.task) if self.evaluation else None

    @cached_property
    def base_baseline(self) -> Baseline | None:
        return Baseline.of(self.recorded.base_file, self.evaluation.task) if self.evaluation else None

    def default_min_drop(self, metric: str) -> float:
        low, high = self.evaluation.metrics[metric].bounds_on(self.evaluation.scale) if self.evaluation else (0, 1)
        return DEFAULT_MIN_DROP * (high - low if math.isfinite(high - low) else 1.0)

    @cached_property
    def new_acceptances(self) -> list[Acceptance]:
        """Those that the base lacks."""
        accepted = self.file.accepted if self.file else []
        for known in self.recorded.base_file.accepted if self.recorded.base_file else ():
            if known in accepted:
                accepted.remove(known)
        return accepted

    def unaccepted(self, since_base: Iterable[Weakening] = ()) -> list[Weakening]:
        """What needs a reason. `since_base` has what else is weaker than at the base."""
        updated = self.file and self._recorded_checks(self.file)
        since_update = loosened(updated, self.recorded.today.checks, self.default_min_drop) if updated else []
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
    ) -> tuple[BaselineFile | None, tuple[Accepted, ...]]:
        """`file` with today's checks and the reason, or None if that is on record; and what it has accepted."""
        earlier = self.file or self.recorded.base_file
        entries = earlier.accepted if earlier else []
        if weakenings:
            entries.append({"reason": reason, "for": in_words(weakenings), "covers": [one.key for one in weakenings]})
        new = file.guarding(self.recorded.today.checks, entries)
        is_new = self.recorded.source != self.recorded.path or self.file is None or self.file.text() != new.text()
        return new if is_new else None, replace(self, replacement=new).accepted(since_base)

    @cached_property
    def former_gold(self) -> dict[str, float]:
        return former_gold(self.recorded, self.evaluation.task) if self.evaluation else {}

    @property
    def relabelled(self) -> tuple[Accepted, ...]:
        """By itself this needs no reason, but a reviewer should know of it."""
        return tuple(Accepted(one.text) for one in of_items("relabelled", "relabelled", list(self.former_gold)))

    @property
    def has_news(self) -> bool:
        try:
            return bool(self.unaccepted() or self.new_acceptances or self.former_gold)
        except DataError:
            return True

    def decide(self, update: Update | None, since_base: Sequence[Weakening] = ()) -> Outcome:
        """The test of a judge that has no regression test, which would see to this."""
        edits = () if since_base else self.relabelled
        if not (weakenings := self.unaccepted(since_base)):
            accepted = self.accepted(since_base)
            return Outcome("met", _HAS_A_REASON if accepted else "nothing was weakened", accepted=accepted + edits)
        if not (update and update.accepting):
            return Outcome(
                "missed", f"{'not recorded: ' * bool(update)}{WEAKER}: {in_words(weakenings)}", self.advice()
            )
        new, accepted = self.record(
            self.file or self.recorded.base_file or BaselineFile({}), weakenings, update.accepting, since_base
        )
        note = f"recorded the reason in {short_path(self.recorded.path)}"
        return Outcome("met", _HAS_A_REASON, note=note, accepted=accepted + edits, new_baseline=new)

    def advice(self) -> tuple[str, ...]:
        lines = [f"If this is intended: {self.command(accepting=True)}"]
        if self.recorded.today.checks == NO_CHECKS:
            lines.append("After a rename, 'baseline_from: old_name' carries the checks and the baseline over.")
            if not self.recorded.at_base.checks:
                lines.append(f"If that judge was never meant to stay, delete {short_path(self.recorded.source)}")
        return tuple(lines)

    def command(self, *, accepting: bool = False) -> str:
        """How to record a baseline."""
        if (suite := self.recorded.today.suite_path).suffix == DICT:
            return "evaluate(..., update_baseline=True" + ', accept_regression="the reason"' * accepting + ")"
        place = next(filter(Path.exists, (suite, *suite.parents)))
        selection = [] if place == suite else ["-k", "guard"]
        words = ["pytest", short_path(place), *selection, self.recorded.at_base.flag, "--judge-update-baseline"]
        return shlex.join(filter(None, words)) + ' --judge-accept-regression "the reason"' * accepting

    @cached_property
    def _loosened_since_base(self) -> list[Weakening]:
        earlier = [
            self.recorded.base_file and self._recorded_checks(self.recorded.base_file),
            self.recorded.at_base.checks,
        ]
        found = (
            one
            for checks in earlier
            if checks
            for one in loosened(checks, self.recorded.today.checks, self.default_min_drop)
        )
        weakenings = list({one.key: one for one in found}.values())
        if self.recorded.at_base.baseline and not self.recorded.base_file:
            weakenings.append(Weakening("base", "the base's baseline is damaged, so nothing can be compared with it"))
        return [*weakenings, *of_items("items", "removed or renamed", self.recorded.at_base.lost_items)]

    def _recorded_checks(self, file: BaselineFile) -> Checks | None:
        """A file in format 1 shows only that there was a regression test. The base's suite says more."""
        return file.checks or (None if self.recorded.at_base.checks else Checks(regression=Compared()))

    def _acceptance_of(self, weakening: Weakening) -> Acceptance | None:
        return next(
            (entry for entry in reversed(self.new_acceptances) if weakening.key in entry.get("covers", ())), None
        )
