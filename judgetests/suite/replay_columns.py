"""Finds the columns of a dataset's file that hold a replay's verdicts, and so are not part of its items."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from judgetests.suite.dataset_spec import DatasetSpec
from judgetests.suite.schema import SuiteSpec
from judgetests.suite.tables import TableSpec

REPLY_COLUMNS = ("logprobs", "verdict", "output")
PROBABILITIES = "probabilities"
"""A column that is read if a replay names it, or if the replay's own file has nothing else."""


def with_replay_columns(name: str, dataset: DatasetSpec, suite: SuiteSpec, suite_path: Path) -> DatasetSpec:
    """Gives the dataset its name, and marks the columns that the suite's replay judges read from its file."""
    replays = [judge for judge in suite.judges.values() if judge.get("kind") == "replay"]
    columns = [column for judge in replays for column in _columns_read(judge, dataset, suite, suite_path)]
    return dataset.in_suite(name, tuple(dict.fromkeys(columns)))


def is_the_same_table(replay: TableSpec, dataset: TableSpec) -> bool:
    return replay.path == dataset.path and replay.rows in (dataset.rows, None)


def _columns_read(judge: Mapping[str, Any], dataset: DatasetSpec, suite: SuiteSpec, suite_path: Path) -> Iterator[str]:
    keys = {key: judge[key] for key in TableSpec.model_fields if key in judge}
    try:
        replay = TableSpec.model_validate(keys, context={"folder": suite_path.parent, "suite": suite_path})
    except ValueError:  # Loading the judge reports it.
        return
    if is_the_same_table(replay, dataset):
        yield from (source for name, source in replay.renames.items() if name != "id")
        yield from replay.where or ()
        for name, criterion in (suite.criteria or {}).items():
            field = ".".join(filter(None, [judge.get("field"), criterion.field or name]))
            yield replay.renames.get(field, field)
        if judge.get("read") == PROBABILITIES:
            yield PROBABILITIES
        if not replay.renames.keys() & REPLY_COLUMNS:
            yield from REPLY_COLUMNS
