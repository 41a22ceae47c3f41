"""What the budget leaves once the polls that nothing can save are paid for."""

import logging
import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from analytics.compute.arrays import Floats
from analytics.learning._features.eligibility import ENDED
from analytics.learning._features.fleet import SeriesFeatures
from analytics.presets import Settings
from ceilometer_tiered.core import TieredError
from ceilometer_tiered.core.plan import Plan, StorageMode, StorageRule
from ceilometer_tiered.core.policy import Sampling
from ceilometer_tiered.core.times import WEEK, format_duration

LOG = logging.getLogger(__name__)

# A poll by the floor finds far less than one that follows a change, so this share comes first.
_FOR_CHANGES = 1 / 6


class ImpossibleBudget(TieredError):
    """A budget that is less than the floor alone takes."""


@dataclass(frozen=True, eq=False)
class PollBudget:
    """The budget in polls a second. A series' cost is what every tick adds to its floor."""

    spare: float
    costs: Floats
    every_tick: float


def with_affordable_floor(settings: Settings, tick: int) -> Settings:
    """Lengthen the floor, and the keep-alive with it, where the budget is too tight for it."""
    floor = settings.floor
    while floor < settings.longest_floor and tick / floor > settings.budget - _FOR_CHANGES + 1e-9:
        floor = min(3 * floor, settings.longest_floor)
    if floor == settings.floor:
        return settings
    return replace(settings, floor=floor, keep_alive=max(settings.keep_alive, floor))


def make_budget(
    tiered: Sequence[SeriesFeatures], untiered: Sequence[SeriesFeatures], budget: float, floor: int
) -> PollBudget:
    """The budget in polls. `untiered` stay at full sampling, though policy would tier them."""
    steps = np.array([each.step for each in tiered])
    waits = np.minimum([each.keep_alive for each in tiered], floor)
    floors = 1 / (steps * np.maximum(waits // steps, 1))
    every_tick = float((1 / steps).sum())
    floor_share = float(floors.sum()) / every_tick
    if budget < floor_share - 1e-9:
        wait, least = int(waits.min()), _round_up(floor_share)
        limit = "floor" if wait == floor else "keep-alive"
        raise ImpossibleBudget(
            f"a budget of {budget:g} is impossible: a {limit} of {format_duration(wait)} alone "
            f"takes {least:g}",
            f"Use --budget {least:g} or more, or a preset with a longer {limit}",
        )
    full = sum(1 / each.step for each in untiered if not each.ended)
    spare = budget * (every_tick + full) - full - float(floors.sum())
    if spare < -1e-9 * every_tick:
        # Starving the tiered series would not meet the budget, and would only miss more.
        LOG.warning(
            "the budget of %g cannot be met: the floor and the series at full sampling take %g. "
            "It is applied to the tiered series alone",
            budget,
            _round_up((full + floors.sum()) / (every_tick + full)),
        )
        spare = (budget - floor_share) * every_tick
    return PollBudget(max(spare, 0), 1 / steps - floors, every_tick)


def warn_if_restless(poll_budget: PollBudget, activity: Floats) -> None:
    if poll_budget.costs @ activity > poll_budget.spare:
        LOG.warning(
            "the series change at more ticks than the budget can poll, so much will be missed. "
            "Replay shows how much; raise the budget or the tolerance"
        )


def longest_silence(rule: StorageRule) -> int:
    """The longest wait between polls that a rule allows: its keep-alive, if it withholds any."""
    return rule.keep_alive if rule.keep in (StorageMode.ON_CHANGE, StorageMode.FOLLOW) else WEEK


def rebalance(old: Plan, new: Plan, budget: float, quiet: bool) -> Plan:
    """The new plan, with the allowance that its schedules leave of the budget.

    A plan does not say how often each meter is polled, so all count as polled at its tick.
    """
    tiered, full, scheduled, floors = bill = _bill(new)
    budget_weight = _budget_weight(new)
    if new.learned:
        new = replace(new, learned=replace(new.learned, budget=budget))
    if not tiered or (
        (bill, budget_weight) == (_bill(old), _budget_weight(old)) and new.learned == old.learned
    ):
        return new
    left = budget * (tiered + full) - full - scheduled
    if left < -1e-9 * tiered:
        LOG.log(
            logging.DEBUG if quiet else logging.WARNING,
            "the budget of %g cannot be met: the schedules and the series at full sampling take "
            "%g. Raise the budget, or learn a new plan",
            budget,
            _round_up((full + scheduled) / (tiered + full)),
        )
        if full + floors > budget * (tiered + full):
            # As in learning: to starve the tiered series would only miss more.
            left = budget * tiered - scheduled
    allowance = min(max(left, 0) / budget_weight, 1) if budget_weight else 0
    return replace(new, tuning=replace(new.tuning, allowance=round(allowance, 5)))


def _budget_weight(plan: Plan) -> float:
    return sum(
        plan.tuning.budget_weight(each.daily_profile) for each in plan.series.values() if each.tier
    )


def _bill(plan: Plan) -> tuple[int, int, float, float]:
    """Tierable series with a tier and without; then polls a tick, scheduled and at the floor."""
    tierable = [each for each in plan.series.values() if each.sampling is Sampling.TIERED]
    full = sum(each.tier is None and not each.reason.startswith(ENDED) for each in tierable)
    members = Counter((each.tier, longest_silence(each.storage)) for each in tierable if each.tier)
    scheduled = floors = 0.0
    for (tier, silence), count in sorted(members.items()):
        schedule = replace(plan.tiers[tier], floor=min(plan.tiers[tier].floor, silence))
        scheduled += count * schedule.share(plan.tick)
        floors += count / max(schedule.floor // plan.tick, 1)
    return members.total(), full, scheduled, floors


def _round_up(share: float) -> float:
    return math.ceil(share * 1000 - 1e-6) / 1000
