"""Asking Gnocchi's API whether the worker that answers has the add-on."""

from typing import Any

from ceilometer_tiered.core.times import as_timestamp
from gnocchi_tiered import PROBE_TIME

# Workers cannot be listed. One in four without the add-on escapes this many once in 10,000 times.
PROBES = 32


def probe(gnocchi: Any, metric_path: str, aggregation: str, stop: float = 2) -> float | None:
    """The add-on's answer about a metric, or None from a stock worker. Nothing is written."""
    points = gnocchi.api.get(
        f"{metric_path}/measures",
        params={"start": PROBE_TIME, "stop": as_timestamp(stop), "aggregation": aggregation},
        # A connection that stayed open would lead to the same worker every time.
        headers={"Connection": "close"},
    ).json()
    return next((float(value) for at, _, value in points if at[:19] == PROBE_TIME[:19]), None)
