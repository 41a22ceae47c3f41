"""Whether the Gnocchi add-on is in place, for a publisher that counts on it."""

from collections.abc import Iterator, Sequence
from typing import Any

from oslo_config import cfg

from analytics.rollout._doctor.meters import Meter, names_of
from ceilometer_tiered.checks import PROBES, connect_to_gnocchi, probe, within
from ceilometer_tiered.config import SinkPublisher
from ceilometer_tiered.core import TieredError
from ceilometer_tiered.core.restore import HEARTBEAT_METER
from ceilometer_tiered.diagnostics import Finding, Severity, describe
from gnocchi_tiered import HEARTBEAT_METRIC, METRICD_IS_STOCK

_INSTALL = "Install the add-on on each of Gnocchi's hosts and restart it, as docs/gnocchi.md shows"
_FROM_STOCK = f"{{}} of {PROBES} answers came from a Gnocchi API worker without the add-on"


def heartbeat_resources(gnocchi: Any, limit: int | None = None) -> list[dict[str, Any]]:
    named = {"like": {"original_resource_id": f"{HEARTBEAT_METRIC}%"}}
    found = gnocchi.resource.search(query=named, limit=limit, sorts=["id:asc"])
    # Anyone may give a resource such a name.
    account = f"{gnocchi.api.get_user_id()}:{gnocchi.api.get_project_id()}"
    return [resource for resource in found if resource["creator"] == account]


def require_add_on(conf: cfg.ConfigOpts, timeout: float) -> None:
    """Raise unless every API worker that answers has the add-on."""
    try:
        stock = within(timeout, lambda: stock_answers(connect_to_gnocchi(conf, timeout)))
    except TieredError:
        raise
    except Exception as error:
        raise TieredError(
            f"Gnocchi cannot be asked whether it has the add-on: {describe(error)}",
            "Run this where [service_credentials] can reach Gnocchi",
        ) from None
    if stock:
        raise TieredError(_FROM_STOCK.format(stock), _INSTALL)


def add_on_faults(gnocchi: Any, now: float) -> list[Finding]:
    """The API workers and metricd workers that run without it."""
    if stock := stock_answers(gnocchi):
        return [Finding(Severity.ERROR, _FROM_STOCK.format(stock), _INSTALL)]
    return [each for each in _check_agents(gnocchi, now) if each.severity is Severity.ERROR]


def stock_answers(gnocchi: Any) -> int:
    """0 also if Gnocchi has no metric yet to ask about. The publisher asks for itself."""
    return sum(
        probe(gnocchi, f"v1/metric/{metric['id']}", method) is None
        for metric in gnocchi.metric.list(limit=1)
        for method in metric["archive_policy"]["aggregation_methods"][:1] * PROBES
    )


def check_add_on(
    conf: cfg.ConfigOpts,
    publishers: Sequence[SinkPublisher],
    meters: Sequence[Meter],
    now: float,
    timeout: float,
) -> Iterator[Finding]:
    for publisher in publishers:
        if not publisher.takes(HEARTBEAT_METER):
            what = f"{publisher} has fill=true but is sent no heartbeats, so it restores"
            yield Finding(Severity.ERROR, what, f"Add {HEARTBEAT_METER} to its source's meters")
    taken = [m for m in meters if m.max_gap and any(p.takes(m.name) for p in publishers)]
    for reason in sorted({meter.why_not_filled for meter in taken} - {""}):
        names = names_of(meter for meter in taken if meter.why_not_filled == reason)
        yield Finding(
            Severity.NOTE,
            f"these meters are restored and not filled, since {reason}: {names}",
            "Keep the back window that restoring needs",
        )
    try:
        require_add_on(conf, timeout)
        yield from within(timeout, lambda: _check_agents(connect_to_gnocchi(conf, timeout), now))
    except TieredError as error:
        yield Finding(Severity.ERROR, f"fill=true has no effect: {error.cause}", error.remedy)
    except Exception as error:
        what = f"the heartbeats in Gnocchi cannot be read: {describe(error)}"
        yield Finding(Severity.WARNING, what, "Check Gnocchi's log")


def _check_agents(gnocchi: Any, now: float) -> list[Finding]:
    ticks = [
        probe(gnocchi, f"v1/metric/{metric}", "mean", now)
        for resource in heartbeat_resources(gnocchi, PROBES)
        for name, metric in resource["metrics"].items()
        if name.startswith(HEARTBEAT_METRIC)
    ]
    if METRICD_IS_STOCK in ticks:
        what = "a gnocchi-metricd without the add-on took a heartbeat within the last hour"
        return [Finding(Severity.ERROR, what, _INSTALL)]
    if not any(ticks):
        what = "Gnocchi has no heartbeat yet, so every series is still restored"
        return [Finding(Severity.NOTE, what, "Set [tiered] heartbeat = true on the compute nodes")]
    return []
