"""How today's items differ from an earlier set, in what the judge is sent and in what the checks read."""

import math
from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product

import numpy as np

from judgetests.gate.baselines.baseline import Baseline
from judgetests.gate.guard.item_matching import SHARE_OF_A_RENAME, ItemMatching, one_to_one
from judgetests.stats.statistic import Floats, Mask
from judgetests.tasks.observations import Observations, Texts


@dataclass(frozen=True)
class ItemChanges(ItemMatching):
    """Lists the items by how they changed. The lists hold today's ids, except for the items that were removed."""

    @cached_property
    def added(self) -> list[str]:
        return list(np.delete(self.new.seen.ids, self.rows[1]).tolist())

    @cached_property
    def removed(self) -> list[str]:
        return list(np.delete(self.old.seen.ids, self.rows[0]).tolist())

    @cached_property
    def edited(self) -> list[str]:
        """The items for which the judge is sent something else."""
        old, new = self._shared
        differs = old.contents != new.contents
        if new.whole_contents is not None:
            differs &= old.contents != new.whole_contents
        if self.old.has_cells:
            old_rows, new_rows = (rows[differs] for rows in self.rows)
            shape = len(self.former_columns), len(new_rows)
            then = np.reshape([self.old.hashes(name, old_rows) for name in self.former_columns.values()], shape)
            now = np.reshape([self.new.hashes(name, new_rows) for name in self.former_columns], shape)
            has_other_cells = (np.sort(then, axis=0) != np.sort(now, axis=0)).any(axis=0)
            differs[differs] = np.where(self.swapped[differs], has_other_cells, (then != now).any(axis=0))
        return self._ids_where(differs)

    @cached_property
    def relabelled(self) -> list[str]:
        """The items with another gold, or another label from some rater.

        It does not matter what the raters are called.
        """
        old, new = self._shared
        if not self.is_on_the_same_scale:
            old_labels, new_labels = (np.array([*map(side.scale.label_of, side.gold.tolist())]) for side in (old, new))
            return self._ids_where(old_labels != new_labels)
        differs = np.abs(old.gold - new.gold) > 1e-9
        if self._ratings:
            then, now = (np.nan_to_num(np.sort(table, axis=1), nan=np.inf) for table in self._ratings)
            differs |= (then != now).any(axis=1)
        return self._ids_where(differs)

    @cached_property
    def unrated(self) -> list[str]:
        """The items that fewer raters have labelled than before."""
        if not self._ratings:
            return []
        then, now = (np.isfinite(table).sum(axis=1) for table in self._ratings)
        return self._ids_where(now < then)

    @cached_property
    def unmarked(self) -> list[str]:
        """The items that were marked must_pass, and have lost the mark or are gone."""
        (old, new), seen = self._shared, self.old.seen
        gone = np.delete(seen.ids, self.rows[0])[np.delete(seen.must_pass, self.rows[0])]
        return sorted([*self._ids_where(old.must_pass & ~new.must_pass), *gone.tolist()])

    @cached_property
    def unsealed(self) -> list[str]:
        old, new = self._shared
        if old.sealed is None:
            return []
        return self._ids_where(old.sealed if new.sealed is None else old.sealed & ~new.sealed)

    @cached_property
    def regrouped(self) -> list[str]:
        """The items that are in another cluster, system or slice, whatever its name, or are no longer sealed."""
        (old, new), evaluation = self._shared, self.evaluation
        grouped_by = {evaluation.metrics[name].groups_by for name in evaluation.gated_metrics}
        groupings = [(old.slices[former], new.slices[name]) for name, former in self._former_slice_columns.items()]
        if evaluation.regression or evaluation.thresholds_need_intervals or "cluster" in grouped_by:
            groupings.append((old.clusters, new.clusters))
        if "system" in grouped_by and old.systems is not None and new.systems is not None:
            groupings.append((old.systems, new.systems))
        # If none is sealed any more, that is a change of the checks.
        unsealed = np.isin(new.ids, [] if new.sealed is None else self.unsealed)
        return self._ids_where(np.any([unsealed, *(_has_changed_group(*sides) for sides in groupings)], axis=0))

    @cached_property
    def changed(self) -> set[str]:
        """The items of the old set that differ in any way."""
        return {*self.removed, *self.edited, *self.relabelled, *self.unmarked, *self.regrouped}

    @property
    def has_any(self) -> bool:
        return bool(self.changed or self.added)

    @property
    def by_kind(self) -> dict[str, list[str]]:
        """The changes that a reviewer should know of, by their kind."""
        kinds = {
            "removed": self.removed,
            "edited": self.edited,
            "relabelled": self.relabelled,
            "regrouped": self.regrouped,
            "added": self.added,
        }
        return {kind: ids for kind, ids in kinds.items() if ids}

    @property
    def is_on_the_same_scale(self) -> bool:
        return self.new.seen.task.is_comparable(self.old.seen.scale)

    @cached_property
    def former_slices(self) -> dict[str, str]:
        """Maps today's gated slices, written as `column=value`, and their columns to their earlier names."""
        old, new = self._shared
        return self._former_slice_columns | {
            f"{name}={value}": f"{former}={former_value}"
            for name, former in self._former_slice_columns.items()
            for value, former_value in _former_groups(old.slices[former], new.slices[name]).items()
        }

    def with_todays_ids(self, baseline: Baseline) -> Baseline:
        """Gives the items of a baseline, which holds the old set, their ids and sides of today."""
        old, new = self._shared
        if self.swapped.any():
            baseline = baseline.with_sides_swapped(old.ids[self.swapped].tolist())
        if np.array_equal(old.ids, new.ids):
            return baseline
        return baseline.renamed(dict(zip(old.ids.tolist(), new.ids.tolist(), strict=True)))

    def on_the_old_scale(self, verdict: float) -> float:
        """Converts a verdict from today's scale to the old one.

        A label stands for the gold that most of its items had before. A score between two labels is interpolated.
        """
        labels = self._former_labels
        if math.isnan(verdict) or not self.new.seen.task.can_average:
            return labels.get(verdict, math.nan)
        return float(np.interp(verdict, list(labels), list(labels.values())))

    @cached_property
    def _former_labels(self) -> dict[float, float]:
        old, new = self._shared
        commonest_last = reversed(Counter(zip(new.gold.tolist(), old.gold.tolist(), strict=True)).most_common())
        return dict(sorted(dict(pair for pair, _ in commonest_last).items()))

    @cached_property
    def _shared(self) -> tuple[Observations, Observations]:
        """The items that both sets have, in the same order: as they were, and as they are."""
        old, new = (replace(side.seen, readings={}) for side in (self.old, self.new))
        return old.take(self.rows[0]).with_labels_swapped(self.swapped), new.take(self.rows[1])

    @cached_property
    def _ratings(self) -> list[Floats]:
        """The old and the new table of ratings, padded to the same width. It is empty unless a check reads them."""
        tables = [side.ratings for side in self._shared if side.ratings is not None]
        if len(tables) < 2 or not self.evaluation.checks_read_raters:
            return []
        width = max(table.shape[1] for table in tables)
        return [np.pad(table, ((0, 0), (0, width - table.shape[1])), constant_values=np.nan) for table in tables]

    @cached_property
    def _former_slice_columns(self) -> dict[str, str]:
        old, new = self._shared
        # A baseline stores only the gated slices.
        gated = self.evaluation.gated_slice_columns if self.old.items else list(old.slices)

        def likeness(name: str, former: str) -> float | None:
            share = 1 - np.sum(_has_changed_group(old.slices[former], new.slices[name])) / max(len(new), 1)
            return float(share) if share >= SHARE_OF_A_RENAME else None

        vanished = [name for name in gated if name not in new.slices]
        renamed = one_to_one(product((name for name in new.slices if name not in old.slices), vanished), likeness)
        return {name: name for name in gated if name in new.slices} | renamed

    def _ids_where(self, shared: Mask) -> list[str]:
        return sorted(self._shared[1].ids[shared].tolist())


def _former_groups(old: Texts, new: Texts) -> dict[str, str]:
    """Maps each new group to the old one that it has most in common with."""
    shared = Counter(zip(new.tolist(), old.tolist(), strict=True))
    return one_to_one(shared, lambda name, former: (shared[name, former], name == former))


def _has_changed_group(old: Texts, new: Texts) -> Mask:
    """A mask of the items that are in another group than before."""
    if np.array_equal(old, new):
        return np.zeros(len(new), bool)
    former = _former_groups(old, new)
    return np.array([former.get(name) != then for name, then in zip(new.tolist(), old.tolist(), strict=True)], bool)
