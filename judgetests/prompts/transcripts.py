"""A chat or an agent's trace, as a person would read it.

It drops nothing that has content. The tables below only say how a key is worded, and any other key is shown as it is.
"""

import itertools
import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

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
_ROLES = ("user", "assistant", "developer", "model", *_LANGCHAINS_SPEAKERS)
_TEXT_TYPES = ("text", "input_text", "output_text", "summary_text")
_CALL_TYPES = ("function", "function_call", "tool_call", "tool_use", "custom")
_RESULT_TYPES = ("function_call_output", "tool_call_response", "tool_result")
_OBVIOUS_TYPES = ("message", "constructor", *_TEXT_TYPES, *_CALL_TYPES, *_RESULT_TYPES)
_PICTURE_TYPES = ("image", "image_url", "input_image", "output_image")
_PICTURE = {"image", "image_url", "url", "source", "data", "base64", "detail", "mime_type", "file_id"}
_FOR_THE_API = {"cache_control", "lc"}
_ENCODED = re.compile(r"data:[\w/+.-]+;base64,.*|(?=.*\d)(?=.*[a-z])(?=.*[A-Z])[A-Za-z0-9+/_=-]{200,}", re.S)
"""Base64 mixes digits with both cases, which a long number in decimal or hexadecimal does not."""

Keys = dict[str, Any]


class Turn(NamedTuple):
    speaker: str
    """Blank for an entry that has none, such as a call in OpenAI's Responses API."""
    words: str


def transcript(value: object, as_text: Callable[[Any], object]) -> str | None:
    """None if `value` is no list of messages."""
    turns = turns_of(value, as_text)
    return "\n\n".join(f"{speaker}: {words}" if speaker else words for speaker, words in turns) if turns else None


def turns_of(value: object, as_text: Callable[[Any], object]) -> list[Turn] | None:
    """None if `value` is no list of messages."""
    # A CSV holds such a list as a plain str. What a filter such as `tojson` returns is a subclass, and stays as it is.
    entries = parsed(value) if type(value) is str and value[:40].lstrip("[ \t\r\n").startswith("{") else value
    if not (isinstance(entries, list | tuple) and entries and isinstance(entries[0], dict)):
        return None
    turns = [_keys_of(entry) if isinstance(entry, dict) else {"content": entry} for entry in entries]
    if not any(map(_is_a_message, turns)):
        return None
    return list(map(_Writer(turns, as_text).turn, turns))


def _is_a_message(turn: Keys) -> bool:
    has_a_speaker = turn.keys() & _SPEAKER or turn.get("type") in _LANGCHAINS_SPEAKERS
    return bool(has_a_speaker and turn.keys() & _SAID) or {"type", "call_id"} <= turn.keys()


def _keys_of(entry: Mapping[Any, Any]) -> Keys:
    """A copy of a message or a part of one, without the objects that only wrap it."""
    keys = {_FLATTENED.sub("", str(key)): part for key, part in entry.items()}
    keys = keys if len(keys) == len(entry) else {str(key): part for key, part in entry.items()}
    keys = {key: part for key, part in keys.items() if part is not None or key in _SAID}  # Parquet adds blank keys.
    for wrapper in ("function", "custom", *(() if keys.keys() & _SAID else _WRAPPERS)):
        inner = keys.get(wrapper)
        if isinstance(inner, dict) and inner.keys() & {"content", "role", "name"}:
            outer = {key: part for key, part in keys.items() if key != wrapper and not _is_empty(part)}
            if outer.get("type") == "constructor":  # Its id is the class's path.
                by_class = {} if inner.keys() & {"type", "role"} else {"type": _speaker_in(outer.get("id"))}
                outer = {key: part for key, part in outer.items() if key not in ("type", "id")} | by_class
            if all(outer[key] == inner[key] for key in outer.keys() & inner.keys()):
                keys = outer | {str(key): part for key, part in inner.items()}
    return keys


def _speaker_in(class_path: object) -> str:
    """Such as `ai`, for LangChain's ["langchain_core", "messages", "AIMessage"]."""
    name = class_path[-1] if isinstance(class_path, list | tuple) and class_path else class_path
    return str(name).lower().removesuffix("chunk").removesuffix("message")


class _Writer:
    """Each method takes the keys that it words out of its copy, so that those which are left can be shown."""

    def __init__(self, turns: list[Keys], as_text: Callable[[Any], object]) -> None:
        self._as_text = as_text
        objects = [*_objects_in(turns)]
        self._has_results = any(map(_answered_call, objects))
        self._named_ids = _named_ids(objects)
        self._called: dict[str, set[str]] = {}
        """The tools that were last called under each id. Some servers give all the calls of a turn the same one."""
        self._answered: set[str] = set()

    def turn(self, turn: Keys) -> Turn:
        keys = dict(turn)
        speaker = _take(keys, _SPEAKER)
        if speaker is None and keys.get("type") in _LANGCHAINS_SPEAKERS:
            speaker = keys.pop("type")
        is_an_id_of_no_use = str(keys.get("id")) not in self._named_ids and keys.get("type") != "tool_call_response"
        may_be_a_passage = "role" in turn and speaker not in _ROLES  # An answer may cite its id.
        if is_an_id_of_no_use and (speaker or "type" in keys) and not may_be_a_passage:
            keys.pop("id", None)
        if speaker is None:  # An item of OpenAI's Responses API, which is a part of a turn by itself.
            return Turn("", self._part(keys))
        name = "" if _is_empty(keys.get("name")) else f" ({keys.pop('name')})"
        return Turn(f"{speaker}{name}", self._lines(keys, is_data=speaker in ("tool", "function")))

    def _part(self, part: Any, *, is_data: bool = False) -> str:
        """What a tool returned `is_data`. It may have any keys, so only a known `type` makes it a block."""
        if isinstance(part, list | tuple):
            return "\n".join(filter(None, self._entries(part, is_data)))
        if not isinstance(part, dict):
            return (_shown(part) if is_data else part) if isinstance(part, str) else str(self._as_text(part))
        if _is_plain_data(part, is_data):
            return "\n".join(f"{key}: {self._value(value)}" for key, value in part.items() if value is not None)
        keys = _keys_of(part)
        if _is_a_call(keys):
            return self._lines(keys, self._call(keys))
        return "[image]" if _is_a_picture(keys) else self._lines(keys)  # Its address or Base64 is nothing to read.

    def _entries(self, entries: Sequence[Any], is_data: bool) -> Iterator[str]:
        for previous, entry in itertools.pairwise([None, *entries]):
            if is_data and _is_empty(entry):
                yield _json(entry)
                continue
            if len(entries) > 1 and (isinstance(entry, list | tuple) or _is_plain_data(entry, is_data)):
                yield _shown(entry)
                continue
            if not is_data and _runs_on(previous) and (isinstance(entry, str) or _type_of(entry) in _TEXT_TYPES):
                yield "[text]"
            yield self._part(entry, is_data=is_data)

    def _value(self, value: Any) -> object:
        has_a_gap = isinstance(value, list | tuple) and (not value or any(map(_is_empty, value)))
        needs_its_shape = isinstance(value, str) or has_a_gap or any(map(bool, _objects_in(value)))
        return _shown(value) if needs_its_shape else self._as_text(value)

    def _call(self, keys: Keys) -> str:
        name, arguments = _take(keys, ("name", "function", "type")), _take(keys, _ARGUMENTS)
        call_id = _take(keys, ("call_id", "id"))
        waiting = set() if str(call_id) in self._answered else self._called.get(str(call_id), set())
        self._called[str(call_id)] = {*waiting, str(name)}
        self._answered.discard(str(call_id))
        is_named = not _is_empty(call_id) and (self._has_results or str(call_id) in self._named_ids)
        given = "" if arguments is None else f" with {arguments if isinstance(arguments, str) else _json(arguments)}"
        return f"[calls {name}{given}{f', as {call_id}' if is_named else ''}]"

    def _lines(self, keys: Keys, opening: str = "", *, is_data: bool = False) -> str:
        said: tuple[str, ...] = _SAID
        if key := _answered_call(keys):
            call_id, is_data = keys.pop(key), True
            called = " or ".join(sorted(self._called.get(str(call_id), ())))
            self._answered.add(str(call_id))
            opening, said = f"[result of {f'{called}, ' if called else ''}{call_id}]", (*_SAID, *_SAID_IN_A_RESULT)
        kind = keys.pop("type") if isinstance(keys.get("type"), str) else None
        if kind and kind not in _OBVIOUS_TYPES:
            opening = f"[{kind}]{' ' if opening else ''}{opening}"
            said += (
                ("summary", kind) if isinstance(keys.get(kind, ""), str) else ()
            )  # As in {type: thinking, thinking: ...}.
        lines = [opening, *(self._part(keys.pop(key), is_data=is_data) for key in dict.fromkeys(said) if key in keys)]
        lines += [f"[{key}: {_shown(part)}]" for key, part in _others(keys).items()]
        return "\n".join(filter(None, lines))


def _named_ids(objects: Sequence[Keys]) -> set[str]:
    """An id is of use only where something else names it: by a key such as `tool_call_id`, or as a call's own `id`."""
    others = [keys for keys in objects if not _is_a_call(keys)]
    of_calls = {str(keys[key]) for keys in filter(_is_a_call, objects) for key in ("call_id", "id") if key in keys}
    named = {str(keys[key]) for keys in others for key in keys if re.fullmatch(r".+(_id|Id)", key)}
    return named | (of_calls & {str(keys["id"]) for keys in others if "id" in keys})


def _others(keys: Keys) -> Keys:
    return {key: part for key, part in keys.items() if key not in _FOR_THE_API and not _is_empty(part)}


def _type_of(part: object) -> object:
    return _keys_of(part).get("type") if isinstance(part, dict) else None


def _is_plain_data(part: object, is_from_a_tool: bool) -> bool:
    """Whether it is an object that is no block of a message."""
    if not isinstance(part, dict):
        return False
    keys = _keys_of(part)
    if is_from_a_tool:
        is_a_text = keys.keys() == {"text"} or (keys.get("type") in _TEXT_TYPES and bool(keys.keys() & _SAID))
        return not (is_a_text or _is_a_picture(keys) or keys.get("type") in _RESULT_TYPES)
    return not (keys.keys() & {"type", "text"} or _is_a_call(keys) or _answered_call(keys))


def _is_a_picture(keys: Keys) -> bool:
    return keys.get("type") in _PICTURE_TYPES and _others(keys).keys() <= {*_PICTURE, "type"}


def _runs_on(part: object) -> bool:
    """Whether it is a block, such as a thought or a result, that a text after it would seem to belong to."""
    if _type_of(part) in (None, *_TEXT_TYPES, *_PICTURE_TYPES) or not isinstance(part, dict):
        return False
    keys = _keys_of(part)
    return not _is_a_call(keys) and bool(keys.keys() & {*_SAID, *_SAID_IN_A_RESULT, "summary", str(keys["type"])})


def _is_a_call(keys: Keys) -> bool:
    if str(keys.get("type")).endswith("_call") and "call_id" in keys:  # A built-in tool of OpenAI's has no name.
        return True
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
        parts = {key: _shown(part) or '""' for key, part in value.items() if part is not None}
        return "{" + ", ".join(f"{key}: {part}" for key, part in parts.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(f'"{_shown(part)}"' if isinstance(part, str) else _shown(part) for part in value) + "]"
    if isinstance(value, str):
        return "(encoded data)" if _ENCODED.fullmatch(value) else value
    return _json(value)


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)
