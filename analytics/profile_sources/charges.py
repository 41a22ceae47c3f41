"""Reading how something is charged, in a profile or in CloudKitty's metrics.yml."""

import math
import re
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from importlib.metadata import entry_points
from typing import NamedTuple

from analytics.profile_sources.answer import Charge
from ceilometer_tiered.core import Field, TieredError
from ceilometer_tiered.core.policy import Profile
from ceilometer_tiered.core.times import HOUR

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

# The calculation of a metric that none can rate. Its rows have no quantity.
UNSUPPORTED = "unsupported"

_METHOD = r"(?:rate:)?(?:sum|min|max|first|last|count|mean|median|std|[1-9][0-9]?pct)"
_NAME = re.compile(
    rf"hourly (change of )?({_METHOD})(?: of first (\d+) s)?(?: \* (\S+))?(?: \+ (\S+))?"
    r"(?: (NUMBOOL|NOTNUMBOOL|FLOOR|CEIL|MAP)((?: \S+=\S+)*))?"
)
_MUTATIONS = ("NONE", "NUMBOOL", "NOTNUMBOOL", "FLOOR", "CEIL", "MAP")
# The attributes of a Gnocchi resource that every row has.
_LABELS = ("id", "project_id", "user_id", "flavor_name")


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


class HourlyRule(NamedTuple):
    """What CloudKitty does with each hour's samples. Its text is the calculation's name."""

    method: str
    # The hour's aggregate less that of the hour before.
    is_change: bool = False
    # Only the hour's first bucket of this many seconds that has a sample is rated.
    granularity: int = HOUR
    factor: Fraction = Fraction(1)
    offset: Fraction = Fraction(0)
    mutate: str = "NONE"
    mapping: tuple[tuple[Fraction, Fraction], ...] = ()

    def __str__(self) -> str:
        parts = (
            f"hourly {'change of ' * self.is_change}{self.method}",
            f"of first {self.granularity} s" * (self.granularity != HOUR),
            f"* {self.factor}" * (self.factor != 1),
            f"+ {self.offset}" * (self.offset != 0),
            self.mutate * (self.mutate != "NONE"),
            *(f"{value}={quantity}" for value, quantity in self.mapping),
        )
        return " ".join(filter(None, parts))

    @classmethod
    def parse(cls, name: str) -> "HourlyRule | None":
        if not (found := _NAME.fullmatch(name)):
            return None
        change, method, granularity, factor, offset, mutate, mapped = found.groups()
        pairs = (pair.split("=", 1) for pair in (mapped or "").split())
        return cls(
            method,
            bool(change),
            int(granularity or HOUR) or HOUR,
            parse_fraction(factor or "1"),
            parse_fraction(offset or "0"),
            mutate or "NONE",
            tuple((parse_fraction(value), parse_fraction(quantity)) for value, quantity in pairs),
        )

    def quantity(self, aggregate: Fraction) -> Fraction:
        value = aggregate * self.factor + self.offset
        match self.mutate:
            case "NUMBOOL" | "NOTNUMBOOL":
                return Fraction((value != 0) == (self.mutate == "NUMBOOL"))
            case "FLOOR":
                return Fraction(math.floor(value))
            case "CEIL":
                return Fraction(math.ceil(value))
            case "MAP":
                return dict(self.mapping).get(value, Fraction(0))
        return value


def decode_hourly_rule(metric: Field) -> HourlyRule | str:
    """The rule of one entry of metrics.yml, or else what in it no calculation does."""
    extra = metric["extra_args"]
    method = extra["aggregation_method"].text("max").replace("avg", "mean")
    again = extra["re_aggregation_method"].text("max")
    size = int(decode_fraction(extra["force_granularity"], HOUR)) or HOUR
    is_change = again.startswith("rate:")
    added = ("custom_query", "query_prefix", "query_suffix", "query_function", "range_function")
    if used := [key for key in added if extra[key].text("")]:
        return " and ".join(used)
    if not re.fullmatch(_METHOD, method) or again.removeprefix("rate:") in ("std", "count"):
        return f"{again} of {method}"
    if (key := extra["resource_key"].text("id")) != "id":
        return f"resource_key: {key}"
    if size < 0 or HOUR % size or (is_change and size != HOUR):
        return f"force_granularity: {size}"
    mutate = metric["mutate"].one_of(_MUTATIONS) if metric["mutate"] else "NONE"
    mapped = metric["mutate_map"].entries() if mutate == "MAP" else ()
    return HourlyRule(
        method,
        is_change,
        size,
        decode_fraction(metric["factor"], 1),
        decode_fraction(metric["offset"], 0),
        mutate,
        tuple(sorted((_key(key, value), decode_fraction(value, 0)) for key, value in mapped)),
    )


def _key(key: object, value: Field) -> Fraction:
    try:
        return parse_fraction(str(key))
    except TieredError as error:
        value.fail(error.cause, error.remedy)


def rated_metadata(metric: Field) -> tuple[str, ...]:
    """The keys of metadata that an entry of metrics.yml groups or rates by."""
    keys = (key.text() for name in ("groupby", "metadata") for key in metric[name].one_or_more())
    return tuple(sorted(set(keys) - set(_LABELS)))
