"""Thresholds to start from."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from judgetests.base.wording import interval, number
from judgetests.gate.thresholds import shortfall
from judgetests.measure.measurer import Measurer, Subject


@dataclass(frozen=True)
class Proposal:
    bound: str
    """min or max."""
    limit: float
    why: str = "a usual limit, not measured"
    missed: bool = False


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
        least, most = (proposal.limit, None) if sign > 0 else (None, proposal.limit)
        found[metric] = Proposal(proposal.bound, limit, why, missed=bool(shortfall(least, most, now.value, now.value)))
    return found
