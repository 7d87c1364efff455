"""Compares a noisy judge with its baseline on more and more readings, for as long as the result is in doubt."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from statistics import NormalDist

import numpy as np

from judgetests.evidence.readings import repeat_of
from judgetests.evidence.rows import as_stored
from judgetests.gate.regression.comparison import Comparison, varying_items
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
"""The share of alpha that the last stage gets. The earlier stages share the rest."""
DOUBT_IN_ANOTHER_JUDGE, LAST_SHARE_OF_ANOTHER_JUDGE = (0.85, 0.65, 0.5, 0.35), 0.98
"""If the judge's settings or code changed, a drop is likely enough to spend nearly every reading on."""


@dataclass(frozen=True)
class RunReadings:
    """This run's readings, rounded as a baseline's are."""

    check: RegressionCheck
    measurer: Measurer

    @property
    def max_readings(self) -> int:
        """The most readings that each item may get."""
        return 1 if self.measurer.evaluation.is_replayed else self.check.settings.repeats

    def repeat_names(self, readings: int) -> list[str]:
        """The names of the repeats that bring each item to this many readings."""
        return [repeat_of(name, number) for number in range(1, readings) for name in self._readings_to_repeat]

    @cached_property
    def first(self) -> Observations:
        return self._as_stored(self.measurer.evidence.seen)

    @cached_property
    def taken(self) -> list[Observations]:
        """The first reading of each item, followed by each repeat that has been taken so far."""
        evidence, taken = self.measurer.evidence, [self.first]
        while len(taken) < self.max_readings and not evidence.lacks(self.repeat_names(len(taken) + 1)):
            taken.append(self._as_stored(evidence.repeated(self._readings_to_repeat, len(taken))))
        return taken

    @cached_property
    def _readings_to_repeat(self) -> list[str]:
        """The names of the readings to repeat. Only what a compared metric reads is worth paying for again."""
        measurer, names = self.measurer, {ANCHOR: None}
        for target in self.check.targets:
            if not (measurer.metrics[target.metric].counts_invalid or measurer.evaluation.is_calibrated(target)):
                names |= dict.fromkeys(measurer.readings(Subject.from_scope(target.metric, target.scope)))
        return [name for name in names if name == ANCHOR or name in measurer.evidence.perturbations]

    def _as_stored(self, seen: Observations) -> Observations:
        return as_stored(seen.only([ANCHOR, *self.measurer.evidence.perturbations]))


@dataclass
class SequentialTest:
    """A sequential test. Each stage has one more of today's readings, beside all of the baseline's."""

    first: Comparison
    """The comparison of each side's first reading."""
    baseline_repeats: Sequence[Observations]
    """The baseline's further readings."""
    is_another_judge: bool = False
    _stages: list[Comparison | None] = field(default_factory=list)
    """The result of each stage so far: its comparison, or None if it left doubt."""

    def settle(self, repeats: Sequence[Observations]) -> Comparison | None:
        """The first stage that leaves no doubt, or None if that takes more than these `repeats` of today's."""
        while not any(self._stages) and len(self._stages) <= len(repeats):
            self._stages.append(self._run_stage(repeats[: len(self._stages)]))
        return self._stages[-1]

    def _run_stage(self, repeats: Sequence[Observations]) -> Comparison | None:
        stage = replace(self.first.with_repeats(self.baseline_repeats, repeats), share_of_alpha=self._last_share)
        # Stored replies and seeded sampling give the baseline's first reading again, and would give its others too.
        if not (self.baseline_repeats and self.first.changed.any() and self._may_be_noisy(stage)):
            return self.first
        is_last = len(repeats) == len(self.baseline_repeats)
        return stage if is_last or not self._is_in_doubt(stage) or self._is_clearly_worse(stage, repeats) else None

    @property
    def _last_share(self) -> float:
        return LAST_SHARE_OF_ANOTHER_JUDGE if self.is_another_judge else LAST_SHARE

    def _may_be_noisy(self, stage: Comparison) -> bool:
        """Whether either side varies.

        A changed judge may, though the baseline's did not, and it takes two readings to tell.
        """
        may_vary_today = self.is_another_judge and (
            len(stage.readings_after) == 1 or varying_items(stage.readings_after).any()
        )
        return bool(may_vary_today or varying_items(stage.readings_before).any())

    def _is_in_doubt(self, stage: Comparison) -> bool:
        step = min(len(stage.readings_after), len(DOUBT)) - 1
        on_all, on_steady = DOUBT[step]
        if stage.worse or stage.significant(on_all):
            return True
        if self.is_another_judge and _may_have_dropped(stage, DOUBT_IN_ANOTHER_JUDGE[step]):
            return True
        # The items that the judge is unsure of make most of the noise, which can hide a drop on all the others.
        return bool(replace(_on_steady_items(stage), most_permutations=PERMUTATIONS).significant(on_steady))

    def _is_clearly_worse(self, stage: Comparison, repeats: Sequence[Observations]) -> bool:
        # Swapping the two sides is an exact test only where they have as many readings.
        even = self.first.with_repeats(self.baseline_repeats[: len(repeats)], repeats)
        early = replace(even, share_of_alpha=(1 - self._last_share) / len(self.baseline_repeats))
        return bool(stage.significant() and early.significant())


def _may_have_dropped(stage: Comparison, most_p: float) -> bool:
    """Whether some target has a p below `most_p`.

    This uses the normal approximation, since the permutation test gives a p of 1 to anything that is not a drop.
    """
    errors = {name: error for name, (error, _) in stage.spreads.items()}
    least_z = -NormalDist().inv_cdf(most_p)
    return any(pair.drop > least_z * errors[name] for name, pair in stage.pairs.items() if errors[name] > 0)


def _on_steady_items(stage: Comparison) -> Comparison:
    """The comparison as if only the steady items had changed. An item is steady if all its readings but one agree.

    Both sides' readings count alike here. Items picked by the baseline's alone would be its lucky ones, and fall.
    """
    readings, first = [*stage.readings_before, *stage.readings_after], stage.overlap.before
    disagreements = [np.sum([differing(usual, other) for other in readings], axis=0) for usual in readings[:2]]
    is_steady = np.min(disagreements, axis=0)[:, None] <= 1

    def steadied(seen: Observations) -> Observations:
        tables = {name: np.where(is_steady, table, first.readings[name]) for name, table in seen.readings.items()}
        return replace(seen, readings=tables)

    (_, *old), (after, *new) = map(steadied, stage.readings_before), map(steadied, stage.readings_after)
    return replace(stage, overlap=replace(stage.overlap, after=after)).with_repeats(old, new)
