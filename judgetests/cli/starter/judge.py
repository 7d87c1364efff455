"""The judge of a first suite: a model, or the verdicts that the file records."""

import argparse
from collections.abc import Mapping, Sequence
from typing import Any

from judgetests.cli.starter.columns import Columns
from judgetests.cli.starter.criteria import ProposedCriterion
from judgetests.cli.starter.scales import as_written
from judgetests.tasks.reading_names import FLIP
from judgetests.tasks.scale import label_key

IMAGE_SIZE = 512
"""One of SmolVLM's tiles. Left whole, a frame of 1600 x 900 is cut into over a dozen."""


def model_judge(
    arguments: argparse.Namespace,
    model: str,
    prompt: str | None,
    columns: Columns,
    criteria: Sequence[ProposedCriterion],
) -> tuple[str, dict[str, Any]]:
    size = {"image_size": IMAGE_SIZE} if columns.pictures else {}
    seeing = {"prompt": prompt or _prompt(columns, criteria), **size}
    if arguments.base_url:
        key = {"api_key_env": arguments.api_key_env} if arguments.api_key_env else {}
        return "served", {"kind": "endpoint", "base_url": arguments.base_url, "model": model, **key, **seeing}
    readout = {"readout": "generate"} if criteria[0].task.scale.labels is None else {}
    return "local", {"kind": "transformers", "model": model, **seeing, **readout}


def _prompt(columns: Columns, criteria: Sequence[ProposedCriterion]) -> str:
    if columns.roles.has_two_candidates or "candidate" in columns.roles.of:
        return "default"
    if not columns.pictures or criteria[0].name:
        asked = "which column holds the answers to judge? Give --candidate, or --pair A,B."
        raise columns.survey.error(f"{asked} {columns.survey.listing()}")
    asked = "{{ question }}" if "question" in columns.roles.of else "Judge what you see."
    return "{{ all_images }}" + asked + " Reply with the label alone: {{ labels | join(', ') }}."


def replay_judge(source: Mapping[str, Any], columns: Columns, criteria: Sequence[ProposedCriterion]) -> dict[str, Any]:
    first, column = criteria[0], columns.roles.of["verdict"]
    judge: dict[str, Any] = {
        "kind": "replay",
        **{key: source[key] for key in ("path", "encoding", "quoting") if key in source},
    }
    if first.name:
        judge["columns"] = {one.name: one.graded.verdict for one in criteria}
        if all(one.graded.verdict == f"{column}.{one.name}" for one in criteria):
            judge["columns"] = {"verdict": column}
    else:
        labels, verdicts = first.graded.labels, columns.survey.labels(column)
        is_raw = any(" " in cell and label_key(cell) not in labels for cell in columns.survey.texts(column))
        judge["read"] = read = "output" if is_raw else "verdict"
        judge |= {"columns": {read: column}} if column != read else {}
        mapped = set(map(label_key, columns.gold_values))
        other_numbers = [one for one in set(verdicts) - mapped - set(labels) if isinstance(one, float)]
        if verdicts.keys() & mapped and not other_numbers:
            # `labels` replaces the scale's own, so it must list those that stand for themselves too.
            own = {name: as_written(name) for name in first.task.scale.names if label_key(name) not in mapped}
            judge["labels"] = own | dict(columns.gold_values)
    return judge | ({"perturbations": []} if first.task.reordering == FLIP else {})  # The file has one order only.
