"""Converting a meter's unit to the one that is charged."""

from fractions import Fraction

from analytics.usage._aggregate.calculations import find_calculation
from analytics.usage._aggregate.readings import ChargeMethod
from ceilometer_tiered.core import TieredError
from ceilometer_tiered.core.times import DAY, HOUR, MINUTE

_PREFIXES = {"": 1, "k": 1000} | {
    prefix: base**power
    for power, letter in enumerate("KMGTP", 1)
    for prefix, base in ((letter, 1000), (f"{letter}i", 1024))
}
_SECONDS = {"ns": Fraction(1, 10**9), "us": Fraction(1, 10**6), "ms": Fraction(1, 1000)} | {
    name: Fraction(size) for name, size in (("s", 1), ("min", MINUTE), ("h", HOUR), ("d", DAY))
}


def _prefixed(**units: int) -> dict[str, Fraction]:
    return {
        prefix + unit: Fraction(times * size)
        for prefix, times in _PREFIXES.items()
        for unit, size in units.items()
    }


_DATA = _prefixed(B=8, bit=1)
_FAMILIES = (
    _SECONDS,
    _DATA,
    {f"{unit}/s": size for unit, size in _DATA.items()},
    _prefixed(W=1),
    _prefixed(J=1, Wh=HOUR),
)


def method_for(calculation: str, given: str, wanted: str, factor: Fraction | None) -> ChargeMethod:
    """The method that converts to the wanted unit. With a factor, that unit is only a label."""
    suffix = find_calculation(calculation).unit_suffix
    if factor is not None and wanted:
        return ChargeMethod(calculation, wanted, str(factor))
    wanted = wanted.removesuffix(suffix) or given
    factor = _conversion(given, wanted) if factor is None else factor
    return ChargeMethod(calculation, wanted and wanted + suffix, str(factor))


def _conversion(given: str, wanted: str) -> Fraction:
    if given == wanted:
        return Fraction(1)
    for sizes in _FAMILIES:
        if given in sizes and wanted in sizes:
            return sizes[given] / sizes[wanted]
    raise TieredError(f"{given!r} cannot be converted to {wanted!r}", "Give a factor with the unit")
