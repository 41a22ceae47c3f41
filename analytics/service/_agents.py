"""The service's side of a sync, and what it knows of each agent."""

import logging
from collections.abc import Iterator
from typing import Any

import sqlalchemy as sa

from analytics.service._context import Context
from analytics.service._protection.drifts import record_drifts
from analytics.service._protection.overrides import overrides_in_force
from analytics.service._results import Json, NotFound, Page, Paging
from analytics.store import plan_document, put, read_state
from analytics.store.tables import AGENTS, POLL_RECORDS, hash_of
from ceilometer_tiered.core import TieredError
from ceilometer_tiered.core.plan import Override
from ceilometer_tiered.core.policy import SelectorIndex
from ceilometer_tiered.core.restore import PollRecord
from ceilometer_tiered.core.times import format_time
from ceilometer_tiered.delivery import (
    Lease,
    SyncRequest,
    digest_of,
    seal,
    unpack_record,
    write_content,
)

LOG = logging.getLogger(__name__)

_RECORDS_A_QUERY = 200


class Agents:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._database = context.database
        self._overrides: tuple[int, SelectorIndex[Override]] = (-1, SelectorIndex(()))

    def sync(self, request: SyncRequest) -> Json:
        """Take an agent's report, and answer with its series, its overrides and a new lease."""
        now = self._context.now()
        if request.drifting:
            with self._database.changing() as (connection, state):
                # Drift from an earlier plan says nothing about this one.
                if request.plan == state.active_plan and not request.report.get("shadow"):
                    record_drifts(connection, request.drifting, now)
        with self._database.reading() as connection:
            state = read_state(connection)
            plan_id = None if state.suspended else state.active_plan
            content = write_content(
                plan_document(connection, plan_id, request.owners) if plan_id else None,
                ()
                if state.suspended
                else self._index(connection, state.serial).near(request.owners),
            )
        expires = now + self._context.conf.agents.lease
        lease = Lease(request.agent, request.nonce, digest_of(content), expires, plan_id)
        up_to_date = (request.digest, request.plan) == (lease.digest, plan_id)
        self._save_report(request, now, up_to_date)
        return seal(lease, None if request.digest == lease.digest else content, state.signing_key)

    def page(self, paging: Paging) -> Page:
        with self._database.reading() as connection:
            return paging.query(connection, sa.select(AGENTS).order_by("name"), self._describe)

    def forget(self, name: str) -> None:
        """Remove a retired host's agent. Its poll records stay, as history needs them."""
        with self._database.writing() as connection:
            if not connection.execute(
                sa.delete(AGENTS).filter_by(name_hash=hash_of(name))
            ).rowcount:
                raise NotFound(f"there is no agent {name!r}", "See 'tierctl status'")

    def poll_records(self, since: int) -> Iterator[PollRecord]:
        """The poll records, oldest first. They are read in batches, as all may not fit memory."""
        records = POLL_RECORDS.c
        order = (records.first_ms, records.name_hash)
        with self._database.reading() as connection:
            listing = sa.select(*order).where(records.last >= since).order_by(*order)
            keys = [tuple(row) for row in connection.execute(listing)]
        for start in range(0, len(keys), _RECORDS_A_QUERY):
            chosen = sa.tuple_(records.name_hash, records.first_ms).in_(
                [(name, first) for first, name in keys[start : start + _RECORDS_A_QUERY]]
            )
            with self._database.reading() as connection:
                batch = connection.scalars(sa.select(records.packed).where(chosen).order_by(*order))
                packed = batch.all()
            yield from map(unpack_record, packed)

    def _index(self, connection: sa.Connection, serial: int) -> SelectorIndex[Override]:
        cached = self._overrides
        if cached[0] != serial:
            overrides = overrides_in_force(connection, self._context.now())
            cached = self._overrides = (serial, SelectorIndex(overrides))
        return cached[1]

    def _save_report(self, request: SyncRequest, now: int, up_to_date: bool) -> None:
        agent = {"name_hash": hash_of(request.agent)}
        with self._database.writing() as connection:
            put(
                connection,
                AGENTS,
                agent,
                name=request.agent,
                last_contact=now,
                plan_id=request.plan,
                up_to_date=up_to_date,
                report=dict(request.report),
            )
            for packed in request.records:
                try:
                    times = unpack_record(packed).times
                except TieredError as error:
                    LOG.warning("From %s, %s", request.agent, error)
                    continue
                key = agent | {"first_ms": round(times[0] * 1000)}
                put(connection, POLL_RECORDS, key, last=int(times[-1]) + 1, packed=packed)

    def _describe(self, row: sa.Row[Any]) -> Json:
        silent = self._context.now() - row.last_contact > self._context.conf.agents.silent_after
        return {
            "name": row.name,
            "last_contact": format_time(row.last_contact),
            "silent": silent,
            "plan": row.plan_id,
            "up_to_date": row.up_to_date,
            **{key: row.report.get(key) for key in ("shadow", "since", "stock", "tiered")},
            **{key: row.report.get(key) for key in ("anomalies", "missed")},
        }
