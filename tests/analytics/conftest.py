import inspect

import pytest

from analytics.common.http import Client


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    """The seconds that HTTP retries would have slept."""
    slept = []
    monkeypatch.setattr(inspect.getmodule(Client), "sleep", slept.append)
    return slept
