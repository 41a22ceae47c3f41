"""Keeps the agent's Prometheus exporter in step.

The agent clears the exporter by pollster name, so it never clears a wrapped meter. That keeps
skipped series exposed, and leaves it to us to remove those that are gone or relabelled.
"""

from collections.abc import Collection, Hashable, Sequence
from contextlib import suppress
from functools import cache
from typing import Any

from ceilometer.polling import prom_exporter
from ceilometer.publisher.utils import meter_message_from_counter

_Labelled = tuple[str, tuple[str, ...]]

# The exporter is one for the whole process, and so is this list of the metrics that we look after.
_OUR_METRICS: set[str] = set()


class ExportedSeries:
    """The series of one meter and resource that are in the exporter."""

    __slots__ = ("_shown",)

    def __init__(self) -> None:
        self._shown: dict[Hashable, _Labelled] = {}
        _stop_clearing_by_batch()

    def show(self, key: Hashable | None, sample: Any) -> Hashable:
        """Note a sample that the agent has taken. With no key, its labels are its key."""
        labels = prom_exporter._gen_labels(meter_message_from_counter(sample, secret=""))
        labelled = (_metric_name(sample.name), tuple(labels["values"]))
        _OUR_METRICS.add(labelled[0])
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
    metric = _find_metric(name)
    if metric is not None:
        # It is not there if the exporter refused the sample.
        with suppress(KeyError, ValueError):
            metric.remove(*values)


def _find_metric(name: str) -> Any:
    return prom_exporter.CEILOMETER_REGISTRY._names_to_collectors.get(name)


def _metric_name(meter: str) -> str:
    return f"ceilometer_{meter.replace('.', '_')}"


@cache
def _stop_clearing_by_batch() -> None:
    """Ceilometer 25 clears the metric of each batch's first sample, skipped series and all."""
    if hasattr(prom_exporter, "purge_stale_metrics"):
        return
    clear_and_collect = prom_exporter.collect_metrics

    def collect(messages: Sequence[dict[str, Any]]) -> None:
        # A batch comes from one pollster, so it is all ours or all another's.
        if not any(_metric_name(each["counter_name"]) in _OUR_METRICS for each in messages):
            clear_and_collect(messages)
            return
        for message in messages:
            if metric := _find_metric(_metric_name(message["counter_name"])):
                values = prom_exporter._gen_labels(message)["values"]
                metric.labels(*values).set(message["counter_volume"])
            else:
                clear_and_collect([message])

    prom_exporter.collect_metrics = collect
