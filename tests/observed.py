"""Small `Observations`, for tests that call a rule directly."""

import numpy as np

from judgetests.tasks.classify import Classify
from judgetests.tasks.observations import Observations
from judgetests.tasks.pairwise import CHOICES, Pairwise
from judgetests.tasks.scale import Scale
from judgetests.tasks.score import Score
from judgetests.tasks.task import ScaleKeys

A, B, TIE = 1, -1, 0
ANT, BEE, CAT = 1, 2, 3

FIVE_STARS = Score(Scale.of_labels([1, 2, 3, 4, 5]))
PASS_OR_FAIL = Score(Scale.of_labels(["fail", "pass"]))
PERCENT = Score(Scale(0, 100))
ANY_RANGE, _ = FIVE_STARS.with_judge_range("any")
PAIRWISE = Pairwise(CHOICES)
ANIMALS = Classify.declared(ScaleKeys(classes=("ant", "bee", "cat")))


def observed(task, gold, clusters=None, lengths=None, slices=None, **readings):
    """The items are i0, i1 and so on. None is an invalid reply. `slices` maps a column to a letter for each item."""
    ids = np.array([f"i{n}" for n in range(len(gold))])
    return Observations(
        task=task,
        ids=ids,
        contents=ids,
        gold=np.array(gold, float),
        must_pass=np.zeros(len(gold), bool),
        clusters=ids if clusters is None else np.array(list(clusters)),
        slices={column: np.array(list(values)) for column, values in (slices or {}).items()},
        lengths=np.array(lengths or [np.nan] * len(gold), float),
        readings={name: np.array(table, float).reshape(len(gold), -1) for name, table in readings.items()},
        label_sd=np.zeros(len(gold)),
    )


def listed(values):
    """An array as a list that == can compare: rounded, and with None for NaN."""
    return [None if np.isnan(value) else round(float(value), 9) for value in np.ravel(values)]
