"""What keeps the service going with nobody looking. tests/live runs these on other databases."""

import base64
import json
import logging
import tracemalloc
import zlib

import pytest
import sqlalchemy as sa

from analytics.profiling import Answer
from analytics.service import Conflict, JobQueue, Paging, Service, Worker, status
from analytics.service._jobs.tasks import queue_alarm_syncs, queue_periodic_jobs
from analytics.service._jobs.tidy import tidy
from analytics.store.tables import AGENTS, DRIFTS, POLL_RECORDS
from ceilometer_tiered.core import Facts, Kind, SeriesKey, TieredError
from ceilometer_tiered.core.policy import Profile, Selector
from ceilometer_tiered.core.restore import PollRecord
from ceilometer_tiered.core.sampling import describe_watch
from ceilometer_tiered.core.times import DAY, HOUR, MINUTE, format_time
from ceilometer_tiered.delivery import SyncRequest, decode_request, pack_record
from tests.support.plans import assign, make_plan
from tests.support.service.site import NOON

CPU = SeriesKey("vm", "cpu")
PLAN = make_plan({CPU: assign("quiet", flags=("independent",))})
ALARM = Profile("alarm", Selector(resource=("vm",)), {"critical": True})


def agent_of(site):
    [agent] = site.service.agents.page(Paging()).items
    return agent


def rows_in(site, table):
    with site.service.context.database.reading() as connection:
        return connection.scalar(sa.select(sa.func.count()).select_from(table))


def sync_until_current(site):
    lease = json.loads(site.service.agents.sync(SyncRequest("node-1", owners=("vm",)))["lease"])
    site.service.agents.sync(SyncRequest("node-1", "-", lease["digest"], lease["plan"], ("vm",)))


def work(stock, sent, since=NOON):
    counts = {"stock": {"messages": stock}, "tiered": {"messages": sent}}
    return {"shadow": False, "since": format_time(since), **counts}


def test_an_agent_is_up_to_date_only_with_the_present_state(site):
    site.apply(PLAN)
    sync_until_current(site)
    assert agent_of(site)["up_to_date"]

    site.service.plans.suspend()
    assert not agent_of(site)["up_to_date"]

    sync_until_current(site)
    assert agent_of(site)["up_to_date"]


def test_an_agent_that_calls_but_never_takes_the_plan_is_stuck(site):
    site.apply(PLAN)
    stuck = []
    for _ in range(4):
        site.told("vm")
        stuck.append(status(site.service)["stuck_agents"])
        site.now += 5 * MINUTE
    sync_until_current(site)

    assert [*stuck, status(site.service)["stuck_agents"]] == [0, 0, 0, 1, 0]


def test_applying_says_that_it_ended_a_suspension(site):
    plan_id = site.store(PLAN)
    site.service.plans.suspend()

    replies = [site.service.plans.apply(plan_id, "admin") for _ in range(2)]

    assert [reply["ended_suspension"] for reply in replies] == [True, False]


def test_every_change_is_in_the_audit_trail_and_the_log(site, caplog):
    caplog.set_level(logging.INFO)
    plans, overrides = site.service.plans, site.service.overrides
    plans.apply(site.store(PLAN), "ann", "the first")
    plans.suspend("bob", "Gnocchi is\nodd")
    plans.resume("ann")
    pin = overrides.pin(Selector(resource=("vm",)), "cy", interval=600, reason="audit")
    overrides.remove(pin["id"], "ann", "done")
    for _ in range(2):
        overrides.open_incident(["vm"], "aodh", HOUR)
    plans.rollback(by="bob")

    entries = site.service.audit.page(Paging()).items[::-1]

    assert [(each["by"], each["action"], each["reason"]) for each in entries] == [
        ("ann", "apply", "the first"),
        ("bob", "suspend", "Gnocchi is\nodd"),
        ("ann", "resume", ""),
        ("cy", "pin", "audit"),
        ("ann", "remove override", "done"),
        ("aodh", "incident", ""),
        ("bob", "rollback", ""),
    ]
    assert entries[4]["subject"] == 'pin 1 of {"resource": ["vm"]}, every 600 s'
    assert (entries[-1]["subject"], entries[-1]["at"]) == ("plan 1, to no plan", format_time(NOON))
    assert r"suspend, of 'plan 1', by 'bob', because 'Gnocchi is\nodd'" in caplog.text


def test_a_dead_workers_job_is_taken_over_within_a_minute_and_it_can_write_nothing(site):
    jobs = site.service.jobs
    jobs.submit("reclassify", JobQueue.LEARNING, {}, "admin")
    dead = jobs.claim(JobQueue.LEARNING, "dead")
    site.now += 40
    jobs.beat(dead)
    site.now += 40
    assert jobs.claim(JobQueue.LEARNING, "alive") is None

    site.now += 15
    assert jobs.claim(JobQueue.LEARNING, "alive").id == dead.id

    jobs.finish(dead, {})
    assert (jobs.show(dead.id)["state"], jobs.show(dead.id)["worker"]) == ("running", "alive")
    with site.service.context.database.writing() as connection, pytest.raises(Conflict):
        jobs.require_running(connection, dead)


def test_a_job_that_kills_every_worker_is_given_up(site):
    jobs, claimed = site.service.jobs, []
    for _ in range(2):
        jobs.submit("reclassify", JobQueue.LEARNING, {}, "admin")
    for _ in range(4):
        claimed.append(jobs.claim(JobQueue.LEARNING, "doomed").id)
        site.now += MINUTE

    assert claimed == [1, 1, 1, 2]
    assert "stopped answering" in jobs.show(1)["error"]


def test_a_job_can_be_cancelled_until_it_ends(site):
    jobs = site.service.jobs
    queued = jobs.submit("reclassify", JobQueue.LEARNING, {}, "admin")

    assert jobs.cancel(queued["id"], "ann")["state"] == "cancelled"

    assert jobs.claim(JobQueue.LEARNING, "worker") is None
    with pytest.raises(Conflict, match="has ended"):
        jobs.cancel(queued["id"], "ann")


def test_a_service_that_lacks_the_alarm_source_keeps_its_protection_and_leaves_it_its_jobs(site):
    site.apply(PLAN)
    other = Service(site.conf, lambda: site.now)
    site.add_source("aodh", "alarms", profiles=(ALARM,))
    site.sync()
    queue_periodic_jobs(site.service)

    for queue in (JobQueue.ALARMS, JobQueue.PROFILES):
        Worker(other, [], serves_agents=False).run_jobs(queue)

    assert [each.reason for each in site.told("vm").overrides] == ["alarm"]
    assert site.service.jobs.page(Paging(), "queued", "sync").total == 1
    site.now += HOUR
    assert any("no worker has asked it" in each for each in status(other)["warnings"])
    site.now += DAY
    tidy(other)
    assert site.told("vm").overrides == ()
    other.context.database.close()


def test_a_slow_answer_does_not_replace_a_newer_one(site):
    source = site.add_source("aodh", "alarms", profiles=(ALARM,))

    def slowly():
        del source.fetch
        site.now += 5
        site.service.profiles.sync("aodh")
        return Answer()

    source.fetch = slowly
    site.service.profiles.sync("aodh")

    assert site.service.profiles.sources()[0]["profiles"] == 1


def test_many_notifications_queue_one_sync_of_the_alarms(site):
    site.add_source("aodh", "alarms")
    site.add_source("files")
    for _ in range(3):
        queue_alarm_syncs(site.service)

    [job] = site.service.jobs.page(Paging()).items
    assert job["arguments"] == {"sources": ["aodh"]}


@pytest.mark.parametrize(
    "report",
    [
        {"stock": {"polls": 1}, "tiered": {"polls": 10**400}},
        {"stock": {"polls": -1}},
        {"stock": [1]},
        {"since": "yesterday"},
        {"missed": float("nan")},
        {"watch": {"state": "on", "series": "many"}},
    ],
)
def test_a_bad_report_is_named_and_not_stored_and_the_agent_still_gets_its_plan(site, report):
    site.apply(PLAN)

    assert site.told("vm", report=report).plan

    assert agent_of(site)["stock"] is None
    assert any("its report is refused" in each for each in status(site.service)["warnings"])


def test_a_bad_report_that_an_earlier_release_stored_does_no_harm(site):
    site.told()
    with site.service.context.database.writing() as connection:
        report = {"stock": {"polls": 1}, "tiered": {"polls": 10**400}}
        connection.execute(sa.update(AGENTS).values(report=report))

    assert status(site.service)["savings"]["polls"] is None


@pytest.mark.parametrize("times", [(4_102_444_800.0,), (1.0, float(NOON))])
def test_a_poll_record_with_a_wrong_date_is_refused(site, times):
    site.told(records=(pack_record(PollRecord(times, {CPU: 1})),))

    assert rows_in(site, POLL_RECORDS) == 0
    assert "a clock is wrong" in agent_of(site)["problem"]


@pytest.mark.parametrize("ticks", [400_000, 2_800_000])
def test_a_poll_record_that_unpacks_to_much_is_refused_cheaply(site, ticks):
    text = f'{{"times": [{"1," * ticks}1], "polled": {{}}}}'
    packed = base64.b64encode(zlib.compress(text.encode())).decode()
    tracemalloc.start()
    site.told(records=(packed,))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()

    assert "a poll record is refused" in agent_of(site)["problem"]
    assert peak < 20 << 20


@pytest.mark.parametrize(
    "change", [{"agent": "a\0b"}, {"agent": "a" * 2000}, {"records": ["x"] * 99}]
)
def test_a_request_past_its_limits_is_refused(change):
    with pytest.raises(TieredError):
        decode_request(SyncRequest("node").encode() | change)


def test_retired_agents_and_drifts_of_unknown_series_are_removed(site):
    site.told(plan=site.apply(PLAN), drifting=(CPU, SeriesKey("nobody", "cpu")))
    assert rows_in(site, DRIFTS) == 1
    site.apply(make_plan({}))
    site.now += 31 * DAY

    tidy(site.service)

    assert (rows_in(site, DRIFTS), rows_in(site, AGENTS)) == (0, 0)
    assert site.service.audit.page(Paging(), "forget agent").total == 1


def test_recent_savings_forget_the_past_and_outlast_a_restart(site):
    site.told(report=work(1_000_000, 100_000))
    site.now += 2 * DAY
    site.told(report=work(1_000_100, 100_090))
    site.now += HOUR
    site.told(report=work(100, 70, since=site.now))

    assert status(site.service)["recent_savings"]["messages"] == 0.8


def test_a_plan_that_no_agent_has_asked_for_is_warned_of(site):
    site.apply(PLAN)
    site.service.jobs.submit("reclassify", JobQueue.LEARNING, {}, "admin")
    site.service.jobs.claim(JobQueue.LEARNING, "worker")
    assert status(site.service)["warnings"][0].startswith("no agent has ever called")

    site.told()
    assert status(site.service)["warnings"] == []


def test_an_old_plan_a_long_suspension_and_a_backlog_are_warned_of(site):
    site.apply(PLAN)
    site.service.plans.suspend()
    site.service.jobs.submit("reclassify", JobQueue.LEARNING, {}, "admin")
    job = site.service.jobs.claim(JobQueue.LEARNING, "slow")
    assert status(site.service)["warnings"] == []

    site.now += 400 * DAY
    site.service.jobs.beat(job)

    assert [each.split(" 2024")[0] for each in status(site.service)["warnings"]] == [
        "a job has been unfinished since",
        "plans have been suspended since",
        "the active plan is from",
    ]


def test_the_status_says_when_a_look_fails_and_which_meters_have_none(site):
    on = {"state": "on", "reason": None, "series": 40, "unwatched_meters": ["perf.cpu.cycles"]}
    failed = {"state": "failed", "reason": "timed out", "series": 0, "unwatched_meters": []}
    shadow = work(1000, 150) | {"shadow": True, "wrong": {"fleet": 1, "own": 4}, "watch": on}
    for name, report in (("a", shadow), ("b", {"watch": failed}), ("old", work(10, 5))):
        site.service.agents.sync(SyncRequest(name, report=report))

    shown = status(site.service)

    assert shown["watch"] == {
        "agents": {"on": 1, "off": 0, "failed": 1, "unavailable": 0},
        "series": 40,
        "unwatched_meters": ["perf.cpu.cycles"],
    }
    assert shown["wrong"] == {"fleet": 0.001, "own": 0.004}
    assert "the look of the agent b fails" in shown["warnings"][-1]


def is_watched(effective_plan, resource="new-vm", project=None):
    facts = Facts(SeriesKey(resource, "cpu"), project)
    return describe_watch(effective_plan, facts, Kind.CUMULATIVE, 300) is not None


def test_agents_may_save_without_a_plan_only_once_alarms_are_known_and_unless_suspended(site):
    site.add_source("aodh", "alarms", profiles=(ALARM,))
    assert not is_watched(site.told("new-vm"))

    site.service.profiles.sync("aodh")
    told = site.told("new-vm", "vm")
    assert (is_watched(told), is_watched(told, "vm")) == (True, False)

    site.service.plans.suspend()
    assert not is_watched(site.told("new-vm"))


@pytest.mark.parametrize(
    ("role", "flag", "policies"),
    [
        ("alarms", "critical", None),
        ("billing", "charged", None),
        ("other", "dependency_root", None),
        ("billing", "charged", "policies: [{sampling: tiered, storage: conservative}]"),
    ],
)
def test_a_later_profile_protects_an_instance_that_no_plan_has(
    site, tmp_path, role, flag, policies
):
    if policies:
        (tmp_path / "policies.yaml").write_text(policies)
        site.set("learning", policies=str(tmp_path / "policies.yaml"))
    site.apply(PLAN)
    assert is_watched(site.told("new-vm"), project="shop")

    site.add_source(
        "later", role, profiles=(Profile("p", Selector(project=("shop",)), {flag: True}),)
    )
    site.sync()
    site.now += MINUTE

    told = site.told("new-vm")
    assert (is_watched(told, project="shop"), is_watched(told, project="mill")) == (False, True)


def test_a_broken_mapping_thins_no_instance_that_the_plan_lacks(site, tmp_path):
    site.apply(PLAN)
    site.set("learning", policies=str(tmp_path / "missing.yaml"))

    told = site.told("new-vm", "vm")

    assert (is_watched(told), CPU in told.plan.series) == (False, True)


def test_explaining_a_series_says_whether_it_is_watched(site):
    site.apply(PLAN)
    assert site.service.series.explain(CPU)["watch"]["keep_alive"] == HOUR

    site.add_source("aodh", "alarms", profiles=(ALARM,))
    site.sync()

    assert site.service.series.explain(CPU)["watch"] is None
