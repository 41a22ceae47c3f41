"""A plan's assignment for one series, worked out in ticks for its sampler."""

import hashlib
from array import array
from collections.abc import Sequence
from dataclasses import dataclass

from ceilometer_tiered._core.plan import Assignment, Keep, Plan
from ceilometer_tiered._core.policy import Sampling, Storage
from ceilometer_tiered._core.profile import CHARGED
from ceilometer_tiered._core.schedule import DAY_MINUTES, WEEK_MINUTES
from ceilometer_tiered._core.series import Facts, Kind, owner_of

_NO_WINDOWS = bytes(WEEK_MINUTES)
_NO_HABIT = "a" * DAY_MINUTES


@dataclass(frozen=True, slots=True)
class Orders:
    """All intervals are in ticks. Without a tier, the floor is the default interval."""

    default: int
    floor: int
    tier: str | None = None
    phase: int = 0
    windows: Sequence[int] = _NO_WINDOWS
    habit: str = _NO_HABIT
    tolerance: float = 0.0
    deadband: float | None = None
    keep_alive: int = 0


def hashed_phase(owner: str, floor: int, default: int) -> int:
    """Where in the floor an owner is polled.

    The hash spreads load, gives siblings one phase, and survives restarts and migrations. The
    phase falls on the ticks of full sampling, so that sparse points lie on the stock grid.
    """
    digest = hashlib.sha256(owner.encode(errors="replace")).digest()
    return (int.from_bytes(digest[:8]) * (floor // default) >> 64) * default


class OrderBook:
    """Issues orders from one plan. With no plan, everything is polled and stored as stock does."""

    def __init__(self, plan: Plan | None, tick_seconds: int) -> None:
        self._plan = plan
        self._tick = tick_seconds
        self._windows: dict[str, Sequence[int]] = {}

    def orders_for(self, facts: Facts, kind: Kind, default_interval: int) -> Orders:
        default = self._ticks(default_interval)
        plan = self._plan
        assignment = plan.series.get(facts.key) if plan else None
        # A tolerance learned for another type of series is in other units.
        if plan is None or assignment is None or assignment.kind is not kind:
            return Orders(default, floor=default)
        may_tier, may_hold = _permissions(plan, facts, assignment)
        rule = assignment.storage
        deadband = rule.deadband if may_hold and rule.keep is Keep.ON_CHANGE else None
        keep_alive = self._ticks(rule.keep_alive)
        if assignment.tier is None or not may_tier:
            return Orders(default, floor=default, deadband=deadband, keep_alive=keep_alive)
        longest = self._ticks(plan.tiers[assignment.tier].floor)
        if deadband is not None:
            longest = min(longest, keep_alive)
        floor = max(default, longest - longest % default)
        return Orders(
            default=default,
            floor=floor,
            tier=assignment.tier,
            phase=hashed_phase(owner_of(facts.key.resource_id), floor, default),
            windows=self._windows_of(plan, assignment.tier),
            habit=assignment.habit or _NO_HABIT,
            tolerance=assignment.tolerance,
            deadband=deadband,
            keep_alive=keep_alive,
        )

    def _ticks(self, seconds: int) -> int:
        return max(1, seconds // self._tick)

    def _windows_of(self, plan: Plan, tier: str) -> Sequence[int]:
        if tier not in self._windows:
            intervals = plan.tiers[tier].intervals()
            self._windows[tier] = array("I", (each and self._ticks(each) for each in intervals))
        return self._windows[tier]


def _permissions(plan: Plan, facts: Facts, assignment: Assignment) -> tuple[bool, bool]:
    """Whether the series may be tiered, and whether its samples may be held back.

    An agent sees projects and metadata that history may have lacked. A profile that matches only
    here can add protection, and never takes any away.
    """
    if plan.rulebook is None:
        return True, True
    verdict = plan.rulebook.judge(facts)
    if set(verdict.profiles) <= set(assignment.profiles):
        return True, True
    return (
        verdict.policy.sampling is Sampling.TIERED,
        verdict.policy.storage is Storage.AGGREGATED and CHARGED not in verdict.flags,
    )
