"""The commands that correct usage, undo that, and list what was done."""

import argparse
from collections.abc import Iterable, Mapping, Sequence

from analytics.cli.client import ServiceClient
from analytics.cli.remote import Remote, fields_of, is_structured
from ceilometer_tiered.cli.output import RecordCommand, TableCommand, count_argument


class _Correct(Remote, RecordCommand):
    """Posts the arguments that `sent` names, and shows the record that it leaves."""

    kind: str
    sent: tuple[str, ...]

    def get_parser(self, prog_name: str) -> argparse.ArgumentParser:
        parser = super().get_parser(prog_name)
        parser.add_argument("--reason", required=True, help="why, for the record")
        return parser

    def fields(self, args: argparse.Namespace) -> Mapping[str, object]:
        body = {name: getattr(args, name) for name in (*self.sent, "reason")}
        record = ServiceClient(args).post(f"usage/corrections/{self.kind}", **body)
        return fields_of(record if is_structured(args) else record.pop("details") | record, args)


class VoidUsage(_Correct):
    """Take a wrong sample out of the usage ledger."""

    kind, sent = "void", ("resource_id", "meter", "time")

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("resource_id", metavar="RESOURCE")
        parser.add_argument("meter", metavar="METER")
        parser.add_argument("time", metavar="TIME", help="the sample's, to the second")


class EndUsage(_Correct):
    """Tell the usage ledger when a resource was deleted, if its event was lost."""

    kind, sent = "end", ("resource_id", "time")

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("resource_id", metavar="RESOURCE")
        parser.add_argument("time", metavar="TIME")


class CreditUsage(_Correct):
    """Take a quantity off a project's usage of a meter in a month."""

    kind, sent = "credit", ("month", "project_id", "meter", "quantity", "unit", "resource_id")

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("month", metavar="MONTH", help="such as 2024-01")
        parser.add_argument("project_id", metavar="PROJECT", help="its name or id")
        parser.add_argument("meter", metavar="METER")
        parser.add_argument("quantity", metavar="QUANTITY")
        parser.add_argument("--unit", help="needed if the meter is charged in several")
        parser.add_argument("--resource", dest="resource_id", metavar="ID")


class DebitUsage(CreditUsage):
    """Add a quantity to a project's usage of a meter in a month."""

    kind = "debit"


class AcceptUsage(_Correct):
    """Let a month close with one of a series' marks."""

    kind, sent = "accept", ("month", "resource_id", "meter", "mark")

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("month", metavar="MONTH", help="such as 2024-01")
        parser.add_argument("resource_id", metavar="RESOURCE")
        parser.add_argument("meter", metavar="METER")
        parser.add_argument("mark", metavar="MARK", help="as 'tierctl usage marks' lists it")


class DismissUsage(_Correct):
    """Let months close without a message that was set aside."""

    kind, sent = "dismiss", ("set_aside",)

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("set_aside", metavar="ID", help="as 'tierctl usage set-aside' lists it")


class UndoUsage(_Correct):
    """Take a correction of usage back."""

    kind, sent = "undo", ("correction",)

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument(
            "correction", type=count_argument, metavar="ID", help="see 'tierctl usage corrections'"
        )


class ReworkUsage(_Correct):
    """Work usage out again from an open month on, as the profiles are now."""

    kind, sent = "rework", ("month", "resource", "meter")

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("month", metavar="MONTH", help="such as 2024-01")
        for name in ("--resource", "--meter"):
            parser.add_argument(name, action="append", metavar="GLOB", help="may be repeated")


class ListCorrections(Remote, TableCommand):
    """List the corrections that were made to usage, newest first."""

    columns = ("id", "made", "made_by", "kind", "reason", "details", "undone_by")

    def rows(self, args: argparse.Namespace) -> Iterable[Sequence[object]]:
        for each in ServiceClient(args).items("usage/corrections"):
            if not is_structured(args):
                each["details"] = [f"{key}: {value}" for key, value in each["details"].items()]
            yield [each[name] for name in self.columns]
