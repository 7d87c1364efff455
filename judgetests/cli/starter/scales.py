"""The scale that a column of labels suggests."""

import math
from collections import Counter
from typing import Any

from judgetests.wording import some

_WORST_FIRST = (
    "false no n fail failed bad poor wrong incorrect unsafe reject rejected",
    "partial partly fair ok okay neutral unsure middle",
    "true yes y pass passed good right correct safe accept accepted",
    "great excellent perfect",
)
_USUAL = ((0, 1), (1, 5), (0, 5), (1, 10), (0, 10), (0, 100))


def proposed_scale(labels: Counter[str | float]) -> list[Any] | dict[str, float]:
    """Raises ValueError where only a person can tell."""
    numbers = sorted(label for label in labels if isinstance(label, float))
    if numbers and 2 * len(numbers) >= len(labels):  # A stray word is reported with its row when the file is loaded.
        return _numeric(numbers, labels)
    ranks = {word: rank for rank, words in enumerate(_WORST_FIRST) for word in words.split()}
    words = sorted(str(label)[:30] for label in labels)
    if len({ranks.get(word) for word in words} - {None}) < max(len(words), 2):
        raise ValueError(
            f"holds {some(words, 6)}. Give every label, worst first, as in --scale poor,fair,good; or another --gold"
        )
    return sorted(words, key=ranks.__getitem__)


def _numeric(numbers: list[float], uses: Counter[str | float]) -> list[Any] | dict[str, float]:
    # So is a slip such as 44 for 4, which must not stretch the scale.
    while len(numbers) > 2 and uses[numbers[-1]] <= 2 and numbers[-1] - numbers[-2] > 2 * (numbers[-2] - numbers[0]):
        numbers = numbers[:-1]
    low, high = math.floor(numbers[0]), math.ceil(numbers[-1])
    low, high = next(((a, b) for a, b in _USUAL if a <= low and b * 0.8 < high <= b), (low, high))
    graded = all(number.is_integer() for number in numbers) or high - low > 1
    return list(range(low, high + 1)) if graded and high - low <= 10 else {"min": low, "max": high}
