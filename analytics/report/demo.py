"""A synthetic fleet with the workloads that real clouds have, under Ceilometer's meter names."""

import uuid
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from scipy.signal import lfilter

from analytics.common.arrays import Floats, Ints, Mask
from analytics.history.files.columns import METADATA
from analytics.history.series import History, SeriesHistory
from ceilometer_tiered.core import Facts, Kind, SeriesKey
from ceilometer_tiered.core.times import DAY, HOUR, WEEK, parse_time
from ceilometer_tiered.files import replacing

START = parse_time("2024-01-01T00:00:00Z")  # a Monday
STEP = 300


@dataclass(frozen=True)
class _Workload:
    """A kind of instance. `busy` takes the hour of the day and the days since START."""

    name: str
    instances: int
    busy: Callable[[Floats, Ints], Mask]
    first_day: int = 0


_WORKLOADS = (
    _Workload("idle", 44, lambda hour, day: hour < 0),
    _Workload("office", 12, lambda hour, day: (hour >= 8) & (hour < 18) & (day % 7 < 5)),
    _Workload("backup", 12, lambda hour, day: (hour >= 1) & (hour < 3)),
    _Workload("report", 6, lambda hour, day: (hour >= 4) & (hour < 9) & (day % 7 == 6)),
    _Workload("web", 3, lambda hour, day: hour >= 0),
    _Workload("experiment", 1, lambda hour, day: (day >= 7) & (day < 14)),
    _Workload("launched", 1, lambda hour, day: day >= 26),
    _Workload("new", 1, lambda hour, day: (hour >= 9) & (hour < 12), first_day=18),
    # For one minute of each hour, between two of stock's polls.
    _Workload("cron", 12, lambda hour, day: np.rint(hour * 60) % 60 == 17),
)
_INCIDENTS_A_WEEK = 1
_REBOOTS_A_WEEK = 0.1


def generate_fleet(weeks: int, seed: int = 0, share: float = 1, step: int = STEP) -> History:
    """The synthetic fleet. `share` scales the number of instances of each workload."""
    random = np.random.default_rng(seed)
    elapsed = np.arange(0, weeks * WEEK, step)
    history: History = []
    for workload in _WORKLOADS:
        project = random.bytes(16).hex()
        times = elapsed[elapsed >= workload.first_day * DAY]
        for number in range(max(1, round(workload.instances * share)) if len(times) else 0):
            load = _load(workload.busy(times % DAY / HOUR, times // DAY), step, random)
            name = f"{workload.name}-{number + 1}"
            history += _instance(name, project, START + times, load, step, random)
    return sorted(history, key=lambda series: series.key)


def _load(busy: Mask, step: int, random: np.random.Generator) -> Floats:
    """From 0 to 1: an idle hum, restless work while busy, and incidents that nothing foretells."""
    busy = busy.copy()
    for start in _moments(len(busy) * step, step, _INCIDENTS_A_WEEK, random):
        busy[start : start + 1 + int(random.exponential(8))] = True
    restless = lfilter([1], [1, -0.5], random.normal(0, 0.14, len(busy)))
    hum = random.uniform(0.01, 0.05) * random.lognormal(0, 0.1, len(busy))
    return np.asarray(np.clip(hum + busy * (random.uniform(0.35, 0.65) + restless), 0, 1))


def _instance(
    name: str, project: str, times: Ints, load: Floats, step: int, random: np.random.Generator
) -> Iterator[SeriesHistory]:
    identity = str(uuid.UUID(bytes=random.bytes(16), version=4))
    nic = f"instance-{identity[:8]}-{identity}-tap0"
    booted = np.zeros(len(load), np.int64)
    reboots = _moments(len(load) * step, step, _REBOOTS_A_WEEK, random)
    booted[reboots] = reboots
    booted = np.maximum.accumulate(booted)

    def series(resource: str, meter: str, kind: Kind, values: Floats) -> SeriesHistory:
        facts = Facts(SeriesKey(resource, meter), project, {"display_name": name})
        return SeriesHistory(facts, kind, times, np.round(values))

    def counter(resource: str, meter: str, peak_rate: float) -> SeriesHistory:
        total = np.cumsum(load * random.lognormal(0, 0.1, len(load)) * peak_rate * step)
        return series(resource, meter, Kind.CUMULATIVE, total - total[booted])

    yield counter(identity, "cpu", 2e9)
    yield counter(f"{identity}-vda", "disk.device.write.bytes", random.lognormal(15, 0.6))
    yield counter(nic, "network.outgoing.bytes", random.lognormal(14, 0.6))
    settled = lfilter([0.2], [1, -0.8], load)
    yield series(identity, "memory.usage", Kind.GAUGE, random.uniform(500, 2500) + 2500 * settled)


def _moments(seconds: int, step: int, a_week: float, random: np.random.Generator) -> Ints:
    return random.integers(seconds // step, size=random.poisson(a_week * seconds / WEEK))


def write_parquet(history: History, path: Path) -> None:
    """Write history in the plain form."""
    series_of_row = np.repeat(np.arange(len(history)), [len(series.times) for series in history])

    def repeated(labels: list[str | None]) -> pa.Array:
        return pa.array(labels, pa.string()).dictionary_encode().take(series_of_row)

    times = np.concatenate([series.times for series in history])
    columns = {
        "timestamp": pa.array(times, pa.timestamp("s", "UTC")),
        "resource_id": repeated([series.key.resource_id for series in history]),
        "meter": repeated([series.key.meter for series in history]),
        "value": np.concatenate([series.values for series in history]),
        "type": repeated([str(series.kind) for series in history]),
        "project_id": repeated([series.facts.project_id for series in history]),
    }
    for name in sorted({name for series in history for name in series.facts.metadata}):
        columns[METADATA + name] = repeated([series.facts.metadata.get(name) for series in history])
    with replacing(path) as scratch:
        pq.write_table(pa.table(columns), scratch)
