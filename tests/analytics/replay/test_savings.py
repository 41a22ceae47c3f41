import numpy as np

from analytics.history.series import RegularSeries
from analytics.replay import Savings, savings
from analytics.simulator import Track
from ceilometer_tiered.core import Facts, Kind, SeriesKey

VM = "0b1c2d3e-0000-4000-8000-000000000001"


def track(resource, meter, events):
    """Events: L learned from, - a gap, . skipped, p polled, S polled and stored."""
    marks = np.array(list(events))
    values = np.where(marks == "-", np.nan, 1)
    facts, times = Facts(SeriesKey(resource, meter)), np.arange(len(marks)) * 60
    series = RegularSeries(facts, Kind.GAUGE, 60, 0, times, values)
    return Track.of(series, events.count("L"), np.isin(marks, ["p", "S"]), marks == "S")


def test_a_call_is_saved_only_when_all_its_meters_skip():
    assert savings([track(VM, "cpu", "LS..-."), track(VM, "memory.usage", "LSp.-.")]) == Savings(
        polls=3 / 8, calls=2 / 4, messages=2 / 8, stored_points=1,
        stored_points_without_restoring=2 / 8,
    )  # fmt: skip


def test_the_disks_of_an_instance_share_a_call():
    disks = [
        track(f"{VM}-vda", "disk.device.usage", "S..."),
        track(f"{VM}-vdb", "disk.device.usage", ".S.."),
    ]
    assert savings(disks).calls == 2 / 4


def test_other_owners_and_unknown_meters_have_calls_of_their_own():
    assert savings([track("a", "cpu", "S..."), track("b", "cpu", ".S..")]).calls == 1 / 4
    assert savings([track("a", "load", "S..."), track("a", "heat", ".S..")]).calls == 1 / 4


def test_a_meter_that_is_read_from_discovery_makes_no_call():
    assert savings([track(VM, "cpu", "S..."), track(VM, "disk.root.size", "SSSS")]).calls == 1 / 4
