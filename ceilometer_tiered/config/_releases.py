"""What differs between the supported releases of Ceilometer."""

from typing import Any

from ceilometer.compute import pollsters

# The base of the pollsters that read only what discovery found, for isinstance(). 22 has none.
WITHOUT_A_CALL = getattr(pollsters, "InstanceMetadataPollster", ())


def exports_to_prometheus(conf: Any) -> bool:
    """The exporter came in Ceilometer 24."""
    return bool(getattr(conf.polling, "enable_prometheus_exporter", False))


def sends_notifications(conf: Any) -> bool:
    """Before the exporter, they could not be turned off."""
    return bool(getattr(conf.polling, "enable_notifications", True))


def threads_an_interval(conf: Any) -> int:
    """How many pollsters of one interval run at once, or 0 for all. Before the option, one."""
    return int(getattr(conf.polling, "threads_to_process_pollsters", 1))
