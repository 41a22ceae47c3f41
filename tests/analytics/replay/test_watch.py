from dataclasses import replace

import numpy as np
import pytest

from analytics.demo._fleet import generate_fleet
from analytics.history.series import between
from analytics.learning import learn
from analytics.presets import Basis, ToleranceRule, Tolerances, load_preset
from analytics.replay import replay, replay_without_plan, score, sum_errors
from analytics.replay._play import as_recorded
from analytics.simulator import AgentOptions
from ceilometer_tiered.core import Kind
from ceilometer_tiered.core.times import DAY, HOUR, WEEK
from ceilometer_tiered.files import load_rule_set
from tests.support.workloads import MONDAY, series, settings_with, ticks

SPLIT = MONDAY + 2 * WEEK
TIMES = ticks(3)
WATCH = AgentOptions(watch=True)


def restless_fleet(seed, owners=10):
    """Levels of all sizes that wander and spike, with gaps and, for counters, resets."""
    random = np.random.default_rng(seed)
    for number in range(owners):
        for kind in (Kind.GAUGE, Kind.CUMULATIVE):
            spikes = 20 * (random.random(len(TIMES)) < 0.02)
            levels = np.abs(random.normal(0, 0.1, len(TIMES)).cumsum() + spikes) * 2**number
            values = levels if kind is Kind.GAUGE else (300 * levels).cumsum() % (2**number * 1e6)
            kept = random.random(len(TIMES)) > 0.002
            one = series(f"vm-{number}", TIMES[kept], values[kept], kind)
            yield replace(one, facts=replace(one.facts, key=one.key._replace(meter=str(kind))))


def watched(history, **changes):
    settings = settings_with(**changes)
    return replay(list(history), SPLIT, settings, load_rule_set(), relearn=False, options=WATCH)


@pytest.mark.parametrize("seed", range(3))
def test_a_reader_is_never_wrong_by_either_yardstick(seed):
    tracks = watched(restless_fleet(seed)).tracks
    for yardstick in (Basis.FLEET, Basis.OWN):
        figures = score(tracks, yardstick)
        assert (figures.wrong, figures.unseen) == (0, 0)
        assert figures.anomalies > 100
        assert figures.stored < figures.delivered < 0.2


def test_without_the_own_level_only_small_series_go_wrong():
    tracks = watched(restless_fleet(0), own_level=False).tracks
    assert score(tracks, Basis.FLEET).wrong == 0
    assert score(tracks, Basis.OWN).unseen > 0.1


def test_tightening_a_meter_tightens_its_sums_alone():
    usual = ToleranceRule(Basis.FLEET, 0.1)
    tight = Tolerances(usual, (("gauge", ToleranceRule(Basis.FLEET, 0.01)),))
    before = sum_errors(watched(restless_fleet(1)).tracks, 10)
    after = sum_errors(watched(restless_fleet(1), tolerances=tight).tracks, 10)

    assert after["gauge"] < before["gauge"] / 3
    assert after["cumulative"] == before["cumulative"] > 0


def test_with_no_plan_it_saves_from_the_first_day():
    tracks = replay_without_plan(generate_fleet(3, share=0.2), SPLIT, load_rule_set(), WATCH)
    first_day = [track.stored[track.start :][: DAY // 300].mean() for track in tracks]
    assert np.mean(first_day) < 0.6
    assert score(tracks).stored < 0.35
    assert score(tracks).wrong < 0.001


def test_relearning_knows_each_look_to_within_the_tolerance():
    played = watched(restless_fleet(2, owners=1))
    [track] = [each for each in played.tracks if each.series.kind is Kind.GAUGE]
    recorded = as_recorded(track, SPLIT + 3 * DAY).between(SPLIT, None)
    truth = track.series.values[recorded.times // 300 - track.series.first]

    assert len(recorded.times) > 0.97 * 3 * DAY / 300
    assert 0 < np.abs(recorded.values - truth).max() <= played.plan.series[recorded.key].tolerance


def test_only_tiers_without_windows_get_the_long_keep_alive():
    history = between(generate_fleet(3, share=0.2), None, SPLIT)
    plan = learn(history, load_preset("aggressive"), load_rule_set())
    found = {(bool(tier.windows), tier.keep_alive) for tier in plan.tiers.values()}
    assert found == {(True, 6 * HOUR), (False, DAY)}
