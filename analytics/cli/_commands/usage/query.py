"""`tierctl usage show`, `export`, `close` and `status`."""

import argparse
import codecs
from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from pathlib import Path

from analytics.cli._client import Json, ServiceClient
from analytics.cli._commands.usage.compute import shown_quantity
from analytics.cli._options.values import count_argument
from analytics.cli._output import RecordCommand
from analytics.cli._remote import DetailedTableCommand, Remote, fields_of, is_structured
from analytics.text import printable
from ceilometer_tiered.core import TieredError
from ceilometer_tiered.files import replacing

_NO_TOTALS = ("begin", "end", "meter", "calculation", "unit", "quantity", "samples", "coverage")
_NEWEST = 10


def _add_query(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--begin", metavar="TIME", help="a month, date or time (default: this month)"
    )
    parser.add_argument("--end", metavar="TIME", help="left out (default: a month later)")
    parser.add_argument(
        "--groupby",
        action="append",
        metavar="KEY",
        help="project, user, resource, flavor, metadata.KEY, hour, day or month; may be repeated",
    )
    parser.add_argument(
        "--filter",
        "--filters",
        action="append",
        dest="filters",
        metavar="KEY:VALUE",
        help="by project, user, resource, flavor, metadata.KEY, meter, calculation, adjusts "
        "or marks; may be repeated",
    )


def _query(args: argparse.Namespace) -> Json:
    return {name: getattr(args, name) for name in ("begin", "end", "groupby", "filters")}


class _Totals(Remote, DetailedTableCommand):
    def tabulate(self, totals: list[Json], args: argparse.Namespace) -> list[list[object]]:
        for total in totals:
            if not is_structured(args) and (exact := total.pop("exact")):
                total["quantity"] = shown_quantity(Fraction(exact), args)
        self.columns = tuple(totals[0] if totals else _NO_TOTALS)
        return [list(total.values()) for total in totals]

    def take_action(self, parsed_args: argparse.Namespace) -> tuple[Sequence[str], list[object]]:
        # The columns depend on the answer.
        rows: list[object] = list(self.rows(parsed_args))
        return self.columns, rows


class ShowUsage(_Totals):
    """Show totals from the usage ledger."""

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        _add_query(parser)
        parser.add_argument("--limit", type=count_argument, default=1000, help="default: 1000")

    def rows(self, args: argparse.Namespace) -> Iterable[Sequence[object]]:
        # One request, since totals move between pages while a month is open.
        page = ServiceClient(args).get("usage", limit=args.limit, **_query(args))
        if page["total"] > len(page["items"]):
            self.notes = [
                f"These are {len(page['items'])} of {page['total']} totals. "
                "Raise --limit, or use 'tierctl usage export'."
            ]
        return self.tabulate(page["items"], args)


class ExportUsage(Remote):
    """Write totals from the usage ledger as CSV."""

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        _add_query(parser)
        parser.add_argument("-o", "--output", type=Path, metavar="FILE", help="default: stdout")

    def take_action(self, parsed_args: argparse.Namespace) -> None:
        pieces = ServiceClient(parsed_args).download("usage", format="csv", **_query(parsed_args))
        if parsed_args.output is None:
            self.app.stdout.writelines(codecs.iterdecode(pieces, "utf-8"))
            return
        with replacing(parsed_args.output) as scratch, scratch.open("wb") as file:
            file.writelines(pieces)


class CloseUsage(_Totals):
    """Close a month for good, after checking its coverage."""

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("month", metavar="MONTH", help="such as 2024-01")
        parser.add_argument("--dry-run", action="store_true", help="only show how it stands")
        parser.add_argument(
            "--force",
            action="store_true",
            help="even in the grace period, or with a backlog, marks or samples set aside",
        )
        parser.add_argument("--yes", action="store_true", help="on a terminal, do not ask first")

    def rows(self, args: argparse.Namespace) -> Iterable[Sequence[object]]:
        if not args.month.replace("-", "").isdecimal():
            raise TieredError(f"{args.month!r} is not a month", "Write it like 2024-01")
        client, path = ServiceClient(args), f"usage/months/{args.month}"
        month = client.get(path)
        if not args.dry_run:
            self._preview(month, args)
            month = client.post(f"{path}/close", force=args.force)
        self.document, self.notes = month, _standing(month)
        return self.tabulate(month["totals"], args)

    def _preview(self, month: Json, args: argparse.Namespace) -> None:
        for total in month["totals"]:
            if not total["adjusts"]:
                line = "{meter}, {calculation}: {series} series, {coverage:.2%} covered"
                self.app.stderr.write(printable(line.format_map(total)) + "\n")
        would_close = not month["closed"] and (args.force or not month["obstacles"])
        if would_close and not args.yes and self.app.stdin.isatty():
            self.app.stderr.write(f"Close {args.month}? It cannot be opened again. [y/N] ")
            self.app.stderr.flush()
            if self.app.stdin.readline().strip().lower() not in ("y", "yes"):
                raise TieredError(f"{args.month} was left open", "Answer y to close it")


def _standing(month: Json) -> list[str]:
    if month["closing"]:
        line = "{month} was closed by {closed_by} at {closed}, with the checksum {checksum}."
        lines = [line.format_map(month["closing"])]
        if month["adjustments"]:
            query = f"--filter adjusts:{month['month']} --groupby resource"
            lines.append(f"It has adjustments: see 'tierctl usage show {query}'.")
        return lines
    if month["closed"]:
        return [f"{month['month']} is closed, as a later month is."]
    return [f"Not ready: {each}." for each in month["obstacles"]] or ["It is ready to close."]


class UsageStatus(Remote, RecordCommand):
    """Show how far the usage ledger has got, and what it has set aside."""

    def fields(self, args: argparse.Namespace) -> Mapping[str, object]:
        client = ServiceClient(args)
        newest = client.items("usage/set-aside", _NEWEST)
        reasons = list(dict.fromkeys(each["reason"] for each in newest))
        return fields_of(client.get("usage/status") | {"set_aside_because": reasons}, args)
