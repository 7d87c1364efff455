"""The tokens that requests would take, by rules of thumb, since only the server has the tokenizer."""

from collections import Counter
from collections.abc import Sequence

from judgetests.evidence.replies import Usage
from judgetests.judges.endpoint.bodies import most_new_tokens, start_to_mark
from judgetests.judges.endpoint.options import EndpointOptions
from judgetests.prompts.requests import Request
from judgetests.prompts.shared_starts import CHARACTERS_A_TOKEN, tokens_by_area

_TOKENS_OF_A_CHAT_TEMPLATE = 10


def least_and_most(judge: EndpointOptions, requests: Sequence[Request]) -> tuple[Usage, Usage]:
    """Each marked start is written once. The most has no reads, since a model may cache only longer starts."""
    prompts, replies = _prompt_tokens(judge, requests), len(requests)
    uses = Counter(start_to_mark(judge, request) for request in requests)
    tokens = {start: sum(map(len, start)) // CHARACTERS_A_TOKEN for start in uses}
    written, cached = sum(tokens.values()), sum((uses[start] - 1) * tokens[start] for start in uses)
    return Usage(prompts, cached, replies, written), Usage(prompts, 0, replies * most_new_tokens(judge), written)


def _prompt_tokens(judge: EndpointOptions, requests: Sequence[Request]) -> int:
    characters = sum(len(request.prompt) + len(request.texts.get("system", "")) for request in requests)
    uses = Counter(image for request in requests for image in request.images)
    image_tokens = sum(times * tokens_by_area(image, judge.image_size) for image, times in uses.items())
    return characters // CHARACTERS_A_TOKEN + round(image_tokens) + _TOKENS_OF_A_CHAT_TEMPLATE * len(requests)
