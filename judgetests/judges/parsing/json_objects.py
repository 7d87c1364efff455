"""JSON as models write it: with single quotes, comments or trailing commas, and perhaps cut off.

A JSON library would refuse these, and one that repairs them would have to guess how a cut value ends.
"""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

_DEEPEST, _LONGEST = 16, 200
_START = re.compile(r"""(?:\[\s*+)?\{\s*+(?:["']|\w++\s*+:|//)""")
_TOKEN = re.compile(
    r"""  (?P<comment> //[^\n]*+ )
        | (?P<sign>    [{}\[\]:,] )
        | (?: (?P<string> "(?:[^"\\]++|\\.)*+"?  |  '(?:[^'\\\n]|\\.|'(?=\w))*+'? )
            | (?P<bare>   [^\s{}\[\]:,"] (?: [^\n{}\[\]:,"/] | /(?!/) | (?<=\d),(?=\d++\s*+[,}]) )*+ )
          ) (?= (?P<is_key> \s*+: )? )""",
    re.X | re.S,
)


@dataclass(frozen=True, slots=True)
class Value:
    path: tuple[str, ...]
    text: str
    finished: bool
    """False for a value that the end of the reply may have cut short."""


@dataclass(frozen=True, slots=True)
class JsonObject:
    start: int
    end: int
    values: list[Value]
    closed: bool

    def under(self, field: str) -> list[Value]:
        """The values at or below a dotted path, each with the rest of its path."""
        return [
            replace(value, path=value.path[depth:])
            for value in self.values
            for depth in range(1, len(value.path) + 1)
            if field.casefold()
            in (".".join(value.path[:depth]).casefold(), ".".join(("0", *value.path[:depth])).casefold())
        ]


def json_objects(text: str) -> Iterator[JsonObject]:
    position = 0
    while opening := _START.search(text, position):
        found = _parse(text, opening.start())
        if found.closed and opening[0].startswith("[") and all(value.path[0] == "0" for value in found.values):
            found = replace(found, values=[replace(value, path=value.path[1:]) for value in found.values])
        yield found
        position = max(found.end, opening.end())


def _parse(text: str, start: int) -> JsonObject:
    path: list[str | int] = []  # The key or index at each open level.
    values, previous = list[Value](), ""
    for token in _TOKEN.finditer(text, start):
        written = token[0].strip()
        expects_a_value = previous in (":", "[") or (previous == "," and isinstance(path[-1], int))
        if token["comment"]:
            continue
        if token["bare"] and previous not in ("{", "[", ",", ":") and text[token.start() - 1] == "\n":
            return JsonObject(start, token.start(), values, closed=False)  # It was never closed, and prose goes on.
        if written in ("{", "["):
            path.append("" if written == "{" else 0)
        elif written in ("}", "]"):
            path.pop()
            if not path:
                return JsonObject(start, token.end(), values, closed=True)
        elif token["sign"]:
            path[-1] = path[-1] + 1 if isinstance(path[-1], int) else path[-1]
        elif expects_a_value and len(path) <= _DEEPEST:
            is_finished = token.end() < len(text) or (len(written) > 1 and written[0] == written[-1] in "\"'")
            values.append(Value(tuple(map(str, path)), _unquoted(written), is_finished))
        elif token["is_key"] or token.end() == len(text):
            path[-1] = _unquoted(written)
        elif values:  # As in `"2" or "3"` and `1, 2, 3`, this belongs to the last value and may put it in doubt.
            separator = ", " if previous == "," else " "
            values[-1] = replace(values[-1], text=values[-1].text[:_LONGEST] + separator + _unquoted(written))
        previous = written
    return JsonObject(start, len(text), values, closed=False)


def _unquoted(token: str) -> str:
    with suppress(ValueError):
        if token.startswith('"') and "\\" in token:  # A class may be written with escapes, as in "caf\u00e9".
            return str(json.loads(token, strict=False))
    return token.strip(token[0]) if token[0] in "\"'" else token
