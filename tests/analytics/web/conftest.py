import pytest

from tests.support.service.api import site_with_api
from tests.support.service.console import Visitor


@pytest.fixture
def site(tmp_path):
    site = site_with_api(tmp_path)
    yield site
    site.service.context.database.close()


@pytest.fixture
def admin(site):
    return Visitor(site.app)
