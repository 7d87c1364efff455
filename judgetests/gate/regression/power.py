"""What a dataset can detect: the smallest drop, and how many items a wanted one takes."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

from judgetests.base.wording import count
from judgetests.gate.outcome import Note
from judgetests.gate.regression.comparison import Comparison, drop_for
from judgetests.gate.regression.repeats import DOUBT, LAST_SHARE
from judgetests.stats import paired
from judgetests.suite.evaluation import Target
from judgetests.tasks.rater_metrics import WIN_RATE


@dataclass(frozen=True)
class Power:
    """The smallest drop in one target that a comparison can detect."""

    comparison: Comparison
    target: Target
    from_noise: float
    """The drop that is found 4 times in 5, at the noise between the two runs."""
    from_counting: float
    """The drop that is needed even with no noise, since a few clusters must get worse."""

    @property
    def smallest_drop(self) -> float:
        """The smallest drop that fails the check, or NaN if none could."""
        comparison, target = self.comparison, self.target
        if not comparison.can_fail(target):
            return math.nan
        if target.metric == WIN_RATE.name:  # It moves in steps, so only a max_drop is sure to see a drop.
            limit = comparison.max_drop(target)
            return limit if limit < math.inf else math.nan
        by_test = max(self.from_noise, self.from_counting, comparison.min_drop(target))
        # A drop of just max_drop is measured as less half of the time.
        by_limit = comparison.max_drop(target) + self.from_noise * self._relative_drop(0.5)
        return min(by_test if comparison.enough_clusters(target) else math.inf, by_limit)

    def with_repeats(self, readings: int) -> "Power":
        """The power with this many readings in place of one, if all the noise is the judge's from run to run."""
        first_stage = math.sqrt((1 + 1 / readings) / 2) * self._relative_drop(DOUBT[0][0])
        last_stage = math.sqrt(1 / readings) * self._relative_drop(self.comparison.alpha * LAST_SHARE)
        return replace(self, from_noise=self.from_noise * max(first_stage, last_stage))

    def _relative_drop(self, level: float) -> float:
        """The drop that a test at `level` finds, as a share of the one that it finds at alpha."""
        return paired.detectable_drop(1, level) / paired.detectable_drop(1, self.comparison.alpha)

    def what_it_takes_to_detect(self, drop: float) -> str:
        """A sentence that says what it takes to detect this drop."""
        start = f"Detecting a drop of {drop:.2g} in {self.target.name} takes"
        floor = self.comparison.min_drop(self.target)
        if drop <= floor:
            return f"{start} a min_drop below {floor:.2g}."
        items = len(self.comparison.overlap.after) * max((self.from_noise / drop) ** 2, self.from_counting / drop)
        return f"{start} about {count(math.ceil(round(items, 6)), 'item')}."


def estimate_power(comparison: Comparison, target: Target) -> Power:
    alpha, seen, seed = comparison.alpha, comparison.overlap.after, comparison.measurer.evaluation.suite.seed
    varying_targets = max(1, sum(error > 0 for error, _ in comparison.spreads.values()))
    error, _ = comparison.spreads[target.name]
    # A judge that has collapsed has nothing left to lose, so the baseline's verdicts then say what one item costs.
    compared_metric = comparison.compared_metrics[target.name]
    from_one_item = compared_metric.drop_from_one_item(seen, seed) or compared_metric.drop_from_one_item(
        comparison.overlap.before, seed
    )
    return Power(
        comparison,
        target,
        paired.detectable_drop(error, alpha / varying_targets) if error > 0 else 0.0,
        paired.fewest_clusters(alpha) * from_one_item,
    )


def detection_notes(comparison: Comparison, powers: Mapping[str, Power]) -> list[Note]:
    """A note on the smallest drops, and then notes on what the wanted drops take to detect.

    Without `wanted_drop`, the wanted drop is half of the first target's smallest.
    """
    shown = [powers[target.name] for target in comparison.quality_targets]
    if not shown:
        return []
    noisy = any(power.from_noise > power.from_counting for power in shown)
    basis = "4 times in 5, at the noise between these two runs" if noisy else "if nothing else changes"
    drops = ", ".join(f"{power.target.name} {_drop_in_words(power.smallest_drop)}" for power in shown)
    can_all_fail = not any(math.isnan(power.smallest_drop) for power in shown)
    smallest = Note(
        f"Smallest drop that these items can detect ({basis}): {drops}.", "routine" if can_all_fail else "news"
    )
    wanted = [(power, drop_for(power.target.metric, comparison.check.settings.wanted_drop, 0.0)) for power in shown]
    wanted = [pair for pair in wanted if pair[1]] or [(shown[0], shown[0].smallest_drop / 2)]
    return [smallest, *(Note(power.what_it_takes_to_detect(drop), "routine") for power, drop in wanted if drop > 0)]


def _drop_in_words(drop: float) -> str:
    return "none" if math.isnan(drop) else f"{drop:.2g}"
