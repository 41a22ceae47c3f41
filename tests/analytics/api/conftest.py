import pytest

from tests.support.service.api import site_with_api


@pytest.fixture
def site(tmp_path):
    return site_with_api(tmp_path, webhook_secret="sésame", metrics_secret="scrape")


@pytest.fixture
def api(site):
    return site.app.test_client()
