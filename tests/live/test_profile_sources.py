"""The aodh source against the real Aodh, Gnocchi and Keystone."""

import json
import re
import uuid
from datetime import UTC, datetime, timedelta

import pytest

from analytics.profile_sources.alarms import aodh as _aodh
from analytics.profile_sources.alarms import gnocchi_index as _gnocchi_index
from ceilometer_tiered.core import TieredError
from tests.support.service.profile_sources import protected, source
from tests.support.waiting import wait_until

RESOURCE = "gnocchi_resources_threshold"
METRICS = "gnocchi_aggregation_by_metrics_threshold"
SEARCH = "gnocchi_aggregation_by_resources_threshold"
LIMIT = {"threshold": 50, "comparison_operator": "gt"}
MEAN = {**LIMIT, "aggregation_method": "mean", "granularity": 60}


def of_resource(resource_id, metric):
    return {**MEAN, "resource_type": "generic", "resource_id": resource_id, "metric": metric}


def of_search(query, metric, resource_type="instance"):
    return {**MEAN, "resource_type": resource_type, "query": json.dumps(query), "metric": metric}


@pytest.fixture(scope="module")
def tenant(keystone):
    project = keystone.create_project("alarmed")
    keystone.grant("member", keystone.create_user("alarmed"), project)
    return project, keystone.session_for("alarmed", "alarmed")


@pytest.fixture
def create(gnocchi):
    policy = {"archive_policy_name": gnocchi.archive_policy(60)}
    created = []

    def create(kind, resource_id, project, *meters, **attributes):
        metrics = dict.fromkeys(meters, policy)
        fields = {"id": resource_id, "project_id": project, "metrics": metrics, **attributes}
        created.append(gnocchi.client.resource.create(kind, fields))
        return created[-1]

    yield create
    for resource in created:
        gnocchi.client.resource.delete(resource["id"])


@pytest.fixture
def instance(create):
    def instance(project, group):
        names = dict.fromkeys(("display_name", "host", "flavor_id", "flavor_name"), "any")
        meters = ("cpu", "memory.usage", "memory.resident")
        return create("instance", str(uuid.uuid4()), project, *meters, server_group=group, **names)

    return instance


def test_a_composites_prometheus_part_protects_its_own_project_whatever_aodh_lists(
    aodh, keystone, tenant
):
    project, session = tenant
    neighbour = keystone.create_project("neighbour")
    keystone.grant("member", keystone.create_user("neighbour"), neighbour)
    promql = {**LIMIT, "query": "ceilometer_cpu"}
    mixed = {"or": [{"type": "prometheus", **promql}]}
    # Aodh refuses such a part once its process has made any Prometheus alarm, so this comes first.
    aodh.create_alarm("admin-mixed", "composite", mixed)
    mine = aodh.create_alarm("mixed", "composite", mixed, session)
    aodh.create_alarm("theirs", "prometheus", promql, keystone.session_for(*["neighbour"] * 2))

    [listed] = session.get(f"{aodh.url}/v2/alarms/{mine}").json()["composite_rule"]["or"]
    found = protected(source("aodh", keystone.session).fetch())

    assert listed["scope_to_project"] == neighbour
    assert (found["mixed"], found["admin-mixed"]) == ([("cpu", [], [project])], [("cpu", [], [])])


def test_every_kind_of_alarm_protects_the_series_that_the_pollster_sees(
    aodh, keystone, tenant, create, instance, monkeypatch
):
    monkeypatch.setattr(_aodh, "_PAGE", 4)
    monkeypatch.setattr(_gnocchi_index, "_PAGE", 1)
    project, session = tenant
    mine, theirs = instance(project, "web"), instance("f" * 32, "web")
    vm, other = mine["id"], theirs["id"]
    disk = create(
        "instance_disk", f"{vm}-vda", project, "disk.device.usage", name="vda", instance_id=vm
    )
    container = create("swift_account", f"{project}_my_[logs]", project, "storage.objects")
    web = {"=": {"server_group": "web"}}
    promql = {**LIMIT, "query": "rate(ceilometer_memory_usage[5m])"}
    parts = [
        {"type": RESOURCE, **of_resource(vm, "cpu")},
        {"or": [{"type": METRICS, **MEAN, "metrics": [theirs["metrics"]["cpu"]]}]},
    ]
    for name, kind, rule in [
        ("vm", RESOURCE, of_resource(vm, "cpu")),
        ("disk", RESOURCE, of_resource(disk["id"], "disk.device.usage")),
        ("named", RESOURCE, of_resource(f"{vm}-vda", "disk.device.usage")),
        ("container", RESOURCE, of_resource(container["id"], "storage.objects")),
        ("metrics", METRICS, {**MEAN, "metrics": [disk["metrics"]["disk.device.usage"]]}),
        ("group", SEARCH, of_search(web, "cpu")),
        ("wildcard", SEARCH, of_search(web, "memory.*")),
        ("composite", "composite", {"and": parts}),
        ("promql", "prometheus", promql),
        ("event", "event", {"event_type": "compute.instance.*"}),
    ]:
        aodh.create_alarm(name, kind, rule, session)
    aodh.create_alarm("disabled", RESOURCE, of_resource(other, "cpu"), session, enabled=False)
    aodh.create_alarm("admin-group", SEARCH, of_search(web, "cpu"))
    aodh.create_alarm("admin-promql", "prometheus", promql)

    answer = source("aodh", keystone.session).fetch()

    [warning] = answer.warnings
    assert re.match(r"alarm composite .* is a tenant's", warning)
    assert protected(answer) == {
        "vm": [("cpu", [vm], [])],
        "disk": [("disk.device.usage", [f"{vm}-vda"], [])],
        "named": [("disk.device.usage", [f"{vm}-vda"], [])],
        "container": [("storage.objects", [f"{project}/my_[[]logs]"], [])],
        "metrics": [("disk.device.usage", [f"{vm}-vda"], [])],
        "group": [("cpu", [vm], [])],
        "wildcard": [("memory.resident", [vm], []), ("memory.usage", [vm], [])],
        "composite": [("cpu", [vm], [])],
        "promql": [("memory[._]usage", [], [project])],
        "admin-group": [("cpu", sorted([vm, other]), [])],
        "admin-promql": [("memory[._]usage", [], [])],
    }


def test_an_alarm_that_cannot_be_resolved_protects_more(aodh, keystone, gnocchi, tenant):
    project, session = tenant
    bad_query = {"type": SEARCH, **of_search({"=": {"no_such_attribute": 1}}, "vcpus")}
    aodh.create_alarm("gone", RESOURCE, of_resource(str(uuid.uuid4()), "cpu"), session)
    aodh.create_alarm("starred", RESOURCE, of_resource("*", "*"), session)
    aodh.create_alarm("metric", METRICS, {**MEAN, "metrics": [str(uuid.uuid4())]}, session)
    gnocchi.client.resource_type.create({"name": "retired"})
    aodh.create_alarm(
        "type", SEARCH, of_search({"=": {"ended_at": None}}, "cpu", "retired"), session
    )
    gnocchi.client.resource_type.delete("retired")
    aodh.create_alarm("composite", "composite", {"or": [bad_query]}, session)
    aodh.create_alarm("recorded", "prometheus", {**LIMIT, "query": "job:busy:rate5m"}, session)

    answer = source("aodh", keystone.session).fetch()

    assert protected(answer) == {
        "gone": [("cpu", [], [project])],
        "starred": [("[*]", [], [project])],
        "metric": [("*", [], [project])],
        "type": [("cpu", [], [project])],
        "composite": [("vcpus", [], [project])],
        "recorded": [("*", [], [project])],
    }
    assert len(answer.warnings) == 6


def test_an_instance_that_joins_a_group_is_protected_at_the_next_sync(
    aodh, keystone, gnocchi, tenant, instance, monkeypatch
):
    monkeypatch.setattr(_gnocchi_index, "_CLOCK_SKEW", 0)
    project, session = tenant
    first, second = instance(project, "web")["id"], instance(project, "batch")["id"]
    aodh.create_alarm("group", SEARCH, of_search({"=": {"server_group": "web"}}, "cpu"), session)
    alarms = source("aodh", keystone.session)
    assert protected(alarms.fetch()) == {"group": [("cpu", [first], [])]}
    assert protected(alarms.fetch()) == {"group": [("cpu", [first], [])]}

    gnocchi.client.resource.update("instance", second, {"server_group": "web"})

    assert protected(alarms.fetch()) == {"group": [("cpu", sorted([first, second]), [])]}


def test_credentials_that_see_one_project_give_an_error_and_not_a_part(aodh, tenant):
    with pytest.raises(TieredError, match=r"Aodh answered with HTTP 403.*every project"):
        source("aodh", tenant[1]).fetch()


def test_the_fixture_runs_the_real_evaluator(aodh, gnocchi, tenant, instance):
    vm = instance(tenant[0], "web")
    now = datetime.now(UTC)
    points = [{"timestamp": (now - timedelta(minutes=n)).isoformat(), "value": 70} for n in (1, 0)]
    gnocchi.client.metric.add_measures(vm["metrics"]["cpu"], points)
    wait_until(lambda: gnocchi.measures(vm["id"], "cpu"), "the measures")
    aodh.create_alarm("over", RESOURCE, of_resource(vm["id"], "cpu"))
    aodh.create_alarm("under", RESOURCE, of_resource(vm["id"], "cpu") | {"threshold": 90})
    aodh.create_alarm("silent", RESOURCE, of_resource(vm["id"], "memory.usage"))

    assert aodh.evaluate() == {"over": "alarm", "under": "ok", "silent": "insufficient data"}
