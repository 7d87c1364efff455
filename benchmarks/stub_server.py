"""A server on loopback that answers as it is told to, in any of the three APIs. The tests use it too."""

import json
import socket
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self

_USAGE = {"prompt_tokens": 100, "completion_tokens": 5, "prompt_tokens_details": {"cached_tokens": 40}}


@dataclass(frozen=True)
class Response:
    body: object = ""
    """Bytes, or an iterator of them, are sent as they are, and anything else as JSON."""
    status: int = 200
    headers: Mapping[str, str] = field(default_factory=dict)


def completion(
    content: str | None, *, message: Mapping[str, Any] | None = None, usage: object = _USAGE, **choice: Any
) -> Response:
    said = {"role": "assistant", "content": content, **(message or {})}
    return Response({"choices": [{"message": said, "finish_reason": "stop", **choice}], "usage": usage})


def openai_response(*output: str | Mapping[str, Any], **fields: Any) -> Response:
    """A reply of the Responses API. A text stands for a message that says it."""

    def item(text: str) -> dict[str, Any]:
        return output_message({"type": "output_text", "text": text, "annotations": []})

    usage = {
        "input_tokens": 100,
        "input_tokens_details": {"cached_tokens": 40, "cache_write_tokens": 0},
        "output_tokens": 5,
        "output_tokens_details": {"reasoning_tokens": 0},
        "total_tokens": 105,
    }
    usual = {"id": "resp_1", "object": "response", "created_at": 0, "model": "m", "status": "completed", "error": None}
    tools = {"tools": [], "tool_choice": "auto", "parallel_tool_calls": True}
    items = [item(entry) if isinstance(entry, str) else entry for entry in output]
    return Response({**usual, **tools, "output": items, "usage": usage, **fields})


def output_message(*content: Mapping[str, Any], **fields: Any) -> dict[str, Any]:
    return {
        "id": "msg_1",
        "type": "message",
        "role": "assistant",
        "status": "completed",
        "content": [*content],
    } | fields


def anthropic_message(*content: str | Mapping[str, Any], **fields: Any) -> Response:
    """A reply of the Messages API. A text stands for a block that says it."""
    blocks = [{"type": "text", "text": block} if isinstance(block, str) else block for block in content]
    usage = {"input_tokens": 60, "cache_read_input_tokens": 40, "cache_creation_input_tokens": 0, "output_tokens": 5}
    usual = {"id": "msg_1", "type": "message", "role": "assistant", "model": "m", "stop_reason": "end_turn"}
    return Response({**usual, "content": blocks, "usage": usage, **fields})


SAYING: Mapping[str, Callable[[str], Response]] = {
    "chat": completion,
    "responses": openai_response,
    "messages": anthropic_message,
}


def blocks_in(body: Mapping[str, Any]) -> list[tuple[str, dict[str, Any]]]:
    """Each block of a request in any API, with its role, in the order in which a model reads them."""
    system = [{"role": "system", "content": body["system"]}] if "system" in body else []
    blocks = []
    for turn in [*system, *body.get("messages", ()), *body.get("input", ())]:
        content = turn["content"]
        blocks += [(turn["role"], block) for block in ([{"text": content}] if isinstance(content, str) else content)]
    return blocks


class AnthropicBilling:
    """Answers the Messages API, and keeps the bill that Anthropic's page on prompt caching describes.

    The prompt is cached up to a block with `cache_control`, if that is at least `minimum` tokens. An entry can be read
    only once the response that wrote it has begun. A token is four characters, and no entry expires.
    """

    INPUT, OUTPUT = 3.0, 15.0
    """For a million tokens."""
    WRITE_FACTOR, READ_FACTOR = 1.25, 0.1

    def __init__(self, say: Callable[[Any], str], *, minimum: int = 1024, seconds_to_begin: float = 0.02) -> None:
        self._say, self._minimum, self._seconds_to_begin = say, minimum, seconds_to_begin
        self._entries: set[tuple[str, str]] = set()
        self._charges: list[float] = []
        self.writes = 0

    @property
    def bill(self) -> float:
        return sum(self._charges) / 1e6

    def __call__(self, body: Any) -> Response:
        prompt, marked = "", ""
        for role, block in blocks_in(body):
            if "text" in block and not block["text"].strip():
                error = {"type": "invalid_request_error", "message": "text content blocks must contain non-whitespace"}
                return Response({"type": "error", "error": error}, 400)
            prompt += f"[{role}]{block.get('text') or block['source']['data']}"
            marked = prompt if "cache_control" in block else marked
        cacheable = len(marked) // 4 if len(marked) // 4 >= self._minimum else 0
        read, written = (cacheable, 0) if (body["model"], marked) in self._entries else (0, cacheable)
        time.sleep(self._seconds_to_begin)
        self._entries.add((body["model"], marked))
        self.writes += bool(written)
        fresh, output = len(prompt) // 4 - cacheable, 5
        at_the_input_price = fresh + written * self.WRITE_FACTOR + read * self.READ_FACTOR
        self._charges.append(at_the_input_price * self.INPUT + output * self.OUTPUT)
        usage = {"input_tokens": fresh, "cache_read_input_tokens": read, "cache_creation_input_tokens": written}
        return anthropic_message(self._say(body), usage=usage | {"output_tokens": output})


class StubServer(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self, respond: Callable[[Any], Response | None], port: int = 0) -> None:
        """`respond` gets a request's body, and returns None to drop the connection."""
        super().__init__(("127.0.0.1", port), _Handler)
        self.respond, self.url = respond, f"http://127.0.0.1:{self.server_port}/v1"
        self.bodies: list[Any] = []
        self.headers: list[dict[str, str]] = []
        self.paths: list[str] = []
        self.frozen, self.closed = False, threading.Event()
        self.sockets: list[socket.socket] = []

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *error: object) -> None:
        self.die()

    def die(self) -> None:
        self.closed.set()
        self.shutdown()
        self.socket.close()
        for connection in self.sockets:
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exception(), OSError):  # Clients do hang up.
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    wbufsize = 1 << 16
    server: StubServer

    def setup(self) -> None:
        super().setup()
        self.server.sockets.append(self.connection)

    def do_GET(self) -> None:
        self._send(Response({"data": []}))

    def do_POST(self) -> None:
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        self.server.bodies.append(body)
        self.server.paths.append(self.path)
        self.server.headers.append({name.lower(): value for name, value in self.headers.items()})
        self._send(self.server.respond(body))

    def _send(self, response: Response | None) -> None:
        if self.server.frozen:
            self.server.closed.wait()
        if response is None or self.server.closed.is_set():
            self.close_connection = True
            return
        body = response.body
        data = body if isinstance(body, bytes) else b"" if isinstance(body, Iterator) else json.dumps(body).encode()
        self.send_response(response.status)
        usual = {"content-type": "application/json", "content-length": str(len(data))}
        for name, value in {**usual, **response.headers}.items():
            self.send_header(name, value)
        self.end_headers()
        for piece in body if isinstance(body, Iterator) else [data]:
            self.wfile.write(piece)
            self.wfile.flush()

    def log_message(self, format: str, *arguments: Any) -> None:
        pass
