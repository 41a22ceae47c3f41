"""The arguments that commands share, and the history, settings and rules that they stand for."""

from __future__ import annotations

import argparse
import math
import re
import time
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from analytics.common.keystone import TIMEOUT, add_auth_arguments, session_from_args
from analytics.history.files.columns import parse_assignment
from analytics.history.files.folders import may_hold_history
from analytics.history.request import Dialect, parse_location
from analytics.learning.presets import (
    COSTS,
    DEFAULT_PRESET,
    Search,
    Settings,
    TieringMethod,
    load_preset,
)
from ceilometer_tiered.cli.output import argument_type, count_argument
from ceilometer_tiered.core import Kind, TieredError, suggest
from ceilometer_tiered.core.policy import RuleSet
from ceilometer_tiered.core.times import DAY, HOUR, WEEK, parse_time, parse_zone
from ceilometer_tiered.files import load_plan, load_rule_set

if TYPE_CHECKING:
    from analytics.history.sources import HistorySource


_AGE = re.compile(r"([0-9]{1,6}) ?([hdw])")
_AGE_UNITS = {"h": HOUR, "d": DAY, "w": WEEK}


def _parse_share(text: str) -> float:
    try:
        share = float(text[:-1]) / 100 if text.endswith("%") else float(text)
    except ValueError:
        share = math.nan
    if not 0 < share <= 1:
        raise TieredError(f"{text!r} is not a share", "Give one above 0 and up to 1, such as 0.25")
    return share


time_argument = argument_type(parse_time)
share_argument = argument_type(_parse_share)
zone_argument = argument_type(parse_zone)


def require_writable(path: Path, args: argparse.Namespace) -> None:
    """Refuse an output before the work is done, and never let it replace an input."""
    if path.is_dir() or not path.resolve().parent.is_dir():
        raise TieredError(f"{path} cannot be written", "Name a file in a folder that exists")
    files = [place for place in map(parse_location, args.history) if isinstance(place, Path)]
    inputs = [*files, *args.profiles, args.policies, Path(args.preset)]
    # A plan or a report may live beside the history that it came from.
    if path.is_file() and may_hold_history(path) and not _is_plan(path):
        inputs += [file for folder in files if folder.is_dir() for file in folder.rglob("*")]
    if path.exists() and any(each and each.exists() and path.samefile(each) for each in inputs):
        raise TieredError(f"{path} is also an input", "Name another file for the output")


def _is_plan(path: Path) -> bool:
    try:
        load_plan(path)
    except TieredError:
        return False
    return True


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


def _parse_since(text: str) -> int:
    if age := _AGE.fullmatch(text):
        return max(0, int(time.time()) - int(age[1]) * _AGE_UNITS[age[2]])
    try:
        return parse_time(text)
    except TieredError as error:
        raise TieredError(error.cause, f"{error.remedy}, or as an age: 12h, 30d or 4w") from None


def add_history(parser: argparse.ArgumentParser, *, required: bool = True) -> None:
    parser.add_argument(
        "history",
        nargs="+" if required else "*",
        metavar="HISTORY",
        help="exported files, folders, gnocchi:, gnocchi:URL or Prometheus' URL",
    )
    group = parser.add_argument_group("reading history")
    group.add_argument(
        "--since",
        type=argument_type(_parse_since),
        metavar="TIME",
        help="a time, or an age such as 30d (default: all of a file, eight weeks from a server)",
    )
    group.add_argument(
        "--meter",
        action="append",
        default=[],
        metavar="GLOB",
        help="read only these meters; may be repeated",
    )
    group.add_argument(
        "--granularity",
        type=count_argument,
        metavar="SECONDS",
        help="the step to ask a server for (default: by archive policy, or 300 for Prometheus)",
    )
    group.add_argument(
        "--cache", type=Path, metavar="FOLDER", help="keep what servers send, for the next run"
    )
    add_assumptions(parser)
    add_auth_arguments(parser)


def add_scratch(parser: argparse._ActionsContainer) -> None:
    parser.add_argument(
        "--scratch", type=Path, metavar="FOLDER", help="for temporary files (default: TMPDIR)"
    )


def source_from(args: argparse.Namespace) -> HistorySource:
    from analytics.history.sources import HistorySource

    return HistorySource(
        args.history,
        session=lambda: session_from_args(args),
        cache=args.cache,
        dialect=dialect_from(args),
        meters=args.meter,
        granularity=args.granularity,
        timeout=args.timeout or TIMEOUT,
    )


def end_for(source: HistorySource, args: argparse.Namespace) -> int | None:
    """Where to stop reading. Files are read whole, so that an error can suggest an --until."""
    return getattr(args, "until", None) if source.is_remote else None


def no_samples() -> TieredError:
    return TieredError(
        "the history has no samples of those meters in that time",
        "Check --since and --meter, and for a server that the account may read every project",
    )


def add_learning(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("learning", "Each default comes from the preset.")
    group.add_argument(
        "--preset",
        default=DEFAULT_PRESET,
        metavar="NAME",
        help=f"cautious, balanced, aggressive, or a preset file (default: {DEFAULT_PRESET})",
    )
    group.add_argument(
        "--budget",
        type=share_argument,
        metavar="SHARE",
        help="the most that tiers may poll, as a share of ticks",
    )
    group.add_argument(
        "--profiles",
        type=Path,
        action="append",
        default=[],
        metavar="FILE",
        help="what each series is for; may be repeated",
    )
    group.add_argument(
        "--policies", type=Path, metavar="FILE", help="a mapping from profile to policy"
    )
    group.add_argument(
        "--time-zone", type=zone_argument, metavar="ZONE", help="the zone that schedules keep"
    )
    group.add_argument(
        "--method", choices=list(map(str, TieringMethod)), help="how series are grouped"
    )
    group.add_argument("--max-tiers", type=count_argument, metavar="N", help="the most tiers")
    group.add_argument("--search", choices=list(map(str, Search)), help="the change-point search")
    group.add_argument("--cost", choices=COSTS, help="the cost model, for ruptures' searches")


def settings_from(args: argparse.Namespace) -> Settings:
    def given(**options: Any) -> dict[str, Any]:
        return {name: value for name, value in options.items() if value is not None}

    preset = load_preset(args.preset)
    search = given(search=args.search and Search(args.search), cost=args.cost)
    return replace(
        preset,
        change_points=replace(preset.change_points, **search),
        **given(
            budget=args.budget,
            zone=args.time_zone,
            method=args.method and TieringMethod(args.method),
            most_tiers=args.max_tiers,
        ),
    )


def rule_set_from(args: argparse.Namespace) -> RuleSet:
    return load_rule_set(args.policies, args.profiles)
