"""The checks that ask other servers. A worker repeats them, and keeps what they find."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict

import sqlalchemy as sa

from analytics.service.context import Context
from analytics.service.gnocchi import ADD_ON_PROBES, Gnocchi
from analytics.service.health.pipelines import NotificationAgent, NotificationAgents
from analytics.service.health.problems import Link, LinkProblem
from analytics.service.results import Json
from analytics.store.database import put
from analytics.store.tables import CHECKS
from ceilometer_tiered.core import SeriesKey
from ceilometer_tiered.core.times import MINUTE, format_time, parse_time
from ceilometer_tiered.diagnostics import describe

INSTALL_ADD_ON = (
    "Run 'gnocchi-tiered install' on each of Gnocchi's hosts, and restart its API and metricd"
)

_MOST_WITNESSES = 8
_DAMAGE_IS_NEWS_FOR = 15 * MINUTE


def probe_bus(context: Context, reach_broker: Callable[[], None]) -> None:
    problems = []
    try:
        reach_broker()
    except Exception as error:
        what = f"the service cannot use the message broker: {describe(error)}"
        remedy = "Check the broker, and the login in [DEFAULT] transport_url"
        problems.append(LinkProblem(Link.BUS, "broker", what, remedy, critical=True))
    _save(context, Link.BUS, problems)


def probe_gnocchi(context: Context) -> None:
    """Whether it answers, with what it was sent, and with the add-on everywhere or nowhere."""
    with context.database.reading() as connection:
        agents = writers_to_gnocchi(NotificationAgents(context).all(connection))
    if not agents:
        return
    try:
        gnocchi = Gnocchi(context)
        answers = gnocchi.add_on_answers()
        problems = [*_of_add_on(answers, context.now()), *_of_witnesses(gnocchi, agents)]
    except Exception as error:
        what = f"Gnocchi cannot be read: {describe(error)}"
        remedy = "Check its API, and the service's [service_credentials]"
        _save(context, Link.GNOCCHI, [LinkProblem(Link.GNOCCHI, "api", what, remedy, True)])
    else:
        _save(context, Link.GNOCCHI, problems, add_on=any(answers))


def writers_to_gnocchi(agents: Sequence[NotificationAgent]) -> list[NotificationAgent]:
    return [a for a in agents if any(p.url.startswith("gnocchi:") for p in a.running.publishers)]


def read_probes(connection: sa.Connection) -> dict[str, Json]:
    """Each link's last, with its time as `at`."""
    return {row.link: row.result | {"at": row.at} for row in connection.execute(sa.select(CHECKS))}


def _of_add_on(answers: Sequence[Json | None], now: int) -> Iterator[LinkProblem]:
    if not (having := [each for each in answers if each]):
        return
    if lacking := len(answers) - len(having):
        what = f"{lacking} of {ADD_ON_PROBES} answers came from a Gnocchi without the add-on"
        yield LinkProblem(Link.ADD_ON, "api", what, INSTALL_ADD_ON, critical=True)
    if not having[-1]["metricd"]:
        what = "no gnocchi-metricd with the add-on is running"
        yield LinkProblem(Link.ADD_ON, "metricd", what, INSTALL_ADD_ON)
    for each in having[-1]["damaged"]:
        if now - parse_time(each["time"]) < _DAMAGE_IS_NEWS_FOR:
            what = f"the add-on found {each['name']} damaged, and has set it aside"
            yield LinkProblem(Link.ADD_ON, "damage", what, "Check Gnocchi's storage", critical=True)


def _of_witnesses(gnocchi: Gnocchi, agents: Sequence[NotificationAgent]) -> Iterator[LinkProblem]:
    for each in [agent.witness for agent in agents if agent.witness][:_MOST_WITNESSES]:
        key, time = SeriesKey(each.resource_id, each.meter), parse_time(each.timestamp)
        if not gnocchi.has_point(key, time):
            yield LinkProblem(
                Link.GNOCCHI,
                "unstored",
                f"Gnocchi took a reading of {key} at {format_time(time)}, but does not give it",
                "See that gnocchi-metricd runs, and 'gnocchi status' for its backlog",
                critical=True,
            )


def _save(context: Context, link: Link, problems: Sequence[LinkProblem], **found: object) -> None:
    result = {"problems": list(map(asdict, problems)), **found}
    with context.database.changing() as (connection, _):
        put(connection, CHECKS, {"link": str(link)}, at=context.now(), result=result)
