"""What checks report, and the arguments that they take. Quick to import, for --help."""

import argparse
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from ceilometer_tiered.core import StrEnum, TieredError

_PASSWORD = re.compile(r"([^\s:/@]*:)(?!//)[^\s/]*@")
_MOST_NAMES = 8
_TIMEOUT = 20


class Severity(StrEnum):
    ERROR = "error"
    WARNING = "warning"
    NOTE = "note"


@dataclass(frozen=True)
class Finding:
    """What would go wrong and how to mend it, with a shell command if there is one that does.

    `repair` mends it, and says what it did.
    """

    severity: Severity
    what: str
    remedy: str
    command: str = ""
    repair: Callable[[], str] | None = field(default=None, compare=False)


def finding_of(error: TieredError, severity: Severity = Severity.ERROR) -> Finding:
    return Finding(severity, error.cause, error.remedy)


def guarded(findings: Iterator[Finding]) -> Iterator[Finding]:
    """A check's findings, with an error as one more, so that the other checks go on."""
    try:
        yield from findings
    except TieredError as error:
        yield finding_of(error)


def has_error(findings: Iterable[Finding]) -> bool:
    return any(each.severity is Severity.ERROR for each in findings)


def masked(text: str) -> str:
    """Text without the passwords in its URLs, since reports end up in logs and tickets."""
    return _PASSWORD.sub(r"\1***@", text)


def describe(error: BaseException) -> str:
    """Another library's exception, as part of a sentence."""
    if isinstance(error, TieredError):
        return error.cause
    return masked(" ".join(f"{type(error).__name__}: {error}".split())).rstrip(".:")


def listing(names: Iterable[str]) -> str:
    ordered = sorted(set(names))
    shown, rest = ordered[:_MOST_NAMES], len(ordered) - _MOST_NAMES
    return ", ".join(shown) + (f" and {rest} more" if rest > 0 else "")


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
