"""`task: classify`: the judge sorts items into classes, which have no order and are never averaged."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from random import Random

import numpy as np

from judgetests.base.wording import count, some
from judgetests.stats import Statistic, classes
from judgetests.tasks.faults import COMMON_FAULTS, Variants, overwritten
from judgetests.tasks.image_gain import IMAGE_GAIN
from judgetests.tasks.metric import ACCURACY, FLIP_RATE, INVALID_RATE, SIGNED, Metric, reported
from judgetests.tasks.observations import Observations
from judgetests.tasks.rater_metrics import ALT_TEST
from judgetests.tasks.scale import Scale, label_key
from judgetests.tasks.shuffling import shuffled
from judgetests.tasks.task import AnyView, KeyProblemError, ScaleKeys, Task

CONFUSIONS_NAMED = 3


def _of_each_class(name: str, function: Callable[..., Statistic]) -> Metric:
    return reported(name, lambda seen, label=None: function(seen.gold, seen.anchor, of=label), per_class=True)


_METRICS = (
    ACCURACY,
    reported("balanced_accuracy", lambda o: classes.balanced_accuracy(o.gold, o.anchor)),
    reported("kappa", lambda o: classes.kappa(o.gold, o.anchor), bounds=SIGNED),
    reported("alpha", lambda o: classes.alpha(o.gold, o.anchor), bounds=SIGNED),
    reported("macro_f1", lambda o: classes.macro_f1(o.gold, o.anchor, classes=o.scale.labels or ())),
    _of_each_class("precision", classes.precision),
    _of_each_class("recall", classes.recall),
    _of_each_class("f1", classes.f1),
    FLIP_RATE,
    IMAGE_GAIN,
    INVALID_RATE,
    *ALT_TEST,
)


def _constant(seen: Observations) -> Variants:
    for label in np.unique(seen.gold):
        yield f"always {seen.scale.label_of(label)}", overwritten(seen, np.ones(len(seen), bool), label)


def _blind_to_a_class(seen: Observations) -> Variants:
    for label in np.unique(seen.gold):
        yield seen.scale.label_of(label), overwritten(seen, seen.anchor == label, seen.task.inverted(seen))


@dataclass(frozen=True)
class Classify(Task):
    """The scale numbers the classes alphabetically, so that no result depends on the order in which they are given."""

    as_given: tuple[str, ...] = field(default=(), compare=False)

    name = "classify"
    among = "one of the classes"
    metrics = _METRICS
    faults = {"blind to one class": _blind_to_a_class} | COMMON_FAULTS | {"constant": _constant}

    @classmethod
    def declared(cls, keys: ScaleKeys) -> Task:
        keys.allow(["classes"], "classes have no order, and so no scale. List them under 'classes'.")
        given = keys.classes or ()
        if len(given) < 2 or not all(map(str.strip, given)):
            raise KeyProblemError("classes", "give two or more different classes, such as classes: [cat, dog, bird]")
        spellings: dict[object, int] = {}
        for place, name in enumerate(given):
            spelling = label_key(re.sub(r"(?<=[^\W_])[_-](?=[^\W_])", " ", name))
            first = spellings.setdefault(spelling, place)
            if first != place:
                raise KeyProblemError(
                    "classes",
                    f"'{given[first]}' and '{name}' are read as one class. Rename one, or join them with gold_values.",
                )
        names = sorted(given, key=lambda name: (isinstance(label_key(name), str), label_key(name)))
        codes = tuple(float(code) for code in range(1, len(names) + 1))
        return cls(Scale(codes[0], codes[-1], codes, tuple(names), numeric=False), given)

    @cached_property
    def labels(self) -> Mapping[str, float]:
        return {name: self.scale.by_name[name] for name in self.as_given or self.scale.names}

    def reordered(self, view: AnyView, random: Random) -> AnyView:
        return super().reordered(view, random).with_labels(dict(shuffled(list(view.labels.items()), random)))

    def favouring(self, column: str, random: Random) -> float:
        return random.choice(self.scale.labels or ())

    def fixed_settings(self) -> dict[str, str]:
        return {"classes": str(self.scale).casefold()}

    def usual_thresholds(self, gold: Collection[str | float]) -> dict[str, tuple[str, float]]:
        return {"kappa": ("min", 0.6), "macro_f1": ("min", 0.6)}

    def behaviour(self, seen: Observations) -> list[str]:
        write, wrong = self.scale.label_of, (seen.gold != seen.anchor) & seen.valid()
        confusions = Counter(zip(seen.gold[wrong].tolist(), seen.anchor[wrong].tolist(), strict=True))
        named = [
            f"'{write(gold)}' judged '{write(said)}' ({count(times, 'time')})"
            for (gold, said), times in confusions.most_common(CONFUSIONS_NAMED)
        ]
        unsaid = [f"'{write(label)}'" for label in np.setdiff1d(seen.gold, seen.anchor)]
        found = super().behaviour(seen)
        found += [f"Commonest errors: {', '.join(named)}."] if named else []
        return found + ([f"It never says {some(unsaid)}."] if unsaid else [])
