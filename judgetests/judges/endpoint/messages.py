"""A request, as the body of a chat completion."""

from collections import Counter
from collections.abc import Sequence
from functools import lru_cache, partial
from typing import Any

from judgetests.judges.endpoint.options import EndpointOptions
from judgetests.prompts.chat_formats import encoded, openai_messages
from judgetests.prompts.requests import Request
from judgetests.prompts.shared_starts import CHARACTERS_A_TOKEN, tokens_by_area
from judgetests.tasks.reading_names import ANCHOR

NEUTRAL = {
    "top_p": 1.0,
    "top_k": -1,
    "min_p": 0.0,
    "repetition_penalty": 1.0,
    "frequency_penalty": 0.0,
    "presence_penalty": 0.0,
}
"""Sent because vLLM and llama.cpp fill in what is omitted. A server that refuses one does not apply it either."""

MOST_ALTERNATIVES = 20
_TOKENS_OF_A_CHAT_TEMPLATE = 10


class BodyWriter:
    def __init__(self, judge: EndpointOptions) -> None:
        self._judge = judge
        # Requests that share frames are neighbours, so a few encoded ones are enough.
        self._encode = lru_cache(128)(partial(encoded, size=judge.image_size))

    def write(self, request: Request) -> dict[str, Any]:
        judge = self._judge
        body: dict[str, Any] = {
            "model": judge.model,
            "messages": openai_messages(request.turns, self._encode),
            "max_tokens": judge.max_new_tokens,
            "temperature": request.temperature,
            "seed": request.seed if request.temperature else request.suite_seed,
            **NEUTRAL,
        }
        if judge.readout == "probabilities":
            body |= {"logprobs": True, "top_logprobs": MOST_ALTERNATIVES}
        superseded = {"max_tokens": None} if "max_completion_tokens" in judge.options else {}
        body |= superseded | judge.options
        is_another_draw = request.repeat or (request.temperature and request.perturbation != ANCHOR)
        if is_another_draw and body["seed"] is not None:
            body["seed"] = request.seed  # With one seed for all, samples would agree whatever the judge.
        return {name: value for name, value in body.items() if value is not None}


def prefix_order(request: Request) -> list[str]:
    """Sorting by this makes neighbours of the requests that start alike."""
    return [
        request.texts.get("system", ""),
        *(part if isinstance(part, str) else part.sha256 for part in request.parts),
    ]


def estimate_prompt_tokens(judge: EndpointOptions, requests: Sequence[Request]) -> int:
    """A rule of thumb, since only the server has the tokenizer."""
    characters = sum(len(request.prompt) + len(request.texts.get("system", "")) for request in requests)
    uses = Counter(image for request in requests for image in request.images)
    image_tokens = sum(times * tokens_by_area(image, judge.image_size) for image, times in uses.items())
    return characters // CHARACTERS_A_TOKEN + round(image_tokens) + _TOKENS_OF_A_CHAT_TEMPLATE * len(requests)
