"""The overrides in force, and those that people make: pins and incidents."""

import glob
import json
from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from analytics.profile_sources.graph import dependents_of
from analytics.service import replies
from analytics.service.audit import SERVICE, AuditAction, AuditTrail
from analytics.service.context import Context
from analytics.service.protection.profiles import Profiles
from analytics.service.results import Conflict, NotFound, Page, Paging, time_or_none
from analytics.store.database import insert_for_id, tell_agents
from analytics.store.plans import load_plan
from analytics.store.tables import OVERRIDES
from ceilometer_tiered.core import Field, TieredError, suggest
from ceilometer_tiered.core.plan import Override, OverrideKind, decode_override, encode_override
from ceilometer_tiered.core.policy import Selector, encode_selector


def overrides_in_force(connection: sa.Connection, now: int, **only: bool) -> list[Override]:
    """Every override in force, oldest first, as the newest of two pins wins."""
    return [_decode(row) for row in connection.execute(_live(now).filter_by(**only))]


def describe_override(override: Override, row: sa.Row[Any] | None = None) -> replies.ListedOverride:
    made = row if row is not None and not row.derived else None
    return {
        "id": made.id if made else None,
        "ground": str(override.ground),
        "match": encode_selector(override.selector),
        "reason": override.reason,
        "until": time_or_none(override.until),
        "tier": override.tier,
        "interval": override.interval,
        "created_by": made.created_by if made else None,
    }


class Overrides:
    def __init__(self, context: Context, profiles: Profiles) -> None:
        self._context = context
        self._profiles = profiles
        self._audit = AuditTrail(context)

    def page(self, paging: Paging, ground: str | None = None) -> Page[replies.ListedOverride]:
        with self._context.database.reading() as connection:
            rows = connection.execute(_live(self._context.now())).all()
        shown = [describe_override(_decode(row), row) for row in rows]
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
    ) -> replies.ListedOverride:
        if selector == Selector():
            raise TieredError("this pin selects nothing", "Name a resource, a project or a meter")
        until = self._context.now() + duration if duration else None
        pin = Override(OverrideKind.PIN, selector, reason, until, tier, interval)
        with self._context.database.changing() as (connection, state):
            tiers = load_plan(connection, state.active_plan, ()).tiers if state.active_plan else {}
            if tier is not None and tier not in tiers:
                remedy = suggest(tier, tiers) if tiers else "Apply a plan, or pin to an interval"
                raise Conflict(f"the active plan has no tier named {tier!r}", remedy)
            added = self._add(connection, pin, by)
            self._audit.record(connection, by, AuditAction.PIN, _subject(added["id"], pin), reason)
        return added

    def open_incident(
        self, resources: Sequence[str], by: str, duration: int | None = None, reason: str = ""
    ) -> replies.ListedOverride:
        """Poll these resources and all that depend on them at every tick, for a time."""
        if not resources:
            raise TieredError("this incident names no resource", "Give a resource id")
        until = self._context.now() + (duration or self._context.conf.profiles.incident_duration)
        with self._context.database.changing() as (connection, _):
            answers = self._profiles.answers(connection, None).by_source.values()
            edges = [edge for answer in answers for edge in answer.dependencies]
            affected = {*resources}.union(*(dependents_of(each, edges) for each in resources))
            selector = Selector(resource=tuple(map(glob.escape, sorted(affected))))
            is_new = True
            # An alarm may call again and again, which prolongs its incident.
            for row in connection.execute(_live(0).filter_by(derived=False)).all():
                old = _decode(row)
                if (old.ground, old.selector, old.reason) == (
                    OverrideKind.INCIDENT,
                    selector,
                    reason,
                ):
                    is_new = is_new and old.has_lapsed(self._context.now())
                    until = max(until, old.until or until)
                    connection.execute(sa.delete(OVERRIDES).filter_by(id=row.id))
            incident = Override(OverrideKind.INCIDENT, selector, reason, until)
            added = self._add(connection, incident, by)
            if is_new:
                subject = _subject(added["id"], incident)
                self._audit.record(connection, by, AuditAction.OPEN_INCIDENT, subject, reason)
        return added

    def remove(self, override_id: int, by: str = SERVICE, reason: str = "") -> None:
        with self._context.database.changing() as (connection, _):
            finding = sa.select(OVERRIDES).filter_by(id=override_id, derived=False)
            if (row := connection.execute(finding).first()) is None:
                raise NotFound(
                    f"there is no pin or incident {override_id}", "See 'tierctl override list'"
                )
            connection.execute(sa.delete(OVERRIDES).filter_by(id=override_id))
            tell_agents(connection)
            subject = _subject(override_id, _decode(row))
            self._audit.record(connection, by, AuditAction.REMOVE_OVERRIDE, subject, reason)

    def _add(
        self, connection: sa.Connection, override: Override, by: str
    ) -> replies.ListedOverride:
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


def _subject(override_id: int | None, override: Override) -> str:
    """An override in words, since the audit trail outlives it."""
    match = json.dumps(encode_selector(override.selector), ensure_ascii=False)
    terms = (
        override.tier and f"to the tier {override.tier}",
        override.interval and f"every {override.interval} s",
        override.until and f"until {time_or_none(override.until)}",
    )
    return ", ".join(
        [f"{override.ground} {override_id} of {match}", *map(str, filter(None, terms))]
    )


def _live(now: int) -> sa.Select[Any]:
    until = OVERRIDES.c.until
    return sa.select(OVERRIDES).where(until.is_(None) | (until > now)).order_by(OVERRIDES.c.id)


def _decode(row: sa.Row[Any]) -> Override:
    return decode_override(Field(json.loads(row.entry), strict=False))
