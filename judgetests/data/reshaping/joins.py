"""`join`: cells and labels from other files. They come after the ids, so that no join changes one."""

from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass, field
from functools import partial

from judgetests.base.errors import DataError
from judgetests.base.grouping import grouped
from judgetests.base.wording import count, excerpt, short_path, some
from judgetests.data.cells import canonical
from judgetests.data.layout import ROLES, Layout
from judgetests.data.reshaping.joined_files import JoinedFile, JoinedRow, Key, key_text
from judgetests.data.tables import ItemRow, NoRowsError, Table
from judgetests.suite.dataset_spec import DatasetSpec
from judgetests.tasks.scale import label_key


@dataclass
class Joins:
    layout: Layout
    files: list[JoinedFile] = field(default_factory=list)
    columns: set[str] = field(default_factory=set)
    """The columns that the files add, or replace cells of."""
    remarks: list[str] = field(default_factory=list)

    @classmethod
    def read(cls, layout: Layout, table: Table, named: Set[str]) -> "Joins":
        """`table` is the dataset's own file, and `named` has the columns that the suite names."""
        joins, spec = cls(layout), layout.spec
        if layout.labelled:
            require_joined_files(spec)
        in_the_file = table.columns if spec.join else set()
        for entry in spec.join:
            if entry.is_missing:  # It may be about to be saved from a page of these items.
                joins.remarks.append(f"{short_path(entry.path)} does not exist yet, so nothing was joined from it.")
                continue
            try:
                file = JoinedFile.read(entry, layout, named, in_the_file | joins.columns)
            except NoRowsError:
                joins.remarks.append(f"{short_path(entry.path)} has no rows, so nothing was joined from it.")
                continue
            lacking = [column for column in file.by if column != "id" and column not in file.known]
            if not spec.is_another_file:
                for column in lacking:
                    table.require(column, f"{short_path(entry.path)} is joined by it.")
                joins.columns.update(file.columns)
            elif lacking:
                continue
            else:  # Its ids may be the dataset's though its texts are not, so it takes only the columns that it lacks.
                joins.columns.update(file.columns.keys() - in_the_file - set(layout.gold_sources))
            joins.files.append(file)
        return joins

    @property
    def gold_sources(self) -> set[str]:
        """The gold columns that the dataset's file can do without."""
        files = [] if self.layout.spec.is_another_file else self.files
        criteria = {criterion for file in files for criterion, _, _ in file.label_columns}
        return set(self.layout.sources(gold.column for gold in self.layout.golds if gold.name in criteria))

    def add_to(self, rows: Sequence[ItemRow], left_out: Sequence[ItemRow]) -> None:
        """A key may also be that of a row which `where` has `left_out`."""
        is_another_file = self.layout.spec.is_another_file
        for file in self.files:
            by_key = grouped([*rows, *left_out], partial(_key, file))
            matched, unmatched = _matched(file, {key for key in by_key if any(key)})
            columns = self.columns.intersection(file.columns)
            for key, joined in matched.items():
                for row in by_key[key]:
                    row.cells.update({name: joined.cells.get(name, row.cells.get(name, "")) for name in columns})
                    if joined.labels and not is_another_file:
                        row.joined_labels = {**(row.joined_labels or {}), **joined.labels}
            if not is_another_file:
                _refuse_lost_rows(file, unmatched, has_matches=bool(matched))
                self.remarks += [*file.remarks, *_remarks(file, rows, matched, unmatched)]

    def with_texts(self, rows: Sequence[ItemRow]) -> list[ItemRow]:
        """Refuses or leaves out each row that found no question or candidate, as a judge would grade it without."""
        texts = {*self.layout.sources(role for role in ROLES if role != "reference"), *self.layout.preferred}
        for file in self.files:
            brought = texts.intersection(file.columns) - file.known
            lacking = [row for row in rows if not brought <= row.cells.keys()]
            if lacking and (file.entry.unmatched != "skip" or len(lacking) == len(rows)):
                raise lacking[0].place.error(
                    f"{short_path(file.table.path)} has no row with {_described(_key(file, lacking[0]), file)}. "
                    "Add one, or to leave such rows out, give the entry of 'join' unmatched: skip"
                )
            if lacking:
                self.remarks.append(f"Left out {count(len(lacking), 'row')} with no {some(sorted(brought))}.")
                rows = [row for row in rows if brought <= row.cells.keys()]
        return list(rows)


def require_joined_files(spec: DatasetSpec) -> None:
    for entry in spec.join:
        if entry.is_missing:
            raise DataError(
                f"{short_path(entry.path)} is under 'join', and there is no such file. "
                "Save it there, or take it out of 'join' until you have"
            )


def _key(file: JoinedFile, row: ItemRow) -> Key:
    return tuple(key_text([row.id if column == "id" else row.cells.get(column)]) for column in file.by)


def _matched(file: JoinedFile, keys: Set[Key]) -> tuple[dict[Key, JoinedRow], list[JoinedRow]]:
    """What the file says of each of these keys, and its rows that have none of them."""
    rows_with: dict[Key | None, list[JoinedRow]] = {}
    for row in file.rows():
        rows_with.setdefault(next((key for key in row.keys if key in keys), None), []).append(row)
    return {key: _merged(rows, file) for key, rows in rows_with.items() if key}, rows_with.get(None, [])


def _merged(rows: Sequence[JoinedRow], file: JoinedFile) -> JoinedRow:
    """Rows with the same key may repeat each other, or fill each other's blanks."""
    if len(rows) == 1:
        return rows[0]
    merged, first = rows[0]._replace(cells={}, labels={}), dict[str, tuple[object, JoinedRow]]()
    for row in rows:
        values = {name: canonical(cell) for name, cell in row.cells.items()}
        for name, value in (values | {name: label_key(label.cell) for name, label in row.labels.items()}).items():
            earlier_value, earlier = first.setdefault(name, (value, row))
            if value != earlier_value:
                key, place = _described(row.keys[0], file), earlier.place.seen_from(row.place)
                raise row.place.error(
                    f"{key} has another {name} on {place}. "
                    "Keep one of the two, or if it takes more columns to tell the rows apart, list them under 'by'"
                )
        merged.cells.update(row.cells)
        merged.labels.update(row.labels)
    return merged


def _refuse_lost_rows(file: JoinedFile, unmatched: Sequence[JoinedRow], *, has_matches: bool) -> None:
    """A table of texts may have more than the dataset needs. A label that finds no item is somebody's lost work."""
    raters = set(file.layout.gold_sources)
    lost = [row for row in unmatched if row.labels or row.cells.keys() & raters or not has_matches]
    if lost and file.entry.unmatched != "skip":
        others = f", nor that of {count(len(lost) - 1, 'other row')} here" if lost[1:] else ""
        raise lost[0].place.error(
            f"no row of {short_path(file.layout.spec.path)} has {_described(lost[0].keys[0], file)}{others}. "
            "Correct the key, which a spreadsheet may have rewritten as a number or a date. "
            "If the item is gone, delete this row, or give the entry of 'join' unmatched: skip"
        )


def _remarks(
    file: JoinedFile, rows: Sequence[ItemRow], matched: dict[Key, JoinedRow], unmatched: Sequence[JoinedRow]
) -> Iterator[str]:
    name, keys = short_path(file.table.path), [_key(file, row) for row in rows]
    if unmatched:
        place = unmatched[0].place
        some_rows = count(len(unmatched), f"row of {name} matches", f"rows of {name} match")
        yield f"{some_rows} no row of the dataset, such as {place.unit} {place.number}."
    if unused := sum(bool(matched[key].labels) for key in matched.keys() - keys):
        yield f"{name} labels {count(unused, 'row')} that 'where' leaves out."
    without = [row.place for row, key in zip(rows, keys, strict=True) if key not in matched]
    if without and file.columns.keys() - file.known - file.layout.label_sources:
        example = f"{without[0].unit} {without[0].number}"
        yield f"{name} has nothing for {count(len(without), 'row')} of the dataset, such as {example}."


def _described(key: Key, file: JoinedFile) -> str:
    return " and ".join(f"the {name} {excerpt(part)}" for name, part in zip(file.entry.by, key, strict=True))
