"""Anthropic's Messages API."""

from collections.abc import Mapping
from itertools import groupby
from typing import Any, ClassVar

from pydantic import BaseModel

from judgetests.evidence.replies import Usage
from judgetests.judges.endpoint.apis.api import FILTERED, Api, Generation
from judgetests.judges.parsing import CUT_OFF
from judgetests.prompts.chat_formats import Encoder, SharedStart, anthropic_arguments
from judgetests.prompts.requests import Request

_PROBLEMS = {
    "refusal": FILTERED,
    "pause_turn": "the server paused the reply while its own tools were at work",
    "schema_enforcement_failed": "the reply does not match the schema in 'options'",
}


class _Block(BaseModel):
    type: str
    text: str | None = None
    thinking: str | None = None
    input: Any = None


class _StopDetails(BaseModel):
    explanation: str | None = None


class _Usage(BaseModel):
    input_tokens: int | None = None
    """Only those that were neither read from the cache nor written to it."""
    cache_read_input_tokens: int | None = None
    cache_creation_input_tokens: int | None = None
    output_tokens: int | None = None

    @property
    def paid_for(self) -> Usage | None:
        if self.input_tokens is None:
            return None
        cached, written = self.cache_read_input_tokens or 0, self.cache_creation_input_tokens or 0
        return Usage(self.input_tokens + cached + written, cached, self.output_tokens or 0, written)


class _Message(BaseModel):
    id: str | None = None
    content: list[_Block]
    stop_reason: str | None = None
    stop_details: _StopDetails | None = None
    usage: _Usage | None = None

    @property
    def shows_a_mark_at_work(self) -> bool:
        """Anthropic may count 0 writes. So does vLLM, which knows no marks, and answers with a chat completion's id."""
        written = self.usage.cache_creation_input_tokens if self.usage else None
        return bool(written) or (written == 0 and not (self.id or "").startswith("chatcmpl"))


class MessagesApi(Api):
    path, name_of_a_reply, turns_field = "messages", "a message of the Messages API", "messages"
    reserved_fields = "model", "messages", "system", "stream"
    home, home_key_variable = "https://api.anthropic.com/", "ANTHROPIC_API_KEY"
    key_headers = "authorization", "x-api-key"  # Anthropic takes either, and a gateway may take only one.
    headers: ClassVar[Mapping[str, str]] = {"anthropic-version": "2023-06-01"}
    fewest_cached_tokens = 512

    def fields(self, request: Request, start: SharedStart, encode: Encoder, most_tokens: int) -> dict[str, Any]:
        turns = anthropic_arguments(request.turns, encode, start)
        return turns | {"max_tokens": most_tokens, "temperature": request.temperature}

    def read(self, document: object, sent: Mapping[str, Any]) -> Generation:
        message = _Message.model_validate(document)
        blocks, reason, usage = message.content, message.stop_reason or "", message.usage or _Usage()
        cut_off, problem = reason in ("max_tokens", "model_context_window_exceeded"), _PROBLEMS.get(reason)
        if cut_off and blocks and blocks[-1].type == "tool_use":  # Its arguments come as an object, and look whole.
            problem = f"the tool call is unfinished{CUT_OFF}"
        # Citations split one text into blocks, while a tool's use stands between two texts.
        texts = (run for is_text, run in groupby(blocks, lambda block: block.type == "text") if is_text)
        return Generation(
            content="\n\n".join("".join(block.text or "" for block in run) for run in texts),
            tool_arguments=[block.input for block in blocks if block.type == "tool_use"],
            thinking="\n\n".join(block.thinking for block in blocks if block.thinking),
            refusal=message.stop_details.explanation if reason == "refusal" and message.stop_details else None,
            problem=problem,
            cut_off=cut_off,
            usage=usage.paid_for,
            heeds_marks=message.shows_a_mark_at_work,
        )
