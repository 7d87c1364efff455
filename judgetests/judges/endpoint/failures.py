"""What a server means by an error, in the forms that providers give them."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from judgetests.judges.pool import retry_after

# Azure and Moonshot; OpenAI; Alibaba; Zhipu; Groq, for a model that wrote a broken tool call or broken JSON.
_REFUSAL_CODES = {
    *("content_filter", "ResponsibleAIPolicyViolation"),
    *("invalid_prompt", "content_policy_violation", "cyber_policy", "bio_policy"),
    *("image_content_policy_violation", "misalignment_policy_violation"),
    *("data_inspection_failed", "1301", "tool_use_failed", "json_validate_failed"),
}
# Azure behind a gateway; LiteLLM; DeepSeek; xAI; OpenRouter; OpenAI; Alibaba; MiniMax; Anthropic.
_REFUSAL_MESSAGE = re.compile(
    r"content management policy|ContentPolicyViolationError|Content Exists Risk|Content violates usage guidelines"
    r"|requires moderation|flagged as potentially violating|may contain inappropriate content|new_sensitive"
    r"|blocked by content filtering policy"
)
_LONG_PROMPT_MESSAGE = re.compile(
    r"context.?(?:length|window|size|limit)|\b(?:prompt|input|request|string|message)s?.(?:is |are )?too.(?:long|large)"
    r"|max(?:imum)?.(?:\w+.)?length|maximum number of tokens|(?:input|prompt) (?:length|token count)|reduce the length"
    r"|model token limit|`inputs` (?:tokens|must have less)|too many tokens:|max_tokens must be at least 1, got -",
    re.I,
)
_PERMANENT_ERROR_MESSAGE = re.compile(
    r"invalid|\bauth|unauthori|\bkey\b|login|not.found|not exist|permission|not allowed|not support|unsupported|unknown"
    r"|credit|balance|billing",
    re.I,
)
_ADVICE = {
    401: "Check the key in the variable that 'api_key_env' or 'headers' names.",
    403: "Check the key in the variable that 'api_key_env' or 'headers' names.",
    404: "Check 'model' and 'api', and that 'base_url' ends as the server wants, usually in /v1.",
}
_LONGEST_QUOTE = 600


class RetryableError(Exception):
    def __init__(self, problem: str, *, busy: bool = False, wait: float = 0.0) -> None:
        super().__init__(problem)
        self.busy, self.wait = busy or wait > 0, wait


@dataclass(frozen=True)
class Failure:
    http_status: int
    """The response's own status."""
    status: int
    """The same or, for an error inside an HTTP 200, the status that the error stands for."""
    message: str
    """The server's message, or the whole body if it has none."""
    codes: frozenset[str] = field(repr=False)
    wait: float

    @classmethod
    def from_response(cls, http_status: int, body: str, headers: Mapping[str, str]) -> "Failure | None":
        """None for an HTTP 200 with no error in it."""
        error = _error_in(body, is_refused=http_status >= 300)
        if http_status < 300 and error is None:
            return None
        error = error or {}
        inner, metadata = (_mapping(error.get(key)) for key in ("innererror", "metadata"))
        parts = [error.get("message") or error.get("status_msg"), metadata.get("raw")]
        message = " ".join(part for part in parts if isinstance(part, str)) or body
        codes = frozenset(str(code) for code in (error.get("code"), error.get("type"), inner.get("code")) if code)
        status = http_status if http_status >= 300 else _status_meant(codes, message)
        return cls(http_status, status, message, codes, retry_after(headers))

    @property
    def refuses_this_prompt(self) -> bool:
        return self._is_filtered or self._is_too_long

    @property
    def _is_filtered(self) -> bool:
        is_marked = self.codes & _REFUSAL_CODES or _REFUSAL_MESSAGE.search(self.message)
        return bool(is_marked) and (self.http_status < 300 or self.status in (400, 403, 422, 451, 500))

    @property
    def _is_too_long(self) -> bool:
        if self.status == 429:  # The prompt alone is more than a minute's allowance, so no wait would help.
            return "request too large" in self.message.lower()
        is_marked = _LONG_PROMPT_MESSAGE.search(" ".join([*self.codes, self.message]))
        return self.status == 413 or (self.status in (400, 422, 500) and bool(is_marked))

    @property
    def is_temporary(self) -> bool:
        # Others, such as DashScope, give the same code and message for a limit by the minute.
        is_out_of_credit = "insufficient_quota" in self.codes and "openai.com" in self.message
        return (self.status in (408, 409, 429) or self.status >= 500) and not is_out_of_credit

    @property
    def refuses_some_field(self) -> bool:
        """Whether it refuses a field without naming it, as OpenRouter does under `require_parameters`."""
        return self.status == 404 and "parameters" in self.message

    @property
    def advice(self) -> str:
        if self.status < 400:
            return "Redirects are not followed, so give the final address."
        if "supported in v1/responses" in self.message:
            return "Set 'api: responses'."
        if re.search(r"log.?prob", self.message, re.I):
            return "For a model that gives no log-probabilities, set 'readout: generate'."
        if self.status in (400, 422) and "temperature" in self.message:
            return "For a model that takes no temperature, set 'options: {temperature: null}'."
        if self.status == 404 and "No endpoints" in self.message:
            return "No provider serves this 'model' with all that the request asks for. Check 'options' and 'readout'."
        return _ADVICE.get(self.status, "")

    def __str__(self) -> str:
        opening = f"HTTP {self.http_status}" if self.http_status >= 300 else f"an error inside HTTP {self.http_status}"
        return f"{opening}: {' '.join(self.message.split())[:_LONGEST_QUOTE]}"


def _error_in(body: str, *, is_refused: bool) -> Mapping[str, Any] | None:
    document: Any = None
    with suppress(ValueError, RecursionError):
        document = json.loads(body)
    document = _mapping(document[0] if isinstance(document, list) and document else document)  # Gemini sends a list.
    choices = document.get("choices")
    first_choice = _mapping(choices[0]) if isinstance(choices, list) and choices else {}
    error = document.get("error") or first_choice.get("error")
    if error:
        return error if isinstance(error, dict) else {**document, "message": str(error)}
    if _mapping(document.get("base_resp")).get("status_code"):  # MiniMax.
        return _mapping(document["base_resp"])
    return document if is_refused or document.get("object") == "error" else None


def _status_meant(codes: frozenset[str], message: str) -> int:
    statuses = [int(code) for code in codes if re.fullmatch(r"[45]\d\d", code)]
    if statuses:
        return statuses[0]
    text = " ".join([*codes, message])
    if re.search(r"rate.?limit|insufficient_quota", text, re.I):
        return 429
    return 400 if _PERMANENT_ERROR_MESSAGE.search(text) else 500


def _mapping(value: object) -> Mapping[str, Any]:
    return value if isinstance(value, dict) else {}
