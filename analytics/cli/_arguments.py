"""Arguments that several commands share, and what they stand for."""

from __future__ import annotations

import argparse
import math
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from analytics.history._dialect import Dialect
from analytics.learning._settings import (
    COSTS,
    DEFAULT_PRESET,
    Method,
    Search,
    Settings,
    load_preset,
)
from ceilometer_tiered._core.errors import TieredError
from ceilometer_tiered._core.policy import Rulebook
from ceilometer_tiered._core.times import parse_time, parse_zone
from ceilometer_tiered._files.loaders import load_rulebook

if TYPE_CHECKING:
    from analytics.history._series import History

_T = TypeVar("_T")


def argument_type(parse: Callable[[str], _T]) -> Callable[[str], _T]:
    def convert(text: str) -> _T:
        try:
            return parse(text)
        except TieredError as error:
            raise argparse.ArgumentTypeError(str(error)) from None

    return convert


def _parse_share(text: str) -> float:
    try:
        share = float(text[:-1]) / 100 if text.endswith("%") else float(text)
    except ValueError:
        share = math.nan
    if not 0 < share <= 1:
        raise TieredError(f"{text!r} is not a share", "Give one above 0 and up to 1, such as 0.25")
    return share


def parse_count(text: str) -> int:
    if not (text.isascii() and text.isdigit() and int(text) > 0):
        raise TieredError(f"{text!r} is not a count", "Give a whole number above 0")
    return int(text)


time_argument = argument_type(parse_time)
count_argument = argument_type(parse_count)
_zone_argument = argument_type(parse_zone)


def add_plan(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--plan", type=Path, default=Path("plan.json"), metavar="FILE", help="default: plan.json"
    )


def add_history(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "history", nargs="+", type=Path, metavar="HISTORY", help="CSV or Parquet files, or folders"
    )
    group = parser.add_argument_group("reading history")
    group.add_argument(
        "--assume-zone",
        type=_zone_argument,
        metavar="ZONE",
        help="the zone of timestamps that name none (default: UTC)",
    )
    group.add_argument("--date-order", choices=("dmy", "mdy"), help="how to read 01/02/2024")
    group.add_argument("--decimal", choices=("point", "comma"), help="the decimal mark in 1,234")


def history_from(args: argparse.Namespace) -> History:
    from analytics.history._reader import read_history

    return read_history(args.history, Dialect(args.assume_zone, args.date_order, args.decimal))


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
        type=argument_type(_parse_share),
        metavar="SHARE",
        help="polls, as a share of polling every tierable series at every tick",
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
        "--time-zone", type=_zone_argument, metavar="ZONE", help="the zone that schedules keep"
    )
    group.add_argument("--method", choices=list(map(str, Method)), help="how series are grouped")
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
            method=args.method and Method(args.method),
            most_tiers=args.max_tiers,
        ),
    )


def rulebook_from(args: argparse.Namespace) -> Rulebook:
    return load_rulebook(args.policies, args.profiles)


def require_writable(path: Path, args: argparse.Namespace) -> None:
    """Refuse an output before the work is done, and never let it replace an input."""
    if path.is_dir() or not path.resolve().parent.is_dir():
        raise TieredError(f"{path} cannot be written", "Name a file in a folder that exists")
    inputs = [*args.history, *args.profiles, args.policies, Path(args.preset)]
    # No history is read from a .json file, so a plan may live beside the history it came from.
    if path.suffix != ".json":
        inputs += [file for folder in args.history if folder.is_dir() for file in folder.rglob("*")]
    if path.exists() and any(each and each.exists() and path.samefile(each) for each in inputs):
        raise TieredError(f"{path} is also an input", "Name another file for the output")
