"""What identifies an endpoint judge, and where its addresses and key come from."""

import re
from collections.abc import Callable, Hashable, Iterable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self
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

if TYPE_CHECKING:
    from judgetests.judges.endpoint.apis.api import Api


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
        api = _apis()[self.api]
        if reserved := [name for name in api.reserved_fields if name in self.options]:
            raise ValueError(f"'options' cannot set '{reserved[0]}'")
        if self.options.get("temperature") is not None:
            raise ValueError("give 'temperature' to the judge itself, where perturbations can change it")
        if self.readout == "probabilities" and api.logprob_fields is None:
            raise ValueError(f"'api: {self.api}' gives no label probabilities. Set 'readout: generate'.")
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
        """The variable that holds the API key. There is a default only for the address of the API's own maker."""
        api = _apis()[self.api]
        is_signed = self.api_key_env or any(name.lower() in api.key_headers for name in self.headers or ())
        with suppress(JudgeError):  # An address that is not set is reported when the judge is asked.
            if not is_signed and all(f"{url}/".startswith(api.home) for url in self.urls()):
                return api.home_key_variable
        return self.api_key_env

    @property
    def model_key(self) -> Hashable:
        return self.base_url

    def require_ready(self) -> None:
        Credentials.from_options(self, self._api_key_variable)

    @property
    def gets_every_column(self) -> bool:
        return False

    @property
    def needs_shared_start(self) -> bool:
        return self.mark_shared_start and _apis()[self.api].fewest_cached_tokens is not None

    def key_maker(self) -> Keys[Any]:
        return EndpointKeys(self)

    def image_token_counter(self) -> Callable[[Image], float]:
        return partial(tokens_by_area, size=self.image_size)

    def as_text_generator(self) -> Judge:
        return self.model_copy(update={"readout": "generate", "max_new_tokens": max(self.max_new_tokens, 64)})

    def cost(self, usage: Usage) -> float | None:
        return self.prices.cost_of(usage) if self.prices else None

    def expected_usage(self, requests: Sequence[Request]) -> tuple[Usage, Usage]:
        from judgetests.judges.endpoint.expected_usage import least_and_most

        return least_and_most(self, requests)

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
    def settings(self, *, without: frozenset[str], path_as: Callable[[Path], str]) -> dict[str, Any]:
        """Replies that were stored before there was an `api` keep their keys."""
        return super().settings(without=without | {"api"} if self.judge.api == "chat" else without, path_as=path_as)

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


def _apis() -> dict[str, "Api"]:
    """Imported late, since every run imports this module, and most have no endpoint."""
    from judgetests.judges.endpoint.apis import APIS

    return APIS


def _plain_url(url: str) -> str:
    """No message quotes the URL, which might hold a secret."""
    parts = urlsplit(url.strip())
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise ValueError("expected an address such as http://127.0.0.1:8000/v1")
    # Azure's portal gives the address with its api-version.
    if "@" in parts.netloc or parts.fragment or not re.fullmatch(r"(api-version=[\w.-]+)?", parts.query):
        raise ValueError("an address takes no password or query. Give those under 'api_key_env', 'headers' or 'query'.")
    path = parts.path.rstrip("/")
    for api in _apis().values():
        path = path.removesuffix(f"/{api.path}")
    return parts._replace(path=path).geturl()
