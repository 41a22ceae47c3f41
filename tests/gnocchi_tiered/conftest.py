import pytest

from tests.support.gnocchi_store import Pair


@pytest.fixture(autouse=True)
def no_thread_pools(monkeypatch):
    # Gnocchi would start one for each few files.
    monkeypatch.setattr("gnocchi.utils.parallel_map.MAX_WORKERS", 1)


@pytest.fixture
def pair(tmp_path):
    methods = ["mean", "sum", "rate:mean"]
    return Pair.of(tmp_path, (methods, [(300, 30 * 86_400), (3600, 365 * 86_400)]))
