"""What keeps the service going with nobody looking. tests/live runs these on other databases."""

import json
import logging

import pytest
import sqlalchemy as sa

from analytics.profile_sources.answer import Answer
from analytics.service.jobs.queue import JobQueue
from analytics.service.jobs.tasks import queue_alarm_syncs, queue_periodic_jobs, tidy
from analytics.service.jobs.worker import Worker
from analytics.service.overview import status
from analytics.service.results import Conflict, Paging
from analytics.service.service import Service
from analytics.store.tables import AGENTS, OWNERS, RECEIPTS, RUNS
from ceilometer_tiered.core import Facts, Kind, SeriesKey, TieredError
from ceilometer_tiered.core.explain import explain_series
from ceilometer_tiered.core.policy import Profile, Selector
from ceilometer_tiered.core.times import DAY, HOUR, MINUTE, format_time
from ceilometer_tiered.delivery.states import SyncRequest, decode_request
from tests.support.plans import assign, make_plan
from tests.support.service.running import Host, report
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
    "change",
    [
        {"agent": "a\0b"},
        {"agent": "a" * 2000},
        {"records": ["x"] * 65},
        {"owners": ["x"] * 100_001},
    ],
)
def test_a_request_past_its_limits_is_refused(change):
    with pytest.raises(TieredError):
        decode_request(SyncRequest("node").encode() | change)


def test_retired_agents_are_removed_with_all_that_is_kept_of_them(site):
    report(site, Host(site, owners={"vm": "web"}).poll())
    tables = (AGENTS, OWNERS, RUNS, RECEIPTS)
    assert [rows_in(site, each) for each in tables] == [1] * 4
    site.now += 31 * DAY

    tidy(site.service)

    assert [rows_in(site, each) for each in tables] == [0] * 4
    assert site.service.audit.page(Paging(), "forget agent").total == 2


def test_an_old_plan_a_long_suspension_and_a_backlog_are_warned_of(site):
    site.apply(PLAN)
    site.service.plans.suspend()
    site.service.jobs.submit("reclassify", JobQueue.LEARNING, {}, "admin")
    job = site.service.jobs.claim(JobQueue.LEARNING, "slow")
    before = status(site.service)["problems"]

    site.now += 400 * DAY
    site.service.jobs.beat(job)

    found = [each["check"] for each in status(site.service)["problems"] if each not in before]
    assert found == ["backlog", "suspended", "old"]


def how_polled(effective_plan, project=None):
    """Of an instance that no plan has."""
    facts = Facts(SeriesKey("new-vm", "cpu"), project)
    return explain_series(effective_plan, facts, Kind.CUMULATIVE, NOON, 60, 300).polled


@pytest.mark.parametrize(("role", "polled"), [("other", "every 1 min"), ("alarms", "every 5 min")])
def test_a_critical_profile_has_a_new_instance_read_at_every_tick_and_an_alarm_does_not(
    site, role, polled
):
    site.apply(PLAN)
    later = Profile("p", Selector(project=("shop",)), {"critical": True})
    site.add_source("later", role, profiles=(later,))
    site.sync()

    told = site.told("new-vm")

    assert how_polled(told, "shop").startswith(polled)
    assert (how_polled(told, "mill"), len(told.overrides)) == ("every 5 min", 1)


def test_a_broken_mapping_costs_no_agent_its_plan(site, tmp_path):
    site.apply(PLAN)
    site.set("learning", policies=str(tmp_path / "missing.yaml"))
    assert CPU in site.told("new-vm", "vm").plan.series
