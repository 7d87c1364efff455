"""Which columns of a pair belong to which candidate. `answer_a_turn2` and `answer_b_turn2` are twins."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, NamedTuple

from judgetests.data.pictures import Rig

CANDIDATE = "candidate"

_WORD = re.compile(r"[^\W\d_]+|\d+")
_LETTER_ALONE = re.compile(r"(?<![^\W\d_])[aA](?![^\W\d_])")
_OPTION_WORD = re.compile(r"option|choice", re.I)
_ALSO_COUNT_TURNS = {"first", "one"}

_Change = Callable[["Sides", Mapping[str, Any]], dict[str, Any]]


class Twins(NamedTuple):
    a: str
    b: str
    alone: str
    """Their name where one candidate is shown alone."""


@dataclass(frozen=True)
class Sides:
    columns: tuple[str, ...] = ()
    """All of the dataset's columns, since a row may lack one of two twins."""
    sources: tuple[str, str] = ("a", "b")
    """What the file calls `a` and `b`. Beside `left` and `right`, `left_image` is a part of `a`."""

    def has_pair(self, fields: Mapping[str, Any]) -> bool:
        return any(pair.a in fields and pair.b in fields for pair in self._twins(fields))

    def swapped(self, fields: Mapping[str, Any]) -> dict[str, Any]:
        other: dict[str, str] = {}
        for pair in self._twins(fields):
            other |= {pair.a: pair.b, pair.b: pair.a}
        shown = self._shared(fields, other, Sides.swapped)
        shown |= {other[name]: value for name, value in fields.items() if name in other}
        return {name: shown[name] for name in [*fields, *shown] if name in shown}

    def alone(self, fields: Mapping[str, Any], side: str) -> dict[str, Any]:
        twins = self._twins(fields)
        alone_names = {pair.a if side == "a" else pair.b: pair.alone for pair in twins}
        twin_names = {name for pair in twins for name in (pair.a, pair.b)}
        shared = self._shared(fields, twin_names, partial(Sides.alone, side=side))
        return shared | {alone_names[name]: value for name, value in fields.items() if name in alone_names}

    def _shared(self, fields: Mapping[str, Any], twin_names: Collection[str], change: _Change) -> dict[str, Any]:
        """The other columns. One such as `turns: [{a: ..., b: ...}]` has twins within, which get the same change."""

        def within(value: Any) -> Any:
            if isinstance(value, list):
                return [within(part) for part in value]
            has_parts = isinstance(value, dict) and not isinstance(value, Rig)  # Cameras keep their places.
            return change(Sides(sources=self.sources), value) if has_parts else value

        return {
            name: value if _OPTION_WORD.search(str(name)) else within(value)
            for name, value in fields.items()
            if name not in twin_names
        }

    def _twins(self, fields: Mapping[str, Any]) -> tuple[Twins, ...]:
        return _twins((*self.columns, *(name for name in fields if isinstance(name, str))), self.sources)


@cache
def _twins(names: tuple[str, ...], sources: tuple[str, str]) -> tuple[Twins, ...]:
    free, found = set(names), []
    for name in sorted(free):
        for pair in _possible_twins(name, sources):
            if {pair.a, pair.b} <= free and not _is_multiple_choice(pair, names, sources):
                free -= {pair.a, pair.b}
                found.append(pair)
    return tuple(found)


def _possible_twins(name: str, sources: tuple[str, str]) -> Iterator[Twins]:
    """The names that its twin could have if this is a column of `a`, likeliest first."""

    def replacing(start: int, end: int, by: str) -> Twins:
        before, mark, after = name[:start], name[start:end], name[end:]
        return Twins(name, before + (by.upper() if mark.isupper() else by) + after, before + CANDIDATE + after)

    letters = [match.start() for match in _LETTER_ALONE.finditer(name)]
    for place in sorted(letters, key=lambda place: 0 < place < len(name) - 1):
        yield replacing(place, place + 1, "b")
    if len(letters) > 1:
        yield Twins(name, _LETTER_ALONE.sub("b", name), _LETTER_ALONE.sub(CANDIDATE, name))
    for mark_a, mark_b in _marks(*sources):
        for match in re.finditer(rf"(?<![^\W_]){re.escape(mark_a)}(?![^\W_])", name):
            yield replacing(*match.span(), mark_b)
    # Columns are matched in lower case, so answerA is answera. Short names such as las and lbs differ by chance.
    for match in re.finditer("[aA]", name if len(name) > 3 else ""):
        yield replacing(*match.span(), "b")


def _marks(a: str, b: str) -> Iterator[tuple[str, str]]:
    """The two names, and the word that tells them apart unless it is a number: turn_1 is no part of response_1."""
    if a != b:
        yield a, b
    a_words, b_words = _WORD.findall(a), _WORD.findall(b)
    if len(a_words) == len(b_words):
        differing = [(in_a, in_b) for in_a, in_b in zip(a_words, b_words, strict=True) if in_a != in_b]
        if len(differing) == 1 and differing[0][0].isalpha() and differing[0][0] not in _ALSO_COUNT_TURNS:
            yield differing[0]


def _is_multiple_choice(pair: Twins, names: tuple[str, ...], sources: tuple[str, str]) -> bool:
    """`option_a` and `option_b` belong to the question, unless the candidates themselves are called options."""
    if not _OPTION_WORD.search(pair.a):
        return False
    is_bare = _OPTION_WORD.sub("", pair.alone).strip(" _-") == CANDIDATE
    return (is_bare and not _OPTION_WORD.search(sources[0])) or pair.alone.replace(CANDIDATE, "c") in names
