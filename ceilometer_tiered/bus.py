"""The queues between the polling and the notification agents.

Batches have a queue of their own beside each of stock's, so an agent that lacks the plugin never
gets one. The broker's count of its consumers then tells a polling agent what it may send.
"""

import json
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

from ceilometer import messaging
from oslo_messaging._drivers.common import deserialize_msg


def stock_topics(conf: Any) -> list[str]:
    # This registers the option.
    messaging.get_notifier(messaging.get_transport(conf), "")
    return list(dict.fromkeys(conf.oslo_messaging_notifications.topics))


def batch_topic(topic: str) -> str:
    return f"tiered.{topic}"


def fast_topic(topic: str) -> str:
    """Nothing is sent here. A notification agent listens while a sink can hold fast readings."""
    return f"tiered.fast.{topic}"


def sparse_topic(meter: str, topic: str) -> str:
    """Nor here. It listens if each of its publishers that gets this counter has it in sparse=."""
    return f"tiered.sparse.{meter}.{topic}"


class Broker:
    """Asks RabbitMQ what oslo.messaging has no call for."""

    def __init__(self, driver: Any) -> None:
        self._driver = driver

    @classmethod
    def of(cls, conf: Any, url: str | None = None) -> "Broker | None":
        """None unless the bus is RabbitMQ."""
        driver = messaging.get_transport(conf, url)._driver
        return cls(driver) if type(driver).__name__ == "RabbitDriver" else None

    def count(self, topic: str) -> tuple[int, int]:
        """The consumers of a topic's queue of samples, and the messages that wait in it."""
        import amqp

        with self._channel() as channel:
            try:
                queue = channel.queue_declare(f"{topic}.sample", passive=True)
            except amqp.NotFound:
                return 0, 0
        return queue.consumer_count, queue.message_count

    @contextmanager
    def taking(self, topic: str) -> Iterator[Any]:
        """The oldest waiting message's payload, or None. It stays queued if the block fails."""
        with self._channel("listen") as channel:
            message = channel.basic_get(f"{topic}.sample")
            yield message and deserialize_msg(json.loads(message.body)).get("payload", {})
            if message:
                channel.basic_ack(message.delivery_tag)

    @contextmanager
    def _channel(self, purpose: str = "send") -> Iterator[Any]:
        # A channel of its own, as asking for a queue that does not exist closes one.
        with (
            self._driver._get_connection(purpose, retry=0) as pooled,
            pooled._connection_lock,
            closing(pooled.connection.connection.channel()) as channel,
        ):
            yield channel
