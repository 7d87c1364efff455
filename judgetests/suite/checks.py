"""Builds the checks that a suite asks for on each evaluation, and refuses those that could prove nothing."""

import math
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from judgetests.suite.check_specs import EVERY_METRIC, CalibrationSpec, RegressionSpec, Scope, Threshold, Thresholds
from judgetests.suite.document import Document, Where
from judgetests.suite.evaluation import Check, Evaluation, MustPassCheck, RegressionCheck, Target, ThresholdCheck
from judgetests.suite.judge_spec import JudgeSpec
from judgetests.suite.schema import SuiteSpec
from judgetests.tasks.metric import Metric
from judgetests.tasks.rater_metrics import ADVANTAGE, WIN_RATE
from judgetests.tasks.scale import Scale

INVALID_RATE = "invalid_rate"
DEFAULT_INVALID_RATE = Threshold(max=0.05)


class _WrittenThreshold(NamedTuple):
    metric: str
    threshold: Threshold
    where: Where


def compared_targets(settings: RegressionSpec, gated: list[Target]) -> list[Target]:
    """What `regression` compares, besides the rate of invalid replies."""
    named = [*map(Target, settings.named_metrics)]
    # The win rate moves in steps. A permutation test of it is weak, and weakens those of the other metrics.
    tested = [
        Target(ADVANTAGE.name, target.scope) if target.metric == WIN_RATE.name else target
        for target in [*([] if settings.metrics else gated), *named]
    ]
    return [*tested, *(target for target in named if target.metric == WIN_RATE.name)]


def is_declared_to_fail(check: str, criterion: str | None, judge: JudgeSpec) -> bool:
    """Whether the judge's `xfail` names a check. `kappa` names it for all criteria, and `coherence.kappa` for one."""
    return check in judge.xfail or f"{criterion}.{check}" in judge.xfail


@dataclass(frozen=True)
class CheckBuilder:
    """Builds the checks of one criterion, for each of its evaluations."""

    document: Document
    spec: SuiteSpec
    criterion: str | None
    metrics: Mapping[str, Metric]
    """The metrics of this criterion's task."""
    all_metric_names: Collection[str]
    """The metrics of all criteria. A suite's or a judge's threshold on one holds for the criteria that have it."""

    def needed_perturbations(self, judge_name: str, judge: JudgeSpec) -> list[str]:
        gated = [entry.metric for entry in self._written_thresholds(judge_name, judge)] + list(
            self._regression_metrics()
        )
        seeds = ["temperature"] if judge.is_replay else self.spec.stability.names
        metrics = [self.metrics[name] for name in gated]
        return [name for metric in metrics for name in (seeds if metric.across == "temperatures" else metric.needs)]

    def calibration(self, judge_name: str, judge: JudgeSpec) -> CalibrationSpec | None:
        """The suite's calibration settings, or the default ones if it has none and a check needs them."""
        written = list(self._written_thresholds(judge_name, judge))
        gated = [*(entry.metric for entry in written), *self._regression_metrics()]
        needed = any(entry.threshold.estimate == "calibrated" for entry in written) or any(
            self.metrics[metric].calibrator for metric in gated
        )
        return self.spec.calibration or (CalibrationSpec() if needed else None)

    def for_evaluation(self, evaluation: Evaluation, evaluations_in_suite: int) -> tuple[Check, ...]:
        where = ["judges", evaluation.judge_name]
        written = list(self._written_thresholds(evaluation.judge_name, evaluation.judge))
        if not (written or evaluation.dataset.must_pass or self._regression_metrics()):
            raise self.document.error(
                ["criteria", self.criterion] if self.criterion else where,
                f"no checks apply to this {'criterion' if self.criterion else 'judge'}, so a run would prove nothing. "
                "Add thresholds.",
            )
        if all(entry.metric != INVALID_RATE for entry in written):
            written.append(_WrittenThreshold(INVALID_RATE, DEFAULT_INVALID_RATE, where))
        invalid_rates = [entry for entry in written if entry.metric == INVALID_RATE]
        limits_only_the_anchor = all(entry.threshold.estimate == "anchor" for entry in invalid_rates)
        if evaluation.calibration and evaluation.denoised and limits_only_the_anchor:
            # A calibrator has no gold to stand in for an invalid reading, so it drops them. This bounds how many.
            first = invalid_rates[0]
            on_all_readings = Threshold(min=first.threshold.min, max=first.threshold.max, estimate="mean")
            written.append(first._replace(threshold=on_all_readings))
        checks: dict[str, Check] = {}
        for metric, threshold, place in written:
            self._require_measurable(evaluation, metric, threshold, place)
            if problem := _problem_with_limits(threshold, self.metrics[metric], evaluation.scale):
                raise self.document.error(place, self._naming_the_criterion(problem))
            name = Target(metric, threshold).name + (".bound" if threshold.bound else "")
            if name in checks:
                raise self.document.error(place, f"a second threshold on {name}. Put min and max in one.")
            checks[name] = ThresholdCheck(
                name,
                self.document.line(place),
                is_declared_to_fail(name, self.criterion, evaluation.judge),
                metric,
                threshold,
            )
        self._require_coverage_can_fail(written)
        if evaluation.dataset.must_pass:
            checks["must_pass"] = self._must_pass(evaluation)
        if settings := self.spec.regression:
            gated = [Target(metric, threshold) for metric, threshold, _ in written]
            checks["regression"] = self._regression(evaluation, settings, gated, settings.alpha / evaluations_in_suite)
        return tuple(checks.values())

    def _require_metrics(self, names: Mapping[str, object] | tuple[str, ...], where: Where) -> None:
        self.document.require_known(f"{self.spec.task} metric", names, self.all_metric_names, where)

    def _regression_metrics(self) -> tuple[str, ...]:
        """The metrics that `regression` names."""
        settings = self.spec.regression
        if settings is None:
            return ()
        self._require_metrics(settings.metrics or (), ["regression", "metrics"])
        for key in ("min_drop", "max_drop", "wanted_drop"):
            limited = {metric: drop for metric, drop in getattr(settings, key).items() if metric != EVERY_METRIC}
            self._require_metrics(limited, ["regression", key])
        return tuple(name for name in settings.named_metrics if name in self.metrics)

    def _written_thresholds(self, judge_name: str, judge: JudgeSpec) -> Iterator[_WrittenThreshold]:
        """For each metric, a judge's thresholds replace the criterion's, and the criterion's replace the suite's."""
        layers: list[tuple[Where, Thresholds]] = [(["thresholds"], self.spec.thresholds)]
        if self.criterion:
            criterion, where = self.spec.criteria_or_default[self.criterion], ["criteria", self.criterion, "thresholds"]
            noun = f"{criterion.task or self.spec.task} metric"
            self.document.require_known(noun, criterion.thresholds, self.metrics, where)
            layers.append((where, criterion.thresholds))
        layers.append((["judges", judge_name, "thresholds"], judge.thresholds))
        for place, written in layers:
            self._require_metrics(written, place)
        latest = {metric: (place, thresholds) for place, written in layers for metric, thresholds in written.items()}
        for metric, (place, thresholds) in latest.items():
            for index, threshold in enumerate(thresholds if metric in self.metrics else ()):
                yield _WrittenThreshold(metric, threshold, [*place, metric, index])

    def _require_measurable(self, evaluation: Evaluation, metric: str, scope: Scope, where: Where) -> None:
        if problem := evaluation.why_not_measurable(self.metrics[metric], scope):
            raise self.document.error(where, self._naming_the_criterion(problem))
        if (scope.slice or scope.worst_slice) and not evaluation.dataset.slices:
            raise self.document.error(where, f"the dataset '{evaluation.dataset_name}' declares no slices")
        if scope.slice_column:
            self.document.require_known("slice column", [scope.slice_column], evaluation.dataset.slices, where)

    def _naming_the_criterion(self, problem: str) -> str:
        return f"for the criterion '{self.criterion}', {problem}" if self.criterion else problem

    def _require_coverage_can_fail(self, written: list[_WrittenThreshold]) -> None:
        limits_width = any(
            entry.metric in ("interval_width", "review_rate") and entry.threshold.max is not None for entry in written
        )
        for metric, threshold, where in written:
            if threshold.significance and metric != "coverage":
                raise self.document.error(where, "only coverage takes 'significance'. For other metrics, see 'bound'.")
            if self.metrics[metric].calibrator == "stored" and not (self.spec.regression or limits_width):
                raise self.document.error(
                    where,
                    "a fresh calibrator covers for any judge, even a random one, so this could not fail. "
                    "Add 'regression', or a max on interval_width or review_rate.",
                )

    def _must_pass(self, evaluation: Evaluation) -> MustPassCheck:
        where, scale = ["datasets", evaluation.dataset_name, "must_pass"], evaluation.scale
        if scale.any_range:
            raise self.document.error(
                where, f"with 'range: any', no verdict of '{evaluation.judge_name}' is right or wrong"
            )
        if scale.labels is None and scale.fail_at_most is None and scale.pass_at_least is None:
            raise self.document.error(where, "on a continuous scale this needs fail_at_most or pass_at_least")
        return MustPassCheck(
            "must_pass", self.document.line(where), is_declared_to_fail("must_pass", self.criterion, evaluation.judge)
        )

    def _regression(
        self, evaluation: Evaluation, settings: RegressionSpec, gated: list[Target], alpha: float
    ) -> RegressionCheck:
        if not (self._regression_metrics() or any(self._written_thresholds(evaluation.judge_name, evaluation.judge))):
            raise self.document.error(["regression"], "there is no metric to compare. Add thresholds, or 'metrics'.")
        targets = [target for target in compared_targets(settings, gated) if target.metric in self.metrics]
        for target in targets:
            self._require_measurable(evaluation, target.metric, target.scope, ["regression"])
        distinct = {target.name: target for target in [*targets, Target(INVALID_RATE)]}
        self._require_possible_drops(evaluation, settings, {target.metric for target in targets} - {INVALID_RATE})
        line = self.document.line(["regression"])
        return RegressionCheck("regression", line, False, settings, alpha, tuple(distinct.values()))

    def _require_possible_drops(self, evaluation: Evaluation, settings: RegressionSpec, compared: set[str]) -> None:
        for key in ("min_drop", "max_drop"):
            for named, drop in getattr(settings, key).items():
                metrics = sorted(compared if named == EVERY_METRIC else {named} & self.metrics.keys())
                ranges = [self.metrics[metric].bounds_on(evaluation.scale) for metric in metrics]
                if ranges and all(drop >= high - low for low, high in ranges):
                    low, high = ranges[0]
                    problem = f"{metrics[0]} runs from {low:g} to {high:g}, so no drop can be more than {drop:g}"
                    raise self.document.error(["regression", key, *({named} - {EVERY_METRIC})], problem)


def _problem_with_limits(threshold: Threshold, metric: Metric, scale: Scale) -> str | None:
    """Says why a threshold is useless, if no value can miss it or meet it, or if it points the wrong way."""
    low, high = metric.bounds_on(scale)
    best = None if metric.either_way else metric.best
    extent = f"{metric.name} runs from {low:g} " + (f"to {high:g}" if math.isfinite(high) else "up")
    limits = {key: limit for key, limit in (("min", threshold.min), ("max", threshold.max)) if limit is not None}
    for key, limit in limits.items():
        if not low <= limit <= high:
            verb = "meet" if (limit > high) == (key == "min") else "miss"
            is_percent = high == 1 and low <= limit / 100 <= high
            hint = f" For {limit:g}%, write {limit / 100:g}." if is_percent else ""
            return f"{extent}, so no value can {verb} a {key} of {limit:g}.{hint}"
    # A limit at the end of the range is harmless beside one that binds.
    binding = {key for key, end in (("min", low), ("max", high)) if limits.get(key, end) != end}
    if not binding:
        return f"{extent}, so no value can miss this."
    if best in ("highest", "lowest"):
        wanted, better = ("min", "higher") if best == "highest" else ("max", "lower")
        if wanted not in binding:
            return f"a {better} {metric.name} is better, so this would pass the worst judge. Give a {wanted}."
    elif isinstance(best, float | int) and not limits.get("min", low) <= best <= limits.get("max", high):
        return f"the best {metric.name} is {best:g}, which this would fail. Put the limits on either side of it."
    return None
