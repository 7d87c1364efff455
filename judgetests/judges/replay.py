"""`kind: replay`: verdicts that were recorded elsewhere."""

import json
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, Literal

from pydantic import Field

from judgetests.base.errors import DataError
from judgetests.base.wording import count, nearest, short_path, some
from judgetests.data.nested import add_nested_columns
from judgetests.data.tables import Table, cell_text, column_key, is_blank, read_source
from judgetests.evidence.replies import Reply, checked_logprobs
from judgetests.judges.base import Judge
from judgetests.judges.keys import Keys
from judgetests.judges.resources import Resources
from judgetests.prompts.requests import Request
from judgetests.suite.tables import TableSpec
from judgetests.tasks.readings import ANCHOR, FLIP
from judgetests.tasks.scale import label_key
from judgetests.tasks.task import KeyProblemError, Task

_COLUMNS = ("logprobs", "verdict", "output")
_Occasion = tuple[str, str, int, str | None]


class ReplayJudge(TableSpec, Judge):
    read: Literal["logprobs", "verdict", "output"] | None = None
    """The column to read. By default the first of these that the file has."""
    columns: dict[str, str] = Field(default_factory=dict)
    """Each column that a replay reads, or a criterion's field, to the file's column if that has another name."""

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
        return super().verdict_name or self.columns.get(self.read or "verdict", "")

    def check(self, task: Task) -> None:
        known = ("id", "perturbation", "sample", "side", *_COLUMNS, *self.criteria_fields)
        for name in (name for name in self.columns if name not in known):
            raise KeyProblemError("columns", f"a replay reads no column '{name}'. {nearest(name, known)}")

    def source_of(self, field: str | None) -> str:
        """The column, or the path within one, that a verdict is read from."""
        if (column := self._source[1]) is None:
            return column_key(self.columns.get(field or "", field or ""))
        return column_key(".".join(filter(None, [self.columns.get(column, column), field])))

    def may_hold_gold(self, field: str | None) -> bool:
        """Whether a criterion's column was taken by its name alone, from a file that has other columns too."""
        table, column = self._source
        sources = [
            "id",
            "perturbation",
            "sample",
            "side",
            *map(self.source_of, self.criteria_fields),
            *self.columns.values(),
        ]
        read = {name for source in map(column_key, sources) for name in (source, source.partition(".")[0])}
        return column is None and field not in self.columns and bool(table.columns - read)

    def has_recorded(self, perturbation: str) -> bool:
        return any(key[1] == perturbation for key in self.replies)

    def key_maker(self) -> Keys[Any]:
        return _Keys(self)

    @cached_property
    def _source(self) -> tuple[Table, str | None]:
        """The table and its column of verdicts, which is None where each criterion has its own."""
        table = read_source(self, id_column=self.columns.get("id", "id"))
        add_nested_columns(table, [*map(column_key, self.columns.values())])
        for source in self.columns.values():
            table.require(source)
        own = {name: source for name, source in self.columns.items() if name not in self.criteria_fields}
        for _, cells in table.rows:
            cells.update({name: cells.get(column_key(source)) for name, source in own.items()})
        table.require("id")
        offered = [name for name in _COLUMNS if name in table.columns]
        if self.criteria_fields and not self.read and (own != self.columns or not offered):
            return table, None
        column = self.read or [*offered, "verdict"][0]
        table.require(column, f"A replay file has one of {', '.join(_COLUMNS)}.")
        if all(is_blank(cells.get(column)) for _, cells in table.rows):
            raise DataError(
                f"{short_path(self.path)}: no verdicts: the column '{column}' is blank. 'read' picks another."
            )
        return table, column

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
        for number, cells in table.rows:
            try:
                if (key := _key(cells)) in replies:
                    raise ValueError(f"a second row for {_describe(key)}")
                if column is None:
                    given = {
                        field: cell_text(cells[own]) for field, own in fields.items() if not is_blank(cells.get(own))
                    }
                    cells = {"verdict": given}
                replies[key] = _reply(cells, column or "verdict", has_field=bool(self.field or self.criteria_fields))
            except ValueError as error:
                raise table.error(number, str(error)) from None
        return replies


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
    return f"'{item_id}' ({perturbation}, sample {sample}{f', side {side}' if side else ''})"
