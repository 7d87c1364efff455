"""Checks bodies against the types of the official SDKs."""

from collections.abc import Iterator
from functools import cache

import anthropic.types.message_create_params
import openai.types.responses.response_create_params
from pydantic import TypeAdapter

_REQUESTS = {
    "responses": openai.types.responses.response_create_params.ResponseCreateParamsNonStreaming,
    "messages": anthropic.types.message_create_params.MessageCreateParamsNonStreaming,
}
_REPLIES = {"responses": openai.types.responses.Response, "messages": anthropic.types.Message}
_adapter = cache(TypeAdapter)


def _in_full(value):
    """Pydantic checks an Iterable only as it is read."""
    if isinstance(value, dict):
        return {name: _in_full(part) for name, part in value.items()}
    return [_in_full(part) for part in value] if isinstance(value, list | Iterator) else value


def require_a_valid_request(api, body):
    """Validation drops a key that the type lacks, so the result must equal the body."""
    if api == "messages":  # The SDK no longer lists it. Older models take it, and the others' refusal is tested.
        body = {name: value for name, value in body.items() if name != "temperature"}
    assert _in_full(_adapter(_REQUESTS[api]).validate_python(body)) == body


def valid_reply(api, response):
    _REPLIES[api].model_validate(response.body)
    return response
