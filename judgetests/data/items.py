"""Labelled items. Gold is kept apart from the fields that a judge may see."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from judgetests.data.images import Image


@dataclass(frozen=True, slots=True)
class Item:
    id: str
    fields: Mapping[str, Any]
    gold: float
    cluster: str
    slices: Mapping[str, str]
    ratings: tuple[float, ...] = ()
    must_pass: bool = False
    system: str | None = None
    notes: Mapping[str, Any] = field(default_factory=dict)
    columns: tuple[str, ...] = ()
    """The fields that any item of its dataset has. A row of JSON may lack some."""


def images_in(value: object) -> Iterator[Image]:
    if isinstance(value, Image):
        yield value
    elif isinstance(value, dict | list | tuple):
        for part in value.values() if isinstance(value, dict) else value:
            yield from images_in(part)
