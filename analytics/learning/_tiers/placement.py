"""The steps that take the whole fleet: cluster, filter, schedule."""

from dataclasses import dataclass, field, replace

import numpy as np

from analytics.compute.arrays import Floats, Ints, Mask
from analytics.learning._features.bands import BAND_NAMES, band_of
from analytics.learning._features.daily_profiles import find_daily_profiles, spell_daily_profile
from analytics.learning._features.expectation import expected_activity
from analytics.learning._features.fleet import FleetFeatures, SeriesFeatures
from analytics.learning._tiers.budget import PollBudget, make_budget, warn_if_restless
from analytics.learning._tiers.clusters import UNSEEN, cluster_weeks
from analytics.learning._tiers.naming import name_tiers
from analytics.learning._tiers.schedules import fit_tiers, schedule_groups
from analytics.learning._tiers.stability import instabilities
from analytics.presets import Settings, TieringMethod
from ceilometer_tiered.core import SeriesKey, TieredError
from ceilometer_tiered.core.plan import Tuning
from ceilometer_tiered.core.schedule import Schedule, windows_over

_EVERY_TICK = "every tick"


@dataclass(frozen=True)
class Place:
    tier: str | None
    reason: str
    daily_profile: bytes = b""
    intra_hour_profile: bytes = b""


@dataclass(frozen=True)
class Placement:
    places: dict[SeriesKey, Place]
    tuning: Tuning
    schedules: dict[str, Schedule] = field(default_factory=dict)


def place_series(fleet: FleetFeatures, settings: Settings, tick: int) -> Placement:
    """Find a tier, or the reason for having none, for each series that policy would tier."""
    if settings.method is TieringMethod.BANDS and settings.most_tiers < len(BAND_NAMES):
        raise TieredError(
            f"the bands are three tiers, and the most allowed is {settings.most_tiers}",
            "Use --max-tiers 3 or more, or --method similarity",
        )
    refused = {s.facts.key: s.shortcoming for s in fleet.series if s.shortcoming}
    chosen = fleet.select(np.array([not s.shortcoming for s in fleet.series], bool))
    of_week: Ints = np.empty((0, 0), np.int64)
    seeds = np.empty(0, np.int64)
    if chosen.series and settings.method is TieringMethod.SIMILARITY:
        clusters = cluster_weeks(chosen.weeks, settings.most_tiers)
        reasons = instabilities(chosen.weeks, clusters)
        refused |= {s.facts.key: why for s, why in zip(chosen.series, reasons, strict=True) if why}
        stable = np.array([not why for why in reasons])
        chosen = chosen.select(stable)
        of_week, seeds = clusters.of_week[stable], clusters.usual()[stable]
    places = {key: Place(None, why) for key, why in refused.items()}
    if not chosen.series:
        return Placement(places, settings.tuning)
    if settings.budget >= 1:
        place = Place(_EVERY_TICK, "the budget pays for a poll at every tick")
        places |= {features.facts.key: place for features in chosen.series}
        whole_week = Schedule(settings.floor, windows_over([True] * 7, tick))
        return Placement(places, settings.tuning, {_EVERY_TICK: whole_week})

    untiered = [features for features in fleet.series if features.facts.key in refused]
    poll_budget = make_budget(chosen.series, untiered, settings.budget, settings.floor)
    expected = expected_activity(chosen.weeks).reshape(len(chosen.series), -1)
    warn_if_restless(poll_budget, expected.mean(1))
    if settings.method is TieringMethod.SIMILARITY:
        tiers = fit_tiers(
            expected, seeds, poll_budget.costs, poll_budget.spare, settings.most_tiers
        )
        names = name_tiers(fast.reshape(7, -1) for fast in tiers.fast)
        evidence = [_describe_clusters(weeks) for weeks in of_week.tolist()]
    else:
        changes = np.array([features.mean_change for features in chosen.series])
        tiers = schedule_groups(expected, band_of(changes), poll_budget.costs, poll_budget.spare)
        names = list(BAND_NAMES)
        evidence = [f"its mean step is {change:.2g} tolerances" for change in changes]

    fast = tiers.fast[tiers.of_series]
    daily_profiles = find_daily_profiles(chosen.weeks, fast.reshape(len(fast), 7, -1))
    for index, features in enumerate(chosen.series):
        reason = _describe_fit(features, evidence[index], expected[index], fast[index])
        name = names[tiers.of_series[index]]
        places[features.facts.key] = Place(
            name, reason, spell_daily_profile(daily_profiles[index]), features.intra_hour_profile
        )
    schedules = {
        names[tier]: schedule_of(tiers.fast[tier], settings, tick)
        for tier in np.unique(tiers.of_series)
    }
    return Placement(places, _tune(fast, poll_budget, settings), schedules)


def schedule_of(fast: Mask, settings: Settings, tick: int) -> Schedule:
    """A tier that earned no window is steady, so under the watch it needs fewer keep-alives."""
    keep_alive = settings.watch_keep_alive if fast.any() else settings.steady_keep_alive
    return Schedule(settings.floor, windows_over(fast.tolist(), tick), keep_alive)


def _tune(fast: Mask, poll_budget: PollBudget, settings: Settings) -> Tuning:
    """Hand what the schedules left of the budget to the samplers."""
    left = max(poll_budget.spare - float((poll_budget.costs * fast.mean(1)).sum()), 0)
    return replace(settings.tuning, allowance=round(left / poll_budget.every_tick, 5))


def _describe_clusters(of_week: list[int]) -> str:
    seen = [cluster for cluster in of_week if cluster != UNSEEN]
    if len(seen) == 1:
        return "it has one week to go by"
    spread = len(set(seen))
    return f"its {len(seen)} weeks fall in {'one cluster' if spread == 1 else f'{spread} clusters'}"


def describe_cover(expected: Floats, fast: Mask) -> str:
    if fast.any() and expected.any():
        return (
            f"the tier's windows cover {expected[fast].sum() / expected.sum():.0%} of its activity"
        )
    return "no tier's windows would pay for themselves under this budget"


def _describe_fit(features: SeriesFeatures, evidence: str, expected: Floats, fast: Mask) -> str:
    if not features.changes_a_week:
        return f"no change points; {evidence}"
    fit = describe_cover(expected, fast)
    return f"{round(features.changes_a_week, 1):g} change points a week; {evidence}; {fit}"
