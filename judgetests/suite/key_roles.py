"""Which of a suite's keys make the gate, which make the judge, and which change no verdict.

When today's judge is put to the base's checks, the gate's keys are the base's and the judge's keys are today's.
"""

from collections.abc import Collection
from typing import NamedTuple

from judgetests.suite.evaluation import Evaluation
from judgetests.suite.fields import Spec


class KeyRoles(NamedTuple):
    data: Collection[str] = ()
    """The part of the gate that says which items there are, and what their labels mean."""
    checks: Collection[str] = ()
    """The rest of the gate."""
    judge: Collection[str] = ()
    harmless: Collection[str] = ()
    sections: Collection[str] = ()
    """Keys whose entries have their roles in another table."""


_LABELS = ("task", "scale", "classes", "fail_at_most", "pass_at_least")
_TABLE = ("path", "rows", "columns", "where", "header", "encoding", "quoting", "join", "lists", "notes")
_MEDIA = ("images", "media_root", "window", "frames", "fps", "stream_fps")
_GOLD = ("gold_values", "preference", "raters", "gold_from", "even_split", "unlabelled", "missing")
_READINGS = ("seed", "perturbations", "samples", "stability")
PROMPT_KEYS = ("prompt", "system", "messages", "rubric", "exemplars")
_VERDICT = ("field", "pattern", "labels", "range")

SUITE_ROLES = KeyRoles(
    data=_LABELS,
    checks=(*_READINGS, "invalid", "thresholds", "alt_test", "calibration", "regression"),
    judge=("rubric", "exemplars"),
    harmless=("description", "baseline_from", "audit"),
    sections=("datasets", "judges", "criteria"),
)
DATASET_ROLES = KeyRoles(
    data=(*_TABLE, *_MEDIA, *_GOLD, "cluster", "system", "slices", "must_pass", "sealed"),
    harmless=("labelled_by", "baseline_from"),
)
CRITERION_ROLES = KeyRoles(
    data=(*_LABELS, "gold", "gold_values", "raters"),
    checks=("thresholds",),
    judge=(*_VERDICT, "description"),
    harmless=("baseline_from",),
)
JUDGE_ROLES = KeyRoles(
    checks=("datasets", "perturbations", "invalid", "thresholds", "xfail"),
    judge=(
        *PROMPT_KEYS,
        *_VERDICT,
        "kind",
        "pick",
        "best_of",
        "frames",
        "cameras",
        "scale",
        "temperature",
        "revision",
        "depends_on",
        "vary",
    ),
    harmless=("baseline_from",),
)
"""The keys that a kind of judge adds are the judge's."""


def data_keys(evaluation: Evaluation) -> list[object]:
    """The values of the keys that define the data. An item needs a label for every criterion, so all criteria count."""
    criteria = [(criterion.name, _values(criterion.spec, CRITERION_ROLES.data)) for criterion in evaluation.criteria]
    return [_values(evaluation.suite, SUITE_ROLES.data), _values(evaluation.dataset, DATASET_ROLES.data), criteria]


def check_keys(evaluation: Evaluation) -> list[object]:
    """The values of the keys that define the checks, and this evaluation's share of alpha."""
    return [
        _values(evaluation.suite, SUITE_ROLES.checks),
        _values(evaluation.criterion.spec, CRITERION_ROLES.checks),
        _values(evaluation.judge, JUDGE_ROLES.checks),
        evaluation.regression and evaluation.regression.alpha,
    ]


def _values(spec: Spec, keys: Collection[str]) -> list[object]:
    return [getattr(spec, key) for key in keys]
