"""A random order that differs from the one given."""

from collections.abc import Sequence
from random import Random
from typing import TypeVar

T = TypeVar("T")


def shuffled(values: Sequence[T], random: Random) -> tuple[T, ...]:
    order = given = list(range(len(values)))
    while len(given) > 1 and order == given:
        order = random.sample(given, len(given))
    return tuple(values[index] for index in order)
