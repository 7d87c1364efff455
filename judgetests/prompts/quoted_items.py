"""Finds items that a judge's fixed prompt quotes. A judge that has been told the answers cannot be tested on them."""

import json
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from judgetests.base.errors import DataError
from judgetests.base.nesting import values_of_type
from judgetests.base.wording import count, some
from judgetests.data.items import Item
from judgetests.data.layout import ROLES

SHORTEST, LONGEST = 20, 80
"""In letters and digits. A shorter text could be there by chance, and a longer one is known by either of its ends."""
_NOT_A_LETTER = re.compile(r"\\[nrt]|[\W_]")
_ASCII_NON_LETTERS = bytes(code for code in range(128) if not chr(code).isalnum())
_JSON_ESCAPES = re.compile(r"(\\u[0-9a-fA-F]{4})+")


def refuse_quoted_items(fixed_texts: Iterable[str], items: Sequence[Item]) -> None:
    quoted = quoted_items(fixed_texts, items)
    if not quoted:
        return
    sealed = sum(item.is_sealed for item in quoted)
    names = some([item.id for item in quoted if not item.is_sealed], 30)
    which = f": {names}" + (f" and {count(sealed, 'sealed item')}" if sealed else "") if names else ", among the sealed"
    raise DataError(
        f"its prompt quotes {count(len(quoted), 'item')} that it is tested on{which}. "
        "It would be graded on answers that it was given. Take those items out of the prompt, or out of the dataset."
    )


def quoted_items(fixed_texts: Iterable[str], items: Sequence[Item]) -> list[Item]:
    """The items that the texts single out. A text that other items have too says nothing about any one of them."""
    prompt = b" ".join(map(_letters, fixed_texts))
    openings = {prompt[start : start + SHORTEST] for start in range(len(prompt) - SHORTEST + 1)}
    found: dict[int, frozenset[bytes]] = {}
    for row, item in enumerate(items if openings else ()):
        if ends := frozenset(end for end in _ends(item) if end[:SHORTEST] in openings and end in prompt):
            found[row] = ends
    # Copies of one item count once, so that a duplicate row hides nothing.
    with_end = defaultdict[bytes, set[str]](set)
    for row, ends in found.items():
        for end in ends:
            with_end[end].add(_content(items[row]))
    sharers = {ends: len(set.intersection(*(with_end[end] for end in ends))) for ends in set(found.values())}
    return [items[row] for row, ends in found.items() if sharers[ends] == 1]


def _content(item: Item) -> str:
    roles = [item.fields[role] for role in ROLES if role in item.fields]
    return repr(roles or item.id)


def _ends(item: Item) -> Iterator[bytes]:
    cells = (cell for name, cell in item.fields.items() if name != "id" and name not in item.incidental)
    for text in values_of_type(str, list(cells)):
        if 4 * len(text) >= SHORTEST:
            yield _letters(text[: 3 * LONGEST])[:LONGEST]
        if len(text) > LONGEST:
            yield _letters(text[-3 * LONGEST :])[-LONGEST:]


def _letters(text: str) -> bytes:
    """Without case, spaces and quotes. It is in bytes, since a few Chinese characters say as much as many letters."""
    if text.isascii() and "\\" not in text:  # Ten times as fast, and every run comes here for each text.
        return text.encode().translate(None, _ASCII_NON_LETTERS).lower()
    text = _JSON_ESCAPES.sub(lambda escapes: json.loads(f'"{escapes[0]}"'), text)
    return _NOT_A_LETTER.sub("", unicodedata.normalize("NFKC", text)).casefold().encode(errors="ignore")
