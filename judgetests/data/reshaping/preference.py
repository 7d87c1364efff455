"""`preference`: chosen and rejected candidates, dealt to A and B."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import Any

from judgetests.base.errors import DataError
from judgetests.base.hashing import digest, stable_seed
from judgetests.base.wording import short_path
from judgetests.data.cells import canonical, is_blank, parsed
from judgetests.data.layout import ROLES, Layout
from judgetests.data.tables import Cells, ItemRow, Table

_ROWS_SAMPLED = 2000
_USUAL = ("chosen", "rejected")
_A_IS_CHOSEN, _B_IS_CHOSEN = (dict(zip(letters, _USUAL, strict=True)) for letters in ("AB", "BA"))
_SIDE_WORD = re.compile("|".join(_USUAL), re.I)


@dataclass(frozen=True)
class Twins:
    """The columns that would give away which candidate was chosen."""

    pairs: Mapping[tuple[str, str], tuple[str, str]]
    """The chosen one's column and the rejected one's, to A's name and B's. The candidates themselves come first."""
    holders: frozenset[str]
    """Other columns of one side, such as the object that a candidate was taken from."""
    gold: str

    @classmethod
    def from_table(cls, table: Table, layout: Layout) -> "Twins":
        chosen, rejected = layout.preferred
        columns = table.columns
        if taken := sorted({"a", "b"} & columns - {chosen, rejected}):
            raise DataError(f"{short_path(table.path)}: 'preference' would replace the file's own column '{taken[0]}'")
        pairs = {(chosen, rejected): ("a", "b")}
        marks = [(chosen, rejected), *_differing_word(chosen, rejected), _USUAL]
        for name in sorted(columns - {chosen, *layout.renamed.values()}):
            for word, other in marks:
                pieces = _around(word, name)
                twin, names = other.join(pieces), ("a".join(pieces), "b".join(pieces))
                is_free = names[0] != "a" and not {name, twin} & layout.label_sources and not set(names) & columns
                if twin != name and twin in columns and is_free:
                    pairs.setdefault((name, twin), names)
        named = {*layout.shown_sources, *ROLES}
        one_sided = {name for name in columns if _SIDE_WORD.search(name)} - {*layout.renamed.values()}
        one_sided |= _telling_by_content(table, columns - named, chosen, rejected)
        holders = one_sided | {path.partition(".")[0] for path in (chosen, rejected)}
        holders -= {name for pair in pairs for name in pair}
        return cls(pairs, frozenset(holders), layout.source(layout.golds[0].column))

    @cached_property
    def hidden(self) -> set[str]:
        return {*self.holders, *(name for pair in self.pairs for name in pair)} - {"a", "b"}

    def dealt_paths(self, paths: Iterable[str]) -> list[str]:
        """Such as a.*.rating and b.*.rating for chosen.*.rating, since either side may be dealt to either place."""
        return [
            f"{name}{path.removeprefix(source)}"
            for path in sorted(paths)
            for sources, names in self.pairs.items()
            for source, name in product(sources, names)
            if path.startswith(f"{source}.")
        ]

    def in_no_order(self, content: Mapping[str, Any]) -> dict[str, Any]:
        """Which one was chosen is gold, so it is no part of an id. Nor are their ratings and other such columns."""
        candidates = sorted(digest(content.get(name)) for name in next(iter(self.pairs)))
        paired = {name for pair in self.pairs for name in pair}
        return {name: part for name, part in content.items() if name not in paired} | {"": candidates}

    def dealt(self, row: ItemRow) -> ItemRow:
        """A coin for each id says whether the candidate that sorts first is A. So a pair keeps its places whatever the
        other rows are, and whichever of the two was chosen."""
        chosen, rejected = (row.cells.get(name) for name in next(iter(self.pairs)))
        sorts_first = digest(canonical(chosen)) <= digest(canonical(rejected))
        chosen_is_a = sorts_first == bool(stable_seed("preference", row.copy_of or row.id) & 1)
        dealt = {self.gold: None if is_blank(chosen) and is_blank(rejected) else "A" if chosen_is_a else "B"}
        for sources, names in self.pairs.items():
            dealt |= zip(names if chosen_is_a else names[::-1], map(row.cells.get, sources), strict=True)
        return replace(row, cells=row.cells | dealt, saved_labels=_A_IS_CHOSEN if chosen_is_a else _B_IS_CHOSEN)


def names_by_text(cells: Cells) -> dict[str, str] | None:
    """What to save for A and B where each rater has their own `chosen`. Two equal candidates keep their letters."""
    names = {letter: f"text-{digest(canonical(cells.get(letter.lower())))[:8]}" for letter in "AB"}
    return names if names["A"] != names["B"] else None


def _differing_word(chosen: str, rejected: str) -> list[tuple[str, str]]:
    """The j and k of response_j and response_k. A number does not count, since turn_1 is no part of response_1."""
    words = zip(*(re.findall(r"[^\W_]+", name) for name in (chosen, rejected)), strict=False)
    differing = [(first, second) for first, second in words if first != second]
    return differing if len(differing) == 1 and differing[0][0].isalpha() else []


def _telling_by_content(table: Table, columns: set[str], chosen: str, rejected: str) -> set[str]:
    """The columns that have a key named after a side, or that mostly repeat one candidate, as `messages` does."""
    telling, repeats, rows = set(), Counter[tuple[str, int]](), table.rows[:_ROWS_SAMPLED]
    for _, cells in rows:
        first, second = ({*_leaves(cells.get(name))} for name in (chosen, rejected))
        for name in columns:
            leaves = {*_leaves(cells.get(name))}
            sides = [side for side, texts in enumerate((first - second, second - first)) if texts & leaves]
            repeats.update((name, side) for side in sides if len(sides) == 1)
            telling |= {name} if any(map(_SIDE_WORD.search, _keys(cells.get(name)))) else set()
    return telling | {name for (name, _), times in repeats.items() if 2 * times > len(rows)}


def _leaves(cell: Any) -> Iterator[str]:
    held = parsed(cell)
    if isinstance(held, dict | list):
        for part in held.values() if isinstance(held, dict) else held:
            yield from _leaves(part)
    elif isinstance(held, str) and held.strip():
        yield held.strip()


def _keys(cell: Any) -> Iterator[str]:
    held = parsed(cell)
    if isinstance(held, dict | list):
        yield from map(str, held) if isinstance(held, dict) else ()
        for part in held.values() if isinstance(held, dict) else held:
            yield from _keys(part)


def _around(word: str, name: str) -> list[str]:
    return re.split(rf"(?<![^\W_]){re.escape(word)}(?![^\W_])", name)
