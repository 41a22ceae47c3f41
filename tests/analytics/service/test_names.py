"""Names in place of ids, and what a first plan needs."""

import pytest

from analytics.service.results import Paging
from ceilometer_tiered.core import Facts, SeriesKey
from ceilometer_tiered.core.policy import Selector
from tests.support.plans import assign, make_plan

NAMES = {"a": "web", "b": "web", "c[1]": "Db [old]", "d": "a"}


@pytest.fixture
def service(site):
    keys = {SeriesKey(vm, "cpu"): name for vm, name in NAMES.items()}
    facts = {key: Facts(key, "p1", {"display_name": name}) for key, name in keys.items()}
    site.store(make_plan(dict.fromkeys(keys, assign("quiet", flags=("independent",)))), facts=facts)
    site.service.series.project_names = lambda: {"p1": "shop", "p2": "mill"}
    return site.service


@pytest.mark.parametrize(
    ("kind", "text", "ids", "globs"),
    [
        ("resource", "a", ("a",), ("a",)),
        ("resource", "web", ("a", "b"), ("a", "b")),
        ("resource", "w*", ("a", "b"), ("a", "b")),
        ("resource", "db [old]", ("c[1]",), ("c[[]1]",)),
        ("resource", "wbe", (), ("wbe",)),
        ("project", "shop", ("p1",), ("p1",)),
        ("project", "mill", (), ("mill",)),
        ("meter", "cp?", ("cp?",), ("cp?",)),
        ("meter", "cpus", (), ("cpus",)),
    ],
)
def test_an_id_outranks_a_name_and_a_mistake_fits_nothing(service, kind, text, ids, globs):
    [found] = service.names.resolve(kind, [text])

    assert (found.ids, found.globs) == (ids, globs)


def test_series_count_where_the_overrides_put_them_until_those_lapse(site, service):
    service.plans.apply(1, "admin")
    service.overrides.pin(Selector(project=("p*",)), "admin", tier="busy")
    service.overrides.pin(Selector(resource=("b",)), "admin", interval=600)
    service.overrides.open_incident(["a"], "admin", duration=60)
    assert +service.series.members_now(1) == {"busy": 2, None: 2}
    assert service.series.search(Paging(), 1, untiered=True).total == 2

    site.now += 60

    assert +service.series.members_now(1) == {"busy": 3, None: 1}
