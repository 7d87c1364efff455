"""Proxies and certificates, all on loopback."""

import os
import shutil
import socket
import socketserver
import ssl
import subprocess
import threading

import pytest

from benchmarks.stub_server import StubServer
from tests.judges.endpoint.served import echo, endpoint
from tests.project import output
from tests.report.reading import need


@pytest.fixture(autouse=True)
def _without_the_machines_proxies(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


@pytest.fixture
def socks():
    """A SOCKS 5 proxy that reaches 127.0.0.1 alone, and notes the ports that it is asked for."""

    def copy(source, target):
        while data := source.recv(65536):
            target.sendall(data)

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            self.request.recv(16)
            self.request.sendall(b"\x05\x00")
            server.ports.append(port := int.from_bytes(self.request.recv(512)[-2:]))
            with socket.create_connection(("127.0.0.1", port)) as onward:
                self.request.sendall(b"\x05\x00\x00\x01" + bytes(6))
                back = threading.Thread(target=copy, args=(onward, self.request), daemon=True)
                back.start()
                copy(self.request, onward)
                onward.shutdown(socket.SHUT_WR)
                back.join()

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        server.ports, server.daemon_threads = [], True
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize("scheme", ["socks5", "socks5h", "socks", "socks4"])
@pytest.mark.parametrize("exempt", ["127.0.0.1", "::1/128, localhost, 127.0.0.1:PORT", "*"])
def test_a_host_in_no_proxy_is_reached_whatever_the_proxy(project, serve, socks, monkeypatch, scheme, exempt):
    server = serve(echo)
    monkeypatch.setenv("ALL_PROXY", f"{scheme}://127.0.0.1:{socks.server_address[1]}")
    monkeypatch.setenv("NO_PROXY", exempt.replace("PORT", str(server.server_port)))
    project.suite(judge=endpoint(server))
    assert (project.run().ret, socks.ports) == (0, [])


def test_a_socks_proxy_is_used(project, serve, socks, monkeypatch):
    server = serve(echo)
    monkeypatch.setenv("ALL_PROXY", f"socks5://127.0.0.1:{socks.server_address[1]}")
    project.suite(judge=endpoint(server, concurrency=2))
    assert (project.run().ret, set(socks.ports)) == (0, {server.server_port})


def test_an_http_proxy_is_used(project, serve, monkeypatch):
    server, proxy = serve(echo), serve(echo)
    monkeypatch.setenv("http_proxy", f"127.0.0.1:{proxy.server_port}")
    project.suite(judge=endpoint(server))
    assert (project.run().ret, server.paths, set(proxy.paths)) == (0, [], {f"{server.url}/chat/completions"})


def test_a_proxy_of_an_unknown_kind_is_named_without_its_password(project, serve, socks, monkeypatch):
    monkeypatch.setenv("ALL_PROXY", f"socks4://me:opensesame@127.0.0.1:{socks.server_address[1]}")
    project.suite(judge=endpoint(serve(echo)))
    said = output(project.run())
    assert "ALL_PROXY is not an address that starts with" in said
    assert "opensesame" not in said


def test_an_unknown_signer_is_an_error_whose_advice_works(project, monkeypatch):
    made = "req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out signer.pem -subj /CN=stub -addext"
    command = [need(shutil.which("openssl"), "openssl"), *made.split(), "subjectAltName=IP:127.0.0.1"]
    subprocess.run(command, cwd=project.path, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(project.path / "signer.pem", project.path / "key.pem")
    server = StubServer(echo)
    server.socket, server.url = (
        context.wrap_socket(server.socket, server_side=True),
        server.url.replace("http", "https"),
    )
    with server:
        project.suite(judge=endpoint(server))
        assert "set SSL_CERT_FILE to a PEM file" in output(project.run())
        monkeypatch.setenv("SSL_CERT_FILE", str(project.path / "missing.pem"))
        assert "the certificates in SSL_CERT_FILE or SSL_CERT_DIR cannot be read" in output(project.run())
        monkeypatch.setenv("SSL_CERT_FILE", str(project.path / "signer.pem"))
        assert project.run().ret == 0
