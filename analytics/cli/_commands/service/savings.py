"""`tierctl savings`, and the verdict of shadow mode."""

import argparse
from collections.abc import Iterable, Iterator, Sequence

from analytics.cli._client import Json, ServiceClient
from analytics.cli._commands.service.plan import describe_wrong
from analytics.cli._options.values import count_argument
from analytics.cli._output import TableCommand
from analytics.cli._remote import Remote, rows_of


class ListSavings(Remote, TableCommand):
    """List the shares of stock's work that were saved each day, or would have been in shadow."""

    columns = (
        *("day", "mode", "stock_samples", "samples_saved", "polls_saved", "calls_saved"),
        *("wrong_fleet", "wrong_own"),
    )

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("--limit", type=count_argument, default=30, help="rows (default: 30)")

    def rows(self, args: argparse.Namespace) -> Iterable[Sequence[object]]:
        return rows_of(ServiceClient(args).items("savings", args.limit), self.columns, args)


def describe_verdict(status: Json) -> Iterator[str]:
    if not (verdict := status["verdict"]):
        return
    yield f"Verdict of shadow mode: {'ready to go live' if verdict['ready'] else 'not yet'}"
    if verdict["stock_samples"]:
        yield (
            f"  It would have saved {verdict['samples_saved']:.1%} of "
            f"{verdict['stock_samples']:,} samples"
        )
        wrong = describe_wrong(verdict["wrong_fleet"], verdict["wrong_own"])
        yield f"  A reader would have been wrong {wrong}"
    if not status["gnocchi_fills"]:
        yield "  Without its add-on, Gnocchi stores as much as before"
    yield from (f"  In the way: {each}" for each in verdict["obstacles"])
