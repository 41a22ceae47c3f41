"""Converting a meter's unit to the one that is charged."""

import re
from collections.abc import Iterable, Sequence
from fractions import Fraction
from functools import cache
from typing import Any

from analytics.usage.rules.calculations import find_calculation
from analytics.usage.rules.readings import ChargeMethod, Reading, ReadingLabels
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


# Older releases of Ceilometer gave these meters' binary units decimal names.
_BINARY_METERS = re.compile(r"(?:memory|disk|volume|snapshot|backup|share|manila|hardware)(?:\.|$)")
_BINARY_UNITS = {"KB": "KiB", "MB": "MiB", "GB": "GiB"}


def true_unit(meter: str, unit: str) -> str:
    return _BINARY_UNITS[unit] if unit in _BINARY_UNITS and _BINARY_METERS.match(meter) else unit


def method_for(calculation: str, given: str, wanted: str, factor: Fraction | None) -> ChargeMethod:
    """The method that converts to the wanted unit. With a factor, that unit is only a label."""
    suffix, own = (found := find_calculation(calculation)).unit_suffix, found.unit
    if own and factor is None:
        # Any unit that is not one of time says what is counted, as instance-hours does.
        factor = conversion(own, wanted or own) or Fraction(1)
    wanted = wanted or own
    if factor is not None and wanted:
        return ChargeMethod(calculation, wanted, str(factor))
    wanted = wanted.removesuffix(suffix) or given
    if factor is None and (factor := conversion(given, wanted)) is None:
        cause = f"{given!r} cannot be converted to {wanted!r}"
        raise TieredError(cause, "Give a factor with the unit")
    return ChargeMethod(calculation, wanted and wanted + suffix, str(factor))


def conversion(given: str, wanted: str) -> Fraction | None:
    if given == wanted:
        return Fraction(1)
    return next((s[given] / s[wanted] for s in _FAMILIES if given in s and wanted in s), None)


def in_one_unit(readings: Sequence[Reading], model: ReadingLabels) -> list[Reading]:
    """The readings in the model's units, so that a change of unit or label splits no row."""

    @cache
    def converted(labels: ReadingLabels) -> tuple[Fraction, ReadingLabels]:
        scale = conversion(labels.unit, model.unit) or Fraction(1)
        others = [each for each in model.methods if each not in labels.methods]
        is_alike = labels.matched == model.matched or labels.unit != model.unit

        def renamed(methods: Iterable[ChargeMethod]) -> tuple[ChargeMethod, ...]:
            found = {
                next((new for new in others if _is_same(old, new, scale, is_alike)), old)
                if old not in model.methods
                else old
                for old in methods
            }
            return tuple(sorted(found))

        by_state = tuple((state, renamed(methods)) for state, methods in labels.by_state)
        return scale, labels._replace(methods=renamed(labels.methods), by_state=by_state)

    def convert(reading: Reading) -> Reading:
        scale, labels = converted(reading.labels)
        value: Any = reading.value if scale == 1 else Fraction(str(reading.value)) * scale
        return reading._replace(value=value, labels=labels)

    return list(map(convert, readings))


def _is_same(old: ChargeMethod, new: ChargeMethod, scale: Fraction, is_alike: bool) -> bool:
    """Whether two methods give one quantity, in units or under labels that may differ."""
    if old.calculation != new.calculation:
        return False
    calculation = find_calculation(old.calculation)
    suffix, scale = calculation.unit_suffix, Fraction(1) if calculation.unit else scale
    ratio = scale * Fraction(new.factor) / (Fraction(old.factor) or 1)
    units = (method.unit.removesuffix(suffix) for method in (old, new))
    return ratio == conversion(*units) or (ratio == 1 and is_alike)
