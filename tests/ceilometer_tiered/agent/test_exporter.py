"""The agent's Prometheus exporter, when a tick sends only some of a meter's series."""

import pytest
from ceilometer.polling import prom_exporter

from tests.support.node.agent import stock_source, tiered_source
from tests.support.plans import assign_stock, make_plan

EXPORTER = "[polling]\nenable_prometheus_exporter = true\n"


def exposed(name):
    metrics = prom_exporter.CEILOMETER_REGISTRY.collect()
    return {s.labels["resource"]: s.value for m in metrics for s in m.samples if m.name == name}


@pytest.mark.parametrize("batch_size", [0, 1, 50])
def test_a_skipped_instance_stays_exposed_beside_a_polled_one(agent, batch_size):
    quiet, busy = agent.hypervisor.boot(), agent.hypervisor.boot()
    agent.obey(make_plan(assign_stock(quiet.id, "cpu") | assign_stock(busy.id, "cpu", tier="busy")))
    agent.start(tiered_source("cpu"), options=f"{EXPORTER}batch_size = {batch_size}")
    agent.run()

    assert [sample.resource_id for sample in agent.run()] == [busy.id]
    assert exposed("ceilometer_cpu") == {quiet.id: 0, busy.id: 300_000}


def test_a_meter_that_is_not_wrapped_still_loses_its_deleted_instances(agent):
    kept, deleted = agent.hypervisor.boot(), agent.hypervisor.boot()
    agent.start(tiered_source("cpu"), stock_source("memory.resident"), options=EXPORTER)
    agent.run()

    del agent.hypervisor.instances[deleted.id]
    agent.run()

    assert exposed("ceilometer_memory_resident") == {kept.id: 512}
