"""What the service answers this node over the bus, with the agents' own messaging options."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import oslo_messaging
from oslo_config import cfg

from analytics.rollout._doctor.meters import Meter
from ceilometer_tiered.checks import within
from ceilometer_tiered.core import Kind, TieredError
from ceilometer_tiered.core.policy import matches_any
from ceilometer_tiered.delivery import service_client
from ceilometer_tiered.diagnostics import describe


@dataclass(frozen=True)
class ServiceView:
    """The meters under the active plan and its candidate, and the globs of the charged ones."""

    meters: Sequence[Meter] = ()
    charged: tuple[str, ...] = ()

    def onto(self, meters: Sequence[Meter], with_plans: bool) -> list[Meter]:
        """This node's meters, with what the service knows of each."""
        planned = {each.name: each for each in self.meters if with_plans}
        merged = [
            replace(planned[m.name], interval=m.interval or planned[m.name].interval, tick=m.tick)
            if m.name in planned
            else m
            for m in meters
        ]
        return [replace(m, charged=m.charged or matches_any(m.name, self.charged)) for m in merged]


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


def ask_service(conf: cfg.ConfigOpts, timeout: float) -> ServiceView:
    if (answer := call_service(conf, timeout, "meters")) is None:
        return ServiceView()
    known = Meter.__dataclass_fields__.keys() - {"kind"}
    meters = [
        Meter(kind=Kind(each["kind"]), **{name: each[name] for name in known})
        for each in answer["meters"]
    ]
    return ServiceView(meters, tuple(answer["charged"]))
