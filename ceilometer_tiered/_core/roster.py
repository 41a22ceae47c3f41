"""The samplers of one agent, under one plan and one budget."""

from datetime import UTC

from ceilometer_tiered._core.budget import Governor
from ceilometer_tiered._core.orders import OrderBook, Orders
from ceilometer_tiered._core.plan import Plan, Tuning
from ceilometer_tiered._core.sampler import Sampler, Siblings
from ceilometer_tiered._core.series import Facts, Kind, SeriesKey, owner_of
from ceilometer_tiered._core.tick import Tick, make_tick


class Roster:
    """Both the pollster and replay drive their samplers through this."""

    def __init__(self, tick_seconds: int, plan: Plan | None = None) -> None:
        self._seconds = tick_seconds
        self._governor = Governor(tick_seconds)
        self._samplers: dict[SeriesKey, Sampler] = {}
        self._siblings: dict[str, Siblings] = {}
        self._last_number = 0
        self.edition = 0
        self.obey(plan)

    def __len__(self) -> int:
        return len(self._samplers)

    def obey(self, plan: Plan | None) -> None:
        """Switch plans.

        Every series comes due when stock would next poll it. Enrol it again with that sample's
        facts, before it is observed.
        """
        self.plan = plan
        self.edition += 1
        profiles = plan.rulebook.profiles if plan and plan.rulebook else ()
        self.has_profiles = bool(profiles)
        self.reads_metadata = any(profile.selector.metadata for profile in profiles)
        self._book = OrderBook(plan, self._seconds)
        self._governor.retune(plan.tuning if plan else Tuning())
        for sampler in self._samplers.values():
            sampler.recall(self._last_number)

    def begin(self, number: int, now: float | None = None) -> Tick:
        """Start a tick. Without a time, it is taken to run on the dot."""
        if number <= self._last_number:
            # The clock went back, so every deadline lies too far ahead.
            self.restart()
        self._last_number = number
        zone, tuning = (self.plan.zone, self.plan.tuning) if self.plan else (UTC, Tuning())
        now = number * self._seconds if now is None else now
        return make_tick(number, now, self._seconds, zone, tuning, self._governor.threshold())

    def restart(self) -> None:
        """Poll and store every series at the next tick."""
        for sampler in self._samplers.values():
            sampler.restart()
        for siblings in self._siblings.values():
            siblings.risk, siblings.stirred_at = 0.0, 0

    def enrol(self, facts: Facts, kind: Kind, default_interval: int) -> Sampler:
        """The series' sampler, with orders that fit these facts."""
        orders = self._book.orders_for(facts, kind, default_interval)
        sampler = self._samplers.get(facts.key)
        if sampler is not None and sampler.kind is kind:
            self._order(sampler, orders)
            return sampler
        self.forget(facts.key)
        siblings = self._siblings.setdefault(owner_of(facts.key.resource_id), Siblings())
        siblings.members += 1
        self._governor.series += orders.tier is not None
        sampler = self._samplers[facts.key] = Sampler(kind, orders, siblings, self._governor)
        return sampler

    def forget(self, key: SeriesKey) -> None:
        sampler = self._samplers.pop(key, None)
        if sampler is None:
            return
        self._governor.series -= sampler.orders.tier is not None
        owner = owner_of(key.resource_id)
        self._siblings[owner].members -= 1
        if not self._siblings[owner].members:
            del self._siblings[owner]

    def _order(self, sampler: Sampler, orders: Orders) -> None:
        self._governor.series += (orders.tier is not None) - (sampler.orders.tier is not None)
        sampler.obey(orders)
