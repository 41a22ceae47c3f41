"""sg-core, which feeds Prometheus from a tcp:// or udp:// publisher and keeps only last values."""

import socket
from collections.abc import Iterator, Sequence
from urllib.parse import urlsplit

from oslo_utils import netutils

from analytics.rollout._doctor.meters import Meter, names_of
from ceilometer_tiered.config import SinkPublisher, scheme_of
from ceilometer_tiered.core.times import format_duration
from ceilometer_tiered.diagnostics import Finding, Severity, describe

_TCP_PORT = 4952


def may_be_sg_core(publisher: SinkPublisher) -> bool:
    return scheme_of(publisher.sink().inner) in ("tcp", "udp")


def check_sg_core(publisher: SinkPublisher, meters: Sequence[Meter]) -> Iterator[Finding]:
    if sparse := [meter for meter in meters if meter.max_gap and publisher.takes(meter.name)]:
        yield Finding(
            Severity.ERROR,
            f"{publisher} is taken to be sg-core, which cannot take sparse samples: it keeps only "
            "a series' last value and drops it after 200 to 400 s, and these would be silent for "
            f"up to {format_duration(max(meter.max_gap for meter in sparse))}: {names_of(sparse)}",
            "Scrape the agents' Prometheus exporter instead, or mark these meters critical in a "
            "profile, so that every look is sent. If it is not sg-core, give --no-sg-core",
        )


def check_endpoint(publisher: SinkPublisher, timeout: float) -> Iterator[Finding]:
    """The tcp:// publisher loads even if it cannot connect, and then only logs what it drops."""
    url = urlsplit(publisher.sink().inner)
    if url.scheme != "tcp":
        return
    try:
        socket.create_connection(netutils.parse_host_port(url.netloc, _TCP_PORT), timeout).close()
    except (OSError, ValueError) as error:
        yield Finding(
            Severity.ERROR,
            f"the endpoint of {publisher} refuses or does not answer, so its samples are thrown "
            f"away: {describe(error)}",
            "Start what should listen there, or mend the URL",
        )
