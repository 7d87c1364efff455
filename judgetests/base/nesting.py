"""Finds values inside lists and mappings."""

from collections.abc import Iterator
from typing import TypeVar

Value = TypeVar("Value")


def values_of_type(kind: type[Value], holder: object) -> Iterator[Value]:
    """At any depth, in their order. The holder may be one itself."""
    if isinstance(holder, kind):
        yield holder
    elif isinstance(holder, dict | list | tuple):
        for part in holder.values() if isinstance(holder, dict) else holder:
            yield from values_of_type(kind, part)
