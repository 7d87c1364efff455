"""OpenAI's Responses API."""

from collections.abc import Mapping
from typing import Any, ClassVar, Literal

from pydantic import BaseModel, field_validator

from judgetests.base.hashing import digest
from judgetests.evidence.replies import Usage
from judgetests.judges.endpoint.apis.api import FILTERED, MOST_ALTERNATIVES, Api, Generation
from judgetests.judges.endpoint.top_logprobs import Step
from judgetests.prompts.chat_formats import Encoder, SharedStart, responses_input
from judgetests.prompts.requests import Request

_TOOL_CALLS = ("function_call", "custom_tool_call")


class _Part(BaseModel):
    text: str | None = None
    refusal: str | None = None
    logprobs: list[Step] | None = None


class _Item(BaseModel):
    type: str
    phase: str | None = None
    content: list[_Part] | None = None
    summary: list[_Part] | None = None
    arguments: str | dict[str, Any] | None = None
    input: str | None = None

    @property
    def is_thinking(self) -> bool:
        return self.type == "reasoning" or self.phase == "commentary"

    @property
    def text(self) -> str:
        if self.content:
            return "".join(part.text or "" for part in self.content)
        return "\n\n".join(part.text or "" for part in self.summary or ())


class _InputDetails(BaseModel):
    cached_tokens: int | None = None
    cache_write_tokens: int | None = None


class _Usage(BaseModel):
    input_tokens: int | None = None
    input_tokens_details: _InputDetails | None = None
    output_tokens: int | None = None

    @property
    def paid_for(self) -> Usage | None:
        if self.input_tokens is None:
            return None
        details = self.input_tokens_details or _InputDetails()
        cached = details.cached_tokens or 0
        read = self.input_tokens + cached if cached > self.input_tokens else self.input_tokens
        return Usage(read, cached, self.output_tokens or 0, min(details.cache_write_tokens or 0, read - cached))

    @property
    def shows_a_mark_at_work(self) -> bool:
        """llama.cpp counts reads but no writes, and `transformers serve` gives 0 for both."""
        details = self.input_tokens_details or _InputDetails()
        return details.cache_write_tokens is not None and bool(details.cache_write_tokens or details.cached_tokens)


class _IncompleteDetails(BaseModel):
    reason: str | None = None


class _Response(BaseModel):
    output: list[_Item]
    status: Literal["completed", "incomplete"] | None = None
    incomplete_details: _IncompleteDetails | None = None
    usage: _Usage | None = None

    @field_validator("output", mode="before")
    @classmethod
    def _leave_out_the_servers_tools(cls, items: Any) -> Any:
        """Their items have shapes of their own, and hold no verdict."""
        if not isinstance(items, list):
            return items
        read = ("message", "reasoning", *_TOOL_CALLS, None)
        return [item for item in items if not isinstance(item, dict) or item.get("type") in read]


class ResponsesApi(Api):
    path, name_of_a_reply, turns_field = "responses", "a finished response", "input"
    reserved_fields = "model", "input", "stream", "background"
    text_type, fewest_new_tokens, fewest_cached_tokens = "input_text", 16, 1024
    logprob_fields: ClassVar[Mapping[str, Any]] = {
        "include": ["message.output_text.logprobs"],
        "top_logprobs": MOST_ALTERNATIVES,
    }

    def fields(self, request: Request, start: SharedStart, encode: Encoder, most_tokens: int) -> dict[str, Any]:
        fields = {
            "input": responses_input(request.turns, encode, start),
            "max_output_tokens": most_tokens,
            "temperature": request.temperature,
            "store": False,  # Or OpenAI would keep each item and its reply for later requests.
        }
        if start:  # In the default mode, each item's own text would be written to the cache too, at a higher price.
            fields |= {"prompt_cache_options": {"mode": "explicit"}, "prompt_cache_key": digest(start)[:32]}
        return fields

    def read(self, document: object, sent: Mapping[str, Any]) -> Generation:
        response = _Response.model_validate(document)
        items, usage = response.output, response.usage or _Usage()
        said = [item for item in items if item.type == "message" and not item.is_thinking]
        parts = [part for item in said for part in item.content or ()]
        is_filtered = bool(response.incomplete_details and response.incomplete_details.reason == "content_filter")
        # llama.cpp and `transformers serve` call a reply completed even when it stops at the limit.
        is_at_the_limit = "max_output_tokens" in sent and (usage.output_tokens or 0) >= sent["max_output_tokens"]
        return Generation(
            content="\n\n".join(item.text for item in said if item.text),
            tool_arguments=[item.arguments or item.input or "" for item in items if item.type in _TOOL_CALLS],
            thinking="\n\n".join(item.text for item in items if item.is_thinking and item.text),
            refusal=next((part.refusal for part in parts if part.refusal), None),
            problem=FILTERED if is_filtered else None,
            cut_off=not is_filtered and (response.status == "incomplete" or is_at_the_limit),
            steps=[step for part in parts for step in part.logprobs or ()],
            usage=usage.paid_for,
            heeds_marks=usage.shows_a_mark_at_work,
        )
