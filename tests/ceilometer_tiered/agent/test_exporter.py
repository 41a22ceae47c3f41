"""The agent's Prometheus exporter."""

import pytest

from tests.support.node.agent import Agent, stock_source, tiered_source

prom_exporter = pytest.importorskip("ceilometer.polling.prom_exporter")

EXPORTER = "[polling]\nenable_prometheus_exporter = true\nenable_notifications = false\n"
METERS = ("cpu", "memory.usage", "disk.device.read.bytes", "network.incoming.bytes")
CHANGES = ({}, {"flavor": "large"}, {"project": "another"}, {"state": "shutdown"}, None)


def scraped():
    metrics = prom_exporter.CEILOMETER_REGISTRY.collect()
    return sorted(
        (s.name, sorted(s.labels.items()), s.value, s.timestamp)
        for metric in metrics
        for s in metric.samples
    )


def scrapes_under(folder, source, options):
    with Agent(folder) as agent:
        changing, _ = agent.hypervisor.boot(), agent.hypervisor.boot(busy=True)
        agent.start(source, options=options + EXPORTER, publisher=None)
        for change in CHANGES:
            if change is None:
                del agent.hypervisor.instances[changing.id]
            vars(changing).update(change or {})
            agent.run()
            yield scraped()
        assert not agent.queues.carried


@pytest.mark.parametrize("options", ["", "watch = false\n"])
def test_it_keeps_stocks_series(tmp_path, options):
    stock = list(scrapes_under(tmp_path, stock_source(*METERS), ""))

    assert list(scrapes_under(tmp_path, tiered_source(*METERS), options)) == stock
    assert len(stock[0]) == 8
