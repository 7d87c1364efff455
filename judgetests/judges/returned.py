"""Turns what a user's code returns into a reply."""

import json
from collections.abc import Collection, Mapping
from dataclasses import replace
from enum import Enum
from typing import Any, SupportsFloat

import numpy as np

from judgetests.base.wording import excerpt
from judgetests.evidence.replies import Reply, checked_logprobs
from judgetests.judges.parsing.pass_flags import says_it_passes

_SCORE_NAMES = ("score", "verdict", "value", "label", "rating", "grade")
_REASON_NAMES = ("reason", "reasoning", "rationale", "explanation", "comment", "feedback")


def as_reply(returned: object, labels: Collection[str], fields: Collection[str]) -> Reply:
    """Where `fields` say where the verdicts are, a mapping or an object becomes JSON text, in which they are found."""
    if isinstance(returned, Reply):
        logprobs = None if returned.logprobs is None else checked_logprobs(returned.logprobs)
        verdict = returned.verdict if isinstance(returned.verdict, str | None) else float(returned.verdict)
        return replace(returned, verdict=verdict, logprobs=logprobs)
    if isinstance(returned, Enum):
        return _score_reply(_without_enum(returned, labels), None)
    if isinstance(returned, str | None):
        return Reply(text=returned)
    if isinstance(returned, int | float | np.generic):
        return _score_reply(returned, None)
    parts = _parts(returned, fields) if fields else {}
    if fields and (parts or isinstance(returned, Mapping)):
        return _as_json_reply(parts, fields)
    if isinstance(returned, Mapping):
        return _from_mapping(returned, labels)
    score_names = (name for name in _SCORE_NAMES if hasattr(returned, name) and not callable(getattr(returned, name)))
    if name := next(score_names, None):
        named = {key: getattr(returned, key, None) for key in (*_REASON_NAMES, "metadata", "error", "passed")}
        return _from_named_parts(getattr(returned, name), named, labels)
    if isinstance(returned, tuple | list) and len(returned) == 2:
        reason_comes_first = isinstance(returned[0], str) and returned[0] not in labels and _is_a_number(returned[1])
        score, reason = returned[::-1] if reason_comes_first else returned
        if isinstance(reason, str | Mapping | None):
            return _score_reply(
                _without_enum(score, labels), _find_reason(reason) if isinstance(reason, Mapping) else reason
            )
    if isinstance(returned, SupportsFloat):
        return _score_reply(returned, None)
    raise ValueError(
        "a reply is a number, text, log-probabilities, None, a pair of a score and a reason, or a mapping or an "
        f"object with a score, not {excerpt(returned)}. 'field' says where else its verdict is"
    )


def _from_mapping(returned: Mapping[Any, Any], labels: Collection[str]) -> Reply:
    named = {str(key).casefold(): value for key, value in returned.items()}
    names = [name for name in _SCORE_NAMES if name in named and name not in map(str.casefold, labels)]
    names = [name for name in names if named[name] is not None] or names[:1]
    if not names and _is_an_error(named.get("error")):
        return _score_reply(None, _find_reason(named), named["error"])
    if not names:
        try:
            return Reply(logprobs=checked_logprobs(returned))
        except ValueError as error:
            raise ValueError(
                f"{error}. Take the logarithms of probabilities, or else say where its verdict is with 'field'"
            ) from None
    # As in {"label": "toxic", "score": 0.98}, where the number is only how sure it is.
    if len(names) > 1 and len({str(named[name]) for name in names}) > 1:
        raise ValueError(f"its mapping has both '{names[0]}' and '{names[1]}'. Say which is the verdict with 'field'")
    return _from_named_parts(named[names[0]], named, labels)


def _from_named_parts(score: object, named: Mapping[str, Any], labels: Collection[str]) -> Reply:
    flags = (says_it_passes(name, str(part)) for name, part in named.items() if _is_a_number(part))
    reply = _score_reply(_without_enum(score, labels), _find_reason(named), named.get("error"))
    return replace(reply, says_it_passes=next((flag for flag in flags if flag is not None), None))


def _score_reply(score: object, reason: str | None, error: object = None) -> Reply:
    """A number in the reason is never the verdict. Some libraries give a score of 0 beside an error."""
    if _is_an_error(error):
        return Reply(reason, problem=f"the judge reported an error: {excerpt(error, 200)}")
    if score is None:
        return Reply(reason, problem="the judge gave no score")
    if isinstance(score, bool | np.bool_):
        return Reply(reason, verdict=str(score).lower())
    if isinstance(score, str | SupportsFloat):
        return Reply(reason, verdict=str(score) if isinstance(score, str) else float(score))
    raise ValueError(f"its score is {excerpt(score)}, which is no number or label. 'field' reaches into an object")


def _without_enum(score: object, labels: Collection[str]) -> object:
    if not isinstance(score, Enum):
        return score
    return score.name if score.name.casefold() in map(str.casefold, labels) else score.value


def _is_an_error(error: object) -> bool:
    return isinstance(error, BaseException) or (isinstance(error, str) and error.strip().lower() not in ("", "none"))


def _find_reason(named: Mapping[Any, Any]) -> str | None:
    """The autoevals library keeps its reason under `metadata`."""
    metadata = named["metadata"] if isinstance(named.get("metadata"), Mapping) else {}
    reason = next((parts[name] for parts in (named, metadata) for name in _REASON_NAMES if parts.get(name)), None)
    if reason is None:
        return None
    return "\n".join(map(str, reason)) if isinstance(reason, list) else str(reason)


def _is_a_number(value: object) -> bool:
    return isinstance(value, int | float | np.number | np.bool_)


def _as_json_reply(parts: Mapping[Any, Any], fields: Collection[str]) -> Reply:
    """An object with an error in it has no verdict, at whatever depth, unless that key is the verdict."""
    heeds_errors = not any("error" in field.casefold().split(".") for field in fields)

    def plain(value: Any) -> Any:
        if isinstance(value, Enum | np.generic | np.ndarray):
            return value.value if isinstance(value, Enum) else value.tolist()
        if isinstance(value, str | int | float | None | BaseException):
            return value
        if isinstance(value, list | tuple) and not hasattr(value, "_asdict"):
            return [plain(part) for part in value]
        inner = _parts(value, fields)
        if not inner:
            return {} if isinstance(value, Mapping) else str(value)
        if heeds_errors and _is_an_error(inner.get("error")):
            return {"error": str(inner["error"])}
        return {name: plain(part) for name, part in inner.items()}

    if heeds_errors and _is_an_error(parts.get("error")):
        return _score_reply(None, _find_reason(parts), parts["error"])
    return Reply(text=json.dumps(plain(parts), ensure_ascii=False, default=str))


def _parts(value: Any, fields: Collection[str]) -> dict[Any, Any]:
    """Takes from an object only what is read or shown, since it may also hold a client and that client's key."""
    if isinstance(value, Mapping):
        return dict(value)
    wanted = {
        *_SCORE_NAMES,
        *_REASON_NAMES,
        "error",
        *(part for field in fields for part in field.casefold().split(".")),
    }
    found = {name: getattr(value, name, None) for name in dir(value) if name.casefold() in wanted}
    return {name: part for name, part in found.items() if part is not None and not callable(part)}
