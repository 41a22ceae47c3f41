"""The bytes that samples take on the bus and at rest, found by writing them as stock does."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

import lz4.block
import numpy as np
from ceilometer.publisher.utils import meter_message_from_counter

from analytics.common.arrays import Floats, Ints
from analytics.history.series import History
from analytics.learning.sample import by_owner
from analytics.learning.track import Track
from ceilometer_tiered.batch import MOST_READINGS, Batch, Meter, Resource, encode
from ceilometer_tiered.core import Facts, owner_of
from ceilometer_tiered.core.times import as_timestamp

INSTANCES_A_HOST = 25
_MOST_HOSTS = 8

# Gnocchi keeps an aggregate in splits of this many steps, each compressed on its own.
_STEPS_A_SPLIT = 3600
# A letter that names the format.
_HEADER = 1


@dataclass(frozen=True)
class BusBytes:
    samples: int
    stock: int
    batches: int


def bus_bytes(history: History) -> BusBytes:
    """Each series' newest value, encoded by stock's code and by the agent's."""
    owners = by_owner(history)[: INSTANCES_A_HOST * _MOST_HOSTS]
    samples = stock = batches = 0
    hosts = max(len(owners) // INSTANCES_A_HOST, 1)
    for number in range(hosts):
        host = list(chain(*owners[number::hosts]))
        batch = _batch(host[: MOST_READINGS // 10])
        samples += batch.readings()
        stock += len(json.dumps([meter_message_from_counter(s, "key") for s in batch.samples()]))
        batches += len(json.dumps(encode(batch, "key")))
    return BusBytes(samples, stock, batches)


def _batch(history: History) -> Batch:
    facts = {series.key.resource_id: series.facts for series in history}
    numbers = {resource: number for number, resource in enumerate(facts)}
    columns = defaultdict(list)
    for series in history:
        columns[series.key.meter, str(series.kind)].append(series)
    now = as_timestamp(max(int(series.times[-1]) for series in history))
    meters = [
        Meter(
            *(name, kind, "", now, 300, False),
            resources=[numbers[series.key.resource_id] for series in column],
            volumes=[float(series.values[-1]) for series in column],
        )
        for (name, kind), column in columns.items()
    ]
    return Batch("compute-1", _id("run"), 0, 60, list(map(usual_resource, facts.values())), meters)


def usual_resource(facts: Facts) -> Resource:
    """History lacks most of what a sample says, so each instance gets what Nova's usually have."""
    resource = facts.key.resource_id
    owner = owner_of(resource)
    sizes = {"vcpus": 2, "ram": 4096, "disk": 40, "ephemeral": 0, "swap": 0}
    image = _id(f"{owner} image")
    metadata = {
        "display_name": facts.metadata.get("display_name", owner[:12])[:255],
        "name": f"instance-{_id(owner)[:8]}",
        "instance_id": owner,
        "instance_type": "m1.medium",
        "host": _id(f"{owner} host", 56),
        "instance_host": "compute-1",
        "flavor": {"id": "3", "name": "m1.medium", **sizes},
        "status": "active",
        "state": "running",
        "task_state": "",
        "image": {"id": image},
        "image_ref": image,
        "image_ref_url": None,
        "architecture": "x86_64",
        "os_type": "hvm",
        "vcpus": 2,
        "memory_mb": 4096,
        "disk_gb": 40,
        "ephemeral_gb": 0,
        "root_gb": 40,
    }
    project = facts.project_id or _id(f"{owner} project")
    return Resource(resource, _id(f"{project} user"), project, None, None, "openstack", metadata)


def _id(name: str, length: int = 32) -> str:
    return hashlib.sha256(name.encode(errors="replace")).hexdigest()[:length]


@dataclass(frozen=True)
class StoredBytes:
    """The size of the replayed part of every series' `mean`."""

    points: int
    stock: int
    aggregated: int


def stored_bytes(tracks: Sequence[Track]) -> StoredBytes:
    """The tracks have every sample read, under aggregated storage."""
    points = stock = aggregated = 0
    for track in tracks:
        series = track.series
        cells = track.start + np.flatnonzero(~np.isnan(series.values[track.start :]))
        values = track.sent() if track.is_aggregated else series.values
        points += len(cells)
        stock += size_in_gnocchi(series.first + cells, series.values[cells])
        aggregated += size_in_gnocchi(series.first + cells, values[cells])
    return StoredBytes(points, stock, aggregated)


def size_in_gnocchi(ticks: Ints, values: Floats) -> int:
    """Each split is its points' distances in steps as 16 bits, and then their values as 64."""
    size = 0
    edges = np.flatnonzero(np.diff(ticks // _STEPS_A_SPLIT)) + 1
    for at, part in zip(np.split(ticks, edges), np.split(values, edges), strict=True):
        if len(at):
            distances = np.diff(at % _STEPS_A_SPLIT, prepend=0).astype("<u2")
            payload = distances.tobytes() + part.astype("<f8").tobytes()
            size += _HEADER + len(lz4.block.compress(payload))
    return size
