"""Poll records as learning reads them."""

import random

import pytest

from analytics.service._learning.reader import _joined
from ceilometer_tiered.core import SeriesKey
from ceilometer_tiered.core.restore import PollRecord
from ceilometer_tiered.delivery import pack_record, unpack_records

KEYS = [SeriesKey(resource, meter) for resource in "abc" for meter in ("cpu", "vcpus")]


def random_records(seed):
    """Most say what the one before did, some with another number of ticks, and some overlap it."""
    choose, time, polled = random.Random(seed), 10_000, {}
    for _ in range(60):
        if choose.random() < 0.3:
            keys = list(polled) if choose.random() < 0.6 else choose.sample(KEYS, 3)
            polled = {key: choose.getrandbits(4) for key in keys}
        time -= choose.choice([0, 0, 0, 0, 2])
        times = range(time, time + choose.choice([4, 4, 4, 3]))
        yield PollRecord(tuple(map(float, times)), polled)
        time = times.stop


def ticks(records, resources):
    return sorted(
        (key, time, bits >> tick & 1)
        for record in records
        for key, bits in record.polled.items()
        for tick, time in enumerate(record.times)
        if key.resource_id in resources
    )


@pytest.mark.parametrize("seed", range(20))
def test_joined_records_say_what_each_of_them_did(seed):
    records = list(random_records(seed))
    stored = list(map(pack_record, records))
    stored.insert(30, "damaged")

    joined = list(_joined(unpack_records(stored, {"a", "b"})))

    assert ticks(joined, "abc") == ticks(records, "ab") != []
    assert len(joined) < len(records) / 2
