import time
from operator import attrgetter

import numpy as np
from keystoneauth1.session import Session

from analytics.history.grid import regularise
from analytics.history.sources import HistorySource
from analytics.learning.track import Track
from analytics.report.demo import write_parquet
from analytics.report.sample import Coverage, margin_of_error, read_sample
from ceilometer_tiered.core.times import WEEK
from tests.support.history.gnocchi import NEW, Gnocchi
from tests.support.history.servers import server  # noqa: F401
from tests.support.workloads import idle, series, ticks


def test_a_history_is_sampled_only_past_the_limit(tmp_path):
    times = ticks(weeks=1 / 7)
    write_parquet([*idle(10, times, "a"), *idle(10, times, "b")], tmp_path / "h.parquet")
    source = HistorySource([str(tmp_path)], session=Session)
    whole, coverage = read_sample(source, None, 0, 20 * len(times), None)
    assert (len(whole), coverage) == (20, None)
    part, coverage = read_sample(source, None, 0, 7 * len(times), None)
    assert coverage == Coverage(owners=3, all_owners=10, series=6, all_series=20)
    assert [each.key.meter for each in part] == ["a", "b"] * 3


def test_gnocchi_is_asked_only_for_the_points_of_the_sample(server, tmp_path):  # noqa: F811
    Gnocchi(server, tmp_path).points = {name: {NEW: 1} for name in "abcde"}
    source = HistorySource([f"gnocchi:{server.url}"], session=Session)
    now = int(time.time())
    history, coverage = read_sample(source, now - WEEK, now, 2 * WEEK // 300, None)
    assert coverage == Coverage(2, 5, 2, 5)
    asked = [call.body["operations"] for call in server.calls if call.path == "/v1/aggregates"]
    named = {name for each in asked if each[0] == "metric" for name, _ in each[1:]}
    assert named == {each.key.resource_id for each in history}


def test_the_margin_of_error_holds_the_fleets_share_about_19_times_in_20():
    random, fleet = np.random.default_rng(0), []
    for number in range(200):
        times = ticks()[: random.integers(20, 60)]
        sent = random.random(len(times)) < random.beta(2, 5)
        fleet.append(
            Track(
                regularise(series(f"vm{number}", times, times * 0), 300), 0, sent.astype(np.uint8)
            )
        )

    def share(tracks):
        return np.concatenate([track.read for track in tracks]).mean()

    held = []
    for _ in range(300):
        drawn = [fleet[index] for index in random.choice(200, 100, replace=False)]
        margin = margin_of_error(drawn, attrgetter("read"), Coverage(100, 200, 100, 200))
        held.append(abs(share(drawn) - share(fleet)) <= margin)
    assert 0.91 < np.mean(held) < 0.98
