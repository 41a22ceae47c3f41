from collections import Counter

import numpy as np
import pytest

from analytics.learning.sample import by_owner
from analytics.replay.trial import ReplaySetup
from analytics.report.demo import generate_fleet
from analytics.report.findings import gather
from analytics.report.sample import choose_split
from analytics.report.sizes import bus_bytes
from ceilometer_tiered.core.times import DAY, HOUR, WEEK
from ceilometer_tiered.files import load_rule_set
from tests.support.report.histories import SPLIT, small_fleet
from tests.support.workloads import MONDAY, series, settings_with, ticks


@pytest.fixture(scope="module")
def trial():
    return ReplaySetup(small_fleet(), SPLIT, settings_with(budget=0.25), load_rule_set())


@pytest.fixture(scope="module")
def findings(trial):
    return gather(trial)


@pytest.mark.parametrize(("days", "weeks"), [(8, 1), (14, 1), (28, 2), (35, 3), (364, 48)])
def test_the_split_comes_after_whole_weeks(days, weeks):
    times = ticks(days / 7, step=HOUR)
    assert choose_split([series("a", times, times * 0)]) == MONDAY + weeks * WEEK


def test_stray_timestamps_do_not_move_the_split():
    times = np.array([MONDAY - 300 * DAY, *ticks(5), MONDAY + 300 * DAY])
    assert choose_split([series("a", times, times * 0)]) == MONDAY + 3 * WEEK


def test_the_series_misses_add_up_to_the_score(findings):
    scored = findings.tiered.by_fleet
    missed = {e.result.facts.key.resource_id: len(e.result.unseen) for e in findings.most_missed}
    assert next(iter(missed)) == "spiky"
    assert sum(missed.values()) == round(scored.unseen * scored.anomalies) > 0


def test_a_close_up_shows_the_worst_day_with_its_misses(findings):
    worst = findings.most_missed[0]
    assert len(worst.whole.dots) == len(worst.result.unseen)
    ((day, count),) = Counter(dot.x // DAY * DAY for dot in worst.whole.dots).most_common(1)
    assert (worst.day.x.low, worst.day.x.high, len(worst.day.dots)) == (day, day + DAY, count)
    changes, polls = (set(strip.places) for strip in worst.day.strips)
    assert {dot.x for dot in worst.day.dots} <= changes - polls


def test_letters_and_heat_are_where_the_job_runs(findings):
    (backup,) = (e for e in findings.costliest if e.result.facts.key.resource_id == "backup")
    assert [slot for slot, each in enumerate(backup.day.letters) if each != "a"] == [*range(4, 12)]
    (tier,) = (each for each in findings.tiers if each.name == backup.result.tier)
    assert tier.heat.reshape(7, 48)[0].nonzero()[0].tolist() == [2, 3, 4, 5]


def test_the_rate_of_change_is_the_mean_step_in_tolerances(findings):
    tolerance = findings.costliest[0].result.tolerance
    (_, calm), (_, busy) = findings.rate_of_change[:2]
    assert calm == 0
    assert busy == pytest.approx((45 + 11 * 40) / tolerance / 12 / 7)


def test_the_curve_runs_from_stock_through_the_chosen_budget(findings):
    points = findings.curve.points
    assert points[0] == (1, 1 - findings.stock.by_fleet.unseen)
    assert points[0.25] == (findings.readings, 1 - findings.tiered.by_fleet.unseen)
    assert findings.curve.owners == findings.curve.all_owners == 8


def test_a_big_history_has_a_curve_of_whole_owners(trial, monkeypatch):
    monkeypatch.setattr("analytics.report.findings._MOST_SAMPLES_FOR_CURVE", 5000)
    assert 1 < gather(trial).curve.owners < 4


def test_a_batch_takes_a_small_part_of_the_bytes_of_its_samples():
    small, large = (bus_bytes(generate_fleet(1, share=share)) for share in (0.01, 1))
    assert 800 < large.stock / large.samples < 1500
    assert large.batches / large.stock < small.batches / small.stock < 0.1


def test_an_instance_is_sampled_with_its_devices():
    instance = "8c6d1f0e-1111-4222-8333-444455556666"
    names = (instance, "other", f"{instance}-vda")
    assert sorted(map(len, by_owner([series(name, ticks(), []) for name in names]))) == [1, 2]
