"""The tests of the service and of the ledger, again on PostgreSQL and on MariaDB."""

import uuid

import pytest

from tests.analytics.service.test_state import *  # noqa: F403
from tests.analytics.service.test_upkeep import *  # noqa: F403
from tests.analytics.usage.test_corrections import *  # noqa: F403
from tests.analytics.usage.test_ledger import *  # noqa: F403
from tests.analytics.web.test_reads import (
    test_a_name_with_half_a_character_is_found,  # noqa: F401
    test_a_search_is_filtered_exactly_and_paged_in_order,  # noqa: F401
    test_words_are_found_literally_in_ids_and_names_only,  # noqa: F401
)
from tests.support.service.site import Site
from tests.support.service.usage import books  # noqa: F401


@pytest.fixture
def site(database_server):
    site = Site(database_server.create_database(f"tiered_{uuid.uuid4().hex}"))
    yield site
    site.service.context.database.close()
