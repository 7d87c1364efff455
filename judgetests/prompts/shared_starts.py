"""The starts that prompts share: where one ends, and how much more they would share if their images came first."""

import itertools
import math
import operator
import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from judgetests.data.images import Image
from judgetests.prompts.chat_formats import SYSTEM_ROLES, SharedStart, Turns, shrunk
from judgetests.prompts.requests import Request

CHARACTERS_A_TOKEN, PIXELS_A_TOKEN = 4, 28 * 28
"""Rules of thumb. Images count as they do for Qwen2.5-VL."""
_MOST_ITEMS = 50
_MOST_CHARACTERS_GIVEN_UP = 200
"""For a shared start to end with a whole line."""

STAND_IN = "\ufffc"
"""Takes the place of an item's cells, to show what a template writes without them."""

Prompt = tuple[str, ...]
"""A prompt's characters, and the hash of each image in its place."""


@dataclass(frozen=True)
class Computed:
    """What is left to compute when prompts that start alike share that start."""

    tokens: float
    images: int


def shared_start(turns: Turns, without_the_item: Sequence[str]) -> SharedStart:
    """What a request's turns start with, that they also start with when rendered with a stand-in for its item."""
    roles = [role for role, _ in turns]
    is_shared = [parts == (text,) for (_, parts), text in zip(turns, without_the_item, strict=True)]
    whole = len(list(itertools.takewhile(bool, is_shared)))
    texts = list(without_the_item[:whole])
    if whole < len(turns):
        first_part = next(iter(turns[whole][1]), "")
        texts.append(_common_start(first_part, without_the_item[whole]) if isinstance(first_part, str) else "")
    # Anthropic's API moves later system turns to the front, and OpenAI's takes no mark on the assistant's turn.
    opening = len(list(itertools.takewhile(SYSTEM_ROLES.__contains__, roles)))
    if any(roles[turn] in SYSTEM_ROLES and not is_shared[turn] for turn in range(opening, len(turns))):
        del texts[opening:]
    while texts and not (texts[-1].strip() and (len(texts) <= opening or roles[len(texts) - 1] == "user")):
        texts.pop()
    return tuple(map(sys.intern, texts))


def _common_start(text: str, without_the_item: str) -> str:
    """Ends after a line or before a space where it can, since a cut inside a token would change the tokens."""
    common = without_the_item.partition(STAND_IN)[0]
    if not text.startswith(common):
        common = common[: _length_in_common(text, common)]
    start_of_the_line = common.rfind("\n") + 1
    if len(common) - start_of_the_line <= _MOST_CHARACTERS_GIVEN_UP:
        return common[:start_of_the_line]
    last_space = common.rfind(" ", len(common) - _MOST_CHARACTERS_GIVEN_UP)
    return common[:last_space] if last_space >= 0 else common


def _length_in_common(first: Sequence[str], second: Sequence[str]) -> int:
    return sum(itertools.takewhile(bool, map(operator.eq, first, second)))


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
        rest = prompt[_length_in_common(previous, prompt) :]
        sizes = [image_tokens[piece] for piece in rest if piece in image_tokens]
        characters, images = characters + len(rest) - len(sizes), images + sizes
    return Computed(characters / CHARACTERS_A_TOKEN + sum(images), len(images))
