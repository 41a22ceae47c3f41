import json
from dataclasses import asdict, replace

import numpy as np
import pytest

from analytics.history.series import regularise
from analytics.replay import Preview, preview, score
from analytics.replay._play import play
from ceilometer_tiered.core.plan import Relation, StorageMode, StorageRule
from ceilometer_tiered.core.times import HOUR
from tests.support.plans import assign, make_plan
from tests.support.workloads import MONDAY, idle, key, only, series, ticks, working

TIMES = ticks()
QUIET = make_plan({key(f"idle-{number}"): assign() for number in range(6)})


def test_an_idle_fleet_is_polled_at_its_floor_through_its_last_week():
    found = preview(QUIET, idle(2, TIMES))
    assert (found.series, found.days, found.missed, found.stored_points) == (2, 7, 0, 1)
    assert found.polls == found.calls == found.messages == pytest.approx(1 / 12, abs=1e-3)
    assert Preview(**json.loads(json.dumps(asdict(found), allow_nan=False))) == found


def test_only_the_own_yardstick_sees_what_a_small_series_would_miss():
    day = ticks(1 / 7)
    small = series("idle-0", day, 2 + (np.arange(len(day)) % 24 == 5))
    found = preview(QUIET, [small, working("large", day, True)])
    assert found.missed_of_anomalies == 0
    assert found.missed_of_anomalies_own > 0


def test_the_sample_is_bounded_and_does_not_depend_on_order():
    fleet = idle(6, TIMES)
    found = preview(QUIET, fleet, most_samples=5000)
    assert found.series == 2
    assert preview(QUIET, fleet[::-1], most_samples=5000) == found


def test_an_owner_too_large_for_the_bound_is_played_for_less_than_a_week():
    assert preview(QUIET, idle(1, TIMES), most_samples=288).days == 1


@pytest.mark.parametrize("kept", [TIMES % HOUR == 0, TIMES % (6 * HOUR) < HOUR, slice(1), slice(0)])
def test_sparse_history_gives_no_figures(kept):
    assert preview(QUIET, [only(idle(1, TIMES)[0], kept)]) == Preview(series=0, polls=None)


def test_a_follower_is_played_after_its_leader_and_stored_only_where_it_departs():
    times = MONDAY + 300 * np.arange(6)
    rule = StorageRule(StorageMode.FOLLOW, 1, HOUR, Relation("bytes", 2, 0))
    plan = make_plan(
        {
            key("nic", "packets"): replace(assign("busy"), storage=rule),
            key("nic", "bytes"): assign("busy"),
        }
    )
    pair = [
        series("nic", times, [20, 100, 40, 5, 60, 180], meter="packets"),
        series("nic", times, [10, 50, 20, 70, 30, 90], meter="bytes"),
    ]
    tracks = play(plan, [regularise(each, 300) for each in pair], MONDAY)
    assert tracks[0].stored.tolist() == [True, False, False, True, False, False]
    assert score(tracks, in_hindsight=True).stale == 0
