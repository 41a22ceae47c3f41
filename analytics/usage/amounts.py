"""Exact amounts: whole numbers of a tiny unit, so no sum depends on the order of its terms."""

from decimal import Decimal
from fractions import Fraction
from functools import lru_cache

PLACES = 18
ONE = 10**18
# No value reaches this, so that the 65 digits of a database hold any total.
LARGEST = 10**24
# Times within the ledger are microseconds, as Ceilometer's are.
SECOND = 10**6

_WHOLE_FLOATS = 2**53


# Each reading is asked for twice, and gauges repeat themselves.
@lru_cache(maxsize=4096, typed=True)
def amount_of(value: float | Fraction) -> int:
    """The amount of a value. A float counts as it is written, so that 0.1 and 0.2 make 0.3."""
    if isinstance(value, float):
        return round(Decimal(repr(value)).scaleb(PLACES))
    return round(value * ONE)


def as_decimal(quantity: Fraction) -> str:
    whole, part = divmod(abs(amount := round(quantity * ONE)), ONE)
    return f"{'-' * (amount < 0)}{whole}.{part:0{PLACES}}".rstrip("0").rstrip(".")


def as_number(quantity: Fraction) -> float:
    """The nearest number that JSON can carry."""
    if quantity.denominator == 1 or abs(quantity) >= _WHOLE_FLOATS:
        return round(quantity)
    return float(quantity)
