"""Baseline files: a header, then one sorted line for each item."""

import json
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from judgetests.errors import DataError
from judgetests.gate.estimates import Calibration
from judgetests.hashing import digest
from judgetests.run.observations import Observations
from judgetests.run.rows import from_rows, to_rows
from judgetests.storing import require_known_format, write_whole
from judgetests.suite.plan import BASELINES, Cell
from judgetests.suite.text_files import read_text
from judgetests.wording import short_path

FORMAT = 1


@dataclass(frozen=True)
class Baseline:
    observations: Observations
    metrics: Mapping[str, float | None]
    judge: Mapping[str, Any]
    environment: Mapping[str, Any]
    accepted: Sequence[Mapping[str, str]] = ()
    """Each regression that an update let in, with the reason given."""
    calibration: Calibration | None = None

    def text(self) -> str:
        header = {
            "metrics": self.metrics,
            "judge": self.judge,
            "environment": self.environment,
            "scale": asdict(self.observations.scale),
            "accepted": self.accepted,
            "calibration": self.calibration and self.calibration.plain(),
        }
        records = [*({key: value} for key, value in header.items()), *to_rows(self.observations)]
        lines = [json.dumps(record, allow_nan=False) for record in records]
        # Any two updates differ on this line, so git reports a conflict rather than blend them.
        return "\n".join([json.dumps({"format": FORMAT, "checksum": digest(lines)[:16]}), *lines, ""])

    def write(self, path: Path) -> None:
        try:
            write_whole(path, self.text().encode())
        except OSError as error:
            raise DataError(f"{short_path(path)}: cannot be written: {error.strerror}") from None

    @classmethod
    def read(cls, path: Path) -> "Baseline":
        first, *lines = [line for line in read_text(path, 1024).split("\n") if line.strip()] or [""]
        try:
            stamp = json.loads(first)
            version, checksum = int(stamp["format"]), stamp.get("checksum")
        except (ValueError, TypeError, KeyError):
            version, checksum = FORMAT, None
        require_known_format(path, version, FORMAT)
        if checksum != digest(lines)[:16]:
            raise DataError(
                f"{short_path(path)}: the baseline does not match its checksum, so it was edited or badly merged. "
                "Restore one whole version of it, such as the main branch's, and update from there."
            )
        records = [json.loads(line) for line in lines]
        header = {key: value for record in records if "id" not in record for key, value in record.items()}
        observations = from_rows(header.pop("scale"), [record for record in records if "id" in record])
        calibration = header.pop("calibration")
        return cls(observations, **header, calibration=calibration and Calibration.from_plain(calibration))


def header_figure(value: float) -> float | None:
    return None if math.isnan(value) else round(value, 4)


def unused_baselines(folder: Path, cells: Iterable[Cell], unloaded_suites: Iterable[Path]) -> list[Path]:
    """The files in a folder's baselines/ that none of its cells reads."""
    used = {cell.baseline_source for cell in cells if cell.regression}
    unknown = {path.stem for path in unloaded_suites}
    return sorted(p for p in folder.glob(f"{BASELINES}/*/*.jsonl") if p not in used and p.parent.name not in unknown)
