"""How the work is split must change nothing."""

import hashlib
from dataclasses import replace

import numpy as np
import pytest

from analytics.history.shards import Shards, as_shards
from analytics.learning import features, patterns, sample, tolerances, windows
from analytics.learning.features import extract_features
from analytics.learning.learn import learn, with_correlations
from analytics.learning.tolerances import fleet_high_levels
from analytics.report.demo import generate_fleet
from ceilometer_tiered.core import owner_of
from ceilometer_tiered.core.plan import encode_plan
from ceilometer_tiered.files import load_rule_set
from tests.support.workloads import MONDAY, STEP, series, settings_with

DRAWS = {
    "wide": lambda random, size: (
        random.normal(size=size) * 10.0 ** random.integers(-300, 300, size)
    ),
    "ordinary": lambda random, size: random.lognormal(size=size),
    "narrow": lambda random, size: 1e9 + random.random(size) * 1e-4,
    "repeated": lambda random, size: random.integers(-3, 3, size),
    "nearly always zero": lambda random, size: (random.random(size) < 0.003) * random.random(size),
    "about 1% not zero": lambda random, size: (random.random(size) < 0.01) * random.random(size),
}


@pytest.fixture(scope="module")
def fleet():
    history = generate_fleet(2, share=0.05)
    packets = [
        replace(s, facts=replace(s.facts, key=s.key._replace(meter="network.outgoing.packets")))
        for s in history
        if s.key.meter == "network.outgoing.bytes"
    ]
    return history + packets


@pytest.mark.parametrize("draw", DRAWS)
@pytest.mark.parametrize("few", [1, 10**6])
def test_the_fleets_percentile_is_numpys_to_the_last_bit(draw, few, monkeypatch):
    monkeypatch.setattr(tolerances, "_FEW_ENOUGH_TO_LIST", few)
    random = np.random.default_rng(0)
    for most in (3, 3, 50, 50, 101, 400, 400, 400, 3000):
        levels = [DRAWS[draw](random, size) for size in random.integers(2, most, 4)]
        parts = [[series("a", MONDAY + STEP * np.arange(len(each)), each)].copy for each in levels]
        sizes = np.abs(np.concatenate(levels))
        expected = np.percentile(sizes, 99) or sizes.max()
        assert fleet_high_levels(Shards(parts), {"load": STEP}) == {"load": expected}


def test_the_plan_does_not_depend_on_shards_blocks_or_order(fleet, monkeypatch):
    def learned(history):
        return encode_plan(
            learn(history, settings_with(), with_correlations(history, load_rule_set()))
        )

    whole = learned(fleet)
    assert '"aggregated"' in whole
    monkeypatch.setattr("analytics.history.shards._SAMPLES_A_SHARD", 1)
    monkeypatch.setattr(patterns, "_SERIES_A_BLOCK", 3)
    monkeypatch.setattr(windows, "_SERIES_A_BLOCK", 3)
    monkeypatch.setattr(features, "_SERIES_ENCODED_AT_ONCE", 2)
    assert learned(fleet[::-1]) == whole


@pytest.mark.parametrize(("room", "owners"), [(1, 1), (3 * 5 * 4032, 3), (4 * 5 * 4032 - 1, 3)])
@pytest.mark.parametrize("shard", [1, 10**9])
def test_the_sample_is_whole_owners_in_hash_order(fleet, room, owners, shard, monkeypatch):
    monkeypatch.setattr(sample, "_MOST_SAMPLES", room)
    monkeypatch.setattr("analytics.history.shards._SAMPLES_A_SHARD", shard)
    ranked = sorted(
        (hashlib.sha256(owner_of(s.key.resource_id).encode()).digest(), s.key) for s in fleet
    )
    drawn = extract_features(as_shards(fleet), settings_with()).sample
    assert [each.facts.key for each in drawn] == sorted(key for _, key in ranked[: 5 * owners])
