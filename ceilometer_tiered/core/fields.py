"""Typed access to a parsed document, with errors that say where and how to mend it."""

from __future__ import annotations

import difflib
import math
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from typing import NoReturn, TypeVar

from ceilometer_tiered.core.enums import StrEnum
from ceilometer_tiered.core.errors import FieldError, Location, TieredError

_T = TypeVar("_T")
_Choice = TypeVar("_Choice", bound=StrEnum)

TRUTH = {
    **dict.fromkeys(("true", "yes", "on", "1"), True),
    **dict.fromkeys(("false", "no", "off", "0"), False),
}


class Scalar(str):
    """Text whose type the reader decides, so that the project 0123 does not become 83."""

    __slots__ = ()


def suggest(word: str, known: Iterable[str]) -> str:
    """A remedy for a word that is not one of the known ones."""
    options = sorted(map(str, known))
    close = difflib.get_close_matches(word.lower(), options, n=1)
    if close:
        return f"Change it to {close[0]!r} if that is what you meant"
    return f"Use one of: {', '.join(options[:40])}" if options else "Remove it"


class Field:
    """One value and its place in the document.

    A strict field rejects unknown keys, which catches typing mistakes. Agents read plans without
    that, so that a newer service can add keys.
    """

    __slots__ = ("location", "strict", "value")

    def __init__(self, value: object, location: Location = (), strict: bool = True) -> None:
        self.value = value
        self.location = location
        self.strict = strict

    def __bool__(self) -> bool:
        return self.value is not None

    def __getitem__(self, key: str) -> Field:
        return Field(self._mapping().get(key), (*self.location, key), self.strict)

    def fail(self, cause: str, remedy: str) -> NoReturn:
        raise FieldError(self.location, cause, remedy)

    def allow(self, keys: Collection[str]) -> Field:
        if self.strict:
            for key in self._mapping():
                if key not in keys:
                    self[key].fail(f"unknown key {key!r}", suggest(key, keys))
        return self

    def require_format(self, newest: int) -> Field:
        """Ask this first: a newer format explains keys that are unknown here."""
        found = self["format"].integer(1, default=1)
        if found > newest:
            self["format"].fail(
                f"format {found} is newer than this release reads ({newest})",
                "Upgrade ceilometer-tiered",
            )
        return self

    def entries(self) -> list[tuple[str, Field]]:
        return [(key, self[key]) for key in self._mapping()]

    def items(self) -> list[Field]:
        if self.value is None:
            return []
        if not isinstance(self.value, list):
            self._expected("a list")
        return [
            Field(item, (*self.location, index), self.strict)
            for index, item in enumerate(self.value)
        ]

    def one_or_more(self) -> list[Field]:
        return self.items() if isinstance(self.value, list) or not self else [self]

    def text(self, default: str | None = None) -> str:
        if default is not None and self.value in (None, default):
            return default
        if not isinstance(self.value, str) or not self.value:
            self._expected("text")
        return str(self.value)

    def parsed(self, parse: Callable[[str], _T]) -> _T:
        text = self.text()
        try:
            return parse(text)
        except TieredError as error:
            self.fail(error.cause, error.remedy)

    def one_of(self, known: Collection[str], default: str | None = None) -> str:
        if self.value is None and default is None:
            self._expected(f"one of {', '.join(known)}")
        text = self.text(default)
        if text not in known and text.lower() not in known:
            self.fail(f"{self._name()} cannot be {text!r}", suggest(text, known))
        return text if text in known else text.lower()

    def choice(self, choices: type[_Choice], default: _Choice | None = None) -> _Choice:
        if isinstance(self.value, str):
            with suppress(ValueError):
                return choices(self.value)
        return choices(self.one_of([str(member) for member in choices], default))

    def boolean(self) -> bool:
        if isinstance(self.value, Scalar) and self.value.lower() in TRUTH:
            return TRUTH[self.value.lower()]
        if not isinstance(self.value, bool):
            self._expected("true or false")
        return self.value

    def number(self, low: float, high: float = math.inf, default: float | None = None) -> float:
        if self.value is None and default is not None:
            return default
        number = self._as_float()
        if not (math.isfinite(number) and low <= number <= high):
            self._expected(f"a number {_range(low, high)}")
        return number

    def integer(self, low: int, high: float = math.inf, default: int | None = None) -> int:
        if self.value is None and default is not None:
            return default
        number = self._as_float()
        if not (number.is_integer() and low <= number <= high):
            self._expected(f"a whole number {_range(low, high)}")
        return int(number)

    def _as_float(self) -> float:
        if isinstance(self.value, bool) or not isinstance(self.value, int | float | Scalar):
            return math.nan
        try:
            return float(self.value)
        except (ValueError, OverflowError):
            return math.nan

    def _mapping(self) -> dict[str, object]:
        if self.value is None:
            return {}
        if not isinstance(self.value, dict):
            self._expected("a mapping of keys to values")
        return self.value

    def _name(self) -> str:
        keys = [part for part in self.location if isinstance(part, str)]
        if not keys:
            return "the document"
        return repr(keys[-1]) if self.location[-1] == keys[-1] else f"an entry of {keys[-1]!r}"

    def _expected(self, what: str) -> NoReturn:
        if self.value is None:
            self.fail(f"{self._name()} is missing", f"Add it, as {what}")
        shapes: dict[type, str] = {dict: "a mapping", list: "a list"}
        found = shapes.get(type(self.value)) or repr(self.value)[:80]
        self.fail(f"{self._name()} cannot be {found}", f"Write {what}")


def _range(low: float, high: float) -> str:
    return f"of at least {low:g}" if math.isinf(high) else f"from {low:g} to {high:g}"
