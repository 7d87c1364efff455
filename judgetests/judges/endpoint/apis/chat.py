"""OpenAI's chat completions, in the forms that its many servers give them."""

from collections.abc import Mapping
from typing import Any, ClassVar, Self

from pydantic import AliasChoices, BaseModel, Field, model_validator

from judgetests.evidence.replies import Usage
from judgetests.judges.endpoint.apis.api import FILTERED, MOST_ALTERNATIVES, Api, Generation
from judgetests.judges.endpoint.top_logprobs import Step
from judgetests.prompts.chat_formats import Encoder, SharedStart, openai_messages
from judgetests.prompts.requests import Request

NEUTRAL = {
    "top_p": 1.0,
    "top_k": -1,
    "min_p": 0.0,
    "repetition_penalty": 1.0,
    "frequency_penalty": 0.0,
    "presence_penalty": 0.0,
}
"""Sent because vLLM and llama.cpp fill in what is omitted. Ollama ignores all but top_p and the last two."""

_CUT_OFF = {"length", "model_length", "max_tokens", "model_context_window_exceeded"}
_FILTERED = {"content_filter", "refusal", "safety", "recitation", "sensitive", "blocklist", "prohibited_content"}


class _Part(BaseModel):
    text: str = ""
    thinking: "str | list[_Part]" = ""


def _joined_text(content: str | list[_Part] | None) -> str:
    return "".join(part.text for part in content) if isinstance(content, list) else content or ""


class _Function(BaseModel):
    arguments: str | dict[str, Any] = Field("", validation_alias=AliasChoices("arguments", "input"))


class _ToolCall(BaseModel):
    function: _Function = Field(_Function(), validation_alias=AliasChoices("function", "custom"))


class _Message(BaseModel):
    content: str | list[_Part] | None = None
    reasoning: str | None = None
    reasoning_content: str | None = None
    refusal: str | None = None
    tool_calls: list[_ToolCall] | None = None
    function_call: _Function | None = None

    @model_validator(mode="before")
    @classmethod
    def _require_fields(cls, fields: Any) -> Any:
        if not fields:
            raise ValueError("the message is empty")
        return fields

    @property
    def thinking(self) -> str:
        """The model's reasoning. Mistral sends it among the parts of the content."""
        parts = self.content if isinstance(self.content, list) else []
        return self.reasoning or self.reasoning_content or "".join(_joined_text(part.thinking) for part in parts)

    @property
    def arguments(self) -> list[str | dict[str, Any]]:
        functions = [call.function for call in self.tool_calls or ()] or filter(None, [self.function_call])
        return [function.arguments for function in functions]


class _Logprobs(BaseModel):
    content: list[Step] | None = None


class _Choice(BaseModel):
    message: _Message
    finish_reason: str | None = None
    logprobs: _Logprobs | None = None

    @model_validator(mode="before")
    @classmethod
    def _normalise_finish_reason(cls, fields: Any) -> Any:
        """Gemini adds its reason, as in "content_filter: OTHER", and may then leave the message out."""
        reason = str(fields.get("finish_reason")).lower().partition(":")[0] if isinstance(fields, dict) else ""
        if reason in _FILTERED:
            return fields | {"finish_reason": "content_filter", "message": fields.get("message") or {"content": None}}
        return fields | {"finish_reason": "length"} if reason in _CUT_OFF else fields

    @model_validator(mode="after")
    def _require_finished(self) -> Self:
        if self.finish_reason in ("error", "abort", "insufficient_system_resource"):
            raise ValueError(f"generation ended with '{self.finish_reason}'")
        return self


class _PromptDetails(BaseModel):
    cached_tokens: int | None = None
    cache_write_tokens: int | None = None


class _CompletionDetails(BaseModel):
    reasoning_tokens: int | None = None


class _Usage(BaseModel):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    total_tokens: int | None = None
    prompt_tokens_details: _PromptDetails | None = None
    completion_tokens_details: _CompletionDetails | None = None
    cache_read_input_tokens: int | None = None
    cache_creation_input_tokens: int | None = None

    @property
    def _read_from_the_cache(self) -> int:
        listed = self.prompt_tokens_details and self.prompt_tokens_details.cached_tokens
        return listed or self.cache_read_input_tokens or 0

    @property
    def _put_in_the_cache(self) -> int:
        listed = self.prompt_tokens_details and self.prompt_tokens_details.cache_write_tokens
        return listed or self.cache_creation_input_tokens or 0

    @property
    def _read_or_put_in_the_cache(self) -> int:
        return self._read_from_the_cache + (self.cache_creation_input_tokens or 0)

    @property
    def most_tokens_read(self) -> int:
        """Most servers count cached tokens within `prompt_tokens`, and some beside it."""
        counted, cached = self.prompt_tokens or 0, self._read_or_put_in_the_cache
        # A prompt that is sent again is all in the cache, but for its last token.
        return counted if counted - cached in (0, 1) else counted + cached

    @property
    def paid_for(self) -> Usage:
        """All of the total beyond the prompt is billed as output. xAI and Gemini count thinking nowhere else."""
        read, written = self.prompt_tokens or 0, self.completion_tokens or 0
        total, cached = self.total_tokens or 0, self._read_or_put_in_the_cache
        thought = (self.completion_tokens_details and self.completion_tokens_details.reasoning_tokens) or 0
        in_anthropics_terms = self.cache_read_input_tokens or self.cache_creation_input_tokens
        if cached > read or (in_anthropics_terms and total == read + cached + written):  # Counted beside the prompt.
            read += cached
        if thought > written:
            written += thought
        put_in_the_cache = min(self._put_in_the_cache, read - self._read_from_the_cache)
        return Usage(read, self._read_from_the_cache, max(written, total - read), put_in_the_cache)


class _Completion(BaseModel):
    choices: list[_Choice] = Field(min_length=1)
    usage: _Usage | None = None


class ChatApi(Api):
    path, name_of_a_reply, turns_field = "chat/completions", "a chat completion", "messages"
    reserved_fields = "model", "messages", "stream", "n"
    logprob_fields: ClassVar[Mapping[str, Any]] = {"logprobs": True, "top_logprobs": MOST_ALTERNATIVES}
    verdict_may_be_in_thinking = True  # A server's parser of thinking may take all of a reply.

    def fields(self, request: Request, start: SharedStart, encode: Encoder, most_tokens: int) -> dict[str, Any]:
        return {
            "messages": openai_messages(request.turns, encode),
            "max_tokens": most_tokens,
            "temperature": request.temperature,
            "seed": request.seed if request.temperature else request.suite_seed,
            **NEUTRAL,
        }

    def read(self, document: object, sent: Mapping[str, Any]) -> Generation:
        completion = _Completion.model_validate(document)
        choice, usage = completion.choices[0], completion.usage or _Usage()
        return Generation(
            content=_joined_text(choice.message.content),
            tool_arguments=choice.message.arguments,
            thinking=choice.message.thinking,
            refusal=choice.message.refusal,
            problem=FILTERED if choice.finish_reason == "content_filter" else None,
            cut_off=choice.finish_reason == "length",
            steps=(choice.logprobs and choice.logprobs.content) or (),
            usage=None if usage.prompt_tokens is None else usage.paid_for,
            most_tokens_read=usage.most_tokens_read,
        )
