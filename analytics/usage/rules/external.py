"""Calculations that a usage class makes at its URL."""

from fractions import Fraction

from analytics.profile_sources import Source, ask_url, name_of, reply_of
from analytics.profiling import decode_fraction
from analytics.usage.amounts import LARGEST, ONE, SECOND, as_decimal
from analytics.usage.calculation import Calculation, Part, Subtotal
from analytics.usage.rules.calculations import find_calculation
from ceilometer_tiered.core import Field, TieredError
from ceilometer_tiered.core.times import format_time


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
