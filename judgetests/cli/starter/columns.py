"""Which column of a labelled file is which, and what its scale is: proposals, for a person to check."""

import math
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from judgetests.data.tables import NoColumnError, Table, cell_text, column_key, is_blank, read_table
from judgetests.errors import DataError
from judgetests.suite.scale import label_key
from judgetests.wording import short_path, some

USUAL_NAMES = {
    "gold": "gold, gold label, gold score, human, human score, human label, human rating, human grade, label, "
    "preference, preferred, winner, grade, rating, score",
    "verdict": "verdict, judge, judge score, judge verdict, judge label, judge output, judged, llm score, model score",
    "id": "id, item id, sample id, example id, uid, key, item, no, number, index, name",
    "a": "a, answer a, response a, output a, candidate a, option a",
    "b": "b, answer b, response b, output b, candidate b, option b",
    "question": "question, prompt, instruction, query, input",
    "reference": "reference, reference answer, ground truth, expected, expected answer, correct answer, target",
    "candidate": "candidate, answer, model answer, response, output, prediction, completion, text",
    "cluster": "cluster, clip, clip id, scene, scene id, video, video id, log, segment id, question id",
}
_WORST_FIRST = (
    "false no n fail failed bad poor wrong incorrect unsafe reject rejected",
    "partial partly fair ok okay neutral unsure middle",
    "true yes y pass passed good right correct safe accept accepted",
    "great excellent perfect",
)
_IMAGE = re.compile(r".*\.(png|jpe?g|webp|gif|bmp|tiff?)", re.I)
MOST_SLICES, MOST_VALUES_OF_A_SLICE = 3, 12


@dataclass(frozen=True)
class Columns:
    table: Table
    roles: Mapping[str, str]
    """A key of USUAL_NAMES, to the file's column."""

    @classmethod
    def of(cls, path: Path, given: Mapping[str, str]) -> "Columns":
        table, roles = _table(path, given), {role: column_key(name) for role, name in given.items()}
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
        for role, what in (("gold", "holds the labels"), ("id", "tells every row from the others")):
            if role not in roles:
                raise DataError(
                    f"{short_path(path)}: which column {what}? Give --{role}. It has {some(sorted(table.columns), 12)}."
                )
        return cls(table, roles)

    @property
    def is_pairwise(self) -> bool:
        return {"a", "b"} & self._labels() != set() and self._labels() <= {"a", "b", "tie"}

    def dataset_keys(self) -> dict[str, Any]:
        shown = ("id", "gold", "question", "reference", *("ab" if self.is_pairwise else ["candidate"]))
        rest = {name: _texts(self.table, name) for name in sorted(self.table.columns - {*self.roles.values()})}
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
            "columns": {role: self.roles[role] for role in shown if self.roles.get(role, role) != role},
            "cluster": self.roles.get("cluster"),
            "slices": slices[:MOST_SLICES],
            "images": images,
        }
        return {key: value for key, value in keys.items() if value}

    def scale(self) -> list[Any] | dict[str, float]:
        labels = self._labels()
        numbers = [label for label in labels if isinstance(label, float)]
        if numbers and 2 * len(numbers) >= len(
            labels
        ):  # A stray word is reported with its row when the file is loaded.
            low, high, whole = math.floor(min(numbers)), math.ceil(max(numbers)), all(n.is_integer() for n in numbers)
            usual = ((0, 1), (1, 5), (0, 5), (1, 10), (0, 10), (0, 100))
            low, high = next(
                ((a, b) for a, b in usual if a <= low and high <= b and (high > b * 0.6 or b == 1)), (low, high)
            )
            return (
                list(range(low, high + 1))
                if high - low <= 10 and (whole or high - low > 1)
                else {"min": low, "max": high}
            )
        ranks = {word: rank for rank, words in enumerate(_WORST_FIRST) for word in words.split()}
        words = sorted(map(str, labels))
        if len({ranks.get(word) for word in words} - {None}) < max(len(words), 2):
            where = f"{short_path(self.table.path)}: '{self.roles['gold']}'"
            raise DataError(
                f"{where} holds {some(words, 8)}. Give every label, worst first, as in --scale poor,fair,good"
            )
        return sorted(words, key=ranks.__getitem__)

    def _labels(self) -> set[str | float]:
        return {label_key(cell) for cell in _texts(self.table, self.roles["gold"]) if cell}


def _plain(name: str) -> str:
    return re.sub(r"[\W_]+", " ", name).strip()


def _table(path: Path, given: Mapping[str, str]) -> Table:
    """The header is the first row that has a column of labels."""
    if known := given.get("id") or given.get("gold"):
        return read_table(path, id_column=known)
    usual = [name for role in ("id", "gold") for name in USUAL_NAMES[role].split(", ") if name != "no"]
    with suppress(NoColumnError):
        return read_table(path, id_column=[name.replace(" ", joint) for name in usual for joint in " _-"])
    raise DataError(f"{short_path(path)}: no row looks like a header. Name the column of labels with --gold.")


def _texts(table: Table, column: str) -> Sequence[str]:
    return ["" if is_blank(cell := cells.get(column)) else cell_text(cell) for _, cells in table.rows]


def _identifies(table: Table, column: str) -> bool:
    return len(set(_texts(table, column)) - {""}) == len(table.rows)
