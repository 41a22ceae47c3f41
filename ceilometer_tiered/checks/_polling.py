"""Whether the polling agent would poll the wrapped meters."""

from collections.abc import Iterator, Sequence

from oslo_config import cfg
from stevedore import driver

from ceilometer_tiered.config import PollingFile, require_options, stock_pollsters
from ceilometer_tiered.core import TieredError
from ceilometer_tiered.diagnostics import Finding, Severity, describe, finding_of, listing

REINSTALL = "Install ceilometer-tiered again, with the Python that runs Ceilometer"


def require_pollster(conf: cfg.ConfigOpts, namespace: str) -> None:
    require_options(conf)
    for group, name in (("poll", f"tiered.{namespace}"), ("discover", "tiered_tick")):
        try:
            driver.DriverManager(f"ceilometer.{group}.{namespace}", name).driver(conf)
        except Exception as error:
            raise TieredError(
                f"{name} does not load, so the {namespace} agent would poll no wrapped meter: "
                f"{describe(error)}",
                f"{REINSTALL}, or run 'tierctl disable'",
            ) from None


def check_polling(
    conf: cfg.ConfigOpts, polling: PollingFile, namespaces: Sequence[str]
) -> Iterator[Finding]:
    """What would keep one agent, with these namespaces, from polling the wrapped meters."""
    for source in polling.tiered:
        try:
            entries = polling.entries_of(source)
            named = [each for each in namespaces if source.support_meter(f"tiered.{each}")]
            for namespace in named:
                require_pollster(conf, namespace)
            unwrapped = set() if named else stock_pollsters(conf, namespaces)
        except TieredError as error:
            yield finding_of(error)
            continue
        if lost := [name for name in unwrapped if any(e.source.selects(name) for e in entries)]:
            yield Finding(
                Severity.ERROR,
                f"{polling.path}: source {source.name!r} names no tiered pollster of the "
                f"{' and '.join(namespaces)} agent, so nothing polls {listing(lost)}",
                'Set its meters to ["tiered.*"]',
            )
