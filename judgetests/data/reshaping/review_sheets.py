"""The sheet that `judgetests review` writes, read back as the corrections that were made in it."""

from collections.abc import Set
from dataclasses import replace

from judgetests.base.errors import DataError
from judgetests.base.wording import excerpt, nearest, short_path
from judgetests.data.cells import cell_text, column_key, is_blank
from judgetests.data.layout import Layout
from judgetests.data.tables import Table
from judgetests.tasks.scale import label_key

FORMER_GOLD = "gold was"
"""The column that tells an edited label from an untouched one, which must not undo a correction made elsewhere."""


def is_a_review(table: Table) -> bool:
    return table.has(FORMER_GOLD) or all(map(table.has, ("suspicion", "suggested", "disputed")))


def corrections(table: Table, layout: Layout, other_columns: Set[str]) -> Table:
    """The dataset's rows, with each edited label under its criterion's name, and only these `other_columns`."""
    table.require("gold")
    table.require(FORMER_GOLD, "A review needs it to show which labels were edited. Without it, keep just id and gold.")
    criteria, kept = [column_key(gold.name) for gold in layout.golds], {"id", *other_columns}
    names = {"", layout.spec.name, layout.spec.baseline_from}
    rows = []
    for place, cells in table.rows:
        if cell_text(cells.get("dataset") or "") not in names:
            continue
        row = dict.fromkeys(criteria) | {name: cell for name, cell in cells.items() if name in kept}
        if not is_blank(label := cells.get("gold")) and label_key(label) != label_key(cells.get(FORMER_GOLD)):
            criterion = column_key(cell_text(cells.get("criterion") or "gold"))
            if criterion not in criteria:
                raise place.error(f"the suite has no criterion {excerpt(criterion)}. {nearest(criterion, criteria)}")
            row[criterion] = label
        rows.append((place, row))
    if not rows:
        raise DataError(f"{short_path(table.path)}: no row of this review is of the dataset '{layout.spec.name}'")
    return replace(table, rows=rows)
