"""One thread's series under the plan: which to read, and what to send of each reading."""

import threading
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from oslo_log import log

from ceilometer_tiered.agent.readings import Readings
from ceilometer_tiered.agent.ticks import Tick
from ceilometer_tiered.batch import Resource
from ceilometer_tiered.core import Facts, Kind, SeriesKey, flatten_metadata, owner_of
from ceilometer_tiered.core.plan import AS_STOCK, EffectivePlan
from ceilometer_tiered.core.sampler import Cause, Sampler, Series, Spikes, TrialTally

LOG = log.getLogger(__name__)

# An owner, and the libvirt group or the pollster that reads some of its series.
Call = tuple[str, str]


@dataclass(slots=True)
class _Followed:
    """A series, with its last reading and the tick at which that was taken or repeated."""

    series: Series
    call: Call
    resource: Resource
    unit: Any
    volume: Any
    seen: int


class Tiers:
    """A fault in here costs no reading: the thread then does without the plan until it changes."""

    def __init__(self, tick: int, skip_polls: bool, intervals: dict[str, list[int]]) -> None:
        self._seconds, self.skip_polls = tick, skip_polls
        # A meter that is polled at two intervals has two readings at once, so it stays as it is.
        self._repeated = {meter: min(each) for meter, each in intervals.items() if len(each) > 1}
        self._lock = threading.RLock()
        self._tick = Tick(0, tick, 0, AS_STOCK)
        self._distrusted: EffectivePlan | None = None
        self._causes: dict[Call, Cause] = {}
        self._reads: dict[Call, Cause] = {}
        # How many of stock's readings were not taken.
        self.skipped = 0
        self._start_afresh()

    def begin(self, tick: Tick) -> None:
        with self._failing_open():
            last, self._tick, self._causes = self._tick, tick, {}
            self._sampler.obey(AS_STOCK if tick.plan is self._distrusted else tick.plan)
            for key, each in list(self._followed.items()):
                if (tick.number - each.seen) * self._seconds > each.series.interval:
                    # The last default interval did not bring it.
                    del self._followed[key]
                    self._sampler.forget(key)
                elif tick.sparse != last.sparse:
                    known = each.series
                    self._track(key, each.resource, known.kind, known.interval, each.call[1])
            self._sampler.begin(tick.number, tick.now, tick.fast)

    def due(self) -> dict[Call, Cause]:
        """Those not yet given at this tick. Ask again after observing, which can wake others."""
        with self._failing_open():
            due = self._sampler.due()
            self._causes |= due
            return due
        return {}

    def skippable(self) -> set[Call]:
        """What need not be read at this tick, although stock would. Ask after `due`."""
        with self._lock:
            followed = self._followed.values() if self.skip_polls else ()
            # The sampler knows no default interval that a late tick has put off.
            at = self._tick.number * self._seconds
            on_time = {each.call for each in followed if not at % each.series.interval}
            return on_time - self._causes.keys()

    def followed(self) -> set[Call]:
        with self._lock:
            return {each.call for each in self._followed.values()}

    def count(self) -> int:
        return len(self._followed)

    def owners(self) -> dict[str, str | None]:
        """With their names, if they have any."""
        with self._lock:
            followed = list(self._followed.values())
        return {each.call[0]: each.resource.metadata.get("display_name") for each in followed}

    def observe(self, readings: Readings) -> None:
        """Under aggregated storage, this changes their volumes."""
        ids = [each.resource_id for each in readings.resources]
        if self._repeated.get(readings.name, readings.interval) != readings.interval:
            return
        if not all(type(each) is str for each in ids) or len(set(ids)) < len(ids):
            return
        with self._failing_open():
            pairs = zip(readings.resources, readings.volumes, strict=True)
            volumes = [self._observe(readings, *each) for each in pairs]
            if readings.name not in self._repeated:
                readings.volumes = volumes

    def repeat(
        self, calls: Collection[Call], intervals: Collection[int], at: str
    ) -> list[Readings]:
        """The last values of these skipped calls' gauges. Their counters have no reading."""
        found: dict[tuple[str, Any], Readings] = {}
        with self._lock:
            for (_, meter), each in self._followed.items() if calls else ():
                series = each.series
                if each.call in calls and series.interval in intervals:
                    each.seen = self._tick.number
                    self.skipped += 1
                    if series.kind is Kind.GAUGE:
                        new = Readings(meter, "gauge", each.unit, at, series.interval, each.call[1])
                        new.repeated = True
                        readings = found.setdefault((meter, each.unit), new)
                        readings.resources.append(each.resource)
                        readings.volumes.append(each.volume)
        return list(found.values())

    def take_reads(self) -> dict[Call, Cause]:
        """The calls that were made since this was last asked, and why."""
        with self._lock:
            reads, self._reads = self._reads, {}
        return reads

    def scores(self) -> tuple[Spikes, TrialTally]:
        with self._lock:
            return self._sampler.spikes, self._sampler.shadow

    def _observe(self, readings: Readings, resource: Resource, volume: Any) -> Any:
        key = SeriesKey(resource.resource_id, readings.name)
        each = self._followed.get(key)
        if each is None or (each.resource is not resource and each.resource != resource):
            series = self._track(
                key, resource, Kind(readings.type), readings.interval, readings.call
            )
            call = owner_of(key.resource_id), readings.call
            each = self._followed[key] = _Followed(series, call, resource, readings.unit, None, 0)
        each.seen, each.volume = self._tick.number, self._sampler.observe(each.series, volume)
        self._reads[each.call] = self._causes.get(each.call, Cause.DEFAULT)
        return each.volume

    def _track(
        self, key: SeriesKey, resource: Resource, kind: Kind, interval: int, call: str
    ) -> Series:
        facts = Facts(key, resource.project_id, flatten_metadata(resource.metadata))
        may_skip = key.meter not in self._repeated and (
            kind is Kind.GAUGE or key.meter in self._tick.sparse
        )
        return self._sampler.track(facts, kind, interval, call, may_skip)

    def _start_afresh(self) -> None:
        self._sampler = Sampler(self._seconds, self.skip_polls)
        self._followed: dict[SeriesKey, _Followed] = {}

    @contextmanager
    def _failing_open(self) -> Iterator[None]:
        with self._lock:
            try:
                yield
            except Exception:
                if self._distrusted is not self._tick.plan:
                    LOG.exception("Tiered polling failed. Doing without the plan until it changes.")
                self._distrusted = self._tick.plan
                self._start_afresh()
