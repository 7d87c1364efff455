"""What the benchmarks share."""

import os
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from judgetests.run.registry import Registry
from judgetests.suite.evaluation import Evaluation
from judgetests.suite.load import load_suite
from judgetests.tasks.observations import Floats, Observations
from judgetests.tasks.reading_names import ANCHOR
from judgetests.tasks.task import Task

REFERENCE_DATA = Path(os.environ.get("JUDGETESTS_DATA", "../shared/data"))


def evaluations_of(copies: int = 1, **keys: Any) -> Sequence[Evaluation]:
    """The evaluations of a suite. Unless `keys` name others, its judges are replays of a file that is never read."""
    suite = {
        "datasets": {"d": {"path": "unread.csv"}},
        "judges": {f"j{n}": {"kind": "replay", "path": "unread.csv"} for n in range(copies)},
    }
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "suite.yaml")
        path.write_text(yaml.safe_dump(suite | keys))
        return load_suite(path, Registry())


def observed(task: Task, gold: Floats, anchor: Floats, clusters: Any = None, **others: Floats) -> Observations:
    ids = np.char.zfill(np.arange(len(gold)).astype(str), 7)
    return Observations(
        task=task,
        ids=ids,
        contents=ids,
        gold=gold,
        must_pass=np.zeros(len(gold), bool),
        clusters=ids if clusters is None else np.asarray(clusters).astype(str),
        slices={},
        label_sd=np.zeros(len(gold)),
        lengths=np.full(len(gold), np.nan),
        readings={ANCHOR: anchor[:, None], **others},
    )


def print_table(*rows: Sequence[str]) -> None:
    for row in (rows[0], ["---"] * len(rows[0]), *rows[1:]):
        print(f"| {' | '.join(row)} |")
    print(flush=True)
