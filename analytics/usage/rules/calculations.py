"""The calculations that ship, CloudKitty's hourly ones among them, and finding any by its name."""

import statistics
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import cache
from itertools import accumulate, pairwise
from typing import Any

from stevedore import driver, exception

from analytics.profile_sources.charges import (
    CALCULATIONS_GROUP,
    UNSUPPORTED,
    HourlyRule,
    calculation_names,
    decode_fraction,
)
from analytics.profile_sources.rest import ask_url, name_of, reply_of
from analytics.profile_sources.source import Source
from analytics.usage.amounts import LARGEST, ONE, SECOND, as_decimal
from analytics.usage.calculation import Calculation, Foldable, Part, Subtotal
from analytics.usage.rules.readings import ChargeMethod
from ceilometer_tiered.core import Field, TieredError, suggest
from ceilometer_tiered.core.times import HOUR, format_time

Points = Sequence[tuple[int, int]]

_METHODS: dict[str, Callable[[list[int]], int | None]] = {
    "sum": sum,
    "min": min,
    "max": max,
    "first": lambda values: values[0],
    "last": lambda values: values[-1],
    "count": lambda values: len(values) * ONE,
    "mean": lambda values: round(Fraction(sum(values), len(values))),
    "median": lambda values: _percentile(values, 50),
    "std": lambda values: round(statistics.stdev(values)) if len(values) > 1 else None,
}


class Additive(Foldable):
    """A calculation whose rows the database can add up itself."""

    def merge(self, first: Subtotal, second: Subtotal) -> Subtotal:
        return Subtotal(first.amount + second.amount)


class _Sum(Additive):
    def measure(self, part: Part) -> Subtotal | None:
        return Subtotal(sum(value for _, value in part.samples)) if part.samples else None


class _Accrued(Additive):
    def measure(self, part: Part) -> Subtotal | None:
        return Subtotal(part.accrued) if part.known else None


class _Integral(_Accrued):
    divisor = HOUR * SECOND
    unit_suffix = "-hours"


class _Increase(_Accrued):
    of_counter = True


class _Hours(Additive):
    """The time for which a resource existed, whatever its size."""

    divisor = HOUR * SECOND
    unit = "h"

    def measure(self, part: Part) -> Subtotal | None:
        return Subtotal(part.known * ONE) if part.known else None


class _Count(Foldable):
    """One for each resource that existed in the period."""

    unit = "count"

    def measure(self, part: Part) -> Subtotal | None:
        return Subtotal(ONE)

    def merge(self, first: Subtotal, second: Subtotal) -> Subtotal:
        return first


class _Min(Foldable):
    def measure(self, part: Part) -> Subtotal | None:
        return min((Subtotal(value) for _, value in part.samples + part.held), default=None)

    def merge(self, first: Subtotal, second: Subtotal) -> Subtotal:
        return min(first, second)


class _Max(Foldable):
    def measure(self, part: Part) -> Subtotal | None:
        return max((Subtotal(value) for _, value in part.samples + part.held), default=None)

    def merge(self, first: Subtotal, second: Subtotal) -> Subtotal:
        return max(first, second)


class _Last(Foldable):
    """The latest sample. The weight is its time."""

    def measure(self, part: Part) -> Subtotal | None:
        levels = part.samples + part.held
        return Subtotal(*reversed(max(levels))) if levels else None

    def merge(self, first: Subtotal, second: Subtotal) -> Subtotal:
        return max(first, second, key=lambda each: (each.weight, each.amount))


class _Mean(Foldable):
    """The mean over time. The weight is that time, or else minus the number of samples."""

    def measure(self, part: Part) -> Subtotal | None:
        if part.known:
            return Subtotal(part.accrued, part.known)
        lone = [value for _, value in part.samples]
        return Subtotal(sum(lone), -len(lone)) if lone else None

    def merge(self, first: Subtotal, second: Subtotal) -> Subtotal:
        if (first.weight > 0) != (second.weight > 0):
            return first if first.weight > 0 else second
        return Subtotal(first.amount + second.amount, first.weight + second.weight)

    def finish(self, subtotal: Subtotal) -> int:
        weight = abs(subtotal.weight)
        return (2 * subtotal.amount + weight) // (2 * weight)


class _P95(Calculation):
    """The 95th percentile by nearest rank, as carriers bill: the top 5% are left out."""

    def measure(self, part: Part) -> Subtotal | None:
        values = sorted(value for _, value in part.samples)
        return Subtotal(values[-1 - len(values) // 20]) if values else None


class Hourly(Additive):
    """CloudKitty's quantity, which it works out for each hour apart and then adds up."""

    def __init__(self, rule: HourlyRule) -> None:
        self.rule = rule

    def measure(self, part: Part) -> Subtotal | None:
        """An hour's quantity. Its one sample is the hour's aggregate."""
        if not part.samples:
            return None
        return Subtotal(round(self.rule.quantity(Fraction(part.samples[0][1], ONE)) * ONE))


class _Unknown(Additive):
    def measure(self, part: Part) -> Subtotal | None:
        return None


# The calculations of rows that a person entered.
CREDIT, DEBIT = ENTERED = "credit", "debit"

_SHIPPED: dict[str, Calculation] = {
    "sum": _Sum(),
    "min": _Min(),
    "max": _Max(),
    "last": _Last(),
    "mean": _Mean(),
    "integral": _Integral(),
    "increase": _Increase(),
    "p95": _P95(),
    "hours": _Hours(),
    "count": _Count(),
    UNSUPPORTED: _Unknown(),
    CREDIT: _Unknown(),
    DEBIT: _Unknown(),
}


@cache
def find_calculation(name: str) -> Calculation:
    """The calculation of this name. For a URL it is a placeholder that only reads results."""
    if name in _SHIPPED:
        return _SHIPPED[name]
    if rule := HourlyRule.parse(name):
        return Hourly(rule)
    if "://" in name:
        return Calculation()
    try:
        manager: Any = driver.DriverManager(
            CALCULATIONS_GROUP, name, invoke_on_load=True, warn_on_missing_entrypoint=False
        )
    except exception.NoMatches:
        remedy = suggest(name, calculation_names())
        raise TieredError(f"there is no calculation {name!r}", remedy) from None
    found: Calculation = manager.driver
    return found


def quantity_of(amount: int, method: ChargeMethod) -> Fraction:
    """A finished amount, in the unit that is charged."""
    divisor = find_calculation(method.calculation).divisor
    return Fraction(amount, ONE * divisor) * Fraction(method.factor)


def hourly_aggregates(
    rule: HourlyRule, levels: Points, gains: Points | None, bounds: Sequence[int]
) -> dict[int, int]:
    """By the hour's place among the bounds. `gains` are a counter's, with its resets taken out."""
    method, points = rule.method.removeprefix("rate:"), levels
    if rule.method != method:
        points = gains if gains is not None else [(t, b - a) for (_, a), (t, b) in pairwise(levels)]
    elif rule.is_change and gains is not None:
        risen = list(accumulate((gain for _, gain in gains), initial=0))
        times = [time for time, _ in gains]
        points = [(time, risen[bisect_right(times, time)]) for time, _ in levels]
    # A change needs the hour before the first.
    starts = [2 * bounds[0] - bounds[1], *bounds]
    buckets: dict[int, dict[int, list[int]]] = defaultdict(lambda: defaultdict(list))
    for time, value in points:
        if starts[0] <= time < starts[-1]:
            hour = bisect_right(starts, time) - 1
            buckets[hour - 1][(time - starts[hour]) // (rule.granularity * SECOND)].append(value)
    found = {}
    for hour, each in buckets.items():
        if (aggregate := _aggregate(method, each[min(each)])) is not None:
            found[hour] = aggregate
    if rule.is_change:
        return {hour: found[hour] - found[hour - 1] for hour in found if hour - 1 in found}
    return {hour: aggregate for hour, aggregate in found.items() if hour >= 0}


def _aggregate(method: str, values: list[int]) -> int | None:
    if method in _METHODS:
        return _METHODS[method](values)
    return _percentile(values, int(method.removesuffix("pct")))


def _percentile(values: list[int], percent: int) -> int:
    """Gnocchi interpolates between ranks."""
    ordered = sorted(values)
    rank, part = divmod((len(values) - 1) * percent, 100)
    return ordered[rank] + ((ordered[rank + 1] - ordered[rank]) * part // 100 if part else 0)


class Calculations:
    """Finds calculations for one pass, in which a class that has failed is not asked again."""

    def __init__(self, classes: Source | None) -> None:
        # The ledger names a class without its query, which may hold a key.
        self._classes = {
            name_of(url): _Class(url, classes) for url in classes.options.urls
        } if classes else {}  # fmt: skip

    def __call__(self, name: str) -> Calculation:
        if "://" not in name:
            return find_calculation(name)
        if name not in self._classes:
            raise TieredError(f"{name} is no longer a usage class", "Put it back among the urls")
        return self._classes[name]


class _Class(Calculation):
    def __init__(self, url: str, source: Source) -> None:
        self._url = url
        self._source = source
        self._failure: TieredError | None = None

    def measure(self, part: Part) -> Subtotal | None:
        if not part.samples:
            return None
        if self._failure:
            raise TieredError(self._failure.cause, self._failure.remedy)
        body = {
            "format": 1,
            **part.series._asdict(),
            "begin": format_time(part.start // SECOND),
            "end": format_time(part.end // SECOND),
            "samples": [[t / SECOND, as_decimal(Fraction(v, ONE))] for t, v in part.samples],
        }
        try:
            reply = ask_url(self._url, self._source, body=body)
        except TieredError as error:
            self._failure = error
            raise
        with reply_of(name_of(self._url)):
            return Subtotal(_amount(reply["quantity"]))


def _amount(quantity: Field) -> int:
    number = decode_fraction(quantity, 0)
    if not quantity or abs(number) >= LARGEST:
        quantity.fail("'quantity' is missing or too large", "Send a number, or its digits as text")
    return round(number * ONE)
