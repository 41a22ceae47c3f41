"""The per-series sampler: when to poll, and what to store."""

import math
from enum import StrEnum
from string import ascii_lowercase

from ceilometer_tiered._core.budget import Governor
from ceilometer_tiered._core.levels import RateMeter
from ceilometer_tiered._core.orders import Orders
from ceilometer_tiered._core.plan import Relation
from ceilometer_tiered._core.risk import (
    ACTIVITY_POWER,
    HABIT_WEIGHT,
    LONG_WEIGHT,
    SHORT_WEIGHT,
    SIBLING_WEIGHT,
    habit_activity,
)
from ceilometer_tiered._core.series import Kind, SeriesKey
from ceilometer_tiered._core.tick import Tick

# However tight the budget, a surprise is followed for this many ticks. After that, risk decides.
SHORTEST_BURST = 2

# Drift starts when activity beyond this multiple of the habit, averaged over the drift memory,
# passes the first mark, and ends when it is back under the second.
_DRIFT_MARGIN = 2
_DRIFT_STARTS = 0.15
_DRIFT_ENDS = 0.05

_DELTA = Kind.DELTA
_NEVER = 1 << 62
_USUAL = {letter: habit_activity(letter) for letter in ascii_lowercase}
_HABIT_RISK = {letter: HABIT_WEIGHT * activity for letter, activity in _USUAL.items()}


class Cause(StrEnum):
    """Why a series is polled at a tick."""

    FULL = "full sampling"
    FLOOR = "floor"
    SCHEDULE = "schedule"
    HABIT = "habit"
    BURST = "burst"
    DRIFT = "drift"
    # Only a pollster gives this one, when discovery shows that an instance has changed.
    CHANGE = "change of state"


# Module constants, because looking up an enum member costs as much as the rest of a decision.
_FULL, _FLOOR, _SCHEDULE, _HABIT, _BURST, _DRIFT, _CHANGE = Cause


class Siblings:
    """What the series of one owner know of each other: the latest unforeseen change."""

    __slots__ = ("risk", "samplers", "stirred_at")

    def __init__(self) -> None:
        self.samplers: dict[SeriesKey, Sampler] = {}
        self.risk = 0.0
        self.stirred_at = 0

    def stir(self, tick: Tick, activity: float) -> None:
        fading = self.risk * tick.short_decay ** (tick.number - self.stirred_at)
        self.risk = max(fading, SIBLING_WEIGHT * activity)
        self.stirred_at = tick.number


class Sampler:
    """At each tick, ask `due`. After a poll, call `observe`, or `missing` if no sample came."""

    __slots__ = (
        "_burst_until", "_excess", "_floor_at", "_full_at", "_governor", "_kept", "_kept_at",
        "_level", "_long", "_owed", "_polled_at", "_rates", "_resource_id", "_short", "_siblings",
        "drifting", "held_delta", "kind", "orders",
    )  # fmt: skip

    def __init__(
        self, resource_id: str, kind: Kind, orders: Orders, siblings: Siblings, governor: Governor
    ) -> None:
        self._resource_id = resource_id
        self.kind = kind
        self.orders = orders
        self.drifting = False
        self._siblings = siblings
        self._governor = governor
        self._rates = None if kind is Kind.GAUGE else RateMeter(kind)
        self.held_delta: float = 0
        self._excess = 0.0
        self.restart()

    def restart(self) -> None:
        """Poll and store at the next tick, and forget everything that was timed in ticks."""
        self._polled_at = self._kept_at = self._burst_until = self._floor_at = 0
        self._full_at = _NEVER
        self._owed = False
        self._short = self._long = 0.0
        self._level: float | None = None
        self._kept: float | None = None

    def recall(self, after: int) -> None:
        """Come due at the tick after this one."""
        self._full_at = after + 1

    def obey(self, orders: Orders) -> None:
        """Take new orders. What was seen is kept, and the next poll is never put off."""
        if orders == self.orders:
            return
        self.orders = orders
        self.drifting = False
        self._excess = 0.0
        if self._polled_at:
            self._floor_at = min(self._floor_at, self._next_floor(self._polled_at))

    def due(self, tick: Tick) -> Cause | None:
        now = tick.number
        orders = self.orders
        if now >= self._floor_at:
            return _FULL if orders.tier is None else _FLOOR
        if orders.tier is None:
            return _FULL if now >= self._full_at else None
        every = orders.windows[tick.minute]
        age = now - self._polled_at
        if every and (now - orders.phase) % every < age:
            return _SCHEDULE
        if now >= self._full_at:
            return _DRIFT if self.drifting else _FULL
        risk = _HABIT_RISK[orders.habit[tick.slot]]
        if risk >= tick.threshold:
            return _HABIT
        if self._long:
            risk += self._short * tick.short_decay ** (age - 1)
            risk += self._long * tick.long_decay ** (age - 1)
        siblings = self._siblings
        if siblings.risk and now > siblings.stirred_at:
            risk += siblings.risk * tick.short_decay ** (now - siblings.stirred_at - 1)
        return _BURST if risk >= tick.threshold or now <= self._burst_until else None

    def missing(self, tick: Tick) -> None:
        """A poll found nothing. Ask as often as stock would until the series is back."""
        self._advance(tick)
        self._full_at = self._next_full(tick.number)
        self._burst_until = 0
        self._kept = None

    def observe(self, tick: Tick, value: float, at: float, cause: Cause | None) -> float | None:
        """Take a reading made at a time in seconds. Return the volume to store, if any.

        The cause is what `due` said. With none, the reading came free with another series' poll,
        and is stored only if it is news.
        """
        orders = self.orders
        level = value if self._rates is None else self._rates.rate(value, at)
        if orders.tier is not None and self._polled_at:
            unscheduled = cause is _BURST or cause is _HABIT or cause is _DRIFT
            governor = self._governor
            governor.debt += unscheduled - governor.allowance * (tick.number - self._polled_at)
        self._advance(tick)
        if level is not None:
            if orders.tier is not None and self._level is not None:
                self._weigh(tick, abs(level - self._level), cause)
            self._level = level
        self._full_at = _NEVER
        on_grid = not tick.number % orders.default
        store = (self._owed and on_grid) or self._must_store(tick, level, cause)
        # Most sinks take only points on the stock grid, so news from between two is repeated.
        self._owed = not on_grid and (store or self._owed)
        if self._owed or self.drifting:
            self._full_at = self._next_full(tick.number)
        if self.kind is _DELTA:
            # What is held back rides on the next stored sample, so that sums stay right.
            value = self.held_delta = self.held_delta + value
            store = store and on_grid
        if not store:
            return None
        self._kept, self._kept_at, self.held_delta = level, tick.number, 0
        return value

    def _advance(self, tick: Tick) -> None:
        now = tick.number
        if self._long:
            age = now - self._polled_at
            self._short *= tick.short_decay**age
            self._long *= tick.long_decay**age
            self._excess *= tick.drift_decay**age
            if self.drifting and self._excess < _DRIFT_ENDS:
                self.drifting = False
        self._polled_at = now
        if now >= self._floor_at:
            self._floor_at = self._next_floor(now)

    def _weigh(self, tick: Tick, step: float, cause: Cause | None) -> None:
        orders = self.orders
        if step > orders.tolerance:
            activity = 1.0
            if cause is not _BURST:
                self._burst_until = tick.number + SHORTEST_BURST
        elif step * 10 > orders.tolerance:
            activity = (step / orders.tolerance) ** ACTIVITY_POWER
        else:
            return
        usual = _USUAL[orders.habit[tick.slot]]
        if not orders.windows[tick.minute]:
            # A series that is always moving tells its siblings nothing.
            foreseen = (usual + self._long) / tick.threshold
            if foreseen < 1:
                self._siblings.stir(tick, activity * (1 - foreseen))
            beyond = max(activity - _DRIFT_MARGIN * usual, 0)
            self._excess += beyond * (1 - tick.drift_decay)
            if self._excess > _DRIFT_STARTS:
                self.drifting = True
        self._short += SHORT_WEIGHT * activity * (1 - tick.short_decay)
        self._long += LONG_WEIGHT * activity * (1 - tick.long_decay)

    def _must_store(self, tick: Tick, level: float | None, cause: Cause | None) -> bool:
        orders = self.orders
        deadband = orders.deadband
        if cause is _CHANGE:
            return True
        if deadband is None:
            if cause is not None:
                return True
            if orders.tier is None:
                return False
            deadband = orders.tolerance
        expected = self._kept
        if expected is not None and orders.relation is not None:
            expected = self._by_leader(orders.relation)
        if level is None or expected is None or abs(level - expected) > deadband:
            return True
        if orders.deadband is None:
            return False
        # Store now unless a poll is certain to come before the keep-alive runs out.
        deadline = self._kept_at + orders.keep_alive
        if self._floor_at <= deadline:
            return False
        if orders.windows[tick.next_minute] == 1 and tick.number < deadline:
            # The next tick may come so late that the window has closed.
            self._burst_until = max(self._burst_until, tick.number + 1)
            return False
        return True

    def _by_leader(self, relation: Relation) -> float | None:
        """The level that a reader works out from the leader's last stored one."""
        leader = self._siblings.samplers.get(SeriesKey(self._resource_id, relation.leader))
        if leader is None or leader._kept is None:
            return None
        return relation.slope * leader._kept + relation.intercept

    def _next_floor(self, after: int) -> int:
        floor = self.orders.floor
        return after + floor - (after - self.orders.phase) % floor

    def _next_full(self, after: int) -> int:
        return after + self.orders.default - after % self.orders.default


def is_reading(value: object) -> bool:
    """Whether a sample's volume is a number that a sampler can judge."""
    return isinstance(value, int) or (isinstance(value, float) and math.isfinite(value))
