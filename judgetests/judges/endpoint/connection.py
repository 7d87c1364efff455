"""One server: a single attempt at a request, and what each kind of failure means."""

import logging
import re
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any, cast

import httpx2
import openai
from pydantic import SecretStr, ValidationError

from judgetests.base.errors import JudgeError
from judgetests.base.redaction import Redactor
from judgetests.judges.endpoint.completion import Completion
from judgetests.judges.endpoint.messages import NEUTRAL
from judgetests.judges.endpoint.options import EndpointOptions

_HEADERS_SENT = {"host", "accept", "accept-encoding", "connection", "content-length", "content-type", "user-agent"}
_LOGGERS_OF_HEADERS = ("httpcore2.http11", "openai._base_client")
_LONGEST_RETRY_AFTER = 600
_ADVICE = {
    401: "Check the key in the variable that 'api_key_env' names.",
    403: "Check the key in the variable that 'api_key_env' names.",
    404: "Check 'model', and that 'base_url' ends as the server wants, usually in /v1.",
}


class RetryableError(Exception):
    def __init__(self, problem: str, *, busy: bool = False, wait: float = 0.0) -> None:
        super().__init__(problem)
        self.busy, self.wait = busy or wait > 0, wait


class _Timed(httpx2.SyncByteStream):
    def __init__(self, stream: httpx2.SyncByteStream, deadline: float) -> None:
        self._stream, self._deadline = stream, deadline

    def __iter__(self) -> Iterator[bytes]:
        for chunk in self._stream:
            if time.monotonic() > self._deadline:
                raise httpx2.ReadTimeout("the reply only trickles")
            yield chunk

    def close(self) -> None:
        self._stream.close()


class Connection:
    def __init__(self, judge: EndpointOptions, url: str, key: SecretStr) -> None:
        self.url, self._judge, self._key = url, judge, key
        self.redact = Redactor.of(key.get_secret_value())
        self._renamed: dict[str, str | None] = {}
        """The fields that this server refused, to their other names or to None."""
        self._clients: dict[int, openai.OpenAI] = {}
        self._certificates = httpx2.create_ssl_context()
        for name in _LOGGERS_OF_HEADERS:
            logging.getLogger(name).addFilter(self._redact_record)

    @property
    def _client(self) -> openai.OpenAI:
        """One for each thread. A shared pool polls all of its sockets at each request, which doubles the CPU time."""
        if (thread := threading.get_ident()) not in self._clients:
            hooks: dict[str, list[Any]] = {"request": [self._sign], "response": [self._limit_time]}
            self._clients[thread] = openai.OpenAI(
                base_url=self.url,
                api_key="unused",
                max_retries=0,
                timeout=openai.Timeout(self._judge.timeout, connect=min(5, self._judge.timeout)),
                http_client=httpx2.Client(verify=self._certificates, follow_redirects=False, event_hooks=hooks),
            )
        return self._clients[thread]

    def complete(self, body: Mapping[str, Any], item_id: str) -> Completion:
        names = {name: self._renamed.get(name, name) for name in body}
        sent = {name: body[ours] for ours, name in names.items() if name}
        try:
            return Completion.model_validate_json(self._client.post("/chat/completions", body=sent, cast_to=bytes))
        except openai.APIStatusError as error:
            status, said, headers = error.status_code, self.redact(error.response.text), error.response.headers
        except openai.APITimeoutError:
            raise RetryableError(f"no reply within the 'timeout' of {self._judge.timeout:g} s") from None
        except openai.APIConnectionError as error:
            raise RetryableError(f"the connection failed: {self.redact(str(error.__cause__))}") from None
        except ValidationError as error:
            first = error.errors()[0]
            place = ".".join(map(str, first["loc"]))
            raise RetryableError(self.redact(f"the reply is not a chat completion: {place} {first['msg']}")) from None
        if status in (400, 422) and (refused := self._refused(sent, said)):
            self._renamed |= refused
            return self.complete(body, item_id)
        problem, wait = f"HTTP {status}: {' '.join(said.split())[:400]}", _retry_after(headers)
        if (status in (408, 409, 429) or status >= 500) and "insufficient_quota" not in said:
            if wait <= _LONGEST_RETRY_AFTER:
                raise RetryableError(problem, busy=status == 429, wait=wait)
            problem += f" It asks for a wait of {wait:,.0f} s."
        raise JudgeError(f"{self.url} refused item '{item_id}' with {problem} {_advice(status, said)}".strip())

    def answers_within(self, seconds: float) -> bool:
        """Whether the server is there at all. Any status will do."""
        try:
            with suppress(openai.APIStatusError):
                self._client.get("/models", cast_to=bytes, options={"timeout": seconds})
        except openai.APIConnectionError:
            return False
        return True

    def close(self) -> None:
        for client in list(self._clients.values()):
            client.close()
        for name in _LOGGERS_OF_HEADERS:
            logging.getLogger(name).removeFilter(self._redact_record)

    def _sign(self, request: httpx2.Request) -> None:
        """The client adds headers from OPENAI_* variables, and those are not for just any host."""
        for name in set(request.headers) - _HEADERS_SENT:
            del request.headers[name]
        if self._key:
            request.headers["authorization"] = f"Bearer {self._key.get_secret_value()}"

    def _limit_time(self, response: httpx2.Response) -> None:
        """The client's timeout starts anew with each byte, and gateways send spaces to keep a connection open."""
        response.stream = _Timed(cast(httpx2.SyncByteStream, response.stream), time.monotonic() + self._judge.timeout)

    def _redact_record(self, record: logging.LogRecord) -> bool:
        record.msg, record.args = self.redact(record.getMessage()), None
        return True

    def _refused(self, sent: Mapping[str, Any], said: str) -> dict[str, str | None]:
        """What an error names that can go without changing the judge."""
        named = set(re.findall(r"\w+", said))
        dispensable = {*NEUTRAL, *([] if sent.get("temperature") else ["seed"])} - self._judge.options.keys()
        refused: dict[str, str | None] = dict.fromkeys(dispensable & named & sent.keys())
        if "max_tokens" in sent and "max_completion_tokens" in named:
            refused["max_tokens"] = "max_completion_tokens"
        return refused


def _advice(status: int, said: str) -> str:
    if status == 400 and "temperature" in said:
        return "For a model that takes no temperature, set 'options: {temperature: null}'."
    return "Redirects are not followed, so give the final address." if status < 400 else _ADVICE.get(status, "")


def _retry_after(headers: Mapping[str, str]) -> float:
    with suppress(KeyError, ValueError):
        return float(headers["retry-after-ms"]) / 1000
    with suppress(KeyError, ValueError):
        return float(headers["retry-after"])
    with suppress(KeyError, ValueError):
        return parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time()
    return 0.0
