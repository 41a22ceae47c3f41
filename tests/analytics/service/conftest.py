import pytest

from tests.support.service import Site


@pytest.fixture
def site(tmp_path):
    site = Site(f"sqlite:///{tmp_path}/tiered.db")
    yield site
    site.service.context.database.close()
