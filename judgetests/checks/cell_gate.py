"""Runs the checks of one judge on one dataset."""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from judgetests.base.errors import DataError, JudgetestsError, SuiteError
from judgetests.base.wording import number, short_path
from judgetests.baselines.baseline import Baseline
from judgetests.baselines.history import History
from judgetests.checks.comparison import DEFAULT_MIN_DROP
from judgetests.checks.guard import Guard
from judgetests.checks.must_pass import check_must_pass
from judgetests.checks.outcome import Outcome
from judgetests.checks.regression import BaselineGate
from judgetests.checks.shortcuts import refuse_shortcuts
from judgetests.checks.thresholds import check_threshold
from judgetests.collect.collector import Trial
from judgetests.measure import findings
from judgetests.measure.estimates import Calibrated, Calibration
from judgetests.measure.measurer import Measurement, Measurer, Subject
from judgetests.suite.checks import INVALID_RATE
from judgetests.suite.evaluation import Check, RegressionCheck, ThresholdCheck
from judgetests.tasks.metric import Metric
from judgetests.tasks.readings import ANCHOR


@dataclass(frozen=True)
class Update:
    """A request to record baselines."""

    accepting: str | None = None
    """The reason to record a regression."""


class CellGate:
    def __init__(
        self, trial: Trial, metrics: Mapping[str, Metric], update: Update | None = None, history: History | None = None
    ) -> None:
        self.trial, self.evaluation, self._update, self._history = trial, trial.evaluation, update, history or History()
        self._planned = False
        self.measurer = Measurer(trial.evaluation, metrics, trial, self._stored_calibration)

    def prepare(self, check: Check, selected: Sequence[Check] = ()) -> None:
        """Takes the readings that `check` needs, and raises if the judge or the data cannot give them.

        Those of the other `selected` checks are taken in the same go, so that they share prefixes and frames.
        """
        refuse_shortcuts(self.evaluation, check, self.trial.unjudged)
        if not self._planned:
            self._planned = True
            with suppress(JudgetestsError):  # It is raised again for each check that needs a failed reading.
                self.trial.observe(self.readings_for([check, *selected]))
        self.trial.observe(self._needs(check))
        if self.evaluation.calibration and self._does_everything(check):
            _ = self.measurer.fresh_calibration

    def readings_for(self, checks: Sequence[Check]) -> list[str]:
        return list(dict.fromkeys([ANCHOR, *(name for check in checks for name in self._needs(check))]))

    def _needs(self, check: Check) -> Sequence[str]:
        if self._does_everything(check):
            return self.trial.perturbations
        if isinstance(check, ThresholdCheck):
            return self.measurer.readings(Subject.of(check.metric, check.threshold))
        return self.evaluation.deployed_readings

    def _does_everything(self, check: Check) -> bool:
        """Every judge has an invalid_rate test. It does all that the suite asks for, so that no failure goes unseen."""
        if isinstance(check, ThresholdCheck):
            return self.measurer.metrics[check.metric].counts_invalid
        return isinstance(check, RegressionCheck)

    def run(self, check: Check) -> Outcome:
        if isinstance(check, RegressionCheck):
            gate = BaselineGate(check, self.measurer, self.trial, self.guard)
            return gate.update(self._update.accepting) if self._update else gate.compare(self.baseline)
        outcome = check_alone(check, self.measurer)
        if outcome.result == "met" or outcome.measurement is None:
            return outcome
        return replace(outcome, details=tuple(self._explain(outcome.measurement)))

    def proves_nothing(self, check: Check) -> bool:
        """Whether a judge can pass this though it is known to be bad: it may be consistent, or as bad as before."""
        metrics, declared = self.measurer.metrics, [one.metric for one in self.evaluation.thresholds if one.xfail]
        if isinstance(check, ThresholdCheck):
            own = [check.metric]
        elif isinstance(check, RegressionCheck):
            own = [target.metric for target in check.targets]
            if set(declared) - {INVALID_RATE}:
                return True
        else:
            return False
        if any(metrics[name].reads_gold for name in own):
            return False
        seen = self.trial.observe()
        is_constant = len(np.unique(seen.anchor[seen.valid()])) < 2 and bool((seen.anchor != seen.gold).any())
        return is_constant or any(metrics[name].reads_gold for name in declared)

    def _explain(self, measured: Measurement) -> list[str]:
        metric = self.measurer.metrics[measured.metric]
        lines = findings.reply_problems(self.trial)
        if metric.counts_invalid:
            return lines
        if measured.valid_only is not None:
            alone = number(measured.valid_only)
            lines.append(f"An invalid reply counts as the worst answer. Over valid replies alone it is {alone}.")
        if not measured.n:
            return lines
        seen = self.measurer.observations(measured)
        if isinstance(seen, Calibrated) and metric.calibrator:
            return [*findings.routing(seen), *lines]
        return [*seen.task.behaviour(seen), *(findings.movement(seen) or findings.largest_errors(seen)), *lines]

    @cached_property
    def baseline(self) -> Baseline | None:
        return Baseline.of(self.guard.file, self.evaluation.task) if self.evaluation.regression else None

    @cached_property
    def guard(self) -> Guard:
        def default_min_drop(name: str) -> float:
            low, high = self.measurer.metrics[name].bounds_on(self.evaluation.scale)
            return DEFAULT_MIN_DROP * (high - low if math.isfinite(high - low) else 1.0)

        guards = self._history.folder(self.evaluation.suite_path.parent).guards
        return replace(guards[self.evaluation.baseline_path], default_min_drop=default_min_drop)

    def _stored_calibration(self) -> Calibration | None:
        if self._update or not self.evaluation.regression:
            return None
        path = self.evaluation.baseline_source
        if not (calibration := self.baseline and self.baseline.calibration):
            raise DataError(f"{short_path(path)} holds no calibrator yet. Record one with --judge-update-baseline")
        return calibration


def pick_gate(gates: Sequence[CellGate], judge: str | None, dataset: str | None) -> CellGate:
    found = [
        g for g in gates if judge in (None, g.evaluation.judge_name) and dataset in (None, g.evaluation.dataset_name)
    ]
    if len(found) != 1:
        evaluations = ", ".join(f"'{gate.evaluation.judge_name}' on '{gate.evaluation.dataset_name}'" for gate in gates)
        raise SuiteError(
            f"{short_path(gates[0].evaluation.suite_path)}: the judge and dataset must pick one of {evaluations}"
        )
    return found[0]


def check_alone(check: Check, measurer: Measurer) -> Outcome:
    """A check that needs no baseline."""
    if isinstance(check, ThresholdCheck):
        return check_threshold(check, measurer)
    return check_must_pass(measurer.source.observe(measurer.evaluation.deployed_readings))
