import pytest
from oslo_config import cfg


@pytest.fixture(autouse=True)
def _no_system_folders(monkeypatch):
    """On a machine that runs Ceilometer, the tests must not find its files."""
    monkeypatch.setattr(cfg, "_get_config_dirs", lambda project=None: [])
