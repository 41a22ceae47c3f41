"""The one list of problems, from what has been reported and probed. This asks no other server."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import sqlalchemy as sa

from analytics.service import replies
from analytics.service.health.accounts import Account, account_problems
from analytics.service.health.ledger import ledger_problems
from analytics.service.health.pipelines import NotificationAgent, pipeline_problems
from analytics.service.health.pollers import PollingAgent, poller_problems
from analytics.service.health.probes import read_probes, writers_to_gnocchi
from analytics.service.health.problems import Link, LinkProblem
from analytics.service.health.upkeep import plan_problems, profile_problems, service_problems
from analytics.service.options import NO_BUS
from analytics.service.results import Json, time_or_none
from analytics.service.service import Service
from analytics.store import read_state
from ceilometer_tiered.core.times import MINUTE, format_time
from ceilometer_tiered.delivery.states import PollerState

_PROBES_MISSED = 3
# For a Gnocchi that is slow to answer.
_LONGEST_PROBE = 2 * MINUTE


@dataclass(frozen=True)
class Fleet:
    pollers: Sequence[PollingAgent]
    pipelines: Sequence[NotificationAgent]
    probes: Mapping[str, Json]

    @classmethod
    def read(cls, service: Service, connection: sa.Connection) -> "Fleet":
        pipelines, probes = service.notification_agents.all(connection), read_probes(connection)
        if not writers_to_gnocchi(pipelines):
            probes.pop(Link.GNOCCHI, None)
        return cls(service.agents.all(connection), pipelines, probes)

    @cached_property
    def running(self) -> list[PollerState]:
        return [each.running for each in self.pollers if each.running and not each.silent]

    @cached_property
    def accounts(self) -> list[Account]:
        return [one for each in self.pollers if not each.silent for one in each.accounts]

    @property
    def only_exports(self) -> bool:
        return bool(self.running) and all(r.exports and not r.uses_bus for r in self.running)


def find_problems(
    service: Service, connection: sa.Connection, fleet: Fleet, status: replies.ServiceSummary
) -> list[LinkProblem]:
    context, now = service.context, service.context.now()
    heard = [each.running for each in fleet.pipelines if not each.silent]
    rule_set = service.profiles.answers(connection, None).rule_set
    problems = [
        *_of_probes(service, fleet),
        *service_problems(status, now),
        *poller_problems(fleet.pollers, read_state(connection)),
        *pipeline_problems(fleet.pipelines),
        *_of_readings(fleet, status["service_key"]),
        *ledger_problems(context, connection, rule_set, fleet.running, heard),
        *profile_problems(status, service.profiles.lacking(connection)),
        *plan_problems(status, now, context.conf.learning.interval),
    ]
    return sorted(problems, key=lambda each: list(Link).index(Link(each.link)))


def describe_readings(fleet: Fleet, problems: Sequence[LinkProblem]) -> replies.FleetReadings:
    """Whether readers have everything, with the totals of the agents' present runs."""
    state: replies.ReadingsState = "complete"
    if any(each.critical for each in problems):
        state = "faulty"
    elif fleet.only_exports:
        state = "exported"
    elif any(
        each.check in ("none", "unbatched", "outdated", "report", "worker") for each in problems
    ):
        state = "unknown"
    offered: Counter[str] = Counter()
    taken: Counter[str] = Counter()
    for account in fleet.accounts:
        offered.update({name: each["offered"] for name, each in account.sinks.items()})
        taken.update({name: each["taken"] for name, each in account.sinks.items()})
    return {
        "state": state,
        "taken": sum(each.counts["readings"] for each in fleet.accounts),
        "received": sum(each.received for each in fleet.accounts),
        "lost_batches": sum(each.lost_batches for each in fleet.accounts),
        "sinks": {
            name: {"offered": offered[name], "taken": taken[name]} for name in sorted(offered)
        },
        "newest": time_or_none(
            max((each.newest or 0 for each in fleet.accounts), default=0) or None
        ),
    }


def _of_probes(service: Service, fleet: Fleet) -> Iterator[LinkProblem]:
    conf = service.context.conf
    if getattr(conf, "transport_url", NO_BUS) == NO_BUS and not fleet.pollers:
        what = "[DEFAULT] transport_url names no broker, so no agent can call"
        yield LinkProblem(Link.BUS, "broker", what, "Copy it from ceilometer.conf")
    for link, probe in fleet.probes.items():
        yield from (LinkProblem(**each) for each in probe["problems"])
        longest = _PROBES_MISSED * conf.agents.check_interval + _LONGEST_PROBE
        if link == Link.GNOCCHI and service.context.now() - probe["at"] > longest:
            what = f"Gnocchi has not been checked since {format_time(probe['at'])}"
            yield LinkProblem(link, "unchecked", what, "See whether a worker runs, and its log")


def _of_readings(fleet: Fleet, key: str) -> Iterator[LinkProblem]:
    enable = f"Run 'tierctl enable --service-key {key}' on each node, and restart its agents"
    if not fleet.pollers:
        yield LinkProblem(Link.POLLING, "none", "no polling agent has called", enable)
    elif not fleet.pipelines and any(each.batches.state == "on" for each in fleet.running):
        what = "no notification agent reports, so it is not known what reaches the sinks"
        yield LinkProblem(Link.NOTIFICATION, "none", what, enable)
    elif found := list(account_problems(fleet.accounts)):
        yield from found
    elif not (fleet.only_exports or any(each.received for each in fleet.accounts)):
        what = "no reading has been confirmed by a notification agent yet"
        yield LinkProblem(Link.READINGS, "none", what, "Wait for the next poll of some resource")
