"""What gold would say of a system's outputs, from a judge's verdicts on them: a pass rate, a mean or a share."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from judgetests.base.errors import DataError, SuiteError
from judgetests.base.wording import nearest, number
from judgetests.stats.arrays import tiers
from judgetests.stats.corrected import Corrected
from judgetests.stats.prediction_powered import prediction_powered_mean
from judgetests.stats.rogan_gladen import ErrorRates, rogan_gladen
from judgetests.stats.statistic import Floats, Interval
from judgetests.suite.evaluation import Evaluation
from judgetests.tasks.observations import Observations
from judgetests.tasks.scale import label_key

_LABEL_SOME = "Give gold to some of the rows, drawn at random"


@dataclass(frozen=True)
class Quantity:
    name: str
    title: str
    bounds: Interval = (0.0, 1.0)
    label: float | None = None
    """The class whose share it is. None for the mean."""
    classes: Callable[[Floats], Floats] = np.asarray
    """Maps verdicts or gold to their classes. NaN stays NaN."""

    def item_values(self, values: Floats) -> Floats:
        """The value of each item, of which the quantity is the mean. NaN stays NaN."""
        return values if self.label is None else np.where(np.isnan(values), np.nan, self.classes(values) == self.label)

    def occurs_in(self, seen: Observations) -> bool:
        """False for a label that neither gold nor the judge has, such as a tie that nobody uses."""
        return self.name not in seen.task.labels or self.label in np.append(seen.gold, seen.anchor)


@dataclass(frozen=True)
class Estimated:
    quantity: Quantity
    corrected: Corrected
    raw: float | None
    """What the judge alone gives. None for scores on a range of its own."""
    labels_alone: Corrected | None = None
    error_rates: ErrorRates | None = None


def wanted(evaluation: Evaluation, name: str | None, *, has_gold: bool) -> list[Quantity]:
    """The quantity of this name. With no name, those that suit the scale, with the main one first."""
    known = _quantities(evaluation)
    if name is not None:
        if named := [quantity for quantity in known if label_key(quantity.name) == label_key(name)]:
            return named
        advice = nearest(name, [quantity.name for quantity in known])
        needs = " A pass rate needs 'pass_at_least'." if name == "pass_rate" and known[0].label is None else ""
        raise SuiteError(f"{evaluation.title}: there is no '{name}' to estimate. {advice}{needs}")
    shares = [quantity for quantity in known if quantity.label is not None]
    return known if not shares or (has_gold and len(evaluation.scale.labels or ()) != 2) else shares


def _quantities(evaluation: Evaluation) -> list[Quantity]:
    task, scale = evaluation.task, evaluation.scale
    if not (task.can_average or scale.any_range):
        return [Quantity(name, f"share of '{name}'", label=task.labels[name]) for name in task.listed(task.labels)]
    mean = Quantity("mean", "mean", (scale.low, scale.high))
    if scale.pass_at_least is None:
        return [mean]
    passes = partial(tiers, fail_at_most=None, pass_at_least=scale.pass_at_least, labels=scale.labels)
    pass_rate = Quantity("pass_rate", "pass rate", label=1.0, classes=passes)
    _, written = evaluation.suite.task_keys(evaluation.criterion.spec)
    return [mean, pass_rate] if written.pass_at_least is None else [pass_rate, mean]


def estimate(quantity: Quantity, evaluation: Evaluation, new: Observations, dataset: Observations | None) -> Estimated:
    """Corrects the judge by its errors on `dataset` or, if that is None, by the gold among the new items."""
    predicted, clusters = _predictions(quantity, new), new.cluster_codes
    counted = predicted[new.valid()] if evaluation.excludes_invalid else predicted
    raw = None if new.scale.any_range else float(counted.mean())
    if dataset is not None:
        rates, verdicts = error_rates(quantity, dataset), quantity.classes(new.anchor)
        return Estimated(quantity, rogan_gladen(rates, verdicts, clusters, evaluation.suite.seed), raw, None, rates)
    gold, labelled = quantity.item_values(new.gold), ~np.isnan(new.gold)
    try:
        corrected = prediction_powered_mean(gold, predicted, clusters, quantity.bounds)
    except ValueError as error:
        raise DataError(str(error)) from None
    alone = prediction_powered_mean(gold[labelled], predicted[labelled], clusters[labelled], quantity.bounds)
    return Estimated(quantity, corrected, raw, alone)


def error_rates(quantity: Quantity, dataset: Observations) -> ErrorRates:
    """The judge's error rates on its valid replies. Raises DataError unless they can correct the quantity."""
    if dataset.scale.any_range:
        raise DataError(f"no row has gold, and with 'range: any' a score is neither right nor wrong. {_LABEL_SOME}")
    if quantity.label is None:
        raise DataError(
            f"no row has gold, and then only a rate can be corrected, not a mean. {_LABEL_SOME}, or estimate the "
            "pass rate, which 'pass_at_least' defines"
        )
    seen = dataset.take(dataset.valid())
    rates = ErrorRates(quantity.classes(seen.gold), quantity.classes(seen.anchor), seen.cluster_codes, quantity.label)
    if rates.sensitivity.reason or rates.specificity.reason:
        why = f"gold's {quantity.title} there is {int(not rates.sensitivity.reason)}, so one error rate is unknown"
    elif rates.is_near_chance:
        why = (
            f"the judge is too near chance, as far as those {len(seen):,} items can show. Its sensitivity is "
            f"{number(rates.sensitivity.value)} and its specificity {number(rates.specificity.value)}, and those of "
            "a guess add up to 1"
        )
    elif not rates.can_be_undone:
        why = "the judge is too near chance on another label, which it never gives or cannot tell apart"
    else:
        return rates
    raise DataError(f"no row has gold, and the dataset cannot correct the {quantity.title}: {why}. {_LABEL_SOME}")


def _predictions(quantity: Quantity, new: Observations) -> Floats:
    """A prediction for every item. An invalid reply gets the lowest value, since dropping it would be a bias.

    The labels correct any error that this adds.
    """
    low, high = quantity.bounds
    if new.scale.any_range:
        least, most = new.ends
        return np.nan_to_num(low + (high - low) * (new.anchor - least) / (most - least or 1.0), nan=low)
    return np.nan_to_num(quantity.item_values(new.anchor), nan=low)
