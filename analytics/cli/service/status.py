"""`tierctl status` and `tierctl agent forget`."""

import argparse
import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence

from analytics.cli.client import Json, ServiceClient
from analytics.cli.remote import DetailedTableCommand, Remote
from analytics.cli.service.confirming import add_reason
from analytics.cli.service.savings import describe_saved, describe_verdict
from ceilometer_tiered.cli.output import RecordCommand
from ceilometer_tiered.core.text import plural

LOG = logging.getLogger(__name__)

_READINGS = {
    "complete": "Readers have every reading",
    "faulty": "READERS MAY LACK READINGS",
    "unknown": "It is not known whether readers have every reading",
    "exported": "Readings go only to the Prometheus exporter, where the service cannot follow them",
}


class Status(Remote, DetailedTableCommand):
    """Show what is saved, whether readers have every reading, and each problem with its remedy."""

    columns = ("agent", "state", "plan", "last_contact", "taken", "received", "sinks", "newest")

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
        return list(map(_row, agents))


class ForgetAgent(Remote, RecordCommand):
    """Forget the agent of a host that was retired, so that it no longer counts as silent."""

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("name", help="as 'tierctl status' gives it")
        add_reason(parser)

    def fields(self, args: argparse.Namespace) -> Mapping[str, object]:
        ServiceClient(args).delete("agents", name=args.name, reason=args.reason)
        return {"forgotten": args.name}


def _row(agent: Json) -> list[object]:
    account = agent["readings"] or {}
    sinks = ", ".join(
        f"{name} has {each['taken']} of {each['offered']}"
        for name, each in account.get("sinks", {}).items()
    )
    return [
        *(agent[name] for name in ("name", "state", "plan", "last_contact")),
        *(account.get("taken"), account.get("received"), sinks, account.get("newest")),
    ]


def _summarise(status: Json) -> Iterator[str]:
    yield describe_saved(status)
    readings = status["readings"]
    newest = f"; the newest is of {readings['newest']}" if readings["newest"] else ""
    yield f"{_READINGS[readings['state']]}{newest}"
    if lost := readings["lost_batches"]:
        yield f"Since the agents started, {plural(lost, 'batch', 'batches')} went unconfirmed"
    if broken := dict.fromkeys(each["link"] for each in status["problems"]):
        yield f"NEEDS ATTENTION: {', '.join(broken)}"
    yield f"Agents: {status['agents']}, of which {status['silent_agents']} silent"
    for agent in status["notification_agents"]:
        state = "silent" if agent["silent"] else f"runs {', '.join(agent['publishers'])}"
        yield f"{agent['name']}: {state}"
    yield f"Active plan: {status['plan'] or 'none'}{' (suspended)' if status['suspended'] else ''}"
    if candidate := status["candidate"]:
        yield f"Candidate: {candidate}; see 'tierctl plan show {candidate}'"
    yield from describe_fast(status["fast"])
    yield from describe_verdict(status)
    yield from _describe_watch(status["watch"])
    counts = [f"{count} {kind}" for kind, count in status["overrides"].items() if count]
    yield f"Overrides: {', '.join(counts) or 'none'}"
    yield f"Service key: {status['service_key']}"


def describe_fast(fast: Json) -> Iterator[str]:
    if fast["agents"]:
        yield f"Faster readings are taken by {plural(fast['agents'], 'agent')}"
    for each in fast["why_not"]:
        yield f"No faster readings are taken by {plural(each['agents'], 'agent')}: {each['reason']}"


def _describe_watch(watch: Json) -> Iterator[str]:
    if any(watch["agents"].values()):
        states = ", ".join(f"{count} {state}" for state, count in watch["agents"].items() if count)
        yield f"Watch: {watch['series']} series; agents: {states}"
        if meters := watch["unwatched_meters"]:
            yield f"Meters that stock's own pollsters read: {', '.join(meters)}"
