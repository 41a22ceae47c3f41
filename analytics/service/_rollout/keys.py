"""Rotating the signing key."""

import sqlalchemy as sa

from analytics.service._audit import AuditAction, AuditTrail
from analytics.service._context import Context
from analytics.service._results import Conflict, Json
from analytics.store import tell_agents
from analytics.store.tables import AGENTS
from ceilometer_tiered.delivery import new_signing_key, public_key_of, rotation
from ceilometer_tiered.diagnostics import listing


def rotate_key(context: Context, by: str, reason: str = "", force: bool = False) -> Json:
    """The old key signs the new one, and is destroyed. Agents follow at their next sync."""
    with context.database.changing() as (connection, state):
        unable = list(
            connection.scalars(sa.select(AGENTS.c.name).where(AGENTS.c.running.is_(None)))
        )
        if unable and not force:
            raise Conflict(
                f"agents of release 0.1.0 cannot follow a rotation: {listing(unable)}",
                "Upgrade or forget them. If you force it, give them the new key by hand",
            )
        new = new_signing_key()
        rotations = [*(state.rotations or ()), rotation(state.signing_key, new)]
        tell_agents(connection, signing_key=new, rotations=rotations)
        key = public_key_of(new)
        AuditTrail(context).record(connection, by, AuditAction.ROTATE_KEY, key, reason)
    return {"service_key": key}
