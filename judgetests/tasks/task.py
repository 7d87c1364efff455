"""A kind of verdict, on the scale that a suite gave it."""

import math
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from random import Random
from typing import Any, ClassVar, NamedTuple, Protocol, Self, TypeVar

import numpy as np

from judgetests import stats
from judgetests.base.wording import count, number
from judgetests.stats.statistic import Floats, Mask
from judgetests.tasks import default_prompts
from judgetests.tasks.faults import COMMON_FAULTS, Fault
from judgetests.tasks.image_gain import IMAGE_GAIN
from judgetests.tasks.metric import ACCURACY, FLIP_RATE, INVALID_RATE, Metric
from judgetests.tasks.observations import Observations
from judgetests.tasks.reading_names import SWAP
from judgetests.tasks.scale import Range, Scale, label_key


class Reorderable(Protocol):
    """What a task needs of a `View`, which is made further down the line."""

    @property
    def labels(self) -> Mapping[str, float]: ...

    def with_labels(self, labels: Mapping[str, float]) -> Self: ...

    def with_candidate_first(self) -> Self: ...

    def flip(self) -> Self: ...


AnyView = TypeVar("AnyView", bound=Reorderable)


class ScaleKeys(NamedTuple):
    """What a suite says of its labels."""

    scale: Scale | None = None
    classes: tuple[str, ...] | None = None
    fail_at_most: str | None = None
    pass_at_least: str | None = None

    def allow(self, keys: Collection[str], problem: str) -> None:
        if others := [key for key, written in self._asdict().items() if written is not None and key not in keys]:
            raise KeyProblemError(others[0], problem)


class KeyProblemError(ValueError):
    def __init__(self, key: str, problem: str) -> None:
        super().__init__(problem)
        self.key = key


@dataclass(frozen=True)
class Task:
    """As it stands, this suits labels that are right or wrong and nothing between. A task overrides what differs.

    A verdict is a number on `scale`, and NaN where the reply was invalid.
    """

    scale: Scale

    name: ClassVar[str]
    default_scale: ClassVar[Scale | None] = None
    metrics: ClassVar[tuple[Metric, ...]] = (ACCURACY, FLIP_RATE, IMAGE_GAIN, INVALID_RATE)
    faults: ClassVar[Mapping[str, Fault]] = COMMON_FAULTS
    """The ways in which `judgetests audit` breaks a judge."""
    prompt: ClassVar[str] = default_prompts.CLASSIFY
    rubric: ClassVar[Mapping[str, Any]] = default_prompts.CLASSIFY_RUBRIC
    verdict_words: ClassVar[tuple[str, ...]] = (
        "class",
        "classification",
        "category",
        "intent",
        "sentiment",
        "prediction",
        "predicted class",
    )
    """In a reply, these announce a verdict as "label" does."""
    among: ClassVar[str] = "on the scale"
    """What a message says that a wrong label is not."""
    can_average: ClassVar[bool] = False
    """Whether a mean of verdicts is a verdict, as denoising and calibration assume."""
    candidates: ClassVar[tuple[str, ...]] = ()
    """The columns that a verdict chooses between."""
    reordering: ClassVar[str] = SWAP
    """The perturbation that changes the order of what is shown."""

    # From a suite to a judge.

    @classmethod
    def declared(cls, keys: ScaleKeys) -> "Task":
        """Raises KeyProblemError for keys that do not suit this task."""
        keys.allow(["scale"], f"a {cls.name} suite takes only 'scale'")
        scale = keys.scale or cls.default_scale
        if scale is None or scale.labels is None:
            raise KeyProblemError("scale", f"a {cls.name} suite needs a list of labels")
        return cls(replace(scale, numeric=False, fail_at_most=None, pass_at_least=None))

    def on_own_scale(self, scale: Scale) -> "Task":
        """The task of a judge that declares a scale of its own."""
        raise KeyProblemError("scale", "only a pairwise suite's judge takes its own scale")

    def with_judge_range(self, ends: Range) -> tuple["Task", "Task"]:
        """For a judge with a range of its own: the task that is measured, and the one that the judge is asked."""
        raise KeyProblemError("range", f"a verdict of 'task: {self.name}' is no number, so it has no range")

    def objection_to(self, key: str, value: object) -> str | None:
        """Why a judge's setting does not suit this task."""
        if key == "best_of" or (key, value) in (("pick", "expected"), ("combine", "mean"), ("combine", "median")):
            return f"the labels of 'task: {self.name}' have no order, so there is no highest and no mean"
        return None

    @property
    def labels(self) -> Mapping[str, float]:
        """What a judge may write by default, to what it means."""
        return self.scale.by_name

    def read_gold(self, written: object) -> float | None:
        return self.scale.value_of(written)

    def listed(self, labels: Mapping[str, float]) -> list[str]:
        """Labels in the order in which a prompt or a table has them."""
        return list(labels)

    def reordered(self, view: AnyView, random: Random) -> AnyView:
        return view.with_candidate_first()

    def favouring(self, column: str, random: Random) -> float:
        """The verdict that the writer of a column would ask the judge for."""
        return self.scale.high

    # From replies to a verdict.

    def pick(self, probabilities: Mapping[float, float], how: str) -> float:
        """`how` is the judge's `pick`."""
        return _leader(probabilities)

    def combine(self, verdicts: Sequence[float], how: str) -> float:
        """An ensemble's valid verdicts. `how` is its `combine`."""
        return _leader(Counter(verdicts))

    def of_candidates(self, scores: Sequence[float]) -> float:
        """From a judge that scores each of `candidates` alone."""
        raise NotImplementedError

    def unflipped(self, verdict: float) -> float:
        """What a verdict means that was given with the candidates in each other's places."""
        return verdict

    def json_value(self, verdict: float) -> float | str | None:
        """As files and Python tests get it."""
        return None if math.isnan(verdict) else self.scale.label_of(verdict)

    def verdict_text(self, verdict: float) -> str:
        return self.scale.label_of(verdict)

    # Verdicts beside gold.

    def worst_case(self, gold: Floats, verdicts: Floats) -> Floats:
        """With each invalid verdict as the worst answer possible."""
        labels = np.array(self.scale.labels)
        first, second = labels[np.argsort(-(gold[:, None] == labels).sum(axis=0), kind="stable")[:2]]
        return np.where(np.isnan(verdicts), np.where(gold == first, second, first), verdicts)

    def distance(self, one: Floats, other: Floats) -> Floats:
        """NaN where either is invalid."""
        return np.asarray(np.sign(np.abs(one - other)))

    def span(self, seen: Observations) -> float:
        """The largest distance."""
        return 1.0

    def errors(self, seen: Observations, readings: Collection[str] = ()) -> Floats:
        """How wrong each item is judged: in the anchor, and in those of `readings` that are just as real."""
        return self.distance(seen.gold, self.worst_case(seen.gold, seen.anchor))

    def is_wrong(self, seen: Observations, verdicts: Floats) -> Mask:
        """For items x readings."""
        return np.asarray(self.nearest(verdicts) != self.nearest(seen.gold)[:, None])

    def nearest(self, verdicts: Floats) -> Floats:
        return stats.nearest_label(verdicts, self.scale.labels)

    def regions(self, verdicts: Floats) -> Floats:
        """A `must_pass` item's verdict must be in the same one as its gold."""
        return self.nearest(verdicts)

    def rounded(self, verdicts: Floats) -> Floats:
        """As they are stored: to about a millionth of the scale."""
        return np.round(verdicts, self.scale.stored_digits)

    def length(self, fields: Mapping[str, Any]) -> float:
        text = fields.get("candidate")
        return len(text) if isinstance(text, str) else math.nan

    def rater_alpha(self, ratings: Sequence[Sequence[float]]) -> float | None:
        return stats.classes.rater_alpha(ratings)

    def other_verdicts(self, seen: Observations, random: np.random.Generator) -> Floats:
        """For each item, a verdict that is not the judge's, drawn evenly."""
        labels = np.array(self.scale.labels)
        position = np.searchsorted(labels, np.nan_to_num(self.nearest(seen.anchor)))
        return np.take(labels, position + random.integers(1, len(labels), len(seen)), mode="wrap")

    def inverted(self, seen: Observations) -> Floats:
        """The verdicts of a judge that has things backwards."""
        return self.worst_case(seen.anchor, np.full(len(seen), np.nan))

    # The gate.

    def is_comparable(self, earlier: Scale) -> bool:
        """Whether verdicts that were stored on another scale mean the same on this one."""
        return [*map(label_key, earlier.names)] == [*map(label_key, self.scale.names)]

    def fixed_settings(self) -> dict[str, str]:
        """What decides the meaning of the checks, and so cannot change without a reason."""
        return {"scale": str(self.scale)}

    def shortcut(
        self, metric: str, least: float | None, gold: Floats, gated: Collection[str]
    ) -> tuple[str, str] | None:
        """What in `gold` would let a judge meet a gate without judging, and the remedy.

        `least` is the threshold's, or None for a comparison. `gated` has all the metrics that gate those items.
        """
        return None

    def usual_thresholds(self, gold: Collection[str | float]) -> dict[str, tuple[str, float]]:
        """For a first suite: each metric's key, min or max, and its limit."""
        return {}

    # In words.

    @property
    def noun(self) -> str:
        return "pair" if self.candidates else "item"

    @property
    def failing(self) -> str | None:
        """Which verdicts count as failing."""
        return None

    def majority_rate(self, seen: Observations) -> float | None:
        return stats.classes.majority_rate(seen.gold)

    def behaviour(self, seen: Observations) -> list[str]:
        """For the message of a check that fails."""
        return [self._how_often_right(seen)]

    def _how_often_right(self, seen: Observations, when: str = "") -> str:
        right = f"{int((seen.gold == seen.anchor).sum()):,} of {count(len(seen), self.noun)}"
        return f"The judge is right on {right}{when}; the majority-class rate is {number(self.majority_rate(seen))}."

    def in_brief(self, seen: Observations) -> list[str]:
        """The report's first words on a judge."""
        return self.behaviour(seen)

    def on_stored_scale(self, stored: Mapping[str, Any]) -> "Task":
        return replace(self, scale=Scale.from_json(stored))


def _leader(weights: Mapping[float, float]) -> float:
    """Invalid in a tie, since a guess would depend on the labels' order."""
    most = max(weights.values())
    leaders = [verdict for verdict, weight in weights.items() if weight == most]
    return leaders[0] if len(leaders) == 1 else math.nan
