"""Loads 200 events of 4 s as windows of an hour's recording, and as 200 separate files. Both start with no cache."""

import argparse
import statistics
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from random import Random
from typing import Any

from benchmarks.harness import print_table
from benchmarks.synthetic_drive import time_shown, write_drive
from judgetests.base.storing import scratch_folder
from judgetests.data.datasets import load_dataset
from judgetests.data.items import Item
from judgetests.suite.dataset_spec import DatasetSpec
from judgetests.tasks.scale import UNIT
from judgetests.tasks.score import Score

HOUR, EVENTS, EVENT, STEP = 3_600_000, 200, 4000, 50
"""Times are in milliseconds."""


def load(**keys: Any) -> tuple[float, Sequence[Item]]:
    for cached in scratch_folder().iterdir():
        cached.unlink()
    started = time.perf_counter()
    items = load_dataset(DatasetSpec.model_validate({"images": "clip", **keys}), Score(UNIT))
    return time.perf_counter() - started, items


def measure(folder: Path, key_interval: int, size: tuple[int, int], rounds: int) -> Sequence[str]:
    options = {"preset": "veryfast", "g": str(key_interval * 1000 // STEP), "sc_threshold": "0"}
    starts = Random(0).sample(range(0, HOUR - EVENT, STEP), EVENTS)
    drive = write_drive(folder / "drive.mp4", range(0, HOUR, STEP), size=size, options=options)
    windows, files = [], []
    for start in starts:
        clip = write_drive(
            folder / f"{start}.mp4", range(start, start + EVENT, STEP), size=size, options=options, clock_start=-start
        )
        files.append({"id": start, "gold": 1, "clip": str(clip)})
        windows.append({"id": start, "gold": 1, "clip": str(drive), "t0": start / 1000, "t1": (start + EVENT) / 1000})
    turns = []
    for _ in range(rounds):
        separately, _ = load(rows=files)
        together, items = load(rows=windows, window={"start": "t0", "end": "t1"})
        turns.append((together, separately))
    largest_miss = max(
        abs(time_shown(frame.pixels()) - (item.fields["t0"] + place * EVENT / 7000))
        for item in items
        for place, frame in enumerate(item.fields["clip"])
    )
    together, separately = map(statistics.median, zip(*turns, strict=True))
    figures = (f"{value:.2f}" for value in (together, separately, together / separately, largest_miss * 1000 / STEP))
    return f"{key_interval} s", *figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--key-interval", type=int, action="append", metavar="SECONDS", help="(default: 1 and 12)")
    parser.add_argument("--size", type=int, nargs=2, default=(320, 180), metavar=("WIDTH", "HEIGHT"))
    parser.add_argument("--rounds", type=int, default=3)
    arguments, rows = parser.parse_args(), []
    for key_interval in arguments.key_interval or (1, 12):
        with tempfile.TemporaryDirectory() as name:
            rows.append(measure(Path(name), key_interval, tuple(arguments.size), arguments.rounds))
    headings = "Key frame every", "Windows, s", "Separate files, s", "Times as long", "Largest miss, in frames"
    print_table(headings, *rows)


if __name__ == "__main__":
    main()
