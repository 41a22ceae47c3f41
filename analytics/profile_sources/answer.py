"""What a profile source says."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from fractions import Fraction
from typing import Any

from ceilometer_tiered.core import Field
from ceilometer_tiered.core.policy import Globs, Profile, Selector


@dataclass(frozen=True)
class Dependency:
    """One resource's dependence on another, by their ids."""

    dependent: str
    depends_on: str


@dataclass(frozen=True)
class Correlation:
    """Two meters that move together on each resource that the selector picks."""

    leader: str
    follower: str
    selector: Selector


@dataclass(frozen=True)
class Charge:
    """How the selected series are charged: a calculation's name, or a REST class's URL.

    With no factor, the meter's unit is converted to this one. `metadata` has the keys by which
    their rows are split.
    """

    selector: Selector
    calculation: str
    unit: str = ""
    factor: Fraction | None = Fraction(1)
    metadata: tuple[str, ...] = ()


@dataclass(frozen=True)
class Answer:
    """All that one source says. A profile's name tells its origin: 'alarm cpu-high (0b1c...)'."""

    profiles: tuple[Profile, ...] = ()
    dependencies: tuple[Dependency, ...] = ()
    correlations: tuple[Correlation, ...] = ()
    charges: tuple[Charge, ...] = ()
    warnings: tuple[str, ...] = ()


def encode_answer(answer: Answer) -> dict[str, Any]:
    """An answer as plain values, which JSON gives back unchanged."""
    return {"format": 1, **_plain(asdict(answer))}


def decode_answer(encoded: Mapping[str, Any]) -> Answer:
    document = Field(dict(encoded), strict=False).require_format(1)
    return Answer(
        tuple(
            Profile(
                each["name"].text(),
                _decode_selector(each["selector"]),
                {flag: holds.boolean() for flag, holds in each["flags"].entries()},
            )
            for each in document["profiles"].items()
        ),
        tuple(
            Dependency(each["dependent"].text(), each["depends_on"].text())
            for each in document["dependencies"].items()
        ),
        tuple(
            Correlation(
                each["leader"].text(), each["follower"].text(), _decode_selector(each["selector"])
            )
            for each in document["correlations"].items()
        ),
        tuple(
            Charge(
                _decode_selector(each["selector"]),
                each["calculation"].text(),
                each["unit"].text(""),
                Fraction(str(each["factor"].value)) if each["factor"] else None,
                _decode_texts(each["metadata"]),
            )
            for each in document["charges"].items()
        ),
        _decode_texts(document["warnings"]),
    )


def _plain(value: Any) -> Any:
    if isinstance(value, Fraction):
        return str(value)
    if isinstance(value, Mapping):
        return {key: _plain(inner) for key, inner in value.items()}
    return [_plain(inner) for inner in value] if isinstance(value, tuple) else value


def _decode_selector(selector: Field) -> Selector:
    return Selector(
        _decode_texts(selector["meter"]),
        _decode_texts(selector["resource"]),
        _decode_texts(selector["project"]),
        {key: _decode_texts(globs) for key, globs in selector["metadata"].entries()},
    )


def _decode_texts(texts: Field) -> Globs:
    return tuple(each.text("") for each in texts.items())
