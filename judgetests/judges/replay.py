"""`kind: replay`: verdicts that were recorded elsewhere."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, Literal, NamedTuple, Self

from pydantic import PrivateAttr

from judgetests.base.errors import DataError
from judgetests.base.wording import count, excerpt, nearest, short_path, some
from judgetests.data.cells import canonical, cell_text, column_key, is_blank, once_for_each_value
from judgetests.data.formats import read_source
from judgetests.data.layout import Layout
from judgetests.data.nested import add_nested_columns
from judgetests.data.reshaping import identified_rows
from judgetests.data.reshaping.ids import ROW_NUMBERS
from judgetests.data.reshaping.selection import selected
from judgetests.data.tables import Cells, Table
from judgetests.evidence.replies import Reply
from judgetests.judges.base import Judge
from judgetests.judges.keys import Keys
from judgetests.judges.probabilities import logprobs_in
from judgetests.suite.criterion import Criterion
from judgetests.suite.replay_columns import PROBABILITIES, REPLY_COLUMNS, is_the_same_table
from judgetests.suite.tables import TableSpec
from judgetests.tasks.reading_names import ANCHOR, FLIP
from judgetests.tasks.scale import label_key
from judgetests.tasks.task import KeyProblemError, Task

_OCCASION_COLUMNS = ("perturbation", "sample", "side")
Occasion = tuple[str, str, int, str | None]
"""An item's id, the perturbation, the sample and the side."""
_BLANK = Reply()


class _Recording(NamedTuple):
    """The contents of a replay's file."""

    replies: dict[Occasion, Reply]
    column: str | None
    """The column of verdicts, or None if each criterion has its own."""
    columns: set[str]
    perturbations: set[str]


class ReplayJudge(TableSpec, Judge):
    read: Literal["logprobs", "verdict", "output", "probabilities"] | None = None
    """The column to read. By default the first of these that the file has."""
    swapped_back: bool = False
    """Whether a verdict on a flipped pair names the candidates as they were before the flip."""

    _labels: Mapping[str, float] = PrivateAttr({})
    """What the judge may write, in the order of a list of its probabilities."""
    _dataset: Layout | None = PrivateAttr(None)
    """The dataset's layout, if the replay reads the dataset's file. Its rows then have their items' ids."""
    _preferences: Layout | None = PrivateAttr(None)
    """The dataset's layout, if the dataset deals chosen and rejected candidates to A and B."""

    is_replay = True
    operational = frozenset({"rows"})  # Their hash stands for them.

    def replies_on(self, occasions: Sequence[Occasion]) -> list[Reply]:
        """The recorded reply for each occasion. It raises if the file lacks one."""
        try:
            return list(map(self.replies.__getitem__, occasions))
        except KeyError:
            missing = [key for key in occasions if key not in self.replies]
            unflipped = all(key[1] == FLIP for key in missing)
            raise DataError(
                f"{short_path(self.path)} lacks {count(len(missing), 'row')} that the run needs: "
                + some([_describe(key) for key in missing], 3)
                + f". It has {some([_describe(key) for key in self.replies], 2)}."
                + (" To judge one order only, set 'perturbations: []'." if unflipped else "")
            ) from None

    @property
    def verdict_name(self) -> str:
        return super().verdict_name or self.renames.get(self.read or "verdict", "")

    def check(self, task: Task) -> None:
        known = ("id", *_OCCASION_COLUMNS, *REPLY_COLUMNS, PROBABILITIES, FLIP, *self.criteria_fields)
        for name in (name for name in self.columns if name not in known):
            raise KeyProblemError("columns", f"a replay reads no column '{name}'. {nearest(name, known)}")
        if FLIP in self.columns and task.reordering != FLIP:
            raise KeyProblemError("columns", f"only a choice between two candidates has a {FLIP}")
        if self.swapped_back and (task.reordering != FLIP or self.field or self.criteria_fields):
            raise KeyProblemError("swapped_back", "this is for a column that holds just the choice of a candidate")

    def source_of(self, field: str | None) -> str:
        """The column, or the path within one, that a verdict is read from."""
        return self._source_in(self._recording.column, field)

    def _source_in(self, column: str | None, field: str | None) -> str:
        if column is None:
            return column_key(self.renames.get(field or "", field or ""))
        return column_key(".".join(filter(None, [self.renames.get(column, column), field])))

    def may_hold_gold(self, field: str | None) -> bool:
        """Whether a criterion's column was taken by its name alone, from a file that has other columns too."""
        _, column, columns, _ = self._recording
        sources = [
            "id",
            *self.id_columns,
            *_OCCASION_COLUMNS,
            *map(self.source_of, self.criteria_fields),
            *self.renames.values(),
        ]
        read = {name for source in map(column_key, sources) for name in (source, source.partition(".")[0])}
        return column is None and field not in self.columns and bool(columns - read)

    def beside(self, dataset: Layout, criterion: Criterion) -> Self:
        """A copy of the judge that knows the layout of the dataset whose verdicts it replays."""
        bound = self.model_copy()
        has_the_same_ids = self.id_columns in ((), dataset.spec.id_columns or ("id",))
        bound._dataset = dataset if is_the_same_table(self, dataset.spec) and has_the_same_ids else None
        bound._preferences = dataset if dataset.preferred else None
        labels, task = criterion.labels, criterion.judge_task
        order = task.listed(labels) if task.candidates and not self.labels else labels
        bound._labels = {label: labels[label] for label in order}
        return bound

    def shares_rows_with(self, dataset: TableSpec) -> bool:
        ours, theirs = self.where or {}, dataset.where or {}
        overlaps = (
            {*map(label_key, ours[key])} & {*map(label_key, theirs[key])} for key in ours.keys() & theirs.keys()
        )
        return is_the_same_table(self, dataset) and all(overlaps)

    def has_recorded(self, perturbation: str) -> bool:
        return perturbation in self._recording.perturbations

    def key_maker(self) -> Keys[Any]:
        return _Keys(self)

    @property
    def replies(self) -> dict[Occasion, Reply]:
        return self._recording.replies

    def _source(self) -> tuple[Table, str | None]:
        """The table and its column of verdicts, which is None where each criterion has its own."""
        table = self._dataset_rows(self._dataset) if self._dataset else self._replay_file_rows()
        add_nested_columns(table, map(column_key, self.renames.values()))
        renames = {name: source for name, source in self.renames.items() if name != "id"}
        for source in renames.values():
            table.require(source)
        shared_renames = {name: source for name, source in renames.items() if name not in self.criteria_fields}
        for _, cells in table.rows if shared_renames else ():
            cells.update({name: cells.get(column_key(source)) for name, source in shared_renames.items()})
        offered = sorted(table.columns.intersection(REPLY_COLUMNS), key=REPLY_COLUMNS.index)
        if self.criteria_fields and not self.read and (shared_renames != renames or not offered):
            if FLIP in renames:
                raise DataError(f"{short_path(self.path)}: with {FLIP}, each order's criteria are one object or reply")
            return table, None
        if PROBABILITIES in renames or (not self._dataset and table.has(PROBABILITIES)):
            offered.append(PROBABILITIES)
        column = self.read or [*(name for name in offered if name in shared_renames), *offered, "verdict"][0]
        table.require(column, f"A replay has one of {', '.join(REPLY_COLUMNS)}, or names its '{PROBABILITIES}'.")
        if all(is_blank(cells.get(column)) for _, cells in table.rows):
            raise DataError(
                f"{short_path(self.path)}: no verdicts: the column '{column}' is blank. 'read' picks another."
            )
        return _with_flipped_rows(table, column) if FLIP in renames else table, column

    def _replay_file_rows(self) -> Table:
        """The rows of a replay file that has its own ids."""
        ids = [*map(column_key, self.id_columns or ["id"])]
        where = {self.renames.get(name, name): values for name, values in (self.where or {}).items()}
        table = read_source(self, [*ids, *self.renames.values(), *where, *REPLY_COLUMNS, PROBABILITIES])
        add_nested_columns(table, [*ids, *map(column_key, where)])
        for column in ids:
            table.require(column, "Name the same columns here and in the dataset, as in columns: {id: [FIRST, SECOND]}")
        table = selected(table, where)
        for (_, cells), key in zip(table.rows, table.ids(ids), strict=True):
            cells["id"] = key
        return table

    def _dataset_rows(self, dataset: Layout) -> Table:
        """The rows of the dataset's file, each under its item's id."""
        where = {dataset.source(name): values for name, values in (dataset.spec.where or {}).items()}
        # In a dataset, a column called side or sample is an item's, unless the suite says otherwise.
        named = {name: column_key(self.renames.get(name, name)) for name in _OCCASION_COLUMNS}
        occasion = [source for name, source in named.items() if name in self.renames or source in where]
        where = {source: values for source, values in where.items() if source not in occasion}
        where |= {dataset.source(name): values for name, values in (self.where or {}).items()}
        unread = {*_OCCASION_COLUMNS, *(set(REPLY_COLUMNS) & set(dataset.shown_sources))} - {*occasion, self.read}
        unread -= set(map(column_key, self.renames.values()))
        found = identified_rows(replace(dataset, labelled=False), where, occasion)  # New outputs may have no gold.
        unread |= found.joined  # The hash of the replay's file stands for its verdicts.
        rows = [
            (row.place, {name: cell for name, cell in row.cells.items() if name not in unread} | {"id": row.id})
            for row in found.rows
        ]
        return Table(self.path, rows)

    @cached_property
    def _recording(self) -> _Recording:
        table, column = self._source()
        fields = {} if column else {field: self._source_in(None, field) for field in self.criteria_fields}
        add_nested_columns(table, list(fields.values()))
        for source in fields.values():
            table.require(
                source, "A replay file has a column for each criterion, or an object of them under 'verdict'."
            )
        replies = self._replies_in(table, column, fields)
        return _Recording(replies, column, table.columns, {key[1] for key in replies})

    def _replies_in(self, table: Table, column: str | None, fields: Mapping[str, str]) -> dict[Occasion, Reply]:
        """The table's replies by their occasion.

        Rows that say the same share one reply, which is then parsed only once.
        """
        replies, first_rows = dict[Occasion, Reply](), dict[Occasion, Cells]()
        reply_from_cells = once_for_each_value(
            partial(_reply_from_cells, column or "verdict", bool(self.field or self.criteria_fields), [*self._labels])
        )
        parse_occasion, is_dealt = once_for_each_value(_parse_occasion), self._preferences is not None
        has_a_row_per_rater = bool(self._dataset and self._dataset.spec.rater_by)
        for place, cells in table.rows:
            try:
                if not cells["id"]:
                    raise ValueError("the id is blank")
                key = cells["id"], *parse_occasion(cells.get("perturbation"), cells.get("sample"), cells.get("side"))
                if column:
                    reply = reply_from_cells(cells.get(column), cells.get("output"))
                else:
                    reply = reply_from_cells(_criteria_as_json(cells, fields), None)
                dealt = self._as_dealt(reply, key) if is_dealt else reply
                reply = self._as_shown(reply) if self.swapped_back and key[1] == FLIP and dealt is reply else dealt
                if first_rows.setdefault(key, cells) is not cells and not (
                    _is_a_repeat(cells, first_rows[key])
                    or (has_a_row_per_rater and (reply == replies[key] or _BLANK in (reply, replies[key])))
                ):
                    raise ValueError(f"a second row for {_describe(key)}. If the file has several judges, give 'where'")
            except ValueError as error:
                raise place.error(str(error)) from None
            if key not in replies or replies[key] == _BLANK:
                replies[key] = reply
        return replies

    def _as_shown(self, reply: Reply) -> Reply:
        """Turns a verdict that was swapped back into the one that the judge gave on the flipped pair."""
        if reply == _BLANK:
            return reply
        if reply.verdict is None:
            raise ValueError("with 'swapped_back', the column to read is 'verdict'")
        said = {label_key(label): value for label, value in self._labels.items()}.get(label_key(reply.verdict))
        opposite = next((label for label, value in self._labels.items() if -value == said), None)
        if opposite is None:
            return replace(reply, problem="it is none of the labels, so its side cannot be told")
        return replace(reply, verdict=opposite)

    def _as_dealt(self, reply: Reply, key: Occasion) -> Reply:
        """Turns a verdict of chosen or rejected into the letter that the dataset dealt to that candidate."""
        item_id, perturbation, _, side = key
        if self._preferences is None or side or reply == _BLANK:
            return reply
        sides = "AB" if (self._letters_of_the_chosen.get(item_id) == "A") != (perturbation == FLIP) else "BA"
        letters = dict(
            zip((*self._preferences.preferred, "chosen", "rejected", "tie"), (*sides * 2, "tie"), strict=True)
        )
        said = column_key(str(reply.verdict))
        if said in letters:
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


def _with_flipped_rows(table: Table, column: str) -> Table:
    """Gives the verdict on each flipped pair a row of its own."""
    flipped = [
        (place, cells | {"perturbation": FLIP, "output": None, column: cells[FLIP]})
        for place, cells in table.rows
        if is_blank(cells.get("perturbation")) or column_key(str(cells["perturbation"])) == ANCHOR
    ]
    return replace(table, rows=[*table.rows, *flipped])


def _is_a_repeat(cells: Cells, earlier: Cells) -> bool:
    """Whether two rows differ in no more than their row numbers, as when a job that was resumed wrote one twice."""
    names = (name for name in {*cells, *earlier} if not ROW_NUMBERS.fullmatch(name))
    return all(canonical(cells.get(name)) == canonical(earlier.get(name)) for name in names)


def _parse_occasion(perturbation: object, sample: object, side: object) -> tuple[str, int, str | None]:
    """The perturbation, sample and side that a row's cells name."""

    def text(cell: object, default: str) -> str:
        return default if is_blank(cell) else cell_text(cell)

    number = label_key(text(sample, "0"))
    if not isinstance(number, float) or not number.is_integer():
        raise ValueError(f"sample '{number}' is not a whole number")
    return text(perturbation, ANCHOR).lower(), int(number), text(side, "").lower() or None


def _criteria_as_json(cells: Cells, fields: Mapping[str, str]) -> str:
    given = {field: cell_text(cells[column]) for field, column in fields.items() if not is_blank(cells.get(column))}
    return json.dumps(given, ensure_ascii=False)


def _reply_from_cells(column: str, has_field: bool, labels: Sequence[str], cell: Any, output: object) -> Reply:
    if is_blank(cell):
        return _BLANK
    is_an_object = has_field and (isinstance(cell, dict) or str(cell).lstrip().startswith("{"))
    if column == "output" or (column == "verdict" and is_an_object):
        return Reply(text=json.dumps(cell, ensure_ascii=False, default=str) if isinstance(cell, dict) else str(cell))
    text = None if is_blank(output) else str(output)
    if column == "verdict":
        return Reply(text, verdict=cell_text(cell))
    return Reply(text, logprobs=logprobs_in(cell, labels, are_logarithms=column == "logprobs"))


def _describe(key: Occasion) -> str:
    item_id, perturbation, sample, side = key
    return f"'{item_id[:80]}' ({perturbation}, sample {sample}{f', side {side}' if side else ''})"
