"""What each kind of job does, and when the periodic ones are due."""

import gc

import sqlalchemy as sa

from analytics.service.audit import SERVICE, AuditAction
from analytics.service.jobs.queue import Job, JobQueue, JobState
from analytics.service.poll_records import is_within_history
from analytics.service.results import Json, Paging
from analytics.service.service import Service
from analytics.store.tables import (
    AGENTS,
    ARRIVALS,
    AUDIT,
    JOBS,
    NOTIFICATION_AGENTS,
    OVERRIDES,
    OWNERS,
    POLL_RECORDS,
    RECEIPTS,
    RUNS,
    SAVINGS,
    SESSIONS,
)
from ceilometer_tiered.core.times import DAY, HOUR, MINUTE, format_time

_JOBS_KEPT = 30 * DAY


def queue_periodic_jobs(service: Service) -> None:
    context, now = service.context, service.context.now()
    for name, source in context.sources.items():
        queue = JobQueue.ALARMS if source.role == "alarms" else JobQueue.PROFILES
        turn = now - now % source.interval
        service.jobs.submit_turn("sync", queue, {"sources": [name]}, f"sync {name}", turn)
    service.jobs.submit_turn("tidy", JobQueue.PROFILES, {}, "tidy", now - now % MINUTE)
    if interval := context.conf.learning.interval:
        last = service.jobs.page(Paging(1), kind="learn").items
        if not service.plans.page(Paging(1)).total or (
            last and last[0]["state"] == JobState.FAILED
        ):
            # A short outage should not cost a day's learning, nor the first plan.
            interval = min(interval, HOUR)
        service.jobs.submit_turn("learn", JobQueue.LEARNING, {}, "learn", now - now % interval)


def queue_alarm_syncs(service: Service) -> None:
    """Have the alarms read now, and not only at their next turn."""
    for name, source in service.context.sources.items():
        if source.role == "alarms":
            service.jobs.submit_unless_waiting("sync", JobQueue.ALARMS, {"sources": [name]})


def perform(service: Service, job: Job) -> Json:
    if job.kind == "sync":
        return _sync(service, job.arguments["sources"])
    if job.kind == "tidy":
        tidy(service)
        return {}
    # Slow to import, and needed by one queue only.
    from analytics.service.learning.job import LearningJob

    # Plans and replies are millions of small objects with no cycles, so looking for those is waste.
    thresholds = gc.get_threshold()
    gc.set_threshold(1_000_000)
    try:
        learning = LearningJob(service, job)
        return {"learn": learning.periodic, "reclassify": learning.on_request}[job.kind]()
    finally:
        gc.set_threshold(*thresholds)


def _sync(service: Service, names: list[str]) -> Json:
    service.profiles.require_known(names)
    for name in names:
        service.profiles.sync(name)
    service.profiles.refresh_overrides()
    return {"sources": [each for each in service.profiles.sources() if each["name"] in names]}


def tidy(service: Service) -> None:
    context, now = service.context, service.context.now()
    # The mapping may have been edited, or a source removed.
    service.profiles.refresh_overrides()
    service.plans.prune()
    records, runs = POLL_RECORDS.c, sa.select(RUNS.c.run_hash)
    with context.database.changing() as (connection, _):
        _tidy_jobs(service, connection, now)
        for table, is_old in (
            (OVERRIDES, OVERRIDES.c.until < now - DAY),
            (POLL_RECORDS, ~is_within_history(records.last, now)),
            (RUNS, RUNS.c.heard < now - DAY),
            # An agent with nothing to send has no new receipts, and must keep its old ones.
            (RECEIPTS, (RECEIPTS.c.heard < now - DAY) & RECEIPTS.c.run_hash.not_in(runs)),
            (SESSIONS, SESSIONS.c.until < now),
            (AUDIT, AUDIT.c.at < now - context.conf.plans.keep_audit * DAY),
            (SAVINGS, SAVINGS.c.day < now - context.conf.plans.keep_audit * DAY),
            (ARRIVALS, ARRIVALS.c.at < now - _JOBS_KEPT),
        ):
            connection.execute(sa.delete(table).where(is_old))
        for agents in (AGENTS, NOTIFICATION_AGENTS):
            _forget_retired_agents(service, connection, agents, now)


def _tidy_jobs(service: Service, connection: sa.Connection, now: int) -> None:
    context = service.context
    # A periodic job's row is what stops its turn from being taken twice.
    routine = max([HOUR, *(source.interval for source in context.sources.values())])
    is_routine = (JOBS.c.created_by == SERVICE) & JOBS.c.lane.in_(
        [JobQueue.ALARMS, JobQueue.PROFILES]
    )
    longest = max(_JOBS_KEPT, context.conf.learning.interval)
    connection.execute(sa.delete(JOBS).where(is_routine, JOBS.c.finished < now - routine))
    connection.execute(sa.delete(JOBS).where(JOBS.c.finished < now - longest))
    unclaimed = sa.update(JOBS).filter_by(kind="sync").where(JOBS.c.finished.is_(None))
    connection.execute(
        unclaimed.where(JOBS.c.created < now - DAY).values(
            state=JobState.FAILED, finished=now, error="no worker has its sources"
        )
    )


def _forget_retired_agents(
    service: Service, connection: sa.Connection, agents: sa.Table, now: int
) -> None:
    is_retired = agents.c.last_contact < now - service.context.conf.agents.forget_after
    retired = sa.select(agents.c.name, agents.c.last_contact).where(is_retired)
    for name, last_contact in connection.execute(retired).all():
        reason = f"silent since {format_time(last_contact)}"
        service.audit.record(connection, SERVICE, AuditAction.FORGET_AGENT, name, reason)
    hashes = sa.select(agents.c.name_hash).where(is_retired)
    connection.execute(sa.delete(OWNERS).where(OWNERS.c.name_hash.in_(hashes)))
    connection.execute(sa.delete(agents).where(is_retired))
