"""Compares a noisy judge with its baseline on more and more readings, for as long as the verdict is in doubt."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from statistics import NormalDist

import numpy as np

from judgetests.evidence.readings import repeat_of
from judgetests.evidence.rows import as_stored
from judgetests.gate.regression.comparison import Comparison, is_calibrated, unsteady
from judgetests.measure.changes import differing
from judgetests.measure.measurer import Measurer, Subject
from judgetests.stats.paired import PERMUTATIONS
from judgetests.suite.evaluation import RegressionCheck
from judgetests.tasks.observations import Observations
from judgetests.tasks.reading_names import ANCHOR

DOUBT = ((0.2, 0.08), (0.12, 0.04), (0.07, 0.02), (0.05, 0.01))
"""After each reading, the p up to which a drop is in doubt: on all items, and on those where the judge is steady.

An unchanged judge is asked again about this often, so these trade its cost against power. They cannot add false alarms.
"""
LAST_SHARE = 0.8
"""Of alpha. The earlier looks share the rest."""
DOUBT_IN_ANOTHER_JUDGE, LAST_SHARE_OF_ANOTHER_JUDGE = (0.85, 0.65, 0.5, 0.35), 0.98
"""Where its settings or code changed, a drop is likely enough to be worth nearly all the power of every reading."""


@dataclass(frozen=True)
class Today:
    """This run's readings, rounded as a baseline's are."""

    check: RegressionCheck
    measurer: Measurer

    @property
    def most(self) -> int:
        return 1 if self.measurer.evaluation.is_replayed else self.check.settings.repeats

    def names(self, readings: int) -> list[str]:
        """The repeats that bring each item to this many readings."""
        return [repeat_of(name, number) for number in range(1, readings) for name in self._repeated]

    @cached_property
    def first(self) -> Observations:
        return self._as_stored(self.measurer.evidence.seen)

    @cached_property
    def taken(self) -> list[Observations]:
        evidence, taken = self.measurer.evidence, [self.first]
        while len(taken) < self.most and not evidence.lacks(self.names(len(taken) + 1)):
            taken.append(self._as_stored(evidence.repeated(self._repeated, len(taken))))
        return taken

    @cached_property
    def _repeated(self) -> list[str]:
        """Only what a compared metric reads is worth paying for again."""
        measurer, names = self.measurer, {ANCHOR: None}
        for target in self.check.targets:
            if not (measurer.metrics[target.metric].counts_invalid or is_calibrated(target, measurer)):
                names |= dict.fromkeys(measurer.readings(Subject.from_scope(target.metric, target.scope)))
        return [name for name in names if name == ANCHOR or name in measurer.evidence.perturbations]

    def _as_stored(self, seen: Observations) -> Observations:
        return as_stored(seen.only([ANCHOR, *self.measurer.evidence.perturbations]))


@dataclass
class Looks:
    """Each look has one more of today's readings than the one before, beside all of the baseline's."""

    first: Comparison
    """Of each side's first reading."""
    recorded: Sequence[Observations]
    """The baseline's further readings."""
    is_another_judge: bool = False
    _taken: list[Comparison | None] = field(default_factory=list)

    def settle(self, repeats: Sequence[Observations]) -> Comparison | None:
        """The first look that leaves no doubt, or None if that takes more than these `repeats` of today's."""
        while not any(self._taken) and len(self._taken) <= len(repeats):
            self._taken.append(self._look(repeats[: len(self._taken)]))
        return self._taken[-1]

    def _look(self, repeats: Sequence[Observations]) -> Comparison | None:
        look = replace(self.first.with_repeats(self.recorded, repeats), share_of_alpha=self._last_share)
        # Stored replies and seeded sampling give the baseline's first reading again, and would give its others too.
        if not (self.recorded and self.first.changed.any() and self._may_be_noisy(look)):
            return self.first
        is_last = len(repeats) == len(self.recorded)
        return look if is_last or not self._is_in_doubt(look) or self._is_clearly_worse(look, repeats) else None

    @property
    def _last_share(self) -> float:
        return LAST_SHARE_OF_ANOTHER_JUDGE if self.is_another_judge else LAST_SHARE

    def _may_be_noisy(self, look: Comparison) -> bool:
        """Another judge may be, though the baseline's was not. It takes two readings to tell."""
        may_be_today = self.is_another_judge and (len(look.afters) == 1 or unsteady(look.afters).any())
        return bool(may_be_today or unsteady(look.befores).any())

    def _is_in_doubt(self, look: Comparison) -> bool:
        step = min(len(look.afters), len(DOUBT)) - 1
        on_all, on_steady = DOUBT[step]
        if look.worse or look.significant(on_all):
            return True
        if self.is_another_judge and _may_have_dropped(look, DOUBT_IN_ANOTHER_JUDGE[step]):
            return True
        # The items that the judge is unsure of make most of the noise, which can hide a drop on all the others.
        return bool(replace(_on_steady_items(look), most_permutations=PERMUTATIONS).significant(on_steady))

    def _is_clearly_worse(self, look: Comparison, repeats: Sequence[Observations]) -> bool:
        # Swapping the two sides is an exact test only where they have as many readings.
        even = self.first.with_repeats(self.recorded[: len(repeats)], repeats)
        early = replace(even, share_of_alpha=(1 - self._last_share) / len(self.recorded))
        return bool(look.significant() and early.significant())


def _may_have_dropped(look: Comparison, most_p: float) -> bool:
    """By the normal approximation, since the test gives a p of 1 to anything that is not a drop."""
    errors = {name: error for name, (error, _) in look.spreads.items()}
    least_z = -NormalDist().inv_cdf(most_p)
    return any(pair.drop > least_z * errors[name] for name, pair in look.pairs.items() if errors[name] > 0)


def _on_steady_items(look: Comparison) -> Comparison:
    """As if nothing had changed but on the items whose readings, all but one, agree.

    Both sides' readings count alike here. Items picked by the baseline's alone would be its lucky ones, and fall.
    """
    readings, first = [*look.befores, *look.afters], look.overlap.before
    odd_ones = [np.sum([differing(usual, other) for other in readings], axis=0) for usual in readings[:2]]
    is_steady = np.min(odd_ones, axis=0)[:, None] <= 1

    def steadied(seen: Observations) -> Observations:
        tables = {name: np.where(is_steady, table, first.readings[name]) for name, table in seen.readings.items()}
        return replace(seen, readings=tables)

    (_, *old), (after, *new) = map(steadied, look.befores), map(steadied, look.afters)
    return replace(look, overlap=replace(look.overlap, after=after)).with_repeats(old, new)
