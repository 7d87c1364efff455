"""Replies, once they are read."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from judgetests.evidence.replies import Reply
from judgetests.prompts.requests import Request


@dataclass(frozen=True, slots=True)
class Verdict:
    value: float
    """NaN where the reply is invalid."""
    reply: Reply
    problem: str | None = None
    """Why it is invalid."""
    probabilities: Mapping[float, float] | None = None
    """Of each value, renormalised over the labels."""
    label_mass: float | None = None
    """The probability that the labels held before that."""

    @property
    def valid(self) -> bool:
        return self.problem is None

    @property
    def sd(self) -> float:
        """Of the value under the label probabilities, or 0 without them."""
        chances = (self.probabilities or {}).items()
        mean = sum(value * p for value, p in chances)
        return math.sqrt(sum((value - mean) ** 2 * p for value, p in chances))


@dataclass(frozen=True, slots=True)
class Reading:
    """What the judge made of one item under one perturbation."""

    value: float
    """A score, or the chosen *candidate* whatever its place. NaN where a reply was invalid."""
    requests: tuple[Request, ...]
    verdicts: tuple[Verdict, ...]
    sd: float = 0.0
    """Of the score under its label probabilities, or among an ensemble's members."""

    @property
    def problem(self) -> str | None:
        if not math.isnan(self.value):
            return None
        return next((verdict.problem for verdict in self.verdicts if verdict.problem), "the members' votes are tied")


Samples = list[list[Reading]]
"""For each sample, a reading of each item."""
