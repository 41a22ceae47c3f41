import json
from dataclasses import replace
from pathlib import Path

import jsonschema
import numpy as np
import pytest

from analytics.learning import (
    Forced,
    correlations_in,
    find_correlations,
    learn,
    profiles_for,
    reclassify,
)
from analytics.profiling import Correlation
from ceilometer_tiered.core import Facts
from ceilometer_tiered.core.plan import StorageMode, encode_plan
from ceilometer_tiered.core.policy import Profile, Selector, Storage
from ceilometer_tiered.files import load_rule_set
from tests.support.workloads import as_counter, key, only, series, settings_with, ticks

TIMES = ticks(0.5)
EVERYWHERE = Correlation("bytes", "packets", Selector())


def noise(seed):
    return np.random.default_rng(seed).uniform(0, 100, len(TIMES))


def nic(name="nic", **levels):
    levels = levels or {"bytes": noise(1), "packets": 2 * noise(1) + 7}
    return [series(name, TIMES, values, meter=meter) for meter, values in levels.items()]


def rule_set_for(correlations, *profiles):
    return replace(load_rule_set(), profiles=(*profiles_for(correlations), *profiles))


def plan_of(history, correlations=(EVERYWHERE,), *profiles, forced=None):
    rule_set = rule_set_for(correlations, *profiles)
    return learn(history, settings_with(), rule_set, forced, correlations)


def rule_of(plan, meter="packets"):
    return plan.series[key("nic", meter)].storage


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


def test_a_follower_gets_its_line_and_the_plan_remembers_the_correlation():
    plan = plan_of(nic(), find_correlations(nic()))
    relation = rule_of(plan).relation
    assert (rule_of(plan).keep, rule_of(plan, "bytes").keep) == (
        StorageMode.FOLLOW,
        StorageMode.ALL,
    )
    assert relation.leader == "bytes"
    assert (relation.slope, relation.intercept) == pytest.approx((2, 7))
    assert correlations_in(plan) == find_correlations(nic())


def test_the_schema_takes_a_follower_only_with_its_line():
    schema = json.loads((Path(__file__).parents[3] / "docs/plan.schema.json").read_text())
    document = json.loads(encode_plan(plan_of(nic())))
    jsonschema.validate(document, schema)
    del document["series"][1]["storage"]["slope"]
    with pytest.raises(jsonschema.ValidationError, match="'slope' is a required"):
        jsonschema.validate(document, schema)


def test_a_claim_that_the_history_belies_gives_storage_on_change():
    assert rule_of(plan_of(nic(bytes=noise(1), packets=noise(2)))).keep is StorageMode.ON_CHANGE


def test_a_series_too_calm_to_gain_is_stored_on_change():
    calm = nic(bytes=1e4 + noise(1), packets=1e4 + noise(1))
    assert find_correlations(calm)
    assert rule_of(plan_of(calm)).keep is StorageMode.ON_CHANGE


@pytest.mark.parametrize(
    ("flag", "keep"), [("charged", StorageMode.USAGE), ("critical", StorageMode.ALL)]
)
def test_a_protected_series_never_follows(flag, keep):
    protected = Profile(flag, Selector(meter=("packets",)), {flag: True})
    assert rule_of(plan_of(nic(), [EVERYWHERE], protected)).keep is keep


def test_forced_storage_means_on_change():
    assert (
        rule_of(plan_of(nic(), forced=Forced(storage=Storage.AGGREGATED))).keep
        is StorageMode.ON_CHANGE
    )


def test_of_two_that_are_said_to_follow_each_other_one_leads():
    plan = plan_of(nic(), [EVERYWHERE, Correlation("packets", "bytes", Selector())])
    assert (rule_of(plan, "bytes").keep, rule_of(plan).keep) == (
        StorageMode.ON_CHANGE,
        StorageMode.FOLLOW,
    )


def test_reclassifying_keeps_a_line_until_it_is_belied_or_no_longer_claimed():
    plan = plan_of(nic())

    def after(history, correlations=(EVERYWHERE,)):
        return rule_of(
            reclassify(plan, history, settings_with(), plan.rule_set, {}, correlations).plan
        )

    assert after(nic()[1:]) == rule_of(plan)
    assert after(nic(bytes=noise(1), packets=noise(1))).relation.slope == pytest.approx(1)
    assert after(nic(bytes=noise(1), packets=noise(2))).keep is StorageMode.ON_CHANGE
    assert after(nic(), ()).keep is StorageMode.ON_CHANGE
