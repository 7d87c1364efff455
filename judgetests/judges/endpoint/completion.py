"""A chat completion, as a reply."""

import json
from collections.abc import Callable, Sequence
from typing import Any, Self

from pydantic import BaseModel, Field, model_validator

from judgetests.base.errors import JudgeError
from judgetests.base.wording import excerpt
from judgetests.evidence.replies import Reply, Usage
from judgetests.judges.endpoint.options import EndpointOptions
from judgetests.judges.endpoint.prompt_length import tokens_needed, truncation_error
from judgetests.judges.endpoint.top_logprobs import Step, UndecidedError, label_logprobs, verdict_step
from judgetests.judges.local.thinking import CHANNEL, opening_of
from judgetests.judges.parsing import CUT_OFF
from judgetests.prompts.requests import Request

_CUT_OFF = {"length", "model_length", "max_tokens", "model_context_window_exceeded"}
_FILTERED = {"content_filter", "refusal", "safety", "recitation", "sensitive", "blocklist", "prohibited_content"}


class _Part(BaseModel):
    text: str = ""
    thinking: "str | list[_Part]" = ""


def _joined_text(content: str | list[_Part] | None) -> str:
    return "".join(part.text for part in content) if isinstance(content, list) else content or ""


class _Function(BaseModel):
    arguments: str | dict[str, Any] = ""


class _ToolCall(BaseModel):
    function: _Function = _Function()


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
    def text(self) -> str:
        """The content, followed by the arguments of any tool calls as JSON."""
        return "\n\n".join(filter(None, [_joined_text(self.content), *self.arguments]))

    @property
    def thinking(self) -> str:
        """The model's reasoning. Mistral sends it among the parts of the content."""
        parts = self.content if isinstance(self.content, list) else []
        return self.reasoning or self.reasoning_content or "".join(_joined_text(part.thinking) for part in parts)

    @property
    def arguments(self) -> list[str]:
        functions = [call.function for call in self.tool_calls or ()] or filter(None, [self.function_call])
        all_arguments = (function.arguments for function in functions)
        return [
            arguments if isinstance(arguments, str) else json.dumps(arguments, ensure_ascii=False)
            for arguments in all_arguments
        ]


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
        return Usage(read, self._read_from_the_cache, max(written, total - read))


class Completion(BaseModel):
    """A body that does not fit this is malformed, and its request is made again."""

    choices: list[_Choice] = Field(min_length=1)
    usage: _Usage | None = None

    @property
    def tokens(self) -> Usage | None:
        return None if self.usage is None or self.usage.prompt_tokens is None else self.usage.paid_for


def reply_from_completion(
    judge: EndpointOptions, request: Request, completion: Completion, redact: Callable[[str], str]
) -> Reply:
    choice, usage = completion.choices[0], completion.tokens
    message, cut_off = choice.message, choice.finish_reason == "length"
    text, thinking = (message.text, message.thinking) if message.text.strip() else (message.thinking, "")

    def reply(**fields: Any) -> Reply:
        shown = redact(text or message.refusal or "")
        return Reply(shown, cut_off=cut_off, usage=usage, thinking=redact(thinking) or None, **fields)

    if message.refusal:
        return reply(problem=f"the model refused: {excerpt(redact(message.refusal))}")
    if choice.finish_reason == "content_filter":
        return reply(problem="the server's content filter stopped the reply")
    if judge.check_prompt_tokens:
        _require_whole_prompt(request, completion.usage)
    first_token = judge.readout == "probabilities" and judge.max_new_tokens == 1
    if cut_off and not message.text.strip() and not first_token:
        return reply(problem=f"the reply holds no verdict{CUT_OFF}")  # A score in unfinished thinking is not one.
    if judge.readout == "generate":
        return reply()
    if message.arguments and not (choice.logprobs and choice.logprobs.content):
        raise JudgeError("the verdict came in a tool call, which has no log-probabilities. Set 'readout: generate'.")
    steps = choice.logprobs.content or [] if choice.logprobs else []
    if first_token:
        _require_no_thinking(message, steps)
    if text and not any(step.top_logprobs or step.logprob == 0 for step in steps):
        raise JudgeError(
            "the server took the request for log-probabilities and returned none, as `transformers serve` does. "
            "Use a server that gives them, or set 'readout: generate'."
        )
    start = 0 if first_token else verdict_step(judge, request, text, steps, cut_off=cut_off)
    if start is None:
        return reply()
    try:
        logprobs = label_logprobs(request.labels, steps[start:], cut_off=cut_off)
    except UndecidedError as error:
        return reply(problem=str(error))
    if not logprobs:
        return reply(problem="no label is among the likeliest tokens that the server listed")
    return reply(logprobs=logprobs)


def _require_whole_prompt(request: Request, usage: _Usage | None) -> None:
    if not usage or not usage.prompt_tokens:
        return
    needed = tokens_needed(request)
    if usage.most_tokens_read < needed:
        raise truncation_error(request, usage.prompt_tokens, f"the text takes over {needed:,}")


def _require_no_thinking(message: _Message, steps: Sequence[Step]) -> None:
    """A server may hide the opening mark from the text, or the chat template may have written it."""
    written = [message.text, *(step.token for step in steps[:1])]
    opens = any(opening_of(start) or start in (CHANNEL, "<|channel>") for start in written)
    if opens or message.thinking:
        raise JudgeError(
            "the model opens its reply with thinking, so with 'max_new_tokens: 1' there is no verdict to read. Turn "
            "thinking off in 'options', with 'chat_template_kwargs: {enable_thinking: false}' for vLLM, SGLang and "
            "llama.cpp, or 'reasoning_effort: none' for Ollama. If the model always thinks, raise 'max_new_tokens'."
        )
