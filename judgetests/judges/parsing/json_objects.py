"""JSON as models write it: with single quotes, comments or trailing commas, and perhaps cut off.

A JSON library would refuse these, and one that repairs them would have to guess how a cut value ends.
"""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

Path = tuple[str | int, ...]

_DEEPEST, _LONGEST = 16, 200
_COLON = re.compile(r"\s*+(?::|\Z)")

_START = re.compile(r"""(?:\[\s*+)?\{\s*+(?:["']|\w++\s*+:|//)""")
_TOKEN = re.compile(
    r"""
      (?P<comment> //[^\n]*+ )
    | (?P<string>  "(?:[^"\\]++|\\.)*+"?  |  '(?:[^'\\\n]|\\.|'(?=\w))*+'? )
    | (?P<sign>    [{}\[\]:,] )
    | (?P<bare>    [^\s{}\[\]:,"] (?: [^\n{}\[\]:,"/] | /(?!/) | (?<=\d),(?=\d++\s*+[,}]) )*+ )
    """,
    re.X | re.S,
)


@dataclass(frozen=True, slots=True)
class Value:
    path: Path
    text: str
    """Without its quotes."""
    finished: bool
    """False for a value that the end of the text may have cut short."""


@dataclass(frozen=True, slots=True)
class JsonObject:
    start: int
    end: int
    values: list[Value]
    closed: bool


def json_objects(text: str) -> Iterator[JsonObject]:
    position = 0
    while opening := _START.search(text, position):
        found = _read(text, opening.start())
        yield found
        position = max(found.end, opening.end())


def _read(text: str, start: int) -> JsonObject:
    # The key or index at each open level. An object's is None while its next key is awaited.
    path: list[str | int | None] = []
    values, previous = list[Value](), ""
    for token in _TOKEN.finditer(text, start):
        kind, written = token.lastgroup, token[0].strip()
        if kind == "comment":
            continue
        if kind == "bare" and previous not in ("{", "[", ",", ":") and text[token.start() - 1] == "\n":
            return JsonObject(start, token.start(), values, closed=False)  # It was never closed, and prose goes on.
        if written in ("{", "["):
            path.append(None if written == "{" else 0)
        elif written in ("}", "]"):
            path.pop()
            if not path:
                return JsonObject(start, token.end(), values, closed=True)
        elif written == ",":
            path[-1] = path[-1] + 1 if isinstance(path[-1], int) else None
        elif written != ":":
            content = _unquoted(written) if kind == "string" else written
            is_key = path[-1] is None or (previous not in ("[", ",", ":") and text.startswith(":", token.end()))
            is_no_key = is_key and not _COLON.match(text, token.end())
            if values and (is_no_key or not (is_key or previous in ("[", ",", ":"))):
                # As in `"2" or "3"` and `1, 2, 3`: this belongs to the last value, and may put it in doubt.
                values[-1] = replace(
                    values[-1], text=f"{values[-1].text[:_LONGEST]}{',' * (previous == ',')} {content}"
                )
            elif is_key:
                path[-1] = content
            elif previous in ("[", ",", ":") and len(path) <= _DEEPEST:
                closed_string = kind == "string" and len(written) > 1 and written[-1] == written[0]
                keys = tuple("" if key is None else key for key in path)
                values.append(Value(keys, content, closed_string or token.end() < len(text)))
        previous = written
    return JsonObject(start, len(text), values, closed=False)


def _unquoted(string: str) -> str:
    """A class may be written with escapes, as in "caf\\u00e9"."""
    if "\\" in string:
        with suppress(ValueError):
            return str(json.loads(string, strict=False))
    return string.strip(string[0])
