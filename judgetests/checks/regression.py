"""The `regression` test of an evaluation: against its baseline file, or updating that file."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from judgetests.base.errors import DataError, NewerFormatError
from judgetests.base.wording import count, one_line, short_path
from judgetests.baselines.baseline import Baseline, header_figure
from judgetests.baselines.file import BaselineFile
from judgetests.baselines.judge_changes import judge_changes, settings_then_and_now
from judgetests.checks import reference
from judgetests.checks.comparison import Comparison, is_calibrated
from judgetests.checks.guard import WEAKER, Guard, Update
from judgetests.checks.loosening import Weakening, in_words
from judgetests.checks.outcome import Accepted, Outcome
from judgetests.checks.regression_outcome import outcome_of
from judgetests.checks.rule import Rule, proves_nothing
from judgetests.evidence.rows import as_stored
from judgetests.measure.changes import Overlap
from judgetests.measure.measurer import Measurer
from judgetests.suite.checks import INVALID_RATE
from judgetests.suite.evaluation import RegressionCheck, Target
from judgetests.tasks.observations import Observations, Texts
from judgetests.tasks.readings import ANCHOR

HALF_PRECISION_NOISE = 0.05
"""Of the scale. In 16 bits, how tokens are batched moves the very same judge's scores by nearly this much."""

REFERENCE_STAYS = "Runs are still compared with the earlier verdicts, since the judge is not clearly better."


@dataclass(frozen=True)
class RegressionRule(Rule):
    check: RegressionCheck
    guard: Guard
    update: Update | None

    def needs(self, measurer: Measurer) -> Sequence[str]:
        return measurer.evidence.perturbations

    def covers_everything(self, measurer: Measurer) -> bool:
        return True

    def decide(self, measurer: Measurer) -> Outcome:
        test, evaluation = _Regression(self.check, measurer, self.guard), measurer.evaluation
        outcome = test.update(self.update.accepting) if self.update else test.compare(self.guard.baseline)
        was_bad = any(one.xfail and one.metric != INVALID_RATE for one in evaluation.thresholds)
        metrics = [target.metric for target in self.check.targets]
        return replace(outcome, proves_nothing=was_bad or proves_nothing(metrics, measurer))


@dataclass(frozen=True)
class _Regression:
    check: RegressionCheck
    measurer: Measurer
    guard: Guard

    def compare(self, baseline: Baseline | None) -> Outcome:
        guard = self.guard
        if baseline is None:
            return Outcome(
                "unmeasured",
                f"there is no baseline at {short_path(guard.recorded.source)}",
                (f"Record it: {guard.command()}",),
            )
        outcome = outcome_of(self._against(baseline, self.check))
        if outcome.result == "met" and self.measurer.evaluation.calibration and (misfit := self._misfit(baseline)):
            outcome = replace(outcome, result="unmeasured", headline=misfit)
        is_the_bases = guard.recorded.base_file is guard.file
        since_base = [] if is_the_bases else self._since_base(baseline)
        if weakenings := [*guard.unaccepted(since_base), *self._weakened_items(baseline)]:
            also = () if outcome.result == "met" else (f"Also, {outcome.headline}", *outcome.details)
            outcome = replace(
                outcome,
                result="missed",
                headline=f"{WEAKER}: {in_words(weakenings)}",
                details=also,
            )
        advice = {"met": (), "missed": guard.advice(), "unmeasured": (f"To record today's results: {guard.command()}",)}
        changes = self._judge_changes(baseline) if outcome.details else []
        accepted = guard.accepted(since_base) + (() if is_the_bases else self._edits_since_base())
        return replace(outcome, details=(*outcome.details, *changes, *advice[outcome.result]), accepted=accepted)

    def update(self, reason: str | None) -> Outcome:
        """Records today's results, unless that would weaken the gate and no `reason` is given."""
        try:
            _ = self.guard.file
        except DataError as error:
            if isinstance(error, NewerFormatError) or not reason:
                raise
            damage = Weakening(reference.VERDICTS, "the earlier baseline could not be read")
            guard = replace(self.guard, replacement=self.guard.recorded.base_file or BaselineFile({}))
            return replace(self, guard=guard)._record([damage], reason)
        if not (self.guard.file or self.guard.recorded.base_file) and len(self.guard.recorded.today.baseline_paths) > 1:
            return self._record([Weakening("baseline_from", "'baseline_from' names no baseline that exists")], reason)
        return self._record([], reason)

    def _record(self, weakenings: list[Weakening], reason: str | None) -> Outcome:
        guard, today = self.guard, self._today
        alone = Comparison(self.check, self.measurer, Overlap.of(today, today))
        if problem := alone.cannot_decide():
            return Outcome("unmeasured", f"not recorded: {problem}")
        figures = {name: header_figure(pair.values[1]) for name, pair in alone.pairs.items()}
        own = guard.baseline
        weakenings = [*weakenings, *guard.unaccepted(self._since_base(own) if own else ())]
        # With the file deleted, the base's is the one that is being replaced.
        if old := own or self.guard.base_baseline:
            outcome, new_reference, lost = self._review(old, moves=bool(reason))
            weakenings = list({one.key: one for one in [*lost, *weakenings]}.values())
        else:
            summary = ", ".join(f"{name} {value}" for name, value in figures.items())
            outcome, new_reference = replace(outcome_of(alone), changes=(), details=(summary,)), today
        buried = in_words(weakenings)
        if buried and not reason:
            advice = (
                f"To record it all the same, with a reason that is kept in the file: {guard.command(accepting=True)}"
            )
            return replace(
                outcome, result="missed", headline=f"not recorded: {buried}", details=(*outcome.details, advice)
            )

        calibration = self.measurer.fresh_calibration if self.measurer.evaluation.calibration else None
        newest = replace(reference.without_float_noise(today, new_reference), slices=self._gated_slices)
        new = Baseline(
            newest,
            new_reference,
            figures,
            self.measurer.evidence.identity,
            self.measurer.evidence.environment,
            calibration,
        )
        file, accepted = guard.record(new.file(), weakenings, reason, self._since_base(new))
        action = (
            f"{'updated' if old else 'recorded'} {short_path(guard.recorded.path)} with {count(len(today), 'item')}"
        )
        action += f", though {buried}" if buried else ""
        headline, *details = [action, *outcome.details] if file else [f"{short_path(guard.recorded.path)} is unchanged"]
        accepted += self._edits_since_base()
        note = "\n  ".join(map(one_line, [headline, *details]))
        return replace(
            outcome,
            result="met",
            headline=headline,
            details=tuple(details),
            note=note,
            accepted=accepted,
            new_baseline=file,
        )

    def _review(self, old: Baseline, *, moves: bool) -> tuple[Outcome, Observations, list[Weakening]]:
        """What an update changes, the reference that it leaves, and what it needs a reason for."""
        comparison = self._against(old, self._check_for_updates)
        if (comparison.overlap.edited or comparison.overlap.relabelled) and not comparison.worse:
            # Otherwise adding a column, which edits every item, would let any regression through.
            comparison = self._against(old, self._check_for_updates, with_changed=True)
        outcome, lost = outcome_of(comparison), self._weakened_items(old)
        if drops := ", ".join(f"{c.name} {c.old:.3f} -> {c.new:.3f}" for c in outcome.changes if c.worse):
            lost.insert(0, Weakening(reference.VERDICTS, f"the shared items got worse ({drops})"))
        elif moves:
            lost += reference.lowered(self._between(old.reference, self._today))
        details = (*outcome.details, *self._judge_changes(old))
        is_on_another_range = old.reference.scale.any_range != self._today.scale.any_range
        if (
            moves
            or lost
            or is_on_another_range
            or reference.is_better(comparison, judge_changed=old.judge != self.measurer.evidence.identity)
        ):
            return replace(outcome, details=details), self._today, lost
        stays = (
            (REFERENCE_STAYS,) if comparison.overlap.ignoring_moves_within(reference.FLOAT_NOISE).changed.any() else ()
        )
        return replace(outcome, details=(*details, *stays)), reference.kept(old.reference, self._today), lost

    def _against(self, old: Baseline, check: RegressionCheck, *, with_changed: bool = False) -> Comparison:
        exact = Comparison.against(
            replace(old, calibration=None) if self._misfit(old) else old,
            self._today,
            check,
            self.measurer,
            with_changed=with_changed,
        )
        environment = self.measurer.evidence.environment
        is_the_same = (old.judge, old.environment) == (self.measurer.evidence.identity, environment)
        if is_the_same and environment.get("dtype") in ("bfloat16", "float16") and not exact.beyond_max_drop:
            return exact.ignoring_moves_within(HALF_PRECISION_NOISE)
        return exact

    def _misfit(self, baseline: Baseline) -> str | None:
        if baseline.calibration is None:
            return "the baseline has no calibrator"
        return baseline.calibration.misfit(self.measurer.evaluation.calibration, self.measurer.noise)

    def _since_base(self, baseline: Baseline) -> list[Weakening]:
        """What no update would have done to the base's baseline without a reason."""
        if (base := self.guard.base_baseline) is None:
            return []
        lowered = reference.lowered(self._between(base.reference, baseline.reference))
        return [*lowered, *reference.weakened_items(base.reference, baseline.observations)]

    def _edits_since_base(self) -> tuple[Accepted, ...]:
        base = self.guard.base_baseline
        return tuple(Accepted(edit) for edit in reference.edits(base.observations, self._today)) if base else ()

    def _between(self, old: Observations, new: Observations) -> Comparison:
        return Comparison(self._check_for_updates, self.measurer, reference.on_todays_items(old, new, self._today))

    def _weakened_items(self, old: Baseline) -> list[Weakening]:
        return reference.weakened_items(old.reference, self._today)

    @property
    def _gated_slices(self) -> dict[str, Texts]:
        scopes = [check.threshold for check in self.measurer.evaluation.thresholds]
        return {
            name: values
            for name, values in self._today.slices.items()
            if any(scope.worst_slice is True or scope.slice_column == name for scope in scopes)
        }

    @cached_property
    def _check_for_updates(self) -> RegressionCheck:
        """An update refits the calibrator, so what matters is not the old one's fit but how well the judge ranks."""
        targets = (
            Target("spearman") if is_calibrated(target, self.measurer) else target for target in self.check.targets
        )
        return replace(self.check, targets=tuple({target.name: target for target in targets}.values()))

    @cached_property
    def _today(self) -> Observations:
        return as_stored(self.measurer.evidence.seen.only([ANCHOR, *self.measurer.evidence.perturbations]))

    def _judge_changes(self, baseline: Baseline) -> list[str]:
        return judge_changes(*settings_then_and_now(baseline, self.measurer.evidence)) or [
            "The judge's settings are as in the baseline."
        ]
