"""The `regression` test of a cell: against its baseline file, or updating that file."""

import difflib
import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from judgetests.errors import DataError, NewerFormatError
from judgetests.gate.baselines import Baseline, header_figure
from judgetests.gate.changes import Overlap
from judgetests.gate.measure import Measurer
from judgetests.gate.outcome import Outcome
from judgetests.gate.regression import Comparison
from judgetests.gate.regression_outcome import outcome_of
from judgetests.run.observations import Observations
from judgetests.run.rows import as_stored
from judgetests.run.trial import Trial
from judgetests.suite.plan import RegressionCheck, Target
from judgetests.wording import count, excerpt, short_path

HALF_PRECISION_NOISE = 0.05
"""Of the scale. In 16 bits, how tokens are batched moves the very same judge's scores by nearly this much."""

_LONG_TEXTS = ("prompt", "system", "text_pair", "rubric")
_DIFF_LINES = 30


@dataclass(frozen=True)
class BaselineGate:
    check: RegressionCheck
    measurer: Measurer
    trial: Trial

    def compare(self, baseline: Baseline | None) -> Outcome:
        path = self.measurer.cell.baseline_source
        if baseline is None:
            return Outcome(
                "unmeasured", f"there is no baseline at {short_path(path)}", (f"Record it: {self._command}",)
            )
        outcome = outcome_of(self._against(baseline))
        if outcome.result == "met" and self.measurer.cell.calibration and not baseline.calibration:
            outcome = replace(outcome, result="unmeasured", headline="the baseline has no calibrator")
        advice = {
            "met": [],
            "missed": [f'If this is intended: {self._command} --judge-accept-regression "the reason"'],
            "unmeasured": [f"To record today's results: {self._command}"],
        }[outcome.result]
        return replace(outcome, details=(*outcome.details, *self._judge_changes(baseline), *advice))

    def update(self, reason: str | None) -> Outcome:
        """Records today's results, unless that would bury a regression and no `reason` is given."""
        path, source = self.measurer.cell.baseline_path, self.measurer.cell.baseline_source
        alone = Comparison(self.check, self.measurer, Overlap.of(self._today, self._today))
        if problem := alone.cannot_decide():
            return Outcome("unmeasured", f"not recorded: {problem}")
        old, buried, outcome = None, None, replace(outcome_of(alone), changes=())
        try:
            old = Baseline.read(source) if source.exists() else None
        except DataError as error:
            if isinstance(error, NewerFormatError) or not reason:
                raise
            buried = "the earlier baseline could not be read"
        if old:
            outcome, buried = self._review(old)
        elif not source.exists() and self.measurer.cell.was_renamed:
            buried = "'baseline_from' names no baseline that exists"
        if buried and not reason:
            advice = 'To record it all the same, add --judge-accept-regression "the reason". It is kept in the file.'
            return replace(
                outcome, result="missed", headline=f"not recorded: {buried}", details=(*outcome.details, advice)
            )
        accepted = [*(old.accepted if old else ()), *([{"reason": reason, "for": buried}] if reason and buried else [])]
        figures = {name: header_figure(pair.values[1]) for name, pair in alone.pairs.items()}
        calibration = self.measurer.fresh_calibration if self.measurer.cell.calibration else None
        new = Baseline(self._today, figures, self.trial.identity(), self.trial.environment(), accepted, calibration)
        if old and source == path and new.text() == old.text():
            return _recorded(outcome, f"{short_path(path)} is unchanged", ())
        new.write(path)
        action = f"{'updated' if old else 'recorded'} {short_path(path)} with {count(len(self._today), 'item')}"
        details = outcome.details if old else (", ".join(f"{name} {value}" for name, value in figures.items()),)
        return _recorded(outcome, action + (f", though {buried}" if buried else ""), details)

    def _overlap(self, old: Baseline, *, with_changed: bool = False) -> Overlap:
        overlap = Overlap.of(old.observations, self._today, with_changed=with_changed)
        dtypes = {old.environment.get("dtype"), self.trial.environment().get("dtype")}
        rounds = old.judge == self.trial.identity() and dtypes & {"bfloat16", "float16"}
        return overlap.ignoring_moves_within(HALF_PRECISION_NOISE) if rounds else overlap

    def _against(self, old: Baseline) -> Comparison:
        usable = old.calibration and old.calibration.calibrator.perturbations == sorted(self.measurer.noise)
        return Comparison(self.check, self.measurer, self._overlap(old), old.calibration if usable else None)

    def _review(self, old: Baseline) -> tuple[Outcome, str | None]:
        """What an update would change, and the regression that it would bury."""
        # An update refits the calibrator, so what matters is not the old one's fit but how well the judge still ranks.
        targets = [Target("spearman") if self._is_calibrated(target) else target for target in self.check.targets]
        check = replace(self.check, targets=tuple(dict.fromkeys(targets)))
        untouched = comparison = Comparison(check, self.measurer, self._overlap(old))
        if (untouched.overlap.edited or untouched.overlap.relabelled) and not untouched.worse:
            # Otherwise adding a column, which edits every item, would let any regression through.
            comparison = replace(untouched, overlap=self._overlap(old, with_changed=True))
        outcome = outcome_of(comparison)
        outcome = replace(outcome, details=(*outcome.details, *self._judge_changes(old)))
        if not len(comparison.overlap.after):
            return outcome, "no item can be compared with the earlier baseline, as the ids or the scale changed"
        drops = ", ".join(f"{c.name} {c.old:.3f} -> {c.new:.3f}" for c in outcome.changes if c.worse)
        return outcome, f"the shared items got worse ({drops})" if drops else None

    def _is_calibrated(self, target: Target) -> bool:
        return target.scope.estimate == "calibrated" or bool(self.measurer.metrics[target.metric].calibrator)

    @cached_property
    def _today(self) -> Observations:
        return as_stored(self.trial.observe(self.trial.perturbations))

    @property
    def _command(self) -> str:
        return f"pytest {short_path(self.measurer.cell.suite_path)} --judge-update-baseline"

    def _judge_changes(self, baseline: Baseline) -> list[str]:
        return judge_changes(*settings_then_and_now(baseline, self.trial)) or [
            "The judge's settings are as in the baseline."
        ]


def settings_then_and_now(baseline: Baseline, trial: Trial) -> tuple[dict[str, Any], dict[str, Any]]:
    return {**baseline.judge, **baseline.environment}, trial.identity() | trial.environment()


def changed_keys(old: Mapping[str, Any], new: Mapping[str, Any]) -> list[str]:
    return [key for key in sorted({*old, *new}) if old.get(key) != new.get(key)]


def judge_changes(old: Mapping[str, Any], new: Mapping[str, Any]) -> list[str]:
    lines = [line for key in changed_keys(old, new) for line in _changed(key, old, new)]
    return ["Changed in the judge:", *lines] if lines else []


def _recorded(outcome: Outcome, headline: str, details: tuple[str, ...]) -> Outcome:
    return replace(outcome, result="met", headline=headline, details=details, note="\n  ".join([headline, *details]))


def _changed(key: str, old: Mapping[str, Any], new: Mapping[str, Any]) -> list[str]:
    if not key.endswith(_LONG_TEXTS):
        return [f"  {key}: {' -> '.join(excerpt(side[key]) if key in side else 'default' for side in (old, new))}"]
    values = (side.get(key, "") for side in (old, new))
    before, after = ((v if isinstance(v, str) else json.dumps(v, indent=1)).splitlines() for v in values)
    diff = [line for line in list(difflib.unified_diff(before, after, n=1, lineterm=""))[2:] if line[:2] != "@@"]
    return [f"  {key}:", *(f"    {line}" for line in diff[:_DIFF_LINES]), *(["    ..."] if diff[_DIFF_LINES:] else [])]
