"""From a file's rows to one row for each item: selected, identified, joined, dealt to A and B, and gathered."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from judgetests.data.cells import column_key
from judgetests.data.formats import read_source
from judgetests.data.layout import Layout
from judgetests.data.nested import add_nested_columns, lists_with
from judgetests.data.reshaping import ids, preference
from judgetests.data.reshaping.joins import Joins
from judgetests.data.reshaping.raters import gathered
from judgetests.data.reshaping.selection import selected
from judgetests.data.tables import ItemRow, NoColumnError, Table
from judgetests.suite.tables import Value

_ON_DUPLICATES = (
    "If it takes several columns to tell items apart, give columns: {id: [FIRST, SECOND]}. "
    "If each rater has a row, give raters: {by: COLUMN}"
)


@dataclass(frozen=True)
class Reshaped:
    rows: Sequence[ItemRow]
    hidden: frozenset[str]
    """Columns and paths that no judge sees."""
    nested: Sequence[str]
    """The columns that were found by a dotted path."""
    has_ids: bool
    withheld: frozenset[str]
    """The columns that are hidden though the suite does not say so."""
    remarks: Sequence[str]
    joined: frozenset[str]
    """The columns that have cells from other files."""


def item_rows(layout: Layout) -> Reshaped:
    found = identified_rows(layout)
    if layout.spec.rater_by:
        rows, rater_columns = gathered(found.rows, layout, found.hidden)
        return replace(
            found,
            rows=rows,
            hidden=found.hidden | rater_columns,
            withheld=found.withheld | (rater_columns - found.hidden),
        )
    first: dict[str, ItemRow] = {}
    for row in found.rows:
        earlier = first.setdefault(row.id, row)
        if earlier is not row:
            place = earlier.place.seen_from(row.place)
            raise row.place.error(f"duplicate id '{row.id[:80]}', first used on {place}. {_ON_DUPLICATES}")
    return found


def identified_rows(
    layout: Layout, where: Mapping[str, Sequence[Value]] | None = None, repeated_by: Sequence[str] = ()
) -> Reshaped:
    """Each row with its item's id. `where` replaces the dataset's, and an item may recur for each `repeated_by`."""
    spec = layout.spec
    wanted = {layout.source(name): values for name, values in ((spec.where or {}) if where is None else where).items()}
    hints = _needed(layout)
    keys = layout.sources(name for entry in spec.join for name in entry.by if column_key(name) != "id")
    try:
        table = read_source(spec, [*spec.id_columns, *hints, *wanted, *keys, *([] if spec.id_columns else ["id"])])
    except NoColumnError:
        if layout.labelled and not spec.join:
            raise
        table = read_source(spec, ())  # With neither ids nor gold, it may have no column that the suite names.
    named = [*hints, *wanted, *keys]
    nested = add_nested_columns(table, [*map(column_key, [*spec.id_columns, *spec.replayed]), *named, "id"])
    for column in spec.id_columns:
        table.require(column)
    joins = Joins.read(layout, table, set(named))
    for column, hint in hints.items():
        is_joined = column in joins.columns or column in joins.gold_sources
        if not is_joined and (layout.labelled or column not in layout.label_sources):
            table.require(column, _if_nested(table, column, spec.rows_at) or hint)
    whole, table = table, selected(table, {name: wanted[name] for name in wanted if name not in joins.columns})
    id_columns = [*map(column_key, spec.id_columns)] or (["id"] if table.has("id") else [])
    hidden = layout.hidden | (table.private - {*layout.shown_sources, *layout.renamed})
    hidden |= _replayed(layout, nested, has_ids=bool(id_columns))
    twins = preference.Twins.from_table(table, layout) if layout.preferred else None
    content = ids.Content(layout, hidden, nested, twins)
    rows = ids.from_columns(table, id_columns) if id_columns else ids.from_content(table, content, repeated_by)
    if joins.files:
        joins.add_to(rows, ids.of_left_out_rows(whole.without(table), id_columns, content))
        table = selected(table, {name: wanted[name] for name in wanted if name in joins.columns})
        kept = {id(cells) for _, cells in table.rows}
        rows = joins.with_texts([row for row in rows if id(row.cells) in kept])
        twins = twins and preference.Twins.from_table(table, layout)  # A joined column may tell the sides too.
    withheld = twins.holders - hidden - {path.partition(".")[0] for path in layout.preferred} if twins else frozenset()
    if twins:
        hidden_within = twins.dealt_paths(hidden.intersection(nested) - {*layout.shown_sources})
        rows, nested = [twins.dealt(row) for row in rows], [*nested, *hidden_within]
        hidden = hidden | twins.hidden | {*hidden_within}
    remarks = [*table.remarks, *joins.remarks]
    return Reshaped(rows, frozenset(hidden), nested, bool(id_columns), withheld, remarks, frozenset(joins.columns))


def _needed(layout: Layout) -> dict[str, str]:
    """Each column that the suite names, to what to do if it is missing."""
    spec = layout.spec
    on_gold = "Map it under 'columns'. Labels may also come from 'join', 'preference', or 'raters' with 'gold_from'."
    hints = {layout.source(gold.column): "Give its criterion a 'gold'." for gold in layout.golds} | {"gold": on_gold}
    others = layout.sources([*spec.renames, *spec.slices, *spec.notes, spec.must_pass, spec.rater_by])
    others += layout.sources(spec.sealed if isinstance(spec.sealed, dict) else ())
    needed = [*layout.gold_sources, *layout.shown_sources, *others]
    return {source: hints.get(source, "") for source in needed}


def _if_nested(table: Table, column: str, rows_at: str | None) -> str:
    """What to do if the column is a level further down."""
    lists = lists_with(table, column)
    if not lists:
        return ""
    rows = f"{rows_at}.*.{lists[0]}" if rows_at else lists[0]
    return (
        f"The entries of '{lists[0]}' have it. If each is an item, give rows: {rows}. "
        f"If each is a rater's, give raters: {lists[0]}.*.{column} and 'gold_from'."
    )


def _replayed(layout: Layout, nested: Sequence[str], *, has_ids: bool) -> set[str]:
    """The recorded verdicts to hide, with the objects that hold them and the raw replies.

    Where the file has ids, a verdict that is a plain column is not hidden.
    """
    paths = {column_key(column) for column in layout.spec.replayed} - {*layout.shown_sources, *layout.renamed}
    named = {path.partition(".")[0] for path in (*layout.shown_sources, *layout.gold_sources)}
    within = paths.intersection(nested)
    return (within if has_ids else paths) | ({path.partition(".")[0] for path in within} - named)
