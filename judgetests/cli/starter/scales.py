"""The task and scale that a column of labels suggests."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from judgetests.base.wording import some
from judgetests.tasks.scale import label_key

_WORST_FIRST = (
    "fail failed bad poor wrong incorrect unsafe reject rejected",
    "partial partly fair ok okay neutral unsure middle",
    "pass passed good right correct safe accept accepted",
    "great excellent perfect",
)
_RANKS = {word: rank for rank, words in enumerate(_WORST_FIRST) for word in words.split()}
MOST_CLASSES_OF_FEW_ITEMS, SHARE_OF_SLIPS = 5, 0.05
_ANSWERS = {"no", "yes", "n", "y", "false", "true"}
_USUAL = ((0, 1), (1, 5), (0, 5), (1, 10), (0, 10), (0, 100))


def proposed_task(
    labels: Counter[str | float], spellings: Mapping[str | float, str], *, has_two_candidates: bool
) -> dict[str, Any]:
    """As a suite's keys. Raises ValueError where only a person can tell."""
    if not has_two_candidates and _are_classes(labels):
        return {"task": "classify", "classes": sorted(spellings[label] for label in labels)}
    if not has_two_candidates:
        return {"task": "score", "scale": _scale(labels)}
    if not labels.keys() & {"a", "b"}:
        raise ValueError(
            "must hold A, B or tie, since each row has two candidates. "
            "Say what its labels mean, as in --gold-values 1=A,2=B"
        )
    return {"task": "pairwise"}


def as_written(label: str) -> str | int:
    return int(key) if isinstance(key := label_key(label), float) and key.is_integer() else label


def _are_classes(labels: Counter[str | float]) -> bool:
    """Words whose order is not known. Not a column of free text, and not a known scale with a few slips in it."""
    words = [label for label in labels if isinstance(label, str)]
    if 2 * len(words) <= len(labels) or 2 * len(labels) > max(labels.total(), 2 * MOST_CLASSES_OF_FEW_ITEMS):
        return False
    for known in (_ANSWERS, _RANKS.keys()):
        strays = sum(uses for label, uses in labels.items() if label not in known)
        if (
            len(known & labels.keys()) > 1
            and strays <= SHARE_OF_SLIPS * labels.total()
            and (strays or known is _ANSWERS)
        ):
            return False
    return len({_RANKS.get(word) for word in words} - {None}) < len(labels)


def _scale(labels: Counter[str | float]) -> list[Any] | dict[str, float]:
    numbers = sorted(label for label in labels if isinstance(label, float))
    if numbers and 2 * len(numbers) >= len(labels):  # A stray word is reported with its row when the file is loaded.
        scale = _numeric(numbers, labels)
        if isinstance(scale, list) and len(scale) == 2:
            raise _which_fails(scale)
        return scale
    if _ANSWERS.intersection(labels):
        raise _which_fails(sorted(labels, key=lambda label: (label in ("yes", "y", "true"), label not in _ANSWERS)))
    words = sorted(str(label)[:30] for label in labels)
    if len({_RANKS.get(word) for word in words} - {None}) < max(len(words), 2):
        raise ValueError(
            f"holds {some(words, 6)}. Give every label, worst first, as in --scale poor,fair,good; "
            "or --classes if they have no order; or another --gold"
        )
    return sorted(words, key=_RANKS.__getitem__)


def _which_fails(labels: Sequence[object]) -> ValueError:
    """A 1 or a yes is good in is_correct and bad in is_hallucinated."""
    words = [f"{label:g}" if isinstance(label, float) else str(label)[:30] for label in labels]
    return ValueError(
        f"holds {some(words, 6)}, which do not say which is a failure. "
        f"Give --scale {','.join(words)} if {words[0]} is, or --scale {','.join(words[::-1])} if {words[-1]} is"
    )


def _numeric(numbers: list[float], uses: Counter[str | float]) -> list[Any] | dict[str, float]:
    # So is a slip such as 44 for 4, which must not stretch the scale.
    while len(numbers) > 2 and uses[numbers[-1]] <= 2 and numbers[-1] - numbers[-2] > 2 * (numbers[-2] - numbers[0]):
        numbers = numbers[:-1]
    low, high = math.floor(numbers[0]), math.ceil(numbers[-1])
    low, high = next(((a, b) for a, b in _USUAL if a <= low and b * 0.8 < high <= b), (low, high))
    graded = all(number.is_integer() for number in numbers) or high - low > 1
    return list(range(low, high + 1)) if graded and high - low <= 10 else {"min": low, "max": high}
