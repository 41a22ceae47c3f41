"""Everything that a report says, as values."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from operator import attrgetter

from analytics.common.arrays import Floats
from analytics.common.parallel import progress
from analytics.history.grid import RegularSeries, regularise
from analytics.history.on_disk import kept_like
from analytics.history.series import span
from analytics.learning.learn import Forced
from analytics.learning.presets import Basis, Settings
from analytics.learning.response import TICKS_AN_INTERVAL
from analytics.learning.sample import first_owners
from analytics.learning.simulator import AgentOptions
from analytics.learning.track import Track
from analytics.replay.scoring import Score, at_fixed_interval, score, sum_errors, yardsticks
from analytics.replay.trial import ReplaySetup, play
from analytics.report.close_up import SeriesDetail, series_detail
from analytics.report.fleet import (
    TierWeek,
    Untiered,
    rate_of_change,
    results_of,
    tier_weeks,
    without_a_tier,
    worst,
)
from analytics.report.sample import Coverage, margin_of_error
from analytics.report.sizes import BusBytes, StoredBytes, bus_bytes, stored_bytes
from ceilometer_tiered.core import owner_of
from ceilometer_tiered.core.plan import Plan
from ceilometer_tiered.core.policy import Storage
from ceilometer_tiered.core.times import WEEK

_STOCK_INTERVAL = 300
_CLOSE_UPS = 5
_MOST_BEFORE_THE_SPLIT = 8 * WEEK
_SUMS_OVER = (10, 100)
_BUDGETS = (0.1, 0.15, 0.25, 0.35, 0.5)
_MOST_SAMPLES_FOR_CURVE = 4_000_000

Yardsticks = tuple[Floats, Floats]


@dataclass(frozen=True)
class Outcome:
    """A way of polling, by both yardsticks. `sums` has each meter's error, by the size of a sum."""

    by_fleet: Score
    by_own: Score
    sums: dict[int, dict[str, float]]

    @property
    def worst_sum(self) -> float | None:
        """Over ten instances."""
        return max(self.sums.get(_SUMS_OVER[0], {}).values(), default=None)


@dataclass(frozen=True)
class Curve:
    """At each budget: readings as a multiple of stock's, and the share of spikes seen."""

    points: dict[float, tuple[float, float]]
    owners: int
    all_owners: int


@dataclass(frozen=True)
class Findings:
    """What a report says.

    `stock` and `tiered` are scored at every step of the history, with `replayed_interval` as the
    default interval. That is longer than the real `interval` if the history has nothing finer.
    `skipping` and `aggregating` are scored on stock's samples.
    Series come and go: `active` is how many there were at a time, and each made `points_a_second`.
    """

    settings: Settings
    plan: Plan
    span: range
    split: int
    steps: list[int]
    interval: int
    replayed_interval: int
    series: int
    meters: int
    active: int
    points_a_second: float
    coverage: Coverage | None
    bus: BusBytes
    stock: Outcome
    tiered: Outcome
    readings_margin: float | None
    skipping: Outcome
    aggregating: Outcome
    size: StoredBytes
    curve: Curve | None
    tiers: list[TierWeek]
    rate_of_change: list[tuple[float, float]]
    costliest: list[SeriesDetail]
    most_missed: list[SeriesDetail]
    untiered: list[Untiered]

    @property
    def readings(self) -> float:
        """The tiers' readings, as a multiple of stock's."""
        return _multiple(self.tiered.by_fleet, self.stock.by_fleet)

    @property
    def is_stand_in(self) -> bool:
        return self.replayed_interval != self.interval


def gather(
    setup: ReplaySetup, interval: int | None = None, coverage: Coverage | None = None
) -> Findings:
    """`interval` is the default interval. It is stock's, unless the history's step is longer."""
    settings, plan = setup.settings, setup.plan
    steps = sorted({series.step for series in setup.fleet})
    interval = max(interval or _STOCK_INTERVAL, steps[0]) // steps[0] * steps[0]
    replayed = interval if interval > steps[0] else TICKS_AN_INTERVAL * interval
    options = AgentOptions(True, replayed, skip_polls=False)
    tracks = setup.run(options)
    limits, stock_tracks = _yardsticks(tracks), at_fixed_interval(tracks, options.ticks_an_interval)
    tiered, stock = _outcome(tracks, limits), _outcome(stock_tracks, limits)

    samples = _as_stock_has_them(setup, interval)
    skipped = play(plan, samples, setup.split, AgentOptions(True))
    aggregated = play(_aggregated(plan), samples, setup.split, AgentOptions(True, skip_polls=False))
    size = stored_bytes(aggregated)

    earliest = setup.split - _MOST_BEFORE_THE_SPLIT
    parts = (series.between(earliest, None).times for series in setup.history)
    first = min(int(times[0]) for times in parts if len(times))
    shown = range(first, span(setup.history)[1] + steps[0])
    results = results_of(plan, tracks)
    lifetimes = [each.samples * each.track.series.step for each in results]
    margin = margin_of_error(tracks, attrgetter("read"), coverage)
    return Findings(
        settings=settings,
        plan=plan,
        span=shown,
        split=setup.split,
        steps=steps,
        interval=interval,
        replayed_interval=replayed,
        series=len(results),
        meters=len({series.key.meter for series in setup.history}),
        active=round(sum(lifetimes) / max(lifetimes)),
        points_a_second=size.points / sum(lifetimes),
        coverage=coverage,
        bus=bus_bytes(setup.history),
        stock=stock,
        tiered=tiered,
        readings_margin=margin / stock.by_fleet.polls if margin and stock.by_fleet.polls else None,
        skipping=_outcome(skipped, limits, _SUMS_OVER),
        aggregating=_outcome(aggregated, limits, _SUMS_OVER),
        size=size,
        curve=_budget_curve(setup, tracks, limits[0], options) if plan.tiers else None,
        tiers=tier_weeks(plan, results, shown),
        rate_of_change=rate_of_change(results, shown),
        costliest=[
            series_detail(each, settings, of_misses=False)
            for each in worst(results, attrgetter("polls"), _CLOSE_UPS)
        ],
        most_missed=[
            series_detail(each, settings, of_misses=True)
            for each in worst(results, lambda result: len(result.unseen), _CLOSE_UPS)
        ],
        untiered=without_a_tier(results),
    )


def _yardsticks(tracks: Sequence[Track]) -> Yardsticks:
    return yardsticks(tracks, Basis.FLEET), yardsticks(tracks, Basis.OWN)


def _outcome(tracks: Sequence[Track], limits: Yardsticks, sizes: Sequence[int] = ()) -> Outcome:
    sums = {owners: found for owners in sizes if (found := sum_errors(tracks, owners))}
    return Outcome(score(tracks, limits[0]), score(tracks, limits[1]), sums)


def _multiple(ours: Score, stock: Score) -> float:
    return ours.polls / stock.polls if stock.polls else 1.0


def _as_stock_has_them(setup: ReplaySetup, interval: int) -> list[RegularSeries]:
    if all(series.step >= interval for series in setup.fleet):
        return setup.fleet
    pairs = zip(setup.history, setup.fleet, strict=True)
    grids = (regularise(series, max(interval, grid.step)) for series, grid in pairs)
    return kept_like(setup.history[0], grids)


def _aggregated(plan: Plan) -> Plan:
    """As if every profile asked for it. Charged and critical series still stay exact."""
    series = {key: replace(each, storage=Storage.AGGREGATED) for key, each in plan.series.items()}
    rule_set = plan.rule_set and Forced(storage=Storage.AGGREGATED).onto(plan.rule_set)
    return replace(plan, series=series, rule_set=rule_set)


def _budget_curve(
    setup: ReplaySetup, tracks: list[Track], limits: Floats, options: AgentOptions
) -> Curve:
    """The same plan under other budgets, on whole owners that fit in a quick replay."""
    played = [(t.series.facts.key, len(t.causes) - t.start) for t in tracks]
    live = [(key, size) for key, size in played if size]
    owners = set(first_owners(live, _MOST_SAMPLES_FOR_CURVE))
    rows = [row for row, (key, _) in enumerate(played) if owner_of(key.resource_id) in owners]
    sample, limits, plan = [tracks[row] for row in rows], limits[rows], setup.plan
    stock = score(at_fixed_interval(sample, options.ticks_an_interval), limits)
    chosen, points = plan.tuning.budget, {0.0: (1.0, 1 - stock.unseen)}
    budgets = sorted({chosen, *(each for each in _BUDGETS if abs(each - chosen) > 0.025)})
    for budget in progress(budgets, "trying budgets", "budgets"):
        other = replace(plan, tuning=replace(plan.tuning, budget=budget))
        found = score(play(other, [t.series for t in sample], setup.split, options), limits)
        points[budget] = _multiple(found, stock), 1 - found.unseen
    return Curve(points, len(owners), len({owner_of(key.resource_id) for key, _ in live}))
