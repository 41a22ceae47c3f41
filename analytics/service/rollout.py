"""Shadow or live, by host or group of hosts, and rotating the key that agents trust."""

from collections.abc import Sequence
from enum import StrEnum
from typing import Any

import sqlalchemy as sa

from analytics.service import replies
from analytics.service.audit import AuditAction, AuditTrail
from analytics.service.context import Context
from analytics.service.results import Conflict
from analytics.store.database import read_state, tell_agents
from analytics.store.tables import AGENTS
from ceilometer_tiered.core.policy import matches_any
from ceilometer_tiered.delivery.envelope import new_signing_key, public_key_of, rotation

_MOST_RULES = 10_000


class Mode(StrEnum):
    SHADOW = "shadow"
    LIVE = "live"


def host_of(agent: str) -> str:
    return agent.rpartition("/")[0] or agent


def mode_of(context: Context, state: sa.Row[Any], agent: str, groups: Sequence[str]) -> Mode:
    """The newest rule that matches wins."""
    for rule in reversed(state.modes or ()):
        if _matches(rule, agent, groups):
            return Mode(rule["mode"])
    return Mode(context.conf.agents.first_mode)


def _matches(rule: replies.ModeRule, agent: str, groups: Sequence[str]) -> bool:
    names = groups if rule["by"] == "group" else [host_of(agent)]
    return any(matches_any(name, (rule["glob"],)) for name in names)


class Modes:
    def __init__(self, context: Context) -> None:
        self._context = context

    def rules(self) -> list[replies.ModeRule]:
        with self._context.database.reading() as connection:
            first = replies.ModeRule(by="host", glob="*", mode=self._context.conf.agents.first_mode)
            return _without_shadowed([first, *(read_state(connection).modes or ())])

    def set(
        self, mode: Mode, hosts: Sequence[str], groups: Sequence[str], by: str, reason: str = ""
    ) -> replies.ModeSet:
        """Return the agents that it is for, and the globs that match none today."""
        pairs = [*(("host", each) for each in hosts), *(("group", each) for each in groups)]
        added = [replies.ModeRule(by=kind, glob=glob, mode=str(mode)) for kind, glob in pairs]
        with self._context.database.changing() as (connection, state):
            rules = _without_shadowed([*(state.modes or ()), *added])
            if len(rules) > _MOST_RULES:
                raise Conflict(f"there would be over {_MOST_RULES} rules", "Use globs or groups")
            tell_agents(connection, modes=rules)
            agents = connection.execute(sa.select(AGENTS.c.name, AGENTS.c.running)).all()
            subject = f"{mode}: {', '.join(map(' '.join, pairs))}"
            AuditTrail(self._context).record(connection, by, AuditAction.SET_MODE, subject, reason)
        matched = [
            [
                name
                for name, running in agents
                if _matches(rule, name, (running or {}).get("groups", ()))
            ]
            for rule in added
        ]
        return {
            "mode": str(mode),
            "agents": sorted({name for names in matched for name in names}),
            "unmatched": [
                rule["glob"] for rule, names in zip(added, matched, strict=True) if not names
            ],
        }


def _without_shadowed(rules: Sequence[replies.ModeRule]) -> list[replies.ModeRule]:
    """Without the rules that a later one leaves nothing to decide."""
    kept: dict[tuple[str, str], replies.ModeRule] = {}
    for rule in rules:
        key = rule["by"], rule["glob"]
        if key == ("host", "*"):
            kept.clear()
        kept.pop(key, None)
        kept[key] = rule
    return list(kept.values())


def rotate_key(context: Context, by: str, reason: str = "") -> replies.ServiceKey:
    """The old key signs the new one, and is destroyed. Agents follow at their next sync."""
    with context.database.changing() as (connection, state):
        new = new_signing_key()
        rotations = [*(state.rotations or ()), rotation(state.signing_key, new)]
        tell_agents(connection, signing_key=new, rotations=rotations)
        key = public_key_of(new)
        AuditTrail(context).record(connection, by, AuditAction.ROTATE_KEY, key, reason)
    return {"service_key": key}
