"""The regression gate: has the judge got worse than its baseline, by more than noise?"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from judgetests.base.wording import count
from judgetests.gate.baselines.baseline import Baseline
from judgetests.gate.outcome import Result
from judgetests.measure.changes import ComparedMetric, Overlap, differing, shared_ids
from judgetests.measure.estimates import Calibration
from judgetests.measure.measurer import Measurer, Subject
from judgetests.stats import paired
from judgetests.stats.statistic import Codes, Floats, Interval, Mask
from judgetests.suite.check_specs import EVERY_METRIC
from judgetests.suite.evaluation import Evaluation, RegressionCheck, Target
from judgetests.tasks.observations import Observations

DEFAULT_MIN_DROP = 0.005
"""Of the metric's range. Without it, a change of device would be significant."""


@dataclass(frozen=True)
class Comparison:
    """The paired test of today's verdicts against a baseline's, on the items that both have."""

    check: RegressionCheck
    measurer: Measurer
    overlap: Overlap
    calibration: Calibration | None = None
    """The baseline's calibrator."""
    newest_overlap: Overlap | None = None
    """The same items with the baseline's newest verdicts, if those are not its reference. Its calibrator fits them."""
    most_permutations: int = paired.MOST_PERMUTATIONS
    repeats: tuple[Sequence[Observations], Sequence[Observations]] = ((), ())
    """Further readings of the shared items: the baseline's, and today's."""
    share_of_alpha: float = 1.0
    """A run that tests again after each repeat spends a part of alpha on each stage."""
    newly_sealed: int = 0
    """How many of the sealed items were open when the baseline was recorded."""

    @classmethod
    def against(
        cls, baseline: Baseline, today: Observations, check: RegressionCheck, measurer: Measurer
    ) -> "Comparison":
        """Compares on today's gold. Edited items count too, or they would be unguarded until the next update."""
        overlap = Overlap.between(baseline.reference, today, with_changed=True)
        newly_sealed = _count_newly_sealed(baseline.observations, today)
        if baseline.reference is baseline.observations:
            return cls(check, measurer, overlap, baseline.calibration, newly_sealed=newly_sealed)
        newest_overlap = Overlap.between(baseline.observations, today, with_changed=True)
        return cls(check, measurer, overlap, baseline.calibration, newest_overlap, newly_sealed=newly_sealed)

    def with_equal_repeats(self, old: Sequence[Observations], new: Sequence[Observations]) -> "Comparison":
        """Adds as many repeats as both sides have. The first entry of each list is in the comparison already."""
        return self.with_repeats(old[1 : len(new)], new[1 : len(old)])

    def without(self, ids: Sequence[str]) -> "Comparison":
        """The comparison without these items."""
        if not ids:
            return self
        kept = ~np.isin(self.overlap.after.ids, ids)

        def narrowed(overlap: Overlap) -> Overlap:
            return replace(overlap, before=overlap.before.take(kept), after=overlap.after.take(kept))

        newest_overlap = self.newest_overlap and narrowed(self.newest_overlap)
        return replace(self, overlap=narrowed(self.overlap), newest_overlap=newest_overlap).with_repeats(*self.repeats)

    def with_repeats(self, old: Sequence[Observations], new: Sequence[Observations]) -> "Comparison":
        """Sets both sides' repeats. Each repeat must have the shared items, and may have others."""
        before, after = self.overlap.before, self.overlap.after
        return replace(
            self,
            repeats=([_shaped_like(before, repeat) for repeat in old], [_shaped_like(after, repeat) for repeat in new]),
        )

    def backwards(self, alpha: float) -> "Comparison":
        """The comparison with its sides swapped, so that today's gains are tested as drops."""

        def turned(overlap: Overlap) -> Overlap:
            return replace(overlap, before=overlap.after, after=overlap.before)

        return replace(
            self,
            check=replace(self.check, alpha=alpha),
            overlap=turned(self.overlap),
            newest_overlap=self.newest_overlap and turned(self.newest_overlap),
            repeats=self.repeats[::-1],
            share_of_alpha=1.0,
        )

    @property
    def readings_before(self) -> list[Observations]:
        return [self.overlap.before, *self.repeats[0]]

    @property
    def readings_after(self) -> list[Observations]:
        return [self.overlap.after, *self.repeats[1]]

    @property
    def alpha(self) -> float:
        return self.check.alpha * self.share_of_alpha

    @property
    def changed(self) -> Mask:
        """A mask of the items whose readings, on both sides, are not all alike."""
        return varying_items([*self.readings_before, *self.readings_after])

    def added_errors(self) -> Floats:
        """How much more wrongly each item is judged, on average."""
        old, new = ([seen.task.errors(seen) for seen in side] for side in (self.readings_before, self.readings_after))
        return np.asarray(np.mean(new, axis=0) - np.mean(old, axis=0))

    def ignoring_moves_within(self, share_of_scale: float) -> "Comparison":
        """Readings that moved by no more than this since they were last recorded count as unchanged."""
        steadied = (self.newest_overlap or self.overlap).ignoring_moves_within(share_of_scale)
        return replace(self, overlap=replace(self.overlap, after=steadied.after), newest_overlap=steadied)

    @cached_property
    def _requested_targets(self) -> list[Target]:
        """The check's targets on all items, and again on the sealed items if there are any."""
        after, metrics = self.overlap.after, self.measurer.metrics
        targets = [expanded for target in self.check.targets for expanded in self._for_each_class(target, after)]
        if after.sealed is not None and after.sealed.any():
            sealed = after.in_part("sealed")
            targets += [
                replace(expanded, only_sealed=True)
                for target in self.check.targets
                if not metrics[target.metric].counts_invalid and self._slices_of(target, sealed)
                for expanded in self._for_each_class(target, sealed)
            ]
        return list({target.name: target for target in targets}.values())

    def _for_each_class(self, target: Target, seen: Observations) -> list[Target]:
        """Each class gets a target, since the worst class would hide a drop in any other."""
        scope = target.scope
        if not self.measurer.metrics[target.metric].per_class or scope.class_ or scope.worst_slice:
            return [target]
        rows = seen.slice_rows.get(scope.slice_name or "", slice(None))
        classes = map(seen.scale.label_of, np.unique(seen.gold[rows]))
        return [Target(target.metric, scope.model_copy(update={"class_": name})) for name in classes] or [target]

    def _slices_of(self, target: Target, seen: Observations) -> list[str | None]:
        """Those of a target's slices that have some of these items."""
        return [name for name in self.measurer.slices_in(target.scope) if name is None or name in seen.slice_rows]

    @property
    def targets_for_a_gain(self) -> list[Target]:
        """A judge may have been tuned on the open items, so only the sealed ones can show that it is better."""
        if self.newly_sealed:
            return []
        return [target for target in self.targets if target.only_sealed or self.overlap.after.sealed is None]

    def significant_gains(self, alpha: float) -> list[str]:
        names = {target.name for target in self.targets_for_a_gain}
        return [name for name in self.backwards(alpha).significant() if name in names]

    @cached_property
    def compared_metrics(self) -> dict[str, ComparedMetric]:
        """How to compute each target, for the targets whose readings both runs have."""
        compared_metrics, after = {}, self.overlap.after
        for target in self._requested_targets:
            subject = Subject.from_scope(target.metric, target.scope)
            metric = self.measurer.metric_for(subject)
            uses_deployed_readings = metric.counts_invalid and subject.estimate == "anchor"
            readings = (
                metric.readings(after.perturbations) if uses_deployed_readings else self.measurer.readings(subject)
            )
            if len(after) and set(readings) <= set(after.readings) and metric.any_range >= after.scale.any_range:
                slices = self.measurer.slices_in(target.scope)
                slices = self._slices_of(target, after.in_part("sealed")) if target.only_sealed else slices
                # One calibrator for both sides. Two would differ for every item at once, which no paired test allows.
                compared_metrics[target.name] = ComparedMetric(
                    metric, readings, slices, self.measurer.estimator(subject, self.calibration), target.only_sealed
                )
        return compared_metrics

    @cached_property
    def worse(self) -> dict[str, str]:
        """Each target that fails, and why."""
        failing = self.beyond_max_drop | dict.fromkeys(self.significant(), "significant")
        return {name: failing[name] for name in self.pairs if name in failing}

    def significant(self, level: float | None = None) -> list[str]:
        """The targets that dropped, with a p of at most `level`, which is alpha by default."""
        return [
            target.name
            for target in self.targets
            if self.dropped(target) and self.p_values[target.name] <= (level or self.alpha)
        ]

    @property
    def beyond_max_drop(self) -> dict[str, str]:
        limits = {target.name: self.max_drop(target) for target in self.targets}
        return {
            name: f"beyond max_drop {limit:g}"
            for name, limit in limits.items()
            if limit < math.inf and self.pairs[name].drop > limit + 1e-12
        }

    def dropped(self, target: Target) -> bool:
        """Whether a target fell by more than `min_drop`, significantly or not."""
        return self.pairs[target.name].drop > self.min_drop(target) + 1e-12

    def why_undecidable(self) -> str | None:
        """Why no run on these items could be red, or why this one is not a measurement."""
        if undefined := [name for name, pair in self.pairs.items() if math.isnan(pair.values[1])]:
            return f"{undefined[0]} is undefined, because {self.pairs[undefined[0]].stacked.undefined_when}"
        if self.quality_targets and not any(map(self.can_fail, self.quality_targets)):
            clusters = self.compared_metrics[self.quality_targets[0].name].clusters(self.overlap.after)
            needed = paired.fewest_clusters(self.alpha)
            return (
                f"no drop could fail. At alpha {self.alpha:.3g} that takes {needed} independent items or "
                f"clusters, and there are {clusters}. Add items, or set a max_drop within the metric's range."
            )
        return None

    def can_fail(self, target: Target) -> bool:
        low, high = self.pairs[target.name].stacked.bounds
        return self.max_drop(target) < high - low or (
            self.enough_clusters(target) and self.min_drop(target) < high - low
        )

    def enough_clusters(self, target: Target) -> bool:
        return self.compared_metrics[target.name].clusters(self.overlap.after) >= paired.fewest_clusters(self.alpha)

    @property
    def quality_targets(self) -> list[Target]:
        """The targets other than the share of invalid replies, or all targets if there are no others."""
        return [
            target for target in self.targets if not self.compared_metrics[target.name].metric.counts_invalid
        ] or self.targets

    def result(self) -> tuple[Result, str]:
        """The result of the test, and its headline."""
        overlap = self.overlap
        sample = f"({count(len(overlap.after), 'item')} compared, alpha {self.check.alpha:.3g})"
        if self.worse:
            return "missed", f"worse than the baseline on {', '.join(self.worse)}  {sample}"
        if reason := self.why_undecidable() or self.what_the_baseline_lacks():
            return "unmeasured", reason
        return "met", f"no worse than the baseline  {sample}"

    def what_the_baseline_lacks(self) -> str | None:
        """What the baseline lacks for this check, in words. An update would add it."""
        if lacking := [target.name for target in self._requested_targets if target.name not in self.compared_metrics]:
            return f"the baseline lacks the readings that {lacking[0]} needs"
        undefined = [name for name, pair in self.pairs.items() if math.isnan(pair.values[0])]
        return f"{undefined[0]} is undefined in the baseline" if undefined and not self.why_undecidable() else None

    @property
    def targets(self) -> list[Target]:
        return [target for target in self._requested_targets if target.name in self.compared_metrics]

    @cached_property
    def cluster_codes(self) -> Codes:
        return self.overlap.after.cluster_codes

    @cached_property
    def pairs(self) -> dict[str, paired.Paired]:
        """Each target's metric on both sides, ready for a paired test."""
        return {target.name: self._pair(target) for target in self.targets}

    def _pair(self, target: Target) -> paired.Paired:
        pair, readings_before, readings_after = (
            self.compared_metrics[target.name].pair,
            self.readings_before,
            self.readings_after,
        )
        if self.measurer.evaluation.is_calibrated(target):  # The calibrator goes with one reading, the newest.
            sides = self.newest_overlap or self.overlap
            return pair(sides.before, sides.after)
        return paired.averaged(
            lambda old, new: pair(readings_before[old], readings_after[new]), len(readings_before), len(readings_after)
        )

    @cached_property
    def spreads(self) -> dict[str, tuple[float, Interval]]:
        """The standard error of each target's difference, and its interval."""
        seed = self.measurer.evaluation.suite.seed
        return {name: pair.spread(self.cluster_codes, seed) for name, pair in self.pairs.items()}

    @cached_property
    def p_values(self) -> dict[str, float]:
        """The p-value of each target's drop, from one permutation test over all the targets."""
        family, seed = list(self.pairs.values()), self.measurer.evaluation.suite.seed
        p_values = paired.permutation_p_values(
            family,
            self.cluster_codes,
            self._may_move_a_target,
            alpha=self.alpha,
            seed=seed,
            most=self.most_permutations,
        )
        return dict(zip(self.pairs, p_values, strict=True))

    @property
    def _may_move_a_target(self) -> Mask:
        if self.newest_overlap and any(self.measurer.evaluation.is_calibrated(target) for target in self.targets):
            return self.changed | self.newest_overlap.changed
        return self.changed

    def max_drop(self, target: Target) -> float:
        return drop_for(target.metric, self.check.settings.max_drop, math.inf)

    def min_drop(self, target: Target) -> float:
        return drop_for(
            target.metric, self.check.settings.min_drop, DEFAULT_MIN_DROP * self.pairs[target.name].stacked.span
        )


def drop_for(metric: str, drops: Mapping[str, float], default: float) -> float:
    """A metric's entry in a `min_drop`, `max_drop` or `wanted_drop` setting."""
    return drops.get(metric, drops.get(EVERY_METRIC, default))


def as_if_refitted(check: RegressionCheck, evaluation: Evaluation) -> RegressionCheck:
    """The check with spearman in place of its calibrated targets.

    An update refits the calibrator, so what matters is not the old one's fit but how well the judge ranks.
    """
    targets = (Target("spearman") if evaluation.is_calibrated(target) else target for target in check.targets)
    return replace(check, targets=tuple({target.name: target for target in targets}.values()))


def varying_items(readings: Sequence[Observations]) -> Mask:
    """A mask of the items on which these readings are not all alike."""
    first, *others = readings
    return np.asarray(np.any([np.zeros(len(first), bool), *(differing(first, other) for other in others)], axis=0))


def _count_newly_sealed(old: Observations, today: Observations) -> int:
    if today.sealed is None:
        return 0
    was_open = old.ids if old.sealed is None else old.in_part("open").ids
    return int(np.isin(today.ids[today.sealed], was_open).sum())


def _shaped_like(template: Observations, seen: Observations) -> Observations:
    """The verdicts of `seen`, on the items and readings that `template` has."""
    _, rows, _ = shared_ids(seen, template)
    return replace(template, readings={name: seen.readings[name][rows] for name in template.readings})
