"""Groups values by a key."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import TypeVar

Value = TypeVar("Value")
Key = TypeVar("Key")


def grouped(values: Iterable[Value], key: Callable[[Value], Key]) -> defaultdict[Key, list[Value]]:
    """Keys and values keep their order. A key that nothing has gives an empty list."""
    groups = defaultdict[Key, list[Value]](list)
    for value in values:
        groups[key(value)].append(value)
    return groups
