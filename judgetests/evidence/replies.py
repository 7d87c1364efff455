"""What a judge sends back, before it is read as a verdict."""

import json
import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, SupportsFloat, TypeAlias

import numpy as np

from judgetests.base.wording import excerpt


class Usage(NamedTuple):
    """Tokens."""

    input: int
    cached: int
    """Those of the input that the server's prefix cache had."""
    output: int


@dataclass(frozen=True, slots=True)
class Reply:
    """The first of `logprobs`, `share`, `verdict` and `text` that is set gives the verdict. With none it is invalid."""

    text: str | None = None
    verdict: float | str | None = None
    logprobs: Mapping[str, float] | None = None
    """Label to natural log-probability."""
    share: float | None = None
    """How far up the scale the score lies, from 0 to 1."""
    cut_off: bool = False
    """Whether generation stopped at its token limit."""
    problem: str | None = None
    """Why it is invalid, whatever its text may say."""
    usage: Usage | None = None


ReplyLike: TypeAlias = Reply | SupportsFloat | str | Mapping[Any, float] | None


def as_reply(returned: object, *, has_field: bool = False) -> Reply:
    """A number is a verdict, text is parsed, None is invalid, and a mapping holds the field or log-probabilities."""
    if isinstance(returned, Reply):
        logprobs = None if returned.logprobs is None else checked_logprobs(returned.logprobs)
        verdict = returned.verdict if isinstance(returned.verdict, str | None) else float(returned.verdict)
        return replace(returned, verdict=verdict, logprobs=logprobs)
    if isinstance(returned, str | None):
        return Reply(text=returned)
    if isinstance(returned, Mapping) and has_field:
        return Reply(text=json.dumps(dict(returned), ensure_ascii=False, default=str))
    if isinstance(returned, Mapping):
        return Reply(logprobs=checked_logprobs(returned))
    if isinstance(returned, bool | np.bool_):
        return Reply(verdict=str(returned).lower())
    if isinstance(returned, SupportsFloat):
        return Reply(verdict=float(returned))
    raise ValueError(f"a reply is a number, text, log-probabilities or None, not {excerpt(returned)}")


def checked_logprobs(given: Any) -> dict[str, float]:
    problem = f"{excerpt(given)} is not a mapping of labels to log-probabilities, which are at most 0"
    try:
        logprobs = {str(label): float(value) for label, value in dict(given).items() if value is not None}
    except (TypeError, ValueError):
        raise ValueError(problem) from None
    if any(math.isnan(value) or value > 1e-3 for value in logprobs.values()):
        raise ValueError(problem)
    return logprobs
