"""A frozen backbone's states for each prompt, computed once."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import torch
from safetensors.torch import load_file, save

from judgetests import Request
from judgetests.toolkit import Options, Progress, write_to_cache
from judgetests.toolkit.models import Model, embed


@dataclass(frozen=True)
class Features:
    states: torch.Tensor
    """Tokens x width."""
    pictured: torch.Tensor
    """Which tokens are an image's."""


def extract(model: Model, options: Options, requests: Sequence[Request]) -> Iterator[tuple[int, Features]]:
    for index, prompt in embed(model, options, requests):
        with torch.no_grad():
            states = prompt.hidden(model).float().cpu()
        yield index, Features(states, prompt.tokens < 0)


def stored(
    files: Sequence[Path], requests: Sequence[Request], load: Callable[[], Model], options: Options, progress: Progress
) -> list[Features]:
    """Each request's features, from its file. Only those without one are computed."""
    by_file = dict(zip(files, requests, strict=True))
    missing = [(file, request) for file, request in by_file.items() if not file.exists()]
    if missing:
        with progress.track("Features", len(missing)) as advance:
            for index, features in extract(load(), options, [request for _, request in missing]):
                write_to_cache(missing[index][0], save(vars(features)))
                advance()
    return [Features(**load_file(file)) for file in files]
