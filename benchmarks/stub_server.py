"""A chat-completions server on loopback that answers as it is told to. The tests use it too."""

import json
import socket
import sys
import threading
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
