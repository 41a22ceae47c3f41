"""Poll records, from an agent's recorder to the history that learning reads."""

import base64
import json
import random
import tracemalloc
import zlib

import numpy as np
import pytest

from analytics.history.series import SeriesHistory
from analytics.service.learning.reader import Polls
from analytics.service.results import Paging
from ceilometer_tiered.core import Facts, Kind, SeriesKey
from ceilometer_tiered.delivery.bus import pack
from ceilometer_tiered.delivery.poll_records import LARGEST_RECORD, Recorder, unpack_record
from tests.support.service.site import NOON

VM = "0a1b2c3d-0000-4000-8000-00000000002a"
CPU, DISK = SeriesKey(VM, "cpu"), SeriesKey(f"{VM}-vda", "disk.device.read.bytes")
CALLS = {"cpu": "cpu", "disk.device.read.bytes": "disks"}


def recorded(reads_by_time):
    recorder = Recorder()
    for time, reads in reads_by_time.items():
        recorder.add(time, reads, CALLS)
    return [*recorder.closed, *recorder.open()]


def kept(key, packed, times, interval=None, values=None, held=False):
    polls = Polls()
    polls.add(map(unpack_record, packed), {VM, key.resource_id})
    values = np.array(times if values is None else values, float)
    series = SeriesHistory(Facts(key), Kind.GAUGE, np.array(times), values, held=held)
    return polls.mask(series, interval).times.tolist()


@pytest.mark.parametrize("seed", range(5))
def test_just_the_ticks_that_were_read_are_kept_and_stocks_before_and_after(seed):
    draw, ticks = random.Random(seed), range(3000, 18_000, 60)
    read = {c: [t for t in ticks if t % 300 == 0 or draw.random() < 0.2] for c in CALLS.values()}
    reads = {t + 7.5: {(VM, call): "risk" for call in read if t in read[call]} for t in ticks}

    for key in (CPU, DISK):
        found = kept(key, recorded(reads), range(0, 21_000, 60), interval=300)
        assert found == [*range(0, 3000, 300), *read[CALLS[key.meter]], *range(18_000, 21_000, 300)]


def test_a_record_of_the_release_before_masks_its_restored_points():
    times = [float(time) for time in range(600, 2100, 300)]
    packed = pack({"times": times, "polled": {DISK.resource_id: {"11": [DISK.meter], "0": ["x"]}}})
    assert kept(DISK, [packed], range(0, 2700, 300)) == [0, 300, 600, 1800, 2100, 2400]


def test_a_reading_that_prometheus_scraped_a_step_late_is_found_there():
    reads = {
        time + 59: {(VM, "cpu"): "floor"} if time == 180 else {} for time in range(60, 420, 60)
    }
    values = [1, 1, 1, 2, 2, 2]
    assert kept(CPU, recorded(reads), range(60, 420, 60), values=values, held=True) == [240]


def test_a_record_says_why_and_is_replaced_as_it_grows(site):
    reads = {NOON - 120: {(VM, "cpu"): "default interval"}, NOON - 60: {}}
    site.told(records=recorded(reads))
    site.told(records=(*recorded(reads | {NOON: {(VM, "cpu"): "burst"}}), "damaged"))

    [[record]] = map(list, site.service.agents.records.by_agent(0))

    assert record.causes_of(CPU) == {NOON - 120: "default interval", NOON: "burst"}
    assert record.letters(DISK) is None


def test_an_agent_with_very_many_owners_stays_within_the_limit(site):
    reads = {(f"volume-{number:030}", "cpu"): "floor" for number in range(50_000)}
    site.told(records=recorded({NOON: reads}))
    [records] = map(list, site.service.agents.records.by_agent(0))
    assert (len(records), sum(len(each.reads) for each in records)) == (3, 50_000)


@pytest.mark.parametrize("times", [(4_102_444_800.0,), (1.0, float(NOON))])
def test_a_record_with_a_wrong_date_is_refused(site, times):
    site.told(records=(pack({"times": times}),))
    assert list(site.service.agents.records.by_agent(0)) == []
    assert "a clock is wrong" in site.service.agents.page(Paging()).items[0]["problem"]


def filled(template, part, size=LARGEST_RECORD):
    """A record of this size, in which the part is repeated, each time with another number."""
    count = (size - len(template)) // (len(part % 10**6) + 1)
    text = template.replace("PARTS", ",".join(part % number for number in range(count)))
    return base64.b64encode(zlib.compress(text.encode())).decode()


ALL_TICKS = json.dumps(list(range(NOON - 10_000, NOON)))
COSTLIEST = {
    "past the size": ('{"times": [1], "other": [PARTS]}', "%d", 8 * LARGEST_RECORD),
    "many ticks": ('{"times": [PARTS]}', "%d"),
    "empty mappings": (f'{{"times": [{NOON}], "other": [PARTS]}}', "{}%.0s"),
    "many owners": (f'{{"times": [{NOON}], "reads": {{PARTS}}}}', '"%d":{"c":"a"}'),
    "many calls": (f'{{"times": [{NOON}], "calls": {{PARTS}}}}', '"%d":"c"'),
    "many causes": (f'{{"times": [{NOON}], "causes": [PARTS]}}', '"%.0s."'),
    "many old series": (f'{{"times": {ALL_TICKS}, "polled": {{"r": {{"1": [PARTS]}}}}}}', '"%d"'),
    "many old numbers": (f'{{"times": {ALL_TICKS}, "polled": {{"r": {{PARTS}}}}}}', '"%x":["m"]'),
}


@pytest.mark.parametrize("kind", COSTLIEST)
def test_no_record_up_to_the_stated_limits_or_past_them_takes_much_memory(site, kind):
    packed = filled(*COSTLIEST[kind])
    tracemalloc.start()
    site.told(records=(packed,))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    # Records are unpacked one at a time, by each of four threads.
    assert peak < 150 << 20
