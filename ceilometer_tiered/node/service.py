"""What the service answers this node over the bus, with the agents' own messaging options."""

from typing import Any

import oslo_messaging
from oslo_config import cfg

from ceilometer_tiered.core import TieredError
from ceilometer_tiered.delivery.bus import service_client
from ceilometer_tiered.diagnostics import describe
from ceilometer_tiered.node.publishers import within


def call_service(conf: cfg.ConfigOpts, timeout: float, method: str, **arguments: object) -> Any:
    """None from a service that is older than the call."""

    def call() -> Any:
        client = service_client(conf, timeout)
        try:
            return client.call({}, method, **arguments)
        except oslo_messaging.RemoteError as error:
            if error.exc_type not in ("NoSuchMethod", "UnsupportedVersion"):
                raise
        finally:
            client.transport.cleanup()

    try:
        return within(timeout, call)
    except Exception as error:
        raise TieredError(
            f"the service does not answer over the bus, so this node gets no plan: "
            f"{describe(error)}",
            "See that its worker runs, and has this bus, topic and [oslo_messaging_rabbit], which "
            "it takes from the file in its ceilometer_config_files",
        ) from None
