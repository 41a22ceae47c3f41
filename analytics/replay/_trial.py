"""A history, and how it is to be replayed."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Self

from analytics.history._series import History
from analytics.learning._learn import Forced
from analytics.learning._sample import by_owner
from analytics.learning._settings import Settings
from analytics.replay._replay import Replay, replay
from ceilometer_tiered._core.policy import Rulebook

__all__ = ["Trial", "by_owner", "without_warnings"]


@dataclass(frozen=True)
class Trial:
    history: History
    split: int
    settings: Settings
    rulebook: Rulebook
    forced: Forced | None = None
    correlate: bool = False

    def run(self) -> Replay:
        return replay(
            self.history, self.split, self.settings, self.rulebook, self.forced, self.correlate
        )

    def at_budget(self, budget: float) -> Self:
        return replace(self, settings=replace(self.settings, budget=budget))


@contextmanager
def without_warnings() -> Iterator[None]:
    """For further replays, whose warnings would be taken for the main one's."""
    before = logging.root.manager.disable
    logging.disable(max(before, logging.WARNING))
    try:
        yield
    finally:
        logging.disable(before)
