"""Which column of a labelled file is which: proposals, for a person to check."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from judgetests.cli.starter.survey import Survey
from judgetests.data.cells import column_key
from judgetests.data.formats.json_files import PARENT
from judgetests.data.reshaping.ids import ROW_NUMBERS
from judgetests.tasks.scale import label_key

USUAL_NAMES = {
    "gold": "gold, gold label, gold score, human, human score, human label, human rating, human grade, label, "
    "preference, preferred, winner, gold class, true label, true class, human scores, human ratings, mean human, "
    "majority human, labels, ratings, class, grade, rating, score, scores",
    "verdict": "verdict, judge, judge score, judge verdict, judge label, judge output, judged, llm verdict, llm score, "
    "model score, predicted, predicted label, predicted class, predicted score, judge scores, predicted scores, "
    "predict scores",
    "rater": "annotator, annotator id, rater, rater id, worker, worker id, workerid, reviewer, labeler, labeller, "
    "judge",
    "id": "id, item id, sample id, example id, uid, key, item, no, number, name",
    "question": "question, prompt, instruction, query, input, user input",
    "reference": "reference, reference answer, ground truth, expected, expected answer, correct answer, target, "
    "references, reference1, reference 1, expected output, reference output, reference outputs",
    "candidate": "candidate, answer, model answer, response, output, system output, prediction, completion, summary, "
    "actual output, reply, text, conversation, messages",
    "cluster": "cluster, clip, clip id, scene, scene id, video, video id, log, segment id, question id",
    "system": "system id, system name, model, model name, model id, system",
}
SHOWN = ("question", "reference", "a", "b", "candidate")
"""The roles of the texts that a judge is shown."""
_OF_A_PAIR = (
    "",
    "answer",
    "response",
    "output",
    "candidate",
    "option",
    "completion",
    "conversation",
    "summary",
    "text",
)
_SIDES = (("a", "b"), ("1", "2"), ("0", "1"), ("left", "right"))
_A_RATERS = re.compile(r"(human|rater|annotator|worker|reviewer|rating|label) ?(\d+|[a-e])( (score|label|rating))?")
_WHY = re.compile(r"(.* )?(comments?|notes?|reason|reasoning|rationale|explanation|justification|feedback|critique)")
_WHO_OR_WHEN = re.compile(r"(.* )?(annotator|rater|reviewer|labell?er|id|date|timestamp|at|by)")
_THE_LABEL_ITSELF = {"value", "label", "score", "rating", "grade"}


def names_for(role: str) -> list[str]:
    return USUAL_NAMES[role].split(", ") if role in USUAL_NAMES else []


def usual_headings() -> list[str]:
    names = [name for role in USUAL_NAMES for name in names_for(role) if name != "no"]
    return [name.replace(" ", joint) for name in [*names, "chosen", "rejected"] for joint in " _-"]


def plain(name: str) -> str:
    return re.sub(r"[\W_]+", " ", name).strip()


def own_name(path: str) -> str:
    """That of a column, without the objects that it lies in."""
    return plain(path.rpartition(".")[2])


def is_about_labels(survey: Survey, path: str) -> bool:
    """Whether it says who gave them, when or why. An `explanation` that holds grades is a criterion."""
    if _WHY.fullmatch(name := own_name(path)):
        return len(survey.labels(path)) < 2 or any(" " in text for text in survey.written(path))
    return bool(_WHO_OR_WHEN.fullmatch(name))


def label_in(survey: Survey, column: str) -> str:
    """Of an object such as {score, reason}, the path to its one label. Any other column is given back."""
    parts = [path for path in survey.parts_of(column).values() if not is_about_labels(survey, path)]
    parts = [path for path in parts if own_name(path) != "confidence"]
    return parts[0] if len(parts) == 1 and own_name(parts[0]) in _THE_LABEL_ITSELF else column


@dataclass(frozen=True)
class Roles:
    of: Mapping[str, str]
    """A key of USUAL_NAMES, or a, b, chosen or rejected, to the file's column."""
    ids: tuple[str, ...]
    """None where ids will come from the items' content."""
    rater_columns: tuple[str, ...]
    criteria: tuple[str, ...]
    """The columns of gold, where several were given."""

    @classmethod
    def proposed(cls, survey: Survey, given: Mapping[str, str], ids: Sequence[str], criteria: Sequence[str]) -> "Roles":
        roles = {role: column_key(name) for role, name in given.items()}
        finder = _Finder(survey, roles, tuple(map(column_key, criteria)))
        finder.find_pair()
        for role in ("gold", "verdict", "rater", "question", "reference", "candidate", "cluster", "system"):
            finder.find(role)
            if role in ("gold", "verdict") and role in roles:
                roles[role] = label_in(survey, roles[role])
        finder.find_parent()
        rater_columns = () if criteria else finder.find_labels()
        finder.mend_candidate(is_given="candidate" in given)
        found = tuple(map(column_key, ids)) or finder.ids([*rater_columns, *finder.criteria])
        if "rater" not in given and not finder.items_repeat(found):
            finder.roles.pop("rater", None)
        return cls(finder.roles, found, rater_columns, finder.criteria)

    @property
    def has_two_candidates(self) -> bool:
        return bool({"a", "chosen"} & self.of.keys())


@dataclass(frozen=True)
class _Finder:
    survey: Survey
    roles: dict[str, str]
    criteria: tuple[str, ...]

    def find(self, role: str) -> None:
        is_needless = (role in ("candidate", "system") and {"a", "chosen"} & self.roles.keys()) or (
            role == "gold" and "chosen" in self.roles
        )
        usual = [] if is_needless else self._called(names_for(role))
        if role in SHOWN:
            usual = [text for column in usual if (text := self._text_in(column, role))]
        if fitting := [column for column in usual if self._suits(role, column)]:
            self.roles.setdefault(role, fitting[0])

    def find_pair(self) -> None:
        if {"candidate", "a", "chosen"} & self.roles.keys():
            return
        choices = [] if "gold" in self.roles else [(("chosen", "rejected"), ("chosen", "rejected"))]
        for roles, sides in [*choices, *((("a", "b"), sides) for sides in _SIDES)]:
            for word in _OF_A_PAIR:
                forms = [(f"{word} {side}".strip(), f"{word}{side}", f"{side} {word}") for side in sides]
                first, second = map(self._called, forms)
                # Beside an answer to judge, two options or texts are the question's.
                if first and second and not (word in ("option", "text", "") and self._called(["candidate", "answer"])):
                    texts = [self._text_in(column, "candidate") or column for column in (first[0], second[0])]
                    self.roles.update(zip(roles, texts, strict=True))
                    return

    def find_parent(self) -> None:
        """Where the rows were listed within others, as answers are within their question."""
        if not self.survey.source.rows:
            return
        for role, names in (("question", ["text", "content"]), ("cluster", names_for("id"))):
            inherited = [column for column in self._called(names) if column.rpartition(".")[0] == PARENT]
            if fitting := [column for column in inherited if self._suits(role, column)]:
                self.roles.setdefault(role, fitting[0])

    def find_labels(self) -> tuple[str, ...]:
        """The raters' columns, where gold is to come from those."""
        survey, roles = self.survey, self.roles
        if "gold" not in roles and "chosen" not in roles:
            if len(raters := [name for name in survey.columns if _A_RATERS.fullmatch(plain(name))]) > 1:
                return tuple(raters)
            controls = survey.table.private - {*roles.values(), "data", "meta", "annotations", "predictions"}
            labels = [name for name in controls if survey.written(name) and survey.holds_short_texts(name)]
            if len(labels) != 1:
                raise survey.error(
                    "which column holds the labels? Give --gold, or --preference CHOSEN,REJECTED. " + survey.listing()
                )
            roles["gold"] = labels[0]
        return (roles["gold"],) if "gold" in roles and self._are_several_labels(roles["gold"]) else ()

    def mend_candidate(self, *, is_given: bool) -> None:
        survey, roles = self.survey, self.roles
        for column in self._called(["source", "context", "history", "dialogue"]):
            if not survey.holds_short_texts(column):
                roles.setdefault("question", column)
        if is_given or not {"candidate", "gold"} <= roles.keys() or {"verdict", "reference", "question"} & roles.keys():
            return
        said, labels = survey.labels(roles["candidate"]), survey.labels(roles["gold"])
        if sum(uses for label, uses in said.items() if label in labels) > 0.9 * said.total():
            roles["verdict"] = roles.pop("candidate")  # As `prediction` does beside `text` and `label`.
            self.find("candidate")

    def ids(self, labels: Sequence[str]) -> tuple[str, ...]:
        survey, roles = self.survey, self.roles
        rater = [roles["rater"]] if "rater" in roles else []
        usual = self._called(names_for("id"))
        others = [name for name in survey.columns if name not in {*roles.values(), *labels, *survey.nested}]
        short = [name for name in others if not ROW_NUMBERS.fullmatch(name) and self._could_be_ids(name)]
        # Any other column may tell the rows apart by chance, as a time does. With raters' rows, it surely does.
        for name in [*usual, *(name for name in short if not rater or plain(name).endswith(" id"))]:
            is_a_rows = rater and name != "id" and survey.identify(name)
            if not is_a_rows and name not in survey.table.private and survey.identify(name, *rater):
                return (name,)
        if roles.get("cluster", "").startswith(f"{PARENT}."):
            own = [[name] for name in [*usual, roles.get("system")] if name and name not in survey.nested]
            for extra in [[], *own]:
                if survey.identify(roles["cluster"], *extra, *rater):
                    return roles["cluster"], *extra
        if "id" not in survey.columns:
            return ()
        more = [roles[role] for role in ("system", "question", "candidate", "a", "b", "chosen") if role in roles]
        for extra in [*([name] for name in more), more]:
            if survey.identify("id", *extra, *rater):
                return "id", *extra
        return ("id",)

    def items_repeat(self, ids: Sequence[str]) -> bool:
        shown = [self.roles[role] for role in ("question", "candidate", "a", "b") if role in self.roles]
        return bool(ids or shown) and not self.survey.identify(*ids or shown)

    def _called(self, names: Iterable[str]) -> list[str]:
        """The free columns with these names. A nested one counts by its own key, after those of the file."""
        survey, wanted = self.survey, list(names)
        taken = {*self.roles.values(), *self.criteria}
        free = [one for one in survey.columns if not any(f"{one}.".startswith(f"{name}.") for name in taken)]
        found = [column for name in wanted for column in free if plain(column) == name]
        inner = [one for one in free if one in survey.nested and one.partition(".")[0] not in survey.table.private]
        return found + [column for name in wanted for column in inner if own_name(column) == name]

    def _text_in(self, column: str, role: str) -> str | None:
        """Of an object such as `output: {text, model}`, the part to show. None if its parts have other roles."""
        parts = {own_name(path): path for path in self.survey.parts_of(column).values()}
        for name in [*names_for(role), *(["answer"] if role == "reference" else []), "text", "content", "raw"]:
            if name in parts:
                return parts[name]
        holds_others = any(name in parts for other in SHOWN for name in names_for(other))
        return None if holds_others else column

    def _suits(self, role: str, column: str) -> bool:
        survey = self.survey
        if role in ("gold", "verdict") and column in survey.nested:  # Which of several it is, only a person can tell.
            key = column.rpartition(".")[2]
            return sum(path.endswith(f".{key}") for path in survey.nested) == 1
        if role == "verdict" and "gold" in self.roles and (parts := survey.parts_of(column)):
            return parts.keys() >= survey.parts_of(self.roles["gold"]).keys() > set()
        if role == "verdict" and plain(column) == "judge" and "gold" in self.roles:  # Or else it names who judged.
            said = survey.labels(column)
            return bool(said.keys() & survey.labels(self.roles["gold"])) or not all(
                re.fullmatch(r"[a-z][\w.-]*", str(one)) for one in said
            )
        if role in ("rater", "system"):
            return (
                survey.holds_short_texts(column, 80)
                and len(survey.labels(column)) > 1
                and all(survey.texts(column) if role == "system" else ())
            )
        return role != "cluster" or (all(survey.texts(column)) and survey.holds_short_texts(column, 200))

    def _could_be_ids(self, column: str) -> bool:
        keys = map(label_key, self.survey.texts(column))
        are_names = all(key.is_integer() if isinstance(key, float) else " " not in key for key in keys)
        return are_names and self.survey.holds_short_texts(column) and not self.survey.pictures_in(column)

    def _are_several_labels(self, column: str) -> bool:
        return self.survey.holds_lists(column) and not self.survey.parts_of(column)
