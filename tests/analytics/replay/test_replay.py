from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from analytics.demo._fleet import generate_fleet
from analytics.learning import Forced
from analytics.replay import _log, replay, score, write_log
from analytics.replay._play import play
from analytics.simulator import _simulator
from ceilometer_tiered.core import TieredError
from ceilometer_tiered.core.policy import Sampling, Storage
from ceilometer_tiered.core.times import DAY, HOUR, WEEK
from ceilometer_tiered.files import load_rule_set
from tests.support.workloads import MONDAY, idle, job, only, settings_with, ticks, working

SPLIT = MONDAY + 2 * WEEK
TIMES = ticks(3)
ON_CHANGE = Forced(storage=Storage.AGGREGATED)
FLEET = generate_fleet(3, share=0.1)


def replayed(history, forced=None, split=SPLIT, **changes):
    return replay(history, split, settings_with(**changes), load_rule_set(), forced)


def decisions(tracks):
    return [(track.polled.tolist(), track.stored.tolist()) for track in tracks]


@pytest.fixture(scope="module")
def played():
    return replay(FLEET, SPLIT, settings_with(), load_rule_set(), ON_CHANGE, relearn=False)


def test_a_regular_job_is_caught_whole_with_few_polls():
    figures = score(replayed([job("backup", TIMES), *idle(3, TIMES)], ON_CHANGE).tracks)
    assert (figures.anomalies, figures.missed, figures.stale) == (7 * 24, 0, 0)
    assert figures.polls < 0.25
    assert figures.longest_wait == HOUR - 300


def test_values_that_were_not_polled_change_no_decision(played):
    random = np.random.default_rng(0)
    altered = []
    for track in played.tracks:
        wild = random.uniform(0, 1e12, len(track.polled))
        values = np.where(track.polled, track.series.values, wild)
        altered.append(replace(track.series, values=values))
    assert decisions(play(played.plan, altered, SPLIT)) == decisions(played.tracks)


def test_nothing_after_the_split_reaches_the_plan(played):
    altered = [replace(s, values=np.where(s.times < SPLIT, s.values, 1e15)) for s in FLEET]
    assert replayed(altered, ON_CHANGE).plan == played.plan


def test_the_size_of_a_block_changes_no_decision(played, monkeypatch):
    monkeypatch.setattr(_simulator, "_CELLS_A_BLOCK", 5000)
    again = play(played.plan, [track.series for track in played.tracks], SPLIT)
    assert decisions(again) == decisions(played.tracks)


@pytest.mark.parametrize("budget", [0.2, 0.25, 0.5])
def test_replay_spends_no_more_than_two_points_over_the_budget(budget):
    fleet = generate_fleet(3, share=0.25)
    assert score(replayed(fleet, budget=budget).tracks).polls <= budget + 0.02


@pytest.mark.parametrize(
    "options", [{"budget": 1}, {"forced": Forced(Sampling.CONSERVATIVE)}], ids=str
)
def test_a_whole_budget_or_conservative_sampling_polls_everything(options):
    figures = score(replayed(FLEET, **options).tracks)
    assert figures.anomalies > 0
    assert (figures.polls, figures.stored, figures.missed, figures.longest_wait) == (1, 1, 0, 0)


def test_each_meter_is_played_at_its_own_step():
    history = [*idle(1, ticks(3, step=60), "fast"), *idle(1, ticks(3, step=600), "slow")]
    for track in replayed(history).tracks:
        assert set(np.diff(track.series.times[track.polled])[1:]) == {HOUR}


def test_a_series_that_starts_late_is_polled_in_full_and_one_that_ended_never():
    late = only(working("late", TIMES, False), TIMES >= SPLIT + DAY)
    ended = only(working("ended", TIMES, False), TIMES < SPLIT - HOUR)
    tracks = replayed([ended, late, *idle(1, TIMES)]).tracks
    assert [track.polled.sum() for track in tracks[:2]] == [0, 6 * 288]


def test_a_series_is_polled_as_soon_as_it_is_back_from_a_gap():
    away = (TIMES > SPLIT + DAY) & (TIMES < SPLIT + DAY + 10_000)
    (track,) = replayed([only(working("vm", TIMES, False), ~away)]).tracks
    assert not track.polled[away].any()
    assert track.polled[np.flatnonzero(away)[-1] + 1]


@pytest.mark.parametrize("split", [MONDAY, MONDAY + 3 * WEEK])
def test_a_split_outside_the_history_is_refused(split):
    with pytest.raises(TieredError, match="between 2024-01-01T00:00:00Z and 2024-01-21T23:55:00Z"):
        replayed(idle(1, TIMES), split=split)


def test_the_log_has_a_row_for_each_poll(played, tmp_path, monkeypatch):
    monkeypatch.setattr(_log, "_SERIES_A_ROW_GROUP", 7)
    write_log(played.tracks, tmp_path / "log.parquet")
    log = pq.read_table(tmp_path / "log.parquet")
    assert list(zip(log.schema.names, log.schema.types, strict=True)) == [
        ("timestamp", pa.timestamp("ms", "UTC")),
        ("resource_id", pa.string()),
        ("meter", pa.string()),
        ("stored", pa.bool_()),
        ("polled", pa.bool_()),
        ("delivered", pa.bool_()),
    ]
    assert [(time.timestamp(), *rest) for time, *rest in map(dict.values, log.to_pylist())] == [
        (track.series.times[cell], *track.series.facts.key, stored[cell], True, delivered[cell])
        for track in played.tracks
        for stored, delivered in [(track.stored, track.delivered)]
        for cell in np.flatnonzero(track.polled)
    ]
