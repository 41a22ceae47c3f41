"""Arguments whose errors have remedies."""

import argparse
from collections.abc import Callable
from typing import TypeVar

from ceilometer_tiered.core import TieredError

_T = TypeVar("_T")


def argument_type(parse: Callable[[str], _T]) -> Callable[[str], _T]:
    def convert(text: str) -> _T:
        try:
            return parse(text)
        except TieredError as error:
            raise argparse.ArgumentTypeError(str(error)) from None

    return convert


def parse_count(text: str) -> int:
    if not (text.isascii() and text.isdigit() and int(text) > 0):
        raise TieredError(f"{text!r} is not a count", "Give a whole number above 0")
    return int(text)


count_argument = argument_type(parse_count)
