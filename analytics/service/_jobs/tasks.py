"""What each kind of job does, and when the periodic ones are due."""

import sqlalchemy as sa

from analytics.service._jobs.queue import Job, JobQueue
from analytics.service._protection.drifts import forget_old_drifts
from analytics.service._results import Json, Paging
from analytics.service._service import Service
from analytics.store.tables import JOBS, OVERRIDES, POLL_RECORDS
from ceilometer_tiered.core.times import DAY, HOUR, MINUTE, WEEK

# Learning reads eight weeks.
_RECORDS_KEPT = 9 * WEEK
_JOBS_KEPT = 30 * DAY


def queue_periodic_jobs(service: Service) -> None:
    context, now = service.context, service.context.now()
    for name, source in context.sources.items():
        queue = JobQueue.ALARMS if source.role == "alarms" else JobQueue.PROFILES
        turn = now - now % source.interval
        service.jobs.submit_turn("sync", queue, {"sources": [name]}, f"sync {name}", turn)
    service.jobs.submit_turn("tidy", JobQueue.PROFILES, {}, "tidy", now - now % MINUTE)
    if interval := context.conf.learning.interval:
        if not service.plans.page(Paging(1)).total:
            # A cloud that has history should have a plan on its first day, even after a failure.
            interval = min(interval, HOUR)
        service.jobs.submit_turn("learn", JobQueue.LEARNING, {}, "learn", now - now % interval)


def perform(service: Service, job: Job) -> Json:
    if job.kind == "sync":
        return _sync(service, job.arguments["sources"])
    if job.kind == "tidy":
        return _tidy(service)
    # Slow to import, and needed by one queue only.
    from analytics.service._jobs.learning import Learning

    learning = Learning(service)
    return {"learn": learning.periodic, "reclassify": learning.on_request}[job.kind](job)


def _sync(service: Service, names: list[str]) -> Json:
    service.profiles.require_known(names)
    for name in names:
        service.profiles.sync(name)
    service.profiles.refresh_overrides()
    return {"sources": [each for each in service.profiles.sources() if each["name"] in names]}


def _tidy(service: Service) -> Json:
    context, now = service.context, service.context.now()
    # The mapping may have been edited, or a source removed.
    service.profiles.refresh_overrides()
    service.plans.prune()
    # A periodic job's row is what stops its turn from being taken twice.
    routine = max([HOUR, *(source.interval for source in context.sources.values())])
    is_routine = JOBS.c.turn.is_not(None) & (JOBS.c.lane != JobQueue.LEARNING)
    longest = max(_JOBS_KEPT, context.conf.learning.interval)
    with context.database.changing() as (connection, _):
        connection.execute(sa.delete(JOBS).where(is_routine, JOBS.c.finished < now - routine))
        connection.execute(sa.delete(JOBS).where(JOBS.c.finished < now - longest))
        connection.execute(sa.delete(OVERRIDES).where(OVERRIDES.c.until < now - DAY))
        connection.execute(sa.delete(POLL_RECORDS).where(POLL_RECORDS.c.last < now - _RECORDS_KEPT))
        forget_old_drifts(connection, now)
    return {}
