"""Keeps the agent's Prometheus exporter in step.

The agent clears the exporter by pollster name, so it never clears a wrapped meter. That keeps
skipped series exposed, and leaves it to us to remove those that are gone or relabelled.
"""

from collections.abc import Collection, Hashable
from contextlib import suppress
from typing import Any

from ceilometer.polling import prom_exporter
from ceilometer.publisher.utils import meter_message_from_counter

_Labelled = tuple[str, tuple[str, ...]]


class Exposure:
    """What one probe has put in the exporter."""

    __slots__ = ("_shown",)

    def __init__(self) -> None:
        self._shown: dict[Hashable, _Labelled] = {}

    def show(self, key: Hashable | None, sample: Any) -> Hashable:
        """Note a sample that the agent has taken. With no key, its labels are its key."""
        labels = prom_exporter._gen_labels(meter_message_from_counter(sample, secret=""))
        labelled = (f"ceilometer_{sample.name.replace('.', '_')}", tuple(labels["values"]))
        key = key or labelled
        if self._shown.get(key, labelled) != labelled:
            _remove(self._shown[key])
        self._shown[key] = labelled
        return key

    def keep_only(self, keys: Collection[Hashable]) -> None:
        gone = [self._shown.pop(key) for key in list(self._shown) if key not in keys]
        for labelled in set(gone).difference(self._shown.values()):
            _remove(labelled)


def _remove(labelled: _Labelled) -> None:
    name, values = labelled
    metric = prom_exporter.CEILOMETER_REGISTRY._names_to_collectors.get(name)
    if metric is not None:
        # It is not there if the exporter refused the sample.
        with suppress(KeyError, ValueError):
            metric.remove(*values)
