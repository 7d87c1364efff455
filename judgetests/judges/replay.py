"""`kind: replay`: verdicts that were recorded elsewhere."""

import json
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, Literal

from pydantic import Field

from judgetests.base.errors import DataError
from judgetests.base.wording import count, short_path, some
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

_COLUMNS = ("logprobs", "verdict", "output")
_Occasion = tuple[str, str, int, str | None]


class ReplayJudge(TableSpec, Judge):
    read: Literal["logprobs", "verdict", "output"] | None = None
    """The column to read. By default the first of these that the file has."""
    columns: dict[Literal["id", "perturbation", "sample", "side", "logprobs", "verdict", "output"], str] = Field(
        default_factory=dict
    )
    """Each of those names, to the file's column if that has another."""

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

    @property
    def verdict_columns(self) -> list[str]:
        """The columns, or paths in them, that verdicts may be read from."""
        column = self.columns.get(self.read or "verdict", self.read or "verdict")
        fields = self.criteria_fields or tuple(filter(None, [self.field]))
        alone = () if self.read or self.columns.keys() & set(_COLUMNS) else self.criteria_fields
        return [column_key(path) for path in (column, *(f"{column}.{field}" for field in fields), *alone)]

    def has_recorded(self, perturbation: str) -> bool:
        return any(key[1] == perturbation for key in self.replies)

    def key_maker(self) -> Keys[Any]:
        return _Keys(self)

    @cached_property
    def replies(self) -> dict[_Occasion, Reply]:
        table = read_source(self, id_column=self.columns.get("id", "id"))
        add_nested_columns(table, [*map(column_key, self.columns.values())])
        for source in self.columns.values():
            table.require(source)
        for _, cells in table.rows:
            cells.update({name: cells.get(column_key(source)) for name, source in self.columns.items()})
        table.require("id")
        offered = [name for name in _COLUMNS if name in table.columns]
        if self.criteria_fields and not (offered or self.read):  # A column for each criterion.
            self._gather_criteria(table)
        column: str = self.read or [*offered, "verdict"][0]
        table.require(column, f"A replay file has one of {', '.join(_COLUMNS)}.")
        if all(is_blank(cells.get(column)) for _, cells in table.rows):
            raise DataError(
                f"{short_path(self.path)}: no verdicts: the column '{column}' is blank. 'read' picks another."
            )
        replies: dict[_Occasion, Reply] = {}
        for number, cells in table.rows:
            try:
                if (key := _key(cells)) in replies:
                    raise ValueError(f"a second row for {_describe(key)}")
                replies[key] = _reply(cells, column, has_field=bool(self.field or self.criteria_fields))
            except ValueError as error:
                raise table.error(number, str(error)) from None
        return replies

    def _gather_criteria(self, table: Table) -> None:
        add_nested_columns(table, [*map(column_key, self.criteria_fields)])
        for field in self.criteria_fields:
            table.require(field, "A replay file has a column for each criterion, or an object of them under 'verdict'.")
        for _, cells in table.rows:
            given = {field: cells.get(column_key(field)) for field in self.criteria_fields}
            cells["verdict"] = {field: cell_text(cell) for field, cell in given.items() if not is_blank(cell)}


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
