"""Options that say what files of history do not."""

import argparse

from analytics.cli.options.values import zone_argument
from analytics.history import Dialect, parse_assignment
from ceilometer_tiered.cli.arguments import argument_type
from ceilometer_tiered.core import Kind, TieredError, suggest


def _parse_kind(text: str) -> tuple[str, Kind]:
    glob, _, name = text.rpartition("=")
    kinds = {str(kind): kind for kind in Kind} | {"counter": Kind.CUMULATIVE}
    if name.lower() not in kinds:
        raise TieredError(f"{name!r} is not a type", suggest(name, list(Kind)))
    return glob or "*", kinds[name.lower()]


def _parse_name(text: str) -> str:
    if not text.strip():
        raise TieredError("the name is empty", "Give one, or leave the option out")
    return text.strip()


_name_argument = argument_type(_parse_name)


def add_assumptions(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("what files do not say")
    group.add_argument(
        "--assume-resource",
        type=_name_argument,
        metavar="ID",
        help="the resource of files that name none (default: the file's name)",
    )
    group.add_argument(
        "--assume-meter",
        type=_name_argument,
        metavar="NAME",
        help="the meter of files that name none; each column of a wide table is then a resource",
    )
    group.add_argument(
        "--assume-type",
        type=argument_type(_parse_kind),
        action="append",
        metavar="[GLOB=]TYPE",
        help="gauge, delta or cumulative, for meters that state none; may be repeated",
    )
    group.add_argument(
        "--assume-column",
        type=argument_type(parse_assignment),
        action="append",
        metavar="ROLE=HEADER",
        help="the column, by header or number, of timestamp, resource_id, meter, value, type, "
        "unit or project_id, label for one that tells series apart, or one to ignore; "
        "may be repeated",
    )
    group.add_argument(
        "--assume-zone",
        type=zone_argument,
        metavar="ZONE",
        help="the zone of timestamps that name none (default: UTC)",
    )
    group.add_argument("--date-order", choices=("dmy", "mdy"), help="how to read 01/02/2024")
    group.add_argument("--decimal", choices=("point", "comma"), help="the decimal mark in 1,234")
    group.add_argument(
        "--sheet",
        action="append",
        metavar="NAME",
        help="read only this sheet of a workbook; may be repeated",
    )


def dialect_from(args: argparse.Namespace) -> Dialect:
    return Dialect(
        args.assume_zone,
        args.date_order,
        args.decimal,
        args.assume_resource,
        args.assume_meter,
        tuple(args.assume_type or ()),
        tuple(args.assume_column or ()),
        tuple(args.sheet or ()),
    )
