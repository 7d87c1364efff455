"""Observations as one plain record for each item, as baselines and results.json hold them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from judgetests.tasks.observations import Observations
from judgetests.tasks.task import Task


def as_stored(seen: Observations) -> Observations:
    """Compare only rounded with rounded, or a run differs from itself."""
    readings = {name: seen.task.rounded(table) for name, table in seen.readings.items()}
    return replace(seen, readings=readings, label_sd=np.round(seen.label_sd, seen.scale.stored_digits - 2))


def to_rows(seen: Observations) -> list[dict[str, Any]]:
    plain = seen.task.plain
    columns: dict[str, list[Any]] = {"id": seen.ids.tolist(), "content": seen.contents.tolist()}
    if (seen.clusters != seen.ids).any():
        columns["cluster"] = seen.clusters.tolist()
    if seen.systems is not None:
        columns["system"] = seen.systems.tolist()
    columns["gold"] = [plain(value) for value in seen.gold.tolist()]
    if seen.must_pass.any():
        columns["must_pass"] = seen.must_pass.tolist()
    if seen.label_sd.any():
        columns["label_sd"] = as_stored(seen).label_sd.tolist()
    tables = {name: table.tolist() for name, table in sorted(as_stored(seen).readings.items())}
    columns["readings"] = [
        {name: [plain(value) for value in table[row]] for name, table in tables.items()} for row in range(len(seen))
    ]
    return [dict(zip(columns, cells, strict=True)) for cells in zip(*columns.values(), strict=True)]


def from_rows(task: Task, rows: Sequence[Mapping[str, Any]]) -> Observations:
    def numbers(cells: Sequence[Any]) -> list[Any]:
        return [task.scale.by_name.get(cell, cell) for cell in cells]

    return Observations(
        task=task,
        ids=np.array([row["id"] for row in rows]),
        contents=np.array([row["content"] for row in rows]),
        gold=np.array(numbers([row["gold"] for row in rows]), float),
        must_pass=np.array([row.get("must_pass", False) for row in rows]),
        clusters=np.array([row.get("cluster", row["id"]) for row in rows]),
        slices={},
        systems=np.array([row["system"] for row in rows]) if "system" in rows[0] else None,
        label_sd=np.array([row.get("label_sd", 0.0) for row in rows]),
        lengths=np.full(len(rows), np.nan),
        readings={
            name: np.array([numbers(row["readings"][name]) for row in rows], float) for name in rows[0]["readings"]
        },
    )
