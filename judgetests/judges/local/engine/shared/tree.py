"""Token sequences merged into a prefix tree, and laid out flat in depth-first order."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.int64]


@dataclass(frozen=True)
class Branch:
    tokens: Ints
    """Ids from the vocabulary, or below 0 for a row of an image's features."""
    positions: Ints
    """Axes x tokens: one axis, or three for Qwen's vision models."""
    read: int = 1
    """How many of the last tokens' outputs are wanted."""

    def followed_by(self, tokens: Sequence[int]) -> "Branch":
        onward = self.positions[:, -1:] + np.arange(1, len(tokens) + 1)
        longer = np.concatenate([self.tokens, np.array(tokens, np.int64)])
        return Branch(longer, np.hstack([self.positions, onward]), len(tokens) + 1)


@dataclass(frozen=True)
class Tree:
    """Node j is on the path to node i exactly when j <= i < ends[j]."""

    tokens: Ints
    positions: Ints
    ends: Ints
    depths: Ints
    """How many tokens come before each on its path."""
    reads: list[Ints]
    """For each branch, the nodes whose outputs it wants."""

    @classmethod
    def from_branches(cls, branches: Sequence[Branch]) -> "Tree":
        """The layout depends only on which branches there are, not on their order."""
        ends = np.empty(sum(len(branch.tokens) for branch in branches), np.int64)
        path = previous = ends[:0]
        tokens, positions, depths, reads, size = [], [], [], [path] * len(branches), 0
        for index in sorted(range(len(branches)), key=lambda index: branches[index].tokens.tobytes()):
            branch = branches[index]
            overlap = min(len(previous), len(branch.tokens))
            shared = int(np.append(previous[:overlap] != branch.tokens[:overlap], True).argmax())
            ends[path[shared:]] = size
            tokens.append(branch.tokens[shared:])
            positions.append(branch.positions[:, shared:])
            depths.append(np.arange(shared, len(branch.tokens)))
            path = np.concatenate([path[:shared], size + np.arange(len(tokens[-1]))])
            size, previous, reads[index] = size + len(tokens[-1]), branch.tokens, path[-branch.read :].copy()
        ends[path] = size
        return cls(np.concatenate(tokens), np.hstack(positions), ends[:size].copy(), np.concatenate(depths), reads)

    def __len__(self) -> int:
        return len(self.tokens)

    def sees(self, nodes: Ints, others: Ints) -> NDArray[np.bool_]:
        """Nodes x others: whether the other is on the path to the node."""
        return np.asarray((others <= nodes[:, None]) & (nodes[:, None] < self.ends[others]))
