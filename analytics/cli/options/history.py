"""The HISTORY argument, and the history that it stands for."""

from __future__ import annotations

import argparse
import re
import time
from pathlib import Path
from typing import TYPE_CHECKING

from analytics.cli.options.assumptions import add_assumptions, dialect_from
from analytics.cli.options.values import time_argument as time_argument
from analytics.http import TIMEOUT, add_auth_arguments, session_from_args
from ceilometer_tiered.cli.arguments import argument_type, count_argument
from ceilometer_tiered.core import TieredError
from ceilometer_tiered.core.times import DAY, HOUR, WEEK, parse_time

if TYPE_CHECKING:
    from analytics.history.series import History
    from analytics.history.sources import HistorySource


_AGE = re.compile(r"([0-9]{1,6}) ?([hdw])")
_AGE_UNITS = {"h": HOUR, "d": DAY, "w": WEEK}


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
    from analytics.history.sources import open_history

    return open_history(
        args.history,
        session=lambda: session_from_args(args),
        cache=args.cache,
        dialect=dialect_from(args),
        meters=args.meter,
        granularity=args.granularity,
        timeout=args.timeout or TIMEOUT,
    )


def history_from(args: argparse.Namespace) -> History:
    source = source_from(args)
    if history := source.read(args.since, end_for(source, args)):
        return history
    raise no_samples()


def end_for(source: HistorySource, args: argparse.Namespace) -> int | None:
    """Where to stop reading. Files are read whole, so that an error can suggest an --until."""
    return getattr(args, "until", None) if source.is_remote else None


def no_samples() -> TieredError:
    return TieredError(
        "the history has no samples of those meters in that time",
        "Check --since and --meter, and for a server that the account may read every project",
    )
