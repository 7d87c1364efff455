"""What a server generated, as a reply."""

from collections.abc import Callable
from typing import Any

from judgetests.base.errors import JudgeError
from judgetests.base.wording import excerpt
from judgetests.evidence.replies import Reply
from judgetests.judges.endpoint.apis import APIS
from judgetests.judges.endpoint.apis.api import Generation
from judgetests.judges.endpoint.options import EndpointOptions
from judgetests.judges.endpoint.prompt_length import tokens_needed, truncation_error
from judgetests.judges.endpoint.top_logprobs import UndecidedError, label_logprobs, verdict_step
from judgetests.judges.local.thinking import CHANNEL, opening_of
from judgetests.judges.parsing import CUT_OFF
from judgetests.prompts.requests import Request


def reply_from(judge: EndpointOptions, request: Request, generation: Generation, redact: Callable[[str], str]) -> Reply:
    text, thinking, cut_off, steps = generation.text, generation.thinking, generation.cut_off, generation.steps
    is_blank = not text.strip()
    if is_blank and APIS[judge.api].verdict_may_be_in_thinking:
        text, thinking = thinking, ""

    def reply(**fields: Any) -> Reply:
        shown = redact(text or generation.refusal or "")
        return Reply(shown, cut_off=cut_off, usage=generation.usage, thinking=redact(thinking) or None, **fields)

    if generation.refusal:
        return reply(problem=f"the model refused: {excerpt(redact(generation.refusal))}")
    if generation.problem:
        return reply(problem=generation.problem)
    if judge.check_prompt_tokens:
        _require_whole_prompt(request, generation)
    first_token = judge.readout == "probabilities" and judge.max_new_tokens == 1
    if cut_off and is_blank and not first_token:
        return reply(problem=f"the reply holds no verdict{CUT_OFF}")  # A score in unfinished thinking is not one.
    if judge.readout == "generate":
        return reply()
    if generation.tool_arguments and not steps:
        raise JudgeError("the verdict came in a tool call, which has no log-probabilities. Set 'readout: generate'.")
    if first_token:
        _require_no_thinking(generation)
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


def _require_whole_prompt(request: Request, generation: Generation) -> None:
    if not generation.usage or not generation.usage.input:
        return
    needed = tokens_needed(request)
    if (generation.most_tokens_read or generation.usage.input) < needed:
        raise truncation_error(request, generation.usage.input, f"the text takes over {needed:,}")


def _require_no_thinking(generation: Generation) -> None:
    """A server may hide the opening mark from the text, or the chat template may have written it."""
    written = [generation.text, *(step.token for step in generation.steps[:1])]
    opens = any(opening_of(start) or start in (CHANNEL, "<|channel>") for start in written)
    if opens or generation.thinking:
        raise JudgeError(
            "the model opens its reply with thinking, so with 'max_new_tokens: 1' there is no verdict to read. Turn "
            "thinking off in 'options', with 'chat_template_kwargs: {enable_thinking: false}' for vLLM, SGLang and "
            "llama.cpp, 'reasoning_effort: none' for Ollama, or 'reasoning: {effort: none}' for the Responses API. "
            "If the model always thinks, raise 'max_new_tokens'."
        )
