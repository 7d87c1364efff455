"""Compares a measurement with a threshold's limits."""

import math

from judgetests.base.wording import count, interval, number, p_value, told_apart
from judgetests.checks.outcome import Outcome, Result
from judgetests.measure.measurer import Measurement, Measurer, Subject
from judgetests.suite.evaluation import ThresholdCheck
from judgetests.suite.schema import Threshold

_ROUNDING = 1e-12  # Limits are included, even where 7/10 comes out a hair under 0.7.


def check_threshold(check: ThresholdCheck, measurer: Measurer) -> Outcome:
    threshold = check.threshold
    measured = [measurer.measure(Subject.of(check.metric, threshold, name)) for name in measurer.slices_in(threshold)]
    worst = min(measured, key=lambda one: -math.inf if math.isnan(room := _room(threshold, one)) else room)
    result, headline = _compare(threshold, worst)
    if result == "missed" and threshold.significance and threshold.min:
        p = measurer.coverage_p_value(threshold.min)
        result, verb = ("missed", "significantly") if p <= threshold.significance else ("met", "within chance")
        headline += f", {verb} ({p_value(p)})"
    low, high = worst.ci
    sample = f"95% CI {interval(worst.ci)}, " if not math.isnan(low) else ""
    place = f" in {worst.slice}" if worst.slice else ""
    figures = {"value": worst.value, "ci_low": low, "ci_high": high, "n": worst.n}
    return Outcome(result, f"{headline}  ({sample}{count(worst.n, 'item')}{place})", (), worst, figures)


def limits(threshold: Threshold) -> str:
    ends = ((">=", threshold.min), ("<=", threshold.max))
    written = ", ".join(f"{sign} {end:g}" for sign, end in ends if end is not None)
    return ("CI " if threshold.bound else "") + written + (" or within chance" if threshold.significance else "")


def _ends(threshold: Threshold, measured: Measurement) -> tuple[float, float]:
    low, high = measured.ci if threshold.bound else (measured.value, measured.value)
    return min([low, *measured.could_be]), max([high, *measured.could_be])


def _room(threshold: Threshold, measured: Measurement) -> float:
    """The distance to the nearer limit, negative beyond it."""
    low, high = _ends(threshold, measured)
    lowest = -math.inf if threshold.min is None else threshold.min
    highest = math.inf if threshold.max is None else threshold.max
    return min(low - lowest, highest - high)


def _compare(threshold: Threshold, measured: Measurement) -> tuple[Result, str]:
    low, high = _ends(threshold, measured)
    if math.isnan(measured.value):
        return "unmeasured", f"undefined, because {measured.reason}"
    if math.isnan(low):
        return ("unmeasured", f"{number(measured.value)} has no confidence interval here, and 'bound' needs one")
    if threshold.min is not None and low < threshold.min - _ROUNDING:
        end, (shown, limit), beyond = "lower", told_apart(low, threshold.min), "below the minimum"
    elif threshold.max is not None and high > threshold.max + _ROUNDING:
        end, (shown, limit), beyond = "upper", told_apart(high, threshold.max), "above the maximum"
    else:
        return "met", f"{number(measured.value)} meets {limits(threshold)}"
    subject = f"the {end} bound {shown} of {number(measured.value)}" if threshold.bound else shown
    if (low if end == "lower" else high) in set(measured.could_be) - {measured.value}:
        subject = f"{number(measured.value)}, but with invalid replies at their worst {shown},"
    return "missed", f"{subject} is {beyond} {limit}"
