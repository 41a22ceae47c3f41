"""The one list of problems, from what has been reported and probed. This asks no other server."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import sqlalchemy as sa

from analytics.service import replies
from analytics.service.health.accounts import Account, account_problems
from analytics.service.health.ledger import ledger_problems
from analytics.service.health.pipelines import NotificationAgent, pipeline_problems
from analytics.service.health.pollers import PollingAgent, poller_problems
from analytics.service.health.probes import read_probes, writers_to_gnocchi
from analytics.service.health.problems import Link, LinkProblem
from analytics.service.options import NO_BUS
from analytics.service.results import Json, time_or_none
from analytics.service.service import Service
from analytics.store.database import read_state
from ceilometer_tiered.core import TieredError
from ceilometer_tiered.core.times import DAY, HOUR, MINUTE, format_time, parse_time
from ceilometer_tiered.delivery.states import PollerState

_PROBES_MISSED = 3
# For a Gnocchi that is slow to answer.
_LONGEST_PROBE = 2 * MINUTE

_OLD_PLAN = 30 * DAY
_LONG_SUSPENSION = DAY
_LONG_WAIT = 2 * HOUR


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


def service_problems(status: replies.ServiceSummary, now: int) -> Iterator[LinkProblem]:
    if not status["has_worker"]:
        what = "no worker is running, so agents are not heard and get no plan"
        yield LinkProblem(Link.SERVICE, "worker", what, "Start ceilometer-tiered-worker")
    elif _is_older(since := status["backlog"]["since"], _LONG_WAIT, now):
        what = f"a job has been unfinished since {since}"
        yield LinkProblem(Link.SERVICE, "backlog", what, "See 'tierctl job list'")


def plan_problems(
    status: replies.ServiceSummary, now: int, learning_interval: int
) -> Iterator[LinkProblem]:
    learning, problem = status["learning"], partial(LinkProblem, Link.PLAN)
    jobs = "See 'tierctl job list --kind learn'"
    if _is_older(since := status["suspended_since"], _LONG_SUSPENSION, now):
        what = f"plans have been suspended since {since}"
        yield problem("suspended", what, "'tierctl audit list' says by whom")
    if _is_older(created := status["plan_created"], _OLD_PLAN, now):
        remedy = "Apply a newer one, or set [plans] auto_apply"
        yield problem("old", f"the active plan is from {created}", remedy)
    if learning["error"]:
        yield problem("learning", f"learning failed: {learning['error']}", jobs)
    elif learning_interval and _is_older(learning["succeeded"], 2 * learning_interval + HOUR, now):
        yield problem("late", f"learning has not run since {learning['succeeded']}", jobs)
    if learning["refusal"]:
        yield problem("held back", learning["refusal"], jobs)
    if unread := learning["unread_series"]:
        yield problem("unread", f"learning could not read {unread} series", jobs)


def profile_problems(
    status: replies.ServiceSummary, lacking: Mapping[str, TieredError]
) -> Iterator[LinkProblem]:
    problem = partial(LinkProblem, Link.PROFILES)
    if status["gives_up_detail"]:
        for role, lack in lacking.items():
            yield problem(role, f"no detail is given up while {lack.cause}", lack.remedy)
    for source in status["sources"]:
        name = source["name"]
        # A cloud need not say whether it has Aodh until an alarm could lose by it.
        is_needed = source["role"] != "alarms" or source["synced"] or status["gives_up_detail"]
        if source["error"] and is_needed:
            what = f"the source {name} is down: {source['error']}"
            yield problem("source", what, "Its last answer stands meanwhile")
        for warning in source["warnings"]:
            yield problem("answer", f"{name}: {warning}", "Mend that at the source")


def _is_older(time: str | None, limit: int, now: int) -> bool:
    return time is not None and now - parse_time(time) > limit
