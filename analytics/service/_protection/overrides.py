"""The overrides in force, and those that people make: pins and incidents."""

import glob
import json
from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from analytics.profile_sources import dependents_of
from analytics.service._context import Context
from analytics.service._protection.drifts import active_drifts
from analytics.service._protection.profiles import Profiles
from analytics.service._results import Conflict, Json, NotFound, Page, Paging, time_or_none
from analytics.store import insert_for_id, load_plan, tell_agents
from analytics.store.tables import OVERRIDES
from ceilometer_tiered.core import Field, TieredError, suggest
from ceilometer_tiered.core.plan import Override, OverrideKind, decode_override, encode_override
from ceilometer_tiered.core.policy import Selector


def overrides_in_force(connection: sa.Connection, now: int) -> list[Override]:
    """Every override in force, oldest first, as the newest of two pins wins."""
    stored = [_decode(row) for row in connection.execute(_live(now))]
    return stored + [drift.as_override() for drift in active_drifts(connection).values()]


def describe_override(override: Override, row: sa.Row[Any] | None = None) -> Json:
    made = row is not None and not row.derived
    return encode_override(override) | {
        "id": row.id if row is not None and made else None,
        "until": time_or_none(override.until),
        "created_by": row.created_by if row is not None and made else None,
    }


class Overrides:
    def __init__(self, context: Context, profiles: Profiles) -> None:
        self._context = context
        self._profiles = profiles

    def page(self, paging: Paging, ground: str | None = None) -> Page:
        with self._context.database.reading() as connection:
            rows = connection.execute(_live(self._context.now())).all()
            drifts = active_drifts(connection).values()
        shown = [describe_override(_decode(row), row) for row in rows]
        shown += [describe_override(drift.as_override()) for drift in drifts]
        return paging.of([each for each in shown if ground in (None, each["ground"])])

    def pin(
        self,
        selector: Selector,
        by: str,
        *,
        tier: str | None = None,
        interval: int | None = None,
        duration: int | None = None,
        reason: str = "",
    ) -> Json:
        if selector == Selector():
            raise TieredError("this pin selects nothing", "Name a resource, a project or a meter")
        until = self._context.now() + duration if duration else None
        pin = Override(OverrideKind.PIN, selector, reason, until, tier, interval)
        with self._context.database.changing() as (connection, state):
            tiers = load_plan(connection, state.active_plan, ()).tiers if state.active_plan else {}
            if tier is not None and tier not in tiers:
                remedy = suggest(tier, tiers) if tiers else "Apply a plan, or pin to an interval"
                raise Conflict(f"the active plan has no tier named {tier!r}", remedy)
            return self._add(connection, pin, by)

    def open_incident(
        self, resources: Sequence[str], by: str, duration: int | None = None, reason: str = ""
    ) -> Json:
        """Poll these resources and all that depend on them at every tick, for a time."""
        if not resources:
            raise TieredError("this incident names no resource", "Give a resource id")
        until = self._context.now() + (duration or self._context.conf.profiles.incident_duration)
        with self._context.database.changing() as (connection, _):
            answers = self._profiles.answers(connection, None).by_source.values()
            edges = [edge for answer in answers for edge in answer.dependencies]
            affected = {*resources}.union(*(dependents_of(each, edges) for each in resources))
            selector = Selector(resource=tuple(map(glob.escape, sorted(affected))))
            # An alarm may call again and again, which prolongs its incident.
            for row in connection.execute(_live(0).filter_by(derived=False)).all():
                old = _decode(row)
                if (old.ground, old.selector, old.reason) == (
                    OverrideKind.INCIDENT,
                    selector,
                    reason,
                ):
                    until = max(until, old.until or until)
                    connection.execute(sa.delete(OVERRIDES).filter_by(id=row.id))
            return self._add(
                connection, Override(OverrideKind.INCIDENT, selector, reason, until), by
            )

    def remove(self, override_id: int) -> None:
        with self._context.database.changing() as (connection, _):
            removing = sa.delete(OVERRIDES).filter_by(id=override_id, derived=False)
            if not connection.execute(removing).rowcount:
                raise NotFound(
                    f"there is no pin or incident {override_id}", "See 'tierctl override list'"
                )
            tell_agents(connection)

    def _add(self, connection: sa.Connection, override: Override, by: str) -> Json:
        entry = encode_override(override)
        # An override that agents could not read would cost them the whole plan.
        decode_override(Field(entry))
        override_id = insert_for_id(
            connection,
            OVERRIDES,
            derived=False,
            created=self._context.now(),
            created_by=by,
            until=override.until,
            entry=json.dumps(entry),
        )
        tell_agents(connection)
        return describe_override(override) | {"id": override_id, "created_by": by}


def _live(now: int) -> sa.Select[Any]:
    until = OVERRIDES.c.until
    return sa.select(OVERRIDES).where(until.is_(None) | (until > now)).order_by(OVERRIDES.c.id)


def _decode(row: sa.Row[Any]) -> Override:
    return decode_override(Field(json.loads(row.entry), strict=False))
