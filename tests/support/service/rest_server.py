"""A loopback server that stands in for Nova, REST services, and a failing Aodh or Gnocchi."""

import json
import threading

import pytest
from keystoneauth1.session import Session
from keystoneauth1.token_endpoint import Token
from werkzeug import Request, Response
from werkzeug.serving import make_server


class Fake:
    """`routes` maps a path to a reply, or to a function from the request to one.

    A reply is a status, a Response, or anything else to be sent as JSON.
    """

    def __init__(self):
        self.routes = {}
        self.requests = []
        self.server = make_server("127.0.0.1", 0, Request.application(self._answer), threaded=True)
        self.url = f"http://127.0.0.1:{self.server.port}"
        self.session = Session(auth=Token(self.url, "keystone-token"))

    def _answer(self, request):
        request.get_data()
        self.requests.append(request)
        reply = self.routes.get(request.path, 404)
        if callable(reply) and not isinstance(reply, Response):
            reply = reply(request)
        if isinstance(reply, int):
            return Response(status=reply)
        return reply if isinstance(reply, Response) else Response(json.dumps(reply))


@pytest.fixture
def fake(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    fake = Fake()
    thread = threading.Thread(target=fake.server.serve_forever, args=[0.01])
    thread.start()
    yield fake
    fake.server.shutdown()
    thread.join()
