"""Checking an output's path."""

import argparse
from pathlib import Path

from analytics.history._location import parse_location
from analytics.history._names import may_hold_history
from ceilometer_tiered._core.errors import TieredError
from ceilometer_tiered._files.loaders import load_plan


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
