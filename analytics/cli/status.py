"""The commands that say how things stand: `status`, `verify`, `savings` and `audit list`."""

import argparse
import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence

from analytics.cli.client import Json, ServiceClient
from analytics.cli.remote import DetailedTableCommand, Remote, add_reason, rows_of
from ceilometer_tiered.cli.output import RecordCommand, TableCommand, count_argument
from ceilometer_tiered.core.text import plural
from ceilometer_tiered.core.trial import SUM_MARGIN

LOG = logging.getLogger(__name__)

_READINGS = {
    "complete": "Readers have every reading",
    "faulty": "READERS MAY LACK READINGS",
    "unknown": "It is not known whether readers have every reading",
    "exported": "Readings go only to the Prometheus exporter, where the service cannot follow them",
}


class ListSavings(Remote, DetailedTableCommand):
    """List the shares of stock's work that were saved each day, or would have been in shadow."""

    columns = (
        *("day", "mode", "stock_samples", "bytes_saved", "messages_saved", "polls_saved"),
        *("fast_readings", "samples_saved", "wrong", "wrong_sums"),
    )

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("--limit", type=count_argument, default=30, help="rows (default: 30)")

    def rows(self, args: argparse.Namespace) -> Iterable[Sequence[object]]:
        client = ServiceClient(args)
        if args.formatter == "table":
            self.notes = [describe_saved(client.get("status"))]
        return rows_of(client.items("savings", args.limit), self.columns, args)


def describe_saved(status: Json) -> str:
    saved, hosts = status["saved"], f"{status['saving_hosts']} of {plural(status['hosts'], 'host')}"
    if saved["bytes"] is None:
        return f"Saved: nothing so far. Hosts that send batches: {hosts}"
    polls = f", and {saved['polls']:.1%} of its polls" if saved["polls"] else ""
    return (
        f"Saved since {saved['since']}: {saved['bytes']:.1%} of stock's bytes on the bus, "
        f"{saved['messages']:.1%} of its messages{polls}. Hosts that send batches: {hosts}"
    )


def describe_verdict(status: Json) -> Iterator[str]:
    if not (verdict := status["verdict"]):
        return
    yield f"Verdict of shadow mode: {'ready to go live' if verdict['ready'] else 'not yet'}"
    if verdict["stock_samples"]:
        yield (
            f"  Of {verdict['stock_samples']:,} samples, it would have skipped "
            f"{verdict['polls_saved']:.1%}, and held {verdict['samples_saved']:.1%} unchanged"
        )
        yield f"  A reader would have been wrong at {verdict['wrong']:.3%} of them"
    if (share := verdict["wrong_sums"]) is not None:
        yield f"  {share:.1%} of hosts' sums of a meter would be off by over {SUM_MARGIN:.0%}"
    yield from (f"  In the way: {each}" for each in verdict["obstacles"])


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


class Verify(Remote, DetailedTableCommand):
    """Show how many of the control group's spikes the tiers saw on this cloud, beside stock."""

    columns = ("polling", "spikes", "seen", "share_seen")

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        parser.epilog = (
            "The control group is a few instances that are read at every tick. "
            "Exits with 1 if readers may lack readings."
        )
        parser.add_argument(
            "--hours",
            type=count_argument,
            default=24,
            help="how far back, to the start of that UTC day (default: 24)",
        )

    def run(self, parsed_args: argparse.Namespace) -> int:
        super().run(parsed_args)
        return int(self._is_faulty)

    def rows(self, args: argparse.Namespace) -> Iterable[Sequence[object]]:
        client = ServiceClient(args)
        status, total = client.get("status"), client.get("savings/total", hours=args.hours)
        self._is_faulty = status["readings"]["state"] == "faulty"
        for each in status["problems"]:
            if each["critical"]:
                LOG.error("%s. %s.", each["what"], each["remedy"])
        if not (spikes := total["spikes"]):
            self.notes = ["The control group has had no spike yet.", *describe_fast(status["fast"])]
            return []
        more = total["fast_readings"] / max(total["readings"], 1)
        self.notes = [f"Since {total['since']}, the tiers added {more:.0%} to stock's readings."]
        seen = {name: total[f"spikes_by_{name}"] for name in ("stock", "tiers")}
        return [(name, spikes, count, round(count / spikes, 3)) for name, count in seen.items()]


class ListAudit(Remote, TableCommand):
    """List who applied, rolled back, suspended and pinned what, when and why. Newest first."""

    columns = ("at", "by", "action", "subject", "reason")

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("--action", help="only this one, such as apply, suspend or pin")
        parser.add_argument("--limit", type=count_argument, default=50, help="default: 50")

    def rows(self, args: argparse.Namespace) -> Iterable[Sequence[object]]:
        entries = ServiceClient(args).items("audit", args.limit, action=args.action)
        return rows_of(entries, self.columns, args)
