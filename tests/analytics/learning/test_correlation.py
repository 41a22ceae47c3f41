from dataclasses import replace

import numpy as np
import pytest

from analytics.learning.correlation import find_correlations, profiles_for
from analytics.learning.learn import with_correlations
from analytics.profile_sources.answer import Correlation
from ceilometer_tiered.core import Facts
from ceilometer_tiered.core.policy import Selector
from ceilometer_tiered.files import load_rule_set
from tests.support.workloads import as_counter, key, only, plan_for, series, ticks

TIMES = ticks(0.5)


def noise(seed):
    return np.random.default_rng(seed).uniform(0, 100, len(TIMES))


def nic(name="nic", **levels):
    levels = levels or {"bytes": noise(1), "packets": 2 * noise(1) + 7}
    return [series(name, TIMES, values, meter=meter) for meter, values in levels.items()]


def rule_set_for(correlations):
    return replace(load_rule_set(), profiles=profiles_for(correlations))


def test_a_pair_of_meters_is_named_once_with_the_resources_on_which_it_holds():
    apart = nic("c", bytes=noise(1), packets=noise(2))
    found = find_correlations([*nic("b"), *map(as_counter, nic("a")), *apart])
    assert found == [Correlation("bytes", "packets", Selector(resource=("a", "b")))]


def test_three_meters_that_move_together_have_one_leader():
    found = find_correlations(nic(c=noise(1), b=-noise(1), a=3 * noise(1)))
    assert [(each.leader, each.follower) for each in found] == [("a", "b"), ("a", "c")]


RAMP = np.arange(len(TIMES), dtype=float)
SPIKES = 100.0 * np.isin(RAMP, (100, 800))


@pytest.mark.parametrize(
    ("one", "other"),
    [
        pytest.param(RAMP + noise(1) / 10, RAMP + noise(2) / 10, id="two trends"),
        pytest.param(SPIKES, 2 * SPIKES, id="a spike in each half"),
        pytest.param(noise(1), noise(1) * np.where(RAMP < 500, 1, 3), id="a line that changed"),
        pytest.param(0 * RAMP, 0 * RAMP, id="flat"),
        pytest.param(noise(1) * 1e300, noise(2) * 1e300, id="wild"),
    ],
)
def test_a_spurious_fit_is_no_correlation(one, other):
    assert find_correlations(nic(a=one, b=other)) == []


def test_no_history_has_no_correlations():
    assert find_correlations([]) == find_correlations([only(nic()[0], slice(1))]) == []


def test_only_the_follower_on_the_very_resource_stops_being_independent():
    rule_set = rule_set_for(find_correlations(nic("nic*")))
    judged = [key("nic*", "packets"), key("nic*", "bytes"), key("nic2", "packets")]
    verdicts = [rule_set.judge(Facts(each)) for each in judged]
    assert ["independent" in each.flags for each in verdicts] == [False, True, True]
    assert verdicts[0].profiles == ("correlation: packets follows bytes",)


def test_a_follower_is_aggregated_like_any_other_series_and_its_leader_stays_exact():
    plan = plan_for(nic(), with_correlations(nic(), load_rule_set()))
    assert [each.storage for each in plan.series.values()] == ["conservative", "aggregated"]
