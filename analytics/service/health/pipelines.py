"""Notification agents, as they report themselves."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import sqlalchemy as sa

from analytics.service import replies
from analytics.service.context import Context
from analytics.service.health.accounts import SLACK, Accounts
from analytics.service.health.problems import Link, LinkProblem
from analytics.store.database import put
from analytics.store.tables import NOTIFICATION_AGENTS, hash_of
from ceilometer_tiered.core.times import HOUR, format_time
from ceilometer_tiered.delivery.bus import USAGE_TOPIC
from ceilometer_tiered.delivery.states import BatchReceipt, PipelineState, Witness, decode

_REPORTS_MISSED = 2
_MOST_WITNESSES = 100


@dataclass(frozen=True)
class NotificationAgent:
    """`witness` is the newest reading that Gnocchi took from it and has had the time to store."""

    name: str
    last_contact: int
    silent: bool
    retired: bool
    running: PipelineState
    witness: Witness | None

    def describe(self) -> replies.ListedNotificationAgent:
        return {
            "name": self.name,
            "last_contact": format_time(self.last_contact),
            "silent": self.silent,
            "release": self.running.release,
            "workers": self.running.workers,
            "publishers": [each.url for each in self.running.publishers if each.loaded],
        }


class NotificationAgents:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._database = context.database

    def report(self, running: PipelineState, receipts: Sequence[BatchReceipt] = ()) -> None:
        name, now = _name_of(running.host), self._context.now()
        key = {"name_hash": hash_of(name)}
        with self._database.changing() as (connection, _):
            old = connection.execute(sa.select(NOTIFICATION_AGENTS).filter_by(**key)).first()
            witnesses = (old and old.witnesses) or []
            delay = self._context.conf.agents.longest_delay
            if running.witness and (not witnesses or witnesses[-1]["at"] <= now - delay // 8):
                witnesses = [*witnesses, {"at": now, **asdict(running.witness)}]
            stored = [each for each in witnesses if each["at"] <= now - delay]
            put(
                connection,
                NOTIFICATION_AGENTS,
                key,
                name=name,
                last_contact=now,
                running=asdict(replace(running, witness=None)),
                witnesses=witnesses[max(0, len(stored) - 1) :][-_MOST_WITNESSES:],
                retired=old.retired if old and running.started <= (old.retired or 0) else None,
            )
            Accounts(self._context).note_receipts(connection, receipts)

    def retire(self, host: str, at: int) -> None:
        with self._database.writing() as connection:
            agent = sa.update(NOTIFICATION_AGENTS).filter_by(name_hash=hash_of(_name_of(host)))
            connection.execute(agent.values(retired=at))

    def all(self, connection: sa.Connection) -> list[NotificationAgent]:
        """But for those that were disabled, and have stopped since."""
        rows = connection.execute(sa.select(NOTIFICATION_AGENTS).order_by("name"))
        return [each for each in map(self._agent, rows) if not (each.retired and each.silent)]

    def _agent(self, row: sa.Row[Any]) -> NotificationAgent:
        running, now = decode(PipelineState, row.running), self._context.now()
        silent = now - row.last_contact > _REPORTS_MISSED * running.interval + SLACK
        stored_by = now - self._context.conf.agents.longest_delay
        # An old one may have left Gnocchi with its resource, or by its archive policy.
        stored = [w for w in row.witnesses or () if stored_by - HOUR < w["at"] <= stored_by]
        witness = decode(Witness, stored[-1]) if stored else None
        retired = bool(row.retired)
        return NotificationAgent(row.name, row.last_contact, silent, retired, running, witness)


def _name_of(host: str) -> str:
    return f"{host}/notification"


def is_ledgers(url: str) -> bool:
    return url.startswith("notifier:") and f"topic={USAGE_TOPIC}" in url


def pipeline_problems(agents: Sequence[NotificationAgent]) -> Iterator[LinkProblem]:
    for agent in agents:
        name = agent.name
        if agent.silent:
            what = f"{name} is silent since {format_time(agent.last_contact)}"
            remedy = f"Start it or, if it is retired, run 'tierctl agent forget {name}'"
            is_last = all(each.silent for each in agents)
            yield LinkProblem(Link.NOTIFICATION, "silent", what, remedy, critical=is_last)
            continue
        for fault in agent.running.faults:
            yield LinkProblem(Link.NOTIFICATION, "node", f"on {name}, {fault.what}", fault.remedy)
        for each in agent.running.publishers:
            if not each.loaded:
                what = f"{each.url} of the sink {each.sink!r} in {name} did not load"
                remedy = "See its log, and restart it. It throws those samples away"
                yield LinkProblem(Link.NOTIFICATION, "publisher", what, remedy, critical=True)
            elif each.fault:
                link = Link.ADD_ON if "add-on" in each.fault else Link.GNOCCHI
                remedy = "Check each of Gnocchi's API workers, and their logs"
                yield LinkProblem(link, "publisher", f"{name} says that {each.fault}", remedy)
