"""Synthetic datasets of any size, with recorded verdicts and the suite that gates them."""

import csv
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

_CLASSES = ["supported", "unsupported", "irrelevant", "unclear"]
_LIMITS: dict[str, dict[str, dict[str, float]]] = {
    "score": {name: {"min": 0.1} for name in ("accuracy", "kappa", "spearman", "fail_f1")} | {"mae": {"max": 2}},
    "pairwise": {name: {"min": 0.1} for name in ("accuracy", "kappa", "rr")},
    "classify": {name: {"min": 0.1} for name in ("accuracy", "kappa", "macro_f1", "recall")},
}


@dataclass(frozen=True)
class Gate:
    items: int
    task: str = "score"
    suffix: str = ".csv"
    whole_scores: bool = False
    """If not, they have four decimals."""
    slices: int = 0
    """With any, each metric is gated on its worst."""
    with_texts_and_clusters: bool = False

    def suite(self, folder: Path) -> dict[str, Any]:
        """Its keys, for the files that `write` puts in `folder`."""
        dataset = {"path": str(folder / f"items{self.suffix}")}
        dataset |= {"slices": "topic"} if self.slices else {}
        dataset |= {"cluster": "source"} if self.with_texts_and_clusters else {}
        scope = {"worst_slice": True} if self.slices else {}
        return {
            "task": self.task,
            "datasets": {"d": dataset},
            "judges": {"recorded": {"kind": "replay", "path": str(folder / f"verdicts{self.suffix}")}},
            "regression": {},
            "thresholds": {metric: limits | scope for metric, limits in _LIMITS[self.task].items()},
        } | ({"classes": _CLASSES} if self.task == "classify" else {})

    def write(self, folder: Path, *, seed: int, worse: bool = False) -> None:
        """Each seed draws all of the verdicts afresh, so that no shortcut spares the permutations."""
        labels = np.array({"score": [1, 2, 3, 4, 5], "pairwise": ["A", "B"], "classify": _CLASSES}[self.task])
        numbers = range(self.items)
        gold = np.random.default_rng(0).integers(len(labels), size=self.items)
        ids = [f"item-{n}" for n in numbers]
        items: dict[str, Sequence[object]] = {"id": ids, "gold": labels[gold].tolist()}
        if self.slices:
            items["topic"] = [f"topic {n % self.slices}" for n in numbers]
        if self.with_texts_and_clusters:
            items["source"] = [f"source {n // self.slices if self.slices else n // 4}" for n in numbers]
            for name in ("question", "a", "b") if self.task == "pairwise" else ("question", "reference", "candidate"):
                items[name] = [f"The {name} of item {n}. " + "It goes on for a while. " * (n % 7) for n in numbers]
        _write_table(folder / f"items{self.suffix}", items)
        _write_table(folder / f"verdicts{self.suffix}", self._verdicts(ids, labels, gold, seed, worse))

    def _verdicts(self, ids: list[str], labels: Any, gold: Any, seed: int, worse: bool) -> dict[str, Sequence[object]]:
        random = np.random.default_rng([seed, 1])
        if self.task == "score":
            scores = np.clip(labels[gold] + random.normal(0, 0.9 if worse else 0.8, self.items), 1, 5)
            return {
                "id": ids,
                "verdict": (scores.round().astype(int) if self.whole_scores else scores.round(4)).tolist(),
            }

        def picked(truth: Any) -> list[str]:
            is_wrong = random.random(self.items) < (0.2 if worse else 0.15)
            return list(labels[(truth + is_wrong) % len(labels)].tolist())

        if self.task == "classify":
            return {"id": ids, "verdict": picked(gold)}
        orders = ["anchor"] * self.items + ["position_flip"] * self.items
        return {"id": ids * 2, "perturbation": orders, "verdict": picked(gold) + picked(1 - gold)}


def _write_table(path: Path, columns: Mapping[str, Sequence[object]]) -> None:
    rows = zip(*columns.values(), strict=True)
    with path.open("w", newline="") as file:
        if path.suffix == ".csv":
            csv.writer(file).writerows([list(columns), *rows])
        else:
            file.writelines(json.dumps(dict(zip(columns, row, strict=True))) + "\n" for row in rows)
