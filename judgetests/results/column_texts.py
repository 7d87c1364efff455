"""An item's columns as a person reads them, on a card of the report or on the page for labelling."""

import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import accumulate

from judgetests.base.hashing import digest
from judgetests.data.cells import is_blank
from judgetests.data.items import Item
from judgetests.data.layout import Layout
from judgetests.data.pictures import Rig, images_in
from judgetests.prompts.sides import Sides
from judgetests.prompts.transcripts import turns_of

MOST_CHARACTERS = 100_000

Turns = list[tuple[str, str]]
"""Who speaks in each turn of a chat, and what they say."""


class TextWriter:
    """Writes the texts of one item, and remembers whether any was too long to keep whole."""

    def __init__(self) -> None:
        self.has_cut = False

    def text(self, text: str) -> str:
        """Makes a text valid UTF-8, and cuts out its middle if it is too long."""
        text, half = text.encode(errors="replace").decode(), MOST_CHARACTERS // 2
        if len(text) > MOST_CHARACTERS:
            text = f"{text[:half]}\n{self._gap(len(text) - MOST_CHARACTERS)}\n{text[-half:]}"
        return sys.intern(text)  # Every criterion has the same prompt and reply.

    def columns(self, cells: Iterable[tuple[str, object]]) -> list[tuple[str, str | Turns]]:
        """Writes each cell beside its name, and leaves out blanks and pictures."""
        return [column for name, cell in cells for column in self._column(self.text(str(name)), cell)]

    def _column(self, name: str, cell: object) -> Iterator[tuple[str, str | Turns]]:
        if is_blank(cell) or isinstance(cell, Rig) or (isinstance(cell, dict | list | tuple) and not cell):
            return
        has_pictures = any(images_in(cell))
        if turns := turns_of(cell, _as_text):
            yield name, self._chat(turns)
        elif isinstance(cell, dict) and (has_pictures or any(turns_of(part, _as_text) for part in cell.values())):
            yield from self.columns((f"{name}.{key}", part) for key, part in cell.items())
        elif not has_pictures:
            yield name, self.text(_as_text(cell))

    def _chat(self, turns: Sequence[tuple[str, str]]) -> Turns:
        """A chat that is too long loses turns from its middle."""
        lengths = [len(said) for _, said in turns]
        if sum(lengths) > MOST_CHARACTERS:
            first, last = (
                max(1, sum(total <= MOST_CHARACTERS // 2 for total in accumulate(in_order)))
                for in_order in (lengths, lengths[::-1])
            )
            if lost := sum(lengths[first:-last]):
                turns = [*turns[:first], ("", self._gap(lost)), *turns[-last:]]
        return [(self.text(speaker), self.text(said)) for speaker, said in turns]

    def _gap(self, characters: int) -> str:
        self.has_cut = True
        return f"[{characters:,} characters are left out. See `judgetests show`.]"


def _as_text(cell: object) -> str:
    if isinstance(cell, dict):
        return "\n".join(f"{key}: {part}" for key, part in cell.items())
    return "; ".join(map(str, cell)) if isinstance(cell, list) else "" if cell is None else str(cell)


def sides_of(columns: Iterable[str], layout: Layout) -> Mapping[str, str]:
    """For pairs: the candidate, a or b, of each column that belongs to one."""
    names = {name: name for name in columns}
    sides = Sides(tuple(names), (layout.source("a"), layout.source("b")))
    seen_with = {side: set(sides.alone(names, side).values()) for side in "ab"}
    return {name: side for side, other in ("ab", "ba") for name in sorted(seen_with[side] - seen_with[other])}


def fingerprint(item: Item) -> str:
    """Changes with the item's content. A page keeps an unsaved label under it, so that no other content gets it."""
    return digest({name: repr(cell) for name, cell in item.fields.items() if name not in item.incidental})[:12]
