"""The state of the whole system at a glance."""

import json
import sys
from collections import Counter
from collections.abc import Iterator

import sqlalchemy as sa

from analytics.service._jobs.queue import JobState
from analytics.service._results import Conflict, Json, Paging
from analytics.service._service import Service
from analytics.store import read_state
from analytics.store.tables import DRIFTS, JOBS, OVERRIDES, PLANS
from ceilometer_tiered.core.plan import OverrideKind
from ceilometer_tiered.core.times import MINUTE
from ceilometer_tiered.delivery import public_key_of

_WORK = ("polls", "calls", "messages", "stored_points")
# A worker queues housekeeping every minute.
_WORKER_SILENT_AFTER = 3 * MINUTE


def status(service: Service) -> Json:
    now = service.context.now()
    agents = service.agents.page(Paging(sys.maxsize >> 1)).items
    sources = service.profiles.sources()
    with service.context.database.reading() as connection:
        state = read_state(connection)
        kinds = _count_stored_overrides(connection, now)
        kinds[OverrideKind.DRIFT] += (drifting := _count_drifts(connection))
        waiting = sa.select(sa.func.max(PLANS.c.id)).filter_by(
            applied=None, based_on=state.active_plan
        )
        summary = {
            "plan": state.active_plan,
            "candidate": connection.scalar(waiting),
            "suspended": state.suspended,
            "service_key": public_key_of(state.signing_key),
            "agents": len(agents),
            "silent_agents": sum(agent["silent"] for agent in agents),
            "drifting": drifting,
            "overrides": {str(kind): kinds[kind] for kind in OverrideKind},
            "savings": shares_of_stock([a for a in agents if not (a["shadow"] or a["silent"])]),
            "sources": sources,
        }
        warnings = list(_service_warnings(service, connection, now))
    warnings += [
        f"the agent {a['name']} is silent since {a['last_contact']}" for a in agents if a["silent"]
    ]
    for source in sources:
        if source["error"]:
            warnings.append(f"the source {source['name']} is down: {source['error']}")
        warnings += [f"{source['name']}: {warning}" for warning in source["warnings"]]
    return summary | {"warnings": warnings}


def brief_status(service: Service) -> Json:
    with service.context.database.reading() as connection:
        state, has_worker = read_state(connection), _has_worker(connection, service.context.now())
    return {"plan": state.active_plan, "suspended": state.suspended, "has_worker": has_worker}


def shares_of_stock(agents: list[Json]) -> dict[str, float | None]:
    """What these agents have done since they started, as shares of what stock would have."""

    def total(side: str, name: str) -> float:
        counts = (agent[side].get(name) for agent in agents if isinstance(agent[side], dict))
        return sum(count for count in counts if isinstance(count, int))

    pairs = {name: name for name in _WORK} | {"stored_points_without_restoring": "stored_points"}
    return {
        name: total("tiered", name) / stock if (stock := total("stock", against)) else None
        for name, against in pairs.items()
    }


def _count_stored_overrides(connection: sa.Connection, now: int) -> Counter[str]:
    """The number of overrides of each kind, found without decoding them all."""
    until = OVERRIDES.c.until
    live = sa.select(OVERRIDES.c.entry).where(until.is_(None) | (until > now))
    return Counter(json.loads(entry)["ground"] for entry in connection.scalars(live))


def _count_drifts(connection: sa.Connection) -> int:
    return (
        connection.scalar(sa.select(sa.func.count()).select_from(DRIFTS).filter_by(active=True))
        or 0
    )


def _has_worker(connection: sa.Connection, now: int) -> bool:
    heard: int = connection.scalar(sa.select(sa.func.max(JOBS.c.heartbeat))) or 0
    return now - heard <= _WORKER_SILENT_AFTER


def _service_warnings(service: Service, connection: sa.Connection, now: int) -> Iterator[str]:
    try:
        service.profiles.require_alarms_and_billing(connection)
    except Conflict as refusal:
        yield str(refusal)
    if not _has_worker(connection, now):
        yield "no worker is running, so agents get no plan and profiles are not synced"
    learning = sa.select(JOBS).filter_by(kind="learn").where(JOBS.c.finished.is_not(None))
    last = connection.execute(learning.order_by(JOBS.c.id.desc()).limit(1)).first()
    if last and last.state == JobState.FAILED:
        yield f"learning failed: {last.error}"
