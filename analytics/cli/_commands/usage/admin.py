"""The ledger's commands that work on its database, and so need the service's configuration."""

from __future__ import annotations

import argparse
from collections.abc import Mapping
from contextlib import closing
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from analytics.cli._commands.service.serve import Configured
from analytics.cli._options.history import add_history, history_from
from analytics.cli._options.values import argument_type
from analytics.cli._output import RecordCommand
from analytics.history import InGnocchi, parse_location
from analytics.http import session_from_args
from ceilometer_tiered.core import TieredError
from ceilometer_tiered.core.policy import Selector

if TYPE_CHECKING:
    from analytics.service import LedgerMaintenance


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
        from analytics.daemon import load_config
        from analytics.service import LedgerMaintenance, Service

        service = Service(load_config(args.config_file))
        with closing(service.context.database) as database:
            database.require_current()
            return self.work(LedgerMaintenance(service), args)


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
        from analytics.usage.ledger import back_up

        return {"rows": back_up(maintenance.ledger, args.file)}


class RestoreUsage(BackUpUsage):
    """Fill an empty usage ledger from a backup."""

    def work(
        self, maintenance: LedgerMaintenance, args: argparse.Namespace
    ) -> Mapping[str, object]:
        from analytics.usage.ledger import restore

        return {"rows": restore(maintenance.ledger, args.file)}


class RetryUsage(_OnLedger):
    """Read again the samples that the usage ledger has set aside."""

    def work(
        self, maintenance: LedgerMaintenance, args: argparse.Namespace
    ) -> Mapping[str, object]:
        return dict(zip(("tried", "still_set_aside"), maintenance.intake().retry(), strict=True))


def _parse_unit(text: str) -> tuple[str, str]:
    meter, _, unit = text.partition("=")
    if not (meter and unit):
        raise TieredError(f"{text!r} is not a meter and its unit", "Write it like cpu=ns")
    return meter, unit


class BackfillUsage(_OnLedger):
    """Estimate usage from Gnocchi or other history, where the ledger has no samples."""

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument(
            "--unit",
            type=argument_type(_parse_unit),
            action="append",
            default=[],
            metavar="METER=UNIT",
            help="for history that is not Gnocchi's; may be repeated",
        )
        add_history(parser)

    def work(
        self, maintenance: LedgerMaintenance, args: argparse.Namespace
    ) -> Mapping[str, object]:
        from analytics.usage.ledger import backfill

        charging = maintenance.charging()
        args.meter = args.meter or charging.meters
        history, units = history_from(args), _units_in_gnocchi(args) | dict(args.unit)
        points = backfill(maintenance.ledger, charging, history, units)
        maintenance.fold()
        maintenance.settle()
        return {"series": len(points), "points": sum(points)}


def _units_in_gnocchi(args: argparse.Namespace) -> dict[str, str]:
    from analytics.history.sources import GnocchiApi

    return {
        metric["name"]: metric["unit"]
        for place in map(parse_location, args.history)
        if isinstance(place, InGnocchi)
        for metric in GnocchiApi(place.address, lambda: session_from_args(args)).metrics()
        if metric.get("unit")
    }
