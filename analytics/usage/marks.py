"""The reasons for which the samples may not settle a row's quantity."""

from collections.abc import Iterable
from enum import IntFlag

from analytics.usage.calendar import Period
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
    # A counter's rise across a gap is known, but not each hour's share. The gap lies within one
    # day or month, which is exact and so is not marked. Both show as `gap`.
    GAP_IN_DAY = 64
    GAP_IN_MONTH = 128


class AdjustmentCause(IntFlag):
    """Why a closed month was adjusted. An adjustment stores these bits beside its marks."""

    LATE_SAMPLES = 1 << 16
    LATE_EVENTS = 1 << 17
    CORRECTION = 1 << 18


_GAPS = Mark.GAP | Mark.GAP_IN_DAY | Mark.GAP_IN_MONTH
_NAMES = {"gap": int(_GAPS)} | {str(m.name).lower(): int(m) for m in Mark if m not in _GAPS}
ANY_MARK = sum(Mark)
# What is left of the marks of a period's parts, in the whole.
KEPT_IN = {Period.DAY: ~int(Mark.GAP_IN_DAY), Period.MONTH: ~int(Mark.GAP_IN_MONTH)}


def parse_marks(names: Iterable[str]) -> int:
    known, marks = _NAMES | {"any": ANY_MARK}, 0
    for name in names:
        if name not in known:
            raise TieredError(f"{name!r} is not a mark", suggest(name, known))
        marks |= known[name]
    return marks


def names_of_marks(marks: int) -> list[str]:
    return [name for name, bits in _NAMES.items() if marks & bits]


def names_of_causes(marks: int) -> list[str]:
    return [str(cause.name).lower() for cause in AdjustmentCause if marks & cause]
