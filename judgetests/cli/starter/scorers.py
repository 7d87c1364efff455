"""Who gave a file's labels. Tracing tools keep people's and judges' scores together, and gold must be people's."""

import re
from collections.abc import Iterator, Sequence

from judgetests.base.wording import some
from judgetests.cli.starter.asking import Choice, UnclearError
from judgetests.cli.starter.flags import join
from judgetests.cli.starter.roles import USUAL_NAMES, Roles, as_words
from judgetests.cli.starter.survey import Survey
from judgetests.data.cells import column_key
from judgetests.data.formats.json_files import PARENT
from judgetests.tasks.scale import label_key

_RECIPES = "docs/traces.md in judgetests has a whole suite for each common tracing tool's export."
_SCORER_COLUMN = re.compile(r"(.*[\W_])?(source|type|kind|origin|author|by|rater|annotator)([\W_]?(id|name))?")
_CRITERION_COLUMN = re.compile(r"((score|assessment|annotation|feedback|metric)[\W_]?)?(name|key)|metric|criterion")
_SCORE = re.compile(r"\b(score|value|pass|success|avg|mean)s?\b")
_PERSON = re.compile(r"\b(human|annotation|manual)\b")
_JUDGE = re.compile(r"\b(judge|eval|evaluator|rubric)\b")
_MACHINE = re.compile(rf"{_JUDGE.pattern}|\b(llm|auto|model|api)\b")
_KIND_OF_ROW = re.compile(r"(?!.*(source|rater|annotator)).*(type|kind)")
_MODEL = re.compile(r"\b(gpt|claude|gemini|llama|qwen|mi[sx]tral|deepseek)")
_PEOPLES_COLUMN = re.compile("human|gold|expert")
_LIST = re.compile(r"(.+)\.[*0]\.")


def require_labels_of_people(roles: Roles) -> None:
    """Raises UnclearError for each column that tells kinds of score apart, until --where names all its values."""
    survey = roles.survey
    where = {column_key(column): values for column, values in (survey.source.where or {}).items()}
    if roles["preference"]:
        return
    for column in [*_scorer_columns(roles), *_criterion_columns(roles)]:
        # `where` keeps a whole list if one entry matches, so the others may still be there.
        if not {*map(label_key, survey.filled(column))} <= {*map(label_key, where.get(column, ()))}:
            raise _unclear(survey, column, is_beside_gold=not roles.label_columns or _is_beside_gold(roles, column))


def _scorer_columns(roles: Roles) -> list[str]:
    """The columns that say who gave gold's scores, or those that it may sum up, if that was not always a person."""
    survey, labels = roles.survey, roles.label_columns
    is_named_as_peoples = bool(labels) and all(map(_PEOPLES_COLUMN.search, labels))
    named = [] if is_named_as_peoples else [*filter(_SCORER_COLUMN.fullmatch, survey.columns)]
    columns = [column for column in named if _bears_on_gold(roles, column)]
    people = {column: [bool(_PERSON.search(kind)) for kind in _words(survey, column)] for column in columns}
    named_as_raters = [name for name in roles.notes if as_words(name) in USUAL_NAMES["rater"]]
    raters = roles["rater"] if roles.has_a_row_per_rater else named_as_raters
    models = [name for name in raters if _names_a_judge(survey, name)]
    if any(are_people and all(are_people) and _is_beside_gold(roles, name) for name, are_people in people.items()):
        return models  # Any other such column says no more than how the labels were sent.
    mixed = [column for column in columns if len({*people[column]}) > 1 and column not in roles["rater"]]
    machines = [column for column in columns if _has_a_machines_scores(survey, column)]
    return [*sorted(mixed, key=len), *machines, *models]


def _has_a_machines_scores(survey: Survey, column: str) -> bool:
    is_the_rows_kind = not _list_of(column) and _KIND_OF_ROW.fullmatch(column)  # A span's kind may well be LLM.
    return any(map((_JUDGE if is_the_rows_kind else _MACHINE).search, _words(survey, column)))


def _bears_on_gold(roles: Roles, column: str) -> bool:
    """Whether the column is beside gold, or in a list of scores that gold may sum up."""
    labels, holder = roles.label_columns, _list_of(column)
    if column.startswith(f"{PARENT}.") and not any(label.startswith(f"{PARENT}.") for label in labels):
        return False
    if _is_beside_gold(roles, column) or column in labels:
        return _is_beside_gold(roles, column)
    summaries = [label for label in labels if _SCORE.search(as_words(label))]
    is_in_their_object = any(holder.startswith(f"{label.rpartition('.')[0]}.") for label in summaries)
    return is_in_their_object or (bool(summaries or not labels) and _has_scores(roles.survey, holder))


def _is_beside_gold(roles: Roles, column: str) -> bool:
    """Every key of a list's entries counts, since one that tells them apart may have been taken for a criterion."""
    labels, holder = roles.label_columns, _list_of(column)
    return holder in map(_list_of, labels) and bool(holder or column not in labels)


def _criterion_columns(roles: Roles) -> Iterator[str]:
    """The columns that may say what each of gold's scores is of, or who gave it under a name that we do not know."""
    survey = roles.survey
    beside = [name for name in survey.columns if _is_beside_gold(roles, name)]
    scorers = [kind for name in filter(_SCORER_COLUMN.fullmatch, beside) for kind in _words(survey, name)]
    is_a_table_of_scores = any(_PERSON.search(kind) or kind == "app" for kind in scorers)
    for column in beside:
        is_a_rows_criterion = is_a_table_of_scores and _CRITERION_COLUMN.fullmatch(column)
        may_differ = _may_tell_entries_apart(survey, column) if _list_of(column) else is_a_rows_criterion
        if may_differ and 1 < len(_kinds(survey, column)) < survey.filled(column).total():
            yield column


def _may_tell_entries_apart(survey: Survey, column: str) -> bool:
    key = _LIST.sub("", column)
    if as_words(key) in USUAL_NAMES["rater"]:
        return _names_a_judge(survey, column)
    return bool(_SCORER_COLUMN.fullmatch(key) or _CRITERION_COLUMN.fullmatch(key))


def _unclear(survey: Survey, column: str, *, is_beside_gold: bool) -> UnclearError:
    kinds, holder = _kinds(survey, column), _list_of(column)
    if holder:
        choices = [choice for choice in survey.inner_lists() if choice.value.endswith(holder)]
    else:
        choices = [Choice("where", f"{column}={join([kind])}", f"those of {kind} alone") for kind in kinds[:12]]
        others = [kind for kind in kinds if not _is_a_judges_name(kind)]
        if 1 < len(others) < len(kinds):
            choices.insert(0, Choice("where", f"{column}={join(others)}", "all but those that look like a judge's"))
    if len(kinds) > 1 or holder:
        every = join([*kinds, *([""] if "" in survey.texts(column) else [])])
        meaning = "all of them are" if is_beside_gold else "gold is not made from these, or all of them are"
        choices.append(Choice("where", f"{column}={every}", f"{meaning} people's labels of the same thing"))
    choices.append(Choice("gold", "", "another column holds people's labels", "COLUMN"))
    problem = f"'{column}' holds {some(kinds, 6)}. Gold must be people's labels of one thing"
    return UnclearError(f"{problem}, without a judge's scores. Which are those?\n{_RECIPES}", choices)


def _list_of(path: str) -> str:
    """The innermost list that a path passes through, if any."""
    found = _LIST.match(path)
    return found[1] if found else ""


def _has_scores(survey: Survey, holder: str) -> bool:
    columns = (column for column in survey.columns if _list_of(column) == holder)
    return any(_SCORE.search(as_words(column.removeprefix(holder))) for column in columns)


def _kinds(survey: Survey, column: str) -> Sequence[str]:
    return [] if survey.holds_prose(column) else sorted(survey.filled(column))


def _words(survey: Survey, column: str) -> list[str]:
    return [as_words(kind.lower()) for kind in _kinds(survey, column)]


def _names_a_judge(survey: Survey, column: str) -> bool:
    return any(map(_is_a_judges_name, _kinds(survey, column)))


def _is_a_judges_name(kind: str) -> bool:
    return any(pattern.search(as_words(kind.lower())) for pattern in (_MODEL, _MACHINE))
