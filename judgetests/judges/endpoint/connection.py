"""A connection to one server, with the environment's proxy and certificates, and a single attempt at a request."""

import logging
import ssl
import threading
import time
import urllib.request
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any
from urllib.parse import urlsplit

import httpx2
from pydantic import ValidationError

from judgetests.base.errors import JudgeError
from judgetests.base.redaction import Redactor
from judgetests.base.storing import read_json
from judgetests.evidence.replies import Reply, Usage
from judgetests.judges.endpoint.apis import APIS
from judgetests.judges.endpoint.apis.api import Generation
from judgetests.judges.endpoint.bodies import BodyWriter, start_to_mark
from judgetests.judges.endpoint.credentials import Credentials
from judgetests.judges.endpoint.dialect import Dialect
from judgetests.judges.endpoint.failures import Failure, RetryableError
from judgetests.judges.endpoint.options import EndpointOptions
from judgetests.judges.endpoint.prompt_length import lengthened, may_fill_a_window, truncation_error
from judgetests.judges.endpoint.reading import reply_from
from judgetests.judges.pool import LONGEST_RETRY_AFTER
from judgetests.prompts.chat_formats import SharedStart
from judgetests.prompts.requests import Request

_LOGGERS_OF_SECRETS = ("httpcore2.http11", "httpx2")


class Connection:
    def __init__(
        self,
        judge: EndpointOptions,
        url: str,
        credentials: Credentials,
        bodies: BodyWriter,
        remark: Callable[[str], None],
    ) -> None:
        self.url, self._judge, self._credentials = url, judge, credentials
        self._api, self._bodies = APIS[judge.api], bodies
        self._redact = Redactor.for_secrets(*credentials.secrets)
        self._dialect = Dialect(judge, remark)
        self._clients: dict[int, httpx2.Client] = {}
        self._certificates, self._proxy = trusted_certificates(), proxy_for(url)
        for name in _LOGGERS_OF_SECRETS:
            logging.getLogger(name).addFilter(self._redact_record)

    @property
    def _client(self) -> httpx2.Client:
        """One for each thread. A shared pool polls all of its sockets at each request, which doubles the CPU time."""
        thread = threading.get_ident()
        if thread not in self._clients:
            address = httpx2.URL(self.url)
            query = {**address.params, **self._credentials.query}
            self._clients[thread] = httpx2.Client(
                base_url=address.copy_with(query=None),
                params=query,
                headers=self._credentials.headers_for(self._api, is_azure="api-version" in query),
                timeout=httpx2.Timeout(self._judge.timeout, connect=min(5, self._judge.timeout)),
                verify=self._certificates,
                proxy=self._proxy,
                trust_env=False,
            )
        return self._clients[thread]

    def start_to_mark(self, request: Request) -> SharedStart:
        start = start_to_mark(self._judge, request)
        return start if self._dialect.may_heed_a_mark_on(start) else ()

    def ask(self, request: Request) -> Reply:
        start = self.start_to_mark(request)
        sent, client = self._dialect.adapt(self._bodies.write(request, start)), self._client
        started = time.perf_counter()
        response, content = self._post(client, sent)
        seconds = time.perf_counter() - started
        failure = self._failure(response, content)
        if failure is None:
            generation = self._generation(content, sent)
            if start and self._dialect.learn_that_a_mark_was_ignored(start, generation):
                # Such a server may join the two blocks with a line break or a space, which makes another prompt.
                reply = self.ask(request)
                return replace(reply, usage=Usage.total([generation.usage, reply.usage]))
            reply = reply_from(self._judge, request, generation, self._redact)
            if self._judge.check_prompt_tokens and reply.usage and may_fill_a_window(request, reply.usage.input):
                reply = replace(reply, usage=self._require_uncut_prompt(sent, request, reply.usage))
            return replace(reply, seconds=seconds)
        if failure.refuses_this_prompt:
            return Reply(str(failure), problem=f"the server refused this prompt, with {failure}", seconds=seconds)
        if failure.status in (400, 422) and self._dialect.learn(sent, failure.message):
            return self.ask(request)
        if start and (failure.status in (400, 422) or failure.refuses_some_field):
            self._dialect.stop_marking()
            return self.ask(request)
        if failure.refuses_some_field and self._dialect.drop_a_default(sent):
            return self.ask(request)
        if failure.is_temporary and failure.wait <= LONGEST_RETRY_AFTER:
            raise RetryableError(str(failure), busy=failure.status in (429, 529), wait=failure.wait)
        advice = f"It asks for a wait of {failure.wait:,.0f} s." if failure.is_temporary else failure.advice
        raise JudgeError(f"{self.url} refused item '{request.item_id}' with {failure} {advice}".strip())

    def answers_within(self, seconds: float) -> bool:
        """Whether the server is there at all. Any status will do."""
        try:
            self._client.get("models", timeout=seconds)
        except httpx2.RequestError:
            return False
        return True

    def close(self) -> None:
        for client in list(self._clients.values()):
            client.close()
        for name in _LOGGERS_OF_SECRETS:
            logging.getLogger(name).removeFilter(self._redact_record)

    def _require_uncut_prompt(self, sent: Mapping[str, Any], request: Request, usage: Usage) -> Usage | None:
        """Has the server count a longer prompt, to see if it cut this one. Returns the usage of both requests."""
        longer = lengthened(sent, self._api)
        try:
            more = self._generation(self._post(self._client, longer)[1], longer).usage
        except RetryableError:  # A server that refuses a longer prompt does not cut one.
            return usage
        if more and more.input == usage.input:
            raise truncation_error(request, usage.input, "no more for a longer prompt")
        return Usage.total([usage, more])

    def _post(self, client: httpx2.Client, body: Mapping[str, Any]) -> tuple[httpx2.Response, bytes]:
        try:
            with client.stream("POST", self._api.path, json=body) as response:
                # The client's timeout starts anew with each byte, and gateways send spaces to keep a connection open.
                deadline, pieces = time.monotonic() + self._judge.timeout, []
                for piece in response.iter_bytes():
                    if time.monotonic() > deadline:
                        raise httpx2.ReadTimeout("the reply only trickles")
                    pieces.append(piece)
            return response, b"".join(pieces)
        except httpx2.TimeoutException:
            raise RetryableError(f"no reply within the 'timeout' of {self._judge.timeout:g} s") from None
        except httpx2.RequestError as error:
            refuse_an_untrusted_server(self.url, error)
            raise RetryableError(f"the connection failed: {self._redact(str(error))}") from None

    def _failure(self, response: httpx2.Response, content: bytes) -> Failure | None:
        if response.is_success and b'"error"' not in content and b'"base_resp"' not in content:
            return None
        failure = Failure.from_response(response.status_code, content.decode(errors="replace"), response.headers)
        return failure and replace(failure, message=self._redact(failure.message))

    def _generation(self, content: bytes, sent: Mapping[str, Any]) -> Generation:
        text = content.decode(errors="replace")  # A reply may end inside a character.
        try:
            return self._api.read(read_json(text), sent)
        except ValidationError as error:
            first = error.errors()[0]
            cause = f"{'.'.join(map(str, first['loc']))} {first['msg']}"
        except (ValueError, RecursionError) as error:
            cause = f"it is not JSON ({error})"
        opening = " ".join(self._redact(text).split())[:200]
        raise RetryableError(
            f"the reply is not {self._api.name_of_a_reply}: {self._redact(cause)}. It reads: {opening}"
        )

    def _redact_record(self, record: logging.LogRecord) -> bool:
        record.msg, record.args = self._redact(record.getMessage()), None
        return True


def proxy_for(url: str) -> httpx2.Proxy | None:
    """Left to itself, the client would set up every proxy that is named, and fail on one that this host never uses."""
    address, proxies = urlsplit(url), urllib.request.getproxies()
    scheme = address.scheme if address.scheme in proxies else "all"
    if scheme not in proxies or any(map(urllib.request.proxy_bypass, (address.netloc, address.hostname or ""))):
        return None
    written = proxies[scheme]
    try:
        return httpx2.Proxy(written if "://" in written else f"http://{written}")
    except (ValueError, httpx2.InvalidURL):  # Its message could quote the proxy's password.
        raise JudgeError(
            f"{scheme.upper()}_PROXY is not an address that starts with http://, https://, socks5:// or socks5h://. "
            f"Mend it, or add {address.hostname} to NO_PROXY."
        ) from None


def trusted_certificates() -> ssl.SSLContext:
    try:
        return httpx2.create_ssl_context()
    except OSError as error:
        raise JudgeError(f"the certificates in SSL_CERT_FILE or SSL_CERT_DIR cannot be read: {error}") from None


def refuse_an_untrusted_server(url: str, error: BaseException | None) -> None:
    """Turns a certificate error into a JudgeError, since asking again would not help."""
    while error and not isinstance(error, ssl.SSLCertVerificationError):
        error = error.__cause__ or error.__context__
    if error:
        raise JudgeError(
            f"the certificate of {url} is not trusted: {error}. If your organisation or its proxy signs it, "
            "set SSL_CERT_FILE to a PEM file that holds the signer's certificate."
        ) from None
