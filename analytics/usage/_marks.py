"""The reasons for which the samples may not settle a row's quantity."""

from enum import IntFlag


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


def names_of_marks(marks: int) -> list[str]:
    return [str(mark.name).lower() for mark in Mark(marks)]
