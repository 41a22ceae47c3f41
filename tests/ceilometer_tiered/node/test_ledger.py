"""The ledger's publisher. tests/live/test_usage.py has a broker to ask."""

import socket

import pytest

from tests.support.node.folder import enabled, findings

TOPIC = "topic=ceilometer-tiered-usage"
WAITING = "[oslo_messaging_notifications]\nretry = 1000000\n"


@pytest.fixture
def broker():
    """The address of one that is down."""
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        yield f"u:hunter2@127.0.0.1:{deaf.getsockname()[1]}"


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        (
            "notifier://{broker}/?{topic}",
            ["error: the queue ceilometer-tiered-usage.sample is not"],
        ),
        ("notifier://{broker}/?{topic}&amqp_durable_queues=true", ["warning: it is unknown"]),
        ("notifier://?{topic}&policy=drop", ["can lose charged samples", "is not RabbitMQ"]),
        ("tiered://?sparse=x&to=notifier://?{topic}", ["needs stock's samples", "is not RabbitMQ"]),
    ],
)
def test_doctor_finds_each_way_of_losing_usage(tmp_path, broker, url, expected):
    url = url.format(broker=broker, topic=TOPIC)
    node = enabled(tmp_path, url, conf=f"{WAITING}[DEFAULT]\ntransport_url = fake://\n")

    found = findings(node, "--timeout", "2")

    assert all(part in line for part, line in zip(expected, found, strict=True))
    assert "hunter2" not in str(found)


@pytest.mark.parametrize("retry", ["", "retry = -1", "retry = 0", "retry = 10"])
def test_doctor_refuses_a_retry_that_would_not_wait_for_the_broker(tmp_path, broker, retry):
    url = f"notifier://{broker}/?{TOPIC}"
    node = enabled(tmp_path, url, conf=f"[oslo_messaging_notifications]\n{retry}\n")

    [found] = findings(node, about="does not wait")

    assert found.startswith("error: with [oslo_messaging_notifications] retry =")


def test_doctor_names_the_charged_meters_that_do_not_reach_it(tmp_path):
    node = enabled(tmp_path, flags=("charged",))

    assert "charged meters: cpu, memory.usage" in findings(node, about="usage ledger")[0]
