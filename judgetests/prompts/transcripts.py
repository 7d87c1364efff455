"""A chat or an agent's trace, as a person would read it.

It drops nothing that has content. The tables below only say how a key is worded, and any other key is shown as it is.
"""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from judgetests.data.cells import parsed

_SPEAKER = ("role", "from", "speaker")
_SAID = ("content", "contents", "value", "parts", "text", "refusal", "tool_calls", "function_call")
_SAID_IN_A_RESULT = ("output", "response", "result")
_ARGUMENTS = ("arguments", "input", "args")
_ANSWERED_CALL = ("tool_call_id", "tool_use_id", "call_id")
_WRAPPERS = ("data", "kwargs", "message")
"""LangChain and OpenInference keep a message's keys one level down."""
_FLATTENED = re.compile(r"^(message|message_content|tool_call(\.function)?)\.")
"""OpenInference may also write that level into each key."""
_LANGCHAINS_SPEAKERS = ("human", "ai", "system", "tool", "function")
_OBVIOUS_TYPES = {
    *("message", "text", "input_text", "output_text", "summary_text", "constructor"),
    *(
        "function",
        "function_call",
        "tool_call",
        "tool_use",
        "function_call_output",
        "tool_call_response",
        "tool_result",
    ),
}
_PICTURE = {"image", "image_url", "url", "source", "data", "base64", "detail", "mime_type", "file_id"}
_FOR_THE_API = {"cache_control", "lc"}
_ENCODED = re.compile(r"data:[\w/+.-]+;base64,.*|(?=.*\d)[A-Za-z0-9+/_=-]{200,}", re.S)

Keys = dict[str, Any]


def transcript(value: object, as_text: Callable[[Any], object]) -> str | None:
    """None if `value` is no list of messages."""
    # A CSV holds such a list as a plain str. What a filter such as `tojson` returns is a subclass, and stays as it is.
    entries = parsed(value) if type(value) is str and value[:40].lstrip("[ \t\r\n").startswith("{") else value
    if not (isinstance(entries, list | tuple) and entries and isinstance(entries[0], dict)):
        return None
    turns = [_keys_of(entry) if isinstance(entry, dict) else {"content": entry} for entry in entries]
    if not any(map(_is_a_message, turns)):
        return None
    return "\n\n".join(map(_Writer(turns, as_text).turn, turns))


def _is_a_message(turn: Keys) -> bool:
    has_a_speaker = turn.keys() & _SPEAKER or turn.get("type") in _LANGCHAINS_SPEAKERS
    return bool(has_a_speaker and turn.keys() & _SAID) or {"type", "call_id"} <= turn.keys()


def _keys_of(entry: Mapping[Any, Any]) -> Keys:
    """A copy of a message or a part of one, without the objects that only wrap it."""
    keys = {_FLATTENED.sub("", str(key)): part for key, part in entry.items()}
    keys = keys if len(keys) == len(entry) else {str(key): part for key, part in entry.items()}
    keys = {key: part for key, part in keys.items() if part is not None or key in _SAID}  # Parquet adds blank keys.
    for wrapper in ("function", *(() if keys.keys() & _SAID else _WRAPPERS)):
        inner = keys.get(wrapper)
        if isinstance(inner, dict) and inner.keys() & {"content", "role", "name"}:
            outer = {key: part for key, part in keys.items() if key != wrapper and not _is_empty(part)}
            if outer.get("type") == "constructor":  # Its id is the class's path.
                outer = {key: part for key, part in outer.items() if key not in ("type", "id")}
            if all(outer[key] == inner[key] for key in outer.keys() & inner.keys()):
                keys = outer | {str(key): part for key, part in inner.items()}
    return keys


class _Writer:
    """Each method takes the keys that it words out of its copy, so that those which are left can be shown."""

    def __init__(self, turns: list[Keys], as_text: Callable[[Any], object]) -> None:
        self._as_text = as_text
        objects = [*_objects_in(turns)]
        self._has_results = any(map(_answered_call, objects))
        naming = (keys for keys in objects if not _is_a_call(keys))
        self._named_ids = {str(keys[key]) for keys in naming for key in keys if re.fullmatch(r".+(_id|Id)", key)}
        """An id is of use only where something else names it."""
        self._called: dict[str, str] = {}

    def turn(self, turn: Keys) -> str:
        keys = dict(turn)
        speaker = _take(keys, _SPEAKER)
        if speaker is None and keys.get("type") in _LANGCHAINS_SPEAKERS:
            speaker = keys.pop("type")
        is_an_id_of_no_use = str(keys.get("id")) not in self._named_ids and keys.get("type") != "tool_call_response"
        if is_an_id_of_no_use and (speaker or "type" in keys):
            keys.pop("id", None)
        if speaker is None:  # An item of OpenAI's Responses API, which is a part of a turn by itself.
            return self._part(keys)
        name = "" if _is_empty(keys.get("name")) else f" ({keys.pop('name')})"
        return f"{speaker}{name}: {self._lines(keys)}"

    def _part(self, part: Any) -> str:
        if isinstance(part, list | tuple):
            return "\n".join(filter(None, map(self._part, part)))
        if not isinstance(part, dict):
            return part if isinstance(part, str) else str(self._as_text(part))
        keys = _keys_of(part)
        if _is_a_call(keys):
            return self._lines(keys, self._call(keys))
        if "image" in str(keys.get("type")) and _others(keys).keys() <= {*_PICTURE, "type"}:
            return "[image]"  # Its address or its Base64 is nothing to read.
        is_plain_data = not (keys.keys() & {"type", "text"} or _answered_call(keys))
        return str(self._as_text(part)) if is_plain_data else self._lines(keys)

    def _call(self, keys: Keys) -> str:
        name, arguments = _take(keys, ("name", "function")), _take(keys, _ARGUMENTS)
        call_id = _take(keys, ("call_id", "id"))
        self._called[str(call_id)] = name
        with_id = f", as {call_id}" if call_id and (self._has_results or str(call_id) in self._named_ids) else ""
        return f"[calls {name} with {arguments if isinstance(arguments, str) else _json(arguments)}{with_id}]"

    def _lines(self, keys: Keys, opening: str = "") -> str:
        said: tuple[str, ...] = _SAID
        if key := _answered_call(keys):
            call_id = keys.pop(key)
            called = self._called.get(str(call_id))
            opening, said = f"[result of {f'{called}, ' if called else ''}{call_id}]", (*_SAID, *_SAID_IN_A_RESULT)
        kind = keys.pop("type") if isinstance(keys.get("type"), str) else None
        if kind and kind not in _OBVIOUS_TYPES:
            opening = f"[{kind}]{' ' if opening else ''}{opening}"
            said += (
                ("summary", kind) if isinstance(keys.get(kind, ""), str) else ()
            )  # As in {type: thinking, thinking: ...}.
        lines = [opening, *(self._part(keys.pop(key)) for key in dict.fromkeys(said) if key in keys)]
        lines += [f"[{key}: {_shown(part)}]" for key, part in _others(keys).items()]
        return "\n".join(filter(None, lines))


def _others(keys: Keys) -> Keys:
    return {key: part for key, part in keys.items() if key not in _FOR_THE_API and not _is_empty(part)}


def _is_a_call(keys: Keys) -> bool:
    return bool(keys.keys() & _ARGUMENTS) and isinstance(keys.get("name") or keys.get("function"), str)


def _answered_call(keys: Keys) -> str | None:
    """The key that holds the id of the call which this is the result of."""
    candidates = (*_ANSWERED_CALL, *(["id"] if keys.get("type") == "tool_call_response" else []))
    return None if _is_a_call(keys) else next((key for key in candidates if not _is_empty(keys.get(key))), None)


def _objects_in(value: object) -> Iterator[Keys]:
    if isinstance(value, dict):
        yield _keys_of(value)
    for part in value.values() if isinstance(value, dict) else value if isinstance(value, list | tuple) else ():
        yield from _objects_in(part)


def _take(keys: Keys, names: tuple[str, ...]) -> Any:
    """Removes the first of these keys that has a value, and gives that."""
    return next((keys.pop(name) for name in names if keys.get(name) is not None), None)


def _is_empty(value: object) -> bool:
    return value is None or (isinstance(value, str | list | tuple | dict) and not value)


def _shown(value: Any) -> str:
    """The value of a key that has no wording of its own. Its texts stay as they are, with no escapes."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key}: {_shown(part)}" for key, part in value.items() if not _is_empty(part)) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(f'"{_shown(part)}"' if isinstance(part, str) else _shown(part) for part in value) + "]"
    if isinstance(value, str):
        return "(encoded data)" if _ENCODED.fullmatch(value) else value
    return _json(value)


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)
