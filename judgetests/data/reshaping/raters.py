"""`raters: {by: annotator}`: the rows of an item's raters, gathered into one."""

from collections import Counter
from collections.abc import Collection, Sequence, Set

from judgetests.base.grouping import grouped
from judgetests.base.wording import excerpt
from judgetests.data.cells import canonical, column_key, id_text, is_blank
from judgetests.data.layout import ROLES, Layout
from judgetests.data.reshaping.ids import NAME_THE_IDS
from judgetests.data.reshaping.preference import names_by_text
from judgetests.data.tables import Cells, ItemRow
from judgetests.tasks.scale import label_key


def gathered(rows: Sequence[ItemRow], layout: Layout, hidden: Set[str]) -> tuple[list[ItemRow], set[str]]:
    """One row for each item, and the columns that differ between its raters' rows, such as a comment."""
    groups = grouped(rows, lambda row: row.id)
    named = {*layout.shown_sources, *layout.sources(layout.spec.slices), *(set(ROLES) - layout.hidden)}
    item_columns, notes = named - {*layout.preferred, *layout.label_sources}, set(layout.sources(layout.spec.notes))
    if not layout.spec.id_columns and "id" not in rows[0].cells:
        _refuse_merged_items(groups.values(), named | layout.hidden | hidden)
    items, rater_columns = [], set[str]()
    for key, group in groups.items():
        by_rater = _by_rater(group, layout)
        group.sort(key=lambda row: str(row.cells.get(layout.source(layout.spec.rater_by or ""))))
        cells: Cells = {}
        for column in {name: None for row in group for name in row.cells}:
            filled = _different(group, column)
            if column in item_columns and len(filled) > 1:
                raise filled[1].place.error(
                    f"item '{key[:80]}' has another {column} than on {filled[0].place.seen_from(filled[1].place)}. "
                    + NAME_THE_IDS
                )
            cells[column] = (filled or group)[0].cells.get(column)
            has_gaps = filled and any(is_blank(row.cells.get(column)) for row in group)
            if column in notes and len(filled) > 1:
                cells[column] = [row.cells[column] for row in filled]
            elif column not in item_columns and (len(filled) > 1 or has_gaps):
                rater_columns.add(column)
        labels = {name: label for row in group for name, label in (row.joined_labels or {}).items()}
        saved = names_by_text(cells) if layout.preferred else None
        items.append(ItemRow(key, group[0].place, cells, by_rater=by_rater, joined_labels=labels, saved_labels=saved))
    return items, rater_columns - {"id"}


def _refuse_merged_items(groups: Collection[list[ItemRow]], passed_over: Set[str]) -> None:
    """A text that raters mostly share is the item's. Where it differs, two items had the same candidate."""
    for column in sorted({name for group in groups for row in group for name in row.cells} - passed_over):
        cells = [[row.cells.get(column) for row in group] for group in groups]
        keys = [[label_key(cell) for cell in item_cells if not is_blank(cell)] for item_cells in cells]
        uses = [Counter(key for key in item_keys if isinstance(key, str)) for item_keys in keys]
        shared = sum(times for item_uses in uses for times in item_uses.values() if times > 1)
        mixed = next((group for group, item_uses in zip(groups, uses, strict=True) if len(item_uses) > 1), None)
        if mixed and 2 * shared > sum(map(len, keys)):
            first, second, *_ = _different(mixed, column)
            raise second.place.error(
                f"there is no id column, and this row differs from {first.place.seen_from(second.place)} in '{column}' "
                f"and not in what it asks. If that column is the rater's, list it under 'notes'. If not: {NAME_THE_IDS}"
            )


def _different(rows: Sequence[ItemRow], column: str) -> list[ItemRow]:
    """The first row with each value. A sheet may give an item's text in just one of its rows."""
    found: list[ItemRow] = []
    for row in rows:
        cell, earlier = row.cells.get(column), [kept.cells[column] for kept in found]
        if not (is_blank(cell) or cell in earlier or (earlier and canonical(cell) in map(canonical, earlier))):
            found.append(row)
    return found


def _by_rater(rows: Sequence[ItemRow], layout: Layout) -> dict[str, ItemRow]:
    column = layout.source(layout.spec.rater_by or "")
    labels = layout.sources(gold.column for gold in layout.golds)
    found: dict[str, ItemRow] = {}
    for row in rows:
        if all(is_blank(row.cells.get(source)) for source in labels):
            continue
        rater = row.cells.get(column)
        if is_blank(rater):
            raise row.place.error(f"item '{row.id[:80]}': {column} is blank")
        earlier = found.setdefault(column_key(id_text(rater)), row)
        if any(len(_different([earlier, row], source)) > 1 for source in labels):
            raise row.place.error(
                f"{excerpt(rater)} gave item '{row.id[:80]}' another label on {earlier.place.seen_from(row.place)}. "
                f"Keep one of the two. If they are different items: {NAME_THE_IDS}"
            )
    return dict(sorted(found.items()))
