"""The jobs that make plans, on history in a file."""

import numpy as np
import pytest

from analytics.history.series import SeriesHistory
from analytics.learning.revisions import Selection
from analytics.profile_sources.answer import Answer
from analytics.report.demo import write_parquet
from analytics.service.jobs.queue import JobQueue
from analytics.service.jobs.tasks import queue_periodic_jobs
from analytics.service.learning import drafts, reader
from analytics.service.overview import _unread, brief_status, status
from analytics.service.results import Paging
from ceilometer_tiered.core import Facts, Kind, SeriesKey
from ceilometer_tiered.core.policy import Profile, Selector
from ceilometer_tiered.core.times import DAY, HOUR, WEEK
from ceilometer_tiered.delivery.poll_records import PollRecord, pack_record
from tests.support.service.running import Host
from tests.support.service.site import NOON

NAMES = [f"vm-{number}" for number in range(12)]
TURNED = SeriesKey("vm-1", "load")


@pytest.fixture
def write(site, tmp_path):
    """Writes history up to the site's present. vm-0 is always busy, and vm-1 from a given time."""
    path = tmp_path / "history.parquet"
    site.set("history", locations=[str(path)])

    def write(busy_since=2**40, names=NAMES, turned=("vm-1",), silent=()):
        times = np.arange(NOON - 2 * WEEK, site.now, 300)
        restless = np.random.default_rng(0).uniform(0, 100, len(times))
        busy = {
            "vm-0": restless,
            **dict.fromkeys(turned, np.where(times >= busy_since, restless, 5)),
        }
        history = [
            SeriesHistory(
                Facts(SeriesKey(n, "load"), "p", {"display_name": f"called {n}"}),
                Kind.GAUGE,
                times,
                busy.get(n, times * 0.0),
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


def test_the_first_plan_applies_by_itself_though_nothing_is_known_of_alarms(site, write):
    site.set("profiles", absent=[])
    site.set("agents", first_mode="shadow")
    queue_periodic_jobs(site.service)
    site.finish(site.service.jobs.page(Paging(), kind="learn").items[0])

    [plan] = site.service.plans.page(Paging()).items

    assert (plan["status"], plan["series"], plan["applied_by"]) == ("active", 12, "service")
    assert plan["preview"]["series"] == 12
    assert {each.storage for each in site.told(*NAMES).plan.series.values()} == {"conservative"}


def skip_polls(site):
    Host(site, skips_polls=True).sync()


def roll_back(site):
    reclassify(site, apply=True)
    site.service.plans.rollback(by="ann")


def aggregate(site):
    loose = Profile("loose", Selector(resource=("vm-2",)), {"independent": False})
    site.add_source("files", profiles=(loose,))
    site.sync()


@pytest.mark.parametrize(
    ("choice", "note"),
    [
        (skip_polls, "detail is given up"),
        (aggregate, "detail is given up"),
        (roll_back, "was rolled back"),
        (lambda site: site.set("plans", auto_apply=False), "auto_apply is off"),
    ],
)
def test_a_plan_waits_for_a_person_who_has_chosen_so(site, write, choice, note):
    choice(site)
    result = learn_periodically(site)
    assert (result["applied"], note in result["note"]) == (False, True)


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
    aggregate(site)
    site.set("plans", auto_apply=True, auto_apply_most_missed=1, **limits)
    site.set("profiles", absent=absent)

    result = learn_periodically(site)

    assert result["applied"] is (note is None)
    assert note is None or note in result["note"]


def test_a_suspension_is_never_ended_automatically(site, write):
    site.set("plans", auto_apply=True, auto_apply_most_changed=1)
    site.service.plans.suspend()

    assert learn_periodically(site)["applied"] is False


def test_new_series_join_the_plan_and_deleted_ones_leave_it(site, write):
    reclassify(site, apply=True)
    write(names=[*NAMES[:6], *"abcdef"])

    assert learn_periodically(site)["applied"]
    assert (tiers(site)["a"], tiers(site)[NAMES[-1]]) == ("quiet", "quiet")

    site.now += 3 * DAY
    assert learn_periodically(site)["applied"]
    assert set(tiers(site)) == {*NAMES[:6], *"abcdef"}


def test_a_changed_profile_is_learned_and_its_override_ends(site, write):
    site.set("plans", auto_apply=True, auto_apply_most_missed=1)
    reclassify(site, apply=True)
    aggregate(site)
    assert len(site.told("vm-2").overrides) == 1

    learn_periodically(site)

    told = site.told("vm-2")
    assert told.overrides == ()
    assert told.plan.series[SeriesKey("vm-2", "load")].storage == "aggregated"


def test_a_dry_run_shows_the_change_and_stores_nothing(site, write):
    reclassify(site, apply=True)
    site.now += WEEK
    write(busy_since=NOON)

    result = reclassify(site, Selection(resources=("vm-1",)), dry_run=True)["result"]

    assert [(each["resource_id"], each["old"]["tier"]) for each in result["diff"]["series"]] == [
        ("vm-1", tiers(site)["vm-1"])
    ]
    assert site.service.plans.page(Paging()).total == 1


def test_an_instance_that_no_plan_has_is_reclassified_by_its_name(site, write):
    reclassify(site, apply=True)
    write(names=[*NAMES, "new"])

    result = reclassify(site, Selection(resources=("called new",)), apply=True)["result"]

    assert (result["selected"], result["unmatched"], "new" in tiers(site)) == (1, [], True)


def test_points_that_were_not_read_are_not_evidence(site, write):
    thin(site, ["vm-0"], every=12 * 24)
    reclassify(site, apply=True)
    assert (tiers(site)["vm-0"], tiers(site)["vm-3"]) == (None, "quiet")


def test_a_plan_that_cannot_be_applied_is_kept_and_named(site, write):
    site.set("profiles", absent=[])
    aggregate(site)

    assert reclassify(site, apply=True)["error"].startswith("plan 1 was made, but profiles ask")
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


def thin(site, names, every):
    """A poll record which says that these series were read at one tick in so many."""
    times = list(range(NOON - 2 * WEEK, site.now, 300))
    letters = "".join("." if tick % every else "a" for tick in range(len(times)))
    record = PollRecord(times, {name: {"load": letters} for name in names}, {}, ["floor"])
    site.told(records=(pack_record(record),))


def test_moves_past_the_limit_are_held_back_and_follow_on_later_days(site, write):
    skip_polls(site)
    site.set("plans", auto_apply=True, auto_apply_most_changed=0.25, auto_apply_most_missed=1)
    turned = NAMES[1:7]
    reclassify(site, apply=True)
    site.now += 6 * WEEK
    write(busy_since=NOON, names=[*NAMES, "new"], turned=turned)

    result = learn_periodically(site)

    assert result["applied"]
    assert [tiers(site)[name] == "quiet" for name in (*turned, "new")] == [False] * 3 + [True] * 4
    shown = status(site.service)
    assert shown["candidate"] == result["refused"]
    assert any("changes 6 of 12 series" in warning for warning in shown["warnings"])

    site.now += DAY
    assert "refused" not in learn_periodically(site)
    assert tiers(site)["vm-6"] == tiers(site)["vm-1"]


@pytest.mark.parametrize(("without_moves", "is_held"), [(0.004, True), (0.005, False)])
def test_moves_are_held_back_for_errors_only_if_they_add_to_them(
    site, write, monkeypatch, without_moves, is_held
):
    skip_polls(site)
    site.set("plans", auto_apply=True)
    reclassify(site, apply=True)
    site.now += 6 * WEEK
    write(busy_since=NOON - 1)

    def with_errors(drafter, plan, owners=None):
        return {"skip_wrong": 0.005 if plan.series[TURNED].tier != "quiet" else without_moves}

    monkeypatch.setattr(drafts.Drafter, "preview", with_errors)

    result = learn_periodically(site)

    assert (tiers(site)["vm-1"] == "quiet", "refused" in result) == (is_held, is_held)


def test_the_errors_that_a_person_accepted_stay_allowed_after_a_calmer_plan(
    site, write, monkeypatch
):
    skip_polls(site)
    site.set("plans", auto_apply=True, keep=2)
    wrong = {"quiet": 0.005}

    def with_errors(drafter, plan, owners=None):
        return {"skip_wrong": wrong.get(plan.series[TURNED].tier, 0.004)}

    monkeypatch.setattr(drafts.Drafter, "preview", with_errors)
    reclassify(site, apply=True)
    wrong["quiet"] = 0.001
    for number in range(3):
        write(names=[*NAMES, f"new-{number}"])
        assert learn_periodically(site)["applied"]
    site.service.plans.prune()
    site.now += 6 * WEEK
    write(busy_since=NOON - 1)

    assert "refused" not in learn_periodically(site)
    assert tiers(site)["vm-1"] != "quiet"


def test_a_series_keeps_its_tier_through_an_alarm_and_a_listing_that_omits_it(site, write):
    alarms = site.add_source("aodh", "alarms")
    reclassify(site, apply=True)
    before = tiers(site)
    alarms.answer = Answer((Profile("alarm", Selector(resource=("vm-2",)), {"critical": True}),))
    site.sync()
    write(names=NAMES[:-1])
    learn_periodically(site)
    reclassify(site, Selection(resources=("vm-2",)), apply=True)
    assert (tiers(site), len(site.told("vm-2").overrides)) == (before, 1)

    alarms.answer = Answer()
    site.sync()
    for names in (NAMES, NAMES[:-1]):
        site.now += 2 * DAY
        write(names=names)
        learn_periodically(site)

    assert tiers(site) == before
    assert site.told("vm-2").overrides == ()


def test_a_series_is_refreshed_within_six_weeks(site, write):
    reclassify(site, apply=True)
    before = tiers(site)["vm-1"]
    site.now += 6 * WEEK
    write(busy_since=NOON - 1)

    assert learn_periodically(site)["selected"] == len(NAMES)

    assert tiers(site)["vm-1"] == tiers(site)["vm-0"] != before
    site.now += DAY
    assert learn_periodically(site)["plan"] is None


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
    assert (tiers(site).keys(), all(tiers(site).values())) == (before.keys(), True)


@pytest.mark.parametrize(("name", "warned"), [("vm-3", [1, 1]), ("just-made", [0, 1])])
def test_an_unread_series_is_a_fault_at_once_only_if_a_plan_has_it(site, write, name, warned):
    reclassify(site, apply=True)
    write(names=[*NAMES, "just-made"] if name == "just-made" else NAMES, silent=[name])
    found = []

    for _ in warned:
        site.now += DAY
        assert learn_periodically(site)["unread_series"] == 1
        found.append(status(site.service)["learning"]["unread_series"])

    assert found == warned


def test_learning_in_batches_gives_the_same_tiers(site, write, monkeypatch):
    reclassify(site, apply=True)
    before, sizes = tiers(site), []
    learn = drafts.reclassify
    monkeypatch.setattr("analytics.history.shards._SAMPLES_A_SHARD", 1)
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


@pytest.mark.parametrize(("before", "warned"), [("vm-1", 1), ("vm-2", 0)])
def test_a_new_series_that_is_unread_twice_is_a_fault(before, warned):
    last = {"unread_series": 1, "unread_new_series": 1, "unread": [{"resource_id": "vm-1"}]}

    assert _unread(last, {"unread": [{"resource_id": before}]}) == warned
