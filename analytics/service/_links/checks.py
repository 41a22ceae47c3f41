"""The checks that ask other services. A worker repeats them, and `apply` makes the plan's first.

They load Ceilometer's own code, which is slow to import, so only those two import this.
"""

import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict

import sqlalchemy as sa

from analytics.rollout import check_running
from analytics.service._context import Context
from analytics.service._links.gnocchi import (
    Gnocchi,
    gnocchi_publishers,
    reading_problems,
    unreachable,
)
from analytics.service._links.ledger import charged_profiles
from analytics.service._links.meters import planned_meters, sparsest
from analytics.service._links.pipelines import NotificationAgents
from analytics.service._links.pollers import running_pollers
from analytics.service._links.problems import Link, LinkProblem, read_checks, save_check
from analytics.service._protection.profiles import Profiles
from analytics.service._results import Json
from analytics.store import read_state
from analytics.store.tables import AGENTS, PLANS
from ceilometer_tiered.delivery import decode_seen
from ceilometer_tiered.diagnostics import describe

_AGENTS_A_ROUND = 6


class Checks:
    """One round, on what agents have reported by its start."""

    def __init__(self, context: Context, profiles: Profiles) -> None:
        self._context = context
        self._database = context.database
        self._profiles = profiles
        with self._database.reading() as connection:
            self._active_plan = read_state(connection).active_plan
            self._pollers = list(running_pollers(context, connection).values())
            # Silent ones too, since they will most likely come back as they were.
            self._pipelines = [a.running for a in NotificationAgents(context).all(connection)]
        self._publishers = gnocchi_publishers(self._pipelines)

    def run(self, reach_broker: Callable[[], None]) -> None:
        try:
            reach_broker()
            self._save(Link.BUS, [])
        except Exception as error:
            what = f"the service cannot reach the broker: {describe(error)}"
            self._save(
                Link.BUS, [LinkProblem(Link.BUS, what, "Check it, and [DEFAULT] transport_url")]
            )
        try:
            self._check_gnocchi()
        except Exception as error:
            self._save(Link.GNOCCHI, [unreachable(error)])

    def plan_problems(self, plan_id: int | None) -> list[LinkProblem]:
        """Doctor's errors for a plan, in the pipelines that are running."""
        try:
            policies = self._gnocchi().archive_policies() if self._publishers else []
        except Exception as error:
            return [unreachable(error)]
        return list(self._judge(plan_id, policies))

    def meters_for_doctor(self) -> Json:
        """The meters under the active plan and its candidate, and the globs of the charged ones."""
        with self._database.reading() as connection:
            waiting = sa.select(sa.func.max(PLANS.c.id)).filter_by(
                applied=None, based_on=self._active_plan
            )
            plans = list(filter(None, (self._active_plan, connection.scalar(waiting))))
            charged = charged_profiles(self._profiles.answers(connection, None).rule_set)
        meters = (m for each in plans for m in planned_meters(self._database, each, self._pollers))
        return {
            "meters": list(map(asdict, sparsest(meters))),
            "charged": sorted({m for each in charged for m in each.selector.meter or ("*",)}),
        }

    def _gnocchi(self) -> Gnocchi:
        return Gnocchi(self._context, self._publishers)

    def _check_gnocchi(self) -> None:
        if not self._pipelines:
            return
        gnocchi = self._gnocchi() if self._publishers else None
        policies = gnocchi.archive_policies() if gnocchi else []
        self._save(Link.GNOCCHI, [])
        self._save(Link.PLAN, list(self._judge(self._active_plan, policies)))
        self._save(Link.ADD_ON, list(gnocchi.add_on_problems()) if gnocchi else [])
        by_agent = self._compare(gnocchi) if gnocchi else {}
        self._save(Link.READINGS, list(reading_problems(by_agent)), agents=by_agent)

    def _judge(self, plan_id: int | None, policies: Sequence[Json]) -> Iterator[LinkProblem]:
        if not (plan_id and self._pipelines):
            return
        meters = planned_meters(self._database, plan_id, self._pollers)
        # An agent that looks at nothing has no use for a heartbeat, and its meters are restored.
        heartbeats = all(each.heartbeat for each in self._pollers if each.watches)
        found = (f for p in self._pipelines for f in check_running(p, meters, policies, heartbeats))
        for each in dict.fromkeys(found):
            yield LinkProblem(Link.PLAN, each.what, each.remedy)

    def _compare(self, gnocchi: Gnocchi) -> dict[str, Json]:
        """Some agents' readings. One that was at fault is taken again, until it is sound."""
        with self._database.reading() as connection:
            before = read_checks(connection).get(Link.READINGS, {}).get("agents", {})
            pollers = running_pollers(self._context, connection)
            names = [name for name, each in pollers.items() if each.sends]
            random.shuffle(names)
            faulty = [name for name in names if before.get(name, {}).get("meters")]
            chosen = list(dict.fromkeys(faulty[: _AGENTS_A_ROUND // 2] + names))[:_AGENTS_A_ROUND]
            query = sa.select(AGENTS.c.name, AGENTS.c.seen)
            rows = connection.execute(query.where(AGENTS.c.name.in_(chosen))).all()
        return {row.name: gnocchi.compare(decode_seen(row.seen)) for row in rows}

    def _save(self, link: Link, problems: Sequence[LinkProblem], **found: object) -> None:
        with self._database.changing() as (connection, _):
            save_check(connection, link, self._context.now(), problems, **found)
