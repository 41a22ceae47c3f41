"""Every link's problems, from what has been reported and checked. This asks no other service."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict

import sqlalchemy as sa

from analytics.service._context import Context
from analytics.service._links.ledger import ledger_problems
from analytics.service._links.pipelines import NotificationAgents, pipeline_problems
from analytics.service._links.pollers import poller_problems, running_pollers
from analytics.service._links.problems import Link, LinkProblem, read_checks
from analytics.service._protection.profiles import Profiles
from analytics.service._results import Json, time_or_none
from analytics.store import read_state
from ceilometer_tiered.core.times import MINUTE, format_time

_CHECKS_MISSED = 3
# For a Gnocchi that is slow to answer.
_LONGEST_CHECK = 2 * MINUTE


def link_status(context: Context, profiles: Profiles, connection: sa.Connection) -> Json:
    state, checks = read_state(connection), read_checks(connection)
    pollers = running_pollers(context, connection)
    agents = NotificationAgents(context).all(connection)
    pipelines = [each.running for each in agents if not each.silent]
    is_fed = context.conf.agents.wait_for_pipelines and any(p.sends for p in pollers.values())
    rule_set = profiles.answers(connection, None).rule_set
    problems = [
        *poller_problems(pollers, state),
        *pipeline_problems(agents, is_fed),
        *(
            LinkProblem(**each)
            for link in _checked(checks, bool(agents))
            for each in link["problems"]
        ),
        *(_overdue(context, checks) if agents else ()),
        *ledger_problems(context, connection, rule_set, list(pollers.values()), pipelines),
    ]
    readings = checks.get(Link.READINGS, {}) if agents else {}
    counts = {
        name: sum(each[name] for each in readings.get("agents", {}).values())
        for name in ("compared", "missing", "wrong")
    }
    return {
        "problems": list(
            map(asdict, sorted(problems, key=lambda p: list(Link).index(Link(p.link))))
        ),
        "hold": state.hold if is_fed else None,
        "notification_agents": [each.describe() for each in agents],
        "readings": counts | {"checked": time_or_none(readings.get("at"))},
        "gnocchi_fills": any(
            "fill=true" in each.url and not each.not_filling
            for pipeline in pipelines
            for each in pipeline.publishers
        ),
    }


def _checked(checks: Mapping[str, Json], has_pipelines: bool) -> list[Json]:
    return [each for link, each in checks.items() if has_pipelines or link == Link.BUS]


def _overdue(context: Context, checks: Mapping[str, Json]) -> Iterator[LinkProblem]:
    longest = _CHECKS_MISSED * context.conf.agents.check_interval + _LONGEST_CHECK
    if (last := checks.get(Link.GNOCCHI)) and context.now() - last["at"] > longest:
        what = f"Gnocchi has not been checked since {format_time(last['at'])}"
        yield LinkProblem(Link.GNOCCHI, what, "See whether a worker runs, and its log")
