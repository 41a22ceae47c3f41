"""One tick of a tiered pollster."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from oslo_log import log
from oslo_utils import timeutils

from ceilometer_tiered._agent.group import Group
from ceilometer_tiered._agent.plan_file import PlanFile
from ceilometer_tiered._agent.probe import Round
from ceilometer_tiered._agent.wiring import Wiring
from ceilometer_tiered._core.roster import Roster
from ceilometer_tiered._core.tick import TickCounter

LOG = log.getLogger(__name__)


class Poller:
    def __init__(self, manager: Any, wiring: Wiring) -> None:
        self._manager = manager
        self._wiring = wiring
        self._plans = PlanFile(Path(manager.conf.tiered.plan_file))
        self._ticks = TickCounter(wiring.tick)
        self._start_afresh()

    def poll(self, cache: dict[str, Any]) -> Iterator[Any]:
        now = timeutils.utcnow_ts(microsecond=True)
        number = self._ticks.count(now)
        if number is None or not self._groups:
            return
        try:
            yield from self._run(number, now, cache)
        except GeneratorExit:
            # The agent gave up on this tick, so samples that count as stored never left.
            self._roster.restart()
            raise
        except Exception:
            LOG.exception("Tiered polling failed. Polling as stock does until the plan changes.")
            self._plans.distrust()
            self._start_afresh()
            yield from self._run(number, now, cache)

    def _start_afresh(self) -> None:
        tick = self._wiring.tick
        self._roster = Roster(tick)
        self._groups = [Group(origin, feeds, tick) for origin, feeds in self._wiring.feeds.items()]

    def _run(self, number: int, now: float, cache: dict[str, Any]) -> Iterator[Any]:
        plan = self._plans.current(now)
        if plan is not self._roster.plan:
            self._roster.obey(plan)
        this = Round(self._manager, self._roster, self._roster.begin(number), now)
        discovered: dict[str, Any] = {}
        for group in self._groups:
            yield from group.poll(this, cache, discovered)
