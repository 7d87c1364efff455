"""The task, the labels and the range of recorded verdicts for each criterion."""

import argparse
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from judgetests.base.errors import DataError
from judgetests.base.wording import excerpt, nearest, some
from judgetests.cli.starter.asking import Choice, UnclearError
from judgetests.cli.starter.flags import join
from judgetests.cli.starter.roles import Roles
from judgetests.cli.starter.survey import Survey
from judgetests.data.cells import column_key
from judgetests.suite.fields import scale_of
from judgetests.tasks.built_in import TASKS
from judgetests.tasks.scale import label_key
from judgetests.tasks.task import ScaleKeys, Task

Labels = Mapping[str | float, str]
"""Each label's key, to its spelling."""

_WORST_FIRST = (
    "fail failed bad poor wrong incorrect unsafe reject rejected",
    "partial partly fair ok okay neutral unsure middle",
    "pass passed good right correct safe accept accepted",
    "great excellent perfect",
)
_RANKS: dict[str | float, int] = {word: rank for rank, words in enumerate(_WORST_FIRST) for word in words.split()}
_MORE_MAY_BE_WORSE = re.compile(
    "toxic|harm|risk|sever|error|halluc|bias|unsafe|violat|penalt|rank|wors[et]|lose|reject"
)
"""In the name of gold's column. `init` then asks which end is the good one."""
_USUAL_RANGES = ((0, 1), (1, 5), (0, 5), (1, 10), (0, 10), (0, 100))
MOST_LABELS_LISTED, SHARE_OFF_THE_SCALE = 30, 0.05


@dataclass(frozen=True)
class ProposedCriterion:
    name: str | None
    """None where the suite has no others."""
    columns: Sequence[str]
    verdict: str | None
    labels: Labels
    keys: dict[str, Any]
    """Its task, and its scale or classes."""
    task: Task
    range: str | list[float] | None = None

    def usual_thresholds(self) -> dict[str, tuple[str, float]]:
        task = self.task.with_judge_range("any")[0] if self.range == "any" else self.task
        return task.usual_thresholds(self.labels)


def gold_values(survey: Survey, roles: Roles, given: Mapping[str, str]) -> Mapping[str, str]:
    """As given. For a pair, labels such as 1 and 2 also stand for the candidates whose names end in them."""
    if given or not roles["pair"]:
        return given
    first, second = (_words(column)[-1] for column in roles["pair"])
    sides: dict[str | float, str] = {"a": "A", "b": "B"} | ({first: "A", second: "B"} if first != second else {})
    written = sorted(survey.labels(*roles.label_columns).values())
    meanings = {text: _side_named(text, sides) for text in written}
    may_name_the_loser = any(map(_MORE_MAY_BE_WORSE.search, roles.label_columns))
    if {"A", "B"} <= {*meanings.values()} <= {"A", "B", "tie"} and not may_name_the_loser:
        return {text: meaning for text, meaning in meanings.items() if text.lower() != meaning.lower()}
    choices = [Choice("gold-values", "", "say which labels mean A, B and tie", "LABEL=A,LABEL=B")]
    for a, b in [written, written[::-1]] if len(written) == 2 else []:
        choices.insert(-1, Choice("gold-values", join([f"{a}=A", f"{b}=B"]), f"{a} favours {roles['pair'][0]}"))
    if len(written) > 1:
        raise UnclearError(f"which candidate does each label favour? They are {_listed(written)}.", choices)
    return {}


def _side_named(label: str, sides: Mapping[str | float, str]) -> str:
    """Empty unless the label is just a side's name, such as "Model A". "A>B" and "worse: A" are not."""
    if label.lower().startswith("tie"):
        return "tie"
    *others, last = _words(label)
    is_just_a_name = len(others) <= 1 and not any(
        word in sides or _MORE_MAY_BE_WORSE.search(str(word)) for word in others
    )
    return sides.get(last, "") if is_just_a_name else ""


def proposed_criteria(
    survey: Survey, roles: Roles, meanings: Mapping[str, str], arguments: argparse.Namespace
) -> list[ProposedCriterion]:
    names = _criterion_names(roles["gold"])
    given = _given_keys(arguments, names)
    meant = {label_key(written): meaning for written, meaning in meanings.items()}
    criteria = []
    for number, name in enumerate(names):
        columns = [roles["gold"][number]] if name else roles.label_columns
        spellings = [meant.get(key, text) for key, text in survey.labels(*columns).items()]
        labels = {label_key(text): text for text in spellings}
        if len(labels) < 2 and not roles["preference"]:
            advice = ". If one candidate is always the better, give --preference" if roles["pair"] else ""
            raise DataError(f"{arguments.file}: {_listed(columns)} needs two different labels or more{advice}")
        keys = {"task": "pairwise"} if roles["pair"] or roles["preference"] else None
        keys = given.get(name) or given.get(None) or keys or _usual_scale(name, columns, labels)
        verdict = _verdict_column(survey, roles["verdict"], names, number)
        criteria.append(ProposedCriterion(name, columns, verdict, labels, keys, _task(keys)))
    is_replayed = not (arguments.model or arguments.function)
    is_off_the_scale = is_replayed and any(_has_another_range(survey, criterion) for criterion in criteria)
    ends = arguments.range or ("any" if is_off_the_scale else None)
    return [replace(criterion, range=ends) if criterion.task.can_average else criterion for criterion in criteria]


def as_written(label: str) -> str | int:
    key = label_key(label)
    return int(key) if isinstance(key, float) and key.is_integer() else label


def _criterion_names(paths: Sequence[str]) -> Sequence[str | None]:
    """The last key that differs between the paths, or else the whole paths."""
    if len(paths) < 2:
        return [None]
    keys_from_the_end = zip(*(reversed(path.split(".")) for path in paths), strict=False)
    names = next((keys for keys in keys_from_the_end if len(set(keys)) == len(paths)), paths)
    return [re.sub(r"[^\w+-]+", "_", name).strip("_+-") for name in names]


def _verdict_column(survey: Survey, given: Sequence[str], names: Sequence[str | None], number: int) -> str | None:
    """--verdict names a column for each criterion, or one object that has a key for each."""
    if not given:
        return None
    name = names[number]
    paths = survey.within(given[number] if len(given) == len(names) else given[0])
    if name and len(given) != len(names):
        paths = [path for path in paths if name in re.sub(r"[^\w.+-]+", "_", path).split(".")]
    paths = [path for path in paths if not survey.holds_prose(path)] or paths
    if len(paths) == 1 and len(given) in (1, len(names)):
        return paths[0]
    choices = [Choice("verdict", join([path]), survey.sample_values(path)) for path in paths if not name]
    in_order = Choice("verdict", "", "a column for each of gold's, in the same order", "COLUMN,...")
    raise UnclearError(f"where are the judge's verdicts{f' on {name}' if name else ''}?", choices or [in_order])


def _given_keys(arguments: argparse.Namespace, names: Sequence[str | None]) -> dict[str | None, dict[str, Any]]:
    """From --scale and --classes. Labels that follow a criterion's name and = are for that one alone."""
    found: dict[str | None, dict[str, Any]] = {}
    for task, key in (("score", "scale"), ("classify", "classes")):
        for first, *others in filter(None, getattr(arguments, key)):
            name = None
            if "=" in first and names[0]:
                name, first = column_key(first.partition("=")[0]), first.partition("=")[2]
                if name not in names:
                    raise DataError(f"--{key}: there is no criterion '{name}'. {nearest(name, map(str, names))}")
            if name in found:
                raise DataError(f"--scale and --classes give the labels{f' of {name}' if name else ''} twice")
            ends = re.fullmatch(r"(-?\d+)\.\.(-?\d+)", first) if key == "scale" and not others else None
            labels = _scale_between(int(ends[1]), int(ends[2])) if ends else [*map(as_written, [first, *others])]
            found[name] = {"task": task, key: labels}
    return found


def _usual_scale(name: str | None, columns: Sequence[str], labels: Labels) -> dict[str, Any]:
    """Raises UnclearError unless the labels plainly have an order, and say which end is the good one."""
    numbers = sorted(key for key in labels if isinstance(key, float))
    ranks = {_RANKS.get(key) for key in labels}
    if None not in ranks and len(ranks) == len(labels):
        return {"task": "score", "scale": sorted(labels, key=_RANKS.__getitem__)}
    prefix = f"{name}=" if name else ""
    written = [str(as_written(labels[key])) for key in [*numbers, *sorted(labels.keys() - {*numbers}, key=str)]]
    choices = []
    if len(numbers) == len(labels):
        low, high = math.floor(numbers[0]), math.ceil(numbers[-1])
        usual = next(((a, b) for a, b in _USUAL_RANGES if a <= low and 0.8 * b < high <= b), None)
        are_whole = all(number.is_integer() for number in numbers)
        # Whole numbers may also stand for classes, and a 1 is good in is_correct but bad in is_hallucinated.
        is_named_as_a_score = usual != (0, 1) and re.search("score|rating|grade", columns[0])
        has_a_stray_top = len(numbers) > 2 and numbers[-2] <= 5 < high  # Such as one 9 among ratings of 1 to 5.
        are_grades = usual == (1, 5) or (is_named_as_a_score and not has_a_stray_top)
        if (not are_whole or (usual and are_grades)) and not _MORE_MAY_BE_WORSE.search(columns[0]):
            return {"task": "score", "scale": _scale_between(*usual or (low, high))}
        if high - low > 1 or not are_whole:
            choices.append(Choice("scale", f"{prefix}{low}..{high}", f"they are scores, and {high} is the best"))
        if are_whole and 1 < high - low <= 10:
            falling = prefix + join([*map(str, range(high, low - 1, -1))])
            choices.append(Choice("scale", falling, f"they are scores or ranks, and {low} is the best"))
    if len(written) == 2:
        orders = (written, written[::-1])
        choices += [Choice("scale", join([prefix + bad, good]), f"{bad} is the failure") for bad, good in orders]
    else:
        choices.append(Choice("scale", prefix, "they are grades, on this scale", "WORST,...,BEST"))
    if len(written) <= MOST_LABELS_LISTED:
        choices.append(Choice("classes", join([prefix + written[0], *written[1:]]), "they are classes, with no order"))
    if len(written) > 2 and len(numbers) < len(labels):
        choices.append(Choice("missing", "", "some of them stand for no label", "MARK,..."))
    choices.append(Choice("gold", "", "another column holds the labels", "COLUMN"))
    raise UnclearError(f"what do the labels in {_listed(columns)} mean? They are {_listed(written)}.", choices)


def _scale_between(low: int, high: int) -> list[int] | dict[str, int]:
    return list(range(low, high + 1)) if 1 < high - low <= 10 else {"min": low, "max": high}


def _task(keys: dict[str, Any]) -> Task:
    try:
        scale, classes = scale_of(keys["scale"]) if "scale" in keys else None, tuple(map(str, keys.get("classes", ())))
        return TASKS[keys["task"]].declared(ScaleKeys(scale, classes or None))
    except ValueError as error:
        raise DataError(f"the labels will not do: {error}") from None


def _has_another_range(survey: Survey, criterion: ProposedCriterion) -> bool:
    """Whether the recorded verdicts are a continuous score that is not on gold's scale."""
    verdicts = [*map(label_key, survey.filled(criterion.verdict).elements())] if criterion.verdict else []
    numbers, scale = [verdict for verdict in verdicts if isinstance(verdict, float)], criterion.task.scale
    if not criterion.task.can_average or 2 * sum(not number.is_integer() for number in numbers) <= len(verdicts):
        return False
    off_the_scale = sum(scale.value_of(number) is None for number in numbers)
    return off_the_scale > SHARE_OFF_THE_SCALE * len(numbers) or max(numbers) <= 1 < scale.high / 2


def _words(name: str) -> list[str | float]:
    """Such as "output" and 1 for output_1. There is at least one."""
    key = label_key(name)
    words = re.findall(r"[^\W\d_]+|\d+", re.sub(r"\.(text|content)$", "", str(key)))
    return [key] if isinstance(key, float) or not words else [*map(label_key, words)]


def _listed(texts: Sequence[str]) -> str:
    return some([excerpt(text, 32) for text in texts], 12)
