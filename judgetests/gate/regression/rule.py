"""The `regression` test of an evaluation: against its baseline file, or updating that file."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

from judgetests.base.errors import DataError, JudgetestsError, NewerFormatError
from judgetests.base.wording import count, one_line, short_path, some
from judgetests.gate.baselines.baseline import Baseline, header_figure
from judgetests.gate.baselines.file import BaselineFile
from judgetests.gate.baselines.judge_changes import judge_changes, settings_then_and_now
from judgetests.gate.guard.guard import WEAKER, Guard, Update
from judgetests.gate.guard.loosening import Weakening, in_words
from judgetests.gate.guard.relabelling import passing_only_by
from judgetests.gate.outcome import Accepted, Outcome
from judgetests.gate.proof import with_proof
from judgetests.gate.regression import reference
from judgetests.gate.regression.comparison import Comparison, is_calibrated, unsteady
from judgetests.gate.regression.explaining import outcome_of
from judgetests.gate.regression.remarks import Remarks
from judgetests.gate.regression.repeats import Looks, Today
from judgetests.gate.rule import Rule
from judgetests.measure.changes import Overlap
from judgetests.measure.measurer import Measurer
from judgetests.suite.checks import INVALID_RATE
from judgetests.suite.evaluation import RegressionCheck, Target
from judgetests.tasks.observations import Observations, Texts
from judgetests.tasks.readings import ANCHOR

HALF_PRECISION_NOISE = 0.05
"""Of the scale. In 16 bits, how tokens are batched moves the very same judge's scores by nearly this much."""

REFERENCE_STAYS = "Runs are still compared with the earlier verdicts, since the judge is not clearly better."
REFERENCE_MOVES = "The judge is clearly better, so runs are now compared with today's verdicts."


@dataclass
class RegressionRule(Rule):
    check: RegressionCheck
    guard: Guard
    update: Update | None
    _looks: Looks | None = None
    """Kept from one round of readings to the next."""

    def needs(self, measurer: Measurer) -> Sequence[str]:
        test, usual = _Regression(self.check, measurer, self.guard), measurer.evidence.perturbations
        if self.update:
            return [*usual, *test.today.names(test.today.most)]
        if test.today.most > 1 and not measurer.evidence.lacks([ANCHOR, *usual]):
            with suppress(JudgetestsError):  # `decide` reports it.
                if self.guard.baseline and self._settled(test, self.guard.baseline) is None:
                    return [*usual, *test.today.names(len(test.today.taken) + 1)]
        return usual

    def may_need(self, measurer: Measurer) -> Sequence[str]:
        today = Today(self.check, measurer)
        if self.update or today.most == 1 or not (baseline := self.guard.baseline):
            return self.needs(measurer)
        recorded = baseline.references[: today.most]
        return [*self.needs(measurer), *today.names(len(recorded) if unsteady(recorded).any() else 1)]

    def covers_everything(self, measurer: Measurer) -> bool:
        return True

    def decide(self, measurer: Measurer) -> Outcome:
        test, evaluation = _Regression(self.check, measurer, self.guard), measurer.evaluation
        if self.update:
            outcome = test.update(self.update.accepting)
        elif baseline := self.guard.baseline:
            comparison = self._settled(test, baseline)
            assert comparison, "the readings that `needs` names have been taken"
            outcome = test.compare(baseline, comparison)
        else:
            problem = f"there is no baseline at {short_path(self.guard.recorded.source)}"
            outcome = Outcome("unmeasured", problem, (f"Record it: {self.guard.command()}",))
        if any(one.xfail and one.metric != INVALID_RATE for one in evaluation.thresholds):
            return replace(outcome, proves_nothing=True)  # It is only no worse than a judge that is declared to be bad.
        # Against a judge that is no better than a constant, a constant would be no regression.
        return with_proof(outcome, self.check.targets, measurer, passes=lambda constant: True)

    def _settled(self, test: "_Regression", baseline: Baseline) -> Comparison | None:
        self._looks = self._looks or Looks(test.against(baseline, self.check), baseline.repeats[: test.today.most - 1])
        return self._looks.settle(test.today.taken[1:])


@dataclass(frozen=True)
class _Regression:
    check: RegressionCheck
    measurer: Measurer
    guard: Guard

    @cached_property
    def today(self) -> Today:
        return Today(self.check, self.measurer)

    def compare(self, baseline: Baseline, comparison: Comparison) -> Outcome:
        guard, outcome = self.guard, outcome_of(comparison)
        outcome = outcome.remarking(Remarks(comparison, baseline, self.today, guard.command()).lines())
        if outcome.result == "met" and self.measurer.evaluation.calibration and (misfit := self._misfit(baseline)):
            outcome = replace(outcome, result="unmeasured", headline=misfit)
        if outcome.result == "met" and (rerated := reference.rerated(baseline.observations, self.today.first)):
            headline = f"the raters' labels changed since the baseline was recorded ({some(rerated)})"
            outcome = replace(outcome, result="unmeasured", headline=headline)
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
        accepted = guard.accepted(since_base) + (() if is_the_bases else self._edits_since_base(baseline))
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
        guard, today = self.guard, self.today.first
        repeats = self.today.taken[1:]
        alone = Comparison(self.check, self.measurer, Overlap.of(today, today)).with_repeats(repeats, repeats)
        if problem := alone.cannot_decide():
            return Outcome("unmeasured", f"not recorded: {problem}")
        figures = {name: header_figure(pair.values[1]) for name, pair in alone.pairs.items()}
        own = guard.baseline
        weakenings = [*weakenings, *guard.unaccepted(self._since_base(own) if own else ())]
        # With the file deleted, the base's is the one that is being replaced.
        if old := own or self.guard.base_baseline:
            outcome, references, lost = self._review(old, moves=bool(reason))
            weakenings = list({one.key: one for one in [*lost, *weakenings]}.values())
        else:
            summary = ", ".join(f"{name} {value}" for name, value in figures.items())
            outcome, references = replace(outcome_of(alone), changes=(), details=(summary,)), self.today.taken
        buried = in_words(weakenings)
        if buried and not reason:
            advice = (
                f"To record it all the same, with a reason that is kept in the file: {guard.command(accepting=True)}"
            )
            return replace(
                outcome, result="missed", headline=f"not recorded: {buried}", details=(*outcome.details, advice)
            )

        calibration = self.measurer.fresh_calibration if self.measurer.evaluation.calibration else None
        newest = replace(reference.without_float_noise(today, references[0]), slices=self._gated_slices)
        if not any(self.measurer.metrics[name].reads_raters for name in self.measurer.evaluation.gated_metrics):
            newest = replace(newest, ratings=None)
        new = Baseline(
            newest,
            references[0],
            figures,
            self.measurer.evidence.identity,
            self.measurer.evidence.environment,
            calibration,
            references[1:],
        )
        file, accepted = guard.record(new.file(), weakenings, reason, self._since_base(new))
        action = (
            f"{'updated' if old else 'recorded'} {short_path(guard.recorded.path)} with {count(len(today), 'item')}"
        )
        action += f" and {len(references)} readings of each" if references[1:] else ""
        action += f", though {buried}" if buried else ""
        headline, *details = [action, *outcome.details] if file else [f"{short_path(guard.recorded.path)} is unchanged"]
        accepted += self._edits_since_base(new)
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

    def _review(self, old: Baseline, *, moves: bool) -> tuple[Outcome, Sequence[Observations], list[Weakening]]:
        """What an update changes, the reference that it leaves, and what it needs a reason for."""
        comparison = _evenly(self.against(old, self._check_for_updates), old.references, self.today.taken)
        if (comparison.overlap.edited or comparison.overlap.relabelled) and not comparison.worse:
            # Otherwise adding a column, which edits every item, would let any regression through.
            comparison = self.against(old, self._check_for_updates, with_changed=True)
            comparison = _evenly(comparison, old.references, self.today.taken)
        outcome, lost = outcome_of(comparison), self._weakened_items(old)
        if drops := reference.moves(comparison, comparison.worse):
            lost.insert(0, Weakening(reference.VERDICTS, f"the shared items got worse ({drops})"))
        elif moves:
            lost += reference.lowered(self._between(old.references, self.today.taken))
        details = (*outcome.details, *self._judge_changes(old))
        is_on_another_range = old.reference.scale.any_range != self.today.first.scale.any_range
        judge_changed = old.judge != self.measurer.evidence.identity
        if moves or lost or is_on_another_range:
            return replace(outcome, details=details), self.today.taken, lost
        if reference.is_better(comparison, judge_changed=judge_changed):
            return replace(outcome, details=(*details, REFERENCE_MOVES)), self.today.taken, lost
        if comparison.overlap.ignoring_moves_within(reference.FLOAT_NOISE).changed.any():
            details += (REFERENCE_STAYS,)
        references = [*map(reference.kept, old.references, self.today.taken)]
        held, taken = count(len(references), "reading"), self.today.taken
        if further := taken[len(references) :]:
            on_all = comparison.with_repeats(old.repeats, taken[1:])
            if reference.may_gain_readings(on_all, judge_changed=judge_changed):
                details += (f"The baseline had {held} of each item, and gains {len(further)} of today's.",)
            else:
                advice = f"To replace the baseline's with today's {len(taken)}: {self.guard.command(accepting=True)}"
                further, details = [], (*details, f"It keeps {held} of each item, as today's are worse. {advice}")
        return replace(outcome, details=details), [*references, *further], lost

    def against(self, old: Baseline, check: RegressionCheck, *, with_changed: bool = False) -> Comparison:
        exact = Comparison.against(
            replace(old, calibration=None) if self._misfit(old) else old,
            self.today.first,
            check,
            self.measurer,
            with_changed=with_changed,
        )
        environment = self.measurer.evidence.environment
        is_the_same = (old.judge, old.environment) == (self.measurer.evidence.identity, environment)
        return allowing_for_rounding(exact, old) if is_the_same else exact

    def _misfit(self, baseline: Baseline) -> str | None:
        if baseline.calibration is None:
            return "the baseline has no calibrator"
        return baseline.calibration.misfit(self.measurer.evaluation.calibration, self.measurer.noise)

    def _since_base(self, baseline: Baseline) -> list[Weakening]:
        """What no update would have done to the base's baseline without a reason."""
        if (base := self.guard.base_baseline) is None:
            return passing_only_by(self.guard.former_gold, self.measurer)
        lowered = reference.lowered(self._between(base.references, baseline.references))
        return [*lowered, *reference.weakened_items(base.reference, baseline.observations)]

    def _edits_since_base(self, baseline: Baseline) -> tuple[Accepted, ...]:
        if (base := self.guard.base_baseline) is None:
            return self.guard.relabelled
        edits, then, now = reference.edits(base.observations, self.today.first), base.references, baseline.references
        if len(now) > len(then):
            on_all = self._between(then, now).with_repeats(then[1:], now[1:])
            fell = [target.name for target in on_all.targets if on_all.dropped(target)]
            lowering = f", which lowered it ({reference.moves(on_all, fell)})" if fell else ""
            edits.append(f"the reference went from {count(len(then), 'reading')} of each item to {len(now)}{lowering}")
        return tuple(map(Accepted, edits))

    def _between(self, old: Sequence[Observations], new: Sequence[Observations]) -> Comparison:
        overlap = reference.on_todays_items(old[0], new[0], self.today.first)
        return _evenly(Comparison(self._check_for_updates, self.measurer, overlap), old, new)

    def _weakened_items(self, old: Baseline) -> list[Weakening]:
        return reference.weakened_items(old.reference, self.today.first)

    @property
    def _gated_slices(self) -> dict[str, Texts]:
        scopes = [check.threshold for check in self.measurer.evaluation.thresholds]
        return {
            name: values
            for name, values in self.today.first.slices.items()
            if any(scope.worst_slice is True or scope.slice_column == name for scope in scopes)
        }

    @cached_property
    def _check_for_updates(self) -> RegressionCheck:
        """An update refits the calibrator, so what matters is not the old one's fit but how well the judge ranks."""
        targets = (
            Target("spearman") if is_calibrated(target, self.measurer) else target for target in self.check.targets
        )
        return replace(self.check, targets=tuple({target.name: target for target in targets}.values()))

    def _judge_changes(self, baseline: Baseline) -> list[str]:
        return judge_changes(*settings_then_and_now(baseline, self.measurer.evidence)) or [
            "The judge's settings are as in the baseline."
        ]


def allowing_for_rounding(exact: Comparison, baseline: Baseline) -> Comparison:
    """For the very judge that the baseline recorded."""
    if baseline.environment.get("dtype") in ("bfloat16", "float16") and not exact.beyond_max_drop:
        return exact.ignoring_moves_within(HALF_PRECISION_NOISE)
    return exact


def _evenly(first: Comparison, old: Sequence[Observations], new: Sequence[Observations]) -> Comparison:
    """On as many readings as both sides have."""
    return first.with_repeats(old[1 : len(new)], new[1 : len(old)])
