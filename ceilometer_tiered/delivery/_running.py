"""What polling and notification agents are really running with, as they tell the service.

Nothing on the bus is signed, so each part has a limit, and is checked as it is read.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from ceilometer_tiered.core import Field

_LONGEST_TEXT = 1024
_MOST_ITEMS = 1000
_LARGEST = 2**53


@dataclass(frozen=True)
class RunningPoller:
    """A polling agent. `started` is by its node's clock."""

    host: str
    release: str
    started: int
    tick: int
    # The default interval of each meter that has a series.
    intervals: Mapping[str, int] = field(default_factory=dict)
    groups: tuple[str, ...] = ()
    keys: tuple[str, ...] = ()
    # Whether its samples go to a notification agent.
    sends: bool = True
    watches: bool = False
    heartbeat: bool = False
    # What the node itself has decided, which outranks the service.
    forced_shadow: bool = False
    suspended: bool = False
    # Why it refused the service's last answer.
    refusal: str | None = None


@dataclass(frozen=True)
class RunningPublisher:
    """A publisher of a sink. `url` has no address or password.

    For a wrapped Gnocchi publisher, `policies` has the archive policy of each meter it stores.
    """

    sink: str
    url: str
    feeds: tuple[tuple[str, ...], ...]
    loaded: bool = True
    policies: Mapping[str, str] = field(default_factory=dict)
    filtered_project: str | None = None
    # Why it restores in spite of fill=true.
    not_filling: str | None = None


@dataclass(frozen=True)
class RunningPipeline:
    """A notification agent, which reports every `interval` seconds.

    `consumers` counts all that take samples from its queue, if the broker can say.
    """

    host: str
    release: str
    started: int
    interval: int
    workers: int
    consumers: int | None
    publishers: tuple[RunningPublisher, ...]


def decode_poller(value: object) -> RunningPoller:
    poller = Field(value, strict=False)
    return RunningPoller(
        **_identity(poller),
        tick=poller["tick"].integer(1, _LARGEST),
        intervals={k: each.integer(1, _LARGEST) for k, each in _entries(poller["intervals"])},
        groups=_texts(poller["groups"]),
        keys=_texts(poller["keys"]),
        sends=poller["sends"].boolean(),
        watches=poller["watches"].boolean(),
        heartbeat=poller["heartbeat"].boolean(),
        forced_shadow=poller["forced_shadow"].boolean(),
        suspended=poller["suspended"].boolean(),
        refusal=optional_text(poller["refusal"]),
    )


def decode_pipeline(value: object) -> RunningPipeline:
    pipeline = Field(value, strict=False)
    consumers = pipeline["consumers"]
    return RunningPipeline(
        **_identity(pipeline),
        interval=pipeline["interval"].integer(1, _LARGEST),
        workers=pipeline["workers"].integer(1, _MOST_ITEMS),
        consumers=consumers.integer(0, _LARGEST) if consumers else None,
        publishers=tuple(map(_publisher, some_items(pipeline["publishers"]))),
    )


def _identity(agent: Field) -> dict[str, Any]:
    names = {name: short_text(agent[name]) for name in ("host", "release")}
    return {**names, "started": agent["started"].integer(0, _LARGEST)}


def _publisher(publisher: Field) -> RunningPublisher:
    return RunningPublisher(
        sink=short_text(publisher["sink"]),
        url=short_text(publisher["url"]),
        feeds=tuple(map(_texts, some_items(publisher["feeds"]))),
        loaded=publisher["loaded"].boolean(),
        policies={meter: short_text(name) for meter, name in _entries(publisher["policies"])},
        filtered_project=optional_text(publisher["filtered_project"]),
        not_filling=optional_text(publisher["not_filling"]),
    )


def some_items(items: Field, most: int = _MOST_ITEMS) -> list[Field]:
    if isinstance(items.value, tuple):
        items = Field(list(items.value), items.location, items.strict)
    if len(found := items.items()) > most:
        items.fail(f"a list has over {most} entries", "Send fewer")
    return found


def short_text(text: Field) -> str:
    return "".join(each if each.isprintable() else " " for each in text.text()[:_LONGEST_TEXT])


def optional_text(text: Field) -> str | None:
    return short_text(text) if text else None


def optional_number(number: Field) -> float | None:
    return number.number(-math.inf) if number else None


def _texts(texts: Field) -> tuple[str, ...]:
    return tuple(map(short_text, some_items(texts)))


def _entries(mapping: Field) -> list[tuple[str, Field]]:
    if len(found := mapping.entries()) > _MOST_ITEMS:
        mapping.fail(f"a mapping has over {_MOST_ITEMS} keys", "Send fewer")
    return [(short_text(Field(key)), value) for key, value in found]
