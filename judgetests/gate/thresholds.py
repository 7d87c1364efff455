"""Compares a measurement with a threshold's limits."""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from judgetests.base.errors import JudgetestsError
from judgetests.base.wording import count, interval, number, p_value, told_apart
from judgetests.evidence.evidence import Evidence
from judgetests.evidence.readings import how_invalid_replies_end
from judgetests.gate.outcome import Note, Outcome, Result
from judgetests.gate.proof import with_proof
from judgetests.gate.rule import Rule
from judgetests.measure import findings
from judgetests.measure.estimates import Calibrated
from judgetests.measure.measurer import Measurement, Measurer, Subject
from judgetests.measure.raters import IS_A_RATER, RaterComparison
from judgetests.stats.statistic import Rate
from judgetests.suite.check_specs import Threshold
from judgetests.suite.evaluation import Target, ThresholdCheck
from judgetests.tasks.reading_names import ANCHOR

_ROUNDING = 1e-12  # Limits are included, even where 7/10 comes out a hair under 0.7.


@dataclass(frozen=True)
class ThresholdRule(Rule):
    check: ThresholdCheck
    new_items: Callable[[], Sequence[str]] = tuple
    """Gives the ids of the items that this change adds."""

    def needs(self, measurer: Measurer) -> Sequence[str]:
        if self.covers_everything(measurer):
            return measurer.evidence.perturbations
        return measurer.readings(Subject.from_scope(self.check.metric, self.check.threshold))

    def covers_everything(self, measurer: Measurer) -> bool:
        """Every judge has an invalid_rate test, so that test takes all the readings."""
        return measurer.metrics[self.check.metric].counts_invalid

    def decide(self, measurer: Measurer) -> Outcome:
        outcome = check_threshold(self.check, measurer)
        if outcome.measurement and outcome.measurement.part:
            outcome = replace(outcome, on_open_items=measurer.measure(outcome.measurement.subject_in("open")))
        raters = _against_raters(self.check, measurer) if outcome.measurement and outcome.measurement.n else None
        beside_raters = [*raters.cautions(), *raters.in_words()] if raters else []
        if outcome.result == "met" or outcome.measurement is None:
            notes = tuple(map(Note, [*beside_raters[:1], *self._miss_on_open_items(outcome.on_open_items)]))
            return self.with_proof(replace(outcome, notes=notes), measurer)
        details = (*beside_raters, *_explain(outcome.measurement, measurer))
        against, counted = _counted_against(self.check.threshold, outcome.measurement, measurer)
        if outcome.measurement.part:  # The open items that count against it stand in for the sealed ones.
            against, _ = _counted_against(self.check.threshold, replace(outcome.measurement, part="open"), measurer)
        outcome = replace(outcome, details=details, against=against, counted=counted)
        return self._blaming_new_items(outcome, measurer) or outcome

    def _miss_on_open_items(self, measured: Measurement | None) -> list[str]:
        threshold = self.check.threshold
        missed = measured and shortfall(threshold.min, threshold.max, measured.value, measured.value)
        if not (measured and missed):
            return []
        on_open = f"on the {count(measured.n, 'open item')} it is {missed.shown}, {missed.beyond}"
        return [f"Only the sealed items decide this, and {on_open}."]

    def _blaming_new_items(self, outcome: Outcome, measurer: Measurer) -> Outcome | None:
        """An outcome that names the new items as the cause, if the threshold is met without them."""
        evidence = measurer.evidence
        if self.check.xfail:
            return None
        is_new = np.isin(evidence.seen.ids, list(self.new_items()))
        if is_new.all() or not is_new.any():
            return None
        earlier_evidence = Evidence(evidence.seen.take(~is_new), evidence.perturbations)
        with suppress(JudgetestsError):  # A slice may have only new items.
            without_new = check_threshold(
                self.check, Measurer(measurer.evaluation, earlier_evidence, measurer.stored_calibration)
            )
            if without_new.result == "met":
                new = count(int(is_new.sum()), "new item is", "new items are")
                cause = (
                    f"the {new} the cause, as without them {self.check.name} is {number(without_new.figures['value'])}"
                )
                advice = "Improve the judge, or lower the limit and then give a reason"
                return replace(
                    outcome, headline=f"{cause}. With them, {outcome.headline}", causes=(cause,), advice=advice
                )
        return None

    def with_proof(self, outcome: Outcome, measurer: Measurer) -> Outcome:
        return with_proof(outcome, [Target(self.check.metric, self.check.threshold)], measurer, self._passes_a_constant)

    def _passes_a_constant(self, constant: Measurer) -> bool:
        """Whether a constant judge meets this threshold and the others that compare anchors with gold.

        Two limits may rule out every constant between them, as those on accuracy and `fail_recall` do.
        """
        others = (check for check in constant.evaluation.thresholds if _is_on_anchors_against_gold(check, constant))
        return all(
            not constant.metrics[check.metric].reads_raters and check_threshold(check, constant).result == "met"
            for check in [self.check, *(other for other in others if other is not self.check)]
        )


def _is_on_anchors_against_gold(check: ThresholdCheck, measurer: Measurer) -> bool:
    """Every test has the anchor, so such checks give the same result whichever tests are selected."""
    subject = Subject.from_scope(check.metric, check.threshold)
    is_plain = measurer.readings(subject) == (ANCHOR,) and not check.threshold.slice
    return is_plain and not check.xfail and measurer.compares_scores_with_gold(subject)


def check_threshold(check: ThresholdCheck, measurer: Measurer) -> Outcome:
    threshold = check.threshold
    subject, parts = Subject.from_scope(check.metric, threshold), [measurer.thresholded_part]
    if measurer.thresholded_part and measurer.metrics[check.metric].counts_invalid:
        parts.append(None)  # An invalid reply on an open item is no less of a failure to measure.
    slices = (replace(subject, slice=name, part=part) for part in parts for name in measurer.slices_in(threshold))
    measured = [measurer.measure(each) for sliced in slices for each in measurer.by_class(sliced)]
    worst = _worst(threshold, measured)
    others = [each for each in measured if each is not worst and _compare(threshold, each)[0] != "met"]
    result, headline = _compare(threshold, worst)
    if result == "missed" and threshold.significance and threshold.min:
        p = measurer.coverage_p_value(threshold.min)
        result, verb = ("missed", "significantly") if p <= threshold.significance else ("met", "within chance")
        headline += f", {verb} ({p_value(p)})"
    raters = _against_raters(check, measurer) if result == "met" else None
    if raters:
        # A constant can beat raters who hardly agree, and a rater's copy beats the rest, without judging at all.
        if raters.is_a_rater:
            result, headline = "unmeasured", f"{headline}, but {IS_A_RATER}"
        elif doubt := raters.why_not_better_than_constant:
            result, headline = "missed", f"{headline}, but {doubt}"
    low, high = worst.ci
    sample = f"95% CI {interval(worst.ci)}, " if not math.isnan(low) else ""
    place = f" in {worst.slice}" if worst.slice else ""
    place += f", for the class '{worst.class_}'" if worst.class_ else ""
    figures = {"value": worst.value, "ci_low": low, "ci_high": high, "n": worst.n}
    return Outcome(
        result,
        f"{headline}  ({sample}{count(worst.n, 'sealed item' if worst.part else 'item')}{place})",
        (),
        worst,
        figures=figures,
        also_missed=() if result == "met" else tuple(others),
    )


class Shortfall(NamedTuple):
    """A value that misses a limit, with the words for a message."""

    value: float
    shown: str
    beyond: str
    """Such as "below the minimum 0.60"."""


def shortfall(least: float | None, most: float | None, low: float, high: float) -> Shortfall | None:
    """How the values from `low` to `high` miss the limits `least` and `most`, or None if they meet them."""
    for value, limit, sign, words in ((low, least, 1, "below the minimum"), (high, most, -1, "above the maximum")):
        if limit is not None and sign * value < sign * limit - _ROUNDING:
            shown, shown_limit = told_apart(value, limit)
            return Shortfall(value, shown, f"{words} {shown_limit}")
    return None


def limits(threshold: Threshold) -> str:
    """A threshold's limits as text, such as ">= 0.6"."""
    ends = ((">=", threshold.min), ("<=", threshold.max))
    written = ", ".join(f"{sign} {end:g}" for sign, end in ends if end is not None)
    return ("CI " if threshold.bound else "") + written + (" or within chance" if threshold.significance else "")


def _ends(threshold: Threshold, measured: Measurement) -> tuple[float, float]:
    """The lowest and highest values that must lie within the limits."""
    low, high = measured.ci if threshold.bound else (measured.value, measured.value)
    return min([low, *measured.extremes]), max([high, *measured.extremes])


def _worst(threshold: Threshold, measurements: Sequence[Measurement]) -> Measurement:
    """The first of the measurements with the smallest margin."""
    margins = [_margin(threshold, measured) for measured in measurements]
    smallest = min(margins)
    cutoff = smallest + _ROUNDING if smallest >= 0 else smallest  # Rounding does not pick among slices that pass alike.
    return next(measured for measured, margin in zip(measurements, margins, strict=True) if margin <= cutoff)


def _margin(threshold: Threshold, measured: Measurement) -> float:
    """The distance to the nearer limit. It is negative beyond the limit, and -inf for an undefined value."""
    low, high = _ends(threshold, measured)
    lowest = -math.inf if threshold.min is None else threshold.min
    highest = math.inf if threshold.max is None else threshold.max
    margin = min(low - lowest, highest - high)
    return -math.inf if math.isnan(margin) else margin


def _compare(threshold: Threshold, measured: Measurement) -> tuple[Result, str]:
    low, high = _ends(threshold, measured)
    if math.isnan(measured.value):
        return "unmeasured", f"undefined, because {measured.reason}"
    if math.isnan(low):
        return ("unmeasured", f"{number(measured.value)} has no confidence interval here, and 'bound' needs one")
    missed = shortfall(threshold.min, threshold.max, low, high)
    if not missed:
        return "met", f"{number(measured.value)} meets {limits(threshold)}"
    end = "lower" if missed.value == low else "upper"
    subject = f"{number(measured.value)}, but its {end} bound, {missed.shown}," if threshold.bound else missed.shown
    if missed.value in set(measured.extremes) - {measured.value}:
        subject = f"{number(measured.value)}, but with invalid replies at their worst {missed.shown},"
    return "missed", f"{subject} is {missed.beyond}"


def _against_raters(check: ThresholdCheck, measurer: Measurer) -> RaterComparison | None:
    return (
        RaterComparison.from_measurer(measurer, check.threshold.estimate)
        if measurer.metrics[check.metric].reads_raters
        else None
    )


def _counted_against(
    threshold: Threshold, measured: Measurement, measurer: Measurer
) -> tuple[tuple[str, ...], int | None]:
    """For a metric that is a share: the ids of the items that count against it, and how many were counted."""
    if math.isnan(measured.value):
        return (), None
    seen = measurer.counted_items(measured, measurer.observations(measured))
    share = measurer.metric_for(measured).statistic(seen) if len(seen) else None
    if not isinstance(share, Rate):
        return (), None
    is_too_low = threshold.max is None or (
        threshold.min is not None and measured.value <= (threshold.min + threshold.max) / 2
    )
    is_against = share.hits < share.trials if is_too_low else share.hits > 0
    return tuple(seen.ids[is_against].tolist()), int((share.trials > 0).sum())


def _explain(measured: Measurement, measurer: Measurer) -> list[str]:
    metric = measurer.metrics[measured.metric]
    lines = findings.invalid_replies(measurer.evidence) + findings.cautions(measurer.evidence)
    if metric.counts_invalid:
        anchors = measurer.evidence.open_part.readings.get(ANCHOR)
        return lines + (how_invalid_replies_end(anchors[0].readings) if anchors else [])
    if measured.valid_only is not None:
        valid_only = number(measured.valid_only)
        lines.append(f"An invalid reply counts as the worst answer. Over valid replies alone it is {valid_only}.")
    if not measured.n or metric.reads_raters:
        return lines
    seen = measurer.counted_items(measured, measurer.observations(measured))
    if isinstance(seen, Calibrated) and metric.calibrator:
        return [*findings.routing(seen), *lines]
    if image_use := findings.image_use(seen, measurer.evaluation.suite.seed, excluding_invalid=False):
        return [image_use.sentence, *lines]
    examples = measurer.counted_items(measured, measurer.observations(measured.subject_in(None)))
    named = findings.movement(examples) or findings.largest_errors(examples)
    if measured.part:
        on_open = measurer.measure(measured.subject_in("open"))
        named = [f"On the {count(on_open.n, 'open item')} it is {number(on_open.value)}.", *named]
    return [*seen.task.behaviour(seen), *named, *lines]
