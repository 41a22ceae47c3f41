"""Which stock pollsters a tiered pollster wraps, from polling.yaml."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from oslo_log import log

from ceilometer_tiered.config import SOURCE_KEY, WRAPPERS, WrappedSource, decode_wrapped, is_tiered
from ceilometer_tiered.core import Field, TieredError

LOG = log.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class WrappedPollster:
    """One stock pollster. Those with the same `call` share one request for each resource."""

    name: str
    pollster: Any
    interval: int
    call: str
    call_made_elsewhere: bool


@dataclass(frozen=True)
class ResourceOrigin:
    """Where a group of pollsters gets its resources."""

    default_discovery: str | None
    discovery: tuple[str, ...]
    resources: tuple[str, ...]


@dataclass(frozen=True)
class Wiring:
    tick: int
    wrapped_pollsters: dict[ResourceOrigin, list[WrappedPollster]]


def wire(manager: Any, wrapper: str) -> Wiring:
    sources = manager.polling_manager.sources
    loaded = sorted(each.name for each in manager.extensions if each.name in WRAPPERS)
    stock = [each for each in manager.extensions if each.name not in WRAPPERS]
    # An agent with two namespaces loads two wrappers, and only one may take a source.
    ours = [
        source
        for source in sources
        if is_tiered(source) and next(filter(source.support_meter, loaded), None) == wrapper
    ]
    polled_by_agent = {e.name: e for e in stock if any(s.support_meter(e.name) for s in sources)}
    other_calls = {_call_of(each) for each in polled_by_agent.values()}
    wrapped_pollsters: dict[ResourceOrigin, dict[str, WrappedPollster]] = {}
    wrapped = [each for source in ours for each in _wrapped_in(source, list(polled_by_agent))]
    # Slowest first, so that the fastest of two sources with one meter wins.
    for source in sorted(wrapped, key=lambda each: -each.interval):
        for extension in stock:
            if not source.selects(extension.name):
                continue
            if extension.name in polled_by_agent:
                LOG.warning(
                    "%s is polled twice. In polling.yaml, keep it under '%s' only.",
                    extension.name,
                    SOURCE_KEY,
                )
            call = _call_of(extension)
            origin = ResourceOrigin(
                extension.obj.default_discovery, source.discovery, source.resources
            )
            wrapped_pollsters.setdefault(origin, {})[extension.name] = WrappedPollster(
                extension.name, extension.obj, source.interval, call, call in other_calls
            )
    tick = min((source.get_interval() for source in ours), default=1)
    return Wiring(
        tick, {origin: list(by_name.values()) for origin, by_name in wrapped_pollsters.items()}
    )


def _wrapped_in(source: Any, polled_by_agent: Sequence[str]) -> list[WrappedSource]:
    tick = source.get_interval()
    try:
        return decode_wrapped(Field(source.cfg)[SOURCE_KEY], tick)
    except TieredError as error:
        LOG.error(
            "polling.yaml, source %s: %s Until then it takes every meter that no other source has.",
            source.name,
            error,
        )
        return [WrappedSource(("*", *(f"!{name}" for name in polled_by_agent)), tick)]


def _call_of(extension: Any) -> str:
    """The libvirt inspection or the Swift request whose result it caches, else its own name."""
    pollster = extension.obj
    shared = getattr(pollster, "inspector_method", None) or getattr(
        pollster, "CACHE_KEY_METHOD", None
    )
    return str(shared or extension.name)
