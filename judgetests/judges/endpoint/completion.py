"""A chat completion, as a reply."""

from collections.abc import Callable
from typing import Any, Self

from pydantic import BaseModel, Field, model_validator

from judgetests.errors import JudgeError
from judgetests.judges.endpoint.options import EndpointOptions
from judgetests.judges.endpoint.top_logprobs import Step, label_logprobs, verdict_step
from judgetests.judges.replies import Reply, Usage
from judgetests.judges.verdicts import CUT_OFF
from judgetests.prompts.requests import Request
from judgetests.wording import excerpt


class _Part(BaseModel):
    text: str = ""


class _Message(BaseModel):
    content: str | list[_Part] | None = None
    reasoning: str | None = None
    reasoning_content: str | None = None
    refusal: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _is_a_message(cls, fields: Any) -> Any:
        if not fields:
            raise ValueError("the message is empty")
        return fields

    @property
    def text(self) -> str:
        return "".join(part.text for part in self.content) if isinstance(self.content, list) else self.content or ""


class _Logprobs(BaseModel):
    content: list[Step] | None = None


class _Choice(BaseModel):
    message: _Message
    finish_reason: str | None = None
    logprobs: _Logprobs | None = None

    @model_validator(mode="after")
    def _ran_to_its_end(self) -> Self:
        if self.finish_reason in ("error", "abort"):
            raise ValueError(f"generation ended with '{self.finish_reason}'")
        return self


class _Cached(BaseModel):
    cached_tokens: int | None = None


class _Usage(BaseModel):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    prompt_tokens_details: _Cached | None = None


class Completion(BaseModel):
    """A body that does not fit this is malformed, and its request is made again."""

    choices: list[_Choice] = Field(min_length=1)
    usage: _Usage | None = None


def read_completion(
    judge: EndpointOptions, request: Request, completion: Completion, redact: Callable[[str], str]
) -> Reply:
    choice, usage = completion.choices[0], _usage(completion.usage)
    message, cut_off = choice.message, choice.finish_reason == "length"
    thinking = message.reasoning or message.reasoning_content or ""
    text = message.text if message.text.strip() else thinking

    def reply(**fields: Any) -> Reply:
        return Reply(redact(text or message.refusal or ""), cut_off=cut_off, usage=usage, **fields)

    if message.refusal:
        return reply(problem=f"the model refused: {excerpt(redact(message.refusal))}")
    if choice.finish_reason == "content_filter":
        return reply(problem="the server's content filter stopped the reply")
    first_token = judge.readout == "probabilities" and judge.max_new_tokens == 1
    if cut_off and not message.text.strip() and not first_token:
        return reply(problem=f"the reply holds no verdict{CUT_OFF}")  # A score in unfinished thinking is not one.
    if judge.readout == "generate":
        return reply()
    steps = choice.logprobs.content or [] if choice.logprobs else []
    if text and not any(step.top_logprobs for step in steps):
        raise JudgeError(
            "the server took the request for log-probabilities and returned none, as `transformers serve` does. "
            "Use a server that gives them, or set 'readout: generate'."
        )
    if (start := 0 if first_token else verdict_step(judge, request, text, steps)) is None:
        return reply()
    if not (logprobs := label_logprobs(request.labels, steps[start:])):
        return reply(problem="no label is among the likeliest tokens that the server listed")
    return reply(logprobs=logprobs)


def _usage(counted: _Usage | None) -> Usage | None:
    if counted is None or counted.prompt_tokens is None:
        return None
    cached = counted.prompt_tokens_details.cached_tokens if counted.prompt_tokens_details else 0
    return Usage(counted.prompt_tokens, cached or 0, counted.completion_tokens or 0)
