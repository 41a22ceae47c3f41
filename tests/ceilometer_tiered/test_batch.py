import base64
import json
import uuid
import zlib
from collections import Counter

import pytest
from ceilometer.publisher.utils import verify_signature
from hypothesis import given
from hypothesis import strategies as st

from ceilometer_tiered import batch as batches
from ceilometer_tiered.batch import Batch, Meter, Resource, decode, encode
from ceilometer_tiered.core import TieredError

NOON = "2024-01-01T12:00:07.000123"
WEB = Resource("vm-1", "user", "project", None, "shop", "openstack", {"display_name": "wéb"})
DB = Resource("vm-2", "user", "project", None, "shop", "openstack", {"flavor": {"vcpus": 2}})
CPU = Meter("cpu", "cumulative", "ns", NOON, 300, False, [0, 1], [2**63 + 1, 7])
MEMORY = Meter("memory.usage", "gauge", "MiB", NOON, 300, True, [1], [0.1 + 0.2])
BATCH = Batch("node-1", "run", 4, 60, [WEB, DB], [CPU, MEMORY])


def over_the_bus(batch):
    return json.loads(json.dumps(encode(batch, "secret")))


def with_body(body):
    return over_the_bus(BATCH) | {"data": base64.b64encode(zlib.compress(body)).decode()}


def readings(batch):
    samples = batch.samples() + batch.samples(fast=True)
    return Counter((each.name, each.resource_id, repr(each.volume)) for each in samples)


def test_a_batch_gives_stocks_samples():
    first, second = decode(over_the_bus(BATCH)).samples()

    assert first.as_dict() == {
        "name": "cpu",
        "type": "cumulative",
        "unit": "ns",
        "volume": 2**63 + 1,
        "user_id": "user",
        "user_name": None,
        "project_id": "project",
        "project_name": "shop",
        "resource_id": "vm-1",
        "timestamp": NOON,
        "resource_metadata": {"display_name": "wéb"},
        "source": "openstack",
        "id": str(uuid.UUID(first.id)),
        "monotonic_time": None,
    }
    assert (second.resource_id, second.volume, second.batch) == ("vm-2", 7, BATCH)
    assert [each.volume for each in BATCH.samples(fast=True)] == [0.1 + 0.2]


def test_ids_are_the_same_in_a_duplicate_and_in_no_other_batch():
    def ids(**changes):
        batch = decode(over_the_bus(BATCH) | changes)
        return {each.id for each in batch.samples() + batch.samples(fast=True)}

    assert ids() == ids()
    assert len(ids() | ids(number=5) | ids(run="another")) == 9


def test_it_is_signed_as_a_sample_is():
    payload = over_the_bus(BATCH)

    assert verify_signature(payload, "secret")
    assert not verify_signature(payload, "another")
    assert not verify_signature(payload | {"data": with_body(b"[[],[]]")["data"]}, "secret")


@given(st.lists(st.lists(st.tuples(st.integers(0, 4), st.floats() | st.integers() | st.none()))))
def test_no_reading_changes_on_the_bus_or_in_a_split(columns):
    meters = [
        CPU._replace(
            name=f"m{number}",
            fast=number % 2 == 1,
            resources=[resource for resource, _ in column],
            volumes=[volume for _, volume in column],
        )
        for number, column in enumerate(columns)
    ]
    batch = Batch("h", "r", 0, 1, [WEB._replace(resource_id=f"r{n}") for n in range(5)], meters)

    first, second = (decode(over_the_bus(half)) for half in batch.halves())

    assert readings(first) + readings(second) == readings(batch)
    assert readings(batch.only(fast=True)) + readings(batch.only(fast=False)) == readings(batch)
    assert batch.only(fast=False).readings(fast=True) == 0


def damaged(meter):
    return with_body(json.dumps([[WEB, DB], [meter]]).encode())


@pytest.mark.parametrize(
    "payload",
    [
        None,
        [],
        {},
        over_the_bus(BATCH) | {"data": "not base64!"},
        over_the_bus(BATCH) | {"data": over_the_bus(BATCH)["data"][:-8]},
        over_the_bus(BATCH) | {"data": over_the_bus(BATCH)["data"].replace("A", "B")},
        over_the_bus(BATCH) | {"host": 5},
        over_the_bus(BATCH) | {"run": "a\nb"},
        over_the_bus(BATCH) | {"number": -1},
        over_the_bus(BATCH) | {"tick": 0},
        with_body(b"\xff"),
        with_body(b"[" * 100_000),
        with_body(b'[[["too few"]],[]]'),
        damaged(CPU._replace(resources=[0, 2])),
        damaged(CPU._replace(resources=[0, -1])),
        damaged(CPU._replace(resources=[0, 1.0])),
        damaged(CPU._replace(volumes=[1])),
        damaged(CPU._replace(volumes="12")),
        damaged(CPU._replace(type="counter")),
        damaged(CPU._replace(name=None)),
        damaged(CPU._replace(interval=0)),
    ],
)
def test_a_damaged_batch_is_refused(payload):
    with pytest.raises(TieredError, match="damaged"):
        decode(payload)


def test_a_newer_format_names_its_remedy():
    with pytest.raises(TieredError, match=r"format 2\. Upgrade"):
        decode(over_the_bus(BATCH) | {"format": 2})


def test_a_batch_is_taken_up_to_each_limit_and_refused_past_it():
    def padded(size):
        return with_body(b"[[],[]]".ljust(size))

    def of_readings(count):
        return damaged(CPU._replace(resources=[0] * count, volumes=[0] * count))

    assert decode(padded(batches.MOST_BYTES)).meters == []
    assert decode(of_readings(batches.MOST_READINGS)).readings() == batches.MOST_READINGS
    for payload in (padded(batches.MOST_BYTES + 1), of_readings(batches.MOST_READINGS + 1)):
        with pytest.raises(batches.BatchTooLarge):
            decode(payload)


def test_an_instances_metadata_is_paid_for_once_however_large_its_host():
    def size(*devices):
        resources = [
            WEB._replace(
                resource_id=f"{each}{device}", metadata={"key": each.hex * 3, "x": "x" * 500}
            )
            for device in devices
            for each in (uuid.uuid5(uuid.NAMESPACE_OID, str(number)) for number in range(200))
        ]
        meter = CPU._replace(resources=list(range(len(resources))), volumes=[0] * len(resources))
        return len(encode(Batch("node-1", "run", 0, 60, resources, [meter]), "secret")["data"])

    assert size("", "-vda", "-vdb") < 2 * size("")
