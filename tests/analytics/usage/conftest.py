import pytest

from tests.support.service import Site
from tests.support.usage import Books


@pytest.fixture
def site(tmp_path):
    site = Site(f"sqlite:///{tmp_path}/tiered.db")
    yield site
    site.service.context.database.close()


@pytest.fixture
def books(site):
    return Books(site)
