"""What each kind of job does, and when the periodic ones are due."""

import gc

from analytics.service.jobs.queue import Job, JobQueue, JobState
from analytics.service.jobs.tidy import tidy
from analytics.service.results import Json, Paging
from analytics.service.service import Service
from ceilometer_tiered.core.times import HOUR, MINUTE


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
