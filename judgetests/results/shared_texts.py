"""Long texts, kept once. Each criterion of a judge has the same prompts and replies, and judges share prompts."""

from collections.abc import Sequence
from typing import Any

_LONG = 60


class SharedTexts:
    def __init__(self) -> None:
        self.texts: list[str] = []
        self._positions: dict[str, int] = {}

    def referring(self, value: Any) -> Any:
        """Plain data, with each long text replaced by {"shared_text": its position among `texts`}."""
        if isinstance(value, dict):
            return {name: self.referring(part) for name, part in value.items()}
        if isinstance(value, list | tuple):
            return [self.referring(part) for part in value]
        if not isinstance(value, str) or len(value) < _LONG:
            return value
        if value not in self._positions:
            self._positions[value] = len(self.texts)
            self.texts.append(value)
        return {"shared_text": self._positions[value]}


def written_out(value: Any, texts: Sequence[str]) -> Any:
    """The inverse of `SharedTexts.referring`."""
    if isinstance(value, dict):
        return (
            texts[value["shared_text"]]
            if "shared_text" in value
            else {name: written_out(value[name], texts) for name in value}
        )
    return [written_out(part, texts) for part in value] if isinstance(value, list) else value
