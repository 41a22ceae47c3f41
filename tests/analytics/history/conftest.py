import contextlib

import pytest

from tests.support.history.servers import Server


@pytest.fixture
def server(waits, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with contextlib.closing(Server()) as server:
        yield server
