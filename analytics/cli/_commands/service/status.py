"""`tierctl status` and `tierctl agent forget`."""

import argparse
import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence

from analytics.cli._client import Json, ServiceClient
from analytics.cli._commands.service.confirming import add_reason
from analytics.cli._commands.service.plan import describe_costs, describe_wrong
from analytics.cli._commands.service.savings import describe_verdict
from analytics.cli._output import RecordCommand
from analytics.cli._remote import DetailedTableCommand, Remote

LOG = logging.getLogger(__name__)

_WORK = ("polls", "calls", "messages", "stored_points", "stored_points_without_restoring")
# What is stored, an agent can only assume.
_SEEN_BY_AGENTS = _WORK[:3]


class Status(Remote, DetailedTableCommand):
    """Show the active plan, and each agent's plan, last contact and work as a share of stock's."""

    columns = ("agent", "state", "plan", "last_contact", *_WORK)

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument(
            "--check", action="store_true", help="exit with 1 if anything needs attention"
        )

    def run(self, parsed_args: argparse.Namespace) -> int:
        super().run(parsed_args)
        return int(bool(parsed_args.check and self.document and self.document["warnings"]))

    def rows(self, args: argparse.Namespace) -> Iterable[Sequence[object]]:
        client = ServiceClient(args)
        status, agents = client.get("status"), client.items("agents")
        self.document = status | {"agents": agents}
        self.notes = list(_summarise(status))
        for warning in status["warnings"]:
            LOG.warning("%s", warning)
        return [
            (
                *(agent["name"], _state_of(agent), agent["plan"], agent["last_contact"]),
                *(_rounded(agent["savings"][name]) for name in _WORK),
            )
            for agent in agents
        ]


class ForgetAgent(Remote, RecordCommand):
    """Forget the agent of a host that was retired, so that it no longer counts as silent."""

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("name", help="as 'tierctl status' gives it")
        add_reason(parser)

    def fields(self, args: argparse.Namespace) -> Mapping[str, object]:
        ServiceClient(args).delete("agents", name=args.name, reason=args.reason)
        return {"forgotten": args.name}


def _rounded(share: float | None) -> float | None:
    return None if share is None else round(share, 3)


def _state_of(agent: Json) -> str:
    if agent["silent"]:
        return "silent"
    if agent.get("stuck"):
        return "stuck"
    if agent["retired"]:
        return "disabled"
    if (agent["running"] or {}).get("suspended"):
        return "suspended"
    if not agent["up_to_date"]:
        return "updating"
    return "held" if agent["held"] else "shadow" if agent["shadow"] else "up to date"


def _summarise(status: Json) -> Iterator[str]:
    yield f"Active plan: {status['plan'] or 'none'}{' (suspended)' if status['suspended'] else ''}"
    if candidate := status["candidate"]:
        yield f"Candidate: {candidate}; see 'tierctl plan show {candidate}'"
    yield f"Agents: {status['agents']}, of which {status['silent_agents']} silent"
    yield from _describe_links(status)
    for label, name in (
        ("Of stock's work, in the last day", "recent_savings"),
        ("Of stock's work, since agents started", "savings"),
        ("Of stock's work, in shadow mode", "shadow_savings"),
    ):
        if costs := describe_costs({work: status[name][work] for work in _SEEN_BY_AGENTS}):
            yield f"{label}: {costs}"
    if (wrong := status.get("wrong", {})).get("fleet") is not None:
        yield f"In shadow mode, a reader would be wrong {describe_wrong(**wrong)}"
    yield from describe_verdict(status)
    yield from _describe_watch(status.get("watch"))
    counts = [f"{count} {kind}" for kind, count in status["overrides"].items() if count]
    yield f"Overrides: {', '.join(counts) or 'none'}"
    yield f"Service key: {status['service_key']}"


def _describe_links(status: Json) -> Iterator[str]:
    for agent in status["notification_agents"]:
        state = "silent" if agent["silent"] else f"runs {', '.join(agent['publishers'])}"
        yield f"{agent['name']}: {state}"
    if status["hold"]:
        yield f"Live agents are held in shadow mode, as {status['hold']}"
    readings = status["readings"]
    if broken := dict.fromkeys(each["link"] for each in status["problems"]):
        yield f"NEEDS ATTENTION: {', '.join(broken)}"
    elif readings["compared"]:
        yield f"Gnocchi had all {readings['compared']} readings compared at {readings['checked']}"
    elif status["agents"]:
        yield "No reading has been compared with Gnocchi"


def _describe_watch(watch: Json | None) -> Iterator[str]:
    if watch and any(watch["agents"].values()):
        states = ", ".join(f"{count} {state}" for state, count in watch["agents"].items() if count)
        yield f"Watch: {watch['series']} series; agents: {states}"
        if meters := watch["unwatched_meters"]:
            yield f"Meters with no look, polled by the schedule: {', '.join(meters)}"
