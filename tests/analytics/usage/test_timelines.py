"""The rules alone, with no ledger. Times are in hours, and a poll is due in each."""

from fractions import Fraction
from zoneinfo import ZoneInfo

import pytest

from analytics.usage.amounts import ONE, SECOND
from analytics.usage.calendar import BillingCalendar
from analytics.usage.marks import names_of_marks
from analytics.usage.rules.calculations import find_calculation
from analytics.usage.rules.events import Event
from analytics.usage.rules.periods import MonthUsage, Timeline, merged
from analytics.usage.rules.readings import ChargeMethod, Reading, ReadingLabels
from ceilometer_tiered.core import SeriesKey
from ceilometer_tiered.core.times import HOUR
from tests.support.service.usage import FEBRUARY, JANUARY

COUNTER = {"kind": "cumulative", "meaning": "measured", "on_hypervisor": True, "host": "a"}
GAUGE = {"meaning": "measured", "on_hypervisor": True}
SIZE = {"meaning": "size"}
TOLD = SIZE | {"notified": True, "polled": False}
CREATED, DELETED = "created live", "deleted"


def at(hour):
    return round((JANUARY + (24 + hour) * HOUR) * SECOND)


def bill(calculation, *runs, events=None, until=0):
    """The quantity and its marks. A run is some values by hour, and their labels."""
    method, readings = ChargeMethod(calculation), []
    for values, labels in runs:
        labels = ReadingLabels((method,), HOUR, **{"polled": True} | labels)
        pairs = values.items() if isinstance(values, dict) else enumerate(values)
        readings += [Reading(at(hour), value, labels) for hour, value in pairs]
    readings.sort(key=lambda each: (each.time, each.labels.host))
    told = [Event(at(hour), *what.split()) for hour, what in (events or {}).items()]
    timeline = Timeline(SeriesKey("vm", "m"), readings, told, at(until) // SECOND)
    usage = MonthUsage(timeline, BillingCalendar(ZoneInfo("UTC")), JANUARY)
    found = find_calculation(calculation)
    row = merged(usage.rows([JANUARY, FEBRUARY], [method]).values(), found)
    amount = row.finished(found)
    unit = ONE * HOUR * SECOND if calculation == "integral" else ONE
    return amount and Fraction(amount, unit), *names_of_marks(row.marks)


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        pytest.param(
            [1000, 0, 5, 1001, 1002], (2, "gap", "outlier"), id="a dip that counts a little"
        ),
        pytest.param([1000, 1010, 0, 5, 5000, 5010], (5020,), id="a reset, then past its level"),
        pytest.param([1000, 1001, 9000, 0, 0, 1002], (2, "outlier"), id="a spike, then a dip"),
        pytest.param([1e12, 1e12 + 9, 1e12 + 8, 1e12 + 10], (10, "outlier"), id="a tiny fall"),
        pytest.param([3002, 3007, 1205.5, 6, 11], (16, "gap", "outlier"), id="a sample is no mean"),
        pytest.param({0: 0, 1: 10, 9: 90}, (90, "gap"), id="a gap could hide a reset"),
        pytest.param({0: 9000, 1: 9010, 9: 9090}, (90,), id="too high to have been reset"),
        pytest.param({0: 0, 1: 10, 3.5: 35}, (35,), id="one missed poll is no gap"),
    ],
)
def test_a_counter_by_its_readings_alone(values, expected):
    assert bill("increase", (values, COUNTER)) == expected


def test_rounding_in_gnocchis_means_is_no_fall():
    means = [1e12, 1e12 + 9, 1e12 + 8, 1e12 + 10]

    assert bill("increase", (means, COUNTER | {"estimated": True})) == (11,)


def test_a_mean_tells_how_long_the_old_counter_ran_in_the_bucket_of_its_reset():
    means = [3000, 3010, 1204, 0, 10], COUNTER | {"estimated": True}

    # The old counter had two fifths of the bucket, and gains 7 on the way there.
    assert bill("increase", means) == (27, "outlier")


def test_a_period_of_which_nothing_is_known_has_no_quantity():
    assert bill("sum", ({-30: 2, 800: 2}, GAUGE)) == (None, "gap")


def test_two_hosts_that_both_count_are_billed_once_and_marked():
    other = {1: 0, 2: 30, 3: 60}, COUNTER | {"host": "b"}

    assert bill("increase", ([500, 510, 520, 530], COUNTER), other) == (70, "handover")


def test_a_host_that_an_instance_comes_back_to_may_have_kept_its_counter():
    away = {2: 5, 3: 10}, COUNTER | {"host": "b"}

    assert bill("increase", ({0: 500, 1: 510, 4: 510, 5: 520}, COUNTER), away) == (30, "handover")


@pytest.mark.parametrize(
    ("values", "events", "expected"),
    [
        pytest.param([5, 8, 12], {0.5: "started running"}, (12,), id="though it did not fall"),
        pytest.param([900, 910, 920], {1.5: "started running"}, (20, "handover"), id="on its line"),
        pytest.param([900, 910, 920], {0.5: "started running"}, (920,), id="with no line yet"),
        pytest.param([5, 4], {0.2: "started running", 0.6: "started running"}, (4,), id="twice"),
        pytest.param(
            {0: 5, 3: 4},
            {0.2: "started running", 2.6: "started running"},
            (4, "gap"),
            id="twice, with a life between that no poll saw",
        ),
        pytest.param(
            [5, 8, 2, 9],
            {0.95: "starting", 1.05: "started running"},
            (12,),
            id="a poll during the work, of the old counter",
        ),
        pytest.param(
            [5, 8, 12, 15, 1, 6],
            {0.5: "started running"},
            (21,),
            id="a later reset is not the restart",
        ),
        pytest.param({0: 0, 1: 10, 9: 90}, {0.5: "changed running"}, (90,), id="none in a gap"),
    ],
)
def test_a_counter_starts_from_zero_when_its_guest_does(values, events, expected):
    assert bill("increase", (values, COUNTER), events=events) == expected


def test_a_percentile_is_of_a_gauges_levels_and_of_a_counters_rates():
    values = [0, 3600, 10_800]

    assert [bill("p95", (values, each)) for each in (GAUGE, COUNTER)] == [(10_800,), (2,)]


@pytest.mark.parametrize(
    ("events", "expected"),
    [
        pytest.param({}, (6,), id="no event"),
        pytest.param({1.5: "changed stopped", 2.5: "started running"}, (4,), id="stopped"),
        pytest.param(
            {1.5: "changed stopped", 2: "starting running", 2.5: "started running"},
            (4,),
            id="until its start has ended",
        ),
    ],
)
def test_a_measured_gauge_holds_only_while_its_guest_runs(events, expected):
    assert bill("integral", ({0: 2, 1: 2, 3: 2}, GAUGE), events=events) == expected


@pytest.mark.parametrize(
    ("run", "events", "expected"),
    [
        pytest.param(({0: 2}, TOLD), {0: CREATED}, (200,), id="told of, so held to the end"),
        pytest.param(({0: 2}, TOLD), {0: CREATED, 5: DELETED}, (10,), id="deleted"),
        pytest.param(
            ({0: 2, 1: 2}, SIZE), {0: CREATED}, (2, "silent"), id="polled, so held no further"
        ),
        pytest.param(
            ({0: 2}, TOLD),
            {0: CREATED, 24: "exists live", 48: "exists live"},
            (96,),
            id="reported daily, and not yet overdue",
        ),
        pytest.param(
            ({0: 2}, TOLD),
            {0: CREATED, 10: "exists live", 20: "exists live"},
            (40, "silent"),
            id="its reports stop",
        ),
        pytest.param(
            ({0: 2}, TOLD),
            {0: CREATED, 5: DELETED, 6: "changed live"},
            (10,),
            id="an event after its deletion",
        ),
        pytest.param(
            ({0: 2}, TOLD),
            {0: CREATED, 5: "deleted binned", 5.1: "changed binned", 50: "changed live"},
            (110,),
            id="soft-deleted and restored",
        ),
        pytest.param(
            ({0: 2}, TOLD),
            {0: CREATED, 5: "deleted binned", 50: "started running"},
            (110,),
            id="restored, with only a date of deletion",
        ),
        pytest.param(
            ({0: 2, 50: 2}, TOLD | {"state": "live"}),
            {0: CREATED, 5: DELETED},
            (10,),
            id="a sample does not undo a deletion",
        ),
        pytest.param(
            ({0: 2}, TOLD | {"state": "building"}),
            {0: "creating", 2: "changed error", 5: DELETED},
            (0,),
            id="a failed build",
        ),
        pytest.param(
            ({0: 2}, TOLD | {"state": "building"}),
            {0: "creating", 2: CREATED, 5: DELETED},
            (10,),
            id="a slow build",
        ),
    ],
)
def test_a_size_holds_for_its_resources_life(run, events, expected):
    assert bill("integral", run, events=events, until=100) == expected


def test_one_poll_among_notifications_shows_that_polls_are_due():
    runs = ({0: 2, 2: 2}, TOLD), ({1: 2}, SIZE)

    assert bill("integral", *runs, events={0: CREATED}, until=100) == (4, "silent")


def test_a_sample_that_names_a_state_makes_up_for_a_lost_event():
    runs = ({0: 2}, TOLD | {"state": "live"}), ({3: 2}, TOLD | {"state": "error"})

    assert bill("integral", *runs, events={0: CREATED}, until=100) == (6,)
