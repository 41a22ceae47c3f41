"""Keeps the agent's Prometheus exporter in step.

The agent clears the exporter by pollster name, so it never clears a wrapped meter. That keeps
skipped series exposed, and leaves it to us to remove those that are gone or relabelled.
"""

from collections.abc import Collection, Hashable, Iterable, Sequence
from contextlib import suppress
from functools import cache
from typing import Any

from ceilometer.publisher.utils import meter_message_from_counter

with suppress(ImportError):
    # Releases that lack it have no option to turn it on either.
    from ceilometer.polling import prom_exporter

_Labelled = tuple[str, tuple[str, ...]]

# The exporter is one for the whole process, and so is this list of the metrics that we look after.
_OUR_METRICS: set[str] = set()


class ExportedSeries:
    """The series of one meter and resource that are in the exporter."""

    __slots__ = ("_sent", "_shown")

    def __init__(self) -> None:
        self._shown: dict[Hashable, _Labelled] = {}
        self._sent: list[tuple[Hashable | None, Any]] | None = None
        _stop_clearing_by_batch()

    def note_sent(self, samples: Iterable[tuple[Hashable | None, Any]]) -> None:
        """The samples of a poll that go to the agent. With no key, the labels are the key."""
        self._sent = list(samples)
        _OUR_METRICS.update(_metric_name(sample.name) for _, sample in self._sent)

    def set_unsent(self, key: Hashable, volume: float) -> None:
        """A reading that is not worth a message is still worth a scrape."""
        if (labelled := self._shown.get(key)) and (metric := _find_metric(labelled[0])):
            with suppress(ValueError):
                metric.labels(*labelled[1]).set(volume)

    def update(self, keys: Collection[Hashable]) -> None:
        """After a poll, remove all but these series and those sent, under their newest labels."""
        if self._sent is None:
            return
        before, sent, self._sent = self._shown, self._sent, None
        self._shown = {key: labelled for key, labelled in before.items() if key in keys}
        for key, sample in sent:
            labels = prom_exporter._gen_labels(meter_message_from_counter(sample, secret=""))
            labelled = (_metric_name(sample.name), tuple(labels["values"]))
            self._shown[key or labelled] = labelled
        for labelled in set(before.values()).difference(self._shown.values()):
            _remove(labelled)

    def clear(self) -> None:
        self.note_sent(())
        self.update(())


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
