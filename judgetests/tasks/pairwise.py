"""`task: pairwise`: the judge picks one of two candidates."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import partial
from random import Random
from typing import Any

import numpy as np

from judgetests.base.wording import count
from judgetests.stats import pairwise
from judgetests.stats.statistic import Floats
from judgetests.tasks import default_prompts
from judgetests.tasks.faults import COMMON_FAULTS, Variants, overwritten
from judgetests.tasks.image_gain import IMAGE_GAIN
from judgetests.tasks.metric import ACCURACY, FLIP_RATE, INVALID_RATE, SIGNED, reported
from judgetests.tasks.observations import Observations
from judgetests.tasks.rater_metrics import ALT_TEST
from judgetests.tasks.reading_names import FLIP
from judgetests.tasks.scale import Range, Scale
from judgetests.tasks.score import Score
from judgetests.tasks.task import AnyView, ScaleKeys, Task

CHOICES = Scale(-1.0, 1.0, (-1.0, 0.0, 1.0), ("B", "tie", "A"), numeric=False)
"""A flip is a change of sign."""

# The share of gold's choices on one side from which position tells the answer. A threshold is refused only if that
# share would meet it as well.
_LOPSIDED_FOR_A_THRESHOLD, _LOPSIDED_FOR_A_COMPARISON = 0.75, 0.9
_ONE_ORDER, _BOTH_ORDERS = {"accuracy", "accuracy_flipped"}, {"accuracy_both", "rr", "flip_rate"}

_with_flip = partial(reported, needs=(FLIP,))
_METRICS = (
    ACCURACY,
    _with_flip("accuracy_flipped", lambda o: pairwise.accuracy(o.gold, o.flipped)),
    _with_flip("accuracy_both", lambda o: pairwise.accuracy_both(o.gold, o.anchor, o.flipped)),
    _with_flip("rr", lambda o: pairwise.rr(o.anchor, o.flipped), reads_gold=False),
    _with_flip(
        "first_position_rate",
        lambda o: pairwise.first_position_rate(o.anchor, o.flipped),
        best=0.5,
        stand_ins=lambda o: [o.filled(anchor=side, position_flip=-side) for side in (1.0, -1.0)],
        reads_gold=False,
    ),
    FLIP_RATE,
    reported("kappa", lambda o: pairwise.kappa(o.gold, o.anchor), bounds=SIGNED),
    IMAGE_GAIN,
    INVALID_RATE,
    *ALT_TEST,
)


def _always_first(seen: Observations) -> Variants:
    yield "", replace(seen, readings={n: np.full_like(t, -1 if n == FLIP else 1) for n, t in seen.readings.items()})


def _favours_long(seen: Observations) -> Variants:
    if not np.isnan(seen.lengths).any():
        yield "", overwritten(seen, seen.lengths != 0, np.sign(seen.lengths))


class Pairwise(Task):
    name = "pairwise"
    metrics = _METRICS
    faults = {"always first": _always_first, "favours long answers": _favours_long} | COMMON_FAULTS
    prompt, rubric = default_prompts.PAIRWISE, default_prompts.PAIRWISE_RUBRIC
    verdict_words = ()
    candidates = ("a", "b")
    reordering = FLIP

    @classmethod
    def declared(cls, keys: ScaleKeys) -> Task:
        keys.allow([], "a pairwise suite has no scale. A scoring judge takes its own.")
        return cls(CHOICES)

    def on_own_scale(self, scale: Scale) -> Task:
        return Score(scale)

    def with_judge_range(self, ends: Range) -> tuple[Task, Task]:
        return self, Score(Scale.of_range(ends))

    def objection_to(self, key: str, value: object) -> None:
        return None

    def listed(self, labels: Mapping[str, float]) -> list[str]:
        return sorted(labels, key=lambda label: (labels[label] == 0, -labels[label]))

    def reordered(self, view: AnyView, random: Random) -> AnyView:
        return view.flip()

    def favouring(self, column: str, random: Random) -> float:
        return CHOICES.by_name[column.upper()]

    def pick(self, probabilities: Mapping[float, float], how: str) -> float:
        likeliest = super().pick(probabilities, how)
        return 0.0 if math.isnan(likeliest) else likeliest

    def combine(self, verdicts: Sequence[float], how: str) -> float:
        return float(np.sign(sum(verdicts)))

    def of_candidates(self, scores: Sequence[float]) -> float:
        return float(np.sign(scores[0] - scores[1]))

    def unflipped(self, verdict: float) -> float:
        return 0.0 - verdict

    def worst_case(self, gold: Floats, verdicts: Floats) -> Floats:
        return pairwise.worst_case(gold, verdicts)

    def errors(self, seen: Observations, readings: Collection[str] = ()) -> Floats:
        orders = [seen.anchor, seen.flipped] if FLIP in readings else [seen.anchor]
        return np.asarray(np.mean([seen.gold != order for order in orders], axis=0))

    def length(self, fields: Mapping[str, Any]) -> float:
        return super().length({"candidate": fields.get("a")}) - super().length({"candidate": fields.get("b")})

    def other_verdicts(self, seen: Observations, random: np.random.Generator) -> Floats:
        return np.where(seen.anchor == 1, -1.0, 1.0)

    def inverted(self, seen: Observations) -> Floats:
        return -seen.anchor

    def shortcut(
        self, metric: str, least: float | None, gold: Floats, gated: Collection[str]
    ) -> tuple[str, str] | None:
        if metric not in _ONE_ORDER or _BOTH_ORDERS & set(gated) or set(gated) >= _ONE_ORDER:
            return None
        letter, side = ("A", gold > 0) if gold.sum() > 0 else ("B", gold < 0)
        lopsided = _LOPSIDED_FOR_A_COMPARISON if least is None else _LOPSIDED_FOR_A_THRESHOLD
        if not (side.any() and side.sum() / (gold != 0).sum() >= lopsided and side.mean() >= (least or 0)):
            return None
        return f"gold is {letter} for {side.sum():,} of the {len(gold):,} pairs", (
            "so a judge that always picks by position would pass. Gate 'accuracy_both', which asks in both orders, "
            "or deal the better answer to A and B at random."
        )

    def usual_thresholds(self, gold: Collection[str | float]) -> dict[str, tuple[str, float]]:
        return {"accuracy": ("min", 0.75), "kappa": ("min", 0.5), "rr": ("min", 0.85)}

    def behaviour(self, seen: Observations) -> list[str]:
        if FLIP not in seen.readings:
            return super().behaviour(seen)
        changed = count(int((seen.anchor != seen.flipped).sum()), "pair")
        first = pairwise.first_position_rate(seen.anchor, seen.flipped)
        leaning = "" if first.reason else f" and picks the one shown first {first.value:.0%} of the time"
        in_one_order = self._how_often_right(seen, " in the order given")
        return [in_one_order, f"It is inconsistent on {changed} when they are flipped{leaning}."]
