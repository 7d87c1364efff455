"""Prompts as input embeddings, with each frame encoded once. Training and feature extraction start from these."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import torch

from judgetests.base.errors import JudgeError
from judgetests.judges.local.engine.encode import Encoder
from judgetests.judges.local.engine.model import Model
from judgetests.judges.local.engine.shared import families
from judgetests.judges.local.engine.shared.decoder import last_states
from judgetests.judges.local.engine.shared.waves import waves
from judgetests.judges.local.options import Options
from judgetests.prompts.requests import Request


@dataclass(frozen=True)
class Embedded:
    tokens: torch.Tensor
    """Below 0 where an image's features go."""
    image_rows: torch.Tensor
    positions: torch.Tensor

    def hidden(self, model: Model) -> torch.Tensor:
        """The decoder's last state at each token."""
        return last_states(model, self.tokens, self.positions, self.image_rows)


def embed(model: Model, options: Options, requests: Sequence[Request]) -> Iterator[tuple[int, Embedded]]:
    if model.family == "classifier" or not families.covers(model, images=any(request.images for request in requests)):
        raise JudgeError(
            f"{model.name} cannot be a backbone: that takes a model of the fast path in docs/local-models.md"
        )
    for wave in waves(Encoder(model, options), requests, 0):
        for index, branch in wave.prompts.items():
            tokens = torch.tensor(branch.tokens)
            rows = wave.image_rows[-1 - tokens[tokens < 0]].cpu()
            yield index, Embedded(tokens, rows.clone(), torch.tensor(branch.positions))
