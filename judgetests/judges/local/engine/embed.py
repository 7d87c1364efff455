"""Prompts as input embeddings, with each frame encoded once. Training and feature extraction start from these."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import torch

from judgetests.base.errors import JudgeError
from judgetests.judges.local.engine.encode import Encoder
from judgetests.judges.local.engine.model import Model
from judgetests.judges.local.engine.shared.readouts import is_exact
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
        network = model.network
        tokens = self.tokens.to(network.device)
        inputs = network.get_input_embeddings()(tokens.clamp(min=0))
        inputs = inputs.masked_scatter((tokens < 0)[:, None], self.image_rows.to(inputs))
        positions = (self.positions if len(self.positions) == 1 else self.positions[:, None]).to(network.device)
        output = network.get_decoder()(inputs_embeds=inputs[None], position_ids=positions, use_cache=False)
        states: torch.Tensor = output.last_hidden_state[0]
        return states


def embed(model: Model, options: Options, requests: Sequence[Request]) -> Iterator[tuple[int, Embedded]]:
    if not is_exact(model, options):
        raise JudgeError(f"{model.name} cannot be a backbone: that takes a model of the fast path in docs/speed.md")
    for wave in waves(model, Encoder(model, options), requests, 0):
        for index, branch in wave.prompts.items():
            tokens = torch.tensor(branch.tokens)
            rows = torch.empty(0) if wave.image_rows is None else wave.image_rows[-1 - tokens[tokens < 0]].cpu()
            yield index, Embedded(tokens, rows.clone(), torch.tensor(branch.positions))
