from collections import Counter

import numpy as np
import pytest

from analytics.learning import by_owner
from analytics.replay import ReplaySetup
from analytics.report import choose_split, gather, outcome_of
from analytics.report._outcome import budget_curve
from ceilometer_tiered.core.times import DAY, HOUR, WEEK
from ceilometer_tiered.files import load_rule_set
from tests.support.report.histories import SPLIT, small_fleet
from tests.support.workloads import MONDAY, series, settings_with, ticks


@pytest.fixture(scope="module")
def trial():
    return ReplaySetup(small_fleet(), SPLIT, settings_with(budget=0.25), load_rule_set())


@pytest.fixture(scope="module")
def findings(trial):
    return gather(trial, trial.run())


@pytest.mark.parametrize(("days", "weeks"), [(8, 1), (14, 1), (28, 2), (35, 3), (364, 48)])
def test_the_split_comes_after_whole_weeks(days, weeks):
    times = ticks(days / 7, step=HOUR)
    assert choose_split([series("a", times, times * 0)]) == MONDAY + weeks * WEEK


def test_stray_timestamps_do_not_move_the_split():
    times = np.array([MONDAY - 300 * DAY, *ticks(5), MONDAY + 300 * DAY])
    assert choose_split([series("a", times, times * 0)]) == MONDAY + 3 * WEEK


def test_the_series_misses_add_up_to_the_score(findings):
    scored = findings.tiered.by_fleet
    missed = {e.account.facts.key.resource_id: len(e.account.missed) for e in findings.most_missed}
    assert next(iter(missed)) == "spiky"
    assert sum(missed.values()) == round(scored.missed * scored.samples) > 0


def test_a_close_up_shows_the_worst_day_with_its_misses(findings):
    worst = findings.most_missed[0]
    assert len(worst.whole.dots) == len(worst.account.missed)
    ((day, count),) = Counter(dot.x // DAY * DAY for dot in worst.whole.dots).most_common(1)
    assert (worst.day.x.low, worst.day.x.high, len(worst.day.dots)) == (day, day + DAY, count)
    changes, polls = (set(strip.places) for strip in worst.day.strips)
    assert {dot.x for dot in worst.day.dots} <= changes - polls


def test_letters_and_heat_are_where_the_job_runs(findings):
    (backup,) = (e for e in findings.costliest if e.account.facts.key.resource_id == "backup")
    assert [slot for slot, each in enumerate(backup.day.letters) if each != "a"] == [*range(4, 12)]
    (tier,) = (each for each in findings.tiers if each.name == backup.account.tier)
    assert tier.heat.reshape(7, 48)[0].nonzero()[0].tolist() == [2, 3, 4, 5]


def test_the_rate_of_change_is_the_mean_step_in_tolerances(findings):
    tolerance = findings.costliest[0].account.tolerance
    (_, calm), (_, busy) = findings.rate_of_change[:2]
    assert calm == 0
    assert busy == pytest.approx((45 + 11 * 40) / tolerance / 12 / 7)


def test_the_curve_holds_the_chosen_budget_and_fixed_polling_has_as_many_polls(findings):
    assert findings.curve.outcomes[0.25] == findings.tiered
    assert findings.curve.owners == findings.curve.all_owners == 8
    assert findings.fixed.savings.polls >= findings.tiered.savings.polls


def test_a_big_history_has_a_curve_of_whole_owners_without_warnings(trial, findings, caplog):
    curve = budget_curve(trial, findings.tiered, most_samples=9000)
    assert 1 < curve.owners < 4
    sample = [each for owner in by_owner(trial.history)[: curve.owners] for each in owner]
    assert not caplog.records
    alone = ReplaySetup(sample, SPLIT, trial.settings, trial.rule_set).run()
    assert curve.outcomes[0.25] == outcome_of(alone.tracks)


def test_an_instance_is_sampled_with_its_devices():
    instance = "8c6d1f0e-1111-4222-8333-444455556666"
    names = (instance, "other", f"{instance}-vda")
    assert sorted(map(len, by_owner([series(name, ticks(), []) for name in names]))) == [1, 2]
