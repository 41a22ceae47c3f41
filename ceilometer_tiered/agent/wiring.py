"""Which stock pollsters a tiered pollster wraps, from polling.yaml."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from oslo_log import log

from ceilometer_tiered.config.polling import (
    SOURCE_KEY,
    WRAPPERS,
    WrappedSource,
    decode_wrapped,
    is_tiered,
)
from ceilometer_tiered.core import Field, TieredError

LOG = log.getLogger(__name__)


@dataclass(frozen=True)
class WrappedPollster:
    """A stock pollster at one default interval, and the sources that ask for it there."""

    extension: Any
    interval: int
    sources: tuple[WrappedSource, ...]

    @property
    def name(self) -> str:
        return str(self.extension.name)


def own_sources(manager: Any, wrapper: str) -> list[Any]:
    """An agent with two namespaces loads two wrappers, and only one may take a source."""
    loaded = sorted(each.name for each in manager.extensions if each.name in WRAPPERS)
    return [
        source
        for source in manager.polling_manager.sources
        if is_tiered(source) and next(filter(source.support_meter, loaded), None) == wrapper
    ]


def wrapped_pollsters(manager: Any, ours: Sequence[Any]) -> Iterator[WrappedPollster]:
    sources = manager.polling_manager.sources
    stock = [each for each in manager.extensions if each.name not in WRAPPERS]
    unwrapped = [each.name for each in stock if any(s.support_meter(each.name) for s in sources)]
    wrapped = [each for own in ours for each in _wrapped_in(own, unwrapped)]
    for extension in stock:
        asking = [source for source in wrapped if source.selects(extension.name)]
        if asking and extension.name in unwrapped:
            LOG.warning(
                "%s is polled twice. In polling.yaml, keep it under '%s' only.",
                extension.name,
                SOURCE_KEY,
            )
        for interval in sorted({source.interval for source in asking}):
            at_interval = tuple(source for source in asking if source.interval == interval)
            yield WrappedPollster(extension, interval, at_interval)


def _wrapped_in(source: Any, unwrapped: Sequence[str]) -> list[WrappedSource]:
    tick = source.get_interval()
    try:
        return decode_wrapped(Field(source.cfg)[SOURCE_KEY], tick)
    except TieredError as error:
        LOG.error(
            "polling.yaml, source %s: %s Until then it takes every meter that no other source has.",
            source.name,
            error,
        )
        return [WrappedSource(("*", *(f"!{name}" for name in unwrapped)), tick)]
