"""How much an engine that shares prefixes would save if the prompts began with their images."""

import itertools
import math
import operator
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from judgetests.data.images import Image
from judgetests.prompts.chat_formats import shrunk
from judgetests.prompts.requests import Request

CHARACTERS_A_TOKEN, PIXELS_A_TOKEN = 4, 28 * 28
"""Rules of thumb. Images count as they do for Qwen2.5-VL."""
_MOST_ITEMS = 50

Prompt = tuple[str, ...]
"""A prompt's characters, and the hash of each image in its place."""


@dataclass(frozen=True)
class Computed:
    """What is left to compute when prompts that start alike share that start."""

    tokens: float
    images: int


def tokens_by_area(image: Image, size: int | None) -> float:
    return math.prod(shrunk(image, size).size) / PIXELS_A_TOKEN


def as_written_and_with_images_first(
    requests: Sequence[Request], tokens_of: Callable[[Image], float]
) -> tuple[Computed, Computed]:
    """What each order of the prompts leaves to compute, for the first few items."""
    ids = set(itertools.islice(dict.fromkeys(request.item_id for request in requests), _MOST_ITEMS))
    sampled = [request for request in requests if request.item_id in ids]
    images = {image for request in sampled for image in request.images}
    image_tokens = {image.sha256: tokens_of(image) for image in images}
    as_written = (_prompt(request, request.parts) for request in sampled)
    images_first = (_prompt(request, [*request.images, request.prompt]) for request in sampled)
    return _computed(as_written, image_tokens), _computed(images_first, image_tokens)


def _prompt(request: Request, parts: Iterable[str | Image]) -> Prompt:
    pieces = (part if isinstance(part, str) else [part.sha256] for part in parts)
    return tuple(itertools.chain(request.texts.get("system", ""), *pieces))


def _computed(prompts: Iterable[Prompt], image_tokens: dict[str, float]) -> Computed:
    characters, images = 0, list[float]()
    for previous, prompt in itertools.pairwise([(), *sorted(set(prompts))]):
        is_shared = itertools.takewhile(bool, map(operator.eq, previous, prompt))
        rest = prompt[sum(is_shared) :]
        sizes = [image_tokens[piece] for piece in rest if piece in image_tokens]
        characters, images = characters + len(rest) - len(sizes), images + sizes
    return Computed(characters / CHARACTERS_A_TOKEN + sum(images), len(images))
