"""What an API must define, and the form in which all of them give a model's answer."""

import json
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from judgetests.evidence.replies import Usage
from judgetests.judges.endpoint.top_logprobs import Step
from judgetests.prompts.chat_formats import Encoder, SharedStart
from judgetests.prompts.requests import Request

MOST_ALTERNATIVES = 20
FILTERED = "the server's content filter stopped the reply"


@dataclass(frozen=True, kw_only=True)
class Generation:
    """What a server sent, before any secret in it is hidden or any verdict is sought."""

    content: str
    tool_arguments: Sequence[str | Mapping[str, Any]] = ()
    thinking: str = ""
    refusal: str | None = None
    problem: str | None = None
    """Any other reason why it can hold no verdict."""
    cut_off: bool = False
    steps: Sequence[Step] = ()
    usage: Usage | None = None
    most_tokens_read: int | None = None
    """Only where `usage.input` may be less."""
    heeds_marks: bool = False
    """Whether the usage shows a server that caches up to a mark."""

    @property
    def text(self) -> str:
        """The content, followed by the arguments of any tool calls as JSON."""
        calls = (
            call if isinstance(call, str) else json.dumps(call, ensure_ascii=False) for call in self.tool_arguments
        )
        return "\n\n".join(filter(None, [self.content, *calls]))


class Api(ABC):
    path: ClassVar[str]
    name_of_a_reply: ClassVar[str]
    turns_field: ClassVar[str]
    reserved_fields: ClassVar[tuple[str, ...]]
    """The fields that 'options' cannot set."""
    home: ClassVar[str] = "https://api.openai.com/"
    home_key_variable: ClassVar[str] = "OPENAI_API_KEY"
    """The key that is sent to `home`, and nowhere else, when a suite names none."""
    key_headers: ClassVar[tuple[str, ...]] = ("authorization",)
    headers: ClassVar[Mapping[str, str]] = {}
    text_type: ClassVar[str] = "text"
    fewest_new_tokens: ClassVar[int] = 1
    logprob_fields: ClassVar[Mapping[str, Any] | None] = None
    """What asks for log-probabilities. None if the API has none."""
    fewest_cached_tokens: ClassVar[int | None] = None
    """The shortest start that any of its models caches. None if no start is marked."""
    verdict_may_be_in_thinking: ClassVar[bool] = False

    @abstractmethod
    def fields(self, request: Request, start: SharedStart, encode: Encoder, most_tokens: int) -> dict[str, Any]:
        """A request's body, but for the model and the suite's options. `start` is marked, unless it is empty."""

    @abstractmethod
    def read(self, document: object, sent: Mapping[str, Any]) -> Generation:
        """Raises ValidationError if the body of the reply is malformed, so that the request is made again."""
