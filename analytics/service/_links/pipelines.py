"""The notification agents. Polling agents send every sample until these can take sparse ones."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import sqlalchemy as sa

from analytics.service._context import Context
from analytics.service._links.problems import Link, LinkProblem
from analytics.service._results import Json
from analytics.store import NO_REPORT, put, read_state, tell_agents
from analytics.store.tables import NOTIFICATION_AGENTS, hash_of
from analytics.text import plural
from ceilometer_tiered.core.restore import SCHEME
from ceilometer_tiered.core.times import format_time
from ceilometer_tiered.delivery import USAGE_TOPIC, RunningPipeline, decode_pipeline

LOG = logging.getLogger(__name__)

_REPORTS_MISSED = 2
# Seconds that a report may take on a busy bus.
_SLACK = 15
_ENABLE = "Run 'tierctl enable --service-key KEY' on each notification node, and restart its agent"


@dataclass(frozen=True)
class NotificationAgent:
    name: str
    last_contact: int
    silent: bool
    retired: bool
    running: RunningPipeline

    def describe(self) -> Json:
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

    def report(self, running: RunningPipeline) -> None:
        name = _name_of(running.host)
        with self._database.changing() as (connection, state):
            key = {"name_hash": hash_of(name)}
            retired = connection.scalar(sa.select(NOTIFICATION_AGENTS.c.retired).filter_by(**key))
            put(
                connection,
                NOTIFICATION_AGENTS,
                key,
                name=name,
                last_contact=self._context.now(),
                running=asdict(running),
                retired=retired if retired and running.started <= retired else None,
            )
            self._update_hold(connection, state)

    def retire(self, host: str, at: int) -> None:
        with self._database.changing() as (connection, state):
            agent = sa.update(NOTIFICATION_AGENTS).filter_by(name_hash=hash_of(_name_of(host)))
            connection.execute(agent.values(retired=at))
            self._update_hold(connection, state)

    def all(self, connection: sa.Connection) -> list[NotificationAgent]:
        """But for those that were disabled, and have stopped since."""
        rows = connection.execute(sa.select(NOTIFICATION_AGENTS).order_by("name"))
        return [each for each in map(self._agent, rows) if not (each.retired and each.silent)]

    def refresh_hold(self) -> None:
        with self._database.reading() as connection:
            if _first_obstacle(self.all(connection)) == read_state(connection).hold:
                return
        with self._database.changing() as (connection, state):
            self._update_hold(connection, state)

    def _update_hold(self, connection: sa.Connection, state: sa.Row[Any]) -> None:
        if (hold := _first_obstacle(self.all(connection))) != state.hold:
            LOG.info("Agents %s", f"send every sample, as {hold}." if hold else "may save.")
            tell_agents(connection, hold=hold)

    def _agent(self, row: sa.Row[Any]) -> NotificationAgent:
        running = decode_pipeline(row.running)
        longest = _REPORTS_MISSED * running.interval + _SLACK
        silent = self._context.now() - row.last_contact > longest
        return NotificationAgent(row.name, row.last_contact, silent, bool(row.retired), running)


def _name_of(host: str) -> str:
    return f"{host}/notification"


def is_ledgers(url: str) -> bool:
    return url.startswith("notifier:") and f"topic={USAGE_TOPIC}" in url


def _first_obstacle(agents: Sequence[NotificationAgent]) -> str | None:
    return next((problem.what for problem in obstacles_to_saving(agents)), None)


def obstacles_to_saving(agents: Sequence[NotificationAgent]) -> Iterator[LinkProblem]:
    """Why sparse samples could meet a publisher that does not restore them."""
    live = [each for each in agents if not each.silent]
    if not live:
        remedy = "Start one, and check that it reaches the broker" if agents else _ENABLE
        yield LinkProblem(Link.NOTIFICATION, NO_REPORT, remedy)
        return
    newest = max(live, key=lambda each: each.last_contact).running
    others = (newest.consumers or 0) - sum(each.running.workers for each in live)
    if others > 0:
        what = f"samples also go to {plural(others, 'notification worker')} without the plugin"
        yield LinkProblem(Link.NOTIFICATION, what, _ENABLE)
    for agent in live:
        if agent.retired:
            yield LinkProblem(Link.NOTIFICATION, f"{agent.name} is being disabled", "Restart it")
        for each in agent.running.publishers:
            where = f"{each.url} of the sink {each.sink!r} in {agent.name}"
            if not each.loaded:
                remedy = "See its log, and restart it. It throws those samples away"
                yield LinkProblem(Link.NOTIFICATION, f"{where} did not load", remedy)
            elif each.feeds and not (each.url.startswith(f"{SCHEME}:") or is_ledgers(each.url)):
                yield LinkProblem(Link.NOTIFICATION, f"{where} is not wrapped", _ENABLE)


def pipeline_problems(agents: Sequence[NotificationAgent], is_fed: bool) -> Iterator[LinkProblem]:
    """`is_fed` says whether any polling agent waits for them."""
    for agent in agents:
        if agent.silent:
            what = f"{agent.name} is silent since {format_time(agent.last_contact)}"
            remedy = f"Start it or, if it is retired, run 'tierctl agent forget {agent.name}'"
            yield LinkProblem(Link.NOTIFICATION, what, remedy)
            continue
        for each in agent.running.publishers:
            if each.not_filling:
                what = f"{agent.name} restores in spite of fill=true, as {each.not_filling}"
                yield LinkProblem(Link.ADD_ON, what, "Run 'tierctl doctor' on that node")
    if is_fed:
        yield from obstacles_to_saving(agents)
