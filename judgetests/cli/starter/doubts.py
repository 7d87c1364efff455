"""The checks that stop `init` from writing a suite that runs but misreads the file. Each raises UnclearError."""

from collections.abc import Sequence
from itertools import permutations
from operator import lt

from judgetests.base.wording import count, some
from judgetests.cli.starter.asking import Choice, UnclearColumnsError, UnclearError
from judgetests.cli.starter.flags import join
from judgetests.cli.starter.roles import CANDIDATE_ROLES, Roles
from judgetests.data.reshaping.ids import ROW_NUMBERS
from judgetests.tasks.scale import label_key

SHARE_OF_CHANCE_REPEATS = 0.05


def require_known_columns(roles: Roles) -> None:
    """While gold or the candidate rests on a name alone, any unknown column could be the real one."""
    if not (roles.label_columns or roles["preference"]):
        raise unclear_columns(roles, "which column holds the true labels?")
    for column in roles["candidate"] + roles["pair"]:
        if not any(roles.survey.texts(column)):
            raise unclear_columns(roles, f"'{column}' is blank on every row. Which column holds what is judged?")
    given, unknown = roles.given, _unknown_columns(roles)
    for column in (column for role in CANDIDATE_ROLES if role not in given for column in roles[role]):
        if roles.survey.holds_several_texts(column):
            raise unclear_columns(roles, f"'{column}' holds several texts in a row. Are they together what is judged?")
    gold_is_given = given.get("gold") or given.get("preference") or len(given.get("rater", ())) > 1
    has_something_else = given.get("verdict") or roles["shown"] or (given.get("context") and roles.traces)
    needs_no_candidate = has_something_else and not (roles["candidate"] or roles["pair"])
    is_confirmed = gold_is_given and (given.keys() & CANDIDATE_ROLES or needs_no_candidate)
    if unknown and not is_confirmed:
        raise unclear_columns(roles, f"init cannot tell what these columns hold: {some(unknown)}.")


def unclear_columns(roles: Roles, problem: str) -> UnclearColumnsError:
    survey, unknown = roles.survey, _unknown_columns(roles)
    role_of = {path: role for role in reversed(roles.columns) for name in roles[role] for path in survey.within(name)}
    role_of |= {name: "?" if name in unknown else "note" for name in roles.free_columns()}
    table = [(name, role_of.get(name, ""), survey.sample_values(name)) for name in survey.columns]
    # Ready-made flags are offered only if no unknown column looks as if it could be the candidate.
    texts = [n for n in unknown if survey.holds_prose(n) or 2 * survey.count_distinct(n) > len(survey.table.rows)]
    labels = "preference" if roles["preference"] else "gold" if roles["gold"] else "rater"
    judged = next((role for role in CANDIDATE_ROLES if roles[role]), "candidate")
    may_be_right = unknown and not texts and (roles.label_columns or roles["preference"])
    confirming = {labels: roles[labels], judged: roles[judged]} if may_be_right else {}
    return UnclearColumnsError(problem, table, roles.columns, confirming, survey.inner_lists())


def _unknown_columns(roles: Roles) -> list[str]:
    """The free columns but for blank ones, row numbers, lone groups and the rest of an object that holds the verdict.

    A column with one value counts, since it may say what the labels are of, or who gave them.
    """
    outermost = roles.survey.outermost
    replies = {*map(outermost, roles["verdict"])} - {*map(outermost, [*roles.label_columns, *roles.content])}
    filled = [name for name in roles.free_columns() if any(roles.survey.texts(name)) and not roles.is_one_group(name)]
    return [name for name in filled if not ROW_NUMBERS.fullmatch(name) and outermost(name) not in replies]


def require_windows_of_shared_videos(roles: Roles) -> None:
    """Rows that share a video and have a start and an end are likely to be events in one recording."""
    survey = roles.survey
    videos = [name for name in roles["images"] if "frames" in survey.pictures_in(name)]
    if "window" in roles.given or not videos or survey.never_repeat(*videos):
        return
    cells = {name: [*map(label_key, survey.texts(name))] for name in roles.free_columns()}
    numbers = {name: values for name, values in cells.items() if all(isinstance(value, float) for value in values)}
    pairs = [pair for pair in permutations(numbers, 2) if all(map(lt, numbers[pair[0]], numbers[pair[1]]))]
    if pairs:
        choices = [Choice("window", join(pair), f"yes, from {pair[0]} to {pair[1]} seconds") for pair in pairs]
        choices.append(Choice("window", "", "no, each is about the whole video"))
        raise UnclearError("several rows have the same video. Is each about a part of it?", choices)


def require_ids_of_items(roles: Roles) -> None:
    """An id must tell items apart, and be the same on all the rows of an item's raters."""
    survey, ids, other_ids = roles.survey, roles["id"], Choice("id", "", "other columns", "COLUMN,...")
    others = [name for name in _other_columns(roles) if name not in roles["rater"]]
    if not (ids or roles.content) or roles.ids_number_the_ratings():
        fitting = [name for name in others if survey.never_repeat(name) != roles.has_a_row_per_rater]
        choices = [Choice("id", join([name]), survey.sample_values(name)) for name in fitting]
        raise UnclearError("which column names the item?", [*choices, other_ids])
    if ids and not (roles.has_a_row_per_rater or survey.never_repeat(*ids)):
        telling = [name for name in others if survey.never_repeat(*ids, name)]
        choices = [Choice("id", join([*ids, name]), f"each {name} is another item") for name in telling]
        if survey.count_distinct(*ids, *roles.content) == survey.count_distinct(*ids):
            choices += _rater_choices(roles, ids)
        raise UnclearError(f"several rows have the same {' and '.join(ids)}. Why?", [*choices, other_ids])


def require_raters_of_repeated_items(roles: Roles) -> None:
    """Rows that show the same thing and have different labels are likely to be several raters'."""
    survey, verdicts, rows = roles.survey, roles["verdict"], len(roles.survey.table.rows)
    distinct = survey.count_distinct
    if roles.has_a_row_per_rater or "rater" in roles.given:
        return
    possible_items = [roles.content] if roles.content else []
    if verdicts and not roles.content:  # Then any column that decides the recorded verdict may name the item.
        possible_items = [[n] for n in roles.notes if distinct(*verdicts) < distinct(n) == distinct(n, *verdicts)]
    for item in possible_items:
        items = distinct(*item)
        if items < (1 - SHARE_OF_CHANCE_REPEATS) * rows and distinct(*item, *roles.label_columns) > items:
            sources = [name for name in roles.notes if survey.holds_prose(name) and not roles["question"]]
            raise UnclearError(
                f"its {rows:,} rows show only {count(items, 'item')}, going by {' and '.join(item)}, "
                "and an item's rows have different labels. Is each a rater's?",
                [
                    *_rater_choices(roles, item),
                    *(Choice("question", join([name]), f"no, '{name}' is part of the item") for name in sources),
                    Choice("where", "", "no, a column says what each label is of", "COLUMN=VALUE"),
                    Choice("rater", "", "no, each row is a separate item"),
                ],
            )


def _other_columns(roles: Roles) -> list[str]:
    return [
        name for name in roles.survey.columns if name not in [*roles["id"], *roles.label_columns, *roles["verdict"]]
    ]


def _rater_choices(roles: Roles, item: Sequence[str]) -> list[Choice]:
    """A rater's name differs between an item's rows, and recurs for other items."""
    survey, items = roles.survey, roles.survey.count_distinct(*item)
    names = [name for name in _other_columns(roles) if not (survey.never_repeat(name) or name in roles.content)]
    names = [name for name in names if survey.count_distinct(*item, name) > items]
    names.sort(key=lambda name: -survey.count_distinct(*item, name))
    return [Choice("rater", join([name]), f"this names the rater: {survey.sample_values(name)}") for name in names]
