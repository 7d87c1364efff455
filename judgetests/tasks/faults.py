"""The faults that `judgetests audit` injects: known ways for a judge to be broken, applied to its real verdicts."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from judgetests.stats.arrays import nearest_label, tiers
from judgetests.stats.statistic import Floats, Mask
from judgetests.tasks.observations import Observations

SQUEEZED_TO = 0.3
HARD_SHARE = 0.1

Variants = Iterator[tuple[str, Observations]]
"""The variants of a fault, each with a note. A suite must catch them all. A fault that does not apply has none."""
Fault = Callable[[Observations], Variants]


def _map_verdicts(seen: Observations, change: Callable[[Floats], Floats]) -> Observations:
    """Applies `change` to the verdicts of the anchor and of each perturbation, and keeps them on the scale."""
    low, high = (-np.inf, np.inf) if seen.scale.any_range else (seen.scale.low, seen.scale.high)
    return replace(seen, readings={name: np.clip(change(table), low, high) for name, table in seen.readings.items()})


def overwritten(seen: Observations, items: Mask, verdicts: Floats | float) -> Observations:
    """Gives the marked items these verdicts, in the anchor and under every perturbation."""
    return _map_verdicts(seen, lambda table: np.where(items[:, None], np.reshape(verdicts, (-1, 1)), table))


def _one_point(seen: Observations) -> float:
    """The step between labels, but at least a tenth of the scale. On a continuous scale, a quarter of it."""
    labels = seen.scale.labels
    return seen.scale.span * (max(1 / (len(labels) - 1), 0.1) if labels else 0.25)


def constant(seen: Observations) -> Variants:
    scale = seen.scale
    values, counts = np.unique(nearest_label(seen.gold, scale.labels), return_counts=True)
    guesses = [values[counts.argmax()], np.median(seen.gold), seen.gold.mean(), scale.low, scale.high]
    for guess in np.unique(nearest_label(guesses, scale.labels)):
        yield f"always {scale.label_of(guess)}", overwritten(seen, np.ones(len(seen), bool), guess)


def squeezed(seen: Observations) -> Variants:
    # With two labels, squeezing changes no verdict.
    if len(seen.scale.labels or ()) != 2:
        middle = seen.scale.low + seen.scale.span / 2
        yield "", _map_verdicts(seen, lambda table: middle + SQUEEZED_TO * (table - middle))


def lenient(seen: Observations) -> Variants:
    yield "", _map_verdicts(seen, lambda table: table + _one_point(seen))


def blind_to_failures(seen: Observations) -> Variants:
    scale = seen.scale

    def passed(table: Floats) -> Floats:
        failed = tiers(table, fail_at_most=scale.fail_at_most, pass_at_least=None, labels=scale.labels) < 0
        return np.where(failed, scale.high if scale.pass_at_least is None else scale.pass_at_least, table)

    if scale.fail_at_most is not None:
        yield "", _map_verdicts(seen, passed)


def favours_long(seen: Observations) -> Variants:
    if not np.isnan(seen.lengths).any():
        longer = np.sign(seen.lengths - np.median(seen.lengths))[:, None]
        yield "", _map_verdicts(seen, lambda table: table + longer * _one_point(seen))


def refuses_hard(seen: Observations) -> Variants:
    hardest = np.argsort(-seen.task.errors(seen), kind="stable")[: int(np.ceil(HARD_SHARE * len(seen)))]
    yield "", overwritten(seen, np.isin(np.arange(len(seen)), hardest), np.nan)


def broken_on_a_slice(seen: Observations) -> Variants:
    inverted = seen.task.inverted(seen)
    for name, rows in seen.slice_rows.items():
        yield name, overwritten(seen, seen.mask_for(rows), inverted)


def random_errors(seen: Observations, share: float, seed: int) -> Observations:
    """A share of the items get another verdict, drawn evenly from the scale."""
    random, n = np.random.default_rng(seed), len(seen)
    chosen = np.isin(np.arange(n), random.permutation(n)[: max(1, round(share * n))])
    return overwritten(seen, chosen, seen.task.other_verdicts(seen, random))


COMMON_FAULTS: dict[str, Fault] = {
    "constant": constant,
    "refuses the hard items": refuses_hard,
    "broken on one slice": broken_on_a_slice,
}
SCORE_FAULTS: dict[str, Fault] = {
    "squeezed to the middle": squeezed,
    "lenient by a point": lenient,
    "blind to failures": blind_to_failures,
    "favours long answers": favours_long,
}
