"""What holds the keys and values of the replies that are being written: `pages` or, under the GPU's kernel, `slots`."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Protocol

import torch

from judgetests.judges.local.engine.shared.walk import Walk


@dataclass(eq=False)
class Row:
    """One reply."""

    last_node: int
    """The tree's node at which its prompt ends."""
    written: list[int] = field(default_factory=list)


class Cache(Protocol):
    def room(self, waiting: Sequence[Row]) -> int:
        """How many of the waiting rows fit, if each runs to its full length."""

    def admit(self, rows: Sequence[Row], walk: Walk) -> None:
        """Takes these rows' prompts from the walk, which must still remember them."""

    def extend(self, rows: Sequence[Row]) -> torch.Tensor:
        """The hidden state of each row's newest token. These must be all of the rows that it holds."""

    def release(self, rows: Sequence[Row]) -> None:
        """Frees the room of rows that have ended."""
