"""The bytes that one round of polling puts on the bus, as stock's samples and as batches."""

import hashlib
import json
from collections import defaultdict
from dataclasses import dataclass
from itertools import chain

from ceilometer.publisher.utils import meter_message_from_counter

from analytics.history.series import History
from analytics.learning import by_owner
from ceilometer_tiered.batch import MOST_READINGS, Batch, Meter, Resource, encode
from ceilometer_tiered.core import Facts, owner_of
from ceilometer_tiered.core.times import as_timestamp

INSTANCES_A_HOST = 25
_MOST_HOSTS = 8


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
    return Batch("compute-1", _id("run"), 0, 60, list(map(_resource, facts.values())), meters)


def _resource(facts: Facts) -> Resource:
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
