"""The state of the whole system at a glance, and the steps of the rollout by that state."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import sqlalchemy as sa

from analytics.service import replies
from analytics.service.health.probes import INSTALL_ADD_ON
from analytics.service.health.problems import Link
from analytics.service.health.summary import Fleet, describe_readings, find_problems
from analytics.service.jobs.queue import JobQueue, JobState
from analytics.service.options import REQUIRED_ROLES
from analytics.service.results import Json, time_or_none
from analytics.service.rollout import host_of
from analytics.service.savings import saved_since, verdict
from analytics.service.service import Service
from analytics.store.database import read_state
from analytics.store.tables import AGENTS, JOBS, OVERRIDES, PLANS
from ceilometer_tiered.core.plan import OverrideKind
from ceilometer_tiered.core.text import plural
from ceilometer_tiered.core.times import DAY, MINUTE
from ceilometer_tiered.delivery.envelope import public_key_of
from ceilometer_tiered.delivery.states import PollerState

_WATCH_STATES = ("on", "off", "failed", "unavailable")

# A worker queues a job to tidy every minute.
_WORKER_SILENT_AFTER = 3 * MINUTE
_LEARNING_JOBS_READ = 30
# With today, a week.
_SAVINGS_SHOWN = 6 * DAY

_USUAL_FILE = "/etc/ceilometer-tiered/ceilometer-tiered.conf"


def status(service: Service) -> replies.ServiceStatus:
    return status_and_fleet(service)[0]


def status_and_fleet(service: Service) -> tuple[replies.ServiceStatus, Fleet]:
    now, sources = service.context.now(), service.profiles.sources()
    with service.context.database.reading() as connection:
        state, fleet = read_state(connection), Fleet.read(service, connection)
        kinds = _count_overrides(connection, now)
        waiting = sa.select(sa.func.max(PLANS.c.id)).filter_by(
            applied=None, based_on=state.active_plan
        )
        active = sa.select(PLANS.c.created, PLANS.c.series).filter_by(id=state.active_plan)
        created, series = connection.execute(active).first() or (None, 0)
        summary: replies.ServiceSummary = {
            "plan": state.active_plan,
            "plan_created": time_or_none(created),
            "plan_series": series,
            "candidate": connection.scalar(waiting),
            "suspended": state.suspended,
            "suspended_since": time_or_none(state.suspended_at),
            "service_key": public_key_of(state.signing_key),
            "overrides": {str(kind): kinds[kind] for kind in OverrideKind},
            "has_worker": _has_worker(connection, now),
            "learning": _learning(connection, state),
            "backlog": _backlog(connection),
            "sources": sources,
            "saved": saved_since(connection, now - _SAVINGS_SHOWN),
            "recently_saved": saved_since(connection, now - DAY),
            "gives_up_detail": service.agents.gives_up_detail(connection, fleet.running),
            **_of_fleet(fleet),
        }
        problems = find_problems(service, connection, fleet, summary)
        found: replies.ServiceStatus = {
            **summary,
            "problems": [each.describe() for each in problems],
            "warnings": list(map(str, problems)),
            "readings": describe_readings(fleet, problems),
            "verdict": verdict(service.context, connection, summary, problems),
            "untiered_share": state.active_plan and service.series.untiered(state.active_plan),
        }
    return found, fleet


def brief_status(service: Service) -> Json:
    """The part that is quick to find. `behind` agents have not confirmed the present state."""
    counting = sa.select(sa.func.count()).select_from(AGENTS).filter_by(retired=None)
    with service.context.database.reading() as connection:
        state, has_worker = read_state(connection), _has_worker(connection, service.context.now())
        agents = connection.scalar(counting) or 0
        confirmed = connection.scalar(counting.filter_by(up_to_date=True, serial=state.serial)) or 0
    brief = {"plan": state.active_plan, "suspended": state.suspended, "has_worker": has_worker}
    return brief | {
        "suspended_at": state.suspended_at,
        "agents": agents,
        "behind": agents - confirmed,
    }


def _of_fleet(fleet: Fleet) -> replies.FleetSummary:
    agents, running = fleet.pollers, fleet.running
    return {
        "agents": len(agents),
        "silent_agents": sum(each.silent for each in agents),
        "stuck_agents": sum(each.stuck for each in agents),
        "shadow_agents": sum(each.shadow and not each.silent for each in agents),
        "hosts": len({host_of(each.name) for each in agents}),
        "saving_hosts": len({each.host for each in running if each.batches.state == "on"}),
        "notification_agents": [each.describe() for each in fleet.pipelines],
        "add_on": fleet.probes.get(Link.GNOCCHI, {}).get("add_on"),
        "fast": _of_fast_readings(running),
        "watch": _of_watches(running),
    }


def _of_fast_readings(running: Sequence[PollerState]) -> replies.FastReadings:
    """The agents that take them, and why the others do not, the commonest reason first."""
    reasons = Counter(each.fast.reason for each in running if each.fast.state != "on")
    why_not = [
        replies.WhyNot(reason=why or "", agents=count) for why, count in reasons.most_common()
    ]
    return {"agents": len(running) - reasons.total(), "why_not": why_not}


def _of_watches(running: Sequence[PollerState]) -> replies.Watches:
    states = Counter(each.watch.state for each in running)
    return {
        "agents": {state: states[state] for state in _WATCH_STATES},
        "series": sum(each.watched_series for each in running),
        "unwatched_meters": sorted({meter for each in running for meter in each.unwatched_meters}),
    }


def _count_overrides(connection: sa.Connection, now: int) -> Counter[str]:
    """The number of overrides of each kind, found without decoding them all."""
    until = OVERRIDES.c.until
    live = sa.select(OVERRIDES.c.entry).where(until.is_(None) | (until > now))
    return Counter(json.loads(entry)["ground"] for entry in connection.scalars(live))


def _has_worker(connection: sa.Connection, now: int) -> bool:
    heard: int = connection.scalar(sa.select(sa.func.max(JOBS.c.heartbeat))) or 0
    return now - heard <= _WORKER_SILENT_AFTER


def _backlog(connection: sa.Connection) -> replies.Backlog:
    waiting = sa.select(sa.func.count(), sa.func.min(JOBS.c.created))
    count, oldest = connection.execute(waiting.where(JOBS.c.finished.is_(None))).one()
    return {"jobs": count, "since": time_or_none(oldest)}


def _learning(connection: sa.Connection, state: sa.Row[Any]) -> replies.LearningRecord:
    """How the periodic learning has gone, and the job that is learning now."""
    learning = sa.select(JOBS.c.id, JOBS.c.kind, JOBS.c.state, JOBS.c.finished, JOBS.c.error)
    learning = learning.filter_by(lane=JobQueue.LEARNING).order_by(JOBS.c.id.desc())
    jobs = learning.filter_by(kind="learn")
    # A reclassification that made a plan shows that the cause of an earlier failure is mended.
    telling = JOBS.c.result.is_not(None) | (JOBS.c.kind == "learn")
    ended = connection.execute(
        learning.where(telling, JOBS.c.finished.is_not(None)).limit(1)
    ).first()
    done = connection.execute(jobs.filter_by(state=JobState.DONE).limit(_LEARNING_JOBS_READ)).all()
    has_failed = ended and (ended.kind, ended.state) == ("learn", JobState.FAILED)
    refusals: list[str] = []

    def result_of(job: Any) -> Json:
        return dict(connection.execute(sa.select(JOBS.c.result).filter_by(id=job.id)).scalar_one())

    for result in map(result_of, done):
        # A person may have applied the candidate since.
        if not result.get("refused") or (
            not refusals and (state.active_plan or 0) >= result["refused"]
        ):
            break
        refusals.append(f"plan {result['refused']} was {result['note']}")
    return {
        "job": connection.scalar(learning.where(JOBS.c.finished.is_(None)).limit(1)),
        "succeeded": time_or_none(done[0].finished if done else None),
        "error": ended.error if ended and has_failed else None,
        "refused_candidates": len(refusals),
        "refusal": refusals[0] if refusals else None,
        "unread_series": _unread(*map(result_of, done[:2])) if done else 0,
    }


def _unread(last: Json, before: Json | None = None) -> int:
    """An instance that was made just before a job has no points yet, which is no fault once."""
    earlier = (before or {}).get("unread", ())
    is_again = any(each in earlier for each in last.get("unread", ()))
    return int(last.get("unread_series", 0) - (0 if is_again else last.get("unread_new_series", 0)))


def _step(
    name: str,
    done: bool,
    finding: str,
    remedy: str | None = None,
    file: str | None = None,
    required: bool = False,
) -> replies.ChecklistStep:
    return replies.ChecklistStep(
        name=name, done=done, finding=finding, remedy=remedy, file=file, required=required
    )


def checklist(service: Service, status: replies.ServiceStatus) -> list[replies.ChecklistStep]:
    own_file = str((service.context.conf.config_file or [_USUAL_FILE])[-1])

    def judged(
        name: str, links: set[str], finding: str, file: str | None = None
    ) -> replies.ChecklistStep:
        for each in status["problems"]:
            if each["link"] in links:
                return _step(name, False, each["what"], each["remedy"], file)
        return _step(name, True, finding)

    agents = f"{plural(status['agents'], 'polling agent')} called"
    steps = [
        judged("message bus", {Link.BUS}, "nothing is wrong with it", own_file),
        judged("worker", {Link.SERVICE}, "one is running"),
        judged("agents", {Link.POLLING, Link.NOTIFICATION, Link.READINGS}, agents),
    ]
    if status["add_on"] is False:
        finding = "with the add-on, Gnocchi works and stores less, and can hold faster readings"
        steps.append(_step("Gnocchi add-on", False, finding, INSTALL_ADD_ON))
    elif status["add_on"]:
        steps.append(judged("Gnocchi add-on", {Link.ADD_ON}, "Gnocchi has it"))
    return [*steps, *_of_tiers(status), *_of_protection(service, status, own_file)]


def _of_tiers(status: replies.ServiceStatus) -> Iterator[replies.ChecklistStep]:
    if candidate := status["candidate"]:
        finding = f"plan {candidate} is learned, and waits for you"
        yield _step("plan", False, finding, f"Review it, and run 'tierctl plan apply {candidate}'")
    elif status["plan"]:
        yield _step("plan", True, f"plan {status['plan']} is active")
    else:
        finding = "no plan says yet which instances to read more often"
        yield _step("plan", False, finding, "The service learns one as soon as it has some history")
    if reasons := status["fast"]["why_not"]:
        finding = f"no faster readings are taken on some hosts, as {reasons[0]['reason']}"
        yield _step("faster readings", bool(status["fast"]["agents"]), finding)


def _of_protection(
    service: Service, status: replies.ServiceStatus, own_file: str
) -> Iterator[replies.ChecklistStep]:
    with service.context.database.reading() as connection:
        lacking = service.profiles.lacking(connection)
    for role in REQUIRED_ROLES if status["gives_up_detail"] else ():
        names = ", ".join(each["name"] for each in status["sources"] if each["role"] == role)
        if lack := lacking.get(role):
            yield _step(role, False, lack.cause, lack.remedy, None if names else own_file, True)
        else:
            finding = f"known from {names}" if names else "declared absent in [profiles] absent"
            yield _step(role, True, finding, required=True)
