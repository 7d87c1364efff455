"""Thresholds to start from."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from judgetests.base.wording import interval, number
from judgetests.measure.measurer import Measurer, Subject


@dataclass(frozen=True)
class Proposal:
    bound: str
    """min or max."""
    limit: float
    why: str = "a usual limit, not measured"
    missed: bool = False


def usual(scale: list[object] | Mapping[str, float] | None, gold: Collection[str | float]) -> dict[str, Proposal]:
    """For pairs, `scale` is None."""
    if scale is None:
        return {"accuracy": Proposal("min", 0.75), "kappa": Proposal("min", 0.5), "rr": Proposal("min", 0.85)}
    if isinstance(scale, Mapping):
        return {"spearman": Proposal("min", 0.6), "mae": Proposal("max", round(0.2 * (scale["max"] - scale["min"]), 6))}
    low_scores = [label for label in gold if isinstance(label, float) and label <= 2]
    has_failures = len(scale) == 2 or ([*map(str, scale)] == [*"12345"] and low_scores)
    failures = {"fail_f1": Proposal("min", 0.7)} if has_failures else {}
    return {"kappa": Proposal("min", 0.6), **failures}


def measured(proposals: Mapping[str, Proposal], measurer: Measurer) -> dict[str, Proposal]:
    """A limit that the judge meets is raised to the edge of its interval. One that it misses is kept."""
    found = {}
    for metric, proposal in proposals.items():
        now, sign = measurer.measure(Subject(metric)), 1 if proposal.bound == "min" else -1
        if math.isnan(now.value):  # As for a judge that always says the same.
            found[metric] = Proposal(proposal.bound, proposal.limit, "measured as undefined", missed=True)
            continue
        why = f"measured {number(now.value)}" + (f" (95% CI {interval(now.ci)})" if interval(now.ci) else "")
        edge = sign * now.ci[sign < 0]
        limit = proposal.limit if math.isnan(edge) else sign * max(sign * proposal.limit, math.floor(edge * 100) / 100)
        found[metric] = Proposal(proposal.bound, limit, why, missed=sign * now.value < sign * proposal.limit - 1e-12)
    return found
