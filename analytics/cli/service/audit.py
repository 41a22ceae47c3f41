"""`tierctl audit list`."""

import argparse
from collections.abc import Iterable, Sequence

from analytics.cli.client import ServiceClient
from analytics.cli.remote import Remote, rows_of
from ceilometer_tiered.cli.arguments import count_argument
from ceilometer_tiered.cli.output import TableCommand


class ListAudit(Remote, TableCommand):
    """List who applied, rolled back, suspended and pinned what, when and why. Newest first."""

    columns = ("at", "by", "action", "subject", "reason")

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("--action", help="only this one, such as apply, suspend or pin")
        parser.add_argument("--limit", type=count_argument, default=50, help="default: 50")

    def rows(self, args: argparse.Namespace) -> Iterable[Sequence[object]]:
        entries = ServiceClient(args).items("audit", args.limit, action=args.action)
        return rows_of(entries, self.columns, args)
