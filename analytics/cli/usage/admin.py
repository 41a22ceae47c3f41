"""The ledger's commands that work on its database, and so need the service's configuration."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import asdict
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING

from analytics.cli.client import ServiceClient, add_service
from analytics.cli.options import add_history, no_samples
from analytics.cli.serve import Configured
from analytics.cli.usage.compute import (
    add_units,
    billed_source,
    read_into,
    shown_quantity,
    units_from,
)
from analytics.usage.calendar import Period
from ceilometer_tiered.cli.output import RecordCommand, TableCommand
from ceilometer_tiered.core import TieredError
from ceilometer_tiered.core.policy import Selector, matches_any

if TYPE_CHECKING:
    from analytics.service.service import Service
    from analytics.service.usage.maintenance import LedgerMaintenance


@contextmanager
def _opened(args: argparse.Namespace) -> Iterator[tuple[Service, LedgerMaintenance]]:
    from sqlalchemy import make_url

    from analytics.daemon import load_config
    from analytics.service.service import Service
    from analytics.service.usage.maintenance import LedgerMaintenance

    conf = load_config(args.config_file)
    address = make_url(conf.database.connection)
    if address.get_backend_name() == "sqlite" and not Path(address.database or "").exists():
        raise TieredError(
            f"there is no database at {address.database}",
            "Give the service's --config-file, or run 'tierctl db upgrade' to make a new one",
        )
    service = Service(conf)
    with closing(service.context.database) as database:
        database.require_current()
        yield service, LedgerMaintenance(service)


class _OnLedger(Configured, RecordCommand):
    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        """Add the command's own arguments."""

    def work(
        self, maintenance: LedgerMaintenance, args: argparse.Namespace
    ) -> Mapping[str, object]:
        raise NotImplementedError

    def get_parser(self, prog_name: str) -> argparse.ArgumentParser:
        parser = super().get_parser(prog_name)
        self.add_arguments(parser)
        return parser

    def fields(self, args: argparse.Namespace) -> Mapping[str, object]:
        with _opened(args) as (_, maintenance):
            return self.work(maintenance, args)


class AuditUsage(_OnLedger):
    """Work a month's rows out again from their samples, and check its checksum."""

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("month", metavar="MONTH", help="such as 2024-01")
        for name in ("--resource", "--meter"):
            parser.add_argument(
                name, action="append", default=[], metavar="GLOB", help="may be repeated"
            )

    def run(self, parsed_args: argparse.Namespace) -> int:
        super().run(parsed_args)
        if self._audit.differences or self._audit.checksum_holds is False:
            raise TieredError("the ledger does not agree with itself", "Compare it with a backup")
        if not self._audit.series and self._audit.checksum_holds is None:
            raise TieredError("there was nothing to audit", "Check the month and the selectors")
        return 0

    def work(
        self, maintenance: LedgerMaintenance, args: argparse.Namespace
    ) -> Mapping[str, object]:
        self._audit = maintenance.audit(
            args.month, Selector(tuple(args.meter), tuple(args.resource))
        )
        return asdict(self._audit)


class BackUpUsage(_OnLedger):
    """Write the whole usage ledger to a file."""

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("file", type=Path, metavar="FILE")

    def work(
        self, maintenance: LedgerMaintenance, args: argparse.Namespace
    ) -> Mapping[str, object]:
        from analytics.usage.ledger.backup import back_up

        return {"rows": back_up(maintenance.ledger, args.file)}


class RestoreUsage(BackUpUsage):
    """Fill an empty usage ledger from a backup."""

    def work(
        self, maintenance: LedgerMaintenance, args: argparse.Namespace
    ) -> Mapping[str, object]:
        from analytics.usage.ledger.backup import restore

        return {"rows": restore(maintenance.ledger, args.file)}


class RetryUsage(_OnLedger):
    """Have the service read again what its ledger set aside. With --config-file, do it here."""

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        add_service(parser)

    def fields(self, args: argparse.Namespace) -> Mapping[str, object]:
        if args.config_file:
            return super().fields(args)
        return ServiceClient(args).post("usage/set-aside/retry")

    def work(
        self, maintenance: LedgerMaintenance, args: argparse.Namespace
    ) -> Mapping[str, object]:
        return dict(zip(("tried", "still_set_aside"), maintenance.intake().retry(), strict=True))


class BackfillUsage(_OnLedger):
    """Estimate usage from Gnocchi or other history, where the ledger has no samples."""

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        add_units(parser)
        add_history(parser)

    def work(
        self, maintenance: LedgerMaintenance, args: argparse.Namespace
    ) -> Mapping[str, object]:
        from analytics.usage.ledger.history import backfill

        charging = maintenance.charging()
        args.meter = args.meter or charging.meters
        if not (history := billed_source(args, args.history).read(args.since, None)):
            raise no_samples()
        points = backfill(maintenance.ledger, charging, history, units_from(args))
        maintenance.fold()
        maintenance.settle()
        return {"series": len(points), "points": sum(points)}


class CompareUsage(Configured, TableCommand):
    """Compare a month in the usage ledger with what Gnocchi gives, resource by resource."""

    columns = (
        "resource_id",
        "meter",
        "calculation",
        "unit",
        "ledger",
        "history",
        "difference",
        "marks",
    )

    def get_parser(self, prog_name: str) -> argparse.ArgumentParser:
        parser = super().get_parser(prog_name)
        parser.add_argument("month", metavar="MONTH", help="such as 2024-01")
        add_units(parser)
        add_history(parser, required=False)
        return parser

    def rows(self, args: argparse.Namespace) -> Iterator[tuple[object, ...]]:
        from analytics.service.results import Paging
        from analytics.usage.ledger.compute import Computation

        with _opened(args) as (service, maintenance):
            calendar, charging = maintenance.ledger.calendar, maintenance.charging()
            begin, end = calendar.around(Period.MONTH, calendar.parse_month(args.month))
            query = service.usage.query(project=None, begin=args.month, groupby=["resource"])
            totals = service.usage.page(query, Paging(sys.maxsize)).items
        args.history, args.meter = args.history or ["gnocchi:"], args.meter or charging.meters
        args.since, computation = begin, Computation(charging, calendar)
        read_into(computation, args, end)
        theirs = {
            (*each.series, *each.method[:2]): each.quantity
            for each in computation.quantities(Period.MONTH, begin, end)
        }
        ours = {tuple(t[name] for name in self.columns[:4]): t for t in totals if not t["adjusts"]}
        for key in sorted({*ours, *theirs}):
            if matches_any(key[1], args.meter):
                total = ours.get(key, {"exact": None, "marks": []})
                pair = total["exact"] and Fraction(total["exact"]), theirs.get(key)
                figures = (*pair, round((pair[0] or 0) - (pair[1] or Fraction(0)), 15))
                shown = (None if each is None else shown_quantity(each, args) for each in figures)
                yield (*key, *shown, total["marks"])
