"""The state of the whole system at a glance."""

import json
import sys
from collections import Counter
from typing import Any

import sqlalchemy as sa

from analytics.service._gnocchi import last_verification
from analytics.service._jobs.queue import JobQueue, JobState
from analytics.service._links.summary import link_status
from analytics.service._reports import WATCH_STATES, WORK
from analytics.service._results import Conflict, Json, Paging, time_or_none
from analytics.service._rollout.savings import verdict
from analytics.service._service import Service
from analytics.service._warnings import warnings_for
from analytics.store import read_state
from analytics.store.tables import AGENTS, DRIFTS, JOBS, OVERRIDES, PLANS
from ceilometer_tiered.core.plan import OverrideKind
from ceilometer_tiered.core.times import MINUTE
from ceilometer_tiered.delivery import public_key_of

# A worker queues a job to tidy every minute.
_WORKER_SILENT_AFTER = 3 * MINUTE
_LEARNING_JOBS_READ = 30


def status(service: Service) -> Json:
    now = service.context.now()
    agents = service.agents.page(Paging(sys.maxsize >> 1)).items
    sources, refusal = service.profiles.sources(), None
    with service.context.database.reading() as connection:
        state = read_state(connection)
        kinds = _count_stored_overrides(connection, now)
        kinds[OverrideKind.DRIFT] += (drifting := _count_drifts(connection))
        waiting = sa.select(sa.func.max(PLANS.c.id)).filter_by(
            applied=None, based_on=state.active_plan
        )
        active = sa.select(PLANS.c.created, PLANS.c.series).filter_by(id=state.active_plan)
        created, series = connection.execute(active).first() or (None, 0)
        summary = {
            "plan": state.active_plan,
            "plan_created": time_or_none(created),
            "plan_series": series,
            "candidate": connection.scalar(waiting),
            "suspended": state.suspended,
            "suspended_since": time_or_none(state.suspended_at),
            "service_key": public_key_of(state.signing_key),
            "drifting": drifting,
            "overrides": {str(kind): kinds[kind] for kind in OverrideKind},
            "has_worker": _has_worker(connection, now),
            "learning": _learning(connection, state),
            "backlog": _backlog(connection),
            "sources": sources,
            "verification": last_verification(connection),
            **_of_agents(agents),
            **link_status(service.context, service.profiles, connection),
        }
        summary["verdict"] = verdict(service.context, connection, summary)
        try:
            service.profiles.require_alarms_and_billing(connection)
        except Conflict as error:
            refusal = str(error)
    summary["untiered_share"] = state.active_plan and service.series.untiered(state.active_plan)
    warnings = warnings_for(summary, agents, now)
    return summary | {"warnings": list(filter(None, (refusal, *warnings)))}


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


def shares_of_stock(reports: list[Json]) -> dict[str, float | None]:
    """The work in these agents' reports, as shares of what stock would have done."""
    pairs = {name: name for name in WORK} | {"stored_points_without_restoring": "stored_points"}
    return {name: _share(reports, "tiered", name, against) for name, against in pairs.items()}


def saved(shares: dict[str, float | None]) -> dict[str, float | None]:
    """The released key `savings` has the share of work that is still done. This is the rest."""
    return {name: None if share is None else 1 - share for name, share in shares.items()}


def _share(reports: list[Json], side: str, name: str, against: str) -> float | None:
    counted = [each for each in reports if each[side] and each["stock"]]
    stock = sum(each["stock"].get(against, 0) for each in counted)
    return sum(each[side].get(name, 0) for each in counted) / stock if stock else None


def _of_agents(agents: list[Json]) -> Json:
    live = [agent for agent in agents if not agent["silent"]]
    watches = [agent["watch"] for agent in live if agent["watch"]]
    states = Counter(watch["state"] for watch in watches)
    savings = shares_of_stock([agent for agent in live if not agent["shadow"]])
    return {
        "agents": len(agents),
        "shadow_agents": sum(bool(agent["shadow"]) for agent in live),
        "saved": saved(savings),
        "silent_agents": len(agents) - len(live),
        "stuck_agents": sum(agent["stuck"] for agent in agents),
        "savings": savings,
        "recent_savings": shares_of_stock([agent["recent"] for agent in agents]),
        "shadow_savings": shares_of_stock([agent for agent in live if agent["shadow"]]),
        "wrong": {name: _share(live, "wrong", name, "messages") for name in ("fleet", "own")},
        "watch": {
            "agents": {state: states[state] for state in WATCH_STATES},
            "series": sum(watch["series"] for watch in watches),
            "unwatched_meters": sorted(
                {
                    m
                    for watch in watches
                    if watch["state"] == "on"
                    for m in watch["unwatched_meters"]
                }
            ),
        },
    }


def _count_stored_overrides(connection: sa.Connection, now: int) -> Counter[str]:
    """The number of overrides of each kind, found without decoding them all."""
    until = OVERRIDES.c.until
    live = sa.select(OVERRIDES.c.entry).where(until.is_(None) | (until > now))
    return Counter(json.loads(entry)["ground"] for entry in connection.scalars(live))


def _count_drifts(connection: sa.Connection) -> int:
    counting = sa.select(sa.func.count()).select_from(DRIFTS).filter_by(active=True)
    return connection.scalar(counting) or 0


def _has_worker(connection: sa.Connection, now: int) -> bool:
    heard: int = connection.scalar(sa.select(sa.func.max(JOBS.c.heartbeat))) or 0
    return now - heard <= _WORKER_SILENT_AFTER


def _backlog(connection: sa.Connection) -> Json:
    waiting = sa.select(sa.func.count(), sa.func.min(JOBS.c.created))
    count, oldest = connection.execute(waiting.where(JOBS.c.finished.is_(None))).one()
    return {"jobs": count, "since": time_or_none(oldest)}


def _learning(connection: sa.Connection, state: sa.Row[Any]) -> Json:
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
    unread = 0
    for job in done:
        result = connection.execute(sa.select(JOBS.c.result).filter_by(id=job.id)).scalar_one()
        if job is done[0]:
            unread = result.get("unread_series", 0)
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
        "unread_series": unread,
    }
