"""What polling agents are really running with."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict
from typing import Any

import sqlalchemy as sa

from analytics.service._context import Context
from analytics.service._links.problems import Link, LinkProblem
from analytics.service._results import Json
from analytics.store.tables import AGENTS
from ceilometer_tiered.core import TieredError
from ceilometer_tiered.delivery import (
    RunningPoller,
    SyncRequest,
    decode_poller,
    decode_seen,
    public_key_of,
)


def read_running(request: SyncRequest) -> tuple[RunningPoller | None, Json, str | None]:
    """What an agent runs with, the columns that keep it, and why it was refused if it was."""
    try:
        running = decode_poller(request.running) if request.running else None
        seen = list(map(asdict, decode_seen(request.seen)))
    except TieredError as error:
        return None, {"running": None, "seen": None}, f"its state is refused: {error.cause[:200]}"
    return running, {"running": running and asdict(running), "seen": seen}, None


def running_pollers(context: Context, connection: sa.Connection) -> dict[str, RunningPoller]:
    """Those that are not silent, by name. Agents of release 0.1.0 do not say."""
    is_heard = AGENTS.c.last_contact >= context.now() - context.conf.agents.silent_after
    rows = connection.execute(sa.select(AGENTS.c.name, AGENTS.c.running).where(is_heard))
    return {name: RunningPoller(**running) for name, running in rows if running}


def poller_problems(
    pollers: Mapping[str, RunningPoller], state: sa.Row[Any]
) -> Iterator[LinkProblem]:
    key = public_key_of(state.signing_key)
    ours = {key, *(rotation["old"] for rotation in state.rotations or ())}
    for name, poller in sorted(pollers.items()):
        if ours.isdisjoint(poller.keys):
            yield LinkProblem(
                Link.POLLING,
                f"{name} does not have this service's key, so it takes no plan",
                f"Run 'tierctl enable --service-key {key}' on its node, and restart it",
            )
        elif poller.refusal:
            yield LinkProblem(Link.POLLING, f"{name} refuses its plan", poller.refusal.rstrip("."))
        if poller.suspended:
            what = f"{name} is suspended on its node"
            yield LinkProblem(Link.POLLING, what, "Run 'tierctl agent resume' there to end that")
