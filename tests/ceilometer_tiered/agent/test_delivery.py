"""From the polling agent to the sinks, whichever agents have the plugin."""

import json

import pytest
from ceilometer.publisher.utils import verify_signature

from ceilometer_tiered import batch
from tests.support.node.agent import as_compared, points, stock_source, tiered_source

METERS = ("cpu", "memory.usage", "disk.device.*.bytes", "network.*.bytes")
BATCHES, STOCK = "tiered.notifications", "notifications"


def topics(agent):
    return [topic for topic, _ in agent.queues.carried]


def fleet(agent, size=3, **options):
    for _ in range(size):
        agent.hypervisor.boot()
    agent.start(tiered_source(*METERS), **options)


def test_a_tick_is_one_signed_message_and_the_report_counts_it_beside_stock(agent):
    for _ in range(60):
        agent.hypervisor.boot()
    agent.start(stock_source(*METERS))
    agent.run()
    stock = [size for _, size in agent.queues.carried]
    agent.queues.carried.clear()
    agent.start(tiered_source(*METERS))
    agent.queues.deliver = lambda: None

    agent.run()

    [message] = agent.queues.waiting[BATCHES]
    report = agent.report()
    assert verify_signature(message["payload"], agent.conf.publisher.telemetry_secret)
    assert report["tiered"] == {
        "polls": 360,
        "messages": 1,
        "bytes": len(json.dumps(message["payload"])),
    }
    assert report["stock"]["messages"] == len(stock) == 12
    assert 0.85 * sum(stock) < report["stock"]["bytes"] <= sum(stock)


def test_it_sends_as_stock_until_an_agent_can_take_batches_and_again_after(agent):
    fleet(agent, publisher=None)
    agent.run()
    agent.start_notification(has_plugin=False)
    agent.run()
    assert set(topics(agent)) == {STOCK}
    assert "no notification agent" in agent.report()["batches"]["reason"]

    agent.start_notification()
    agent.run()
    assert (topics(agent)[-1], agent.report()["batches"]["state"]) == (BATCHES, "on")

    agent.start_notification(has_plugin=False)
    agent.run()
    assert topics(agent)[-1] == STOCK
    assert [at for at, _ in points(agent.sent, "cpu")] == sorted([0, 300, 600, 900] * 3)
    assert len({each.id for each in agent.sent}) == len(agent.sent)


def test_batches_that_wait_when_the_plugin_is_removed_are_sent_again_as_stocks(agent):
    fleet(agent, 1)
    agent.queues.consumers[BATCHES][0] = agent.queues.waiting["unread"].extend
    agent.run(2)
    agent.queues.waiting[BATCHES].extend([{"payload": "junk"}, *agent.queues.waiting.pop("unread")])
    agent.stop_notification()
    agent.run()
    assert len(agent.queues.waiting[BATCHES]) == 3

    agent.start_notification(has_plugin=False)
    agent.run()

    assert sorted(at for at, _ in points(agent.sent, "cpu")) == [0, 300, 600, 900]
    assert not agent.queues.waiting[BATCHES]


def test_if_the_broker_cannot_be_asked_it_sends_as_stock(agent):
    fleet(agent)
    agent.queues.is_down = True

    assert len(points(agent.run(), "cpu")) == 3
    assert set(topics(agent)) == {STOCK}


def test_another_reader_of_the_bus_still_gets_stocks_messages(agent):
    fleet(agent, options="[oslo_messaging_notifications]\ntopics = notifications,audit")
    agent.queues.consumers["tiered.audit"].clear()

    samples = agent.run()

    audited = [each for m in agent.queues.waiting["audit"] for each in m["payload"]["samples"]]
    assert len(audited) == len(samples) == 18
    assert all(verify_signature(each, agent.conf.publisher.telemetry_secret) for each in audited)


@pytest.mark.parametrize(
    ("limit", "most", "sent"),
    [
        ("MOST_READINGS", 20, {BATCHES}),
        ("MOST_BYTES", 5000, {BATCHES}),
        ("MOST_BYTES", 10, {STOCK}),
    ],
)
def test_a_batch_that_is_too_large_is_split(agent, monkeypatch, limit, most, sent):
    fleet(agent, 9)
    whole = as_compared(agent.run())
    agent.wait(-300)
    agent.queues.carried.clear()
    monkeypatch.setattr(batch, limit, most)

    parts = agent.run()

    assert as_compared(parts) == whole
    assert len({each.id for each in parts}) == len(parts)
    assert len(topics(agent)) > 2
    assert set(topics(agent)) == sent


def test_a_damaged_batch_harms_no_other(agent, caplog):
    fleet(agent, 1)
    agent.queues.waiting[BATCHES].append({"publisher_id": "node-2", "payload": {"format": 1}})

    assert len(agent.run()) == 6
    assert "Refusing a message of node-2: a batch is damaged" in caplog.text


def test_each_sink_gets_its_meters_in_calls_of_stocks_size(agent, monkeypatch):
    fleet(agent, 30, publisher=None)
    sources = [
        {"name": "a", "meters": ["!cpu"], "sinks": ["others"]},
        {"name": "b", "meters": ["cpu"], "sinks": ["cpu"]},
    ]
    sinks = [
        {"name": "others", "publishers": ["test://others"]},
        {"name": "cpu", "publishers": ["test://broken", "tiered://?sparse=*&to=test://cpu"]},
    ]
    agent.start_notification(pipeline={"sources": sources, "sinks": sinks})
    (others,), (broken, cpu) = (each.sink.publishers for each in agent.pipelines.pipelines)
    monkeypatch.setattr(broken, "publish_samples", lambda _: 1 / 0)

    samples = agent.run()

    assert (len(samples), others.calls) == (150, 3)
    assert "cpu" not in {each.name for each in samples}
    assert [each.name for each in cpu.inner.samples] == ["cpu"] * 30
