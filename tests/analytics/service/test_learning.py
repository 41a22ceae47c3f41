"""The jobs that make plans, on history in a file."""

import numpy as np
import pytest

from analytics.history.series import SeriesHistory
from analytics.history.sources import write_parquet
from analytics.profiling import Answer
from analytics.revisions import Selection
from analytics.service import JobQueue, Paging, brief_status, status
from analytics.service._jobs.tasks import queue_periodic_jobs
from analytics.service._learning import drafts, reader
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

    def write(busy_since=2**40, names=NAMES, turned=("vm-1",), silent=()):
        times = np.arange(NOON - 2 * WEEK, site.now, 300)
        restless = np.random.default_rng(0).uniform(0, 100, len(times))
        busy = {
            "vm-0": restless,
            **dict.fromkeys(turned, np.where(times >= busy_since, restless, 5)),
        }
        history = [
            SeriesHistory(
                Facts(SeriesKey(n, "load"), "p"), Kind.GAUGE, times, busy.get(n, times * 0.0)
            )
            for n in names
        ]
        history = [s.between(None, NOON - WEEK) if s.key[0] in silent else s for s in history]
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
    site.set("plans", auto_apply_most_changed=0)
    write(names=[*NAMES[:6], *"abcdef"])

    assert learn_periodically(site)["applied"]
    assert (tiers(site)["a"], tiers(site)[NAMES[-1]]) == ("quiet", "quiet")

    site.now += 3 * DAY
    assert learn_periodically(site)["applied"]
    assert set(tiers(site)) == {*NAMES[:6], *"abcdef"}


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


def thin(site, names):
    """Poll records which say that these series were polled once an hour."""
    times = tuple(float(time) for time in range(NOON - 2 * WEEK, site.now, 300))
    hourly = sum(1 << tick for tick in range(0, len(times), 12))
    polled = {SeriesKey(name, "load"): hourly for name in names}
    site.told(records=(pack_record(PollRecord(times, polled)),))


def test_a_partial_candidate_that_changes_nothing_has_the_whole_plans_figures(site, write):
    whole = reclassify(site, apply=True)["result"]["preview"]
    thin(site, NAMES[1:])

    partial = reclassify(site, Selection(resources=("vm-0",)))["result"]

    assert partial["diff"]["series_changed"] == 0
    assert whole["polls"] < 0.2
    assert partial["preview"]["polls"] == pytest.approx(whole["polls"], abs=0.005)
    assert partial["preview"]["sent"] == pytest.approx(whole["sent"], abs=0.005)
    # The yardstick is of the last week alone, and so a hair off the plan's tolerance.
    assert max(whole["wrong"], whole["wrong_own"]) < 0.0001


def test_moves_past_the_limit_are_held_back_and_follow_on_later_days(site, write):
    site.set("plans", auto_apply=True, auto_apply_most_changed=0.25)
    turned = NAMES[1:7]
    plan_id = reclassify(site, apply=True)["result"]["plan"]
    site.told(plan=plan_id, drifting=tuple(SeriesKey(name, "load") for name in turned))
    site.now += WEEK
    write(busy_since=NOON, names=[*NAMES, "new"], turned=turned)

    result = learn_periodically(site)

    assert result["applied"]
    assert [tiers(site)[name] == "quiet" for name in (*turned, "new")] == [False] * 3 + [True] * 4
    shown = status(site.service)
    assert (shown["drifting"], shown["candidate"]) == (3, result["refused"])
    assert any("changes 6 of 12 series" in warning for warning in shown["warnings"])

    site.now += DAY
    assert "refused" not in learn_periodically(site)
    assert (status(site.service)["drifting"], tiers(site)["vm-6"]) == (0, tiers(site)["vm-0"])


@pytest.mark.parametrize(("without_moves", "is_held"), [(0.004, True), (0.005, False)])
def test_moves_are_held_back_for_misses_only_if_they_add_to_them(
    site, write, monkeypatch, without_moves, is_held
):
    site.set("plans", auto_apply=True)
    reclassify(site, apply=True)
    site.now += 6 * WEEK
    write(busy_since=NOON - 1)
    preview = drafts.Drafter.preview

    def with_misses(drafter, plan, owners=None):
        is_moved = plan.series[TURNED].tier != "quiet"
        return preview(drafter, plan, owners) | {"missed": 0.005 if is_moved else without_moves}

    monkeypatch.setattr(drafts.Drafter, "preview", with_misses)

    result = learn_periodically(site)

    assert (tiers(site)["vm-1"] == "quiet", "refused" in result) == (is_held, is_held)


def test_the_misses_that_a_person_accepted_stay_allowed_after_a_calmer_plan(
    site, write, monkeypatch
):
    site.set("plans", auto_apply=True, keep=2)
    preview, missed = drafts.Drafter.preview, {"quiet": 0.005}

    def with_misses(drafter, plan, owners=None):
        figure = missed.get(plan.series[TURNED].tier, 0.004)
        return preview(drafter, plan, owners) | {"missed": figure}

    monkeypatch.setattr(drafts.Drafter, "preview", with_misses)
    reclassify(site, apply=True)
    missed["quiet"] = 0.001
    for number in range(3):
        write(names=[*NAMES, f"new-{number}"])
        assert learn_periodically(site)["applied"]
    site.service.plans.prune()
    site.now += 6 * WEEK
    write(busy_since=NOON - 1)

    assert "refused" not in learn_periodically(site)
    assert tiers(site)["vm-1"] != "quiet"


def test_a_series_keeps_its_tier_through_an_alarm_and_a_listing_that_omits_it(site, write):
    site.set("plans", auto_apply=True)
    alarms = site.add_source("aodh", "alarms")
    reclassify(site, apply=True)
    before = tiers(site)
    thin(site, NAMES[1:])
    alarms.answer = Answer((Profile("alarm", Selector(resource=("vm-2",)), {"critical": True}),))
    site.sync()
    write(names=NAMES[:-1])
    learn_periodically(site)
    kept = reclassify(site, Selection(resources=("vm-2",)), apply=True)["result"]["kept"]
    assert "an alarm protects it" in kept[0]["reason"]

    alarms.answer = Answer()
    site.sync()
    for names in (NAMES, NAMES[:-1]):
        site.now += 2 * DAY
        write(names=names)
        learn_periodically(site)

    assert tiers(site) == before
    assert site.told("vm-2").overrides == ()


def test_a_series_is_refreshed_within_six_weeks_without_a_drift(site, write):
    site.set("plans", auto_apply=True)
    reclassify(site, apply=True)
    before = site.service.series.explain(TURNED)["assignment"]
    site.now += 6 * WEEK
    write(busy_since=NOON - 1)

    assert learn_periodically(site)["selected"] == len(NAMES)

    after = site.service.series.explain(TURNED)["assignment"]
    assert after["tier"] == tiers(site)["vm-0"] != before["tier"]
    assert after["own_tolerance"] > 5 * before["own_tolerance"]
    site.now += DAY
    assert learn_periodically(site)["plan"] is None


def test_the_polls_of_a_thinned_series_refresh_its_daily_profile_and_leave_its_tier(site, write):
    site.set("plans", auto_apply=True)
    reclassify(site, apply=True)
    before = site.service.series.explain(TURNED)["assignment"]
    site.now += 6 * WEEK
    write(busy_since=NOON)
    times = tuple(float(time) for time in range(NOON - 2 * WEEK, site.now, 300))
    for start in range(0, len(times), 2016):
        week = times[start : start + 2016]
        hourly = sum(1 << tick for tick in range(0, len(week), 12))
        polled = dict.fromkeys((TURNED, SeriesKey("vm-2", "load")), hourly)
        site.told(records=(pack_record(PollRecord(week, polled)),))

    kept = {each["resource_id"] for each in learn_periodically(site)["kept"]}

    after = site.service.series.explain(TURNED)["assignment"]
    assert (kept, after["tier"]) == ({"vm-1", "vm-2"}, before["tier"])
    assert "habit" not in before
    assert min(after["habit"]) > "a"
    assert "habit" not in site.service.series.explain(SeriesKey("vm-2", "load"))["assignment"]


def test_a_fresh_plan_fails_if_most_series_cannot_be_read(site, write):
    reclassify(site, apply=True)
    write(silent=NAMES[1:])

    job = reclassify(site, fresh=True, apply=True)

    assert "no recent samples of 11 of the 12 planned series" in job["error"]
    assert site.service.plans.page(Paging()).total == 1


def test_a_fresh_plan_names_the_few_that_it_lacks_and_removes_none(site, write):
    reclassify(site, apply=True)
    before = tiers(site)
    write(names=NAMES[1:], silent=["vm-3"])

    result = reclassify(site, fresh=True, apply=True)["result"]

    assert result["unread"] == [{"resource_id": "vm-3", "meter": "load"}]
    assert tiers(site) == before


def test_learning_in_batches_gives_the_same_tiers(site, write, monkeypatch):
    reclassify(site, apply=True)
    before, sizes = tiers(site), []
    learn = drafts.reclassify
    monkeypatch.setattr("analytics.history.series.shards._SAMPLES_A_SHARD", 1)
    monkeypatch.setattr(reader, "_SAMPLES_AT_ONCE", 5 * 2 * WEEK // 300)
    monkeypatch.setattr(
        drafts, "reclassify", lambda p, h, *a: sizes.append(len(h)) or learn(p, h, *a)
    )

    assert reclassify(site, apply=True)["result"]["selected"] == 12

    assert (sizes, tiers(site)) == ([5, 5, 2], before)


def test_learning_that_failed_is_tried_again_within_the_hour(site, write, tmp_path):
    reclassify(site, apply=True)
    (tmp_path / "history.parquet").unlink()
    states = []
    for _ in range(3):
        queue_periodic_jobs(site.service)
        states.append(site.finish(site.service.jobs.page(Paging(), kind="learn").items[0]))
        site.now += HOUR
        write()

    assert [(job["state"], job["id"] > states[0]["id"]) for job in states[:2]] == [
        ("failed", False),
        ("done", True),
    ]
    assert states[2] == states[1]
