"""From a dataset's rows to its items."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from math import nan
from pathlib import Path
from typing import Any

from judgetests.base.errors import DataError
from judgetests.base.wording import count, excerpt, short_path, some
from judgetests.data.cells import cell_text, column_key, id_text, is_blank, parsed, without_nan
from judgetests.data.gold import Gold, GoldReader, Labels, NoGoldError, has_gold
from judgetests.data.items import Item
from judgetests.data.layout import Layout
from judgetests.data.lists import as_list
from judgetests.data.media import Media
from judgetests.data.nested import remove_nested
from judgetests.data.reshaping import Reshaped, item_rows
from judgetests.data.reshaping.rows import ItemRow
from judgetests.suite.dataset_spec import DatasetSpec, GoldColumns
from judgetests.tasks.scale import label_key
from judgetests.tasks.task import Task

BLANK_SLICE = "(blank)"
_OF_RATERS = re.compile("human|annotat|rater|votes|gold|majority", re.I)
"""Beside a nested gold, such a key gives it away."""
_PANDAS_INDEX = re.compile(r"unnamed: \d+(\.\d+)?|__index_level_\d+__")
_MARKS = dict.fromkeys(["true", "yes", "y", "x", 1.0], True) | dict.fromkeys(["false", "no", "n", 0.0], False)


@dataclass(frozen=True)
class Dataset:
    by_criterion: Sequence[tuple[Item, ...]]
    """The items with each gold in turn. They are sorted by id, so that the order of a file's rows changes nothing."""
    remarks: Sequence[str]
    """On rows that were left out or that repeat."""


def load_unlabelled(like: DatasetSpec, path: Path, golds: Sequence[Gold]) -> tuple[Item, ...]:
    """Items laid out like a suite's dataset. They need only the columns that the judge is shown."""
    unneeded: dict[str, Any] = {"cluster": None, "system": None, "slices": ()}
    unneeded |= {"raters": (), "notes": (*like.notes, like.rater_by)} if like.rater_by else {}
    return load_for_criteria(like.for_file(path).model_copy(update=unneeded), golds, labelled=False).by_criterion[0]


def load_dataset(spec: DatasetSpec, task: Task) -> tuple[Item, ...]:
    return load_for_criteria(spec, [Gold(task, GoldColumns(raters=spec.rater_columns))]).by_criterion[0]


def load_for_criteria(
    spec: DatasetSpec, golds: Sequence[Gold], *, labelled: bool = True, cache: Path | None = None
) -> Dataset:
    """`cache` keeps the frames of videos, and the images that a table holds."""
    layout = Layout(spec, [gold.columns for gold in golds], labelled)
    reshaped, readers = item_rows(layout), [GoldReader(gold, layout) for gold in golds]
    for column in layout.sources([*spec.slices, spec.system]):
        _unify_spellings([row.cells for row in reshaped.rows], column)
    maker, found = _ItemMaker(layout, reshaped, Media(spec.frames, cache)), list[tuple[Item, list[Labels]]]()
    kept = list[ItemRow]()
    for row in reshaped.rows:
        try:
            labels = [reader.labels(row) for reader in readers]
        except NoGoldError:
            if spec.unlabelled != "skip":
                raise
        else:
            found.append((maker.item(row), labels))
            kept.append(row)
    if not found:
        raise DataError(f"{short_path(spec.path)}: none of its {count(len(reshaped.rows), 'item')} has gold")
    found.sort(key=lambda pair: pair[0].id)
    columns = tuple(sorted({name for item, _ in found for name in item.fields}))
    replayed = {*map(column_key, spec.replayed)} - {*layout.shown_sources, *layout.renamed}
    incidental = frozenset(name for name in columns if name in replayed or _PANDAS_INDEX.fullmatch(name))
    each = ([(item, labels[n]) for item, labels in found] for n in range(len(golds)))
    by_criterion = [_labelled(own, columns, incidental) for own in each]
    return Dataset(by_criterion, _remarks(reshaped, kept))


def item_ids(spec: DatasetSpec, golds: Sequence[GoldColumns]) -> set[str]:
    """Without reading a label's meaning or an image."""
    layout = Layout(spec, golds)
    return {row.id for row in item_rows(layout).rows if all(has_gold(row, gold, layout) for gold in golds)}


def _labelled(
    items: Sequence[tuple[Item, Labels]], columns: tuple[str, ...], incidental: frozenset[str]
) -> tuple[Item, ...]:
    raters = sorted({rater for _, labels in items for rater in labels.ratings})
    return tuple(
        replace(
            item,
            columns=columns,
            incidental=incidental,
            gold=gold,
            ratings=tuple([ratings.get(rater, nan) for rater in raters]),
        )
        for item, (gold, ratings) in items
    )


def _remarks(reshaped: Reshaped, kept: Sequence[ItemRow]) -> list[str]:
    remarks = []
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


@dataclass(frozen=True)
class _ItemMaker:
    layout: Layout
    reshaped: Reshaped
    media: Media

    def item(self, row: ItemRow) -> Item:
        spec, cells = self.layout.spec, without_nan(row.cells)
        for path in self.reshaped.hidden.intersection(self.reshaped.nested):
            remove_nested(cells, path, with_siblings=_OF_RATERS if path in self.layout.gold_sources else None)
        named = cells | {name: cells.get(source) for name, source in self.layout.renamed.items()}
        # As it is written, which is what baselines have hashed.
        named["id"] = row.id if is_blank(named.get("id")) else cell_text(named["id"])
        try:
            return Item(
                id=row.id,
                gold=nan,
                cluster=id_text(_filled(named, spec.cluster)) if spec.cluster else row.copy_of or row.id,
                slices={name: _slice(named.get(column_key(name))) for name in spec.slices},
                must_pass=any(self._is_marked(own) for own in (row, *(row.by_rater or {}).values())),
                system=cell_text(_filled(named, spec.system)) if spec.system else None,
                fields=self._fields(named, row.place.path.parent),
                place=None if self.reshaped.has_ids else row.place,
                notes={name: named.get(column_key(name)) for name in spec.notes},
            )
        except DataError as error:
            raise row.place.error(f"item '{row.id[:80]}': {error}") from None

    def _is_marked(self, row: ItemRow) -> bool:
        if not (column := self.layout.spec.must_pass) or is_blank(cell := row.cells.get(self.layout.source(column))):
            return False
        if (marked := _MARKS.get(label_key(cell))) is None:
            raise DataError(f"{column} is {excerpt(cell)}, and must be true, false, yes, no, 1, 0, x or blank")
        return marked

    def _fields(self, row: Mapping[str, Any], folder: Path) -> dict[str, Any]:
        spec, targets = self.layout.spec, self.layout.targets
        fields = {name: cell for name, cell in row.items() if name not in self.reshaped.hidden}
        for name, separator in {name: by for column, by in spec.lists.items() for name in targets(column)}.items():
            fields[name] = as_list(fields.get(name), separator)
        pictured = (column.partition(".") for column in spec.images)
        for name, part in dict.fromkeys((name, part) for column, _, part in pictured for name in targets(column)):
            if not part:
                fields[name] = self.media.frames(fields.get(name), folder, name)
            elif isinstance(holder := parsed(fields.get(name)), dict):
                fields[name] = holder | {part: self.media.frames(holder.get(part), folder, f"{name}.{part}")}
            else:
                raise DataError(f"{name} is not an object, so it has no image '{part}'. Map it under 'columns'.")
        return fields


def _filled(row: Mapping[str, Any], column: str) -> object:
    if is_blank(cell := row.get(column_key(column))):
        raise DataError(f"{column} is blank")
    return cell


def _slice(cell: object) -> str:
    return BLANK_SLICE if is_blank(cell) else cell_text(cell)
