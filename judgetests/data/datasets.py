"""From a dataset's rows to its items."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import nan
from operator import attrgetter
from pathlib import Path
from typing import Any, Literal

from judgetests.base.errors import DataError
from judgetests.base.wording import count, excerpt, short_path, some
from judgetests.data.cells import cell_text, column_key, id_text, is_blank, parsed, without_nan
from judgetests.data.formats import read_source
from judgetests.data.gold import NO_LABELS, Gold, GoldReader, Labels, NoGoldError
from judgetests.data.items import Item
from judgetests.data.layout import Layout
from judgetests.data.lists import as_list
from judgetests.data.media import Media
from judgetests.data.nested import add_nested_columns, remove_nested, without_paths
from judgetests.data.reshaping import Reshaped, item_rows
from judgetests.data.sealing import require_both_parts, sealing_test
from judgetests.data.tables import ItemRow, RowPlace
from judgetests.data.windows import read_window
from judgetests.suite.dataset_spec import DatasetSpec, GoldColumns
from judgetests.tasks.scale import label_key
from judgetests.tasks.task import Task

BLANK_SLICE = "(blank)"
_NONE: Mapping[str, Any] = {}
_PANDAS_INDEX = re.compile(r"unnamed: \d+(\.\d+)?|__index_level_\d+__")
_MARKS = dict.fromkeys(["true", "yes", "y", "x", 1.0], True) | dict.fromkeys(["false", "no", "n", 0.0], False)


@dataclass(frozen=True)
class Dataset:
    by_criterion: Sequence[tuple[Item, ...]]
    """The items with each gold in turn. They are sorted by id, so that the order of a file's rows changes nothing."""
    remarks: Sequence[str]
    """Sentences on what was assumed about the file, and on rows that were left out or that repeat."""


def unlabelled_file(like: DatasetSpec, path: Path) -> DatasetSpec:
    """Describes a file that is laid out like a suite's dataset. It needs only the columns that the judge is shown."""
    return _without_rater_rows(like.for_file(path)).model_copy(update={"cluster": None, "system": None, "slices": ()})


def new_outputs_file(like: DatasetSpec, path: Path) -> DatasetSpec:
    """Describes a file that is laid out like a suite's dataset, with its clusters. It need not name the raters."""
    file = like.for_file(path).model_copy(update={"system": None, "slices": ()})
    if not file.rater_by:
        return file
    table, column = read_source(file, ()), Layout(file, ()).source(file.rater_by)
    add_nested_columns(table, [column])
    return _without_rater_rows(file) if all(is_blank(cells.get(column)) for _, cells in table.rows) else file


def _without_rater_rows(spec: DatasetSpec) -> DatasetSpec:
    return spec.model_copy(update={"raters": (), "notes": (*spec.notes, spec.rater_by)}) if spec.rater_by else spec


def load_dataset(spec: DatasetSpec, task: Task) -> tuple[Item, ...]:
    missing = spec.missing_labels([*spec.gold_values, *task.scale.names])
    return load_for_criteria(spec, [Gold(task, GoldColumns("gold", spec.rater_columns, missing))]).by_criterion[0]


def load_for_criteria(
    spec: DatasetSpec,
    golds: Sequence[Gold],
    *,
    labelling: Literal["needed", "optional", "unread"] = "needed",
    cache: Path | None = None,
) -> Dataset:
    """Gold that is not needed is NaN where it is missing. `cache` keeps videos' frames, and a table's images."""
    layout = Layout(spec, [gold.columns for gold in golds], labelled=labelling == "needed")
    read = {"needed": GoldReader.labels, "optional": GoldReader.labels_if_any}.get(labelling)
    reshaped, readers = item_rows(layout), [GoldReader(gold, layout) for gold in golds]
    for column in layout.sources([*spec.slices, spec.system]):
        _unify_spellings([row.cells for row in reshaped.rows], column)
    kept, labels = list[ItemRow](), list[Sequence[Labels]]()
    for row in reshaped.rows:
        try:
            labels.append([read(reader, row) if read else NO_LABELS for reader in readers])
        except NoGoldError:
            if spec.unlabelled != "skip":
                raise
        else:
            kept.append(row)
    if not kept:
        raise DataError(f"{short_path(spec.path)}: none of its {count(len(reshaped.rows), 'item')} has gold")
    maker = _ItemMaker(layout, reshaped, Media(spec, cache))
    if spec.window:
        with maker.media.looking_ahead():
            for row in kept:
                maker.draft(row, ())
    drafts = sorted(map(maker.draft, kept, labels), key=attrgetter("id"))
    require_both_parts(
        layout, [draft.is_sealed for draft in drafts], has_unlabelled_rows=len(kept) < len(reshaped.rows)
    )
    columns = tuple(sorted(set[str]().union(*map(attrgetter("fields"), drafts))))
    replayed = {*map(column_key, spec.replayed)} - {*layout.shown_sources, *layout.renamed}
    incidental = frozenset(name for name in columns if name in replayed or _PANDAS_INDEX.fullmatch(name))
    by_criterion = [_items(drafts, criterion, columns, incidental) for criterion in range(len(golds))]
    on_labels = [remark for reader in readers if read for remark in reader.remarks()]
    return Dataset(by_criterion, [*_remarks(reshaped, kept), *on_labels, *_remarks_on_splits(readers, spec)])


@dataclass(slots=True)
class _Draft:
    """What one row says of its item. The rest depends on the other rows, and on the criterion."""

    id: str
    labels: Sequence[Labels]
    cluster: str
    slices: Mapping[str, str]
    must_pass: bool
    system: str | None
    fields: Mapping[str, Any]
    place: RowPlace | None
    notes: Mapping[str, Any]
    is_sealed: bool
    saved_labels: Mapping[str, str] | None


def _items(
    drafts: Sequence[_Draft], criterion: int, columns: tuple[str, ...], incidental: frozenset[str]
) -> tuple[Item, ...]:
    labels = [draft.labels[criterion] for draft in drafts]
    raters = sorted({rater for _, ratings in labels for rater in ratings})
    return tuple(
        Item(
            draft.id,
            draft.fields,
            gold,
            draft.cluster,
            draft.slices,
            tuple([ratings.get(rater, nan) for rater in raters]) if raters else (),
            draft.must_pass,
            draft.system,
            draft.notes,
            columns,
            incidental,
            draft.place,
            draft.is_sealed,
            draft.saved_labels,
        )
        for draft, (gold, ratings) in zip(drafts, labels, strict=True)
    )


def _remarks_on_splits(readers: Sequence[GoldReader], spec: DatasetSpec) -> list[str]:
    split = set[str]().union(*(reader.evenly_split for reader in readers))
    if not split:
        return []
    if spec.even_split == "draw":
        effect = "Their gold is drawn from the leading labels. The alt-test does not read it, but other metrics do."
    else:
        effect = "Leaving them out raises the raters' agreement and biases the alt-test. even_split: draw keeps them."
    return [f"The raters are evenly split on {count(len(split), 'item')}. {effect}"]


def _remarks(reshaped: Reshaped, kept: Sequence[ItemRow]) -> list[str]:
    remarks = list(reshaped.remarks)
    if withheld := sorted(reshaped.withheld):
        remarks.append(f"No judge sees these columns, which belong to one rater or one side: {some(withheld)}.")
    if skipped := len(reshaped.rows) - len(kept):
        remarks.append(f"Left out {count(skipped, 'unlabelled item')} of {skipped + len(kept):,}, for want of gold.")
    if copies := [row for row in kept if row.copy_of]:
        remarks.append(
            f"{count(len(copies), 'row has', 'rows have')} the same content as another, such as "
            f"{copies[0].place.unit} {copies[0].place.number}. They count as items, though not as independent ones."
        )
    return remarks


def _unify_spellings(rows: list[dict[str, Any]], column: str) -> None:
    """`Merge` and `merge` are one slice, under the spelling that most rows use."""
    texts = [row for row in rows if isinstance(row.get(column), str)]
    uses = Counter(row[column] for row in texts)
    usual = {column_key(text): text for text in sorted(uses, key=lambda text: (uses[text], text))}
    for row in texts:
        row[column] = usual[column_key(row[column])]


class _ItemMaker:
    """Makes a draft from each row. What all rows share is worked out once."""

    def __init__(self, layout: Layout, reshaped: Reshaped, media: Media) -> None:
        self.layout, self.reshaped, self.media, spec = layout, reshaped, media, layout.spec
        self._cluster, self._system, self._has_marks = spec.cluster, spec.system, bool(spec.must_pass)
        self._is_sealed = sealing_test(layout)
        self._gold_sources = {gold.name: layout.source(gold.column) for gold in layout.golds}
        hidden_paths = reshaped.hidden.intersection(reshaped.nested)
        self._moved_paths = hidden_paths.intersection(layout.shown_sources)
        """The judge sees the values at these paths under other names."""
        self._secret_paths = hidden_paths - self._moved_paths
        self._slices = {name: column_key(name) for name in spec.slices}
        self._notes = {name: column_key(name) for name in spec.notes}
        self._separators = {name: by for column, by in spec.lists.items() for name in layout.targets(column)}
        pictured = (column.partition(".") for column in spec.images)
        self._pictured = {
            f"{name}{dot}{part}": (name, part) for column, dot, part in pictured for name in layout.targets(column)
        }

    def draft(self, row: ItemRow, labels: Sequence[Labels]) -> _Draft:
        cells = (
            without_paths(row.cells, self._secret_paths, self.layout.gold_sources) if self._secret_paths else row.cells
        )
        named = {name: cell if type(cell) is str else without_nan(cell) for name, cell in cells.items()}
        for path in self._moved_paths:
            remove_nested(named, path)
        if row.joined_labels:  # For a slice by gold.
            named |= {self._gold_sources[name]: label.cell for name, label in row.joined_labels.items()}
        if renamed := self.layout.renamed:
            named |= {name: named.get(source) for name, source in renamed.items()}
        # As it is written, which is what baselines have hashed.
        named["id"] = row.id if is_blank(named.get("id")) else cell_text(named["id"])
        try:
            cluster = id_text(_filled(named, self._cluster)) if self._cluster else row.copy_of or row.id
            return _Draft(
                row.id,
                labels,
                cluster,
                {name: _slice(named.get(key)) for name, key in self._slices.items()} if self._slices else _NONE,
                self._has_marks and any(map(self._is_marked, (row, *(row.by_rater or {}).values()))),
                cell_text(_filled(named, self._system)) if self._system else None,
                self._fields(named, row.place),
                None if self.reshaped.has_ids else row.place,
                {name: named.get(key) for name, key in self._notes.items()} if self._notes else _NONE,
                self._is_sealed(row, cluster),
                row.saved_labels,
            )
        except DataError as error:
            raise row.place.error(f"item '{row.id[:80]}': {error}") from None

    def _is_marked(self, row: ItemRow) -> bool:
        column = self.layout.spec.must_pass
        cell = row.cells.get(self.layout.source(column)) if column else None
        if is_blank(cell):
            return False
        marked = _MARKS.get(label_key(cell))
        if marked is None:
            raise DataError(f"{column} is {excerpt(cell)}, and must be true, false, yes, no, 1, 0, x or blank")
        return marked

    def _fields(self, row: Mapping[str, Any], place: RowPlace) -> dict[str, Any]:
        hidden = self.reshaped.hidden
        fields = {name: cell for name, cell in row.items() if name not in hidden}
        for name, separator in self._separators.items():
            fields[name] = as_list(fields.get(name), separator)
        return fields | self._pictures(fields, row, place) if self._pictured else fields

    def _pictures(self, fields: Mapping[str, Any], row: Mapping[str, Any], place: RowPlace) -> dict[str, Any]:
        """The fields that hold images, with the pictures in place of their paths."""
        holders = {name: parsed(fields.get(name)) for name, part in self._pictured.values() if part}
        for name, part in self._pictured.values():
            if part and not isinstance(holders[name], dict):
                raise DataError(f"{name} is not an object, so it has no image '{part}'. Map it under 'columns'.")
        cells = {
            path: holders[name].get(part) if part else fields.get(name) for path, (name, part) in self._pictured.items()
        }
        window = read_window(row, self.layout.spec.window) if self.layout.spec.window else None
        for path, pictures in self.media.pictures(cells, place.path, window).items():
            name, part = self._pictured[path]
            holders[name] = holders[name] | {part: pictures} if part else pictures
        return holders


def _filled(row: Mapping[str, Any], column: str) -> object:
    cell = row.get(column_key(column))
    if is_blank(cell):
        raise DataError(f"{column} is blank")
    return cell


def _slice(cell: object) -> str:
    return BLANK_SLICE if is_blank(cell) else cell_text(cell)
