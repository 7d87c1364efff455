"""Mutation testing for a suite: break the judge in known ways, and see which checks notice."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice

import numpy as np

from judgetests.evidence.evidence import Evidence
from judgetests.evidence.rows import as_stored
from judgetests.gate.baselines.baseline import Baseline
from judgetests.gate.must_pass import check_must_pass
from judgetests.gate.regression.comparison import Comparison
from judgetests.gate.regression.repeats import SequentialTest
from judgetests.gate.regression.rule import allowing_for_rounding
from judgetests.gate.thresholds import check_threshold
from judgetests.measure.changes import differing
from judgetests.measure.measurer import Measurer
from judgetests.stats.paired import PERMUTATIONS
from judgetests.stats.statistic import Floats
from judgetests.suite.evaluation import Check, Evaluation, RegressionCheck, ThresholdCheck
from judgetests.tasks import faults
from judgetests.tasks.observations import Observations

_ROUNDING = 1e-9


@dataclass(frozen=True)
class Catch:
    """One form of a fault, with the names of the checks that fail it."""

    variant: str
    checks: list[str]


@dataclass(frozen=True)
class Finding:
    """What the checks make of one fault. Both fields are empty if it has no form on this dataset and scale."""

    weakest: Catch | None
    """Of the forms that make the judge worse, the one that the fewest checks catch."""
    harmless: list[str]
    """The forms that do not make the judge worse."""


@dataclass(frozen=True)
class Audit:
    """Breaks one judge's verdicts, and runs its checks on the result."""

    evaluation: Evaluation
    seen: Observations
    baseline: Baseline
    """The baseline that the regression test compares with."""
    is_the_baselines_judge: bool = False

    @cached_property
    def already_red(self) -> list[str]:
        """The names of the checks that fail the unbroken judge, and so catch nothing."""
        checks = [check for check in self.evaluation.checks if not (check.xfail or self._is_left_to_repeats(check))]
        return list(self._failing_check_names(self._intact, checks))

    def _is_left_to_repeats(self, check: Check) -> bool:
        """Whether a real run would take repeats before it failed this check. One unlucky reading fails nothing."""
        if not (isinstance(check, RegressionCheck) and self.baseline.repeats):
            return False
        first = self._comparison(check, self._intact)
        settled = SequentialTest(first, self.baseline.repeats[: check.settings.repeats - 1]).settle(())
        return settled is None or settled.result()[0] == "met"

    def systematic(self, fault: str) -> Finding:
        """Tries each form of a fault, and finds the harmful one that is hardest to catch."""
        weakest: Catch | None = None
        harmless, intact_harm = [], self._harm(self.seen)
        for variant, broken in self.seen.task.faults[fault](self.seen):
            if not (self._harm(broken) > intact_harm * (1 + _ROUNDING)).any():
                harmless.append(variant)
                continue
            checks = list(islice(self._checks_that_catch(broken), len(weakest.checks) if weakest else None))
            if weakest is None or len(checks) < len(weakest.checks):
                weakest = Catch(variant, checks)
        return Finding(weakest, harmless)

    def _harm(self, seen: Observations) -> Floats:
        """Counts the judge's errors, the gold labels that it never gets right, and its invalid replies.

        Errors alone would excuse giving up on a rare label, or refusing the items that were wrong anyway.
        """
        task, readings = seen.task, self.evaluation.deployed_readings
        labels, is_right = task.nearest(seen.gold), ~task.is_wrong(seen, seen.anchor[:, None])[:, 0]
        missed_labels = np.setdiff1d(labels, labels[is_right])
        return np.array([task.errors(seen, readings).sum(), len(missed_labels), (~seen.valid(readings)).sum()])

    def detection_rate(self, share: float, seeds: int) -> float:
        """How often some check notices random errors on this `share` of the items."""
        broken_judges = (faults.random_errors(self.seen, share, seed) for seed in range(seeds))
        return float(np.mean([any(self._checks_that_catch(broken)) for broken in broken_judges]))

    @property
    def _passing_checks(self) -> list[Check]:
        return [check for check in self.evaluation.checks if not check.xfail and check.name not in self.already_red]

    @cached_property
    def _intact(self) -> Measurer:
        return self._measurer(self.seen)

    def _measurer(self, seen: Observations) -> Measurer:
        with_intervals = self.evaluation.thresholds_need_intervals
        return Measurer(
            self.evaluation,
            Evidence.from_observations(seen),
            lambda: self.baseline.calibration,
            with_intervals=with_intervals,
        )

    def _checks_that_catch(self, broken: Observations) -> Iterator[str]:
        checks, measurer = self._passing_checks, self._measurer(broken)
        measurer.reuse_unchanged_slices(self._intact, differing(self.seen, broken))
        return self._failing_check_names(measurer, checks)

    def _comparison(self, check: RegressionCheck, measurer: Measurer) -> Comparison:
        exact = Comparison.against(self.baseline, as_stored(measurer.evidence.seen), check, measurer)
        exact = replace(exact, most_permutations=PERMUTATIONS)
        return allowing_for_rounding(exact, self.baseline) if self.is_the_baselines_judge else exact

    def _failing_check_names(self, measurer: Measurer, checks: list[Check]) -> Iterator[str]:
        def is_red(check: Check) -> bool:
            if isinstance(check, RegressionCheck):
                return self._comparison(check, measurer).result()[0] != "met"
            if isinstance(check, ThresholdCheck):
                return check_threshold(check, measurer).result != "met"
            return check_must_pass(measurer).result != "met"

        return (check.name for check in checks if is_red(check))
