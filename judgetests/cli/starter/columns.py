"""The keys of a dataset, as its file suggests them."""

import re
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from judgetests.base.wording import some
from judgetests.cli.starter.roles import SHOWN, Roles, is_about_labels, label_in, names_for, own_name, plain
from judgetests.cli.starter.survey import Survey
from judgetests.data.cells import column_key
from judgetests.data.formats.json_files import PARENT
from judgetests.tasks.scale import label_key

_ALSO_A_JUDGES = {"score", "scores", "rating", "grade", "value"}
_OF_GRADES = re.compile(r"\b(human|rater|annotator|reviewer|comment|verdict|score|rating|grade|label|pass)s?\d*\b")
_ON_GRADES = re.compile(r"\b(annotation|feedback|critique|preference|justification|vote)s?\b")
_A_TIE = re.compile(r"(tie|draw|equal|same|both|neither)\b.*")
MOST_SLICES, MOST_VALUES_OF_A_SLICE, FEWEST_CLUSTERS, FRAMES = 3, 12, 10, 5


@dataclass(frozen=True)
class Graded:
    """One criterion's labels."""

    name: str | None
    columns: tuple[str, ...]
    verdict: str | None
    labels: Counter[str | float]
    meant: Counter[str | float]
    spellings: Mapping[str | float, str]
    """Of each meaning: the one that most rows use."""


@dataclass(frozen=True)
class Columns:
    survey: Survey
    roles: Roles
    given_values: Mapping[str, str]

    def require_one_gold(self) -> None:
        gold = self.roles.of.get("gold", "")
        rivals = [name for name in self.label_like if not _overlap(name, [self.roles.of.get("verdict", "")])]
        rivals = [
            name for name in rivals if name not in self.survey.table.private and name != self.roles.of.get("rater")
        ]
        if set(plain(gold).split()) <= _ALSO_A_JUDGES and gold and rivals:
            rival = min(rivals, key=lambda name: own_name(name) not in names_for("gold") or "human" not in name)
            raise self.survey.error(f"'{gold}' or '{rival}' could hold the labels. Give --gold.")

    @cached_property
    def graded(self) -> list[Graded]:
        """One for each criterion. An object of labels has a criterion under each key."""
        survey, gold, verdict = self.survey, self.roles.of.get("gold"), self.roles.of.get("verdict")
        if "chosen" in self.roles.of:
            return [Graded(None, (), verdict, Counter(), Counter("ab"), {})]
        if gold and not survey.parts_of(gold) and survey.listed_paths(gold):
            paths = some([f"'{path}'" for path in survey.listed_paths(gold)])
            raise survey.error(f"'{gold}' holds lists of objects. Give --gold with a path to the labels: {paths}")
        if not (parts := self._criteria):
            return [self._graded(None, self.roles.rater_columns or (gold or "",), verdict)]
        if deeper := [path for part in parts.values() for path in survey.parts_of(part).values()]:
            raise survey.error(f"'{gold}' holds objects. Give --gold with a path to the labels, such as {deeper[0]}")
        if verdict and (missing := [key for key in parts if key not in survey.parts_of(verdict)]):
            raise survey.error(
                f"'{verdict}' has no '{missing[0]}'. Give --gold with one path, such as {parts[missing[0]]}"
            )
        return [
            self._graded(key, (path,), verdict and label_in(survey, f"{verdict}.{key}")) for key, path in parts.items()
        ]

    @cached_property
    def _criteria(self) -> dict[str, str]:
        """Each one's name, to its column."""
        if given := self.roles.criteria:
            by_last_key = {path.rpartition(".")[2]: path for path in given}
            return by_last_key if len(by_last_key) == len(given) else {path.replace(".", "_"): path for path in given}
        parts = self.survey.parts_of(self.roles.of["gold"]) if "gold" in self.roles.of else {}
        graded = {key: path for key, path in parts.items() if not is_about_labels(self.survey, path)} or parts
        return {key: label_in(self.survey, path) for key, path in graded.items()}

    @property
    def renamed(self) -> dict[str, str]:
        """The roles of the texts that a judge is shown, to the file's columns."""
        roles = self.roles.of
        return {role: roles[role] for role in SHOWN if role in roles and roles[role] not in self.label_like}

    @property
    def for_a_judge(self) -> list[str]:
        """The columns that a judge may see, and can still find once the others have been renamed."""
        shown = [*self.renamed.values()]
        hidden = [*self._labels, self.roles.of.get("verdict", ""), *self._notes, *shown]
        return [
            *shown,
            *(name for name in self.survey.columns if not (_overlap(name, hidden) or self._is_private(name))),
        ]

    @cached_property
    def gold_values(self) -> Mapping[str, str]:
        """As given. Or else, for a pair, where the labels are the ends of the candidates' own names."""
        roles = self.roles.of
        if self.given_values or "a" not in roles:
            return self.given_values
        written = {label_key(text): text for text in self.survey.written(*self.roles.rater_columns or [roles["gold"]])}
        sides = {_side(roles["a"]): "A", _side(roles["b"]): "B"}
        sides = {"a": "A", "b": "B", "left": "A", "right": "B"} | (sides if len(sides) == 2 else {})
        meanings = {
            text: "tie" if _A_TIE.fullmatch(str(key)) else sides.get(_side(text)) for key, text in written.items()
        }
        if not {"A", "B"} <= set(meanings.values()) <= {"A", "B", "tie"}:
            return {}
        return {text: meant for text, meant in sorted(meanings.items()) if meant and label_key(text) != meant.lower()}

    @cached_property
    def pictures(self) -> dict[str, str]:
        kinds = {name: self.survey.pictures_in(name) for name in self.survey.columns if not self._is_private(name)}
        return {name: kind for name, kind in kinds.items() if kind}

    def dataset_keys(self, *, has_a_mean: bool) -> dict[str, Any]:
        roles, (first, *_) = self.roles.of, self.graded
        in_lists = self.roles.rater_columns and first.name is None
        columns: dict[str, Any] = {"id": list(ids) if len(ids) > 1 else ids[0]} if (ids := self.roles.ids) else {}
        columns |= self.renamed
        if "gold" in roles and not (in_lists or first.name):
            columns["gold"] = roles["gold"]
        # `images` reads a dotted name as a field within an object, which would stay hidden or be shown whole.
        nested = {re.sub(r"\W+", "_", path): path for path in self.pictures if path in self.survey.nested}
        nested = {name: path for name, path in nested.items() if path not in columns.values()}
        names = {path: name for name, path in (columns | nested).items() if isinstance(path, str) and "." in path}
        from_raters = (
            in_lists or "rater" in roles or any(self.survey.holds_lists(one.columns[0]) for one in self._named)
        )
        keys = {
            "columns": {role: column for role, column in (columns | nested).items() if column != role},
            "preference": {role: roles[role] for role in ("chosen", "rejected") if role in roles},
            "gold_values": dict(self.gold_values),
            "missing": list(self.survey.source.missing),
            "raters": {"by": roles["rater"]} if "rater" in roles else list(first.columns) if in_lists else None,
            "gold_from": from_raters and ("mean" if has_a_mean else "majority"),
            "cluster": self._cluster,
            "system": roles.get("system"),
            "slices": self._slices,
            "images": [names.get(column, column) for column in self.pictures],
            "frames": "moving" in self.pictures.values() and FRAMES,
            "notes": self._notes,
        }
        return {key: value for key, value in keys.items() if value}

    @cached_property
    def label_like(self) -> list[str]:
        """Other columns that look like someone's grades. A judge must not see them."""
        survey, roles = self.survey, self.roles.of
        shown = ("question", "candidate", "a", "b", "chosen", "rejected", "rater", "cluster", "system")
        taken = [*(roles[role] for role in shown if role in roles), *self.roles.ids, *self._labels]
        return [
            name
            for name in sorted(survey.columns)
            if not (_overlap(name, taken) or survey.parts_of(name) or self._is_private(name))
            and (
                (_OF_GRADES.search(plain(name)) and name not in roles.values())
                or _overlap(name, [roles.get("verdict", "")])
                or self.is_on_a_scale(name)
            )
        ]

    @property
    def marks_of_no_label(self) -> list[str]:
        """Those that the labels' columns use, such as N/A, and that the user did not name."""
        unnamed = self.survey.missing.difference(map(label_key, self.survey.source.missing))
        return sorted({text for text in self.survey.filled(*self._labels) if label_key(text) in unnamed})

    def is_on_a_scale(self, column: str) -> bool:
        return any(_is_on_the_scale(self.survey.labels(column), one.labels) for one in self.graded)

    @property
    def _labels(self) -> list[str]:
        """The columns that hold gold, or what it is made from."""
        return [column for one in self.graded for column in one.columns if column]

    @property
    def _named(self) -> list[Graded]:
        return [one for one in self.graded if one.name]

    def _graded(self, name: str | None, columns: tuple[str, ...], verdict: str | None) -> Graded:
        uses, labels = Counter(self.survey.written(*columns)), self.survey.labels(*columns)
        meanings = {label_key(written): label_key(meaning) for written, meaning in self.gold_values.items()}
        written = [*sorted(uses, key=lambda text: (uses[text], text)), *self.gold_values.values()]
        meant = Counter(meanings.get(label, label) for label in labels.elements())
        return Graded(name, columns, verdict, labels, meant, {label_key(text): text for text in written})

    def _is_private(self, column: str) -> bool:
        return column.partition(".")[0] in self.survey.table.private

    @property
    def _notes(self) -> list[str]:
        """A whole object, unless a judge needs some part of it."""
        needed = [column for role, column in self.roles.of.items() if role not in ("gold", "verdict")]
        commenting = [name for name in self.survey.columns if _ON_GRADES.search(plain(name.partition(".")[0]))]
        commenting = [name for name in commenting if not self.survey.parts_of(name)]
        holders = {path.rpartition(".")[0] for path in self._labels if path in self.survey.nested}
        beside = [path for holder in sorted(holders) for path in self.survey.parts_of(holder).values()]
        commenting += [path for path in beside if is_about_labels(self.survey, path)]
        commenting += [path.partition(".*.")[0] for path in self._labels if ".*." in path]  # Raters' own objects.
        hidden = [*self.label_like, *(name for name in commenting if not _overlap(name, [*needed, *self.roles.ids]))]
        heads = {name: name.partition(".")[0] if name in self.survey.nested else name for name in hidden}
        kept_apart = [*needed, *self.pictures, *self._criteria.values()]
        notes = {name if _overlap(head, kept_apart) else head: None for name, head in heads.items()}
        labels = [self.roles.of.get("gold"), *self._criteria.values()]
        return [name for name in notes if name not in labels and not self._is_private(name)]

    @property
    def unshown_texts(self) -> list[str]:
        """Columns of prose that the default prompt has no place for."""
        survey, taken = self.survey, [*self.roles.of.values(), *self.roles.ids, *self._labels, *self._notes]
        taken += self.pictures
        free = [name for name in survey.columns if not (_overlap(name, taken) or self._is_private(name))]
        return [
            name
            for name in free
            if not survey.parts_of(name)
            and any(" " in text for text in survey.written(name))
            and name not in self._slices
        ]

    @property
    def _cluster(self) -> str | None:
        """Answers to one question are not independent."""
        survey, roles = self.survey, self.roles.of
        if "cluster" in roles or len(self.roles.ids) > 1:
            return roles.get("cluster") or self.roles.ids[0]
        if "question" not in roles or "rater" in roles or not all(questions := survey.texts(roles["question"])):
            return None
        if roles["question"].startswith(f"{PARENT}."):
            return "question"
        return "question" if FEWEST_CLUSTERS <= len(set(questions)) <= len(questions) / 2 else None

    @property
    def _slices(self) -> list[str]:
        survey, taken = (
            self.survey,
            [*self.roles.of.values(), *self.roles.ids, *self._labels, *self._notes, *self.pictures],
        )
        most = min(MOST_VALUES_OF_A_SLICE, len(survey.table.rows) // 5)
        found = [
            name
            for name in survey.columns
            if not (_overlap(name, taken) or self._is_private(name))
            and 1 < len({*map(column_key, survey.texts(name))}) <= most
            and survey.holds_short_texts(name)
            and all(isinstance(label, str) for label in survey.labels(name))
            and self._is_the_items(name)
        ]
        return found[:MOST_SLICES]

    def _is_the_items(self, column: str) -> bool:
        """And not a rater's own."""
        if "rater" not in (roles := self.roles.of):
            return True
        shown = self.roles.ids or [roles[role] for role in ("question", "candidate", "a", "b") if role in roles]
        items = [*map(self.survey.texts, shown)]
        return len({*zip(*items, self.survey.texts(column), strict=True)}) == len({*zip(*items, strict=True)})


def _overlap(path: str, others: Collection[str]) -> bool:
    """Whether it is one of them, lies within one or holds one."""
    return any(f"{path}.".startswith(f"{other}.") or other.startswith(f"{path}.") for other in others if other)


def _side(name: str) -> str | float:
    """The 1 of output_1, or the a of "Model A"."""
    key = label_key(name)
    return key if isinstance(key, float) else label_key(["", *re.findall(r"[^\W\d_]+|\d+", key)][-1])


def _is_on_the_scale(values: Collection[str | float], labels: Collection[str | float]) -> bool:
    numbers = [label for label in labels if isinstance(label, float)]
    within = (v in labels or (isinstance(v, float) and numbers and min(numbers) <= v <= max(numbers)) for v in values)
    return len(values) > 1 and all(within)
