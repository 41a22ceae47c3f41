"""Rotating the signing key."""

from analytics.service import replies
from analytics.service.audit import AuditAction, AuditTrail
from analytics.service.context import Context
from analytics.store import tell_agents
from ceilometer_tiered.delivery import new_signing_key, public_key_of, rotation


def rotate_key(context: Context, by: str, reason: str = "") -> replies.ServiceKey:
    """The old key signs the new one, and is destroyed. Agents follow at their next sync."""
    with context.database.changing() as (connection, state):
        new = new_signing_key()
        rotations = [*(state.rotations or ()), rotation(state.signing_key, new)]
        tell_agents(connection, signing_key=new, rotations=rotations)
        key = public_key_of(new)
        AuditTrail(context).record(connection, by, AuditAction.ROTATE_KEY, key, reason)
    return {"service_key": key}
