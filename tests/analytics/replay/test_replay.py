from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from analytics.history.grid import regularise
from analytics.learning.learn import Forced
from analytics.learning.simulator import AgentOptions
from analytics.replay.log import write_log
from analytics.replay.scoring import at_fixed_interval, score
from analytics.replay.trial import ReplaySetup, play
from analytics.report.demo import generate_fleet
from ceilometer_tiered.core import Kind, TieredError
from ceilometer_tiered.core.policy import Sampling, Storage
from ceilometer_tiered.core.times import DAY, HOUR, WEEK
from ceilometer_tiered.files import load_rule_set
from tests.support.workloads import (
    MONDAY,
    idle,
    job,
    only,
    plan_for,
    series,
    settings_with,
    ticks,
    working,
)

SPLIT = MONDAY + 2 * WEEK
TIMES = ticks(3)
ON_CHANGE = Forced(storage=Storage.AGGREGATED)
FLEET = generate_fleet(3, share=0.1)
SKIPPING, WATCH = AgentOptions(), AgentOptions(True, 1500, skip_polls=False)


def setup_of(history, forced=Forced(), split=SPLIT, **changes):  # noqa: B008
    return ReplaySetup(history, split, settings_with(**changes), forced.onto(load_rule_set()))


def replayed(*arguments, options=SKIPPING, **changes):
    return setup_of(*arguments, **changes).run(options)


def decisions(tracks):
    return [track.causes.tolist() for track in tracks]


@pytest.fixture(scope="module")
def setup():
    return setup_of(FLEET, ON_CHANGE)


def test_a_regular_job_is_caught_whole_with_few_polls():
    figures = score(replayed([job("backup", TIMES), *idle(3, TIMES)], ON_CHANGE))
    assert (figures.anomalies, figures.missed, figures.stale) == (7 * 24, 0, 0)
    assert figures.polls < 0.26
    assert figures.longest_wait == HOUR - 300


@pytest.mark.parametrize("options", [SKIPPING, WATCH])
def test_values_that_were_not_read_change_no_decision(setup, options):
    random, tracks = np.random.default_rng(0), setup.run(options, relearn=False)
    altered = []
    for track in tracks:
        wild = random.uniform(0, 1e12, len(track.causes))
        altered.append(
            replace(track.series, values=np.where(track.read, track.series.values, wild))
        )
    assert decisions(play(setup.plan, altered, SPLIT, options)) == decisions(tracks)


def test_nothing_after_the_split_reaches_the_plan(setup):
    altered = [replace(s, values=np.where(s.times < SPLIT, s.values, 1e15)) for s in FLEET]
    assert setup_of(altered, ON_CHANGE).plan == setup.plan


def test_the_tiers_keep_every_poll_of_stocks_and_see_what_it_misses():
    tracks = replayed(FLEET, options=WATCH)
    stock = at_fixed_interval(tracks, WATCH.ticks_an_interval)
    assert all(ours.read[theirs.read].all() for ours, theirs in zip(tracks, stock, strict=True))
    assert score(tracks).unseen < score(stock).unseen / 2
    assert score(tracks).delivered == score(tracks).polls < 0.42


@pytest.mark.parametrize("kind", Kind)
def test_aggregated_storage_is_never_off_by_more_than_the_tolerance(kind):
    levels = np.abs(np.cumsum(np.random.default_rng(0).normal(0, 1, len(TIMES))))
    values = {Kind.GAUGE: levels, Kind.DELTA: 300 * levels, Kind.CUMULATIVE: 300 * levels.cumsum()}
    everything = Forced(Sampling.CONSERVATIVE, Storage.AGGREGATED)
    figures = score(replayed([series("vm", TIMES, values[kind], kind)], everything))
    assert (figures.polls, figures.wrong) == (1, 0)
    assert (figures.stored == 1) if kind is Kind.DELTA else (figures.stored < 1)


def test_a_plan_learned_at_stocks_interval_is_useful_and_in_budget_at_a_shorter_tick():
    fine = generate_fleet(2, share=0.1, step=60)
    coarse = [
        only(each, (each.times % 300 == 0) & (each.times < MONDAY + 11 * DAY)) for each in fine
    ]
    options = AgentOptions(True, 300, skip_polls=False)
    grids = [regularise(each, 60) for each in fine]
    tracks = play(plan_for(coarse), grids, MONDAY + 11 * DAY, options)
    stock = score(at_fixed_interval(tracks, options.ticks_an_interval))
    assert score(tracks).unseen < stock.unseen / 2
    assert score(tracks).polls < 0.42


def test_a_newcomer_is_learned_once_it_has_a_week_of_history():
    late = only(working("late", TIMES, False), TIMES >= SPLIT - 5 * DAY)
    polls = {
        relearn: setup_of([late, *idle(1, TIMES)]).run(SKIPPING, relearn)[0].read[-288:].sum()
        for relearn in (False, True)
    }
    assert polls[True] < 72 < 288 == polls[False]


@pytest.mark.parametrize("budget", [0.2, 0.25, 0.5])
def test_replay_spends_no_more_than_two_points_over_the_budget(budget):
    fleet = generate_fleet(3, share=0.25)
    assert score(replayed(fleet, budget=budget)).polls <= budget + 0.02


@pytest.mark.parametrize(
    "options", [{"budget": 1}, {"forced": Forced(Sampling.CONSERVATIVE)}], ids=str
)
def test_a_whole_budget_or_conservative_sampling_polls_everything(options):
    figures = score(replayed(FLEET, **options))
    assert figures.anomalies > 0
    assert (figures.polls, figures.stored, figures.missed, figures.longest_wait) == (1, 1, 0, 0)


def test_each_meter_is_played_at_its_own_step():
    history = [*idle(1, ticks(3, step=60), "fast"), *idle(1, ticks(3, step=600), "slow")]
    for track in replayed(history):
        assert set(np.diff(track.series.times[track.read])[1:]) == {HOUR}


def test_a_series_that_starts_late_is_polled_in_full_and_one_that_ended_never():
    late = only(working("late", TIMES, False), TIMES >= SPLIT + DAY)
    ended = only(working("ended", TIMES, False), TIMES < SPLIT - HOUR)
    tracks = replayed([ended, late, *idle(1, TIMES)])
    assert [track.read.sum() for track in tracks[:2]] == [0, 6 * 288]


def test_a_series_is_polled_as_soon_as_it_is_back_from_a_gap():
    away = (TIMES > SPLIT + DAY) & (TIMES < SPLIT + DAY + 10_000)
    (track,) = replayed([only(working("vm", TIMES, False), ~away)])
    assert not track.read[away].any()
    assert track.read[np.flatnonzero(away)[-1] + 1]


@pytest.mark.parametrize("split", [MONDAY, MONDAY + 3 * WEEK])
def test_a_split_outside_the_history_is_refused(split):
    with pytest.raises(TieredError, match="between 2024-01-01T00:00:00Z and 2024-01-21T23:55:00Z"):
        replayed(idle(1, TIMES), split=split)


def test_the_log_has_a_row_for_each_poll(setup, tmp_path, monkeypatch):
    monkeypatch.setattr("analytics.replay.log._SERIES_A_ROW_GROUP", 7)
    tracks = setup.run(SKIPPING)
    write_log(tracks, tmp_path / "log.parquet")
    rows = pq.read_table(tmp_path / "log.parquet")
    assert list(zip(rows.schema.names, rows.schema.types, strict=True)) == [
        ("timestamp", pa.timestamp("ms", "UTC")),
        ("resource_id", pa.string()),
        ("meter", pa.string()),
        ("stored", pa.bool_()),
        ("polled", pa.bool_()),
        ("delivered", pa.bool_()),
    ]
    assert [(time.timestamp(), *rest) for time, *rest in map(dict.values, rows.to_pylist())] == [
        (track.series.times[cell], *track.series.facts.key, stored[cell], True, stored[cell])
        for track in tracks
        for stored in [track.stored()]
        for cell in np.flatnonzero(track.read)
    ]
