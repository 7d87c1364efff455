"""What a user's code returns, as a reply."""

import dataclasses
import json
from collections.abc import Collection, Mapping
from dataclasses import replace
from enum import Enum
from typing import Any, SupportsFloat

import numpy as np

from judgetests.base.wording import excerpt
from judgetests.evidence.replies import Reply, checked_logprobs

_SCORE_NAMES = ("score", "verdict", "value", "label", "rating", "grade")
_REASON_NAMES = ("reason", "reasoning", "rationale", "explanation", "comment", "feedback")


def as_reply(returned: object, labels: Collection[str], *, has_field: bool) -> Reply:
    """With a field to read, a mapping or an object is JSON in which to find it."""
    if isinstance(returned, Reply):
        logprobs = None if returned.logprobs is None else checked_logprobs(returned.logprobs)
        verdict = returned.verdict if isinstance(returned.verdict, str | None) else float(returned.verdict)
        return replace(returned, verdict=verdict, logprobs=logprobs)
    if isinstance(returned, Enum):
        return _scored(returned, None)
    if isinstance(returned, str | None):
        return Reply(text=returned)
    if isinstance(returned, int | float | np.generic):
        return _scored(returned, None)
    if has_field and ((parts := _parts(returned)) or isinstance(returned, Mapping)):
        return Reply(text=json.dumps(parts, ensure_ascii=False, default=_as_json))
    if isinstance(returned, Mapping):
        return _of_a_mapping(returned, labels)
    if name := next((name for name in _SCORE_NAMES if not callable(getattr(returned, name, len))), None):
        named = {key: getattr(returned, key, None) for key in (*_REASON_NAMES, "metadata", "error")}
        return _scored(getattr(returned, name), _reason_among(named), named["error"])
    if isinstance(returned, tuple | list) and len(returned) == 2:
        score, reason = returned[::-1] if isinstance(returned[0], str) and _is_a_number(returned[1]) else returned
        if isinstance(reason, str | Mapping | None):
            return _scored(score, _reason_among(reason) if isinstance(reason, Mapping) else reason)
    if isinstance(returned, SupportsFloat):
        return _scored(returned, None)
    raise ValueError(
        "a reply is a number, text, log-probabilities, None, a pair of a score and a reason, or a mapping or an "
        f"object with a score, not {excerpt(returned)}. 'field' says where else its verdict is"
    )


def _of_a_mapping(returned: Mapping[Any, Any], labels: Collection[str]) -> Reply:
    named = {str(key).casefold(): value for key, value in returned.items()}
    names = [name for name in _SCORE_NAMES if name in named and name not in map(str.casefold, labels)]
    if not names:
        try:
            return Reply(logprobs=checked_logprobs(returned))
        except ValueError as error:
            raise ValueError(f"{error}. Nor has it a 'score'. Say where its verdict is with 'field'") from None
    # As in {"label": "toxic", "score": 0.98}, where the number is only how sure it is.
    if len(names) > 1 and len({str(named[name]) for name in names}) > 1:
        raise ValueError(f"its mapping has both '{names[0]}' and '{names[1]}'. Say which is the verdict with 'field'")
    return _scored(named[names[0]], _reason_among(named), named.get("error"))


def _scored(score: object, reason: str | None, error: object = None) -> Reply:
    """A number in the reason is never the verdict. Some libraries give a score of 0 beside an error."""
    score = score.value if isinstance(score, Enum) else score
    if isinstance(error, BaseException) or (error and isinstance(error, str)):
        return Reply(reason, problem=f"the judge reported an error: {excerpt(error, 200)}")
    if score is None:
        return Reply(reason, problem="the judge gave no score")
    if isinstance(score, bool | np.bool_):
        return Reply(reason, verdict=str(score).lower())
    if isinstance(score, str | SupportsFloat):
        return Reply(reason, verdict=str(score) if isinstance(score, str) else float(score))
    raise ValueError(f"its score is {excerpt(score)}, which is no number or label. 'field' reaches into an object")


def _reason_among(named: Mapping[Any, Any]) -> str | None:
    """autoevals has it under `metadata`."""
    inner = named["metadata"] if isinstance(named.get("metadata"), Mapping) else {}
    reason = next((one[name] for one in (named, inner) for name in _REASON_NAMES if one.get(name)), None)
    return "\n".join(map(str, reason)) if isinstance(reason, list) else None if reason is None else str(reason)


def _is_a_number(value: object) -> bool:
    return isinstance(value, int | float | np.number | np.bool_)


def _parts(value: Any) -> dict[Any, Any]:
    if isinstance(value, Mapping):
        return dict(value)
    for method in ("model_dump", "_asdict"):
        if callable(getattr(value, method, None)):
            return dict(getattr(value, method)())
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    # Only plain values, since a library's object may also hold its client and that client's key.
    names = [*getattr(value, "__dict__", ()), *_SCORE_NAMES, *_REASON_NAMES]
    found = {name: getattr(value, name, None) for name in names if not name.startswith("_")}
    return {name: part for name, part in found.items() if isinstance(part, str | int | float | dict | Enum)}


def _as_json(value: Any) -> object:
    if isinstance(value, Enum):
        return value.value
    return value.tolist() if isinstance(value, np.generic | np.ndarray) else _parts(value) or str(value)
