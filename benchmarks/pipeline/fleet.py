"""Instances with stock's twelve meters, made from a trace with Bitbrains' six gauges."""

import tempfile
import uuid
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from analytics.history.series import SeriesHistory
from analytics.history.sources import read_history
from analytics.learning.learn import learn
from analytics.learning.presets import load_preset
from analytics.report.sizes import usual_resource
from ceilometer_tiered.batch import Batch, Meter
from ceilometer_tiered.core import Facts, Kind, SeriesKey, TieredError
from ceilometer_tiered.core.calls import CALL_OF_METER
from ceilometer_tiered.core.plan import EffectivePlan
from ceilometer_tiered.core.sampler import Sampler
from ceilometer_tiered.files import load_rule_set

# Each counter's gauge in the trace, and its rise in a second at a level of 1.
COUNTERS = {
    "cpu": ("cpu_util", 1e7),
    **{
        f"disk.device.{way}.{what}": (f"disk.{way}.rate", scale)
        for way in ("read", "write")
        for what, scale in (("bytes", 1024), ("requests", 1 / 16))
    },
    **{
        f"network.{way}.{what}": (f"network.{way}.rate", scale)
        for way in ("incoming", "outgoing")
        for what, scale in (("bytes", 1024), ("packets", 1.25))
    },
}
METERS = (*COUNTERS, "memory.usage", "memory.resident", "power.state")
PROJECT = "7d1c0a9e5b3f4c2e8a6d9f0b1c2e3a4d"
_AGGREGATED = 'format: 1\nprofiles: [{name: all, match: {meter: "*"}, independent: false}]\n'


@dataclass(frozen=True)
class Fleet:
    """`values` has a row for each of `keys`, twelve to an instance, and NaN in gaps."""

    instances: list[str]
    keys: list[SeriesKey]
    step: int
    seconds: np.ndarray
    values: np.ndarray

    @property
    def nanoseconds(self):
        """A real tick has a phase, and comes up to a second late."""
        late = (self.seconds * 2_654_435_761) % 10**6
        return (self.seconds + 7) * 10**9 + late * 1000

    def during(self, start, stop):
        ticks = (start <= self.seconds) & (self.seconds < stop)
        return replace(self, seconds=self.seconds[ticks], values=self.values[:, ticks])

    def ending_in_full_ticks(self, instances, ticks):
        """Cut short, if need be, so that the last few ticks have the usual number of readings."""
        counts = (~np.isnan(self.values[self.rows_of(instances)])).sum(axis=0)
        runs = np.convolve(counts >= np.median(counts), np.ones(ticks, int), "valid")
        return self.during(0, self.seconds[len(runs) - runs[::-1].argmax() + ticks - 2] + 1)

    def rows_of(self, instances):
        return range(len(METERS) * instances.start, len(METERS) * instances.stop)

    def history(self):
        for key, values in zip(self.keys, self.values, strict=True):
            known = ~np.isnan(values)
            if known.any():
                facts = Facts(key, PROJECT, {})
                yield SeriesHistory(facts, kind_of(key), self.seconds[known], values[known])

    def batch(self, host, instances, tick):
        """What the agent of a host with these instances sends."""
        resources, meters = {}, []
        timestamp = str(np.datetime64(int(self.nanoseconds[tick]) // 1000, "us"))
        for offset, name in enumerate(METERS):
            numbers, volumes = [], []
            for number in instances:
                row = number * len(METERS) + offset
                if not np.isnan(value := self.values[row, tick].item()):
                    key = (number, self.keys[row].resource_id, name == "cpu")
                    numbers.append(resources.setdefault(key, len(resources)))
                    volumes.append(int(value) if value.is_integer() else value)
            kind = kind_of(self.keys[offset]).value
            meters.append(Meter(name, kind, "unit", timestamp, self.step, False, numbers, volumes))
        described = [self._resource(*key) for key in resources]
        return Batch(host, "run", tick, max(1, self.step // 5), described, meters)

    def _resource(self, number, resource_id, is_cpu):
        instance = self.instances[number]
        usual = usual_resource(
            Facts(SeriesKey(instance, ""), PROJECT, {"display_name": f"server-{number}"})
        )
        metadata = dict(usual.metadata)
        if is_cpu:
            metadata["cpu_number"] = 2
        elif resource_id.endswith("-vda"):
            metadata["disk_name"] = "vda"
        elif resource_id != instance:
            tap, mac = (
                resource_id[resource_id.index("tap") :],
                bytes.fromhex(instance[-6:]).hex(":"),
            )
            parameters = {
                "interfaceid": str(uuid.uuid5(uuid.NAMESPACE_OID, tap)),
                "bridge": "br-int",
            }
            metadata |= {"name": tap, "vnic_name": tap, "mac": f"fa:16:3e:{mac}", "fref": None}
            metadata["parameters"] = parameters
        return usual._replace(resource_id=resource_id, metadata=metadata)


def kind_of(key):
    return Kind.CUMULATIVE if key.meter in COUNTERS else Kind.GAUGE


def load_fleet(trace, count):
    """The trace's first instances, or all of them if it has fewer."""
    gauges = {each.facts.key: each for each in read_history([trace])}
    names = sorted({key.resource_id for key in gauges})[:count]
    wanted = {source for source, _ in COUNTERS.values()} | {"memory.usage"}
    if lacking := wanted - {key.meter for key in gauges}:
        raise TieredError(f"{trace} lacks {', '.join(sorted(lacking))}", "Give Bitbrains' meters")
    seconds = np.unique(np.concatenate([s.times for k, s in gauges.items() if k[0] in names]))
    step = int(np.median(np.diff(seconds)))
    instances = [str(uuid.uuid5(uuid.NAMESPACE_OID, name)) for name in names]
    keys, values = [], np.full((len(names) * len(METERS), len(seconds)), np.nan)
    for number, (name, instance) in enumerate(zip(names, instances, strict=True)):
        nic = f"instance-{number:08x}-{instance}-tap{instance[-11:]}"
        for meter in METERS:
            source, scale = COUNTERS.get(meter, ("memory.usage", 0))
            if gauge := gauges.get(SeriesKey(name, source)):
                levels = np.cumsum(np.round(gauge.values * scale * step)) if scale else gauge.values
                row = values[len(keys)]
                row[seconds.searchsorted(gauge.times)] = 1 if meter == "power.state" else levels
            resource = {"disk": f"{instance}-vda", "network": nic}.get(
                meter.split(".")[0], instance
            )
            keys.append(SeriesKey(resource, meter))
    return Fleet(instances, keys, step, seconds, values)


def plan_aggregated(fleet):
    """Learned with the defaults, and a profile that asks for aggregated storage of everything."""
    with tempfile.TemporaryDirectory() as folder:
        (profiles := Path(folder, "profiles.yaml")).write_text(_AGGREGATED)
        return learn(list(fleet.history()), load_preset(), load_rule_set(profiles=[profiles]))


def as_sent(fleet, plan):
    """The values that an agent with this plan sends."""
    sampler, values = Sampler(fleet.step), fleet.values.copy()
    sampler.obey(EffectivePlan(replace(plan, expires=None)))
    series = [
        sampler.track(
            Facts(key, PROJECT, {}),
            kind_of(key),
            fleet.step,
            CALL_OF_METER.get(key.meter, key.meter),
        )
        for key in fleet.keys
    ]
    for tick, now in enumerate(fleet.seconds.tolist()):
        sampler.begin(now // fleet.step, now, fast=False)
        values[:, tick] = list(map(sampler.observe, series, values[:, tick].tolist()))
    return replace(fleet, values=values)
