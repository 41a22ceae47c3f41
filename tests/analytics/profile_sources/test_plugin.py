"""The manual's example of a source, installed as a plugin and run by the service."""

import re
import sys
from pathlib import Path

import pytest
from stevedore import ExtensionManager

from analytics.profile_sources import loading
from analytics.service.overview import status
from tests.support.service.site import Site

MANUAL = Path(__file__).parents[3] / "docs" / "profile-sources.md"


@pytest.fixture
def site(tmp_path, monkeypatch):
    [example] = re.findall(r"```python\n(.*?)```", MANUAL.read_text(), re.DOTALL)
    (tmp_path / "gold_source.py").write_text(example)
    (package := tmp_path / "gold-1.dist-info").mkdir()
    (package / "METADATA").write_text("Name: gold\nVersion: 1\n")
    (package / "entry_points.txt").write_text(
        "[ceilometer_tiered.profile_sources]\ngold = gold_source:GoldSource\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(ExtensionManager, "ENTRY_POINT_CACHE", {})
    loading._installed.cache_clear()
    site = Site(f"sqlite:///{tmp_path}/tiered.db")
    site.set("profiles", sources=["gold"])
    yield site
    site.service.context.database.close()
    loading._installed.cache_clear()
    del sys.modules["gold_source"]


def test_a_plugin_written_from_the_public_names_protects_its_series(site):
    site.sync()
    assert "[profiles_gold] projects is not set" in status(site.service)["sources"][0]["error"]

    site.set("profiles_gold", projects=["p1"])
    site.sync()

    [override] = site.told("any-vm").overrides
    assert (override.reason, override.selector.project) == ("gold projects", ("p1",))
