"""Stores each long text once. The criteria of a judge have the same prompts and replies, and judges share prompts."""

from collections.abc import Sequence
from typing import Any

LONG = 60
"""A shorter text takes less room in its place."""


class SharedTexts:
    def __init__(self) -> None:
        self.texts: list[str] = []
        self._positions: dict[str, int] = {}

    def with_references(self, value: Any) -> Any:
        """Copies plain data, with each long text replaced by {"shared_text": its position in `texts`}."""
        if isinstance(value, dict):
            return {name: self.with_references(part) for name, part in value.items()}
        if isinstance(value, list | tuple):
            return [self.with_references(part) for part in value]
        if not isinstance(value, str) or len(value) < LONG:
            return value
        if value not in self._positions:
            self._positions[value] = len(self.texts)
            self.texts.append(value)
        return {"shared_text": self._positions[value]}


def with_texts(value: Any, texts: Sequence[str]) -> Any:
    """The inverse of `SharedTexts.with_references`."""
    if isinstance(value, list):
        return [with_texts(part, texts) for part in value]
    if not isinstance(value, dict):
        return value
    if "shared_text" in value:
        return texts[value["shared_text"]]
    return {name: with_texts(part, texts) for name, part in value.items()}
