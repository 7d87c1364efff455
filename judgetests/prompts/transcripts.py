"""A list of chat messages, as a person would read it."""

import json
from collections.abc import Callable, Mapping
from typing import Any

from judgetests.data.cells import parsed

_SHAPES = (("role", "content"), ("from", "value"), ("role", "parts"), ("role", "text"), ("speaker", "text"))


def transcript(value: object, as_text: Callable[[Any], object]) -> str | None:
    """None if `value` is no list of chat messages."""
    # A CSV holds such a list as a plain str. What a filter such as `tojson` returns is a subclass, and stays as it is.
    turns = parsed(value) if type(value) is str and value[:40].lstrip("[ \n").startswith("{") else value
    if not (isinstance(turns, list | tuple) and turns and all(isinstance(turn, dict) for turn in turns)):
        return None
    for speaker, said in _SHAPES:
        if all(speaker in turn and turn.keys() & {said, "tool_calls", "function_call", "refusal"} for turn in turns):
            return "\n\n".join(_turn(turn, speaker, said, as_text) for turn in turns)
    return None


def _turn(turn: Mapping[str, Any], speaker: str, said: str, as_text: Callable[[Any], object]) -> str:
    content = turn.get(said)
    pieces = [
        *(content if isinstance(content, list) else [content]),
        turn.get("refusal"),
        *(turn.get("tool_calls") or [turn.get("function_call")]),
    ]
    name = f" ({turn['name']})" if turn.get("name") else ""
    return f"{turn[speaker]}{name}: " + "\n".join(filter(None, (_piece(piece, as_text) for piece in pieces)))


def _piece(piece: Any, as_text: Callable[[Any], object]) -> str:
    if not isinstance(piece, dict):
        return piece if isinstance(piece, str) else str(as_text(piece))
    if isinstance(piece.get("text"), str):
        return str(piece["text"])
    call = piece.get("function") or piece
    key = next((key for key in ("arguments", "input", "args") if key in call), None)
    if "name" in call and key:
        arguments = call[key] if isinstance(call[key], str) else json.dumps(call[key], ensure_ascii=False, default=str)
        return f"[calls {call['name']} with {arguments}]"
    # The address or the Base64 of a picture is nothing to read.
    return "[image]" if "image" in str(piece.get("type")) else str(as_text(piece))
