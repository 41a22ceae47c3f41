"""What the service makes of agents' reports. tests/live/test_operating.py breaks the real links."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from analytics.service import Conflict, Mode, Paging, rotate_key, savings_by_day, status
from analytics.service._links.checks import Checks
from analytics.service._links.ledger import Arrivals
from analytics.service._links.readings import Comparison, compare, due_readings
from ceilometer_tiered.core import TieredError
from ceilometer_tiered.core.policy import Profile, Selector
from ceilometer_tiered.core.restore import Sink
from ceilometer_tiered.core.times import DAY, WEEK, format_time
from ceilometer_tiered.delivery import (
    USAGE_TOPIC,
    RunningPublisher,
    SeenSeries,
    SyncRequest,
    TrueReading,
    decode_pipeline,
)
from ceilometer_tiered.delivery._envelope import read_content
from tests.support.plans import assign_stock, make_plan
from tests.support.service.api import REPORT, small_plan
from tests.support.service.running import pipeline, poller

WRAPPED = "tiered://?to=test://"
LEDGER = f"notifier://?topic={USAGE_TOPIC}"


def told(site, host="a", report=REPORT, plan=None, **running):
    keys = (status(site.service)["service_key"],)
    request = SyncRequest(
        f"{host}/tiered.compute",
        plan=plan,
        report=report,
        running=poller(host, keys=keys, **running),
    )
    return read_content(site.service.agents.sync(request)["content"])


def report(site, *arguments, **options):
    site.service.notification_agents.report(pipeline(*arguments, **options))


def problems(site):
    return [f"{each['link']}: {each['what']}" for each in status(site.service)["problems"]]


def test_agents_are_held_until_every_consumer_of_samples_has_reported(site):
    site.apply(small_plan())
    assert told(site).shadow
    assert problems(site) == ["notification: no notification agent reports"]
    assert not told(site, "exporter", sends=False).shadow

    report(site, "n1", WRAPPED, workers=2, consumers=3)
    assert told(site).shadow
    assert "1 notification worker without the plugin" in status(site.service)["hold"]
    report(site, "n2", WRAPPED, LEDGER.replace("notifier", "tiered://?to=notifier"), consumers=3)
    assert (told(site).shadow, problems(site)) == (False, [])

    site.now += 151
    report(site, "n1", WRAPPED, workers=2, consumers=2)
    assert not told(site).shadow
    assert problems(site) == [
        f"notification: n2/notification is silent since {format_time(site.now - 151)}"
    ]
    site.service.agents.forget("n2/notification")
    assert problems(site) == []
    site.now += 151
    site.service.notification_agents.refresh_hold()
    assert told(site).shadow
    site.set("agents", wait_for_pipelines=False)
    assert not told(site).shadow


@pytest.mark.parametrize(
    ("publisher", "cause"),
    [
        ("gnocchi://", "is not wrapped"),
        (RunningPublisher("sink", WRAPPED, (("*",),), loaded=False), "did not load"),
    ],
)
def test_one_publisher_that_cannot_take_sparse_samples_holds_them(site, publisher, cause):
    report(site, "n", WRAPPED, publisher)
    assert told(site).shadow
    assert status(site.service)["hold"].endswith(cause)


def test_an_agent_of_the_first_release_is_never_held_and_gets_nothing_in_shadow_mode(site):
    site.apply(small_plan())
    assert site.told("vm").plan
    with pytest.raises(Conflict, match="cannot follow a rotation: node-1"):
        rotate_key(site.service.context, "admin")
    site.service.modes.set(Mode.SHADOW, ["node-1"], [], "admin")
    assert site.told("vm").plan is None
    assert site.told("vm", report={"shadow": True}).plan


def test_the_newest_rule_that_fits_a_host_wins(site):
    site.set("agents", first_mode="shadow", wait_for_pipelines=False)
    hosts = {"a1": (), "a2": ("gpu",), "b1": ("gpu",)}

    def live_after(mode, names=(), groups=()):
        site.service.modes.set(mode, names, groups, "admin")
        return [host for host, each in hosts.items() if not told(site, host, groups=each).shadow]

    assert live_after(Mode.LIVE, ["a*"]) == ["a1", "a2"]
    assert live_after(Mode.SHADOW, groups=["gpu"]) == ["a1"]
    assert live_after(Mode.LIVE, ["a*"]) == ["a1", "a2"]
    assert live_after(Mode.LIVE, ["*"]) == list(hosts)
    assert site.service.modes.rules() == [{"by": "host", "glob": "*", "mode": "live"}]


def test_a_disabled_host_falls_silent_without_a_warning_unless_it_comes_back_enabled(site):
    told(site)
    report(site, "a", WRAPPED)
    for agents in (site.service.agents, site.service.notification_agents):
        agents.retire("a", site.now + 1)
    assert told(site).shadow
    report(site, "a", WRAPPED)
    site.now += 601
    assert (status(site.service)["agents"], problems(site)) == (0, [])

    told(site, started=site.now)
    report(site, "a", WRAPPED, started=site.now)
    site.now += 601
    assert sum("is silent" in each for each in status(site.service)["warnings"]) == 2


def test_what_is_charged_is_compared_with_what_is_sent_and_what_arrives(site):
    charged = Profile("billed", Selector(meter=("vcpus", "volume.size")), {"charged": True})
    site.add_source("files", profiles=(charged,))
    site.sync()
    told(site)
    report(site, "n", WRAPPED, RunningPublisher("usage", LEDGER, (("vcpus",),)))
    assert "which this service does not read" in problems(site)[0]
    site.set("ledger", transport_url="fake://")
    assert problems(site) == [
        "ledger: these meters are charged, but not sent to the ledger: volume.size"
    ]

    site.now += 606
    told(site)
    report(site, "n", WRAPPED, LEDGER)
    assert problems(site) == [
        "ledger: these meters are charged and polled, but no longer reach it: vcpus"
    ]
    arrivals = Arrivals(site.service.context)
    arrivals.note([{"payload": [{"counter_name": "vcpus"}, {"counter_name": []}, 7]}, None])
    arrivals.save()
    assert problems(site) == []
    assert Checks(site.service.context, site.service.profiles).meters_for_doctor()["charged"] == [
        "vcpus",
        "volume.size",
    ]


def test_apply_makes_doctors_checks_on_the_pipelines_that_run(site):
    told(site, watches=True)
    report(site, "n", "tiered://?to=prometheus://")
    plan = site.store(make_plan(assign_stock("a", "cpu") | assign_stock("b", "cpu"), floor=900))
    with pytest.raises(Conflict, match=r"push gateway.*doctor --fix' on n, or force it"):
        site.service.plans.apply(plan, "admin")
    site.service.plans.apply(plan, "admin", force=True)

    checks = Checks(site.service.context, site.service.profiles)
    checks.run(reach_broker=lambda: 1 / 0)
    assert [each.partition(":")[0] for each in problems(site)] == ["bus", "plan"]
    cpu = checks.meters_for_doctor()["meters"][0]
    assert (cpu["name"], cpu["max_gap"], round(cpu["restored_points"])) == ("cpu", 3600, 2 * 192)


def test_a_bad_state_is_refused_and_the_agent_still_gets_its_plan(site):
    site.apply(small_plan())
    assert site.told("vm", running=poller("a") | {"tick": 10**400}).plan
    assert "its state is refused" in status(site.service)["warnings"][-1]
    with pytest.raises(TieredError, match="over 1000 entries"):
        decode_pipeline(vars(pipeline("n")) | {"publishers": [{}] * 1001})


def test_savings_are_kept_by_day_across_restarts_and_end_in_a_verdict(site):
    site.set("agents", first_mode="shadow", wait_for_pipelines=False)
    site.apply(small_plan())

    def work(since, stock, sent, wrong=0):
        counts = {"stock": {"messages": stock}, "tiered": {"messages": sent}}
        more = {"shadow": True, "since": format_time(since), "wrong": {"fleet": wrong}}
        told(site, report=counts | more, plan=1)

    began = site.now
    work(began, 100, 50)
    work(began, 600, 100)
    work(began + 1, 400, 100, wrong=1)
    assert status(site.service)["verdict"]["obstacles"] == [
        "schedules are weekly, and shadow mode has run for under an hour"
    ]
    site.now += WEEK
    work(began + 1, 1400, 200, wrong=2)

    days = savings_by_day(site.service.context, Paging()).items
    assert [(day["day"], day["stock_samples"], day["samples_saved"]) for day in days] == [
        ("2024-01-08", 1000, 0.9),
        ("2024-01-01", 1000, 0.8),
    ]
    verdict = status(site.service)["verdict"]
    assert (verdict["ready"], verdict["samples_saved"], verdict["wrong_fleet"]) == (
        True,
        0.85,
        0.001,
    )
    site.now += DAY
    work(began + 1, 1500, 210, wrong=50)
    assert "wrong more often" in status(site.service)["verdict"]["obstacles"][-1]


def test_a_reading_is_due_once_the_sample_that_carries_it_has_left():
    readings = (TrueReading(0, 1, 0, 0), TrueReading(300, 1, 5, 600), TrueReading(900, 1, 5, None))
    series = SeenSeries("vm", "cpu", None, 300, True, readings)

    def due(latest, **options):
        return [each.time for each in due_readings(series, Sink("gnocchi://", **options), latest)]

    assert (due(599), due(1000)) == ([0], [0, 300])
    assert due(1000, fill=True) == [0, 300, 900]
    assert due(1000, sparse=("*",)) == [0]


@settings(derandomize=True, max_examples=150, deadline=None)
@given(
    st.integers(0, 299),
    st.sampled_from([300, 600, 900]),
    st.lists(st.tuples(st.floats(-70, 70), st.floats(-5, 5)), min_size=12, max_size=12),
)
def test_jitter_and_errors_within_tolerance_are_no_fault_and_a_hole_is(phase, granularity, noise):
    due = [TrueReading(9000 + phase + 300 * n, 100 * n, 5, 0) for n in range(12)]

    def answer(kept):
        buckets = {}
        for reading, (late, error) in list(zip(due, noise, strict=True))[kept]:
            start = (reading.time + late) // granularity * granularity
            buckets.setdefault(start, []).append(reading.value + error)
        return {start: sum(values) / len(values) for start, values in buckets.items()}

    assert compare(due, 300, granularity, answer(slice(None)), True) == Comparison(12, 0, 0)
    assert compare(due, 300, granularity, answer(slice(6)), True).missing >= 3
    if 75 <= phase < 225:
        shifted = {start: mean + 11 for start, mean in answer(slice(None)).items()}
        assert compare(due, 300, granularity, shifted, True).wrong >= 3
