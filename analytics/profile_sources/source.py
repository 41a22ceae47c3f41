"""What a profile source is. Plugins subclass Source."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Sequence
from typing import Any, ClassVar, Literal

from keystoneauth1.session import Session
from oslo_config import cfg

from analytics.profiling import Answer
from ceilometer_tiered.core import TieredError


class Source(ABC):
    """A source of profiles. Opening one does no I/O, so a service starts while it is down."""

    role: ClassVar[Literal["alarms", "billing", "other"]] = "other"
    default_interval: ClassVar[int] = 600
    opts: ClassVar[Sequence[cfg.Opt]] = ()

    def __init__(
        self, group: str, options: Any, session: Callable[[], Session], flags: Collection[str]
    ) -> None:
        self.group = group
        self.options = options
        self.session = session
        self.flags = flags
        self.interval: int = options.interval

    @abstractmethod
    def fetch(self) -> Answer:
        """The whole answer, or a TieredError: a part of one would take protection away."""

    def required(self, option: str) -> Any:
        """An option's value, or an error that says to set it."""
        if not (value := self.options[option]):
            raise TieredError(
                f"[{self.group}] {option} is not set",
                "Set it, or take this source out of [profiles] sources",
            )
        return value
