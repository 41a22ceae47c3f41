"""What a check reports."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field

from ceilometer_tiered.core import StrEnum, TieredError

_PASSWORD = re.compile(r"([^\s:/@]*:)(?!//)[^\s/]*@")
_MOST_NAMES = 8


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
