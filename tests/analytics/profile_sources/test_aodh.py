"""Failures and request counts, against a stand-in. tests/live has the real Aodh and Gnocchi."""

import json
from uuid import UUID

import pytest
from hypothesis import given
from hypothesis import strategies as st

from analytics.profile_sources.promql import Read, reads_of
from ceilometer_tiered.core import Field, TieredError
from ceilometer_tiered.core.policy import decode_profiles, encode_profiles
from tests.support.service.profile_sources import flags_of, page_of, protected, source

RESOURCE = "gnocchi_resources_threshold"
METRICS = "gnocchi_aggregation_by_metrics_threshold"
SEARCH = "gnocchi_aggregation_by_resources_threshold"
VM = str(UUID(int=1))


def alarm(name, kind, **rule):
    return {"alarm_id": name, "name": name, "enabled": True, "type": kind, f"{kind}_rule": rule}


def search(name, query):
    return alarm(name, SEARCH, resource_type="instance", metric="cpu", query=json.dumps(query))


def resource(resource_id, original=None):
    return {"id": resource_id, "original_resource_id": original or resource_id, "type": "generic"}


def aodh(fake, alarms, resources=()):
    def find(request):
        ids = request.get_json(force=True).get("in", {}).get("id", [])
        return page_of([each for each in resources if each["id"] in ids], "id", request, 1000)

    fake.routes["/v2/alarms"] = lambda request: page_of(alarms, "alarm_id", request, 500)
    fake.routes["/v1/search/resource/generic"] = find
    fake.routes["/v1/search/resource/instance"] = []
    return source("aodh", fake.session)


def test_a_later_sync_asks_gnocchi_once_for_fifty_searches_and_not_at_all_for_ids(fake):
    ids = [str(UUID(int=number)) for number in range(1, 1001)]
    alarms = [alarm(each, RESOURCE, resource_id=each, metric="cpu") for each in ids]
    alarms += [search(f"group{n}", {"=": {"server_group": n}}) for n in range(50)]
    alarms.append(alarm("metric", METRICS, metrics=[VM]))
    fake.routes[f"/v1/metric/{VM}"] = {"id": VM, "name": "cpu", "resource": resource(VM)}
    synced = aodh(fake, alarms, [resource(each) for each in ids])
    first = synced.fetch()
    fake.requests.clear()
    assert synced.fetch() == first
    assert len(first.profiles) == 1001
    asked = [request.path for request in fake.requests]
    assert asked == ["/v2/alarms"] * 4 + ["/v1/search/resource/instance"]


@pytest.mark.parametrize(
    "one", [alarm("a", RESOURCE, resource_id=VM, metric="cpu"), search("a", {})]
)
def test_gnocchi_being_down_is_an_error_and_not_an_unresolved_alarm(fake, one):
    synced = aodh(fake, [one])
    fake.routes |= {"/v1/search/resource/generic": 503, "/v1/search/resource/instance": 503}
    with pytest.raises(TieredError, match="Gnocchi answered with HTTP 503"):
        synced.fetch()


def test_a_query_that_breaks_gnocchi_protects_its_meter_and_is_tried_again(fake):
    synced = aodh(fake, [search("a", {})])
    fake.routes["/v1/search/resource/instance"] = 500
    assert protected(synced.fetch()) == {"a": [("cpu", [], [])]}
    fake.routes["/v1/search/resource/instance"] = []
    assert protected(synced.fetch()) == {}


def test_an_underscore_in_gnocchi_may_have_been_a_slash(fake):
    pool = alarm("a", RESOURCE, resource_id=VM, metric="cpu")
    answer = aodh(fake, [pool], [resource(VM, "host@nfs#srv:_my_share")]).fetch()
    assert "critical" in flags_of(answer, "host@nfs#srv:/my_share")
    assert "critical" not in flags_of(answer, "host@nfs#srv:/my-share")


def test_odd_rules_stop_no_sync_and_give_profiles_that_agents_can_read(fake):
    alarms = [
        alarm("comma", RESOURCE, resource_id="x", metric="a,b"),
        alarm("nul", RESOURCE, resource_id="x\0", metric="cpu"),
        alarm("path", METRICS, metrics=["../../v2/alarms"]),
        alarm("type", SEARCH, resource_type="..", metric="cpu", query="{}"),
        search("hashed", {"=": {"id": "not-a-uuid"}}),
        alarm("part", "composite", **{"or": [{"type": RESOURCE, "metric": 5}]}),
        alarm("future", "new_kind"),
    ]
    answer = aodh(fake, alarms).fetch()
    meters = {name: selector[0] for name, [selector] in protected(answer).items()}
    assert meters == {
        "nul": "cpu",
        "path": "*",
        "type": "cpu",
        "hashed": "cpu",
        "part": "*",
        "future": "*",
    }
    asked = {request.path for request in fake.requests}
    assert asked == {"/v2/alarms", "/v1/search/resource/generic"}
    encoded = Field(encode_profiles(answer.profiles))
    assert decode_profiles(encoded, ["critical"]) == answer.profiles


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ('ceilometer_cpu{resource="vm*"}', [("cpu", ["vm[*]"], [])]),
        ('ceilometer_cpu{resource="a"} + ceilometer_cpu', [("cpu", [], [])]),
        ('ceilometer_disk_iops{project=~"p|q"} / node_load1', [("disk[._]iops", [], ["p", "q"])]),
        ('{__name__=~"ceilometer_.*"}', [("*", [], [])]),
        ("ceilometer_cpu:rate5m", [("*", [], [])]),
        ("ceilometer_cpu{", [("*", [], [])]),
        ("up == 0", None),
    ],
)
def test_a_prometheus_alarm_protects_what_its_query_reads(fake, query, expected):
    answer = aodh(fake, [alarm("a", "prometheus", query=query)]).fetch()
    assert protected(answer).get("a") == expected


def test_functions_labels_strings_and_comments_are_not_metrics():
    query = """sum by (host) (rate(a{resource="r}", x!="b"}[5m] offset 1h)) # c
        / on (host) group_left (zone) label_replace({"d"}, "e", "f", "g", "h") > bool 1e-3"""
    assert reads_of(query) == [Read(("a",), ("r}",), ()), Read(("d",), (), ())]


@given(st.lists(st.sampled_from([*"a{}()[],=\"'\\#1 ", "=~", "by", "resource"])).map("".join))
def test_any_query_is_either_read_or_not(query):
    assert all(name in query for read in reads_of(query) or () for name in read.names)


def with_keystone(fake):
    scope = {"project": {"id": "ops"}}
    fake.routes["/v3/roles"] = {"roles": [{"id": "r"}]}
    fake.routes["/v3/role_assignments"] = {
        "role_assignments": [
            {"user": {"id": "root"}, "scope": scope},
            {"user": {"id": "tenant"}, "scope": {"domain": {"id": "theirs"}}},
        ]
    }


def owned_by(user, project, *alarms):
    return [each | {"user_id": user, "project_id": project} for each in alarms]


def test_a_tenants_alarm_reaches_only_its_own_project(fake):
    theirs = str(UUID(int=2))
    with_keystone(fake)
    alarms = owned_by(
        "tenant",
        "shop",
        alarm("missing", METRICS, metrics=[str(UUID(int=9))]),
        alarm("own", RESOURCE, resource_id=VM, metric="cpu"),
        alarm("foreign", RESOURCE, resource_id=theirs, metric="cpu"),
        alarm("labelled", "prometheus", query='ceilometer_cpu{project="mill"}'),
        alarm("future", "new_kind"),
    ) + owned_by("root", "ops", alarm("admins", RESOURCE, resource_id=theirs, metric="cpu"))
    resources = [resource(VM) | {"project_id": "shop"}, resource(theirs) | {"project_id": "mill"}]

    answer = aodh(fake, alarms, resources).fetch()

    assert protected(answer) == {
        "missing": [("*", [], ["shop"])],
        "own": [("cpu", [VM], [])],
        "future": [("*", [], ["shop"])],
        "admins": [("cpu", [theirs], [])],
    }
    assert answer.warnings[0].startswith("alarm foreign (foreign) is a tenant's")
    trusting = source("aodh", fake.session, admin_projects=["shop"])
    assert protected(trusting.fetch())["foreign"] == [("cpu", [theirs], [])]


def test_an_alarm_protects_more_while_keystone_will_not_say_whose_it_is(fake):
    fake.routes["/v3/roles"] = 403

    answer = aodh(fake, owned_by("tenant", "shop", alarm("a", "new_kind"))).fetch()

    assert protected(answer) == {"a": [("*", [], [])]}
    assert "every alarm counts as an admin's, as Keystone answered" in answer.warnings[0]


@pytest.mark.parametrize(("user", "projects"), [("tenant", ["shop"]), ("root", [])])
def test_a_composites_prometheus_part_ignores_the_project_that_it_is_listed_with(
    fake, user, projects
):
    with_keystone(fake)
    part = {"type": "prometheus", "query": "ceilometer_cpu", "scope_to_project": "mill"}
    alarms = owned_by(user, "shop", alarm("a", "composite", **{"or": [part]}))

    assert protected(aodh(fake, alarms).fetch()) == {"a": [("cpu", [], projects)]}
