"""The service's side of a sync, and what it knows of each agent."""

from collections.abc import Container, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

import sqlalchemy as sa

from analytics.service._audit import SERVICE, AuditAction, AuditTrail
from analytics.service._context import Context
from analytics.service._protection.drifts import new_drifts, record_drifts
from analytics.service._protection.overrides import overrides_in_force
from analytics.service._protection.profiles import Profiles
from analytics.service._reports import read_records, read_report, recent_work, with_new_work
from analytics.service._results import Conflict, Json, NotFound, Page, Paging
from analytics.store import plan_document, put, read_state
from analytics.store.tables import AGENTS, POLL_RECORDS, hash_of
from ceilometer_tiered.core import SeriesKey, TieredError
from ceilometer_tiered.core.plan import Override
from ceilometer_tiered.core.policy import PolicyMapping, Profile, RuleSet, SelectorIndex
from ceilometer_tiered.core.restore import PollRecord
from ceilometer_tiered.core.times import DAY, MINUTE, format_time
from ceilometer_tiered.delivery import (
    Lease,
    SyncRequest,
    digest_of,
    seal,
    unpack_record,
    write_content,
)


@dataclass(frozen=True)
class _SharedContent:
    """What every agent's slice is cut from."""

    version: tuple[int, int]
    overrides: SelectorIndex[Override]
    mapping: PolicyMapping | None
    profiles: SelectorIndex[Profile]


def _unpacked(packed: Iterable[str], resources: Container[str] | None) -> Iterator[PollRecord]:
    for each in packed:
        # An earlier release stored records that are past today's limits.
        with suppress(TieredError):
            yield unpack_record(each, resources)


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
        if request.drifting and request.plan and not report["shadow"]:
            self._save_drifts(request, request.plan)
        with self._database.reading() as connection:
            state = read_state(connection)
            plan_id = None if state.suspended else state.active_plan
            content = self._content(connection, state, request.owners)
        expires = now + self._context.conf.agents.lease
        lease = Lease(request.agent, request.nonce, digest_of(content), expires, plan_id)
        up_to_date = (request.digest, request.plan) == (lease.digest, plan_id)
        self._save_report(request, report, state.serial, up_to_date)
        return seal(lease, None if request.digest == lease.digest else content, state.signing_key)

    def page(self, paging: Paging) -> Page:
        with self._database.reading() as connection:
            describe = partial(self._describe, read_state(connection).serial)
            return paging.query(connection, sa.select(AGENTS).order_by("name"), describe)

    def forget(
        self, name: str, by: str = SERVICE, reason: str = "", only_if_silent: bool = False
    ) -> None:
        """Remove a retired host's agent. Its poll records stay, as history needs them."""
        agent = {"name_hash": hash_of(name)}
        with self._database.changing() as (connection, _):
            if (row := connection.execute(sa.select(AGENTS).filter_by(**agent)).first()) is None:
                raise NotFound(f"there is no agent {name!r}", "See 'tierctl status'")
            if only_if_silent and not self._is_silent(row):
                raise Conflict(f"the agent {name!r} has called again", "Leave it")
            connection.execute(sa.delete(AGENTS).filter_by(**agent))
            AuditTrail(self._context).record(connection, by, AuditAction.FORGET_AGENT, name, reason)

    def polls_of(self, key: SeriesKey, since: int) -> tuple[Json | None, dict[float, bool]]:
        """The agent that follows a series now, and whether it read it at each of its ticks."""
        records = POLL_RECORDS.c
        recent = sa.select(records.packed).where(records.last >= since)
        with self._database.reading() as connection:
            for row in connection.execute(sa.select(AGENTS).order_by(-AGENTS.c.last_contact)).all():
                its_own = recent.filter_by(name_hash=row.name_hash).order_by(
                    records.first_ms.desc()
                )
                newest = _unpacked(connection.scalars(its_own.limit(1)).all(), {key.resource_id})
                if any(key in record.polled for record in newest):
                    return self._describe(read_state(connection).serial, row), {
                        time: bool(record.polled[key] >> tick & 1)
                        for record in _unpacked(connection.scalars(its_own), {key.resource_id})
                        if key in record.polled
                        for tick, time in enumerate(record.times)
                    }
        return None, {}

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
            yield from _unpacked(packed, resources)

    def _content(
        self, connection: sa.Connection, state: sa.Row[Any], owners: tuple[str, ...]
    ) -> str:
        if state.suspended:
            return write_content(None, ())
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
        self, request: SyncRequest, report: Json, serial: int, up_to_date: bool
    ) -> None:
        now, agent = self._context.now(), {"name_hash": hash_of(request.agent)}
        records, problem = read_records(request, now)
        with self._database.writing() as connection:
            old = connection.execute(sa.select(AGENTS).filter_by(**agent)).first()
            before = read_report(old.report if old else {})
            behind_since = old.behind_since if old and not self._is_silent(old) else None
            put(
                connection,
                AGENTS,
                agent,
                name=request.agent,
                last_contact=now,
                plan_id=request.plan,
                up_to_date=up_to_date,
                serial=serial,
                behind_since=None if up_to_date else behind_since or now,
                report=report | {"refused": report["problem"] or problem},
                recent=with_new_work(old.recent if old else None, before, report, now),
            )
            for record in records:
                put(
                    connection, POLL_RECORDS, agent | {"first_ms": record.pop("first_ms")}, **record
                )

    def _is_silent(self, row: sa.Row[Any]) -> bool:
        limit: int = self._context.conf.agents.silent_after
        return bool(self._context.now() - row.last_contact > limit)

    def _describe(self, serial: int, row: sa.Row[Any]) -> Json:
        silent, report = self._is_silent(row), read_report(row.report)
        behind = row.last_contact - (row.behind_since or row.last_contact)
        return {
            "name": row.name,
            "last_contact": format_time(row.last_contact),
            "silent": silent,
            "plan": row.plan_id,
            "up_to_date": row.up_to_date and row.serial == serial,
            "stuck": not silent and behind > self._context.conf.agents.silent_after,
            **report,
            "problem": report["problem"] or row.report.get("refused"),
            "recent": recent_work(row.recent, self._context.now()),
        }
