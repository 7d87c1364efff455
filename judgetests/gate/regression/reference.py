"""How a baseline's items and reference verdicts may change without a reason."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from judgetests.base.wording import number
from judgetests.gate.guard.loosening import Weakening, of_items
from judgetests.gate.regression.comparison import Comparison
from judgetests.measure.changes import Overlap, shared_ids
from judgetests.stats.statistic import Floats, Mask
from judgetests.tasks.observations import Observations, Texts

VERDICTS = "verdicts"
"""The key of a weakening that lowers the reference."""

FLOAT_NOISE = 1e-5
"""Of the scale."""

# A noisy judge's lucky run would become a reference that its usual runs fail. So an improvement must reach a small
# share of alpha, and a smaller one where nothing is known to have changed.
_SHARE_IF_CHANGED, _SHARE_IF_UNCHANGED = 0.1, 0.002
_EASIER_WITHOUT_LOSSES = 10
"""Noise loses items as well as winning them."""


def kept(reference: Observations, today: Observations) -> Observations:
    """Today's items, with the reference's verdicts wherever it has any."""
    _, in_old, in_new = shared_ids(reference, today)
    readings, label_sd = {name: table.copy() for name, table in today.readings.items()}, today.label_sd.copy()
    for name, table in readings.items():
        if name in reference.readings and reference.readings[name].shape[1] == table.shape[1]:
            table[in_new] = reference.readings[name][in_old]
    label_sd[in_new] = reference.label_sd[in_old]
    return replace(today, readings=readings, label_sd=label_sd)


def without_float_noise(today: Observations, reference: Observations) -> Observations:
    """Or an update on another machine would rewrite every line of a baseline."""
    steadied = Overlap.of(reference, today).ignoring_moves_within(FLOAT_NOISE).after
    # The s.d. is stored with two digits fewer.
    is_noise = np.abs(today.label_sd - reference.label_sd) <= 100 * FLOAT_NOISE * today.scale.span
    return replace(steadied, label_sd=np.where(is_noise, reference.label_sd, today.label_sd))


def is_better(comparison: Comparison, *, judge_changed: bool) -> bool:
    """Significantly so on some metric, and worse on none."""
    if not comparison.changed.any() or any(comparison.dropped(target) for target in comparison.targets):
        return False
    alpha = comparison.check.settings.alpha * (_SHARE_IF_CHANGED if judge_changed else _SHARE_IF_UNCHANGED)
    if (comparison.added_errors() <= 0).all():
        alpha *= _EASIER_WITHOUT_LOSSES
    return bool(comparison.backwards(alpha).significant())


def may_gain_readings(comparison: Comparison, *, judge_changed: bool) -> bool:
    """Whether today's further readings can join the reference, which those of a worse judge would lower.

    A lone reading is often lucky, so the same judge may fall short of it by chance. That is allowed once, as the
    reference then has several.
    """
    if judge_changed or len(comparison.befores) > 1:
        return not any(map(comparison.dropped, comparison.targets))
    return not comparison.worse


def lowered(comparison: Comparison) -> list[Weakening]:
    """Where the new side, taken as the reference, would let more through than the old."""
    if not comparison.changed.any():
        return []
    fell = [name for name, pair in comparison.pairs.items() if pair.drop > 1e-12]
    has_gained = any(pair.drop < -1e-12 for pair in comparison.pairs.values())
    if not fell or (has_gained and not any(map(comparison.dropped, comparison.targets))):
        return []
    return [Weakening(VERDICTS, f"the reference verdicts were lowered ({moves(comparison, fell)})")]


def moves(comparison: Comparison, names: Iterable[str]) -> str:
    """Such as "accuracy 0.860 -> 0.830"."""
    values = {name: comparison.pairs[name].values for name in names}
    return ", ".join(f"{name} {number(old, 3)} -> {number(new, 3)}" for name, (old, new) in values.items())


def weakened_items(old: Observations, new: Observations) -> list[Weakening]:
    if not new.task.is_comparable(old.scale):
        return [Weakening("scale", f"scale went from {old.scale} to {new.scale}")]
    ids, in_old, in_new = shared_ids(old, new)
    before, after = old.take(in_old), new.take(in_new)
    task = old.task if old.scale.any_range else new.task
    judged_otherwise, distance = task.nearest(before.anchor) != task.nearest(after.anchor), task.distance

    def follow_a_verdict(old_labels: Floats, new_labels: Floats) -> Mask:
        """The labels are items x labellers. They follow where they were moved towards a verdict that left them."""

        def apart(verdicts: Floats, labels: Floats) -> Floats:
            distances = np.ma.masked_invalid(distance(verdicts[:, None], labels))
            return np.asarray(distances.mean(axis=1).filled(np.nan))

        strayed = apart(after.anchor, old_labels)
        has_strayed = strayed > apart(before.anchor, old_labels) + 0.05 * new.span
        return np.asarray(judged_otherwise & has_strayed & (apart(after.anchor, new_labels) < strayed - 1e-9))

    labels_follow = follow_a_verdict(before.gold[:, None], after.gold[:, None])
    if before.ratings is not None and after.ratings is not None:
        labels_follow |= follow_a_verdict(before.ratings, after.ratings)
    resliced = [before.slices[name] != after.slices[name] for name in before.slices.keys() & after.slices.keys()]
    kinds = {
        "items": ("removed or renamed", np.sort(np.delete(old.ids, in_old))),
        "gold": ("relabelled to match a changed verdict", ids[labels_follow]),
        "marks": ("taken off must_pass", ids[before.must_pass & ~after.must_pass]),
        "cluster": ("put in one cluster with others", ids[_merged(before.clusters, after.clusters)]),
        "resliced": ("moved between gated slices", ids[np.any([np.zeros(len(ids), bool), *resliced], axis=0)]),
    }
    return [one for key, (words, found) in kinds.items() for one in of_items(key, words, found.tolist())]


def _merged(before: Texts, after: Texts) -> Mask:
    """The items of today's clusters that hold several earlier ones. Fewer clusters make any drop less significant."""
    if np.array_equal(before, after):
        return np.zeros(len(after), bool)
    earlier = Counter(cluster for cluster, _ in set(zip(after.tolist(), before.tolist(), strict=True)))
    return np.isin(after, [cluster for cluster, held in earlier.items() if held > 1])


def rerated(old: Observations, new: Observations) -> list[str]:
    """The items whose single raters' labels changed. A baseline holds those only where a check reads them."""
    if old.ratings is None or new.ratings is None:
        return []
    ids, in_old, in_new = shared_ids(old, new)
    # A rater who joins for other items moves the columns, so the blanks do not count.
    then, now = (
        [row[~np.isnan(row)].tolist() for row in table] for table in (old.ratings[in_old], new.ratings[in_new])
    )
    return [item for item, before, after in zip(ids.tolist(), then, now, strict=True) if before != after]


def edits(old: Observations, new: Observations) -> list[str]:
    """What needs no reason, since datasets are mended all the time, but a reviewer should know of."""
    overlap = Overlap.of(old, new)
    kinds = {"edited": overlap.edited, "relabelled": sorted({*overlap.relabelled, *rerated(old, new)})}
    return [one.text for what, ids in kinds.items() for one in of_items(what, what, ids)]


def on_todays_items(old: Observations, new: Observations, today: Observations) -> Overlap:
    """Two stored sets of verdicts, with the slices and lengths that only a run knows."""
    return Overlap.of(*(Overlap.of(side, today, with_changed=True).before for side in (old, new)))
