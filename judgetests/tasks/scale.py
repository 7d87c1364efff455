"""The values that gold and verdicts can take, and how they are read from text."""

import math
import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property, lru_cache
from itertools import pairwise
from numbers import Real
from typing import Any, Literal

Range = Literal["any"] | tuple[float, float]
"""A judge's own verdicts for the worst answer and for the best."""

_NUMBER = re.compile(r"[-+]?(\d+([.,]\d*)?|\.\d+)(e[-+]?\d+)?")

_TRUE_NAMES = {1.0, "true", "yes", "y", "pass", "passed", "correct", "right", "good", "valid", "accept", "accepted"}
_FALSE_NAMES = {0.0, "false", "no", "n", "fail", "failed", "incorrect", "wrong", "bad", "invalid", "reject", "rejected"}


def label_key(label: object) -> str | float:
    """A key that is equal for all spellings of a label, such as `4`, `4.0` and `4,0`, or `Yes` and ` yes`."""
    if isinstance(label, str | bool) or not isinstance(label, Real):
        return _key_of_text(str(label))
    return float(label)


@lru_cache(1024)
def _key_of_text(label: str) -> str | float:
    text = unicodedata.normalize("NFC", label).strip().casefold()
    return float(text.replace(",", ".")) if _NUMBER.fullmatch(text) else text


@dataclass(frozen=True)
class Scale:
    low: float
    high: float
    labels: tuple[float, ...] | None = None
    """Worst first. None for a continuous score."""
    names: tuple[str, ...] = ()
    numeric: bool = True
    """Whether any number from `low` to `high` is a score. If not, only `names` are."""
    fail_at_most: float | None = None
    pass_at_least: float | None = None
    any_range: bool = False
    """Whether only gold is on it, while the verdicts are on a range of the judge's own."""

    @classmethod
    def of_labels(cls, labels: Sequence[object]) -> "Scale":
        """Rising numbers stand for themselves. Any other labels stand for 1, 2, 3 and so on."""
        keys = [label_key(label) for label in labels]
        if len(keys) < 2 or len(set(keys)) < len(keys):
            raise ValueError("a scale needs two or more different labels, worst first")
        numbers = [key for key in keys if isinstance(key, float)]
        numeric = len(numbers) == len(keys) and numbers == sorted(numbers)
        values = tuple(numbers) if numeric else tuple(float(i + 1) for i in range(len(keys)))
        names = tuple(str(label).lower() if isinstance(label, bool) else str(label) for label in labels)
        regions: tuple[float | None, float | None] = (None, None)
        if len(values) == 2:
            regions = values[0], values[1]
        elif values == (1, 2, 3, 4, 5):
            regions = 2.0, 4.0
        return cls(values[0], values[-1], values, names, numeric, *regions)

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "Scale":
        fields: dict[str, Any] = {
            key: tuple(value) if isinstance(value, list) else value for key, value in stored.items()
        }
        return cls(**fields)

    def as_json(self) -> dict[str, Any]:
        return {key: value for key, value in asdict(self).items() if key != "any_range" or value}

    @property
    def stored_digits(self) -> int:
        return 6 - math.floor(math.log10(self.span))

    @classmethod
    def of_range(cls, ends: Range) -> "Scale":
        """A short range of whole numbers has those as labels, so that their probabilities can be read."""
        if ends == "any":
            return ANY_NUMBER
        low, high = sorted(ends)
        if low.is_integer() and high.is_integer() and 2 <= high - low <= 10:
            return cls.of_labels(range(int(low), int(high) + 1))
        return cls(low, high)

    @property
    def span(self) -> float:
        return self.high - self.low

    @cached_property
    def border(self) -> float | None:
        """The midpoint between a failing label and the passing label next to it. A mean that lands there is invalid."""
        for lower, upper in pairwise(self.labels or ()):
            is_between_regions = self.fail_at_most in (None, lower) and self.pass_at_least in (None, upper)
            if is_between_regions and (self.fail_at_most, self.pass_at_least) != (None, None):
                return (lower + upper) / 2
        return None

    def is_on_the_border(self, mean: Any) -> Any:
        """Takes a number or an array, and gives a bool or a mask."""
        return self.border is not None and not self.any_range and abs(mean - self.border) <= 1e-9 * self.span

    @cached_property
    def by_name(self) -> dict[str, float]:
        return dict(zip(self.names, self.labels or (), strict=True))

    @cached_property
    def _by_value(self) -> dict[float, str]:
        return {value: name for name, value in self.by_name.items()}

    @cached_property
    def _by_key(self) -> dict[str | float, float]:
        values = {label_key(name): value for name, value in self.by_name.items()}
        true, false = values.keys() & _TRUE_NAMES, values.keys() & _FALSE_NAMES
        # The order of the labels does not tell which is true: a column may be is_faithful or is_hallucinated.
        if len(values) == 2 and true and false:
            return values | {"true": values[true.pop()], "false": values[false.pop()]}
        return values

    def value_of(self, written: object) -> float | None:
        """The value of a label or number, or None if it is not on the scale."""
        if self.high >= 1000 and re.fullmatch(r"\s*\d{1,3},\d{3}\s*", str(written)):
            return None  # The comma may be a decimal point or a thousands separator.
        key = label_key(written)
        if isinstance(key, float) and self.numeric:
            return key if self.low <= key <= self.high else None
        return self._by_key.get(key)

    def label_of(self, value: float) -> str:
        if math.isnan(value):
            return "invalid"
        if name := self._by_value.get(value):
            return name
        return f"{value:.4g}" if self.span == ANY_NUMBER.span else f"{round(value, 1 if self.span >= 4 else 2):g}"

    def __str__(self) -> str:
        if self.span == ANY_NUMBER.span:
            return "any number"
        return f"{self.low:g} to {self.high:g}" if self.numeric else ", ".join(self.names)


ANY_NUMBER = Scale(-1e100, 1e100)
"""Not infinite, so that a square is still a number."""
UNIT = Scale(0.0, 1.0)
DEFAULT_SCALE = Scale.of_labels([1, 2, 3, 4, 5])
