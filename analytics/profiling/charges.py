"""Reading how something is charged."""

import re
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from importlib.metadata import entry_points

from analytics.profiling.answer import Charge
from ceilometer_tiered.core import Field, TieredError
from ceilometer_tiered.core.policy import Profile

CALCULATIONS = (
    "sum",
    "min",
    "max",
    "last",
    "mean",
    "integral",
    "increase",
    "p95",
    "hours",
    "count",
)
CALCULATIONS_GROUP = "ceilometer_tiered.calculations"

# Fraction would work out any power of ten that it is given.
_NUMBER = re.compile(r"[+-]?[0-9.]{1,40}(?:[eE][+-]?[0-9]{1,2})?")


def calculation_names() -> tuple[str, ...]:
    return (*CALCULATIONS, *sorted(entry_points(group=CALCULATIONS_GROUP).names))


def parse_fraction(text: str) -> Fraction:
    above, slash, below = (part.strip() for part in text.partition("/"))
    below = below if slash else "1"
    if _NUMBER.fullmatch(above) and _NUMBER.fullmatch(below):
        with suppress(ValueError, ZeroDivisionError):
            return Fraction(above) / Fraction(below)
    raise TieredError(
        f"{text!r} is not a number", "Write a number, or a fraction such as 1/1048576"
    )


def decode_fraction(value: Field, default: int) -> Fraction:
    try:
        return parse_fraction(str(value.value if value else default))
    except TieredError as error:
        value.fail(f"{value.location[-1]!r} cannot be {str(value.value)[:80]!r}", error.remedy)


def decode_factor(value: Field) -> Fraction:
    if (factor := decode_fraction(value, 1)) < 0:
        value.fail("'factor' cannot be negative", "Write a number of at least 0")
    return factor


def decode_charges(document: Field, profiles: tuple[Profile, ...]) -> tuple[Charge, ...]:
    charges: list[Charge] = []
    for profile, entry in zip(profiles, document["profiles"].items(), strict=True):
        for usage in entry["usage"].one_or_more():
            charge = Charge(
                profile.selector,
                usage["calculation"].one_of(calculation_names()),
                usage["unit"].text(""),
                decode_factor(usage["factor"]) if usage["factor"] else None,
            )
            if any(c != charge == replace(c, factor=charge.factor) for c in charges):
                usage.fail(
                    "the same series are charged in this calculation and unit, by another factor",
                    "Remove one of the two, or narrow its 'match'",
                )
            charges.append(charge)
    return tuple(charges)
