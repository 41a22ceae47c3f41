import os
import socket

import pytest


@pytest.fixture(autouse=True)
def no_service(monkeypatch):
    """No command may find the developer's own service or cloud."""
    for name in [name for name in os.environ if name.startswith("OS_")]:
        monkeypatch.delenv(name)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{deaf.getsockname()[1]}"
        monkeypatch.setenv("TIERED_URL", url)
        yield url
