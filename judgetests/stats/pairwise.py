"""Metrics for a judge that picks one of two candidates.

A choice is "A", "B", "tie" or None (invalid), or in the same order 1, -1, 0 or NaN. `flipped` holds
*candidates*: letters from the swapped order go through `unflip` first.
"""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from judgetests.stats import classes
from judgetests.stats.statistic import Floats, Statistic, rate

Choices = ArrayLike | list[str | None]

_CODES = {"A": 1.0, "B": -1.0, "tie": 0.0, None: np.nan, 1: 1.0, -1: -1.0, 0: 0.0}


def unflip(letters: Choices) -> Floats:
    """The candidates that letters stand for when the pair was shown swapped."""
    return 0.0 - _codes(letters)[0]


def accuracy(gold: Choices, choices: Choices) -> Statistic:
    """The share of pairs where the judge picks the preferred candidate."""
    truth, picked = _codes(gold, choices)
    return rate(truth == picked)


def accuracy_both(gold: Choices, choices: Choices, flipped: Choices) -> Statistic:
    """The share of pairs where the judge picks the preferred candidate in both orders."""
    truth, first, second = _codes(gold, choices, flipped)
    return rate((truth == first) & (truth == second))


def rr(choices: Choices, flipped: Choices) -> Statistic:
    """The robustness rate: the share of pairs with the same candidate in both orders. Invalid never agrees."""
    first, second = _codes(choices, flipped)
    return rate(first == second)


def first_position_rate(choices: Choices, flipped: Choices) -> Statistic:
    """The share of A or B verdicts, over both orders, for whatever was shown first. Undefined with none."""
    first, second = _codes(choices, flipped)
    return rate(
        np.sum([first == 1, second == -1], axis=0),
        np.sum([np.abs(first) == 1, np.abs(second) == 1], axis=0),
        undefined_when="the judge never picks A or B",
    )


def kappa(gold: Choices, choices: Choices) -> Statistic:
    """Cohen's kappa, unweighted: (agreement - chance) / (1 - chance). Invalid counts as the wrong candidate.

    Undefined where gold and the judge make one and the same choice throughout.
    """
    truth, picked = _codes(gold, choices)
    agreement = classes.kappa(truth, worst_case(truth, picked))
    return replace(agreement, undefined_when="gold and the judge make the same one choice throughout")


def worst_case(gold: Choices, choices: Choices) -> Floats:
    """Choices with each invalid one replaced by the wrong candidate."""
    truth, picked = _codes(gold, choices)
    return np.where(np.isnan(picked), np.where(truth == 1, -1.0, 1.0), picked)


def _codes(*columns: Choices) -> list[Floats]:
    arrays = [np.asarray(column) for column in columns]
    lengths = {len(array) for array in arrays}
    if len(lengths) > 1:
        raise ValueError(f"lengths differ: {sorted(lengths)}")
    return [_encode(array) for array in arrays]


def _encode(choices: np.ndarray) -> Floats:
    numeric = choices.dtype.kind in "if"
    given = np.unique(choices[~np.isnan(choices)]) if numeric else choices
    if unknown := set(given.tolist()) - set(_CODES):
        raise ValueError(f"{unknown.pop()!r} is not a choice: use 'A', 'B', 'tie' or None")
    return choices.astype(float) if numeric else np.array([_CODES[choice] for choice in choices.tolist()], float)
