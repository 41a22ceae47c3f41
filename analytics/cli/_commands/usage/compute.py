"""`tierctl usage compute`."""

import argparse
from collections.abc import Iterator
from decimal import Decimal
from fractions import Fraction

from analytics.cli._options.history import add_history, history_from
from analytics.cli._options.values import argument_type, count_argument
from analytics.cli._output import TableCommand
from analytics.cli._remote import is_structured
from analytics.profiling import CALCULATIONS, parse_fraction
from analytics.usage import BillingCalendar, Period, as_decimal, as_number
from ceilometer_tiered.core import TieredError
from ceilometer_tiered.core.times import format_time, parse_zone


def shown_quantity(quantity: Fraction, args: argparse.Namespace) -> object:
    """A quantity for output, in full: a table would cut a float to six digits."""
    if is_structured(args):
        return as_number(quantity)
    return Decimal(as_decimal(round(quantity, 6) if args.formatter == "table" else quantity))


class ComputeUsage(TableCommand):
    """Work out usage from a history, with no service."""

    columns = ("resource_id", "meter", "period_start", "quantity", "samples", "coverage")

    def get_parser(self, prog_name: str) -> argparse.ArgumentParser:
        parser = super().get_parser(prog_name)
        parser.add_argument(
            "--calculation", required=True, metavar="NAME", help=", ".join(CALCULATIONS)
        )
        parser.add_argument("--period", required=True, choices=list(map(str, Period)))
        parser.add_argument(
            "--time-zone",
            type=argument_type(parse_zone),
            default="UTC",
            metavar="ZONE",
            help="the billing time zone (default: UTC)",
        )
        parser.add_argument(
            "--factor",
            type=argument_type(parse_fraction),
            default="1",
            help="multiply each quantity by this, such as 1/1073741824",
        )
        parser.add_argument(
            "--interval",
            type=count_argument,
            metavar="SECONDS",
            help="how often samples were due (default: each series' usual step)",
        )
        add_history(parser)
        return parser

    def rows(self, args: argparse.Namespace) -> Iterator[tuple[object, ...]]:
        from analytics.compute.progress import progress
        from analytics.usage.ledger import ChargeMethod, compute, find_calculation

        if "://" in args.calculation:
            raise TieredError("only the ledger calls a class at a URL", "Name a calculation")
        find_calculation(args.calculation)
        method = ChargeMethod(args.calculation, factor=str(args.factor))
        calendar, period = BillingCalendar(args.time_zone), Period(args.period)
        for series in progress(history_from(args), "computing", "series"):
            for start, quantity, *rest in compute(series, method, period, calendar, args.interval):
                yield (*series.key, format_time(start), shown_quantity(quantity, args), *rest)
