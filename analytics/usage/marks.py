"""The reasons for which the samples may not settle a row's quantity."""

from collections.abc import Iterable
from enum import IntFlag

from ceilometer_tiered.core import TieredError, suggest


class Mark(IntFlag):
    """Rows store these as bits, so a new one goes last."""

    # Samples are missing.
    GAP = 1
    # A counter's reading was left out, as those around it do not bear it out.
    OUTLIER = 2
    # A counter may have been reset unseen, or rose on two hosts at once.
    HANDOVER = 4
    # The samples stopped, and no event says that the resource did.
    SILENT = 8
    # CloudKitty rates it in a way that no calculation does.
    UNSUPPORTED = 16
    NO_PROJECT = 32


def parse_marks(names: Iterable[str]) -> int:
    known = {str(mark.name).lower(): int(mark) for mark in Mark} | {"any": sum(Mark)}
    marks = 0
    for name in names:
        if name not in known:
            raise TieredError(f"{name!r} is not a mark", suggest(name, known))
        marks |= known[name]
    return marks


def names_of_marks(marks: int) -> list[str]:
    return [str(mark.name).lower() for mark in Mark(marks)]
