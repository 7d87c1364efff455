"""Compares two runs of a judge, item by item."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from judgetests.measure.estimates import Calibrated
from judgetests.stats.paired import Paired
from judgetests.stats.statistic import Floats, Mask, Statistic
from judgetests.tasks.metric import Metric
from judgetests.tasks.observations import Observations
from judgetests.tasks.readings import ANCHOR

_SINGLE_ITEM_TRIALS = 64


@dataclass(frozen=True)
class Overlap:
    """The items that two runs share, in the same order, and those that they do not."""

    before: Observations
    after: Observations
    added: list[str]
    removed: list[str]
    edited: list[str]
    relabelled: list[str]

    @classmethod
    def of(cls, old: Observations, new: Observations, *, with_changed: bool = False) -> "Overlap":
        ids, in_old, in_new = np.intersect1d(old.ids, new.ids, return_indices=True)
        same_scale = new.task.is_comparable(old.scale)
        relabelled = (np.abs(old.gold[in_old] - new.gold[in_new]) > 1e-9) | (not same_scale)
        edited = (old.contents[in_old] != new.contents[in_new]) & ~relabelled
        if new.whole_contents is not None:
            edited &= old.contents[in_old] != new.whole_contents[in_new]
        shared = ~(relabelled | edited) | (with_changed and same_scale)
        both = [name for name, table in new.readings.items() if name in old.readings]
        both = [name for name in both if old.readings[name].shape[1] == new.readings[name].shape[1]]
        after = new.take(in_new[shared]).only(both)
        if old.scale.any_range and same_scale:  # Then the two can be compared by their order alone.
            after = replace(after, task=old.task)
        earlier = old.take(in_old[shared]).only(both)
        before = replace(after, readings=earlier.readings, label_sd=earlier.label_sd)
        apart = np.setdiff1d(new.ids, ids), np.setdiff1d(old.ids, ids), ids[edited], ids[relabelled]
        return cls(before, after, *(some_ids.tolist() for some_ids in apart))

    def ignoring_moves_within(self, share_of_scale: float) -> "Overlap":
        """Readings that moved by no more than this count as unchanged."""
        before, reach = self.before, share_of_scale * self.after.span
        readings = {
            name: np.where(before.task.distance(table, before.readings[name]) <= reach, before.readings[name], table)
            for name, table in self.after.readings.items()
        }
        label_sd = np.where(readings[ANCHOR][:, 0] == before.anchor, before.label_sd, self.after.label_sd)
        return replace(self, after=replace(self.after, readings=readings, label_sd=label_sd))

    @property
    def changed(self) -> Mask:
        old, new = (np.nan_to_num(np.hstack(list(s.readings.values())), nan=np.inf) for s in (self.before, self.after))
        return np.asarray((old != new).any(axis=1) | (self.before.label_sd != self.after.label_sd))


@dataclass(frozen=True)
class Comparand:
    """A metric on some readings, for all items or for the worst of some slices."""

    metric: Metric
    readings: Sequence[str]
    slices: Sequence[str | None] = (None,)
    estimate: Callable[[Observations], Observations] = lambda seen: seen
    """Applied to each side alike."""

    def pair(self, before: Observations, after: Observations) -> Paired:
        old, new = (self.estimate(side.only(self.readings)) for side in (before, after))
        if self.metric.normalised and np.mean(old.anchor != new.anchor) > 0.5:
            # Swapping scores that differ in level or spread would wreck both sides' correlation, and hide a drop.
            old, new = self.metric.normalised(old), self.metric.normalised(new)
        stacked = old.followed_by(new)
        statistic, masks = self.metric.statistic(stacked), self._masks(stacked)
        if len(masks) != 1 or not masks[0].all():
            statistic = self._worst_of(statistic, masks)
        return Paired(statistic, self.metric.badness)

    def clusters(self, seen: Observations) -> int:
        """How many clusters it is measured on."""
        estimated = self.estimate(seen.only(self.readings))
        return len(np.unique(seen.clusters[np.any(self._masks(estimated) or [np.zeros(len(seen), bool)], axis=0)]))

    def _masks(self, seen: Observations) -> list[Mask]:
        counted = seen.held_out if isinstance(seen, Calibrated) else np.ones(len(seen), bool)
        if list(self.slices) == [None]:
            return [counted]
        return [counted & mask for name, mask in seen.slice_masks().items() if name in self.slices]

    def drop_from_one_item(self, seen: Observations, seed: int) -> float:
        """The typical cost of one item going from what it is to the worst answer."""
        refused = replace(seen, readings={name: np.full_like(t, np.nan) for name, t in seen.readings.items()})
        pair = replace(self, metric=replace(self.metric, normalised=None)).pair(seen, refused)
        items = np.random.default_rng(seed).permutation(len(seen))[:_SINGLE_ITEM_TRIALS]
        one_each = ((np.arange(len(seen)) == item)[None].astype(float) for item in items)
        values = np.concatenate([pair.on(1 - one, one) for one in one_each])
        costs = pair.badness(values) - pair.badness(np.array(pair.values[:1]))
        return float(costs[costs > 1e-12].mean()) if (costs > 1e-12).any() else 0.0

    def _worst_of(self, statistic: Statistic, masks: Sequence[Mask]) -> Statistic:
        def on_subsets(weights: Floats) -> Floats:
            values = np.array([statistic.evaluate(weights * mask) for mask in masks] or [np.full(len(weights), np.nan)])
            return np.asarray(values[self.metric.badness(values).argmax(axis=0), np.arange(len(weights))])

        return Statistic(statistic.n, on_subsets, statistic.bounds, statistic.undefined_when, statistic.has_interval)
