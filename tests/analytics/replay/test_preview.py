import json
from dataclasses import asdict

import pytest

from analytics.replay.previews import Preview, preview
from ceilometer_tiered.core.times import HOUR
from tests.support.plans import assign, make_plan
from tests.support.workloads import idle, job, key, only, ticks

TIMES = ticks()
QUIET = make_plan({key(f"idle-{number}"): assign() for number in range(6)})


def test_an_idle_fleet_costs_what_stock_does_or_with_skipping_its_floor():
    found = preview(QUIET, idle(2, TIMES))
    assert (found.series, found.days, found.readings, found.stored) == (2, 7, 1, 1)
    assert (found.skip_polls, found.skip_wrong) == (pytest.approx(1 / 12, abs=1e-3), 0)
    assert Preview(**json.loads(json.dumps(asdict(found), allow_nan=False))) == found


def test_it_shows_what_windows_see_and_what_aggregated_storage_keeps():
    plan = make_plan({key("backup"): assign("nightly", aggregated=True)})
    found = preview(plan, [job("backup", TIMES)])
    assert found.unseen == 0 < 0.3 < found.unseen_by_stock
    assert 1.3 < found.readings < 2
    assert (found.stored, found.stored_wrong) == (pytest.approx(1 / 12, abs=1e-3), 0)


def test_the_sample_is_bounded_and_does_not_depend_on_order():
    fleet = idle(6, TIMES)
    found = preview(QUIET, fleet, most_samples=5000)
    assert found.series == 2
    assert preview(QUIET, fleet[::-1], most_samples=5000) == found


def test_an_owner_too_large_for_the_bound_is_played_for_less_than_a_week():
    assert preview(QUIET, idle(1, TIMES), most_samples=288).days == 1


@pytest.mark.parametrize("kept", [TIMES % HOUR == 0, TIMES % (6 * HOUR) < HOUR, slice(1), slice(0)])
def test_sparse_history_gives_no_figures(kept):
    assert preview(QUIET, [only(idle(1, TIMES)[0], kept)]) == Preview()
