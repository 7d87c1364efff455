"""Where in its file the items are: on which sheet, or in which list within the rows."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from judgetests.base.errors import DataError
from judgetests.base.text_files import suffix_of
from judgetests.cli.starter.roles import names_for, own_name, plain, usual_headings
from judgetests.cli.starter.survey import Survey
from judgetests.data.cells import column_key
from judgetests.data.formats.grids import sheet_names
from judgetests.data.formats.json_files import PARENT, WhichRowsError
from judgetests.suite.dataset_spec import DatasetSpec

_TEXTS = {*names_for("candidate"), "response a", "answer a", "chosen"}
_LABELS = {*names_for("gold"), "chosen", "rater1"}


def survey_of_the_items(source: DatasetSpec, given: Sequence[str], gold: str | None, text: str | None) -> Survey:
    """`given` are the columns that flags name. Among them may be that of `gold`, and that of a `text` to judge."""
    sheets = sheet_names(source.files()[0]) if suffix_of(source.path) == ".xlsx" else []
    if len(sheets) > 1 and not source.rows:
        return _likeliest_sheet(source, given, sheets)
    survey = Survey.of(source, given, usual_headings())
    if sheets or suffix_of(source.path) in (".csv", ".tsv"):
        return survey
    texts, labels = {_first_key(text)} if text else _TEXTS, {_first_key(gold)} if gold else _LABELS
    while True:
        # A list of raters' labels holds no text to judge.
        lists = {column: keys for column, keys in _lists_of(survey).items() if keys & texts}
        labelled = [column for column, keys in lists.items() if keys & labels]
        if source.rows or len(labelled) != 1 or _has_its_own_items(survey, gold):
            return replace(survey, other_rows=[*_places_of(survey, lists)])
        survey = _within(survey, labelled[0], given)


def _likeliest_sheet(source: DatasetSpec, given: Sequence[str], sheets: Sequence[str]) -> Survey:
    usual, surveys, errors = usual_headings(), [], []
    for sheet in sheets:
        try:
            surveys.append(Survey.of(source.model_copy(update={"rows": sheet}), given, usual))
        except DataError as error:  # As for an empty sheet.
            errors.append(error)
    if not surveys:
        raise errors[0]

    def fit(survey: Survey) -> tuple[int, int, int]:
        columns = survey.table.columns
        return len(columns & {*map(column_key, given)}), len(columns & {*usual}), len(survey.table.rows)

    best = max(surveys, key=fit)
    return replace(best, other_rows=[sheet for sheet in sheets if sheet != best.source.rows])


def _has_its_own_items(survey: Survey, gold: str | None) -> bool:
    """Whether each row has a label or an answer. A `text` may as well be a question."""
    if gold:
        return any(survey.table.has(name) for name in gold.split(","))
    listed = [name for name in survey.columns if survey.listed_objects(name)]
    inner = tuple(f"{name}." for name in [PARENT, *listed])
    own = [name for name in survey.columns if not f"{name}.".startswith(inner)]
    return bool({*map(own_name, own)} & (_LABELS | _TEXTS - {"text"}))


def _lists_of(survey: Survey) -> dict[str, set[str]]:
    """Each column, to the keys that the objects in its lists have at any depth."""
    own = [name for name in survey.columns if name.partition(".")[0] not in {PARENT, *survey.table.private}]
    return {name: {*_keys_in(survey.listed_objects(name))} for name in own}


def _keys_in(value: object) -> Iterator[str]:
    if isinstance(value, dict):
        yield from (plain(column_key(str(key))) for key in value)
        value = [*value.values()]
    for part in value if isinstance(value, list) else ():
        yield from _keys_in(part)


def _first_key(path: str) -> str:
    return plain(column_key(path).partition(",")[0].partition(".")[0])


def _within(outer: Survey, column: str, given: Sequence[str] = ()) -> Survey:
    def at(place: str) -> Survey:
        return Survey.of(outer.source.model_copy(update={"rows": place}), given, usual_headings())

    if outer.source.rows:
        return at(f"{outer.source.rows}.*.{column}")
    try:
        return at(column)
    except WhichRowsError:  # The file is one object, with the outer rows under their ids.
        return at(f"*.{column}")


def _places_of(survey: Survey, lists: Iterable[str]) -> Iterator[str]:
    for column in lists:
        with suppress(DataError):
            yield _within(survey, column).source.rows_at or column
