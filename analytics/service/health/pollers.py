"""Polling agents, as they report themselves."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import Any

import sqlalchemy as sa

from analytics.service import replies
from analytics.service.health.accounts import Account
from analytics.service.health.problems import Link, LinkProblem
from analytics.service.rollout import Mode
from analytics.service.savings import saved_by
from ceilometer_tiered.core.times import format_time
from ceilometer_tiered.delivery.envelope import public_key_of
from ceilometer_tiered.delivery.states import PollerState
from ceilometer_tiered.diagnostics import listing

# The most pressing first.
AGENT_STATES = (
    *("silent", "stuck", "outdated", "suspended", "disabled"),
    *("updating", "shadow", "up to date"),
)


@dataclass(frozen=True)
class PollingAgent:
    """It has no `running` if that was `refused`, or if it is of a release that sends no batches.

    It is in `shadow` mode only if that keeps it from giving up detail.
    """

    name: str
    last_contact: int
    plan: int | None
    mode: Mode
    shadow: bool
    silent: bool
    stuck: bool
    retired: bool
    up_to_date: bool
    running: PollerState | None
    refused: str | None
    accounts: Sequence[Account]

    @property
    def state(self) -> str:
        applies = (
            *(self.silent, self.stuck, not (self.running or self.refused)),
            *(self.running and self.running.suspended, self.retired),
            *(not self.up_to_date, self.shadow, True),
        )
        return next(state for state, holds in zip(AGENT_STATES, applies, strict=True) if holds)

    def describe(self) -> replies.ListedAgent:
        running = asdict(self.running) if self.running else None
        return {
            "name": self.name,
            "state": self.state,
            "mode": str(self.mode),
            "plan": self.plan,
            "last_contact": format_time(self.last_contact),
            "shadow": self.shadow,
            "silent": self.silent,
            "stuck": self.stuck,
            "retired": self.retired,
            "up_to_date": self.up_to_date,
            "problem": self.refused,
            "running": running,
            "saved": saved_by(running["counts"] if running else {}),
            "readings": self.accounts[-1].describe() if running and self.accounts else None,
        }


def poller_problems(agents: Sequence[PollingAgent], state: sa.Row[Any]) -> Iterator[LinkProblem]:
    """Agents with the same fault are named together, as one cause can touch a thousand."""
    key = public_key_of(state.signing_key)
    ours = {key, *(rotation["old"] for rotation in state.rotations or ())}
    alike = defaultdict(list)
    for agent in agents:
        for each in _of_agent(agent, key, ours):
            alike[each].append(agent.name)
    for each, names in alike.items():
        yield replace(each, what=f"{listing(names)} {each.what}")


def _of_agent(agent: PollingAgent, key: str, ours: set[str]) -> Iterator[LinkProblem]:
    """Each one's words go after the agent's name."""
    problem, running = partial(LinkProblem, Link.POLLING), agent.running
    if agent.silent:
        remedy = "Start it there or, if the host is retired, run 'tierctl agent forget NAME'"
        yield problem("silent", "went silent, and may not be polling", remedy, critical=True)
        return
    if agent.refused:
        yield problem("report", f"sent a bad report: {agent.refused}", "Check that node")
    if not running:
        if not agent.refused:
            what = "cannot send batches, and so sent everything as stock does"
            yield problem("outdated", what, "Upgrade ceilometer-tiered there")
        return
    if ours.isdisjoint(running.keys):
        remedy = f"Run 'tierctl enable --service-key {key}' there, and restart it"
        yield problem("key", "cannot take a plan without this service's key", remedy)
    elif running.refusal:
        yield problem("refusal", "refused the plan", running.refusal.rstrip("."))
    elif agent.stuck:
        yield problem("stuck", "called, but did not take the plan", "See the agent's log")
    if running.suspended:
        remedy = "Run 'tierctl agent resume' there to end that"
        yield problem("suspended", "got suspended on the node", remedy)
    yield from _of_work(running, agent.accounts)


def _of_work(running: PollerState, accounts: Sequence[Account]) -> Iterator[LinkProblem]:
    problem = partial(LinkProblem, Link.POLLING)
    if any(each.stalled_since for each in accounts):
        remedy = "See the agent's log, and whether libvirt answers"
        yield problem("stalled", "stopped polling", remedy, critical=True)
    if not (running.uses_bus or running.exports):
        remedy = "Turn on [polling] enable_notifications, or the Prometheus exporter"
        yield problem("no sink", "sent its readings nowhere", remedy, critical=True)
    if running.batches.state == "failed":
        yield LinkProblem(
            Link.NOTIFICATION,
            "unbatched",
            f"sent as stock does, unchecked and saving nothing, as {running.batches.reason}",
            "Install ceilometer-tiered on the notification nodes, and restart their agents",
        )
    if running.watch.state == "failed":
        what = f"could not read all instances with one call: {running.watch.reason}"
        yield problem("watch", what, "See the agent's log. It asks for each, as stock does")
    for fault in running.faults:
        yield problem("node", f"found that {fault.what}", fault.remedy)
