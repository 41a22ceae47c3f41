"""Removing what is old, so that the database stops growing."""

import sqlalchemy as sa

from analytics.service.audit import SERVICE, AuditAction
from analytics.service.jobs.queue import JobQueue, JobState
from analytics.service.poll_records import is_within_history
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
from ceilometer_tiered.core.times import DAY, HOUR, format_time

_JOBS_KEPT = 30 * DAY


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
