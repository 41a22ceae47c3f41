"""Synthetic instances that come and go, and agents that drive the real samplers over them."""

import json
import uuid
from dataclasses import dataclass
from typing import Any

import numpy as np

from analytics.compute.arrays import Floats, Mask
from analytics.service import Service
from ceilometer_tiered._agent.recorder import Recorder
from ceilometer_tiered.core import STOCK_KINDS, Facts, Kind, SeriesKey
from ceilometer_tiered.core.plan import AS_STOCK
from ceilometer_tiered.core.sampling import Sampler, SamplerRegistry
from ceilometer_tiered.core.times import DAY, HOUR, format_time
from ceilometer_tiered.delivery import SyncRequest
from ceilometer_tiered.delivery._envelope import read_content

TICK = 300
TICKS_A_DAY = DAY // TICK
# The hours in which each kind of workload is busy, and how common it is.
_WORKLOADS = {(0, 0): 0.4, (9, 17): 0.3, (1, 3): 0.2, (0, 24): 0.1}


@dataclass(eq=False)
class SimulatedSeries:
    facts: Facts
    kind: Kind
    first: int
    values: Floats
    sent: Mask
    sampler: Sampler | None = None
    generation: int = -1

    def stored(self, start: int, end: int) -> tuple[Any, Floats]:
        """The times and values that a restoring publisher has written by now."""
        sent = np.flatnonzero(self.sent)
        first, stop = (-(-time // TICK) - self.first for time in (start, end))
        cells = np.arange(max(first, 0), min(stop, sent.max(initial=-1) + 1))
        if not len(cells) or self.kind is Kind.GAUGE:
            values = self.values[sent[np.searchsorted(sent, cells, "right") - 1]]
        else:
            values = np.interp(cells, sent, self.values[sent])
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
            self.series.append(SimulatedSeries(facts, kind, self.first, values, ticks < now))


def _load(random: np.random.Generator, ticks: Any) -> Floats:
    """From 0 to 1: noisy in its busy hours, and nearly idle with a rare spike outside them."""
    start, end = random.choice(list(_WORKLOADS), p=list(_WORKLOADS.values()))
    hours = ticks * TICK % DAY / HOUR
    is_busy = ((start <= hours) & (hours < end)) | (random.random(len(ticks)) < 0.003)
    busy, idle = random.normal(0.6, 0.1, len(ticks)), random.normal(0.02, 0.001, len(ticks))
    load: Floats = np.where(is_busy, busy, idle).clip(0, 1)
    return load


class Host:
    """A compute agent, without libvirt and the message bus."""

    def __init__(self, name: str, instances: list[Instance], now: int) -> None:
        self.name, self.instances = name, instances
        self.can_look = True
        self.stock = self.sent = 0
        self._since = format_time(now)
        self._registry, self._recorder = SamplerRegistry(TICK), Recorder()
        self._effective_plan = AS_STOCK
        self._lease: dict[str, Any] = {"digest": None, "plan": None, "expires": 0}
        self._record: tuple[str, ...] = ()

    def replace(self, old: Instance, new: Instance) -> None:
        self.instances[self.instances.index(old)] = new
        for series in old.series:
            self._registry.forget(series.facts.key)

    def tick(self, number: int) -> None:
        registry, now = self._registry, number * TICK
        effective_plan = self._effective_plan if now < self._lease["expires"] else AS_STOCK
        registry.set_watching(self.can_look and effective_plan.plan is not None)
        registry.obey(effective_plan)
        tick = registry.begin(number)
        self._recorder.begin(now)
        for series in (each for instance in self.instances for each in instance.series):
            self.stock += 1
            if series.sampler is None or series.generation != registry.generation:
                series.sampler = registry.register(series.facts, series.kind, TICK, True)
                series.generation = registry.generation
            if (cause := series.sampler.due(tick)) is None:
                continue
            self._recorder.mark(series.facts.key)
            cell = number - series.first
            if series.sampler.observe(tick, float(series.values[cell]), now, cause) is not None:
                self.sent += 1
                series.sent[cell] = True
                series.sent[cell - 1] |= (
                    series.sampler.with_previous and series.sampler.config.watched
                )
        # A record is needed only when it closes, which is far more seldom than an agent packs it.
        if (now + TICK) % HOUR == 0:
            self._record = (self._recorder.end(registry.keys),)

    def sync(self, service: Service) -> None:
        """Call the service, and again if it sent something new."""
        watch = {"state": "on" if self.can_look else "failed", "series": self._registry.watched}
        report = {"shadow": False, "since": self._since, "watch": watch}
        report |= {"stock": {"messages": self.stock}, "tiered": {"messages": self.sent}}
        request = SyncRequest(
            self.name,
            digest=self._lease["digest"],
            plan=self._lease["plan"],
            owners=tuple(each.id for each in self.instances),
            drifting=tuple(self._registry.drifting()),
            report=report,
            records=(*self._recorder.unsent, *self._record),
        )
        answer = service.agents.sync(request)
        self._recorder.unsent.clear()
        self._record, self._lease = (), json.loads(answer["lease"])
        if answer["content"]:
            self._effective_plan = read_content(answer["content"])
        if (request.digest, request.plan) != (self._lease["digest"], self._lease["plan"]):
            self.sync(service)
