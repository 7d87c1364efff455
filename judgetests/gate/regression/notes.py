"""The notes of a regression test that passes: on a gain, and on the repeats that it took or could use."""

from dataclasses import dataclass

from judgetests.base.wording import count
from judgetests.gate.baselines.baseline import Baseline
from judgetests.gate.baselines.judge_changes import changed_keys, settings_then_and_now
from judgetests.gate.outcome import Note
from judgetests.gate.regression import power, reference
from judgetests.gate.regression.comparison import Comparison, varying_items
from judgetests.gate.regression.repeats import RunReadings
from judgetests.tasks.reading_names import RERUN

SUGGESTED_REPEATS = 5


@dataclass(frozen=True)
class RegressionNotes:
    comparison: Comparison
    baseline: Baseline
    run_readings: RunReadings
    update_command: str

    def notes(self) -> list[Note]:
        return [
            *self._gains(),
            *(self._readings_taken() if self.run_readings.max_readings > 1 else self._what_repeats_would_buy()),
        ]

    def _gains(self) -> list[Note]:
        comparison = self.comparison
        gained = [
            target.name
            for target in comparison.targets
            if -comparison.pairs[target.name].drop > comparison.min_drop(target)
        ]
        if comparison.worse or not gained:
            return []
        if comparison.newly_sealed:
            were_open = count(comparison.newly_sealed, "sealed item was", "sealed items were")
            text = f"No gain can be shown, as {were_open} open in the baseline. To start afresh: {self.update_command}"
            return [Note(text)] if self._has_judge_changed else []
        significant = comparison.significant_gains(comparison.check.alpha)
        if not significant:
            on_sealed = [target.name for target in comparison.targets if target.only_sealed]
            shown = reference.old_and_new_values(comparison, dict.fromkeys([*gained, *on_sealed]))
            opening = (
                "The sealed items show no gain beyond noise"
                if on_sealed
                else "Better than the baseline, but within noise"
            )
            note = Note(f"{opening}: {shown}.", "news" if on_sealed else "gain")
            return [note] if self._has_judge_changed else []
        text = f"Better than the baseline: {reference.old_and_new_values(comparison, significant)}."
        is_clear = reference.is_better(comparison, judge_changed=self._has_judge_changed)
        return [Note(f"{text} To hold the judge to that: {self.update_command}" if is_clear else text, "gain")]

    def _readings_taken(self) -> list[Note]:
        in_baseline, most = len(self.baseline.references), self.run_readings.max_readings
        if in_baseline == 1:
            return [
                Note(f"Took 1 reading of each item, as the baseline holds one. To record {most}: {self.update_command}")
            ]
        if not (self.comparison.repeats[0] or varying_items(self.baseline.references).any()):
            taken = count(len(self.run_readings.taken), "reading")
            return [Note(f"Took {taken} of each item, as the baseline's {in_baseline} all agree.", "routine")]
        readings = count(len(self.comparison.readings_after), "reading")
        took = f"Took {readings} of each item, of at most {min(in_baseline, most)}."
        means = " Its figures are means over the readings, while thresholds use the first."
        notes = [Note(took + means if self.comparison.repeats[0] else took, "routine")]
        if self.comparison.repeats[1] and self.baseline.judge != self.comparison.measurer.evidence.identity:
            why = "A judge that changed since its baseline is asked more often."
            notes.append(Note(f"{why} To record it: {self.update_command}"))
        return notes

    def _what_repeats_would_buy(self) -> list[Note]:
        comparison, seen = self.comparison, self.run_readings.first
        if comparison.measurer.evaluation.is_replayed or not comparison.quality_targets:
            return []
        added_errors = comparison.added_errors()
        varies_by_run = not self._has_judge_changed and added_errors.min(initial=0) < 0 < added_errors.max(initial=0)
        varies_on_rerun = RERUN in seen.readings and (seen.readings[RERUN][:, 0] != seen.anchor)[seen.valid()].any()
        if not (varies_by_run or varies_on_rerun):
            return []
        once = power.estimate_power(comparison, comparison.quality_targets[0])
        repeated = once.with_repeats(SUGGESTED_REPEATS)
        if not repeated.smallest_drop < 0.9 * once.smallest_drop:
            return []
        text = (
            f"The judge's verdicts vary from run to run. With 'regression: {{repeats: {SUGGESTED_REPEATS}}}', it could "
            f"detect a drop of about {repeated.smallest_drop:.2g} in {once.target.name} instead of "
            f"{once.smallest_drop:.2g}, for about 1.5 times the requests."
        )
        return [Note(text, "routine")]

    @property
    def _has_judge_changed(self) -> bool:
        return bool(changed_keys(*settings_then_and_now(self.baseline, self.comparison.measurer.evidence)))
