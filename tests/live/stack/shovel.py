"""Moving messages between queues, so that a test can choose when a running agent gets them."""

import amqp

from tests.live.stack.ports import LOOPBACK


def shovel(rabbitmq, source, target):
    """Move every message that waits, and return how many there were."""
    with amqp.Connection(f"{LOOPBACK}:{rabbitmq.port}", confirm_publish=True) as connection:
        channel = connection.channel()
        messages = list(iter(lambda: channel.basic_get(source, no_ack=True), None))
        for message in messages:
            channel.basic_publish(message, routing_key=target)
    return len(messages)
