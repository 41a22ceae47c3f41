"""The tests of the service and of the ledger, again on PostgreSQL and on MariaDB."""

import os
import subprocess
import uuid

import pytest
import sqlalchemy as sa

from analytics.service.health.probes import probe_bus
from analytics.service.overview import status
from analytics.service.results import Paging
from analytics.service.rollout import Mode, rotate_key
from analytics.service.savings import savings_by_day
from tests.analytics.service.test_state import *  # noqa: F403
from tests.analytics.service.test_upkeep import *  # noqa: F403
from tests.analytics.usage.test_clerk import *  # noqa: F403
from tests.analytics.usage.test_corrections import *  # noqa: F403
from tests.analytics.usage.test_ledger import *  # noqa: F403
from tests.analytics.web.test_reads import (
    test_a_name_with_half_a_character_is_found,  # noqa: F401
    test_a_search_is_filtered_exactly_and_paged_in_order,  # noqa: F401
    test_words_are_found_literally_in_ids_and_names_only,  # noqa: F401
)
from tests.support.manual import commands
from tests.support.service.api import small_plan
from tests.support.service.running import Host, report
from tests.support.service.site import Site
from tests.support.service.usage import books  # noqa: F401


@pytest.fixture
def site(database_server):
    site = Site(database_server.create_database(f"tiered_{uuid.uuid4().hex}"))
    yield site
    site.service.context.database.close()


def test_the_runbook_restores_the_whole_service(database_kind, database_server, tmp_path):
    url = sa.make_url(database_server.create_database(f"restored_{uuid.uuid4().hex}"))
    site = Site(url.render_as_string())
    plan = site.apply(small_plan())
    site.service.modes.set(Mode.SHADOW, ["a*"], [], "admin")
    report(site, (host := Host(site, owners={"vm": "é"})).poll())
    host.sync()
    probe_bus(site.service.context, lambda: None)
    before = status(site.service), savings_by_day(site.service.context, Paging())
    (tmp_path / ".my.cnf").write_text(f"[client]\nhost={url.host}\nport={url.port}\nuser=root\n")
    env = {"PGHOST": url.host, "PGPORT": str(url.port), "PGUSER": url.username}
    env |= {"DATABASE": url.database, "HOME": str(tmp_path), "PATH": os.environ["PATH"]}
    name = {"postgres": "PostgreSQL", "mariadb": "MariaDB"}[database_kind]

    def follow(heading):
        [[line]] = commands("runbooks.md", heading)
        site.service.context.database.close()
        subprocess.run(["sh", "-ec", line], cwd=tmp_path, env=env, check=True)

    follow(name)
    site.service.plans.rollback()
    rotate_key(site.service.context, "admin")
    follow(f"Into {name}")

    site.service.context.database.upgrade()
    assert (status(site.service), savings_by_day(site.service.context, Paging())) == before
    assert before[1].total == 1
    assert site.store(small_plan()) > plan
