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


def discovers_names(conf: Any) -> bool:
    """The option was renamed in Ceilometer 25."""
    names = ("identity_name_discovery", "tenant_name_discovery")
    return next(bool(conf.polling[name]) for name in names if name in conf.polling)
