"""Addresses on oslo.messaging. An agent calls `sync`, and the service casts `changed` to all."""

import oslo_messaging

DEFAULT_TOPIC = "ceilometer-tiered"
_EXCHANGE = "ceilometer"
_VERSION = "1.0"


def service_target(topic: str, server: str | None = None) -> oslo_messaging.Target:
    return oslo_messaging.Target(_EXCHANGE, topic, version=_VERSION, server=server)


def agents_target(topic: str, server: str | None = None) -> oslo_messaging.Target:
    return oslo_messaging.Target(_EXCHANGE, f"{topic}.agents", version=_VERSION, server=server)


USAGE_TOPIC = "ceilometer-tiered-usage"
