"""The tests of the service and of the ledger, again on PostgreSQL and on MariaDB."""

import contextlib
import uuid

import pytest

from tests.analytics.service.test_state import *  # noqa: F403
from tests.analytics.usage.conftest import books  # noqa: F401
from tests.analytics.usage.test_ledger import *  # noqa: F403
from tests.analytics.web.test_reads import (
    test_a_name_with_half_a_character_is_found,  # noqa: F401
    test_a_search_is_filtered_exactly_and_paged_in_order,  # noqa: F401
    test_words_are_found_literally_in_ids_and_names_only,  # noqa: F401
)
from tests.live.stack.mariadb import MariaDB
from tests.live.stack.processes import Supervisor
from tests.support.service import Site


@pytest.fixture(scope="module", params=["postgres", "mariadb"])
def database_server(request, servers, tmp_path_factory):
    if request.param == "postgres":
        yield servers.wait_for("postgres")
        return
    with contextlib.closing(Supervisor()) as supervisor:
        server = MariaDB(supervisor, tmp_path_factory.mktemp("mariadb"))
        server.start()
        yield server


@pytest.fixture
def site(database_server):
    site = Site(database_server.create_database(f"tiered_{uuid.uuid4().hex}"))
    yield site
    site.service.context.database.close()
