"""Compares two runs of a judge, item by item."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from judgetests.measure.estimates import Calibrated
from judgetests.stats.paired import Paired
from judgetests.stats.statistic import Codes, Floats, Mask
from judgetests.tasks.metric import Metric
from judgetests.tasks.observations import Observations, Texts
from judgetests.tasks.reading_names import ANCHOR, OTHER_IMAGES

_SINGLE_ITEM_TRIALS = 64


def shared_ids(old: Observations, new: Observations) -> tuple[Texts, Codes, Codes]:
    """The ids that both have, sorted, and their positions in `old` and in `new`."""
    if np.array_equal(old.ids, new.ids) and (new.ids[:-1] < new.ids[1:]).all():
        return new.ids, np.arange(len(old)), np.arange(len(new))
    return np.intersect1d(old.ids, new.ids, return_indices=True)


def differing(before: Observations, after: Observations) -> Mask:
    """Marks the items whose verdicts differ. Both sides must have the same items in the same order."""
    old, new = (np.hstack([side.readings[name] for name in after.readings]) for side in (before, after))
    same = (old == new) | (np.isnan(old) & np.isnan(new))
    return np.asarray(~same.all(axis=1) | (before.label_sd != after.label_sd))


def borrows_other_pictures(old: Observations, new: Observations) -> Mask:
    """Marks the items that `other_images` shows something else than it did, as when their lender was deleted.

    Both sides must have the same items in the same order. An item that was itself edited does not count.
    """
    if old.borrowed is None or new.borrowed is None:
        return np.zeros(len(new), bool)
    return np.asarray((old.borrowed != new.borrowed) & (old.contents == new.contents))


def comparable_readings(old: Observations, new: Observations) -> dict[str, Floats]:
    """The old readings. A verdict on other borrowed pictures says nothing of the judge, so the new one replaces it."""
    readings = dict(old.readings)
    if OTHER_IMAGES in readings and OTHER_IMAGES in new.readings:
        is_outdated = borrows_other_pictures(old, new)[:, None]
        readings[OTHER_IMAGES] = np.where(is_outdated, new.readings[OTHER_IMAGES], readings[OTHER_IMAGES])
    return readings


@dataclass(frozen=True)
class Overlap:
    """The items that two runs share, in the same order."""

    before: Observations
    after: Observations

    @classmethod
    def between(cls, old: Observations, new: Observations, *, with_changed: bool = False) -> "Overlap":
        """Edited and relabelled items are left out unless `with_changed` is set. Then they have the new gold."""
        _, in_old, in_new = shared_ids(old, new)
        same_scale = new.task.is_comparable(old.scale)
        relabelled = (np.abs(old.gold[in_old] - new.gold[in_new]) > 1e-9) | (not same_scale)
        edited = (old.contents[in_old] != new.contents[in_new]) & ~relabelled
        if new.whole_contents is not None:
            edited &= old.contents[in_old] != new.whole_contents[in_new]
        shared = ~(relabelled | edited) | (with_changed and same_scale)
        names = [name for name in new.readings if name in old.readings]
        names = [name for name in names if old.readings[name].shape[1] == new.readings[name].shape[1]]
        after = new.take(in_new[shared]).only(names)
        if old.scale.any_range and same_scale:  # Then the two can be compared by their order alone.
            after = replace(after, task=old.task)
        earlier = old.take(in_old[shared]).only(names)
        before = replace(after, readings=comparable_readings(earlier, after), label_sd=earlier.label_sd)
        return cls(before, after)

    def ignoring_moves_within(self, share_of_scale: float) -> "Overlap":
        """Readings that moved by no more than this count as unchanged."""
        before, tolerance = self.before, share_of_scale * self.after.span
        readings = {
            name: np.where(
                before.task.distance(table, before.readings[name]) <= tolerance, before.readings[name], table
            )
            for name, table in self.after.readings.items()
        }
        label_sd = np.where(readings[ANCHOR][:, 0] == before.anchor, before.label_sd, self.after.label_sd)
        return replace(self, after=replace(self.after, readings=readings, label_sd=label_sd))

    @property
    def changed(self) -> Mask:
        return differing(self.before, self.after)


@dataclass(frozen=True)
class ComparedMetric:
    """What two runs are compared on: a metric, on all items or on the worst of some slices."""

    metric: Metric
    readings: Sequence[str]
    slices: Sequence[str | None] = (None,)
    estimate: Callable[[Observations], Observations] = lambda seen: seen
    """Turns readings into the scores that are measured. It is applied to both runs."""
    only_sealed: bool = False

    def pair(self, before: Observations, after: Observations) -> Paired:
        before, after = before.only(self.readings), after.only(self.readings)
        old, new = self.estimate(before), self.estimate(after)
        if self.metric.normalised and np.mean(old.anchor != new.anchor) > 0.5:
            # Swapping scores that differ in level or spread would wreck both sides' correlation, and hide a drop.
            old, new = self.metric.normalised(old), self.metric.normalised(new)
        slices = self._rows_of_slices(new)
        return Paired(
            self.metric.statistic(old.followed_by(new)),
            self.metric.badness,
            slices and [np.concatenate([rows, rows + len(new)]) for rows in slices],
            differing(before, after) | differing(old, new),
        )

    def worst_slices(self, pair: Paired, seen: Observations) -> tuple[str, str] | None:
        """The names of the worst slice in the old run and in the new. None unless there are several slices."""
        positions = pair.worst_slices() if len(self.slices) > 1 else None
        if not positions:
            return None
        names = list(self._named_slices(seen))
        return names[positions[0]], names[positions[1]]

    def clusters(self, seen: Observations) -> int:
        """How many clusters it is measured on."""
        slices = self._rows_of_slices(self.estimate(seen.only(self.readings)))
        rows = slice(None) if slices is None else np.concatenate([np.arange(0), *slices])
        return int(np.count_nonzero(np.bincount(seen.cluster_codes[rows])))

    def _rows_of_slices(self, seen: Observations) -> list[Codes] | None:
        """None where all items count together."""
        if list(self.slices) != [None]:
            return list(self._named_slices(seen).values())
        counted = self._counted(seen)
        return None if counted is None else [np.flatnonzero(counted)]

    def _counted(self, seen: Observations) -> Mask | None:
        """None where every item counts."""
        held_out, sealed = (
            seen.held_out if isinstance(seen, Calibrated) else None,
            seen.sealed if self.only_sealed else None,
        )
        return sealed if held_out is None else held_out if sealed is None else held_out & sealed

    def _named_slices(self, seen: Observations) -> dict[str, Codes]:
        wanted, counted = set(self.slices), self._counted(seen)
        named = {name: rows for name, rows in seen.slice_rows.items() if name in wanted}
        return named if counted is None else {name: rows[counted[rows]] for name, rows in named.items()}

    def drop_from_one_item(self, seen: Observations, seed: int) -> float:
        """How much the metric typically worsens when a single item gets the worst possible verdict."""
        refused = replace(seen, readings={name: np.full_like(table, np.nan) for name, table in seen.readings.items()})
        pair = replace(self, metric=replace(self.metric, normalised=None)).pair(seen, refused)
        items = np.random.default_rng(seed).permutation(len(seen))[:_SINGLE_ITEM_TRIALS]
        costs = pair.drops_from_each(items)
        return float(costs[costs > 1e-12].mean()) if (costs > 1e-12).any() else 0.0
