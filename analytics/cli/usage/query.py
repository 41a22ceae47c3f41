"""The commands that show usage and what is behind it, and close a month."""

import argparse
import codecs
import logging
from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from pathlib import Path

from analytics.cli.client import Json, ServiceClient
from analytics.cli.remote import DetailedTableCommand, Remote, fields_of, is_structured, rows_of
from analytics.cli.usage.compute import shown_quantity
from ceilometer_tiered.cli.output import RecordCommand, TableCommand, count_argument
from ceilometer_tiered.core import TieredError
from ceilometer_tiered.core.text import printable
from ceilometer_tiered.files import replacing

LOG = logging.getLogger(__name__)

_NO_TOTALS = ("begin", "end", "meter", "calculation", "unit", "quantity", "samples", "coverage")
_NEWEST = 10


def _add_range(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--begin", metavar="TIME", help="a month, date or time (default: this month)"
    )
    parser.add_argument("--end", metavar="TIME", help="left out (default: a month later)")


def _add_query(parser: argparse.ArgumentParser) -> None:
    _add_range(parser)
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
        has_adjustments = any(total["adjusts"] for total in totals)
        for total in totals if not is_structured(args) else ():
            total["quantity"] = total.pop("exact")
            for name in ("quantity", "billed", "new_total"):
                total[name] = total[name] and shown_quantity(Fraction(total[name]), args)
            for name in () if has_adjustments else ("causes", "billed", "new_total"):
                del total[name]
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
        parser.add_argument(
            "--format", choices=("csv", "focus"), default="csv", help="focus has FOCUS's columns"
        )

    def take_action(self, parsed_args: argparse.Namespace) -> None:
        asked = _query(parsed_args) | {"format": parsed_args.format}
        pieces = ServiceClient(parsed_args).download("usage", **asked)
        if parsed_args.output is None:
            self.app.stdout.writelines(codecs.iterdecode(pieces, "utf-8"))
            return
        with replacing(parsed_args.output) as scratch, scratch.open("wb") as file:
            file.writelines(pieces)


class ShowEvidence(Remote, TableCommand):
    """List the samples and events behind a series' usage, and why each was used or left out."""

    columns = (
        *("time", "until", "kind", "value", "used", "why", "marks", "project_id", "host", "late"),
    )

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("resource_id", metavar="RESOURCE")
        parser.add_argument("meter", metavar="METER")
        _add_range(parser)
        parser.add_argument(
            "--doubts",
            action="store_const",
            const="doubts",
            dest="only",
            help="only events, and the samples around what is marked or left out",
        )

    def rows(self, args: argparse.Namespace) -> Iterable[Sequence[object]]:
        names = ("resource_id", "meter", "begin", "end", "only")
        entries = ServiceClient(args).items(
            "usage/evidence", **{n: getattr(args, n) for n in names}
        )
        return rows_of(entries, self.columns, args)


class ListMarks(Remote, TableCommand):
    """List each mark of each series in a month, and any correction that accepted it."""

    columns = (
        *(
            "project_id",
            "project_name",
            "resource_id",
            "resource_name",
            "meter",
            "mark",
            "accepted",
        ),
    )

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("month", metavar="MONTH", help="such as 2024-01")
        parser.add_argument("--project", help="its name or id")

    def rows(self, args: argparse.Namespace) -> Iterable[Sequence[object]]:
        marks = ServiceClient(args).items(f"{_path_of(args.month)}/marks", project=args.project)
        return rows_of(marks, self.columns, args)


class ListSetAside(Remote, TableCommand):
    """List the messages and samples that the usage ledger could not take, newest first."""

    columns = (
        "id",
        "time",
        "project_id",
        "resource_id",
        "meter",
        "reason",
        "received",
        "dismissed",
    )

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("--month", help="only what may be of this month")
        parser.add_argument("--limit", type=count_argument, default=1000, help="default: 1000")

    def rows(self, args: argparse.Namespace) -> Iterable[Sequence[object]]:
        refused = ServiceClient(args).items("usage/set-aside", args.limit, month=args.month)
        return rows_of(refused, self.columns, args)


def _path_of(month: str) -> str:
    if not month.replace("-", "").isdecimal():
        raise TieredError(f"{month!r} is not a month", "Write it like 2024-01")
    return f"usage/months/{month}"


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
        client, path = ServiceClient(args), _path_of(args.month)
        month = client.get(path)
        for name in client.get("usage/status")["unmatched_charges"]:
            LOG.warning("%s is charged, but no sample has matched it", name)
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
    lines = [f"Not ready: {each}." for each in month["obstacles"]]
    if month["projects"]:
        lines.append(f"See 'tierctl usage marks {month['month']}' and 'tierctl usage set-aside'.")
    return lines or ["It is ready to close."]


class UsageStatus(Remote, RecordCommand):
    """Show how far the usage ledger has got, and what it has set aside."""

    def fields(self, args: argparse.Namespace) -> Mapping[str, object]:
        client = ServiceClient(args)
        newest = client.items("usage/set-aside", _NEWEST)
        reasons = list(dict.fromkeys(each["reason"] for each in newest))
        return fields_of(client.get("usage/status") | {"set_aside_because": reasons}, args)
