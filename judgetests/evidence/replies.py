"""What a judge sends back, before it is read as a verdict."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

from judgetests.base.wording import excerpt


class Usage(NamedTuple):
    """The numbers of tokens that a request took."""

    input: int
    """All of the prompt, with what was read from the cache or written to it."""
    cached: int
    """The input tokens that the server's prefix cache had."""
    output: int
    cache_write: int = 0
    """The input tokens that the server counted as written to its cache."""

    @classmethod
    def total(cls, usages: Iterable["Usage | None"]) -> "Usage | None":
        """The sum of those that are known, or None if none is."""
        known = [usage for usage in usages if usage]
        return cls(*map(sum, zip(*known, strict=True))) if known else None


@dataclass(frozen=True, slots=True)
class Reply:
    """The first of `logprobs`, `share`, `verdict` and `text` that is set gives the verdict. With none it is invalid."""

    text: str | None = None
    verdict: float | str | None = None
    logprobs: Mapping[str, float] | None = None
    """Maps each label to its natural log-probability."""
    share: float | None = None
    """How far up the scale the score lies, from 0 to 1."""
    cut_off: bool = False
    """Whether generation stopped at its token limit."""
    problem: str | None = None
    """Why the reply is invalid, whatever its text may say."""
    usage: Usage | None = None
    thinking: str | None = None
    """What a server sent beside the reply as the model's reasoning. No verdict is read from it."""
    says_it_passes: bool | None = None
    """A flag that came beside `verdict`, as in {"pass": False, "score": 1}. The two must agree."""
    seconds: float | None = field(default=None, compare=False, repr=False)
    """How long the call took, without queues and failed attempts."""
    batched: bool = field(default=False, compare=False, repr=False)
    """Whether `seconds` is an equal share of the time that several replies took together."""
    cost: float | None = field(default=None, compare=False, repr=False)
    """The cost of its usage, at today's prices of the judge that asked."""


ReplyLike: TypeAlias = object
"""A reply, a number, text, None, a mapping, a pair of a score and a reason, or an object with a score."""


def checked_logprobs(given: Any) -> dict[str, float]:
    problem = f"{excerpt(given)} is not a mapping of labels to log-probabilities, which are at most 0"
    try:
        logprobs = {str(label): float(value) for label, value in dict(given).items() if value is not None}
    except (TypeError, ValueError):
        raise ValueError(problem) from None
    if any(math.isnan(value) or value > 1e-3 for value in logprobs.values()):
        raise ValueError(problem)
    return logprobs
