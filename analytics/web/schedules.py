"""A tier's week, as a picture and in words."""

import math
from dataclasses import dataclass
from functools import lru_cache

from markupsafe import Markup

from analytics.charts import week_heat_map
from ceilometer_tiered.core.plan import Plan
from ceilometer_tiered.core.schedule import Schedule, format_clock, format_days
from ceilometer_tiered.core.times import format_duration


@dataclass(frozen=True)
class Week:
    heat_map: Markup
    windows: tuple[str, ...]
    fast_hours: float
    floor: int
    zone: str


def week_of(plan: Plan, tier: str) -> Week:
    return _draw(tier, plan.tiers[tier], plan.tick, plan.zone.key)


@lru_cache(maxsize=256)
def _draw(name: str, schedule: Schedule, tick: int, zone: str) -> Week:
    intervals = schedule.intervals()
    heat = {each: _heat(each, tick, schedule.floor) for each in set(intervals)}
    hours = sum(map(bool, intervals)) / 60
    title = f"The week of the tier {name}: polled faster for {hours:.3g} of its 168 hours"
    windows = tuple(
        f"{format_days(window.days)} {format_clock(window.start)}\N{EN DASH}"
        f"{format_clock(window.end)}, every {format_duration(window.interval)}"
        for window in schedule.windows
    )
    picture = week_heat_map([heat[each] for each in intervals], title, has_ground=True)
    return Week(picture, windows, hours, schedule.floor, zone)


def _heat(interval: int, tick: int, floor: int) -> float:
    """From 0 at the floor to 1 at every tick. Each halving of the interval adds as much."""
    if not 0 < interval < floor:
        return 0
    return 1 if interval <= tick else math.log(floor / interval) / math.log(floor / tick)
