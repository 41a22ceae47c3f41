"""Synthetic instances that come and go, and agents that drive the real samplers over them."""

import json
import uuid
from collections import Counter, defaultdict
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from analytics.common.arrays import Floats, Mask
from analytics.service.service import Service
from analytics.store.database import read_state
from ceilometer_tiered.core import STOCK_KINDS, Facts, Kind, SeriesKey
from ceilometer_tiered.core.calls import CALL_OF_METER
from ceilometer_tiered.core.plan import AS_STOCK
from ceilometer_tiered.core.sampler import Cause, Sampler, Series
from ceilometer_tiered.core.times import DAY, HOUR
from ceilometer_tiered.delivery.envelope import public_key_of, read_content
from ceilometer_tiered.delivery.poll_records import Recorder
from ceilometer_tiered.delivery.states import (
    BatchReceipt,
    Counts,
    Feature,
    PipelineState,
    PollerState,
    SyncRequest,
)

# Longer than on a real cloud, so that months take minutes.
TICK, INTERVAL = 300, 1800
TICKS_A_DAY = DAY // TICK
TICKS_AN_INTERVAL = INTERVAL // TICK
# The hours in which each kind of workload is busy, and how common it is.
_WORKLOADS = {(0, 0): 0.4, (9, 17): 0.3, (1, 3): 0.2, (0, 24): 0.1}


@dataclass(eq=False)
class SimulatedSeries:
    facts: Facts
    kind: Kind
    first: int
    values: Floats
    read: Mask
    tracked: Series | None = None

    @property
    def call(self) -> str:
        return CALL_OF_METER.get(self.facts.key.meter, self.facts.key.meter)

    def stored(self, start: int, end: int, granularity: int) -> tuple[Any, Floats]:
        """What Gnocchi answers by now. Between readings a gauge holds, and a counter is a line."""
        read = np.flatnonzero(self.read)
        first, stop = (-(-time // TICK) - self.first for time in (start, end))
        cells = np.arange(max(first, read.min(initial=0)), min(stop, read.max(initial=-1) + 1))
        cells = cells[(self.first + cells) * TICK % granularity == 0]
        if not len(cells) or self.kind is Kind.GAUGE:
            values = self.values[read[np.maximum(np.searchsorted(read, cells, "right") - 1, 0)]]
        else:
            values = np.interp(cells, read, self.values[read])
        return (self.first + cells) * TICK, values


class Instance:
    """It lives 14 to 30 days, and half of all instances change their workload once."""

    def __init__(self, random: np.random.Generator, now: int, has_aged: bool = False) -> None:
        length = int(random.uniform(14, 30) * TICKS_A_DAY)
        age = int(random.uniform(0, length)) if has_aged else 0
        self.id = str(uuid.UUID(bytes=random.bytes(16)))
        self.first, self.end = now - age, now - age + length
        ticks = np.arange(self.first, self.end)
        load = _load(random, ticks)
        if random.random() < 0.5:
            shift = random.integers(length)
            load[shift:] = _load(random, ticks)[shift:]
        size, noise = random.choice([1, 2, 4, 8]), random.lognormal(0, 0.2, (2, length))
        levels = {
            "cpu": load * size * 1e9,
            "memory.usage": (300 + 400 * load) * size,
            "disk.device.write.bytes": load * noise[0] * 1e6,
            "network.incoming.bytes": load * noise[1] * 1e5,
            "vcpus": np.full(length, float(size)),
            "disk.device.capacity": np.full(length, 2e10),
        }
        self.series = []
        for meter, level in levels.items():
            kind = STOCK_KINDS.get(meter, Kind.GAUGE)
            values = np.round(level if kind is Kind.GAUGE else np.cumsum(level * TICK))
            facts = Facts(SeriesKey(self.id, meter), "project")
            # What came before the simulation was stored by stock.
            read = (ticks < now) & (ticks % TICKS_AN_INTERVAL == 0)
            self.series.append(SimulatedSeries(facts, kind, self.first, values, read))


def _load(random: np.random.Generator, ticks: Any) -> Floats:
    """From 0 to 1: noisy in its busy hours, and nearly idle with a rare spike outside them."""
    start, end = random.choice(list(_WORKLOADS), p=list(_WORKLOADS.values()))
    hours = ticks * TICK % DAY / HOUR
    is_busy = ((start <= hours) & (hours < end)) | (random.random(len(ticks)) < 0.003)
    busy, idle = random.normal(0.6, 0.1, len(ticks)), random.normal(0.02, 0.001, len(ticks))
    load: Floats = np.where(is_busy, busy, idle).clip(0, 1)
    return load


class Host:
    """A compute agent and its notification agent, without libvirt and the message bus."""

    def __init__(self, name: str, instances: list[Instance], skips_polls: bool) -> None:
        self.name, self.instances, self.skips_polls = name, instances, skips_polls
        self.watch_works = True
        self.counts: Counter[str] = Counter()
        self.ticks_of_series = 0
        self._sampler, self._recorder = Sampler(TICK, skips_polls), Recorder()
        self._calls = {each.facts.key.meter: each.call for each in instances[0].series}
        self._effective_plan = AS_STOCK
        self._lease: dict[str, Any] = {"digest": None, "plan": None, "expires": 0}
        self._received = 0

    def replace(self, old: Instance, new: Instance) -> None:
        self.instances[self.instances.index(old)] = new
        for series in old.series:
            self._sampler.forget(series.facts.key)

    def tick(self, number: int) -> None:
        sampler, now = self._sampler, number * TICK
        sampler.obey(self._effective_plan if now < self._lease["expires"] else AS_STOCK)
        by_call = defaultdict(list)
        for instance in self.instances:
            for each in instance.series:
                each.tracked = each.tracked or sampler.track(
                    each.facts, each.kind, INTERVAL, each.call
                )
                by_call[instance.id, each.call].append(each)
        sampler.begin(number, now, fast=True)
        is_default = not number % TICKS_AN_INTERVAL
        due = dict.fromkeys(by_call, Cause.DEFAULT) if is_default and not self.skips_polls else {}
        reads: dict[tuple[str, str], Cause] = {}
        while due := {k: cause for k, cause in (due | sampler.due()).items() if k not in reads}:
            reads |= due
            for each in (series for call in due for series in by_call[call]):
                assert each.tracked
                sampler.observe(each.tracked, float(each.values[number - each.first]))
                each.read[number - each.first] = True
        self._recorder.add(now, reads, self._calls)
        taken, total = (sum(len(by_call[call]) for call in each) for each in (reads, by_call))
        self.ticks_of_series += total
        if is_default:
            self.counts.update(ticks=1, batches=1, readings=taken, skipped=total - taken)
        else:
            self.counts.update(ticks=1, fast_readings=taken)

    def sync(self, service: Service) -> None:
        """Call the service, and again if it sent something new."""
        numbers, self._received = (
            range(self._received, self.counts["batches"]),
            self.counts["batches"],
        )
        receipts = [BatchReceipt(self.name, number, readings=1) for number in numbers]
        service.notification_agents.report(PipelineState("controller", "1", 0, HOUR), receipts)
        with service.context.database.reading() as connection:
            key = public_key_of(read_state(connection).signing_key)
        state = PollerState(
            *(self.name, "1", self.name, 0, TICK, Counts(**self.counts)),
            intervals=dict.fromkeys(self._calls, INTERVAL),
            keys=(key,),
            watch=Feature() if self.watch_works else Feature("failed", "libvirt timed out"),
            skips_polls=self.skips_polls,
        )
        request = SyncRequest(
            self.name,
            digest=self._lease["digest"],
            plan=self._lease["plan"],
            owners=tuple(each.id for each in self.instances),
            records=(*self._recorder.closed, *self._recorder.open()),
            state=asdict(state),
        )
        answer = service.agents.sync(request)
        self._recorder.closed.clear()
        self._lease = json.loads(answer["lease"])
        if answer["content"]:
            self._effective_plan = read_content(answer["content"])
        if (request.digest, request.plan) != (self._lease["digest"], self._lease["plan"]):
            self.sync(service)
