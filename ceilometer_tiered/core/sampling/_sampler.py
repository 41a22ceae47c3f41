"""The per-series sampler, as an agent holds it: the decisions, with their state and config."""

import math

from ceilometer_tiered.core import Kind, SeriesKey, decisions
from ceilometer_tiered.core.decisions import (
    CAUSES,
    BudgetController,
    Cause,
    HighLevel,
    SamplerConfig,
    SamplerState,
    SiblingActivity,
    Tick,
)
from ceilometer_tiered.core.plan import Relation

_CODES = {cause: code for code, cause in enumerate(CAUSES)}


class Siblings(SiblingActivity):
    """The series of one owner, and the budget that they share."""

    __slots__ = ("controller", "samplers")

    def __init__(self, controller: BudgetController) -> None:
        super().__init__()
        self.controller = controller
        self.samplers: dict[SeriesKey, Sampler] = {}

    def settle(self, number: int) -> None:
        """End a tick at which some of them moved."""
        for sampler in self.samplers.values():
            decisions.compare_with_siblings(sampler, number, self)
        self.amount = 0.0


class Sampler(SamplerState):
    """At each tick, ask `due`. After a poll, call `observe`, or `missing` if no sample came."""

    __slots__ = ("_fleet", "_resource_id", "_siblings", "config", "held_delta", "kind")

    def __init__(
        self,
        resource_id: str,
        kind: Kind,
        config: SamplerConfig,
        siblings: Siblings,
        fleet: HighLevel,
    ) -> None:
        super().__init__()
        self._resource_id = resource_id
        self._siblings = siblings
        self._fleet = fleet
        self.kind = kind
        self.config = config
        self.held_delta: float = 0
        self.restart()

    @property
    def has_active_sibling(self) -> bool:
        return self._siblings.amount > 0

    def restart(self) -> None:
        decisions.restart(self, self.config)

    def recall(self, after: int) -> None:
        """Come due at the tick after this one."""
        self.full_at = after + 1

    def obey(self, config: SamplerConfig) -> None:
        if config != self.config:
            self.config = config
            decisions.take_config(self, config)

    def due(self, tick: Tick) -> Cause | None:
        config, sibling_activity = self.config, self._siblings.amount
        every, daily_profile = config.windows[tick.minute], config.daily_profile[tick.slot]
        intra_hour_profile = config.intra_hour_profile_at(tick.minute_of_hour)
        return CAUSES[
            decisions.due(
                self, config, tick, every, daily_profile, intra_hour_profile, sibling_activity
            )
        ]

    def is_look(self, tick: Tick) -> bool:
        return decisions.is_look(self, self.config, tick)

    def missing(self, tick: Tick) -> None:
        decisions.find_nothing(self, self.config, tick)

    def observe(self, tick: Tick, value: float, at: float, cause: Cause | None) -> float | None:
        """Take a reading made at a time in seconds. Return the volume to store, if any.

        The cause is what `due` said. With none, the reading came free with another series' poll,
        and is stored only if it has moved.
        """
        config, siblings, code = self.config, self._siblings, _CODES[cause]
        every, soon = config.windows[tick.minute], config.windows[tick.next_minute]
        daily_profile = config.daily_profile[tick.slot]
        expected = self.kept if config.relation is None else self._by_leader(config.relation)
        store = decisions.observe(
            self,
            config,
            tick,
            siblings.controller,
            siblings,
            self._fleet,
            value,
            at,
            code,
            expected,
            every,
            soon,
            daily_profile,
        )
        if config.delta:
            # What is held back rides on the next stored sample, so that sums stay right.
            value = self.held_delta = self.held_delta + value
        if not store:
            return None
        self.held_delta = 0
        return value

    def _by_leader(self, relation: Relation) -> float:
        leader = self._siblings.samplers.get(SeriesKey(self._resource_id, relation.leader))
        led = leader.kept if leader else math.nan
        return decisions.following(self, led, relation.slope, relation.intercept)
