"""The client, against servers on loopback."""

import gzip
import itertools
import threading
import time

import pytest
from keystoneauth1.identity import v3
from keystoneauth1.session import Session
from keystoneauth1.token_endpoint import Token
from werkzeug import Request, Response
from werkzeug.serving import make_server

from analytics.common.http import (
    Client,
    HttpError,
    RefusedError,
    StatusError,
    UnreachableError,
    paged,
)


class Server:
    """Sends its replies in turn, and the last one ever after. A reply is a Response's arguments."""

    def __init__(self, *replies):
        self.replies, self.requests = list(replies), []
        self.http = make_server("127.0.0.1", 0, Request.application(self._answer), threaded=True)
        self.url = f"http://127.0.0.1:{self.http.port}"
        threading.Thread(target=self.http.serve_forever, args=[0.01], daemon=True).start()

    def _answer(self, request):
        request.get_data()
        self.requests.append(request)
        return Response(*(self.replies.pop(0) if self.replies[1:] else self.replies[0]))

    def client(self, auth=None, **options):
        return Client("Shop", self.url, Session(auth), **options)


@pytest.fixture
def serve(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    servers = []
    yield lambda *replies: servers.append(Server(*replies)) or servers[-1]
    for server in servers:
        server.http.shutdown()


class Drip:
    def __iter__(self):
        for _ in range(200):
            time.sleep(0.02)
            yield " "
        yield "1"


@pytest.mark.parametrize(("method", "retry"), [("GET", False), ("POST", True)])
def test_a_read_is_retried_after_growing_waits(serve, waits, method, retry):
    server = serve(("", 503), ("[", 200), ("", 500), ("[1]",))
    assert server.client().request(method, retry=retry) == [1]
    assert [int(2 * wait) for wait in waits] == [1, 2, 4]


@pytest.mark.parametrize("method", ["POST", "DELETE"])
@pytest.mark.parametrize("reply", [("", 503), ("", 401), ("[", 200)])
def test_a_write_is_sent_once(serve, method, reply):
    class Renewable(Token):
        def invalidate(self):
            return True

    server = serve(reply, ("1",))
    with pytest.raises(HttpError):
        server.client(Renewable(server.url, "token")).request(method, body={})
    assert len(server.requests) == 1


@pytest.mark.parametrize(
    ("status", "kind", "tries"),
    [(404, RefusedError, 1), (500, RefusedError, 4), (429, StatusError, 4), (206, StatusError, 1)],
)
def test_a_status_is_an_error_that_quotes_the_server(serve, status, kind, tries):
    server = serve(('{"error": {"message": "no\\n\\u001bway"}}', status))
    with pytest.raises(kind, match=rf"Shop answered with HTTP {status} \(no way\)") as raised:
        server.client().request("GET")
    assert (raised.type, len(server.requests)) == (kind, tries)


def test_a_key_that_the_server_echoes_is_not_quoted(serve):
    server = serve(('{"error": "no page ?key=secret"}', 404))
    with pytest.raises(RefusedError) as raised:
        Client("Shop", f"{server.url}?key=secret", Session()).request("GET")
    assert "secret" not in str(raised.value)


@pytest.mark.parametrize(
    "reply",
    [(b" " * (2 << 20),), (gzip.compress(b" " * (2 << 20)), 200, {"Content-Encoding": "gzip"})],
    ids=["plain", "packed"],
)
def test_a_reply_past_the_size_is_refused_at_once(serve, reply):
    server = serve(reply)
    with pytest.raises(HttpError, match="more than 1 MiB"):
        server.client(most_mib=1).request("GET")
    assert len(server.requests) == 1


def test_a_reply_that_drips_is_given_up(serve):
    with pytest.raises(UnreachableError, match="Shop timed out"):
        serve((Drip(),)).client(timeout=0.2).request("POST")


def test_a_download_has_no_limit_of_size(serve):
    pieces = serve(("", 503), (b"x" * (2 << 20),)).client(most_mib=1).download("file")
    assert b"".join(pieces) == b"x" * (2 << 20)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"redirects": True, "auth": Token("", "token")},
        {"redirects": True, "headers": {"Authorization": "Bearer token"}},
    ],
)
def test_a_redirect_is_refused_unread(serve, options):
    other = serve(("1",))
    server = serve((itertools.repeat("endless"), 302, {"Location": other.url}))
    with pytest.raises(StatusError, match=r"HTTP 302.*the address that it redirects to"):
        server.client(**options).request("GET")
    assert not other.requests


def test_a_login_does_not_follow_a_redirect_to_another_server(serve):
    other = serve(("1",))
    server = serve(("", 302, {"Location": other.url}))
    assert server.client(login=("me", "sé"), redirects=True).request("GET") == 1
    assert server.requests[0].authorization.password == "sé"
    assert other.requests[0].authorization is None


def test_loopback_is_asked_with_no_proxy_and_no_netrc(serve, monkeypatch, tmp_path):
    proxy, server = serve(("1",)), serve(("2",))
    (tmp_path / "netrc").write_text("default login me password secret")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    monkeypatch.setenv("http_proxy", proxy.url)
    monkeypatch.setenv("no_proxy", "other.example")
    assert server.client().request("GET") == 2
    assert server.requests[0].authorization is None


def test_keystone_is_blamed_for_its_own_refusal(serve):
    auth = v3.Password(serve(("", 401)).url, user_id="me", password="secret")
    with pytest.raises(HttpError, match=r"Keystone gave no token.*Check the credentials"):
        serve(("1",)).client(auth).request("GET")


def test_pages_are_read_to_the_last(serve):
    client = serve(('[[1, 2], "b"]',), ('[[], "c"]',), ("[[3], null]",)).client()
    assert list(paged("Shop", lambda at: client.request("GET", query={"at": at}))) == [1, 2, 3]


def test_a_page_that_comes_again_is_an_error(serve):
    server = serve(('[[1], "same"]',))
    with pytest.raises(HttpError, match="the pages of Shop never end"):
        list(paged("Shop", lambda _: server.client().request("GET")))
    assert len(server.requests) == 2


def test_ever_new_pages_are_an_error():
    with pytest.raises(HttpError, match="never end"):
        list(paged("Shop", lambda at: ([], (at or 0) + 1)))
