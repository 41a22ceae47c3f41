"""Gnocchi's entry points to the add-on, which refuse a Gnocchi whose drivers work otherwise."""

import inspect
from importlib import metadata
from typing import Any

from oslo_config import cfg

from gnocchi_tiered._storage.driver import FillingDriver

_SUPPORTED = "4.6 and 4.7"
_OPTION = cfg.StrOpt(
    "tiered_driver",
    default="file",
    help="With driver = tiered, the driver that stores the data: what 'driver' was before.",
)
# The methods that the add-on calls or replaces, and how their parameters begin.
_INTERFACE = {
    "get_aggregated_measures": "metrics_and_aggregations from_timestamp to_timestamp resample",
    "add_measures_to_metrics": "metrics_and_measures ...",
    "_list_split_keys": "metrics_and_aggregations version",
    "_get_splits": "metrics_aggregations_keys version",
    "_store_metric_splits": "metrics_keys_aggregations_data_offset version",
    "_delete_metric_splits": "metrics_keys_aggregations version",
    "_get_or_create_unaggregated_timeseries": "metrics version",
    "_store_unaggregated_timeseries": "metrics_and_data version",
}
_STORAGE_VERSION = 3


def storage_driver(conf: Any) -> Any:
    wrapped = _wrapped("gnocchi.storage", conf)
    require_interface(wrapped)
    return type(f"Tiered{wrapped.__name__}", (FillingDriver, wrapped), {})(conf)


def incoming_driver(conf: Any, *arguments: Any) -> Any:
    """The wrapped driver's own, since [incoming] driver is by default that of [storage]."""
    return _wrapped("gnocchi.incoming", conf)(conf, *arguments)


def require_interface(driver: type) -> None:
    for name, expected in _INTERFACE.items():
        method = getattr(driver, name, None)
        parameters = dict(inspect.signature(method).parameters) if method else {}
        found = " ".join(list(parameters)[1:])
        fits = found.startswith(expected[:-4]) if expected.endswith("...") else found == expected
        version = parameters["version"].default if "version" in parameters else _STORAGE_VERSION
        if not fits or version != _STORAGE_VERSION:
            raise _refusal(
                f"{driver.__name__}.{name} is not as in Gnocchi {_SUPPORTED}. Upgrade the add-on, "
                "or go back to the Gnocchi that you had."
            )


def _wrapped(group: str, conf: Any) -> Any:
    conf._conf.register_opt(_OPTION, "storage")
    name = conf._conf.storage.tiered_driver
    drivers = {each.name: each for each in metadata.entry_points(group=group)}
    drivers.pop("tiered", None)
    if name not in drivers:
        raise _refusal(
            f"[storage] tiered_driver is {name!r}. Give one of {', '.join(sorted(drivers))}."
        )
    return drivers[name].load()


def _refusal(reason: str) -> SystemExit:
    # Gnocchi would try again for ever after an ordinary exception.
    return SystemExit(f"The tiered storage driver cannot start: {reason}")
