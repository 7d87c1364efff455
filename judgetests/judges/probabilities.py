"""A recorded judge's probabilities, in the shapes that classifiers and model APIs give them."""

import math
from collections.abc import Sequence
from typing import Any

from judgetests.base.wording import count, excerpt
from judgetests.data.cells import parsed
from judgetests.data.lists import as_list
from judgetests.evidence.replies import checked_logprobs

_ROUNDING = 0.03


def logprobs_in(cell: object, labels: Sequence[str], *, are_logarithms: bool) -> dict[str, float]:
    """From a mapping, a list of numbers in the order of `labels`, or a list of objects with a label and a number."""
    if cell in ([], "[]"):  # A call that failed, which is an invalid reply.
        return {}
    held = parsed(cell)
    entries = held if isinstance(held, list | dict) else as_list(cell)
    is_positional = isinstance(entries, list) and not any(isinstance(entry, dict | list | tuple) for entry in entries)
    if isinstance(entries, dict):
        given = entries
    else:
        given = _in_order(entries, labels) if is_positional else _by_label(entries)
    if are_logarithms:
        return checked_logprobs(given)
    try:
        shares = {str(label): float(share) for label, share in given.items() if share is not None}
    except (TypeError, ValueError):
        shares = {"": math.nan}
    total = sum(shares.values())
    if not all(0 <= share <= 1 for share in shares.values()) or total > 1 + _ROUNDING:
        raise ValueError(f"{excerpt(cell)} are not probabilities, which lie from 0 to 1 and add up to 1")
    if is_positional and total < 1 - _ROUNDING:  # Those with labels may be just the largest few.
        raise ValueError(f"the probabilities {excerpt(cell)} add up to {total:.2f}, and not to 1")
    return {label: math.log(share) for label, share in shares.items() if share}


def _in_order(numbers: Sequence[object], labels: Sequence[str]) -> dict[str, object]:
    is_a_pair_without_a_tie = len(numbers) == 2 and list(labels) == ["A", "B", "tie"]
    if len(numbers) != len(labels) and not is_a_pair_without_a_tie:
        raise ValueError(
            f"{excerpt(numbers)} has {count(len(numbers), 'number')}, for {count(len(labels), 'label')}. "
            "Give the judge 'labels', with one for each number, in the same order"
        )
    return dict(zip(labels, numbers, strict=False))


def _by_label(entries: Sequence[Any]) -> dict[str, object]:
    """Such as [{"label": "cat", "score": 0.9}] from a classifier, or [{"token": "A", "logprob": -0.1}] from an API."""
    try:
        pairs = [_label_and_number(entry) if isinstance(entry, dict) else entry for entry in entries]
        by_label = {str(label): number for label, number in pairs}
    except (StopIteration, TypeError, ValueError):
        by_label = {}
    if len(by_label) < len(entries):
        raise ValueError(f"in {excerpt(entries)}, each entry needs its own label or token, and a score or logprob")
    return by_label


def _label_and_number(entry: dict[str, object]) -> tuple[object, object]:
    label = next(entry[key] for key in ("label", "token") if key in entry)
    return label, next(entry[key] for key in ("score", "probability", "logprob") if key in entry)
