"""`where`: the rows that have the wanted values."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from judgetests.base.errors import DataError
from judgetests.base.wording import excerpt, nearest, short_path
from judgetests.data.cells import column_key, id_text, is_blank, parsed
from judgetests.data.tables import Table
from judgetests.suite.tables import Value
from judgetests.tasks.scale import label_key


def selected(table: Table, where: Mapping[str, Sequence[Value]]) -> Table:
    """A value that no row has is taken for a slip, since it would leave items out unseen."""
    if not where:
        return table
    keeps = set(range(len(table.rows)))
    for column, values in where.items():
        for shard in table.shards():
            shard.require(column, "It is named under 'where'.")
        rows_with: dict[str, list[int]] = {}
        for index, (_, cells) in enumerate(table.rows):
            for text in _texts(cells.get(column_key(column))):
                rows_with.setdefault(text, []).append(index)
        matched = set[int]()
        for value in values:
            if not (spellings := [text for text in rows_with if _is(text, value)]):
                known = nearest(value, [excerpt(text, 42)[1:-1] for text in rows_with])
                raise DataError(f"{short_path(table.path)}: where: no row has {value!r} as its {column}. {known}")
            matched.update(*(rows_with[text] for text in spellings))
        keeps &= matched
    if not keeps:
        raise DataError(f"{short_path(table.path)}: where: no row has all of these values at once")
    return replace(table, rows=[table.rows[index] for index in sorted(keeps)])


def _texts(cell: object) -> list[str]:
    """A cell that is a list, such as one of tags, has each of its values."""
    held = parsed(cell)
    values = held if isinstance(held, list) and held else [cell]
    return ["" if is_blank(value) else id_text(value) for value in values]


def _is(text: str, value: Value) -> bool:
    if isinstance(value, int | float) and not isinstance(value, bool):
        return text == str(value) or (abs(value) < 2**53 and label_key(text) == value)
    return column_key(text) == column_key("" if value is None else id_text(value))
