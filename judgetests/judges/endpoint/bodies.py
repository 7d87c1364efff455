"""A request, as the body that a judge's API takes."""

from functools import lru_cache, partial
from typing import Any

from judgetests.judges.endpoint.apis import APIS
from judgetests.judges.endpoint.options import EndpointOptions
from judgetests.prompts.chat_formats import SharedStart, encoded
from judgetests.prompts.requests import Request
from judgetests.tasks.reading_names import ANCHOR

_FEWEST_BYTES_A_TOKEN = 3
"""Of ordinary text, in any script. English takes about 4."""


class BodyWriter:
    def __init__(self, judge: EndpointOptions) -> None:
        self._judge, self._api = judge, APIS[judge.api]
        # Requests that share frames are neighbours, so a few encoded ones are enough.
        self._encode = lru_cache(128)(partial(encoded, size=judge.image_size))

    def write(self, request: Request, start: SharedStart) -> dict[str, Any]:
        judge, api = self._judge, self._api
        body = {"model": judge.model} | api.fields(request, start, self._encode, most_new_tokens(judge))
        if judge.readout == "probabilities":
            body |= api.logprob_fields or {}
        superseded = {"max_tokens": None} if "max_completion_tokens" in judge.options else {}
        body |= superseded | judge.options
        is_another_draw = request.repeat or (request.temperature and request.perturbation != ANCHOR)
        if is_another_draw and body.get("seed") is not None:
            body["seed"] = request.seed  # With one seed for all, samples would agree whatever the judge.
        return {name: value for name, value in body.items() if value is not None}


def most_new_tokens(judge: EndpointOptions) -> int:
    return max(judge.max_new_tokens, APIS[judge.api].fewest_new_tokens)


def start_to_mark(judge: EndpointOptions, request: Request) -> SharedStart:
    """The request's shared start, or none if it is too short for any model to cache."""
    fewest = APIS[judge.api].fewest_cached_tokens
    size = sum(len(text.encode(errors="replace")) for text in request.shared_start)
    return request.shared_start if fewest and size >= fewest * _FEWEST_BYTES_A_TOKEN else ()


def prefix_order(request: Request) -> list[str]:
    """Sorting by this makes neighbours of the requests that start alike."""
    return [
        request.texts.get("system", ""),
        *(part if isinstance(part, str) else part.sha256 for part in request.parts),
    ]
