"""The per-series sampler, as an agent holds it: the decisions, with their memory and orders."""

import math

from ceilometer_tiered._core import decisions
from ceilometer_tiered._core.budget import Governor
from ceilometer_tiered._core.decisions import CAUSES, Cause
from ceilometer_tiered._core.memory import Memory, Stir
from ceilometer_tiered._core.orders import Orders
from ceilometer_tiered._core.plan import Relation
from ceilometer_tiered._core.series import Kind, SeriesKey
from ceilometer_tiered._core.tick import Tick

_CODES = {cause: code for code, cause in enumerate(CAUSES)}


class Siblings(Stir):
    """The series of one owner, and the governor that they answer to."""

    __slots__ = ("governor", "samplers")

    def __init__(self, governor: Governor) -> None:
        super().__init__()
        self.governor = governor
        self.samplers: dict[SeriesKey, Sampler] = {}

    def settle(self, number: int) -> None:
        """End a tick at which they were stirred."""
        for sampler in self.samplers.values():
            decisions.compare_with_siblings(sampler, number, self)
        self.amount = 0.0


class Sampler(Memory):
    """At each tick, ask `due`. After a poll, call `observe`, or `missing` if no sample came."""

    __slots__ = ("_resource_id", "_siblings", "held_delta", "kind", "orders")

    def __init__(self, resource_id: str, kind: Kind, orders: Orders, siblings: Siblings) -> None:
        super().__init__()
        self._resource_id = resource_id
        self._siblings = siblings
        self.kind = kind
        self.orders = orders
        self.held_delta: float = 0
        self.restart()

    @property
    def is_stirred(self) -> bool:
        return self._siblings.amount > 0

    def restart(self) -> None:
        decisions.restart(self, self.orders)

    def recall(self, after: int) -> None:
        """Come due at the tick after this one."""
        self.full_at = after + 1

    def obey(self, orders: Orders) -> None:
        if orders != self.orders:
            self.orders = orders
            decisions.take_orders(self, orders)

    def due(self, tick: Tick) -> Cause | None:
        orders, stir = self.orders, self._siblings.amount
        every, habit = orders.windows[tick.minute], orders.habit[tick.slot]
        rhythm = orders.rhythm_at(tick.beat)
        return CAUSES[decisions.due(self, orders, tick, every, habit, rhythm, stir)]

    def missing(self, tick: Tick) -> None:
        decisions.find_nothing(self, self.orders, tick)

    def observe(self, tick: Tick, value: float, at: float, cause: Cause | None) -> float | None:
        """Take a reading made at a time in seconds. Return the volume to store, if any.

        The cause is what `due` said. With none, the reading came free with another series' poll,
        and is stored only if it is news.
        """
        orders, siblings, code = self.orders, self._siblings, _CODES[cause]
        every, soon = orders.windows[tick.minute], orders.windows[tick.next_minute]
        habit = orders.habit[tick.slot]
        expected = self.kept if orders.relation is None else self._by_leader(orders.relation)
        store = decisions.observe(
            self, orders, tick, siblings.governor, siblings, value, at, code, expected, every, soon,
            habit,
        )  # fmt: skip
        if orders.delta:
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


def is_reading(value: object) -> bool:
    """Whether a sample's volume is a number that a sampler can judge."""
    return isinstance(value, int) or (isinstance(value, float) and math.isfinite(value))
