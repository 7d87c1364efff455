"""The verdicts that a baseline holds."""

import json
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from judgetests.base.setting_secrets import masked
from judgetests.base.storing import read_json
from judgetests.data.cells import id_text
from judgetests.evidence.rows import from_rows, to_rows
from judgetests.gate.baselines.file import BaselineFile
from judgetests.measure.estimates import Calibration
from judgetests.tasks.observations import Observations
from judgetests.tasks.reading_names import ANCHOR, FLIP
from judgetests.tasks.task import Task

_VERDICT_KEYS = ("readings", "label_sd")
_HEX_DIGITS = 8

Cells = Mapping[str, NDArray[np.int64]]
"""For each column that the judge is sent, a hash of each item's cell."""


@dataclass(frozen=True)
class Baseline:
    observations: Observations
    """The verdicts of the last update. The metrics, the judge and the calibrator go with them.

    Slices and single raters' labels are kept only if a check reads them.
    """
    reference: Observations
    """The same items, with the verdicts that runs are compared with. They may be older, so that drops cannot add up."""
    metrics: Mapping[str, float | None]
    judge: Mapping[str, Any]
    environment: Mapping[str, Any]
    calibration: Calibration | None = None
    repeats: Sequence[Observations] = ()
    """Further readings of the reference."""
    cells: Cells | None = None
    """The hashes of the items' cells. A file from before format 3 has none."""

    @property
    def references(self) -> list[Observations]:
        """The reference, followed by its repeats."""
        return [self.reference, *self.repeats]

    def without(self, ids: Sequence[str]) -> "Baseline":
        """The baseline without these items, for a comparison."""
        kept = ~np.isin(self.reference.ids, ids)
        return replace(self._map_observations(lambda seen: seen.take(kept)), cells=None) if ids else self

    def renamed(self, new_ids: Mapping[str, str]) -> "Baseline":
        ids = np.array([new_ids.get(key, key) for key in self.reference.ids.tolist()])
        calibration = self.calibration
        calibration = calibration and replace(calibration, used=[new_ids.get(key, key) for key in calibration.used])
        return replace(self._map_observations(lambda seen: replace(seen, ids=ids)), calibration=calibration)

    def with_sides_swapped(self, ids: Sequence[str]) -> "Baseline":
        """Swaps the candidates of these pairs. What was the flipped order is then the anchor."""
        is_swapped = np.isin(self.reference.ids, ids)

        def swapped(seen: Observations) -> Observations:
            source = {ANCHOR: FLIP, FLIP: ANCHOR} if FLIP in seen.readings else {}
            readings = {
                name: np.where(is_swapped[:, None], 0.0 - seen.readings[source.get(name, name)], table)
                for name, table in seen.readings.items()
            }
            return replace(seen.with_labels_swapped(is_swapped), readings=readings)

        return self._map_observations(swapped)

    def _map_observations(self, change: Callable[[Observations], Observations]) -> "Baseline":
        first, *repeats = map(change, self.references)
        newest = first if self.observations is self.reference else change(self.observations)
        return replace(self, observations=newest, reference=first, repeats=repeats)

    @classmethod
    def read(cls, path: Path, task: Task) -> "Baseline | None":
        return cls.from_file(BaselineFile.read(path) if path.exists() else None, task)

    @classmethod
    def from_file(cls, file: BaselineFile | None, task: Task) -> "Baseline | None":
        if file is None or not file.item_lines:
            return None
        header, rows = file.header, read_json(f"[{','.join(file.item_lines)}]")
        _make_ids_plain(rows)
        task = task.on_stored_scale(header["scale"])
        slices = {name: np.array([row["slices"][name] for row in rows]) for name in rows[0].get("slices", ())}
        observations = reference = replace(from_rows(task, rows), slices=slices)
        if any("reference" in row for row in rows):
            rows = [row | row.get("reference", {}) for row in rows]
            reference = replace(from_rows(task, rows), slices=slices)
        repeats = [
            replace(reference, readings=from_rows(task, [_row_of_repeat(row, number) for row in rows]).readings)
            for number in range(header.get("repeats", 1) - 1)
        ]
        calibration = header["calibration"] and Calibration.from_json(header["calibration"])
        calibration = calibration and replace(calibration, used=[*map(id_text, calibration.used)]).up_to_date(
            observations
        )
        judge = masked(header["judge"])  # An earlier release may have recorded a key, which must not reach a report.
        cells = _read_cells(header["columns"], rows) if "columns" in header else None
        return cls(
            observations, reference, header["metrics"], judge, header["environment"], calibration, repeats, cells
        )

    def file(self) -> BaselineFile:
        header: dict[str, Any] = {
            "metrics": self.metrics,
            "judge": self.judge,
            "environment": self.environment,
            "scale": self.observations.scale.as_json(),
            "calibration": self.calibration and self.calibration.as_json(),
        }
        rows = to_rows(self.observations, with_ratings=True)
        if self.reference is not self.observations:
            for row, older in zip(rows, to_rows(self.reference), strict=True):
                if differing := [key for key in _VERDICT_KEYS if older.get(key, 0) != row.get(key, 0)]:
                    row["reference"] = {key: older.get(key, 0.0) for key in differing}
        if self.repeats:
            header["repeats"] = len(self.references)
            for row, first, *others in zip(rows, *map(to_rows, self.references), strict=True):
                for name, verdicts in first["readings"].items():
                    repeats = [other["readings"][name] for other in others]
                    if any(repeat != verdicts for repeat in repeats):
                        row.setdefault("repeats", {})[name] = repeats
        for name, values in self.observations.slices.items():
            for row, value in zip(rows, values.tolist(), strict=True):
                row.setdefault("slices", {})[name] = value
        if self.cells is not None:
            header["columns"] = list(self.cells)
            for row, *hashes in zip(rows, *(column.tolist() for column in self.cells.values()), strict=True):
                row["cells"] = "".join(f"{cell_hash:0{_HEX_DIGITS}x}" for cell_hash in hashes)
        return BaselineFile(header, [*map(json.JSONEncoder(allow_nan=False).encode, rows)])


def _read_cells(columns: Sequence[str], rows: Sequence[Mapping[str, Any]]) -> Cells:
    table = np.frombuffer(bytes.fromhex("".join(row["cells"] for row in rows)), ">u4").astype(np.int64)
    return dict(zip(columns, table.reshape(len(rows), len(columns)).T, strict=True))


def _row_of_repeat(row: dict[str, Any], number: int) -> dict[str, Any]:
    """The row with the verdicts of one repeat. A row lists a reading's repeats only if they differ from it."""
    repeats = {name: by_repeat[number] for name, by_repeat in row.get("repeats", {}).items()}
    return row | {"readings": row["readings"] | repeats}


def _make_ids_plain(rows: Sequence[dict[str, Any]]) -> None:
    """A baseline of format 1 may spell the id 7 as 7.0."""
    for key in rows[0].keys() & {"id", "cluster"}:
        for row in rows:
            row[key] = id_text(row[key])


def header_figure(value: float) -> float | None:
    """A metric's value as the header stores it."""
    return None if math.isnan(value) else round(round(value, 12), 4)  # Or the last bit would decide a half.
