"""The agent's Prometheus exporter, when a tick sends only some of a meter's series."""

from importlib.metadata import version
from types import SimpleNamespace

import pytest
from ceilometer import cache_utils

from tests.support.node.agent import stock_source, tiered_source
from tests.support.plans import assign_stock, make_plan

prom_exporter = pytest.importorskip("ceilometer.polling.prom_exporter")

EXPORTER = "[polling]\nenable_prometheus_exporter = true\n"


def exposed(name):
    metrics = prom_exporter.CEILOMETER_REGISTRY.collect()
    return {s.labels["resource"]: s.value for m in metrics for s in m.samples if m.name == name}


def labels(label="resource"):
    metrics = prom_exporter.CEILOMETER_REGISTRY.collect()
    return sorted(s.labels[label] for m in metrics for s in m.samples if m.name == "ceilometer_cpu")


def start(agent):
    vm = agent.hypervisor.boot()
    agent.obey(make_plan(assign_stock(vm.id, "cpu", "memory.usage")))
    agent.start(tiered_source("cpu", "memory.usage"), options=EXPORTER)
    return vm


@pytest.mark.parametrize("batch_size", [0, 1, 50])
def test_a_skipped_instance_stays_exposed_beside_a_polled_one(agent, batch_size):
    quiet, busy = agent.hypervisor.boot(), agent.hypervisor.boot()
    agent.obey(make_plan(assign_stock(quiet.id, "cpu") | assign_stock(busy.id, "cpu", tier="busy")))
    agent.start(tiered_source("cpu"), options=f"{EXPORTER}batch_size = {batch_size}")
    agent.run()

    assert [sample.resource_id for sample in agent.run()] == [busy.id]
    assert exposed("ceilometer_cpu") == {quiet.id: 0, busy.id: 300_000}


def test_the_exporter_has_every_look_of_a_series_that_is_not_sent(agent):
    vm = agent.hypervisor.boot()
    agent.obey(make_plan(assign_stock(vm.id, "cpu")))
    agent.allow_looks()
    agent.start(tiered_source("cpu"), options=EXPORTER)
    agent.run(2)

    assert agent.run(3) == []
    assert exposed("ceilometer_cpu") == {vm.id: 1_200_000}


def test_names_from_keystone_keep_no_deleted_or_renamed_instance_exposed(agent, monkeypatch):
    names = {"projects": "physics", "users": "operator"}
    cache = SimpleNamespace(resolve_uuid_from_cache=lambda kind, _: names[kind])
    monkeypatch.setattr(cache_utils, "get_client", lambda _: cache)
    kept, deleted = agent.hypervisor.boot(), agent.hypervisor.boot()
    agent.start(tiered_source("cpu"), options=f"{EXPORTER}identity_name_discovery = true")
    agent.run()

    del agent.hypervisor.instances[deleted.id]
    names["projects"] = "chemistry"
    agent.run()

    [metric] = prom_exporter.CEILOMETER_REGISTRY.collect()
    shown = [(each.labels["resource"], each.labels["project_name"]) for each in metric.samples]
    assert shown == [(kept.id, "chemistry")]


def test_a_meter_that_is_not_wrapped_still_loses_its_deleted_instances(agent):
    kept, deleted = agent.hypervisor.boot(), agent.hypervisor.boot()
    agent.start(tiered_source("cpu"), stock_source("memory.resident"), options=EXPORTER)
    agent.run()

    del agent.hypervisor.instances[deleted.id]
    agent.run()

    assert exposed("ceilometer_memory_resident") == {kept.id: 512}


def test_skipped_instances_stay_exposed_and_deleted_ones_leave(agent):
    vm = start(agent)
    agent.run()
    assert agent.run() == []
    assert labels() == [vm.id]

    del agent.hypervisor.instances[vm.id]
    agent.run()

    assert labels() == []


def test_a_stopped_instance_leaves_the_exporter_as_under_stock(agent):
    vm = start(agent)
    agent.run()

    vm.state = "shutdown"
    agent.run()

    assert labels() == []


@pytest.mark.parametrize(("field", "label"), [("flavor", "flavor_name"), ("project", "project")])
def test_a_relabelled_instance_is_exposed_once(agent, field, label):
    if field == "flavor" and version("ceilometer").startswith("24."):
        pytest.skip("Ceilometer 24's exporter has no label for the flavor")
    vm = start(agent)
    agent.run()

    setattr(vm, field, "other")
    agent.run(12)

    assert labels(label) == ["other"]
