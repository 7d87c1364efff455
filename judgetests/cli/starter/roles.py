"""Which column is which. A flag decides, or else a usual name that has no rival and suits the column's values."""

import math
import re
from collections.abc import Collection, Mapping

from judgetests.base.errors import DataError
from judgetests.cli.starter.asking import Choice, UnclearError
from judgetests.cli.starter.flags import COLUMN_FLAGS, join
from judgetests.cli.starter.survey import Survey
from judgetests.data.reshaping.ids import ROW_NUMBERS
from judgetests.prompts.background import CONTEXT_COLUMNS, background_columns
from judgetests.tasks.scale import label_key

USUAL_NAMES = {
    "gold": ("gold", "gold label", "label", "true label", "human", "human score", "human label", "human rating",
             "score", "rating", "grade", "winner", "preferred"),
    "verdict": ("verdict", "judge score", "judge verdict", "judge label", "judge output", "predicted label",
                "prediction"),
    "question": ("question", "prompt", "instruction", "query", "input", "parent question"),
    "reference": ("reference", "reference answer", "ground truth", "expected", "expected answer", "expected output"),
    "candidate": ("candidate", "answer", "model answer", "response", "actual output", "output text", "text"),
    "id": ("id", "item id", "sample id", "example id", "uid", "key"),
    "rater": ("rater", "rater id", "annotator", "annotator id", "worker id"),
    "cluster": ("cluster", "clip", "clip id", "scene", "scene id", "scenario", "video id", "question id", "parent id"),
    "system": ("system", "system id", "model", "model name"),
    "slices": ("category", "subset", "topic", "domain", "language", "difficulty", "weather"),
}  # fmt: skip
_USUAL_CRITERION = re.compile(
    r"(correct|concise|helpful|faithful|complete|natural|engaging|grounded|harmless)(ness)?|"
    r"accuracy|clarity|coherence|consistency|fluency|overall|relevance|safety|style|tone|understandability"
)
_ONE_OF_A_PAIR = re.compile(r"((?:answer|response|output|candidate) ?|(?=[ab]))([ab12])")
_ONE_RATERS_LABELS = re.compile(r"(rater|annotator|human) ?\d+")
_VERDICT_WORDS = {"score", "rating", "verdict", "grade", "better", "worse"}
_WORDS_FOR_TWO_LABELS = {"yes", "no", "true", "false", "correct", "incorrect", "pass", "fail"}
CANDIDATE_ROLES = ("candidate", "pair", "preference")
FEWEST_CLUSTERS, MOST_VALUES_OF_A_SLICE = 10, 12


def as_words(name: str) -> str:
    return re.sub(r"[\W_]+", " ", name).strip()


def usual_headings() -> list[str]:
    names = [name for role in USUAL_NAMES.values() for name in role]
    return [name.replace(" ", joint) for name in [*names, "chosen", "rejected"] for joint in " _-"]


class Roles:
    """Each role's columns, as in `roles["gold"]`. doubts.py decides whether they are certain enough."""

    def __init__(self, survey: Survey, given: Mapping[str, list[str]], used_by_judge: Collection[str]) -> None:
        """`used_by_judge` are the names in the user's prompt, or their function's parameters."""
        self.survey, self.given, self.columns = survey, given, dict(given)
        self._check_given()
        self._find_labels()
        self._find_texts()
        self._find_contexts()
        self.columns["shown"] = [
            name
            for name in [*self.free_columns(), *self["context"]]
            if {name, name.partition(".")[0]} & {*used_by_judge}
        ]
        self._find_ids()
        self._find_groups()

    def __getitem__(self, role: str) -> list[str]:
        return self.columns.get(role, [])

    @property
    def label_columns(self) -> list[str]:
        return self["gold"] or self.rater_columns

    @property
    def rater_columns(self) -> list[str]:
        return self["rater"] if len(self["rater"]) > 1 else []

    @property
    def has_a_row_per_rater(self) -> bool:
        return len(self["rater"]) == 1

    @property
    def notes(self) -> list[str]:
        """The columns that have no part in an item. They might give gold away, so no judge sees them."""
        return [*self["note"], *(name for name in self.free_columns() if not ROW_NUMBERS.fullmatch(name))]

    @property
    def content(self) -> list[str]:
        """The columns that a judge is shown."""
        roles = ("question", "reference", "context", *CANDIDATE_ROLES, "images", "window", "shown")
        return [*dict.fromkeys(name for role in roles for name in self[role])]

    @property
    def has_candidates(self) -> bool:
        return any(self[role] for role in CANDIDATE_ROLES)

    @property
    def background_names(self) -> Collection[str]:
        """The names under which the default prompt shows a context or a trace of these items."""
        return background_columns({"candidate": None} if self.has_candidates else {})

    @property
    def traces(self) -> list[str]:
        """Without a candidate, these are what is judged."""
        named = {*self.background_names} - {*CONTEXT_COLUMNS}
        found = [column for column in self["context"] if column in named or self.survey.holds_transcripts(column)]
        has_nothing_else = "candidate" in self.given and not self.has_candidates
        return found or (self["context"][-1:] if has_nothing_else else [])

    def free_columns(self) -> list[str]:
        """Those that have no role."""
        taken = {path for columns in self.columns.values() for name in columns for path in self.survey.within(name)}
        return [name for name in self.survey.columns if name not in taken]

    def is_one_group(self, column: str) -> bool:
        """Whether it is named like a slice, the system or a split, and has just one value."""
        names = (*USUAL_NAMES["slices"], *USUAL_NAMES["system"], "split")
        return as_words(column) in names and self.survey.count_distinct(column) == 1

    def _named_as(self, role: str) -> list[str]:
        def names(path: str) -> set[str]:
            return {as_words(path), as_words(re.sub(r"^(data|inputs?|outputs?)\.|\.(text|content|value)$", "", path))}

        # A part of an id may also be the cluster or the system.
        columns = [*self.free_columns(), *(self["id"] if role in ("cluster", "system") and self["id"][1:] else [])]
        return [path for path in columns if names(path) & set(USUAL_NAMES[role])]

    def _usual(self, role: str) -> str | None:
        """The one free column with a usual name for a role, unless a flag has settled that role."""
        found = [] if role in self.columns else self._named_as(role)
        return role if role in found else found[0] if len(found) == 1 else None

    def _check_given(self) -> None:
        if sum(bool(self[role]) for role in CANDIDATE_ROLES) > 1:
            raise DataError("give just one of --candidate, --pair and --preference")
        for column in {*self.content} & {*self["gold"], *self["verdict"]}:
            raise DataError(f"'{column}' cannot both be shown to a judge and hold labels or verdicts")
        for role, columns in self.given.items():
            expected = COLUMN_FLAGS[role][0]
            if columns and not expected.endswith("...") and len(columns) != len(expected.split(",")):
                raise DataError(f"--{role} takes {expected}, and not {join(columns)}")

    def _find_labels(self) -> None:
        survey, free = self.survey, self.free_columns()
        if not (self["gold"] or self.given.keys() & CANDIDATE_ROLES):
            self.columns["preference"] = ["chosen", "rejected"] if {"chosen", "rejected"} <= {*free} else []
        if self["preference"]:
            return
        gold = self._usual("gold")
        if len(self["gold"]) == 1:
            self.columns["gold"] = self._labels_within(self["gold"][0])
        elif gold and not survey.holds_lists(gold):  # A list may be of raters, of criteria or of systems.
            self.columns["gold"] = [gold]
        elif "gold" not in self.given:
            holders = [f"{name}{plural}" for name in USUAL_NAMES["gold"] for plural in ("", "s")]
            held = [path for path in free if as_words(path.rpartition(".")[0]) in holders]
            self.columns["gold"] = [*filter(_is_a_criterion, held)]
        raters = [name for name in free if _ONE_RATERS_LABELS.fullmatch(as_words(name)) and name not in self["gold"]]
        if len(raters) > 1 and len(self["gold"]) < 2:
            self.columns.setdefault("rater", raters)
        verdict = self._usual("verdict") if len(self["gold"]) < 2 else None
        # `prediction` is as often the answer to be judged.
        if verdict and (verdict != "prediction" or survey.labels(verdict).keys() <= self._labels()):
            self.columns["verdict"] = [verdict]

    def _labels_within(self, gold: str) -> list[str]:
        """The keys of an object of labels may be criteria, but also raters or systems."""
        survey, paths = self.survey, self.survey.within(gold)
        paths = [path for path in paths if not survey.holds_prose(path) and len(survey.labels(path)) > 1] or paths
        if len(paths) == 1 or all(map(_is_a_criterion, paths)):
            return paths
        choices = [Choice("gold", join(paths), "each is a criterion of the same answer")]
        choices += [Choice("gold", join([path]), "this alone, as where each is of another system") for path in paths]
        problem = f"'{gold}' holds several labels. If each is a rater's, name them with --rater and not --gold."
        raise UnclearError(problem, choices)

    def _labels(self) -> set[str | float]:
        return set(self.survey.labels(*self.label_columns))

    def _find_texts(self) -> None:
        survey = self.survey
        self.columns["images"] = [name for name in survey.columns if None not in survey.pictures_in(name)]
        if not (self["preference"] or {"candidate", "pair"} & self.given.keys()):
            names = {name: as_words(re.sub(r"\.(text|content)$", "", name)) for name in self.free_columns()}
            pair = sorted((name for name in names if _ONE_OF_A_PAIR.fullmatch(names[name])), key=names.__getitem__)
            if len(pair) == 2 and names[pair[0]][:-1] == names[pair[1]][:-1]:
                self.columns["pair"] = pair
        for role in ("question", "reference", "candidate"):
            column = None if role == "candidate" and (self["pair"] or self["preference"]) else self._usual(role)
            if column and (column == role or role == "question" or not self._reads_like_verdicts(column)):
                self.columns[role] = [column]

    def _find_contexts(self) -> None:
        survey, free, found = self.survey, {*self.free_columns()}, []
        for name in filter(survey.table.has, self.background_names):
            paths = survey.within(name)
            may_be_ids = name not in CONTEXT_COLUMNS or paths != [name]  # As in a span's context, or a trace's id.
            if {*paths} <= free and (any(map(survey.holds_prose, paths)) or not may_be_ids):
                found.append(name)
        self.columns.setdefault("context", found)

    def _reads_like_verdicts(self, column: str) -> bool:
        """Whether nearly every cell names a label or speaks of a verdict, as a judge's replies do."""
        labels = self._labels() - {"a"}
        telling = labels | _VERDICT_WORDS | (_WORDS_FOR_TWO_LABELS if len(labels) == 2 else set())
        numbers = [label for label in labels if isinstance(label, float)]
        low, high = min(numbers, default=math.inf), max(numbers, default=-math.inf)

        def is_telling(word: str | float) -> bool:
            return word in telling or (isinstance(word, float) and low <= word <= high)

        cells = [re.findall(r"\d+\.\d+|\w+", text) for text in self.survey.texts(column)[:200] if text]
        hits = [words for words in cells if any(is_telling(label_key(word)) for word in words)]
        return len(hits) > 0.75 * len(cells)

    def _find_ids(self) -> None:
        survey, rater, id_column = self.survey, self._usual("rater"), self._usual("id")
        if id_column:
            self.columns["id"] = [id_column]
        item = self["id"] or self.content
        if rater and item and not survey.never_repeat(*item) and survey.never_repeat(*item, rater):
            self.columns["rater"] = [rater]
        elif rater:
            self.columns["note"] = [rater]
        if id_column and self.ids_number_the_ratings():
            # A suite takes a column called id unless it names others.
            self.columns["id"] = self.content if id_column == "id" else []
            self.columns["note"] = [] if id_column == "id" else [id_column]

    def ids_number_the_ratings(self) -> bool:
        never_repeat = self.survey.never_repeat
        items_repeat = not (self.content and never_repeat(*self.content))
        return self.has_a_row_per_rater and bool(self["id"]) and never_repeat(*self["id"]) and items_repeat

    def _find_groups(self) -> None:
        survey = self.survey
        item = self["id"] or self.content
        items = survey.count_distinct(*item) if self.has_a_row_per_rater and item else len(survey.table.rows)
        groups = [name for name in self._named_as("cluster") if not survey.holds_prose(name)]
        for name in [*groups, *({"id"} & {*self["id"]}), *self["question"]]:
            if all(survey.texts(name)) and FEWEST_CLUSTERS <= survey.count_distinct(name) <= 0.8 * items:
                self.columns.setdefault("cluster", [name])
        for name in filter(survey.never_repeat, groups):  # A clip with one row is no cluster, but names that row.
            self.columns.setdefault("note" if self["id"] else "id", []).append(name)
        system = self._usual("system")
        is_a_prompt = system == "system" and survey.holds_prose(system)
        if system and not is_a_prompt and all(survey.texts(system)) and 1 < survey.count_distinct(system) <= items / 2:
            self.columns["system"] = [system]
        slices = self._named_as("slices")
        self.columns["slices"] = [n for n in slices if 1 < survey.count_distinct(n) <= MOST_VALUES_OF_A_SLICE]


def _is_a_criterion(path: str) -> bool:
    return bool(_USUAL_CRITERION.fullmatch(path.removesuffix(".score").rpartition(".")[2]))
