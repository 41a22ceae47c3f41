"""The arguments that the pre-start check and tierctl share. Quick to import, for --help."""

import argparse
from pathlib import Path

_TIMEOUT = 20


def add_conf(parser: argparse._ActionsContainer) -> None:
    for flag, name in (("--config-file", "FILE"), ("--config-dir", "FOLDER")):
        parser.add_argument(
            flag,
            type=Path,
            action="append",
            default=[],
            metavar=name,
            help="as given to the agents; may be repeated (default: in /etc/ceilometer)",
        )


def add_timeout(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--timeout",
        type=seconds_argument,
        default=_TIMEOUT,
        metavar="SECONDS",
        help=f"how long to wait for each publisher and service (default: {_TIMEOUT})",
    )


def seconds_argument(text: str) -> float:
    try:
        if 0 < float(text) <= 86_400:
            return float(text)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"{text!r} is not a timeout. Give seconds, up to 86400.")
