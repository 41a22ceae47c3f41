"""`tierctl usage compute`."""

from __future__ import annotations

import argparse
import logging
from collections.abc import Iterator
from dataclasses import replace
from decimal import Decimal
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING

from analytics.cli.options import add_history, dialect_from, no_samples, source_from, time_argument
from analytics.cli.remote import is_structured
from analytics.common.keystone import session_from_args
from analytics.history.request import InGnocchi, parse_location
from analytics.profile_sources.answer import Answer, Charge
from analytics.profile_sources.charges import CALCULATIONS, parse_fraction
from analytics.usage.amounts import as_decimal, as_number
from analytics.usage.calendar import BillingCalendar, Period
from ceilometer_tiered.cli.output import TableCommand, argument_type, count_argument
from ceilometer_tiered.core import TieredError
from ceilometer_tiered.core.policy import Selector, matches_any
from ceilometer_tiered.core.times import DAY, MINUTE, format_time, parse_zone

if TYPE_CHECKING:
    from analytics.history.sources import HistorySource
    from analytics.usage.ledger.compute import Computation

LOG = logging.getLogger(__name__)

_USUAL_INTERVAL = 5 * MINUTE


def _parse_unit(text: str) -> tuple[str, str]:
    meter, _, unit = text.partition("=")
    if not (meter and unit):
        raise TieredError(f"{text!r} is not a meter and its unit", "Write it like cpu=ns")
    return meter, unit


def add_units(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--unit",
        type=argument_type(_parse_unit),
        action="append",
        default=[],
        metavar="METER=UNIT",
        help="for history that does not give it; may be repeated",
    )


def units_from(args: argparse.Namespace) -> dict[str, str]:
    """Each meter's unit, from the arguments or else from Gnocchi."""
    from analytics.history.gnocchi_api import GnocchiApi

    return {
        metric["name"]: metric["unit"]
        for place in map(parse_location, args.history)
        if isinstance(place, InGnocchi)
        for metric in GnocchiApi(place.address, lambda: session_from_args(args)).metrics()
        if metric.get("unit")
    } | dict(args.unit)


def billed_source(args: argparse.Namespace, history: list[str]) -> HistorySource:
    source = source_from(argparse.Namespace(**vars(args) | {"history": history}))
    return replace(source, with_ended=True)


def read_into(computation: Computation, args: argparse.Namespace, end: int | None) -> None:
    """Read from before --since too, as its first period starts from an earlier reading."""
    from analytics.history.files.reader import read_samples
    from analytics.usage.ledger.compute import Captures

    captures, places = Captures(), {text: parse_location(text) for text in args.history}
    for place in places.values():
        if isinstance(place, Path):
            computation.add_samples(captures.samples_at(place))
    units = units_from(args)
    servers = [text for text, place in places.items() if not isinstance(place, Path)]
    if captures.others:
        found = read_samples(captures.others, dialect_from(args))
        meters = tuple(args.meter) or ("*",)
        computation.add_history((s for s in found if matches_any(s.facts.key.meter, meters)), units)
    for server in servers:
        source = billed_source(args, [server])
        history = source.read(args.since and args.since - DAY, end and end + DAY)
        computation.add_served(history, units, are_means=isinstance(places[server], InGnocchi))


def shown_quantity(quantity: Fraction, args: argparse.Namespace) -> object:
    """A quantity for output, in full: a table would cut a float to six digits."""
    if is_structured(args):
        return as_number(quantity)
    return Decimal(as_decimal(round(quantity, 6) if args.formatter == "table" else quantity))


class ComputeUsage(TableCommand):
    """Work out usage from captured samples or a history, as the ledger would."""

    columns = (
        "resource_id",
        "meter",
        "period_start",
        "quantity",
        "samples",
        "coverage",
        "calculation",
        "unit",
        "marks",
    )

    def get_parser(self, prog_name: str) -> argparse.ArgumentParser:
        parser = super().get_parser(prog_name)
        how = parser.add_mutually_exclusive_group(required=True)
        how.add_argument("--calculation", metavar="NAME", help=", ".join(CALCULATIONS))
        how.add_argument(
            "--profiles",
            type=Path,
            action="append",
            metavar="FILE",
            help="charge as these profiles say",
        )
        how.add_argument(
            "--cloudkitty", type=Path, metavar="METRICS.yml", help="give CloudKitty's quantities"
        )
        parser.add_argument(
            "--policies", type=Path, metavar="FILE", help="if the profiles use flags of your own"
        )
        parser.add_argument(
            "--resource-types",
            type=Path,
            action="append",
            default=[],
            metavar="FILE",
            help="extends the shipped table of resource types",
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
            help="multiply each quantity by this, such as 1/1073741824",
        )
        parser.add_argument(
            "--interval",
            type=count_argument,
            metavar="SECONDS",
            help="how often samples were due (default: each series' usual step)",
        )
        parser.add_argument(
            "--until",
            type=time_argument,
            metavar="TIME",
            help="left out, and what still exists is billed up to it (default: the last sample)",
        )
        add_units(parser)
        add_history(parser)
        return parser

    def rows(self, args: argparse.Namespace) -> Iterator[tuple[object, ...]]:
        from analytics.usage.ledger.charging import Charging
        from analytics.usage.ledger.compute import Computation
        from analytics.usage.resource_types import ResourceTypes

        answer = _charges(args)
        for warning in answer.warnings:
            LOG.warning("%s", warning)
        intervals = {"*": args.interval or _USUAL_INTERVAL}
        charging = Charging([answer], intervals, types=ResourceTypes(args.resource_types))
        computation = Computation(charging, BillingCalendar(args.time_zone), args.interval)
        read_into(computation, args, args.until)
        if not computation and computation.refusal:
            cause = f"no sample can be billed: {computation.refusal}"
            raise TieredError(cause, "Give samples as Ceilometer writes them")
        if not computation and not args.calculation:
            raise TieredError("no series in this history is charged", "Check its meters' names")
        if not computation.reaches(args.since or 0):
            raise no_samples()
        for each in computation.quantities(Period(args.period), args.since, args.until):
            if not args.meter or matches_any(each.series.meter, args.meter):
                quantity = each.quantity * (1 if args.factor is None else args.factor)
                figures = shown_quantity(quantity, args), each.samples, each.coverage
                unit = each.method.unit if args.factor is None else ""
                yield (
                    *each.series,
                    format_time(each.start),
                    *figures,
                    each.method.calculation,
                    unit,
                    each.marks,
                )


def _charges(args: argparse.Namespace) -> Answer:
    from analytics.profile_sources.cloudkitty import read_cloudkitty
    from analytics.profile_sources.files import read_profile_files
    from analytics.usage.rules.calculations import find_calculation
    from ceilometer_tiered.files import load_mapping

    if args.cloudkitty:
        return read_cloudkitty(args.cloudkitty)
    if args.profiles:
        return read_profile_files(args.profiles, load_mapping(args.policies).flags)
    if "://" in args.calculation:
        raise TieredError("only the ledger calls a class at a URL", "Name a calculation")
    find_calculation(args.calculation)
    return Answer(charges=(Charge(Selector(tuple(args.meter)), args.calculation, factor=None),))
