"""What a profile source is, and how it keeps other people's text safe. Plugins subclass Source."""

from __future__ import annotations

import glob
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Literal

from analytics.profile_sources.answer import Answer
from ceilometer_tiered.core import TieredError
from ceilometer_tiered.core.policy import Globs
from ceilometer_tiered.core.text import printable

# `tierctl check` loads this package, on nodes that may lack the analytics extra.
if TYPE_CHECKING:
    from keystoneauth1.session import Session
    from oslo_config import cfg

_LONGEST_SHOWN = 80
_MOST_WARNINGS = 20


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


def literals(texts: Iterable[str]) -> Globs:
    """Globs that fit just these texts. Mind that a selector reads none as 'any'."""
    return tuple(sorted(set(map(glob.escape, texts))))


def is_name(text: str) -> bool:
    """Whether a meter or a project could be called this. Profiles refuse a comma in either."""
    return bool(text) and text.isprintable() and "," not in text


def shown(text: str) -> str:
    short = text if len(text) <= _LONGEST_SHOWN else f"{text[:_LONGEST_SHOWN]}..."
    return printable(short)


def some_of(texts: Iterable[str], most: int = 5) -> str:
    ordered = sorted(texts)
    rest = f" and {len(ordered) - most} more" if len(ordered) > most else ""
    return ", ".join(map(shown, ordered[:most])) + rest


def capped(warnings: Iterable[str]) -> tuple[str, ...]:
    distinct = tuple(dict.fromkeys(warnings))
    if (rest := len(distinct) - _MOST_WARNINGS) > 0:
        return (*distinct[:_MOST_WARNINGS], f"and {rest} more")
    return distinct
