"""Shares, times and zones, as arguments."""

import argparse
import math
from pathlib import Path

from analytics.history import may_hold_history, parse_location
from ceilometer_tiered.cli.arguments import argument_type
from ceilometer_tiered.core import TieredError
from ceilometer_tiered.core.times import parse_time, parse_zone
from ceilometer_tiered.files import load_plan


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
