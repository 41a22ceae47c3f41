"""A stand-in for Gnocchi and Prometheus on loopback, for faults that must come on cue."""

import contextlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, urlsplit

import pytest


class Call(NamedTuple):
    path: str
    query: dict[str, str]
    body: Any
    headers: Any


class Server:
    """`answer` takes a call and returns a document, or a status and a document or bytes."""

    def __init__(self):
        self.calls = []
        self.answer = lambda call: (404, {})
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.owner = self
        self._server.handle_error = lambda *_: None
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,)).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        parts = urlsplit(self.path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        call = Call(parts.path, dict(parse_qsl(parts.query)), json.loads(body or "0"), self.headers)
        self.server.owner.calls.append(call)
        answer = self.server.owner.answer(call)
        status, document = answer if isinstance(answer, tuple) else (200, answer)
        data = document if isinstance(document, bytes) else json.dumps(document).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    do_POST = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture
def server(waits, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with contextlib.closing(Server()) as server:
        yield server
