"""The settings of an endpoint judge."""

from contextlib import suppress
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, NonNegativeFloat, PositiveFloat, ValidationInfo

from judgetests.base.wording import nearest
from judgetests.evidence.replies import Usage
from judgetests.judges.base import Judge
from judgetests.suite.fields import OneOrMore, Spec, expand_variables


class Prices(Spec):
    """For a million tokens."""

    input: NonNegativeFloat
    output: NonNegativeFloat
    cached_input: NonNegativeFloat | None = None
    """For tokens that are read from the server's cache. By default the same as `input`."""
    cache_write: NonNegativeFloat | None = None
    """For tokens that are written to it, in place of `input`. By default the same as `input`."""

    def cost_of(self, usage: Usage) -> float:
        cached_price = self.input if self.cached_input is None else self.cached_input
        write_price = self.input if self.cache_write is None else self.cache_write
        fresh = usage.input - usage.cached - usage.cache_write
        for_input = fresh * self.input + usage.cached * cached_price + usage.cache_write * write_price
        return (for_input + usage.output * self.output) / 1e6


def _prices_for_model(written: Any, info: ValidationInfo) -> Any:
    """Picks this judge's prices from a table by model, which a judge that can `vary` its model needs."""
    if not (isinstance(written, dict) and any(isinstance(value, dict) for value in written.values())):
        return written
    by_model, model = {str(name): prices for name, prices in written.items()}, None
    with suppress(KeyError, ValueError):  # A model that is missing, or whose variable is, has an error of its own.
        model = info.data["model"] if info.data["model"] in by_model else expand_variables(info.data["model"])
    if model is not None and model not in by_model:
        raise ValueError(f"there are none for the model '{model}'. {nearest(model, by_model)} For unknown, write null.")
    return by_model.get(model or "")


class EndpointOptions(Judge):
    base_url: OneOrMore[str] = Field(min_length=1)
    """Such as http://127.0.0.1:8000/v1, or a list of replicas of one model."""
    model: str
    api: Literal["chat", "responses", "messages"] = "chat"
    """OpenAI's chat completions, OpenAI's Responses API, or Anthropic's Messages API."""
    api_key_env: str | None = None
    """The name of the environment variable that holds the key."""
    headers: dict[str, str] | None = None
    """More headers for each request. A secret is written ${VAR}, and is treated as a key is."""
    query: dict[str, str] | None = None
    """Parameters for each request's address, such as Azure's api-version. ${VAR} is as for `headers`."""
    readout: Literal["generate", "probabilities"] = "generate"
    max_new_tokens: int = Field(1024, ge=1)
    """With 1, label probabilities are those of the first token, which must not be thinking."""
    options: dict[str, Any] = Field(default_factory=dict)
    """More fields for each request's body. A null leaves a field out."""
    image_size: int | None = Field(None, ge=1)
    """Larger images are shrunk to this many pixels on their longer side."""
    concurrency: int = Field(16, ge=1, le=512)
    """The most requests in flight at each replica."""
    requests_per_minute: PositiveFloat | None = None
    """Over all replicas, retries included."""
    timeout: PositiveFloat = 120
    """Seconds to wait for one reply before asking again."""
    patience: PositiveFloat = 30
    """Seconds for which a server may fail or be silent before it counts as dead."""
    prices: Annotated[Prices | None, BeforeValidator(_prices_for_model, Prices | dict[str, Prices | None] | None)] = (
        None
    )
    """For a million tokens. Or each model's name, to its prices."""
    check_prompt_tokens: bool = True
    """Whether it is an error when the server's count of tokens shows that it cut a prompt short."""
    mark_shared_start: bool = True
    """Whether the start that requests share is marked for the server's cache, under responses and messages."""

    operational = frozenset(
        {"api_key_env", "concurrency", "requests_per_minute", "timeout", "patience", "prices", "check_prompt_tokens"}
        | {"mark_shared_start"}
    )
