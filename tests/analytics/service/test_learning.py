"""The jobs that make plans, on history in a file."""

import numpy as np
import pytest

from analytics.history.series import SeriesHistory
from analytics.history.sources import write_parquet
from analytics.revisions import Selection
from analytics.service import JobQueue, Paging, brief_status
from analytics.service._jobs.tasks import queue_periodic_jobs
from ceilometer_tiered.core import Facts, Kind, SeriesKey
from ceilometer_tiered.core.policy import Profile, Selector
from ceilometer_tiered.core.restore import PollRecord
from ceilometer_tiered.core.times import DAY, HOUR, WEEK
from ceilometer_tiered.delivery import pack_record
from tests.support.service.site import NOON

NAMES = [f"vm-{number}" for number in range(12)]
TURNED = SeriesKey("vm-1", "load")


@pytest.fixture
def write(site, tmp_path):
    """Writes history up to the site's present. vm-0 is always busy, and vm-1 from a given time."""
    path = tmp_path / "history.parquet"
    site.set("history", locations=[str(path)])
    site.set("learning", find_correlations=False)

    def write(busy_since=2**40, names=NAMES):
        times = np.arange(NOON - 2 * WEEK, site.now, 300)
        restless = np.random.default_rng(0).uniform(0, 100, len(times))
        busy = {"vm-0": restless, "vm-1": np.where(times >= busy_since, restless, 5)}
        history = [
            SeriesHistory(
                Facts(SeriesKey(n, "load"), "p"), Kind.GAUGE, times, busy.get(n, times * 0.0)
            )
            for n in names
        ]
        write_parquet(history, path)

    write()
    return write


def learn_periodically(site):
    job = site.finish(site.service.jobs.submit("learn", JobQueue.LEARNING, {}, "service"))
    assert job["error"] is None
    return job["result"]


def reclassify(site, selection=None, **options):
    return site.finish(
        site.service.request_reclassify("admin", selection or Selection(), **options)
    )


def tiers(site):
    return {each["resource_id"]: each["tier"] for each in site.service.series.page(Paging()).items}


def test_the_first_plan_is_learned_automatically_with_a_preview_and_waits_to_be_applied(
    site, write
):
    queue_periodic_jobs(site.service)
    job = site.finish(site.service.jobs.page(Paging(), kind="learn").items[0])

    [plan] = site.service.plans.page(Paging()).items

    assert "auto_apply is off" in job["result"]["note"]
    assert (plan["status"], plan["series"]) == ("candidate", 12)
    assert plan["preview"]["polls"] == pytest.approx((1 + 11 / 12) / 12, abs=0.005)
    assert (plan["preview"]["missed"], plan["preview"]["stored_points"]) == (0, 1)


def test_the_first_plan_counts_as_that_days_learning(site, write):
    queue_periodic_jobs(site.service)
    site.finish(site.service.jobs.page(Paging(), kind="learn").items[0])
    queued = []

    for wait in (1, DAY):
        site.now += wait
        queue_periodic_jobs(site.service)
        queued.append(site.service.jobs.page(Paging(), "queued", "learn").total)

    assert queued == [0, 1]


@pytest.mark.parametrize(
    ("limits", "absent", "note"),
    [
        ({"auto_apply_most_changed": 1}, ["alarms", "billing"], None),
        ({}, ["alarms", "billing"], "past auto_apply_most_changed"),
        ({"auto_apply_most_changed": 1}, ["billing"], "nothing is known of alarms"),
    ],
)
def test_a_plan_is_applied_automatically_only_within_the_limits(site, write, limits, absent, note):
    site.set("plans", auto_apply=True, **limits)
    site.set("profiles", absent=absent)

    result = learn_periodically(site)

    assert result["applied"] is (note is None)
    assert note is None or note in result["note"]


def test_a_suspension_is_never_ended_automatically(site, write):
    site.set("plans", auto_apply=True, auto_apply_most_changed=1)
    site.service.plans.suspend()

    assert learn_periodically(site)["applied"] is False


def test_a_drifted_series_is_learned_again_once_it_has_enough_history(site, write):
    site.set("plans", auto_apply=True)
    plan_id = reclassify(site, apply=True)["result"]["plan"]
    site.told(plan=plan_id, drifting=(TURNED,))
    site.now += 6 * DAY
    write(busy_since=NOON)
    assert learn_periodically(site)["plan"] is None

    site.now += DAY
    write(busy_since=NOON)

    assert learn_periodically(site)["applied"]
    assert tiers(site)["vm-1"] == tiers(site)["vm-0"] != "quiet"
    assert site.told("vm-1").overrides == ()


def test_new_series_join_the_plan_and_deleted_ones_leave_it(site, write):
    site.set("plans", auto_apply=True)
    reclassify(site, apply=True)
    write(names=[*NAMES[:-1], "new"])

    learn_periodically(site)

    assert tiers(site)["new"] == "quiet"
    assert NAMES[-1] not in tiers(site)


def test_a_changed_profile_is_learned_and_its_override_ends(site, write):
    site.set("plans", auto_apply=True)
    reclassify(site, apply=True)
    loose = Profile("loose", Selector(resource=("vm-2",)), {"independent": False})
    site.add_source("files", profiles=(loose,))
    site.sync()
    assert len(site.told("vm-2").overrides) == 1

    learn_periodically(site)

    told = site.told("vm-2")
    assert told.overrides == ()
    assert told.plan.series[SeriesKey("vm-2", "load")].storage.keep == "on_change"


def test_a_dry_run_shows_the_change_and_stores_nothing(site, write):
    site.told(plan=reclassify(site, apply=True)["result"]["plan"], drifting=(TURNED,))
    site.now += 6 * HOUR
    write(busy_since=NOON)

    result = reclassify(site, Selection(resources=("vm-1",)), dry_run=True)["result"]

    assert [(each["resource_id"], each["old"]["tier"]) for each in result["diff"]["series"]] == [
        ("vm-1", "quiet")
    ]
    assert site.service.plans.page(Paging()).total == 1


def test_restored_points_are_not_evidence(site, write):
    times = tuple(float(time) for time in range(NOON - 2 * WEEK, NOON, 300))
    hourly = sum(1 << tick for tick in range(0, len(times), 12))
    site.told(records=(pack_record(PollRecord(times, {SeriesKey("vm-2", "load"): hourly})),))

    reclassify(site, apply=True)

    assert (tiers(site)["vm-2"], tiers(site)["vm-3"]) == (None, "quiet")


def test_a_plan_that_cannot_be_applied_is_kept_and_named(site, write):
    site.set("profiles", absent=[])

    assert reclassify(site, apply=True)["error"].startswith("plan 1 was made, but no plan can be")
    assert site.service.plans.show(1)["status"] == "candidate"


def test_selectors_that_fit_nothing_fail_the_job_clearly(site, write):
    assert "no plan to reclassify" in reclassify(site, Selection(meters=("load",)))["error"]
    reclassify(site, apply=True)

    assert "fits the selectors" in reclassify(site, Selection(meters=("lode",)))["error"]


@pytest.mark.parametrize("interruption", ["suspend", "cancel"])
def test_a_job_that_began_before_a_suspension_or_its_cancelling_applies_nothing(
    site, write, monkeypatch, interruption
):
    plans, apply = site.service.plans, site.service.plans.apply_for_job

    def interrupted(*arguments):
        plans.suspend() if interruption == "suspend" else site.service.jobs.cancel(1, "ann")
        apply(*arguments)

    monkeypatch.setattr(plans, "apply_for_job", interrupted)

    job = reclassify(site, apply=True)

    assert job["state"] == {"suspend": "failed", "cancel": "cancelled"}[interruption]
    assert plans.show(1)["status"] == "candidate"
    assert brief_status(site.service)["suspended"] is (interruption == "suspend")
