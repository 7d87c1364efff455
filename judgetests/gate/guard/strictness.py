"""How strict an evaluation's checks are, and the ways in which one set of checks is looser than another."""

import json
import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from judgetests.base.wording import some
from judgetests.gate.regression.comparison import DEFAULT_MIN_DROP, drop_for
from judgetests.suite.check_specs import Scope
from judgetests.suite.evaluation import Evaluation, Target
from judgetests.tasks.rater_metrics import WIN_RATE
from judgetests.tasks.reading_names import FLIP, SEEDS_AT

Setting = float | str | list[str] | None
"""A number is a limit, and None is no limit. Of two texts, neither is stricter. A list is stricter with more in it."""
Strictness = dict[str, dict[str, Setting]]
"""Each check's settings, as a baseline records them. A check that is declared to fail is left out."""

SUITE, REGRESSION, MUST_PASS, INVALID_AS_WORST, SEALED = "suite", "regression", "must_pass", "invalid", "sealed"
"""The checks that are not thresholds. SUITE has the settings that all of them depend on."""
_HIGHER_IS_STRICTER = ("min", "significance", "alpha", "repeats", "share")
_REMOVED = {
    SUITE: "this judge is no longer tested on this dataset",
    REGRESSION: "'regression' was removed",
    MUST_PASS: "must_pass was removed, or declared to fail",
    INVALID_AS_WORST: "invalid replies are now left out",
    SEALED: "'sealed' was removed",
}


@dataclass(frozen=True)
class Loosening:
    """One way in which a check became less strict."""

    check: str
    setting: str | None = None
    """The name of the setting, or None if the whole check is gone."""
    old: Setting = None
    new: Setting = None

    @property
    def text(self) -> str:
        if self.setting is None:
            return _REMOVED.get(self.check, f"the threshold on {self.check} was removed, or declared to fail")
        subject = "" if self.check == SUITE else f"{self.check}: "
        if isinstance(self.old, list) and isinstance(self.new, list):
            lost = [name for name in self.old if name not in self.new]
            return f"{subject}the {self.setting} no longer include {some(lost)}"
        old, new = (
            f"{value:g}" if isinstance(value, float | int) else value or "none" for value in (self.old, self.new)
        )
        return f"{subject}{self.setting} {old} -> {new}"

    def what_is_left(self, today: Strictness) -> "Loosening | None":
        """The part of the loosening that still stands today, or None if it has been undone."""
        if self.check not in today:
            return self
        if self.setting is None or not _is_looser(self.setting, self.old, today[self.check].get(self.setting)):
            return None
        value = today[self.check].get(self.setting)
        return replace(self, new=value) if _is_looser(self.setting, value, self.new) else self


def loosenings(old: Strictness, new: Strictness) -> Iterator[Loosening]:
    if old and not new:
        yield Loosening(SUITE)
        return
    for check, settings in old.items():
        if check not in new:
            yield Loosening(check)
        for name, value in settings.items():
            if name in new.get(check, ()) and _is_looser(name, value, new[check][name]):
                yield Loosening(check, name, value, new[check][name])


def after_accepting(strictness: Strictness, accepted: Iterable[Loosening]) -> Strictness:
    """The strictness that is left after the accepted loosenings.

    Each counts only if it starts from what those before it left, since its author saw no more than that.
    """
    left = {check: dict(settings) for check, settings in strictness.items()}
    for loosening in accepted:
        settings = left.get(loosening.check, {})
        if loosening == Loosening(SUITE):
            return {}
        if loosening.setting is None:
            left.pop(loosening.check, None)
        elif loosening.setting in settings and not _is_looser(
            loosening.setting, settings[loosening.setting], loosening.old
        ):
            settings[loosening.setting] = loosening.new
    return left


def _is_looser(setting: str, old: Setting, new: Setting) -> bool:
    if isinstance(old, list) or isinstance(new, list):
        return isinstance(old, list) and isinstance(new, list) and not set(old) <= set(new)
    if isinstance(old, str) or isinstance(new, str):
        return old != new
    if old is None or new is None:
        return old is not None
    return new < old if setting in _HIGHER_IS_STRICTER else new > old


def strictness_of(evaluation: Evaluation, former_slices: Mapping[str, str]) -> Strictness:
    """`former_slices` gives the earlier names of slices and their columns, so that renaming one loosens nothing."""

    def name_of(target: Target) -> str:
        return replace(target, scope=_as_formerly_named(target.scope, former_slices)).name

    strictness: Strictness = {SUITE: _shared_settings(evaluation, former_slices)}
    for check in (check for check in evaluation.thresholds if not check.xfail):
        threshold, name = check.threshold, name_of(Target(check.metric, check.threshold))
        limits: dict[str, Setting] = {"min": threshold.min, "max": threshold.max}
        limits |= {"significance": threshold.significance or 1} if check.metric == "coverage" else {}
        strictness[f"{name}.bound" if threshold.bound else name] = limits
        strictness.setdefault(name, limits)  # Adding 'bound' is stricter.
    if any(check.name == MUST_PASS and not check.xfail for check in evaluation.checks):
        strictness[MUST_PASS] = {}
    if isinstance(sealed := evaluation.dataset.sealed, dict):
        strictness[SEALED] = {"share": None, "rows": json.dumps(sealed, sort_keys=True)}
    elif sealed:
        strictness[SEALED] = {"share": sealed, "rows": None}
    if not evaluation.excludes_invalid:
        strictness[INVALID_AS_WORST] = {}
    if regression := evaluation.regression:
        targets = {name_of(target): target.metric for target in regression.targets}
        strictness[REGRESSION] = _regression_settings(regression.settings.model_dump(), targets, evaluation)
    return strictness


def from_format_2(checks: Mapping[str, Any], evaluation: Evaluation | None) -> Strictness:
    """The strictness in a header of format 2. `evaluation` says what the defaults were."""
    strictness: Strictness = {SUITE: checks.get("fixed", {}) | checks.get("covered", {})} if checks else {}
    for limit in (limit for limit in checks.get("thresholds", ()) if not limit.get("xfail")):
        limits = {"min": limit.get("min"), "max": limit.get("max"), "significance": limit.get("significance", 1)}
        strictness[limit["target"] + (".bound" if limit.get("bound") else "")] = limits
    if "epsilon" in checks:
        strictness[SUITE]["alt_test.epsilon"] = checks["epsilon"]
    if checks.get("must_pass"):
        strictness[MUST_PASS] = {}
    if checks and not checks.get("excludes_invalid"):
        strictness[INVALID_AS_WORST] = {}
    if regression := checks.get("regression"):
        strictness[REGRESSION] = _regression_settings(regression, regression.get("targets", {}), evaluation)
    return strictness


def _regression_settings(
    keys: Mapping[str, Any], targets: Mapping[str, str], evaluation: Evaluation | None
) -> dict[str, Setting]:
    settings = {"alpha": keys.get("alpha", 0), "repeats": keys.get("repeats", 1), "metrics": list(targets)}
    for metric in targets.values():
        if evaluation is None or metric not in evaluation.metrics:
            continue
        low, high = evaluation.metrics[metric].bounds_on(evaluation.scale)
        default = DEFAULT_MIN_DROP * (high - low if math.isfinite(high - low) else 1.0)
        max_drop = drop_for(metric, keys.get("max_drop", {}), math.inf)
        settings[f"min_drop for {metric}"] = drop_for(metric, keys.get("min_drop", {}), default)
        settings[f"max_drop for {metric}"] = None if max_drop == math.inf else max_drop
    return settings


def _shared_settings(evaluation: Evaluation, former_slices: Mapping[str, str]) -> dict[str, Setting]:
    """The suite's settings that some check depends on."""
    suite, metrics = evaluation.suite, [evaluation.metrics[name] for name in evaluation.gated_metrics]
    scopes = [check.threshold for check in evaluation.thresholds]
    has_calibrated_scope = any(scope.estimate == "calibrated" for scope in scopes)
    is_calibrated = has_calibrated_scope or any(metric.calibrator for metric in metrics)
    is_pooled = is_calibrated or any(scope.estimate != "anchor" for scope in scopes)
    settings: dict[str, Setting] = {"task": evaluation.task.name, **evaluation.task.fixed_settings()}
    if is_pooled or any(metric.across == "perturbations" for metric in metrics):
        settings["samples"] = str(suite.samples)
        settings["perturbations"] = [name for name in evaluation.perturbations if not name.startswith(SEEDS_AT)]
    if any(metric.across == "temperatures" for metric in metrics):
        settings["stability"] = f"{suite.stability.seeds} seeds"
        settings["temperatures"] = [f"{temperature:g}" for temperature in suite.stability.temperatures]
    if is_calibrated and evaluation.calibration:
        settings["calibration.alpha"] = f"{evaluation.calibration.alpha:g}"
    if WIN_RATE.name in evaluation.gated_metrics:
        settings["alt_test.epsilon"] = suite.epsilon
    if any(scope.worst_slice is True for scope in scopes):
        settings["slices"] = [former_slices.get(column, column) for column in evaluation.dataset.slices]
    if evaluation.task.reordering == FLIP and evaluation.dataset.must_pass:
        settings["orders of must_pass"] = ["given", "flipped"][: len(evaluation.deployed_readings)]
    return settings


def _as_formerly_named(scope: Scope, former_slices: Mapping[str, str]) -> Scope:
    if scope.slice_name in former_slices:
        return scope.model_copy(update={"slice": former_slices[scope.slice_name or ""]})
    if isinstance(scope.worst_slice, str):
        return scope.model_copy(update={"worst_slice": former_slices.get(scope.worst_slice, scope.worst_slice)})
    return scope
