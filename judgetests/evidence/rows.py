"""Observations as one plain record for each item, as baselines and results.json hold them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from judgetests.tasks.observations import Floats, Observations
from judgetests.tasks.task import Task


def as_stored(seen: Observations) -> Observations:
    """Rounds the verdicts as files store them. Compare only rounded with rounded, or a run differs from itself."""
    readings = {name: seen.task.rounded(table) for name, table in seen.readings.items()}
    return replace(seen, readings=readings, label_sd=np.round(seen.label_sd, seen.scale.stored_digits - 2))


def to_rows(seen: Observations, *, with_ratings: bool = False) -> list[dict[str, Any]]:
    stored = as_stored(seen)
    columns: dict[str, list[Any]] = {"id": seen.ids.tolist(), "content": seen.contents.tolist()}
    if (seen.clusters != seen.ids).any():
        columns["cluster"] = seen.clusters.tolist()
    if seen.systems is not None:
        columns["system"] = seen.systems.tolist()
    columns["gold"] = _plain(seen.task, seen.gold)
    if with_ratings and seen.ratings is not None:
        columns["ratings"] = [
            {str(rater): float(row[rater]) for rater in np.flatnonzero(~np.isnan(row))} for row in seen.ratings
        ]
    if seen.must_pass.any():
        columns["must_pass"] = seen.must_pass.tolist()
    if seen.borrowed is not None:
        columns["borrowed"] = seen.borrowed.tolist()
    if seen.sealed is not None:
        columns["sealed"] = seen.sealed.tolist()
    if seen.label_sd.any():
        columns["label_sd"] = stored.label_sd.tolist()
    columns["readings"] = as_records(
        {name: _plain(seen.task, table) for name, table in sorted(stored.readings.items())}
    )
    return as_records(columns)


def as_records(columns: Mapping[str, Sequence[Any]]) -> list[dict[str, Any]]:
    """Turns columns into one dict for each row."""
    (first, cells), *others = columns.items()
    records = [{first: cell} for cell in cells]
    for name, cells in others:
        for record, cell in zip(records, cells, strict=True):
            record[name] = cell
    return records


def for_each_distinct(function: Callable[[float], Any], values: Floats) -> list[Any]:
    """What `function` gives for each of the values, in nested lists of their shape."""
    bits, places = np.unique(values.astype(float).view(np.int64), return_inverse=True)  # As 0.0 equals -0.0.
    results = np.fromiter(map(function, bits.view(float).tolist()), object, len(bits))
    return list(results[places].reshape(values.shape).tolist())


def _plain(task: Task, verdicts: Floats) -> list[Any]:
    return for_each_distinct(task.json_value, verdicts)


def from_rows(task: Task, rows: Sequence[Mapping[str, Any]]) -> Observations:
    def numbers(cells: Sequence[Any]) -> Floats:
        return np.array(list(map(task.scale.by_name.get, cells, cells)), float)

    def table(name: str) -> Floats:
        return numbers([cell for row in rows for cell in row["readings"][name]]).reshape(len(rows), -1)

    ids, first = np.array([row["id"] for row in rows]), rows[0]
    return Observations(
        task=task,
        ids=ids,
        contents=np.array([row["content"] for row in rows]),
        gold=numbers([row["gold"] for row in rows]),
        must_pass=np.array([row["must_pass"] for row in rows]) if "must_pass" in first else np.zeros(len(rows), bool),
        clusters=np.array([row["cluster"] for row in rows]) if "cluster" in first else ids,
        slices={},
        systems=np.array([row["system"] for row in rows]) if "system" in first else None,
        ratings=_ratings([row["ratings"] for row in rows]) if "ratings" in first else None,
        borrowed=np.array([row["borrowed"] for row in rows]) if "borrowed" in first else None,
        sealed=np.array([row["sealed"] for row in rows]) if "sealed" in first else None,
        label_sd=np.array([row.get("label_sd", 0.0) for row in rows]),
        lengths=np.full(len(rows), np.nan),
        readings={name: table(name) for name in first["readings"]},
    )


def _ratings(labels_by_item: Sequence[Mapping[str, float]]) -> Floats:
    """A table of items x raters, from each item's labels by the rater's number. A missing label is NaN."""
    table = np.full(
        (len(labels_by_item), 1 + max((int(rater) for labels in labels_by_item for rater in labels), default=0)), np.nan
    )
    for row, labels in zip(table, labels_by_item, strict=True):
        row[[*map(int, labels)]] = [*labels.values()]
    return table
