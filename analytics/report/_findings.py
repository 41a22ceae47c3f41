"""Everything that a report says, as values."""

from dataclasses import dataclass
from operator import attrgetter

from analytics.history.series import span
from analytics.presets import Settings
from analytics.replay import Replay, ReplaySetup
from analytics.report._close_up import SeriesDetail, series_detail
from analytics.report._fleet import TierWeek, rate_of_change, tier_weeks
from analytics.report._outcome import (
    Curve,
    Outcome,
    as_cheap_as,
    budget_curve,
    fixed_polling,
    outcome_of,
)
from analytics.report._sample import Coverage, margin_of_error
from analytics.report._series import Untiered, accounts_of, at_full_sampling, worst
from analytics.report._stored_bytes import StoredBytes, stored_bytes
from analytics.report._watched import WatchedOutcome, why_much_is_polled, with_the_watch
from ceilometer_tiered.core.times import WEEK

_CLOSE_UPS = 5
_MOST_BEFORE_THE_SPLIT = 8 * WEEK


@dataclass(frozen=True)
class Findings:
    """What a report says.

    All but `watched` is of polling without the watch.
    `fixed` is polling once in `fixed_ticks` ticks.
    Series come and go: `active` is how many there were at a time, and each made `points_a_second`.
    """

    settings: Settings
    span: range
    split: int
    steps: list[int]
    series: int
    meters: int
    active: int
    points_a_second: float
    coverage: Coverage | None
    watched: WatchedOutcome
    tiered: Outcome
    size: StoredBytes
    polls_margin: float | None
    polls_advice: str
    fixed: Outcome
    fixed_ticks: int
    curve: Curve | None
    tiers: list[TierWeek]
    rate_of_change: list[tuple[float, float]]
    costliest: list[SeriesDetail]
    most_missed: list[SeriesDetail]
    untiered: list[Untiered]


def gather(trial: ReplaySetup, played: Replay, coverage: Coverage | None = None) -> Findings:
    """A report's findings. `played` is what the trial gave."""
    settings, accounts = trial.settings, accounts_of(played)
    tiered = outcome_of(played.tracks)
    steps = sorted({track.series.step for track in played.tracks})
    last = span(trial.history)[1]
    earliest = trial.split - _MOST_BEFORE_THE_SPLIT
    parts = (series.between(earliest, None).times for series in trial.history)
    shown = range(min(int(times[0]) for times in parts if len(times)), last + steps[0])
    tiers = tier_weeks(played.plan, accounts, shown)
    lifetimes = [account.samples * account.track.series.step for account in accounts]
    untiered = at_full_sampling(accounts)
    return Findings(
        settings=settings,
        span=shown,
        split=trial.split,
        steps=steps,
        series=len(accounts),
        meters=len({series.key.meter for series in trial.history}),
        active=round(sum(lifetimes) / max(lifetimes)),
        points_a_second=tiered.by_fleet.samples / sum(lifetimes),
        coverage=coverage,
        watched=with_the_watch(trial, played, coverage),
        tiered=tiered,
        size=stored_bytes(played.tracks),
        polls_margin=margin_of_error(played.tracks, attrgetter("polled"), coverage),
        polls_advice=why_much_is_polled(tiered, untiered, settings.budget),
        fixed=fixed_polling(played.tracks, as_cheap_as(tiered)),
        fixed_ticks=as_cheap_as(tiered),
        curve=budget_curve(trial, tiered) if tiers else None,
        tiers=tiers,
        rate_of_change=rate_of_change(accounts, shown),
        costliest=[
            series_detail(account, settings, of_misses=False)
            for account in worst(accounts, lambda each: each.polls, _CLOSE_UPS)
        ],
        most_missed=[
            series_detail(account, settings, of_misses=True)
            for account in worst(accounts, lambda each: len(each.missed), _CLOSE_UPS)
        ],
        untiered=untiered,
    )
