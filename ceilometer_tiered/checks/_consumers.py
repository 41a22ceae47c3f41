"""How many processes take samples from a notification agent's queue."""

from contextlib import closing
from typing import Any

from ceilometer import messaging


def count_consumers(conf: Any) -> int | None:
    """The most on any of its queues of samples, or None if the bus is not RabbitMQ.

    An agent that lacks the plugin cannot report, so only this shows that there is one.
    """
    counts = []
    for url in conf.notification.messaging_urls or [None]:
        driver = messaging.get_transport(conf, url)._driver
        if type(driver).__name__ == "RabbitDriver":
            topics = conf.oslo_messaging_notifications.topics
            counts += [_consumers_of(driver, f"{topic}.sample") for topic in topics]
    return max(counts, default=None)


def _consumers_of(driver: Any, queue: str) -> int:
    import amqp

    # A listener's connection is its own, so an error on it spoils no pool.
    with closing(driver._get_connection("listen", retry=0)) as connection:
        try:
            return int(connection.channel.queue_declare(queue, passive=True).consumer_count)
        except amqp.NotFound:
            return 0
