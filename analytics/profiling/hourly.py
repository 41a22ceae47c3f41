"""A metric of CloudKitty's metrics.yml, as the calculation that gives its quantity."""

import math
import re
from fractions import Fraction
from typing import NamedTuple

from analytics.profiling.charges import decode_fraction, parse_fraction
from ceilometer_tiered.core import Field, TieredError
from ceilometer_tiered.core.times import HOUR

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
