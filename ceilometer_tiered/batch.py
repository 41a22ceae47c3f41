"""All of one agent's readings at one tick, and their form on the bus. docs/agent.md has the format.

A batch stands alone, so any worker can take any batch, in any order, twice or never.
"""

import base64
import hashlib
import json
import uuid
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from ceilometer.publisher.utils import compute_signature
from ceilometer.sample import TYPES, Sample

from ceilometer_tiered.core import TieredError, owner_of

EVENT_TYPE = "tiered.batch"
# Even if it did not compress at all, a batch of this size would be under RabbitMQ 4's 16 MiB.
MOST_BYTES = 8 << 20
MOST_READINGS = 50_000

_FORMAT = 1
_LONGEST_NAME = 1024


class BatchTooLarge(TieredError):
    def __init__(self) -> None:
        super().__init__(
            f"a batch has over {MOST_BYTES >> 20} MiB or {MOST_READINGS:,} readings",
            "Check what sent it",
        )


class Resource(NamedTuple):
    """What a sample says of its resource. A resource has one for each metadata that it is given."""

    resource_id: Any
    user_id: Any
    project_id: Any
    user_name: Any
    project_name: Any
    source: str
    metadata: dict[str, Any]


class Meter(NamedTuple):
    """One pollster's readings: `volumes[i]` is of the batch's resource number `resources[i]`.

    Stock would not have had those that are `fast`, which were read between default intervals.
    """

    name: str
    type: str
    unit: Any
    timestamp: str
    interval: int
    fast: bool
    resources: list[int]
    volumes: list[Any]


class BatchSample(Sample):  # type: ignore[misc]
    """The batch is in a slot, so that publishers, which write a sample's __dict__, leave it out."""

    __slots__ = ("batch",)
    batch: "Batch"


@dataclass(frozen=True)
class Batch:
    """`run` is new at each start of an agent, and `number` counts that run's batches from 0."""

    host: str
    run: str
    number: int
    tick: int
    resources: list[Resource]
    meters: list[Meter]

    def readings(self, fast: bool = False) -> int:
        return sum(len(meter.volumes) for meter in self.meters if meter.fast == fast)

    def samples(self, fast: bool = False) -> list[BatchSample]:
        return [each for meter, samples in self.by_meter(fast) for each in samples]

    def by_meter(self, fast: bool = False) -> Iterator[tuple[Meter, list[BatchSample]]]:
        """Stock's samples. Their ids follow from the batch, so a duplicate has the same ones."""
        digest = hashlib.blake2s(f"{self.run}/{self.number}".encode(), digest_size=16).digest()
        prefix, count = str(uuid.UUID(bytes=digest, version=4))[:-6], 0
        for meter in self.meters:
            first, count = count, count + len(meter.volumes)
            if meter.fast == fast:
                readings = enumerate(zip(meter.resources, meter.volumes, strict=True), first)
                yield (
                    meter,
                    [self._sample(meter, *each, f"{prefix}{n:06x}") for n, each in readings],
                )

    def only(self, fast: bool) -> "Batch":
        return self.of([meter for meter in self.meters if meter.fast == fast])

    def halves(self) -> tuple["Batch", "Batch"]:
        """By resource, so that a resource's readings stay together."""
        middle = len(self.resources) // 2
        first, second = (
            self.of([_within(meter, numbers) for meter in self.meters])
            for numbers in (range(middle), range(middle, len(self.resources)))
        )
        return first, second

    def of(self, meters: list[Meter]) -> "Batch":
        """With just these meters' resources, and those of one instance side by side.

        They repeat its metadata, which zlib finds only within the last 32 KiB.
        """
        used = sorted({number for meter in meters for number in meter.resources})
        used.sort(key=lambda number: owner_of(str(self.resources[number].resource_id)))
        renumbered = {old: new for new, old in enumerate(used)}
        return replace(
            self,
            resources=[self.resources[number] for number in used],
            meters=[
                meter._replace(resources=[renumbered[number] for number in meter.resources])
                for meter in meters
                if meter.volumes
            ],
        )

    def _sample(self, meter: Meter, number: int, volume: Any, sample_id: str) -> BatchSample:
        resource = self.resources[number]
        sample = BatchSample(
            meter.name,
            meter.type,
            meter.unit,
            volume,
            resource.user_id,
            resource.project_id,
            resource.resource_id,
            meter.timestamp,
            resource.metadata,
            resource.source,
            sample_id,
            user_name=resource.user_name,
            project_name=resource.project_name,
        )
        sample.batch = self
        return sample


def _within(meter: Meter, numbers: range) -> Meter:
    kept = [pair for pair in zip(meter.resources, meter.volumes, strict=True) if pair[0] in numbers]
    return meter._replace(resources=[n for n, _ in kept], volumes=[volume for _, volume in kept])


def encode(batch: Batch, secret: str) -> dict[str, object]:
    batch = batch.of(batch.meters)
    body = json.dumps([batch.resources, batch.meters], separators=(",", ":")).encode()
    _require_within_limits(len(body), batch.meters)
    payload: dict[str, object] = {
        "format": _FORMAT,
        "host": batch.host,
        "run": batch.run,
        "number": batch.number,
        "tick": batch.tick,
        "data": base64.b64encode(zlib.compress(body)).decode(),
    }
    return payload | {"message_signature": compute_signature(payload, secret)}


def decode(payload: Any) -> Batch:
    """The signature is not checked. Nor is a polled sample's, so nodes' secrets may differ."""
    try:
        if payload["format"] != _FORMAT:
            raise TieredError(
                f"a batch has format {payload['format']!r:.20}",
                "Upgrade the plugin on the notification agents",
            )
        unpacking = zlib.decompressobj()
        body = unpacking.decompress(
            base64.b64decode(payload["data"], validate=True), MOST_BYTES + 1
        )
        _require_within_limits(len(body), [])
        if not unpacking.eof:
            raise ValueError("it is cut short")
        resources, meters = json.loads(body)
        host, run, number, tick = (payload[key] for key in ("host", "run", "number", "tick"))
        listed = [Resource(*each) for each in resources], [Meter(*each) for each in meters]
        batch = Batch(host, run, number, tick, *listed)
        _require_within_limits(len(body), batch.meters)
        _require_sound(batch)
    except (LookupError, RecursionError, TypeError, ValueError, zlib.error) as error:
        raise TieredError(f"a batch is damaged: {error!r:.200}", "Check what sent it") from None
    return batch


def _require_within_limits(size: int, meters: list[Meter]) -> None:
    if size > MOST_BYTES or sum(len(meter.volumes) for meter in meters) > MOST_READINGS:
        raise BatchTooLarge


def _require_sound(batch: Batch) -> None:
    def are(kind: type, *values: object) -> bool:
        return all(type(value) is kind for value in values)

    if not (
        are(str, batch.host, batch.run)
        and len(batch.host + batch.run) <= _LONGEST_NAME
        and (batch.host + batch.run).isprintable()
        and are(int, batch.number, batch.tick)
        and batch.number >= 0
        and batch.tick > 0
        and are(dict, *(resource.metadata for resource in batch.resources))
    ):
        raise ValueError("its host, run, number, tick or metadata is of the wrong type")
    known = range(len(batch.resources))
    for meter in batch.meters:
        if not (
            are(str, meter.name, meter.timestamp)
            and meter.type in TYPES
            and are(bool, meter.fast)
            and are(list, meter.resources, meter.volumes)
            and are(int, meter.interval, *meter.resources)
            and meter.interval > 0
            and len(meter.resources) == len(meter.volumes)
            and all(number in known for number in meter.resources)
        ):
            raise ValueError(f"its meter {meter.name!r:.80} is malformed")
