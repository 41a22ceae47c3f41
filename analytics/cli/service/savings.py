"""`tierctl savings`, and the verdict of shadow mode."""

import argparse
from collections.abc import Iterable, Iterator, Sequence

from analytics.cli.client import Json, ServiceClient
from analytics.cli.remote import DetailedTableCommand, Remote, rows_of
from ceilometer_tiered.cli.arguments import count_argument
from ceilometer_tiered.core.text import plural
from ceilometer_tiered.core.trial import SUM_MARGIN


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
