"""What differs between the supported releases of Ceilometer."""

from typing import Any


def exports_to_prometheus(conf: Any) -> bool:
    """The exporter came in Ceilometer 24."""
    return bool(getattr(conf.polling, "enable_prometheus_exporter", False))


def sends_notifications(conf: Any) -> bool:
    """Before the exporter, they could not be turned off."""
    return bool(getattr(conf.polling, "enable_notifications", True))
