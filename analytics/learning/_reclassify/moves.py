"""Series moved among the tiers of a plan that otherwise stands."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from analytics.compute.arrays import Floats
from analytics.learning._features.daily_profiles import spell_daily_profile
from analytics.learning._features.expectation import mean_where
from analytics.learning._reclassify.forecast import ActivityForecast
from analytics.learning._tiers.naming import name_tiers
from analytics.learning._tiers.placement import Place, describe_cover, schedule_of
from analytics.learning._tiers.schedules import bar_over, is_worth_a_tier, least_worth
from analytics.presets import Settings
from ceilometer_tiered.core import SeriesKey
from ceilometer_tiered.core.plan import Plan
from ceilometer_tiered.core.schedule import Schedule
from ceilometer_tiered.core.times import MINUTE

# A series that is busy enough to drift is polled at every tick anyway, whatever the budget.
_HIGHEST_BAR_AFTER_DRIFT = 0.1
_MOST_TRIES = 256


@dataclass(frozen=True)
class Moves:
    places: dict[SeriesKey, Place]
    opened: dict[str, Schedule]


def windows_by_slot(plan: Plan) -> dict[str, Floats]:
    """For each tier, by day and slot, the share of ticks that its windows poll."""
    return {name: _by_slot(each, plan.tick, plan.tuning.slot) for name, each in plan.tiers.items()}


@lru_cache(maxsize=64)
def _by_slot(schedule: Schedule, tick: int, slot: int) -> Floats:
    intervals = np.array(schedule.intervals())
    by_minute = (intervals > 0) / np.maximum(intervals // tick, 1)
    return np.asarray(by_minute.reshape(7, -1, slot // MINUTE).mean(2))


def move_series(
    plan: Plan,
    forecasts: Mapping[SeriesKey, ActivityForecast],
    held: Collection[str],
    settings: Settings,
) -> Moves:
    """A tier for each series, opening any that pay. `held` tiers keep members regardless."""
    if not forecasts:
        return Moves({}, {})
    # The threshold is the odds at which a poll just pays, under the plan's budget.
    bar = bar_over(plan.tuning.threshold / (1 + plan.tuning.threshold))
    after_drift = min(bar, _HIGHEST_BAR_AFTER_DRIFT)
    gains = np.array(
        [o.expected.ravel() - (after_drift if o.provisional else bar) for o in forecasts.values()]
    )
    if settings.budget >= 1:
        gains[:] = 1
    least = least_worth(gains.shape[1], bar)
    names = list(plan.tiers)
    fast = [shares.ravel() for shares in windows_by_slot(plan).values()]

    chosen, worth = np.full(len(gains), -1), np.full(len(gains), -np.inf)
    if names:
        offers = gains @ np.array(fast).T
        homes = np.array([plan.series[k].tier if k in plan.series else None for k in forecasts])
        # A series stays unless a move is clearly better, or it would swing between like tiers.
        chosen = (offers + least * (homes[:, None] == np.array(names, object))).argmax(1)
        worth = offers[np.arange(len(gains)), chosen]

    staying = {names.index(name) for name in held}
    best = np.maximum(gains, 0).sum(1)
    for _ in range(_MOST_TRIES):
        neediest = int((best - worth).argmax())
        if best[neediest] - worth[neediest] <= least:
            break
        best[neediest] = np.finfo(float).min  # Each series proposes its own schedule once.
        proposal = (gains[neediest] >= 0).astype(float)
        offer = gains @ proposal
        movers = offer - worth > least
        after = np.where(movers, len(fast), chosen)
        fits = len(staying | set(after.tolist())) <= settings.most_tiers
        if fits and is_worth_a_tier((offer - worth)[movers], least):
            chosen, worth = after, np.where(movers, offer, worth)
            fast.append(proposal)

    new = [tier for tier in np.unique(chosen).tolist() if tier >= len(names)]
    new_names = name_tiers((fast[tier].reshape(7, -1) > 0 for tier in new), taken=names)
    name_of = dict(enumerate(names)) | dict(zip(new, new_names, strict=True))
    return Moves(
        {
            key: _place(name_of[tier], fast[tier], forecast)
            for (key, forecast), tier in zip(forecasts.items(), chosen.tolist(), strict=True)
        },
        {name_of[tier]: schedule_of(fast[tier] > 0, settings, plan.tick) for tier in new},
    )


def _place(tier: str, shares: Floats, forecast: ActivityForecast) -> Place:
    fast = shares.reshape(7, -1) > 0
    cover = describe_cover(forecast.expected, fast) if forecast.expected.any() else "it is flat"
    daily_profile = spell_daily_profile(mean_where(forecast.usual, ~fast, (0,)))
    return Place(tier, f"{forecast.evidence}; {cover}", daily_profile, forecast.intra_hour_profile)
