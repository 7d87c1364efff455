"""`where`: the rows that have the wanted values."""

import difflib
import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import replace

from judgetests.base.errors import DataError
from judgetests.base.wording import count, excerpt, nearest, short_path
from judgetests.data.cells import column_key, id_text, is_blank, parsed
from judgetests.data.tables import Cells, Table
from judgetests.suite.tables import Value
from judgetests.tasks.scale import label_key

_LEAST_LIKENESS = 0.75
_USES_FOR_A_SLIP = 4
"""A value is at least this many times as common as a slip for it."""


def selected(table: Table, where: Mapping[str, Sequence[Value]]) -> Table:
    """The rows that `where` picks. A value that no row has is an error, since it would leave items out unseen."""
    if not where:
        return table
    keeps, remarks = set(range(len(table.rows))), list(table.remarks)
    for column, values in where.items():
        for shard in table.shards():
            shard.require(column, "It is named under 'where'.")
        rows_with: dict[str, list[int]] = {}
        for index, (_, cells) in enumerate(table.rows):
            for text in _texts(cells.get(column_key(column))):
                rows_with.setdefault(text, []).append(index)
        matched, uses = set[int](), dict[Value, int]()
        for value in values:
            spellings = [text for text in rows_with if _matches(text, value)]
            if not spellings:
                known = nearest(value, [excerpt(text, 42)[1:-1] for text in rows_with])
                raise DataError(f"{short_path(table.path)}: where: no row has {value!r} as its {column}. {known}")
            matched.update(*(rows_with[text] for text in spellings))
            uses[value] = sum(len(rows_with[text]) for text in spellings)
        keeps &= matched
        remarks += _likely_slips(table, column, rows_with, matched, uses)
    if not keeps:
        raise DataError(f"{short_path(table.path)}: where: no row has all of these values at once")
    return replace(table, rows=[table.rows[index] for index in sorted(keeps)], remarks=tuple(remarks))


def has_values(cells: Cells, wanted: Mapping[str, Sequence[Value]]) -> bool:
    """Whether `where` would pick a row with these cells."""
    return all(
        any(_matches(text, value) for text in _texts(cells.get(column_key(column))) for value in values)
        for column, values in wanted.items()
    )


def _likely_slips(
    table: Table, column: str, rows_with: Mapping[str, Sequence[int]], matched: Set[int], uses: Mapping[Value, int]
) -> Iterator[str]:
    """A rare value that nearly matches, as "test." does among many "test". It could be meant, so it is no error."""
    most_slips = {value: times // _USES_FOR_A_SLIP for value, times in uses.items() if isinstance(value, str)}
    common = [value for value, most in most_slips.items() if most]
    for text, rows in rows_with.items():
        left_out = [index for index in rows if index not in matched]
        for value in common:
            if 0 < len(left_out) <= most_slips[value] and _is_a_near_miss(text, value):
                place = table.rows[left_out[0]][0]
                yield (
                    f"'where' left out {count(len(left_out), 'row')} whose {column} is {excerpt(text)}, such as "
                    f"{place.unit} {place.number} of {short_path(place.path)}. "
                    f"If that means {excerpt(value)}, correct it or add it to 'where'."
                )


def _is_a_near_miss(text: str, value: str) -> bool:
    """Other digits make another value, as in run_1 and run_2."""
    found, wanted = (re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", name).casefold()) for name in (text, value))
    has_the_same_digits = re.findall(r"\d+", text) == re.findall(r"\d+", value)
    return has_the_same_digits and bool(difflib.get_close_matches(found, [wanted], cutoff=_LEAST_LIKENESS))


def _texts(cell: object) -> list[str]:
    """A cell that is a list, such as one of tags, has each of its values."""
    held = parsed(cell)
    values = held if isinstance(held, list) and held else [cell]
    return ["" if is_blank(value) else id_text(value) for value in values]


def _matches(text: str, value: Value) -> bool:
    if isinstance(value, int | float) and not isinstance(value, bool):
        return text == str(value) or (abs(value) < 2**53 and label_key(text) == value)
    return column_key(text) == column_key("" if value is None else id_text(value))
