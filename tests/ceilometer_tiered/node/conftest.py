import pytest
from oslo_config import cfg


@pytest.fixture(autouse=True)
def _no_system_folders(monkeypatch):
    """Hide /etc/ceilometer, which a machine that runs Ceilometer has."""
    monkeypatch.setattr(cfg, "_get_config_dirs", lambda project=None: [])
