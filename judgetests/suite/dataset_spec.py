"""What a suite can say of a dataset."""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import Field, PlainValidator, PrivateAttr, ValidationError, WrapValidator, model_validator

from judgetests.base.text_files import suffix_of
from judgetests.suite.fields import GoldValues, Label, Name, OneOrMore, Spec, SuitePath, problem_at
from judgetests.suite.tables import TableSpec, Values
from judgetests.tasks.scale import label_key

_USUALLY_MISSING = frozenset({"n/a", "#n/a", "na", "nan", "null"})
"""What people, Excel, R, pandas and SQL write in place of a value."""


class GoldColumns(NamedTuple):
    """Where a dataset has one criterion's labels."""

    column: str = "gold"
    raters: tuple[str, ...] = ()
    missing: frozenset[str | float] = frozenset()
    """The `label_key`s of the cells that stand for no label."""
    name: str = "gold"
    """What a joined file calls its column of corrections, which is the criterion's name if it has one."""


class Preference(Spec):
    chosen: str
    rejected: str


class WindowColumns(Spec):
    start: str
    end: str


class RowPerRater(Spec):
    by: str
    """The column that names the rater."""


def _raters(written: Any) -> RowPerRater | tuple[str, ...]:
    if isinstance(written, dict) and written.keys() == {"by"} and isinstance(written["by"], str):
        return RowPerRater(by=written["by"])
    names = written if isinstance(written, list | tuple) else [written]
    if not all(isinstance(name, str | int) for name in names):
        raise ValueError("give a list of columns, or {by: COLUMN} where each rater has a row")
    return tuple(map(str, names))


_Raters = Annotated[
    RowPerRater | tuple[str, ...], PlainValidator(_raters, json_schema_input_type=RowPerRater | list[str] | str)
]


def _sealed(written: Any, validate: Callable[[Any], Any]) -> Any:
    try:
        return validate(written)
    except ValidationError:
        raise ValueError("give a share between 0 and 1, such as 0.4, or rows to match, such as {split: test}") from None


_Sealed = Annotated[
    Annotated[float, Field(gt=0, lt=1, strict=True)] | Annotated[dict[str, Values], Field(min_length=1)],
    WrapValidator(_sealed),
]


class JoinSpec(TableSpec):
    by: Annotated[OneOrMore[str], Field(min_length=1)]
    """The column or columns that a row shares with the dataset's. With id, it is the item's id."""
    unmatched: Literal["error", "skip"] = "error"
    """What to do with a label that finds no item, and with an item that finds no question or candidate."""


class DatasetSpec(TableSpec):
    join: OneOrMore[JoinSpec] = ()
    """Other files with more columns, or with corrections. A cell that is not blank replaces the earlier one."""
    gold_values: GoldValues = Field(default_factory=dict)
    """What the file's labels mean on the scale, in gold and in the raters' columns."""
    preference: Preference | None = None
    """For pairs with no gold column. The chosen one is dealt to A or B."""
    raters: _Raters = ()
    """Columns with single raters' labels, or {by: COLUMN} where there is a row for each rater and item."""
    gold_from: Literal["mean", "majority"] | None = None
    """Gold from the raters."""
    even_split: Literal["unlabelled", "draw"] | None = None
    """Where labels tie for the majority: no gold, or a draw among them. A suite of the alt-test alone draws."""
    unlabelled: Literal["error", "skip"] = "error"
    """What to do with a row that has no gold."""
    missing: OneOrMore[Label] = ()
    """What the file writes where there is no label, besides a blank, N/A, NA, NaN and null."""
    cluster: str | None = None
    """Items with the same value here are not independent."""
    system: str | None = None
    """A column that says which system wrote each candidate."""
    slices: OneOrMore[str] = ()
    images: OneOrMore[str] = ()
    """Columns that hold an image or a video, its path, a list of these, a folder of frames, or these by camera."""
    media_root: SuitePath | None = None
    """Where relative paths to images and videos start. By default the dataset's folder."""
    window: WindowColumns | None = None
    """The columns that give the part of a video to use, in seconds from its first frame."""
    frames: int | None = Field(None, ge=1)
    """How many evenly spaced frames to take from each camera. By default 8 of a video, else all."""
    fps: float | None = Field(None, gt=0, le=1000)
    """How many frames to take from each second of a video, in place of `frames`."""
    stream_fps: float | None = Field(None, gt=0)
    """The frame rate of raw .hevc and .h264 streams, which need not state one."""
    lists: dict[str, Annotated[str, Field(min_length=1)]] = Field(default_factory=dict)
    """Columns whose cells hold several values, to the text that parts them."""
    sealed: _Sealed | None = None
    """The share of the clusters, or the rows with these values, that are judged and counted but never shown."""
    must_pass: str | None = None
    """A column that marks the items which may never be judged wrongly."""
    notes: OneOrMore[str] = ()
    """Columns for the report's reader, which no judge sees."""
    labelled_by: str | None = None
    baseline_from: Name | None = None
    """This dataset's earlier name."""

    _replayed: tuple[str, ...] = PrivateAttr(())
    _name: str = PrivateAttr("")
    _is_another_file: bool = PrivateAttr(False)

    @model_validator(mode="after")
    def _keys_agree(self) -> Self:
        for key in ("media_root", "window", "frames", "fps", "stream_fps"):
            if getattr(self, key) and not self.images:
                raise problem_at(key, "name the columns to take frames from under 'images'")
        if self.frames and self.fps:
            raise problem_at("fps", "give 'frames' or 'fps', not both")
        if self.preference:
            clashes = {"a", "b", "gold"} & {name.lower() for name in self.columns}
            for key in [*sorted(clashes), *(key for key in ("gold_values", "gold_from") if getattr(self, key))]:
                raise problem_at("preference", f"this gives a, b and gold, so leave '{key}' out")
            if self.preference.chosen.lower() == self.preference.rejected.lower():
                raise problem_at("preference", "'chosen' and 'rejected' are two different columns")
        return self

    @property
    def rater_columns(self) -> tuple[str, ...]:
        return () if isinstance(self.raters, RowPerRater) else self.raters

    @property
    def rater_by(self) -> str | None:
        return self.raters.by if isinstance(self.raters, RowPerRater) else None

    def missing_labels(self, labels: Iterable[str]) -> frozenset[str | float]:
        """A usual one, such as N/A, is a label like any other if it is among the suite's `labels`."""
        usual = _USUALLY_MISSING.difference(map(label_key, labels))
        return frozenset([*usual, *map(label_key, self.missing)])

    @property
    def replayed(self) -> tuple[str, ...]:
        """The columns that the suite's replay judges may read from this same file."""
        return self._replayed

    @property
    def name(self) -> str:
        return self._name

    @property
    def is_another_file(self) -> bool:
        """Whether this is a file of other items, to which the labels of the joined files do not belong."""
        return self._is_another_file

    @property
    def tables(self) -> tuple[TableSpec, ...]:
        """Its own table, and those that are joined to it."""
        return self, *self.join

    def may_show_sealed_rows_of(self, other: "DatasetSpec") -> bool:
        def seals(spec: DatasetSpec) -> object:
            return spec.sealed if isinstance(spec.sealed, dict) else (spec.sealed, spec.cluster or spec.id_columns)

        def rules_out(wanted: Mapping[str, Values]) -> bool:
            where = self.where or {}
            shared = where.keys() & wanted.keys()
            return any({*map(label_key, where[name])}.isdisjoint(map(label_key, wanted[name])) for name in shared)

        is_the_same_file = self.records is None and (self.path, self.rows_at) == (other.path, other.rows_at)
        if other.sealed is None or not is_the_same_file or seals(self) == seals(other):
            return False
        return not (rules_out(other.where or {}) or (isinstance(other.sealed, dict) and rules_out(other.sealed)))

    def in_suite(self, name: str, replayed: tuple[str, ...]) -> Self:
        other = self.model_copy()
        other._name, other._replayed = name, replayed
        return other

    def for_file(self, path: Path) -> Self:
        """All the rows of another file with the same columns. It may have been saved in another way."""
        is_another_file = path.resolve() != self.path
        saved_as = {"encoding": None, "quoting": None} if is_another_file else {}
        layout = {"rows": self.rows_at} if suffix_of(path) == suffix_of(self.path) else {"rows": None, "header": None}
        other = self.model_copy(update={"path": path.absolute(), "where": None, "sealed": None, **layout, **saved_as})
        other._is_another_file = is_another_file
        return other
