"""`kind: replay`: verdicts that were recorded elsewhere."""

import json
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, Literal, Self

from pydantic import PrivateAttr

from judgetests.base.errors import DataError
from judgetests.base.wording import count, excerpt, nearest, short_path, some
from judgetests.data.cells import cell_text, column_key, is_blank, joined_id
from judgetests.data.layout import Layout
from judgetests.data.nested import add_nested_columns
from judgetests.data.reading import read_source
from judgetests.data.reshaping import identified_rows
from judgetests.data.reshaping.selection import selected
from judgetests.data.tables import Table
from judgetests.evidence.replies import Reply, checked_logprobs
from judgetests.judges.base import Judge
from judgetests.judges.keys import Keys
from judgetests.judges.resources import Resources
from judgetests.prompts.requests import Request
from judgetests.suite.replayed import REPLY_COLUMNS, is_the_same_table
from judgetests.suite.tables import TableSpec
from judgetests.tasks.readings import ANCHOR, FLIP
from judgetests.tasks.scale import label_key
from judgetests.tasks.task import KeyProblemError, Task

_OCCASION = ("perturbation", "sample", "side")
_Occasion = tuple[str, str, int, str | None]


class ReplayJudge(TableSpec, Judge):
    read: Literal["logprobs", "verdict", "output"] | None = None
    """The column to read. By default the first of these that the file has."""

    _dataset: Layout | None = PrivateAttr(None)
    """Set where it reads the dataset's own file, whose rows then have their items' ids."""
    _preferences: Layout | None = PrivateAttr(None)
    """Set where the dataset deals chosen and rejected candidates to A and B."""

    recorded = True
    operational = frozenset({"rows"})  # Their hash stands for them.

    def answer(self, requests: Sequence[Request], loaded: Resources) -> Iterator[tuple[int, Reply]]:
        keys = [(r.item_id, r.perturbation, r.sample, r.side) for r in requests]
        if missing := [key for key in keys if key not in self.replies]:
            unflipped = all(key[1] == FLIP for key in missing)
            raise DataError(
                f"{short_path(self.path)} lacks {count(len(missing), 'row')} that the run needs: "
                + some([_describe(key) for key in missing], 3)
                + f". It has {some([_describe(key) for key in self.replies], 2)}."
                + (" To judge one order only, set 'perturbations: []'." if unflipped else "")
            )
        return enumerate(self.replies[key] for key in keys)

    @property
    def verdict_name(self) -> str:
        return super().verdict_name or self.renames.get(self.read or "verdict", "")

    def check(self, task: Task) -> None:
        known = ("id", *_OCCASION, *REPLY_COLUMNS, *self.criteria_fields)
        for name in (name for name in self.columns if name not in known):
            raise KeyProblemError("columns", f"a replay reads no column '{name}'. {nearest(name, known)}")

    def source_of(self, field: str | None) -> str:
        """The column, or the path within one, that a verdict is read from."""
        if (column := self._source[1]) is None:
            return column_key(self.renames.get(field or "", field or ""))
        return column_key(".".join(filter(None, [self.renames.get(column, column), field])))

    def may_hold_gold(self, field: str | None) -> bool:
        """Whether a criterion's column was taken by its name alone, from a file that has other columns too."""
        table, column = self._source
        sources = [
            "id",
            *self.id_columns,
            *_OCCASION,
            *map(self.source_of, self.criteria_fields),
            *self.renames.values(),
        ]
        read = {name for source in map(column_key, sources) for name in (source, source.partition(".")[0])}
        return column is None and field not in self.columns and bool(table.columns - read)

    def beside(self, dataset: Layout) -> Self:
        bound = self.model_copy()
        has_the_same_ids = self.id_columns in ((), dataset.spec.id_columns or ("id",))
        bound._dataset = dataset if is_the_same_table(self, dataset.spec) and has_the_same_ids else None
        bound._preferences = dataset if dataset.preferred else None
        return bound

    def shares_rows_with(self, dataset: TableSpec) -> bool:
        ours, theirs = self.where or {}, dataset.where or {}
        overlaps = (
            {*map(label_key, ours[key])} & {*map(label_key, theirs[key])} for key in ours.keys() & theirs.keys()
        )
        return is_the_same_table(self, dataset) and all(overlaps)

    def has_recorded(self, perturbation: str) -> bool:
        return any(key[1] == perturbation for key in self.replies)

    def key_maker(self) -> Keys[Any]:
        return _Keys(self)

    @cached_property
    def _source(self) -> tuple[Table, str | None]:
        """The table and its column of verdicts, which is None where each criterion has its own."""
        table = self._rows_of(self._dataset) if self._dataset else self._own_rows()
        add_nested_columns(table, map(column_key, self.renames.values()))
        renames = {name: source for name, source in self.renames.items() if name != "id"}
        for source in renames.values():
            table.require(source)
        own = {name: source for name, source in renames.items() if name not in self.criteria_fields}
        for _, cells in table.rows:
            cells.update({name: cells.get(column_key(source)) for name, source in own.items()})
        offered = [name for name in REPLY_COLUMNS if name in table.columns]
        if self.criteria_fields and not self.read and (own != renames or not offered):
            return table, None
        column = self.read or [*(name for name in offered if name in own), *offered, "verdict"][0]
        table.require(column, f"A replay file has one of {', '.join(REPLY_COLUMNS)}.")
        if all(is_blank(cells.get(column)) for _, cells in table.rows):
            raise DataError(
                f"{short_path(self.path)}: no verdicts: the column '{column}' is blank. 'read' picks another."
            )
        return table, column

    def _own_rows(self) -> Table:
        ids = [*map(column_key, self.id_columns or ["id"])]
        where = {self.renames.get(name, name): values for name, values in (self.where or {}).items()}
        table = read_source(self, [*ids, *self.renames.values(), *where, *REPLY_COLUMNS])
        add_nested_columns(table, [*ids, *map(column_key, where)])
        for column in ids:
            table.require(column, "Name the same columns here and in the dataset, as in columns: {id: [FIRST, SECOND]}")
        rows = selected(table, where).rows
        return Table(table.path, [(at, cells | {"id": joined_id([*map(cells.get, ids)])}) for at, cells in rows])

    def _rows_of(self, dataset: Layout) -> Table:
        where = {dataset.source(name): values for name, values in (dataset.spec.where or {}).items()}
        # In a dataset, a column called side or sample is an item's, unless the suite says otherwise.
        named = {name: column_key(self.renames.get(name, name)) for name in _OCCASION}
        occasion = [source for name, source in named.items() if name in self.renames or source in where]
        where = {source: values for source, values in where.items() if source not in occasion}
        where |= {dataset.source(name): values for name, values in (self.where or {}).items()}
        unread = {*_OCCASION, *(set(REPLY_COLUMNS) & set(dataset.shown_sources))} - {*occasion, self.read}
        unread -= set(map(column_key, self.renames.values()))
        rows = [
            (row.place, {name: cell for name, cell in row.cells.items() if name not in unread} | {"id": row.id})
            for row in identified_rows(dataset, where, occasion).rows
        ]
        return Table(self.path, rows)

    @cached_property
    def replies(self) -> dict[_Occasion, Reply]:
        table, column = self._source
        fields = {} if column else {field: self.source_of(field) for field in self.criteria_fields}
        add_nested_columns(table, list(fields.values()))
        for source in fields.values():
            table.require(
                source, "A replay file has a column for each criterion, or an object of them under 'verdict'."
            )
        replies: dict[_Occasion, Reply] = {}
        has_field, blank = bool(self.field or self.criteria_fields), Reply()
        repeats_itself = bool(self._dataset and self._dataset.spec.rater_by)
        for place, cells in table.rows:
            given = {field: cell_text(cells[own]) for field, own in fields.items() if not is_blank(cells.get(own))}
            try:
                key = _key(cells)
                reply = _reply(cells if column else {"verdict": given}, column or "verdict", has_field=has_field)
                reply = self._as_dealt(reply, key)
                if key in replies and not (
                    repeats_itself and (reply == replies[key] or blank in (reply, replies[key]))
                ):
                    raise ValueError(f"a second row for {_describe(key)}. If the file has several judges, give 'where'")
            except ValueError as error:
                raise place.error(str(error)) from None
            if replies.get(key, blank) == blank:
                replies[key] = reply
        return replies

    def _as_dealt(self, reply: Reply, key: _Occasion) -> Reply:
        """A letter that was recorded beside a chosen and a rejected column knows nothing of how they are dealt."""
        item_id, perturbation, _, side = key
        if self._preferences is None or side or reply == Reply():
            return reply
        sides = "AB" if (self._letters_of_the_chosen.get(item_id) == "A") != (perturbation == FLIP) else "BA"
        letters = dict(
            zip((*self._preferences.preferred, "chosen", "rejected", "tie"), (*sides * 2, "tie"), strict=True)
        )
        if (said := column_key(str(reply.verdict))) in letters:
            return Reply(reply.text, verdict=letters[said])
        if self._dataset:
            given = excerpt(reply.verdict or reply.text)
            raise ValueError(f"with 'preference', a verdict is chosen, rejected or tie, not {given}")
        return reply

    @cached_property
    def _letters_of_the_chosen(self) -> dict[str, str]:
        layout = self._preferences
        assert layout
        return {row.id: row.cells[layout.source(layout.golds[0].column)] for row in identified_rows(layout).rows}


class _Keys(Keys[ReplayJudge]):
    def resolved(self) -> dict[str, Any]:
        return {"file": self.judge.content_digest()} if self.judge.replies else {}


def _key(cells: dict[str, Any]) -> _Occasion:
    def text(column: str, default: str) -> str:
        return default if is_blank(cells.get(column)) else cell_text(cells[column])

    if not (item_id := text("id", "")):
        raise ValueError("the id is blank")
    sample = label_key(text("sample", "0"))
    if not isinstance(sample, float) or not sample.is_integer():
        raise ValueError(f"sample '{sample}' is not a whole number")
    return item_id, text("perturbation", ANCHOR).lower(), int(sample), text("side", "").lower() or None


def _reply(cells: dict[str, Any], column: str, *, has_field: bool) -> Reply:
    cell = cells.get(column)
    if is_blank(cell):
        return Reply()
    is_an_object = isinstance(cell, dict) or str(cell).lstrip().startswith("{")
    if column == "output" or (column == "verdict" and has_field and is_an_object):
        return Reply(text=json.dumps(cell, ensure_ascii=False, default=str) if isinstance(cell, dict) else str(cell))
    text = None if is_blank(cells.get("output")) else str(cells["output"])
    if column == "verdict":
        return Reply(text, verdict=cell_text(cell))
    return Reply(text, logprobs=checked_logprobs(json.loads(cell) if isinstance(cell, str) else cell))


def _describe(key: _Occasion) -> str:
    item_id, perturbation, sample, side = key
    return f"'{item_id[:80]}' ({perturbation}, sample {sample}{f', side {side}' if side else ''})"
