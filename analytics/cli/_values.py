"""Counts, shares, times and zones, as arguments."""

import argparse
import math
from collections.abc import Callable
from typing import TypeVar

from ceilometer_tiered._core.errors import TieredError
from ceilometer_tiered._core.times import parse_time, parse_zone

_T = TypeVar("_T")


def argument_type(parse: Callable[[str], _T]) -> Callable[[str], _T]:
    def convert(text: str) -> _T:
        try:
            return parse(text)
        except TieredError as error:
            raise argparse.ArgumentTypeError(str(error)) from None

    return convert


def _parse_share(text: str) -> float:
    try:
        share = float(text[:-1]) / 100 if text.endswith("%") else float(text)
    except ValueError:
        share = math.nan
    if not 0 < share <= 1:
        raise TieredError(f"{text!r} is not a share", "Give one above 0 and up to 1, such as 0.25")
    return share


def parse_count(text: str) -> int:
    if not (text.isascii() and text.isdigit() and int(text) > 0):
        raise TieredError(f"{text!r} is not a count", "Give a whole number above 0")
    return int(text)


time_argument = argument_type(parse_time)
count_argument = argument_type(parse_count)
share_argument = argument_type(_parse_share)
zone_argument = argument_type(parse_zone)
