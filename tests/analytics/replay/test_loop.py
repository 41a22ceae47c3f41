from dataclasses import replace

import numpy as np
import pytest

from analytics.history.series import regularise
from analytics.learning import Forced
from analytics.replay import budget_for, replay, score
from analytics.replay._play import DriftCounts, as_recorded
from analytics.simulator import Track
from ceilometer_tiered.core import Kind, TieredError
from ceilometer_tiered.core.policy import Storage
from ceilometer_tiered.core.times import DAY, HOUR, WEEK
from ceilometer_tiered.files import load_rule_set
from tests.support.workloads import MONDAY, idle, job, only, series, settings_with, ticks

SPLIT = MONDAY + 2 * WEEK
TIMES = ticks(4)


def replayed(history, budget=0.25, **options):
    return replay(history, SPLIT, settings_with(budget=budget), load_rule_set(), **options)


def share_polled(track, start, end):
    times = track.series.times
    return track.polled[(times >= start) & (times < end)].mean()


def test_a_drifting_series_is_at_full_sampling_for_a_week_and_then_gets_a_new_tier():
    working = (TIMES >= SPLIT) & (TIMES % DAY < 12 * HOUR)
    changed = series(
        "changed", TIMES, working * np.random.default_rng(0).uniform(0, 900, len(TIMES))
    )
    history = [changed, job("backup", TIMES), *idle(20, TIMES)]

    played = replayed(history, 0.06, forced=Forced(storage=Storage.AGGREGATED))

    track = played.tracks[0]
    assert (played.plan.series[changed.key].tier, played.drift_counts) == (
        "quiet",
        DriftCounts(1, 1),
    )
    assert share_polled(track, SPLIT + 2 * DAY, SPLIT + WEEK) == 1
    last_day = SPLIT + 13 * DAY
    assert share_polled(track, last_day, last_day + 12 * HOUR) == 1
    assert share_polled(track, last_day + 14 * HOUR, last_day + DAY) < 0.7


@pytest.mark.parametrize(("relearn", "polls"), [(True, 1 / 12), (False, 1)])
def test_a_newcomer_gets_a_tier_after_a_week_if_the_service_runs(relearn, polls):
    [late] = idle(1, TIMES, "late")
    history = [only(late, TIMES >= SPLIT + DAY), job("backup", TIMES), *idle(20, TIMES)]

    track = replayed(history, relearn=relearn).tracks[0]

    assert share_polled(track, SPLIT + DAY, SPLIT + WEEK) == 1
    assert share_polled(track, SPLIT + 10 * DAY, SPLIT + 14 * DAY) == pytest.approx(polls)


@pytest.mark.parametrize(
    ("kind", "restored"),
    [
        (Kind.GAUGE, [0, 1, 1, 1, 16]),
        (Kind.CUMULATIVE, [0, 1, 6, 11, 16]),
        (Kind.DELTA, [0, 1, 29 / 3, 29 / 3, 29 / 3]),
    ],
)
def test_relearning_sees_only_what_was_polled_and_as_it_was_restored(kind, restored):
    regular = regularise(series("vm", TIMES[:8], np.arange(8.0) ** 2, kind), 300)
    polled, stored = (np.isin(np.arange(8), cells) for cells in ([2, 3, 4, 6, 7], [4, 7]))
    track = Track.of(regular, 2, polled, stored)

    recorded = as_recorded(track, int(TIMES[7]))

    assert recorded.times.tolist() == TIMES[:5].tolist()
    assert recorded.values.tolist() == pytest.approx(restored)
    assert TIMES[5] not in as_recorded(track, int(TIMES[8])).times


def spiky_fleet(times):
    random = np.random.default_rng(0)
    return [
        series(f"vm-{number}", times, 100.0 * (random.random(len(times)) < chance))
        for number, chance in enumerate(np.geomspace(0.001, 0.1, 8))
    ]


def test_a_miss_rate_gives_the_least_budget_that_meets_it():
    history, settings = spiky_fleet(ticks(2)), settings_with()

    def missed(budget):
        played = replay(history, MONDAY + WEEK, replace(settings, budget=budget), load_rule_set())
        return score(played.tracks).missed

    budget = budget_for(0.01, history, settings, load_rule_set())

    assert missed(budget) <= 0.0105
    assert missed(budget - 0.1) > 0.01


def test_a_miss_rate_needs_history_to_try_it_on():
    with pytest.raises(TieredError, match="needs nine days of history, and has 7 d"):
        budget_for(0.01, spiky_fleet(ticks(1)), settings_with(), load_rule_set())


@pytest.mark.parametrize("budget", [0.05, 0.15, 0.4])
def test_the_budget_holds_when_a_fleet_changes_far_more_than_it_can_poll(budget):
    random, times = np.random.default_rng(1), ticks(3)
    history = [series(f"vm-{n}", times, random.uniform(0, 100, len(times))) for n in range(12)]

    played = replay(history, SPLIT, settings_with(budget=budget), load_rule_set())

    assert budget - 0.03 < score(played.tracks).polls <= budget + 0.02
