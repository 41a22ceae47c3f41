"""Which stock pollsters a tiered pollster wraps, from polling.yaml."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from oslo_log import log

from ceilometer_tiered.config import (
    SOURCE_KEY,
    WATCHED_CALLS,
    WITHOUT_A_CALL,
    WRAPPERS,
    WrappedSource,
    decode_wrapped,
    is_tiered,
    threads_an_interval,
)
from ceilometer_tiered.core import Field, TieredError

LOG = log.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class WrappedPollster:
    """One stock pollster. Those with the same `call` share one request for each resource.

    It is `repeated` if a source with a shorter interval has it too, for the same resources.
    """

    name: str
    pollster: Any
    interval: int
    call: str
    call_made_elsewhere: bool
    repeated: bool = False

    @property
    def has_look(self) -> bool:
        """Those that read only what discovery found need no call at all."""
        return self.call in WATCHED_CALLS or isinstance(self.pollster, WITHOUT_A_CALL)


@dataclass(frozen=True)
class ResourceOrigin:
    """Where a group of pollsters gets its resources."""

    default_discovery: str | None
    discovery: tuple[str, ...]
    resources: tuple[str, ...]


@dataclass(frozen=True)
class Wiring:
    """The pollsters that share a thread, by the origins of their resources."""

    tick: int
    interval: int
    wrapped_pollsters: dict[tuple[ResourceOrigin, ...], list[WrappedPollster]]


def own_sources(manager: Any, wrapper: str) -> list[Any]:
    """An agent with two namespaces loads two wrappers, and only one may take a source."""
    loaded = sorted(each.name for each in manager.extensions if each.name in WRAPPERS)
    return [
        source
        for source in manager.polling_manager.sources
        if is_tiered(source) and next(filter(source.support_meter, loaded), None) == wrapper
    ]


def wire(manager: Any, ours: Sequence[Any], tick: int) -> list[Wiring]:
    """One for each of the threads that stock would have: an interval's, or a pollster's own."""
    sources = manager.polling_manager.sources
    stock = {each.name: each for each in manager.extensions if each.name not in WRAPPERS}
    polled_by_agent = [name for name in stock if any(s.support_meter(name) for s in sources)]
    origins: dict[tuple[int, str], dict[ResourceOrigin, None]] = defaultdict(dict)
    for source in (each for own in ours for each in _wrapped_in(own, polled_by_agent)):
        for name in filter(source.selects, stock):
            default = stock[name].obj.default_discovery
            origin = ResourceOrigin(default, source.discovery, source.resources)
            origins[source.interval, name][origin] = None
    for name in sorted({name for _, name in origins}.intersection(polled_by_agent)):
        LOG.warning(
            "%s is polled twice. In polling.yaml, keep it under '%s' only.", name, SOURCE_KEY
        )
    intervals = {interval for interval, _ in origins}
    repeats = {
        (interval, name)
        for (interval, name), found in origins.items()
        if any(found.keys() <= origins.get((i, name), {}).keys() for i in intervals if i < interval)
    }
    callers: dict[str, set[int | None]] = defaultdict(set)
    for caller, name in [*(origins.keys() - repeats), *((None, n) for n in polled_by_agent)]:
        callers[_call_of(stock[name])].add(caller)
    in_parallel = threads_an_interval(manager.conf) != 1
    wirings: dict[tuple[int, str], Wiring] = {}
    for (interval, name), found in origins.items():
        call = _call_of(stock[name])
        elsewhere, repeated = bool(callers[call] - {interval}), (interval, name) in repeats
        wrapped = WrappedPollster(name, stock[name].obj, interval, call, elsewhere, repeated)
        # One look answers for all that it covers, so those gain nothing from threads.
        thread = interval, call if in_parallel and not wrapped.has_look else ""
        wiring = wirings.setdefault(thread, Wiring(tick, interval, {}))
        wiring.wrapped_pollsters.setdefault(tuple(found), []).append(wrapped)
    return list(wirings.values())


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
