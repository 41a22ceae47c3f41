"""A history, and how it is to be replayed."""

import hashlib
import logging
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Self

from analytics.history._series import History
from analytics.learning._learn import Forced
from analytics.learning._settings import Settings
from analytics.replay._replay import Replay, replay
from ceilometer_tiered._core.policy import Rulebook
from ceilometer_tiered._core.series import owner_of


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


def by_owner(history: History) -> list[History]:
    """Each owner's series. The order is that of a hash, so the first few are a fair sample."""
    owners: dict[str, History] = defaultdict(list)
    for series in history:
        owners[owner_of(series.key.resource_id)].append(series)
    order = sorted(owners, key=lambda name: hashlib.sha256(name.encode(errors="replace")).digest())
    return [owners[name] for name in order]


@contextmanager
def without_warnings() -> Iterator[None]:
    """For further replays, whose warnings would be taken for the main one's."""
    before = logging.root.manager.disable
    logging.disable(max(before, logging.WARNING))
    try:
        yield
    finally:
        logging.disable(before)
