"""Which of a series' points were sent, and why, from a stand-in for Gnocchi."""

import pytest

from analytics.service import recent_samples
from ceilometer_tiered.core import Kind, SeriesKey, TieredError
from ceilometer_tiered.core.restore import PollRecord
from ceilometer_tiered.core.sampling._config import hashed_phase
from ceilometer_tiered.core.times import HOUR, format_time
from ceilometer_tiered.delivery import pack_record
from gnocchi_tiered import STORED_POINTS
from tests.support.plans import assign, make_plan
from tests.support.service.rest_server import fake  # noqa: F401
from tests.support.service.site import NOON

KEY = SeriesKey("vm-1", "load")
TICKS = 24
START = NOON - TICKS * 300


@pytest.fixture
def sent(site, fake):  # noqa: F811
    site.service.context.session = lambda: fake.session

    def sent(assignment, values, polled=range(TICKS), stored=range(TICKS), watch="off"):
        def measures(request):
            ticks = stored if request.args["start"].endswith(STORED_POINTS) else range(TICKS)
            coarse = [format_time(START), 3600, 77]
            return [coarse, *([format_time(START + 300 * n), 300, values[n]] for n in ticks)]

        fake.routes["/v1/search/resource/generic"] = [{"metrics": {"load": "m"}}]
        fake.routes["/v1/metric/m/measures"] = measures
        site.apply(make_plan({KEY: assignment}))
        record = PollRecord(tuple(range(START, NOON, 300)), {KEY: sum(1 << n for n in polled)})
        report = {"watch": {"state": watch, "series": 1}}
        site.told(records=(pack_record(record),), report=report)
        points = recent_samples(site.service, KEY)["points"]
        return {(each["time"] - START) // 300: each["why"] for each in points if each["why"]}

    return sent


def test_a_watched_gauge_is_sent_when_it_leaves_its_tolerance_or_at_its_keep_alive(sent):
    assignment = assign(keep_alive=HOUR, own_tolerance=10)

    found = sent(assignment, [5] * 4 + [30] * 20, stored=[0, 4, 16, 23], watch="on")

    assert found == {4: "it left its tolerance", 16: "its keep-alive"}


def test_a_restored_counter_is_sent_on_both_sides_of_a_change(sent):
    values = [300 * n + 30_000 * max(0, n - 9) for n in range(TICKS)]
    assignment = assign(kind=Kind.CUMULATIVE, keep_alive=HOUR, own_tolerance=10)

    found = sent(assignment, values, watch="on")

    assert (found[9], found[10]) == ("the reading before a change", "it left its tolerance")
    assert found.keys() == {9, 10, 23}


def test_an_unwatched_series_is_sent_at_its_floor_for_risk_and_under_an_override(site, sent):
    floor = hashed_phase(KEY.resource_id, 12, 1)
    risk = (floor + 5) % 12
    site.now = START + 300 * 22
    site.service.overrides.open_incident([KEY.resource_id], "admin")
    site.now = NOON

    found = sent(assign(), [5] * TICKS, polled={floor, risk, 22, 23})

    incident = dict.fromkeys((22, 23), "an override: incident")
    assert found == {floor: "its tier's floor", risk: "the risk of a change"} | incident


def test_without_credentials_it_says_so(site):
    site.apply(make_plan({KEY: assign()}))

    with pytest.raises(TieredError, match="no credentials to ask Gnocchi"):
        recent_samples(site.service, KEY)
