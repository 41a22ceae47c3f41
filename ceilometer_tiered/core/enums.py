"""`enum.StrEnum`, also on Python 3.10, which the oldest supported nodes have."""

import enum
import sys

__all__ = ["StrEnum"]

if sys.version_info >= (3, 11):
    from enum import StrEnum
else:

    class StrEnum(str, enum.Enum):
        __str__ = str.__str__
        __format__ = str.__format__
