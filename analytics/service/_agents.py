"""The service's side of a sync, and what it knows of each agent."""

from collections import Counter
from collections.abc import Container, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import sqlalchemy as sa

from analytics.service._audit import SERVICE, AuditAction, AuditTrail
from analytics.service._context import Context
from analytics.service._links.pollers import read_running
from analytics.service._protection.drifts import new_drifts, record_drifts
from analytics.service._protection.overrides import overrides_in_force
from analytics.service._protection.profiles import Profiles
from analytics.service._reports import new_work, read_records, read_report, recent_work, with_work
from analytics.service._results import Conflict, Json, NotFound, Page, Paging
from analytics.service._rollout.modes import Mode, host_of, mode_of
from analytics.service._rollout.savings import add_work
from analytics.store import plan_document, put, read_state
from analytics.store.tables import AGENTS, NOTIFICATION_AGENTS, POLL_RECORDS, hash_of
from ceilometer_tiered.core import SeriesKey
from ceilometer_tiered.core.plan import Override
from ceilometer_tiered.core.policy import PolicyMapping, Profile, RuleSet, SelectorIndex
from ceilometer_tiered.core.restore import PollRecord
from ceilometer_tiered.core.times import DAY, MINUTE, format_time
from ceilometer_tiered.delivery import (
    Lease,
    RunningPoller,
    SyncRequest,
    digest_of,
    seal,
    unpack_records,
    write_content,
)

_LISTED = [column for column in AGENTS.c if column.name != "seen"]


@dataclass(frozen=True)
class _SharedContent:
    """What every agent's slice is cut from."""

    version: tuple[int, int]
    overrides: SelectorIndex[Override]
    mapping: PolicyMapping | None
    profiles: SelectorIndex[Profile]


class Agents:
    def __init__(self, context: Context, profiles: Profiles) -> None:
        self._context = context
        self._database = context.database
        self._profiles = profiles
        self._shared: _SharedContent | None = None

    def sync(self, request: SyncRequest) -> Json:
        """Take an agent's report, and answer with its series, its overrides and a new lease."""
        now = self._context.now()
        report = read_report(request.report)
        running, columns, refusal = read_running(request)
        if request.drifting and request.plan and not report["shadow"]:
            self._save_drifts(request, request.plan)
        with self._database.reading() as connection:
            state = read_state(connection)
            shadow = self._is_shadow(state, request.agent, running)
            # An agent of release 0.1.0 cannot be put in shadow mode, so it is given nothing.
            gets_nothing = state.suspended or (shadow and not running and not report["shadow"])
            plan_id = None if gets_nothing else state.active_plan
            content = (
                write_content(None, (), shadow=shadow)
                if gets_nothing
                else self._content(connection, state, request.owners, shadow)
            )
        expires = now + self._context.conf.agents.lease
        lease = Lease(request.agent, request.nonce, digest_of(content), expires, plan_id)
        up_to_date = (request.digest, request.plan) == (lease.digest, plan_id)
        columns |= {"serial": state.serial, "up_to_date": up_to_date}
        work = self._save_report(request, report, refusal, columns)
        # With nothing to judge by, shadow mode only counts stock's work twice.
        if not report["shadow"] or request.plan or (report["watch"] or {}).get("series"):
            add_work(self._context, bool(report["shadow"]), work)
        unsent = None if request.digest == lease.digest else content
        return seal(lease, unsent, state.signing_key, state.rotations or ())

    def page(self, paging: Paging) -> Page:
        """But for those that were disabled, and have stopped since."""
        heard = (
            AGENTS.c.last_contact >= self._context.now() - self._context.conf.agents.silent_after
        )
        listed = sa.select(*_LISTED).where(AGENTS.c.retired.is_(None) | heard).order_by("name")
        with self._database.reading() as connection:
            return paging.query(connection, listed, partial(self._describe, read_state(connection)))

    def forget(
        self, name: str, by: str = SERVICE, reason: str = "", only_if_silent: bool = False
    ) -> None:
        """Remove a retired host's agent. Its poll records stay, as history needs them."""
        agent = {"name_hash": hash_of(name)}
        with self._database.changing() as (connection, _):
            row = connection.execute(sa.select(*_LISTED).filter_by(**agent)).first()
            if row and only_if_silent and not self._is_silent(row):
                raise Conflict(f"the agent {name!r} has called again", "Leave it")
            table = AGENTS if row else NOTIFICATION_AGENTS
            if not connection.execute(sa.delete(table).filter_by(**agent)).rowcount:
                raise NotFound(f"there is no agent {name!r}", "See 'tierctl status'")
            AuditTrail(self._context).record(connection, by, AuditAction.FORGET_AGENT, name, reason)

    def polls_of(self, key: SeriesKey, since: int) -> tuple[Json | None, dict[float, bool]]:
        """The agent that follows a series now, and whether it read it at each of its ticks."""
        records = POLL_RECORDS.c
        recent = sa.select(records.packed).where(records.last >= since)
        with self._database.reading() as connection:
            for row in connection.execute(
                sa.select(*_LISTED).order_by(-AGENTS.c.last_contact)
            ).all():
                its_own = recent.filter_by(name_hash=row.name_hash).order_by(
                    records.first_ms.desc()
                )
                newest = unpack_records(
                    connection.scalars(its_own.limit(1)).all(), {key.resource_id}
                )
                if any(key in record.polled for record in newest):
                    return self._describe(read_state(connection), row), {
                        time: bool(record.polled[key] >> tick & 1)
                        for record in unpack_records(connection.scalars(its_own), {key.resource_id})
                        if key in record.polled
                        for tick, time in enumerate(record.times)
                    }
        return None, {}

    def retire(self, host: str, at: int) -> None:
        """A host's agents will lose the plugin when they restart, so their silence is no fault."""
        with self._database.writing() as connection:
            names = connection.scalars(sa.select(AGENTS.c.name)).all()
            hashes = [hash_of(name) for name in names if host_of(name) == host]
            connection.execute(
                sa.update(AGENTS).where(AGENTS.c.name_hash.in_(hashes)).values(retired=at)
            )

    def poll_records(
        self, since: int, resources: Container[str] | None = None
    ) -> Iterator[PollRecord]:
        """The poll records, an agent at a time and oldest first, as all may not fit memory."""
        records = POLL_RECORDS.c
        is_wanted = records.last.between(since, self._context.now() + DAY)
        query = sa.select(records.packed).where(is_wanted).order_by(records.first_ms)
        with self._database.reading() as connection:
            agents = connection.scalars(sa.select(records.name_hash).distinct()).all()
        for agent in sorted(agents):
            with self._database.reading() as connection:
                packed = connection.scalars(query.filter_by(name_hash=agent)).all()
            yield from unpack_records(packed, resources)

    def _is_shadow(self, state: sa.Row[Any], agent: str, running: RunningPoller | None) -> bool:
        mode = mode_of(self._context, state, agent, running.groups if running else ())
        return mode is Mode.SHADOW or self._is_held(state, running)

    def _is_held(self, state: sa.Row[Any], running: RunningPoller | None) -> bool:
        waits = self._context.conf.agents.wait_for_pipelines
        return bool(waits and state.hold and running and running.sends)

    def _content(
        self, connection: sa.Connection, state: sa.Row[Any], owners: tuple[str, ...], shadow: bool
    ) -> str:
        shared, now = self._shared, self._context.now()
        # The mapping, and profiles that make no override, change with no new serial.
        if shared is None or shared.version != (state.serial, now // MINUTE):
            rules = self._profiles.rules_for_unplanned(connection, state.active_plan)
            shared = self._shared = _SharedContent(
                (state.serial, now // MINUTE),
                SelectorIndex(overrides_in_force(connection, now)),
                rules.mapping if rules else None,
                SelectorIndex(rules.profiles if rules else ()),
            )
        profiles = tuple(shared.profiles.near(owners))
        return write_content(
            plan_document(connection, state.active_plan, owners) if state.active_plan else None,
            shared.overrides.near(owners),
            RuleSet(shared.mapping, profiles) if shared.mapping else None,
            shadow,
        )

    def _save_drifts(self, request: SyncRequest, plan_id: int) -> None:
        with self._database.reading() as connection:
            drifting = new_drifts(connection, plan_id, request.drifting)
        if drifting:
            with self._database.changing() as (connection, state):
                # Drift from an earlier plan says nothing about this one.
                if plan_id == state.active_plan:
                    record_drifts(connection, drifting, self._context.now())

    def _save_report(
        self, request: SyncRequest, report: Json, refusal: str | None, columns: Json
    ) -> Counter[str]:
        """Return the work that is new in it."""
        now, agent = self._context.now(), {"name_hash": hash_of(request.agent)}
        records, problem = read_records(request, now)
        with self._database.writing() as connection:
            old = connection.execute(sa.select(*_LISTED).filter_by(**agent)).first()
            work = new_work(read_report(old.report if old else {}), report, now)
            started = (columns["running"] or {}).get("started", 0)
            behind_since = old.behind_since if old and not self._is_silent(old) else None
            put(
                connection,
                AGENTS,
                agent,
                name=request.agent,
                last_contact=now,
                plan_id=request.plan,
                behind_since=None if columns["up_to_date"] else behind_since or now,
                report=report | {"refused": report["problem"] or problem or refusal},
                recent=with_work(
                    old.recent if old else None, Counter() if report["shadow"] else work, now
                ),
                retired=old.retired if old and started <= (old.retired or 0) else None,
                **columns,
            )
            for record in records:
                put(
                    connection, POLL_RECORDS, agent | {"first_ms": record.pop("first_ms")}, **record
                )
        return work

    def _is_silent(self, row: sa.Row[Any]) -> bool:
        limit: int = self._context.conf.agents.silent_after
        return bool(self._context.now() - row.last_contact > limit)

    def _describe(self, state: sa.Row[Any], row: sa.Row[Any]) -> Json:
        silent, report = self._is_silent(row), read_report(row.report)
        behind = row.last_contact - (row.behind_since or row.last_contact)
        running = RunningPoller(**row.running) if row.running else None
        mode = mode_of(self._context, state, row.name, running.groups if running else ())
        return {
            "name": row.name,
            "mode": str(mode),
            "held": mode is Mode.LIVE and self._is_held(state, running),
            "retired": row.retired is not None,
            "running": row.running,
            "last_contact": format_time(row.last_contact),
            "silent": silent,
            "plan": row.plan_id,
            "up_to_date": row.up_to_date and row.serial == state.serial,
            "stuck": not silent and behind > self._context.conf.agents.silent_after,
            **report,
            "problem": report["problem"] or row.report.get("refused"),
            "recent": recent_work(row.recent, self._context.now()),
        }
