"""A stand-in for RabbitMQ's queues. tests/live uses the real one."""

import contextlib
import json
from collections import defaultdict, deque
from types import SimpleNamespace

from oslo_serialization import jsonutils


class Queues:
    def __init__(self):
        self.waiting = defaultdict(deque)
        self.consumers = defaultdict(list)
        self.is_down = False
        # Each message's topic and size.
        self.carried = []

    def send(self, target, context, message, *_, **__):
        text, topic = jsonutils.dumps(message), target.topic.removesuffix(".sample")
        self.carried.append((topic, len(text)))
        self.waiting[topic].append(json.loads(text))

    def listener(self, transport, targets, endpoints, **_):
        """In the place of oslo.messaging's."""

        def each_topic(change):
            for target in targets:
                change(self.consumers[target.topic], endpoints[0].sample)

        return SimpleNamespace(
            start=lambda **_: each_topic(list.append),
            stop=lambda: each_topic(list.remove),
            wait=lambda: None,
        )

    def deliver(self):
        for topic, messages in list(self.waiting.items()):
            while messages and self.consumers[topic]:
                self.consumers[topic][0]([messages.popleft()])

    def count(self, topic):
        if self.is_down:
            raise ConnectionError("the broker is down")
        return len(self.consumers[topic]), len(self.waiting[topic])

    @contextlib.contextmanager
    def taking(self, topic):
        messages = self.waiting[topic]
        yield messages.popleft()["payload"] if messages else None
