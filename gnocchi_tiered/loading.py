"""Gnocchi's entry points to the add-on, which refuse a Gnocchi whose drivers work otherwise."""

import inspect
from importlib import metadata
from typing import Any

from oslo_config import cfg

from gnocchi_tiered import objects
from gnocchi_tiered.driver import TieredStorage
from gnocchi_tiered.incoming import TieredIncoming

NAME = "tiered"

_SUPPORTED = "4.6 and 4.7"
_HELP = "With driver = tiered, the driver that it wraps: what 'driver' was before."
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


def storage_driver(conf: Any) -> TieredStorage:
    name = wrapped_name(conf._conf, "storage")
    wrapped = _load("storage", name)
    require_interface(wrapped)
    driver = type(f"Tiered{wrapped.__name__}", (TieredStorage, wrapped), {})
    loaded: TieredStorage = driver(conf, objects.BY_DRIVER[name])
    return loaded


def incoming_driver(conf: Any, greedy: bool = True) -> Any:
    options = conf._conf
    if options.storage.driver != NAME:
        raise _refusal("[incoming] driver is tiered, so [storage] driver must be too.")
    wrapped = _load("incoming", wrapped_name(options, "incoming"))
    driver = type(f"Tiered{wrapped.__name__}", (TieredIncoming, wrapped), {})
    return driver(conf, greedy, lambda: storage_driver(options.storage))


def wrapped_name(conf: cfg.ConfigOpts, section: str) -> str:
    """As with `driver`, that of [incoming] is by default that of [storage]."""
    conf.register_opt(cfg.StrOpt("tiered_driver", default="file", help=_HELP), "storage")
    conf.register_opt(cfg.StrOpt("tiered_driver", help=_HELP), "incoming")
    return str(conf[section].tiered_driver or conf.storage.tiered_driver)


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


def _load(section: str, name: str) -> Any:
    if name not in objects.BY_DRIVER:
        choices = ", ".join(objects.BY_DRIVER)
        raise _refusal(f"[{section}] tiered_driver is {name!r}. Give one of {choices}.")
    return metadata.entry_points(group=f"gnocchi.{section}")[name].load()


def _refusal(reason: str) -> SystemExit:
    # Gnocchi would try again for ever after an ordinary exception.
    return SystemExit(f"The tiered driver cannot start: {reason}")
