"""Which of a series' points were read, and why, from a stand-in for Gnocchi."""

import pytest

from analytics.service.plans.samples import recent_samples
from analytics.service.rollout import Mode
from ceilometer_tiered.core import Kind, SeriesKey, TieredError
from ceilometer_tiered.core.times import format_time
from ceilometer_tiered.delivery.poll_records import Recorder
from tests.support.service.rest_server import fake  # noqa: F401
from tests.support.service.running import Host
from tests.support.service.site import NOON

KEY = SeriesKey("vm-1", "cpu")
START = NOON - 600


@pytest.fixture
def reasons(site, fake):  # noqa: F811
    def measures(request):
        step = int(float(request.args["granularity"]))
        return [[format_time(time), step, time] for time in range(START, NOON, step)]

    site.service.context.session = lambda: fake.session
    definition = [{"granularity": "1:00:00"}, {"granularity": "0:05:00"}]
    policy = {"aggregation_methods": ["rate:mean", "mean"], "definition": definition}
    fake.routes["/v1/search/resource/generic"] = [{"metrics": {"cpu": "m"}}]
    fake.routes["/v1/metric/m"] = {"id": "m", "archive_policy": policy}
    fake.routes["/v1/metric/m/measures"] = measures

    def reasons():
        points = recent_samples(site.service, KEY, Kind.GAUGE)["points"]
        return {each["time"] - START: each["why"] for each in points if each["why"]}

    return reasons


def test_each_reading_has_the_reason_that_was_recorded_whatever_the_mode_is_now(site, reasons):
    taken = {0: "default interval", 120: "schedule", 180: "burst", 300: "default interval"}
    recorder = Recorder()
    for time in range(0, 600, 60):
        reads = {("vm-1", "cpu"): taken[time]} if time in taken else {}
        recorder.add(START + time + 7, reads, {"cpu": "cpu"})
    host = Host(site, owners={"vm-1": "web-1"}, tick=60)
    host.counts["fast_readings"] = 2
    host.sync(records=recorder.open())
    assert reasons() == taken

    site.service.modes.set(Mode.SHADOW, ["*"], [], "admin")
    site.service.plans.suspend()
    host.sync()

    assert reasons() == taken


def test_with_no_record_each_point_is_stocks(site, reasons):
    assert reasons() == dict.fromkeys((0, 300), "default interval")


def test_without_credentials_it_says_so(site):
    with pytest.raises(TieredError, match="no credentials to ask Gnocchi"):
        recent_samples(site.service, KEY, Kind.GAUGE)
