"""Which column of a labelled file is which: proposals, for a person to check."""

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from judgetests.base.errors import DataError
from judgetests.base.wording import short_path, some
from judgetests.data.tables import NoColumnError, Table, cell_text, column_key, is_blank, read_table
from judgetests.tasks.scale import label_key

USUAL_NAMES = {
    "gold": "gold, gold label, gold score, human, human score, human label, human rating, human grade, label, "
    "preference, preferred, winner, gold class, true label, true class, class, grade, rating, score",
    "verdict": "verdict, judge, judge score, judge verdict, judge label, judge output, judged, "
    "llm verdict, llm score, model score, predicted, predicted label, predicted class",
    "id": "id, item id, sample id, example id, uid, key, item, no, number, index, name",
    "a": "a, answer a, response a, output a, candidate a, option a, answer 1, response 1, output 1",
    "b": "b, answer b, response b, output b, candidate b, option b, answer 2, response 2, output 2",
    "question": "question, prompt, instruction, query, input",
    "reference": "reference, reference answer, ground truth, expected, expected answer, correct answer, target",
    "candidate": "candidate, answer, model answer, response, output, prediction, completion, text",
    "cluster": "cluster, clip, clip id, scene, scene id, video, video id, log, segment id, question id",
}
_ALSO_A_JUDGES = {"score", "rating", "grade"}
_OF_GRADES = re.compile(r"\b(human|rater|annotator|reviewer|comment|verdict|score|rating|grade|label|pass)s?\d*\b")
_IMAGE = re.compile(r".*\.(png|jpe?g|webp|gif|bmp|tiff?)", re.I)
MOST_SLICES, MOST_VALUES_OF_A_SLICE = 3, 12


@dataclass(frozen=True)
class Columns:
    table: Table
    roles: Mapping[str, str]
    """A key of USUAL_NAMES, to the file's column."""
    gold_values: Mapping[str, str]

    @classmethod
    def of(
        cls, path: Path, given: Mapping[str, str], gold_values: Mapping[str, str], encoding: str | None
    ) -> "Columns":
        table, roles = _table(path, given, encoding), {role: column_key(name) for role, name in given.items()}
        for name in given.values():
            table.require(name)
        plain = {_plain(name): name for name in sorted(table.columns)}
        for role, names in USUAL_NAMES.items():
            free = [plain[name] for name in names.split(", ") if name in plain and plain[name] not in roles.values()]
            if free := [name for name in free if role != "id" or name == "id" or _identifies(table, name)]:
                roles.setdefault(role, free[0])
        others = sorted(table.columns - {roles.get("gold"), roles.get("verdict")})
        if unique := [name for name in others if _identifies(table, name)]:
            roles.setdefault("id", min(unique, key=lambda name: len("".join(_texts(table, name)))))
        where = short_path(path)
        if "gold" not in roles:
            raise DataError(
                f"{where}: which column holds the labels? Give --gold. It has {some(sorted(table.columns), 12)}."
            )
        if "id" not in roles:
            raise DataError(f"{where}: no column tells every row from the others. Add one named id.")
        if "verdict" not in roles and "candidate" not in given and _repeats_the_labels(table, roles):
            roles["verdict"] = roles.pop("candidate")  # As `prediction` does beside `text` and `label`.
            texts = [plain[name] for name in USUAL_NAMES["candidate"].split(", ") if name in plain]
            if free := [name for name in texts if name not in roles.values()]:
                roles["candidate"] = free[0]
        columns = cls(table, roles, gold_values)
        rivals = [name for name in columns.label_like if name != roles.get("verdict")]
        if "gold" not in given and _plain(roles["gold"]) in _ALSO_A_JUDGES and rivals:
            raise DataError(f"{where}: '{roles['gold']}' or '{rivals[0]}' could hold the labels. Give --gold.")
        return columns

    @property
    def has_two_candidates(self) -> bool:
        return {"a", "b"} <= self.roles.keys() and "candidate" not in self.roles

    def dataset_keys(self) -> dict[str, Any]:
        shown = ("id", "gold", "question", "reference", *("ab" if self.has_two_candidates else ["candidate"]))
        rest = {
            name: _texts(self.table, name)
            for name in sorted(self.table.columns - {*self.roles.values(), *self.label_like})
        }
        images = [name for name, cells in rest.items() if all(map(_IMAGE.fullmatch, cells))]
        most = min(MOST_VALUES_OF_A_SLICE, len(self.table.rows) // 5)
        slices = [
            name
            for name, cells in rest.items()
            if name not in images
            and 1 < len({*map(column_key, cells)}) <= most
            and all(len(cell) <= 40 and isinstance(label_key(cell), str) for cell in cells)
        ]
        keys = {
            "columns": {
                role: self.roles[role] for role in shown if self.roles.get(role, role) not in (role, *self.label_like)
            },
            "gold_values": dict(self.gold_values),
            "cluster": self.roles.get("cluster"),
            "slices": slices[:MOST_SLICES],
            "images": images,
            "notes": self.label_like,
        }
        return {key: value for key, value in keys.items() if value}

    @cached_property
    def label_like(self) -> list[str]:
        """Other columns that look like someone's grades. A judge must not see them."""
        taken = {self.roles.get(role) for role in ("id", "gold", "question", "candidate", "a", "b")}
        labels = self.labels
        return [
            name
            for name in sorted(self.table.columns - taken)
            if (_OF_GRADES.search(_plain(name)) and name not in self.roles.values())
            or name == self.roles.get("verdict")
            or (name != self.roles.get("cluster") and _is_on_the_scale(_labels(self.table, name), labels))
        ]

    @cached_property
    def labels(self) -> Counter[str | float]:
        return _labels(self.table, self.roles["gold"])

    @cached_property
    def gold(self) -> Counter[str | float]:
        """What the labels mean."""
        meanings = {label_key(written): label_key(meaning) for written, meaning in self.gold_values.items()}
        return Counter(meanings.get(label, label) for label in self.labels.elements())

    @cached_property
    def spellings(self) -> dict[str | float, str]:
        """Of each meaning: the one that most rows use."""
        uses = Counter(_texts(self.table, self.roles["gold"]))
        written = [*sorted(uses, key=lambda text: (uses[text], text)), *self.gold_values.values()]
        return {label_key(text): text for text in written}

    @property
    def verdicts_are_written_as_gold_is(self) -> bool:
        verdicts, mapped = set(_labels(self.table, self.roles["verdict"])), set(map(label_key, self.gold_values))
        other_numbers = [one for one in verdicts - mapped - set(self.labels) if isinstance(one, float)]
        return bool(verdicts & mapped) and not other_numbers

    @property
    def has_raw_replies(self) -> bool:
        return any(
            " " in cell and label_key(cell) not in self.labels for cell in _texts(self.table, self.roles["verdict"])
        )


def _repeats_the_labels(table: Table, roles: Mapping[str, str]) -> bool:
    if "candidate" not in roles or "reference" in roles or "question" in roles:
        return False
    said, labels = _labels(table, roles["candidate"]), _labels(table, roles["gold"])
    return sum(uses for label, uses in said.items() if label in labels) > 0.9 * said.total()


def _labels(table: Table, column: str) -> Counter[str | float]:
    return Counter(label_key(cell) for cell in _texts(table, column) if cell)


def _is_on_the_scale(values: Collection[str | float], labels: Collection[str | float]) -> bool:
    numbers = [label for label in labels if isinstance(label, float)]
    within = (v in labels or (isinstance(v, float) and numbers and min(numbers) <= v <= max(numbers)) for v in values)
    return len(values) > 1 and all(within)


def _plain(name: str) -> str:
    return re.sub(r"[\W_]+", " ", name).strip()


def _table(path: Path, given: Mapping[str, str], encoding: str | None) -> Table:
    """The header is the first row that has a column of labels."""
    if known := given.get("id") or given.get("gold"):
        return read_table(path, id_column=known, encoding=encoding)
    usual = [name for role in ("id", "gold") for name in USUAL_NAMES[role].split(", ") if name != "no"]
    with suppress(NoColumnError):
        spellings = [name.replace(" ", joint) for name in usual for joint in " _-"]
        return read_table(path, id_column=spellings, encoding=encoding)
    raise DataError(f"{short_path(path)}: no row looks like a header. Name the column of labels with --gold.")


def _texts(table: Table, column: str) -> Sequence[str]:
    return ["" if is_blank(cell := cells.get(column)) else cell_text(cell) for _, cells in table.rows]


def _identifies(table: Table, column: str) -> bool:
    return len(set(_texts(table, column)) - {""}) == len(table.rows)
