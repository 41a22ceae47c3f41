"""Whether the service answers this node over the bus, with the agents' own messaging options."""

from collections.abc import Iterator

import oslo_messaging
from oslo_config import cfg

from ceilometer_tiered.checks import within
from ceilometer_tiered.delivery import rpc_transport, service_target
from ceilometer_tiered.diagnostics import Finding, Severity, describe


def check_service(conf: cfg.ConfigOpts, timeout: float) -> Iterator[Finding]:
    try:
        within(timeout, lambda: _ping(conf, timeout))
    except Exception as error:
        yield Finding(
            Severity.ERROR,
            f"the service does not answer over the bus, so this node gets no plan: "
            f"{describe(error)}",
            "See that its worker runs, and has this bus, topic and [oslo_messaging_rabbit], which "
            "it takes from the file in its ceilometer_config_files",
        )


def _ping(conf: cfg.ConfigOpts, timeout: float) -> None:
    transport = rpc_transport(conf, conf.tiered.transport_url)
    target = service_target(conf.tiered.topic)
    try:
        oslo_messaging.get_rpc_client(transport, target, timeout=timeout, retry=0).call({}, "ping")
    except oslo_messaging.RemoteError as error:
        # A service that is older than this call has still answered.
        if error.exc_type not in ("NoSuchMethod", "UnsupportedVersion"):
            raise
    finally:
        transport.cleanup()
