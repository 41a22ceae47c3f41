"""The audit trail: who changed what agents do, when and why."""

import logging
from enum import StrEnum
from typing import Any

import sqlalchemy as sa

from analytics.service import replies
from analytics.service.context import Context
from analytics.service.results import Page, Paging
from analytics.store.tables import AUDIT
from ceilometer_tiered.core.times import format_time

LOG = logging.getLogger(__name__)

# Changes that nobody asked for are recorded under this name.
SERVICE = "service"


class AuditAction(StrEnum):
    APPLY = "apply"
    ROLL_BACK = "rollback"
    SUSPEND = "suspend"
    RESUME = "resume"
    PIN = "pin"
    OPEN_INCIDENT = "incident"
    REMOVE_OVERRIDE = "remove override"
    CANCEL_JOB = "cancel job"
    FORGET_AGENT = "forget agent"
    SET_MODE = "set mode"
    ROTATE_KEY = "rotate key"


class AuditTrail:
    def __init__(self, context: Context) -> None:
        self._context = context

    def record(
        self, connection: sa.Connection, by: str, action: AuditAction, subject: str, reason: str
    ) -> None:
        """Add an entry and log it. Call it last in the transaction that makes the change."""
        entry = {"actor": by, "action": str(action), "subject": subject, "reason": reason}
        connection.execute(sa.insert(AUDIT).values(at=self._context.now(), **entry))
        LOG.info("Audit: %s, of %r, by %r, because %r", action, subject, by, reason)

    def page(self, paging: Paging, action: str | None = None) -> Page[replies.AuditEntry]:
        query = sa.select(AUDIT).order_by(AUDIT.c.id.desc())
        with self._context.database.reading() as connection:
            chosen = query.filter_by(action=action) if action else query
            return paging.query(connection, chosen, _describe)


def _describe(row: sa.Row[Any]) -> replies.AuditEntry:
    return {
        "id": row.id,
        "at": format_time(row.at),
        "by": row.actor,
        "action": row.action,
        "subject": row.subject,
        "reason": row.reason,
    }
