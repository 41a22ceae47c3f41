"""A batch as the publisher posts it, and its way into the logs. docs/gnocchi.md has the format."""

import hashlib
import logging
import uuid
from collections import defaultdict
from typing import Any

import numpy as np
import voluptuous as v
from gnocchi import indexer, utils

from gnocchi_tiered import frames
from gnocchi_tiered import index as queries
from gnocchi_tiered.driver import TieredStorage
from gnocchi_tiered.frames import Frame
from gnocchi_tiered.series import nanoseconds

LOG = logging.getLogger("gnocchi.tiered")

MOST_BYTES = 8 << 20
MOST_READINGS = 50_000

_TYPES = {"gauge": frames.GAUGE, "delta": frames.DELTA, "cumulative": frames.CUMULATIVE}


def _list_of(*types: type) -> Any:
    """voluptuous would take longer over the items than storing them does."""

    def check(items: Any) -> Any:
        if not isinstance(items, list) or not set(map(type, items)) <= set(types):
            raise v.Invalid(f"expected a list of {types[0].__name__}")
        return items

    return v.All(check, v.Length(max=MOST_READINGS))


def _timestamp(text: str) -> int:
    try:
        time = utils.to_timestamp(text)
        # NumPy wraps a year past 2262 round, and makes a larger number NaT.
        if np.isnat(time) or (text[4:5] == "-" and abs(int(text[:4]) - _year(time)) > 1):
            raise ValueError("it is out of range")
    except (ValueError, OverflowError) as error:
        raise v.Invalid(f"unexpected timestamp: {error}") from None
    return nanoseconds(time)


def _year(time: Any) -> int:
    return 1970 + int(time.astype("M8[Y]").astype(int))


def _consistent(batch: dict[str, Any]) -> dict[str, Any]:
    if sum(len(meter["values"]) for meter in batch["meters"]) > MOST_READINGS:
        raise v.Invalid(f"expected {MOST_READINGS} readings at most")
    for meter in batch["meters"]:
        numbers = meter["resources"]
        if len(numbers) != len(meter["values"]):
            raise v.Invalid(f"expected a value for each resource of {meter['name']}")
        if numbers and not 0 <= min(numbers) <= max(numbers) < len(batch["resources"]):
            raise v.Invalid(f"{meter['name']} has a resource that the batch lacks")
        try:
            meter["values"] = list(map(float, meter["values"]))
        except OverflowError:
            raise v.Invalid(f"a value of {meter['name']} is too large") from None
    return batch


_NAME = v.All(str, v.Length(max=1024))
_SECONDS = v.All(int, v.Range(min=1, max=2**31))
_METER = {
    "name": _NAME,
    "type": v.In(list(_TYPES)),
    "interval": _SECONDS,
    "timestamp": v.All(_NAME, _timestamp),
    "resources": _list_of(int),
    "values": _list_of(float, int),
}
_BATCH = {
    "host": _NAME,
    "run": _NAME,
    "number": v.All(int, v.Range(min=0, max=2**62)),
    "tick": _SECONDS,
    "fast": bool,
    "resources": _list_of(str),
    "meters": v.All(v.Length(max=MOST_READINGS), [_METER]),
}
SCHEMA = v.All(v.Schema(_BATCH, required=True), _consistent)


def store(driver: TieredStorage, index: Any, creator: str, batch: dict[str, Any]) -> dict[str, Any]:
    """Log the readings of the metrics that exist, and say which do not."""
    names = batch["resources"]
    ids = [_resource_id(name, creator) for name in names]
    resources, metrics = queries.look_up(index, [each for each in ids if each])
    metrics_of = [metrics[each] if each else {} for each in ids]
    unknown = []
    columns: dict[tuple[int, int], dict[bytes, float]] = defaultdict(dict)
    newest: dict[int, int] = {}
    for meter in sorted(batch["meters"], key=lambda meter: meter["timestamp"]):
        name, kind = meter["name"], bytes([_TYPES[meter["type"]]])
        column = columns[meter["timestamp"], meter["interval"]]
        for number, value in zip(meter["resources"], meter["values"], strict=True):
            if metric_id := metrics_of[number].get(name):
                key = metric_id.bytes + kind
                # Of two measures with one time in one request, stock keeps the lower.
                column[key] = min(value, column.get(key, value))
                newest[number] = meter["timestamp"]
            else:
                unknown.append((names[number], name))

    run = hashlib.blake2s(batch["run"].encode(errors="replace"), digest_size=8).digest()
    source = (int.from_bytes(run, "little"), batch["number"], batch["tick"])
    readings = [
        Frame(time, *source, interval, list(column), list(column.values()))
        for (time, interval), column in columns.items()
    ]

    def create(new: list[uuid.UUID]) -> list[Any]:
        found = queries.metrics(index, new)
        driver._get_or_create_unaggregated_timeseries(found)
        return found

    driver.logs.append(batch["host"], readings, batch["fast"], create)
    if queries.TRACKS_ACTIVITY and not batch["fast"] and newest:
        measured = {key[:-1] for column in columns.values() for key in column}
        alive = [(resources[each], at) for n, at in newest.items() if (each := ids[n]) in resources]
        _note_activity(index, measured, alive)
    revisions = {
        name: resources[each].revision_start.isoformat()
        for name, each in zip(names, ids, strict=True)
        if each in resources
    }
    return {"unknown": unknown, "revisions": revisions}


def _resource_id(name: str, creator: str) -> uuid.UUID | None:
    try:
        resource_id: uuid.UUID = utils.ResourceUUID(name, creator)
    except ValueError:
        # Stock's calls will say why.
        return None
    return resource_id


def _note_activity(index: Any, measured: set[bytes], resources: list[tuple[Any, int]]) -> None:
    """What metricd does for each measure. The readings are safe, and the next batch tries again."""
    try:
        queries.note_activity(index, [uuid.UUID(bytes=each) for each in sorted(measured)])
        for resource, time in resources:
            if resource.ended_at and resource.ended_at.timestamp() <= time / 1e9:
                index.update_resource(resource.type, resource.id, ended_at=None)
    except indexer.NoSuchResource:
        LOG.debug("A resource was deleted while its readings were stored.")
    except Exception:
        LOG.exception("The index could not be told of a batch's readings.")
