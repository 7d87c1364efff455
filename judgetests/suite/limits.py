"""Refuses a limit that no value can miss or meet, or that points the wrong way."""

import math

from judgetests.suite.check_specs import Threshold
from judgetests.tasks.metric import Metric
from judgetests.tasks.scale import Scale


def problem_with(threshold: Threshold, measured: Metric, scale: Scale) -> str | None:
    metric, (low, high) = measured.name, measured.bounds_on(scale)
    best = None if measured.either_way else measured.best
    extent = f"{metric} runs from {low:g} " + (f"to {high:g}" if math.isfinite(high) else "up")
    limits = {key: limit for key in ("min", "max") if (limit := getattr(threshold, key)) is not None}
    for key, limit in limits.items():
        if not low <= limit <= high:
            verb = "meet" if (limit > high) == (key == "min") else "miss"
            is_percent = high == 1 and low <= limit / 100 <= high
            return f"{extent}, so no value can {verb} a {key} of {limit:g}." + is_percent * (
                f" For {limit:g}%, write {limit / 100:g}."
            )
    # A limit at the end of the range is harmless beside one that binds.
    binding = {key for key, end in (("min", low), ("max", high)) if limits.get(key, end) != end}
    if not binding:
        return f"{extent}, so no value can miss this."
    if best in ("highest", "lowest"):
        wanted, better = ("min", "higher") if best == "highest" else ("max", "lower")
        if wanted not in binding:
            return f"a {better} {metric} is better, so this would pass the worst judge. Give a {wanted}."
    elif isinstance(best, float | int) and not limits.get("min", low) <= best <= limits.get("max", high):
        return f"the best {metric} is {best:g}, which this would fail. Put the limits on either side of it."
    return None
