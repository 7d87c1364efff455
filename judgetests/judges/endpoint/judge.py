"""What identifies an endpoint judge, and where its addresses and key come from."""

import re
from collections.abc import Callable, Hashable, Iterable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, Self
from urllib.parse import urlsplit

from pydantic import ValidationInfo, field_validator

from judgetests.base.errors import JudgeError
from judgetests.data.images import Image
from judgetests.evidence.replies import Reply, Usage
from judgetests.judges.base import Judge, Metered, with_keys_from_the_environment
from judgetests.judges.endpoint.credentials import (
    Credentials,
    needed_variables,
    require_no_written_secret,
    routing_values,
)
from judgetests.judges.endpoint.options import EndpointOptions
from judgetests.judges.keys import Keys
from judgetests.judges.resources import Resources
from judgetests.prompts.requests import Request
from judgetests.prompts.shared_starts import tokens_by_area
from judgetests.suite.fields import expand_variables
from judgetests.tasks.reading_names import RERUN
from judgetests.tasks.task import Task

_OPENAI = "https://api.openai.com/"
_NOT_FOR_OPTIONS = ("model", "messages", "stream", "n")


class EndpointJudge(EndpointOptions, Metered):
    needs_prompt = True

    @field_validator("base_url")
    @classmethod
    def _check_urls(cls, urls: tuple[str, ...]) -> tuple[str, ...]:
        # A variable is read only when the judge is, so that a run without it can deselect the judge.
        return tuple(url if "${" in url else _plain_url(url) for url in urls)

    @field_validator("api_key_env")
    @classmethod
    def _check_name(cls, name: str | None) -> str | None:
        if name is not None and not re.fullmatch(r"[A-Z_][A-Z0-9_]*", name):
            raise ValueError("give the variable's name in capitals, such as JUDGE_API_KEY, and never the key itself")
        return name

    @field_validator("headers", "query")
    @classmethod
    def _check_secrets(cls, parameters: dict[str, str] | None, info: ValidationInfo) -> dict[str, str] | None:
        require_no_written_secret(parameters or {}, are_headers=info.field_name == "headers")
        return parameters or None

    def check(self, task: Task) -> None:
        if reserved := [name for name in _NOT_FOR_OPTIONS if name in self.options]:
            raise ValueError(f"'options' cannot set '{reserved[0]}'")
        if self.options.get("temperature") is not None:
            raise ValueError("give 'temperature' to the judge itself, where perturbations can change it")
        if self.readout == "probabilities" and len(self.labels or task.scale.names) < 2:
            raise ValueError("label probabilities need two or more 'labels'")

    def for_criteria(self, fields: tuple[str, ...]) -> Self:
        if self.readout == "probabilities":
            raise ValueError("label probabilities give one verdict, so criteria need 'readout: generate'")
        return super().for_criteria(fields)

    @property
    def key_variable(self) -> str | None:
        return self._api_key_variable or next(iter(needed_variables(self.headers, self.query)), None)

    @property
    def _api_key_variable(self) -> str | None:
        """The variable that holds the API key. OPENAI_API_KEY is the default only for OpenAI's own address."""
        is_signed = self.api_key_env or "authorization" in map(str.lower, self.headers or ())
        with suppress(JudgeError):  # An address that is not set is reported when the judge is asked.
            if not is_signed and all(f"{url}/".startswith(_OPENAI) for url in self.urls()):
                return "OPENAI_API_KEY"
        return self.api_key_env

    @property
    def model_key(self) -> Hashable:
        return self.base_url

    def require_ready(self) -> None:
        Credentials.from_options(self, self._api_key_variable)

    @property
    def gets_every_column(self) -> bool:
        return False

    def key_maker(self) -> Keys[Any]:
        return EndpointKeys(self)

    def image_token_counter(self) -> Callable[[Image], float]:
        return partial(tokens_by_area, size=self.image_size)

    def as_text_generator(self) -> Judge:
        return self.model_copy(update={"readout": "generate", "max_new_tokens": max(self.max_new_tokens, 64)})

    def cost(self, usage: Usage) -> float | None:
        return self.prices.cost_of(usage) if self.prices else None

    def expected_usage(self, requests: Sequence[Request]) -> tuple[Usage, Usage]:
        from judgetests.judges.endpoint.messages import estimate_prompt_tokens

        prompts, replies = estimate_prompt_tokens(self, requests), len(requests)
        return Usage(prompts, 0, replies), Usage(prompts, 0, replies * self.max_new_tokens)

    def answer(self, requests: Sequence[Request], loaded: Resources) -> Iterable[tuple[int, Reply]]:
        from judgetests.judges.endpoint.replicas import ReplicaPool

        judge = self.model_copy(
            update={"model": self.served_model, "options": with_keys_from_the_environment(self.options)}
        )
        credentials = Credentials.from_options(self, self._api_key_variable)
        return ReplicaPool(judge, self.urls(), credentials, requests, loaded).replies()

    @property
    def served_model(self) -> str:
        return self._expanded(self.model)

    def urls(self) -> list[str]:
        try:
            return sorted({_plain_url(url) for written in self.base_url for url in self._expanded(written).split(",")})
        except ValueError as error:
            raise JudgeError(f"base_url: {error}") from None

    def _expanded(self, text: str) -> str:
        try:
            return expand_variables(text)
        except ValueError as error:
            raise JudgeError(str(error)) from None


class EndpointKeys(Keys[EndpointJudge]):
    def identity(self) -> dict[str, Any]:
        """The address is left out: it differs between a desk and CI, and may be private."""
        return {key: value for key, value in super().identity().items() if key != "base_url"}

    def resolved(self) -> dict[str, Any]:
        return {"model": self.judge.served_model}

    def fingerprint(self) -> object:
        # A variable may pick the deployment. A key that is replaced does not make this another judge.
        return super().fingerprint(), self.judge.urls(), *routing_values(self.judge.headers, self.judge.query)

    def shown(self, request: Request) -> object:
        return request.parts, request.texts, None if "temperature" in self.judge.options else request.temperature

    def asked(self, request: Request) -> object:
        # A server is not deterministic even at temperature 0, which is why there are reruns and repeats.
        seed = request.seed if request.temperature or request.repeat or request.perturbation == RERUN else None
        how_to_find_verdict = (
            (sorted(request.labels), self.judge.pattern or self.judge.field)
            if self.judge.readout == "probabilities"
            else None
        )
        return self.shown(request), seed, how_to_find_verdict


def _plain_url(url: str) -> str:
    """No message quotes the URL, which might hold a secret."""
    parts = urlsplit(url.strip())
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise ValueError("expected an address such as http://127.0.0.1:8000/v1")
    # Azure's portal gives the address with its api-version.
    if "@" in parts.netloc or parts.fragment or not re.fullmatch(r"(api-version=[\w.-]+)?", parts.query):
        raise ValueError("an address takes no password or query. Give those under 'api_key_env', 'headers' or 'query'.")
    return parts._replace(path=parts.path.rstrip("/").removesuffix("/chat/completions")).geturl()
