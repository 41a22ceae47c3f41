import contextlib

import pytest

from analytics.history import _remote
from tests.analytics.history.servers import Server


@pytest.fixture
def waits(monkeypatch):
    """The seconds that retries would have slept."""
    slept = []
    monkeypatch.setattr(_remote, "sleep", slept.append)
    return slept


@pytest.fixture
def server(waits, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with contextlib.closing(Server()) as server:
        yield server
