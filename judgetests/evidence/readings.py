"""Verdicts, the readings that they make up, and the names of repeated readings."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from judgetests.evidence.replies import Reply
from judgetests.prompts.requests import Request
from judgetests.tasks.observations import Floats

_REPEAT = " repeat "
_ENDINGS_SHOWN, _ENDING_LENGTH = 3, 120


@dataclass(frozen=True, slots=True)
class Verdict:
    """The grade that was read from one reply."""

    value: float
    """The grade as a number, or NaN if the reply is invalid."""
    reply: Reply
    problem: str | None = None
    """Why the reply is invalid."""
    probabilities: Mapping[float, float] | None = None
    """The probability of each value, renormalised over the labels."""
    label_mass: float | None = None
    """The total probability of the labels before they were renormalised."""

    @property
    def valid(self) -> bool:
        return self.problem is None

    @property
    def sd(self) -> float:
        """The standard deviation of the value under the label probabilities, or 0 without them."""
        if not self.probabilities:
            return 0.0
        chances = self.probabilities.items()
        mean = sum(value * p for value, p in chances)
        return math.sqrt(sum((value - mean) ** 2 * p for value, p in chances))


@dataclass(frozen=True, slots=True)
class Reading:
    """The result of asking the judge about one item once."""

    value: float
    """A score, or the chosen *candidate* whatever its place. NaN where a reply was invalid."""
    verdicts: tuple[Verdict, ...]
    sd: float
    """The standard deviation of the score under its label probabilities, or among an ensemble's members."""
    requests: tuple[Request, ...] = ()

    @property
    def problem(self) -> str | None:
        if not math.isnan(self.value):
            return None
        return next((verdict.problem for verdict in self.verdicts if verdict.problem), "the members' votes are tied")


@dataclass(frozen=True)
class Sample:
    """A reading of each item. Index it to get a reading with its requests."""

    readings: Sequence[Reading]
    """Without their requests, of which a replay needs few. Items with the very same replies can then share one."""
    requests_on: Callable[[int], tuple[Request, ...]]

    def __getitem__(self, row: int) -> Reading:
        return replace(self.readings[row], requests=self.requests_on(row))

    def take(self, rows: Sequence[int]) -> "Sample":
        return Sample([self.readings[row] for row in rows], lambda row: self.requests_on(rows[row]))

    def __iter__(self) -> Iterator[Reading]:
        return map(self.__getitem__, range(len(self)))

    def __len__(self) -> int:
        return len(self.readings)


Samples = list[Sample]


def table_of(samples: Samples) -> Floats:
    """The verdicts as a table of items x samples."""
    return np.array([[reading.value for reading in sample.readings] for sample in samples]).T


def repeat_of(reading: str, number: int) -> str:
    """The name of a repeat, which puts a reading's very questions to the judge again. Repeat 0 is the reading."""
    return f"{reading}{_REPEAT}{number}" if number else reading


def split_repeat(name: str) -> tuple[str, int]:
    """The reading that is repeated, and the repeat's number."""
    reading, mark, number = name.rpartition(_REPEAT)
    return (reading, int(number)) if mark and number.isdecimal() else (name, 0)


def how_invalid_replies_end(readings: Sequence[Reading]) -> list[str]:
    """Lines that quote the ends of a few invalid replies, if most are invalid.

    The cause is then usually in how the judge words its verdict.
    """
    invalid = [reading for reading in readings if reading.problem]
    if 2 * len(invalid) <= len(readings):
        return []
    texts = (verdict.reply.text for reading in invalid for verdict in reading.verdicts if not verdict.valid)
    endings = dict.fromkeys(_ending(text) for text in texts if text and text.strip())
    return [f"A reply ends: {ending}" for ending in islice(endings, _ENDINGS_SHOWN)]


def _ending(text: str) -> str:
    text = text.strip()
    return repr(text if len(text) <= _ENDING_LENGTH else f"...{text[-_ENDING_LENGTH:]}")
