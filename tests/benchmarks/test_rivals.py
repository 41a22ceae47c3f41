import json
import math
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from analytics.learning.presets import Basis
from analytics.replay.scoring import Score
from analytics.replay.trial import ReplaySetup
from analytics.report.demo import write_parquet
from benchmarks.rivals import __main__ as command
from benchmarks.rivals import contest, kernels, sweeps
from benchmarks.rivals.frontier import frontier, misses_at, neighbours
from benchmarks.rivals.scored import in_form, scored_series
from ceilometer_tiered.core import Kind
from ceilometer_tiered.core.times import DAY, HOUR, WEEK, format_time
from ceilometer_tiered.files import load_rule_set
from tests.support import workloads
from tests.support.workloads import MONDAY

SPLIT = MONDAY + WEEK
REACTIVE = {
    "burst": lambda values, counter: kernels.burst(values, counter, 1.0, 4, 2),
    "adam": lambda values, counter: kernels.adam(values, counter, 0.2, 0.4, 4),
    "volley": lambda values, counter: kernels.volley(values, counter, 1.0, 0.1, 0.3, 4),
    "published": lambda values, counter: kernels.published(
        values, counter, np.zeros(len(values), np.uint8), 1, 4, 0.1, 2
    ),
}


def readings(text):
    return np.array([math.nan if digit == "?" else float(digit) for digit in text])


def marks(polled):
    return "".join("x" if each else "." for each in polled)


def test_a_fixed_interval_tries_again_in_a_gap():
    assert marks(kernels.fixed(readings("111??111111"), 3)) == "x....x..x.."


@pytest.mark.parametrize(
    ("rival", "values", "polled"),
    [
        ("burst", "1111111111111", "x...x...x...x"),
        ("burst", "1115555555555", "x...xxx...x.."),
        ("burst", "1191111111111", "x...x...x...x"),
        ("burst", "1112222222222", "x...x...x...x"),
        ("adam", "1111111111111", "xx..x...x...x"),
        ("adam", "1111119999", "xx..x...xx"),
        ("volley", "111111111111111", "xx.x..x...x...x"),
        ("volley", "1111199999", "xx.x..xxxx"),
        ("volley", "1919191919", "xxxxxxxxxx"),
        ("published", "5555555555555", "x...x...x...x"),
        ("published", "5555655555555", "x...xxx...x.."),
    ],
)
def test_a_rival_on_a_gauge(rival, values, polled):
    assert marks(REACTIVE[rival](readings(values), False)) == polled


def test_a_counter_shows_a_skipped_spike_only_as_its_mean_rate():
    small, large = (np.cumsum(readings(f"111111{spike}111111")) for spike in (5, 6))
    assert marks(REACTIVE["burst"](small, True)) == "x...x...x...x"
    assert marks(REACTIVE["burst"](large, True)) == "x...x...xxxx."


def test_the_published_method_polls_through_its_tiers_spikes():
    letters = readings("001330000000").astype(np.uint8)
    for spike, polled in ((1, "x.xxx....x.."), (2, "x..xx....x..")):
        assert marks(kernels.published(np.ones(12), False, letters, spike, 5, 0.1, 9)) == polled


@pytest.mark.parametrize("rival", REACTIVE)
@given(st.text("1119", min_size=1, max_size=60), st.booleans())
def test_a_rival_sees_only_what_it_polled_and_keeps_its_floor(rival, text, counter):
    values = np.cumsum(readings(text)) if counter else readings(text)
    polled = REACTIVE[rival](values, counter)
    assert marks(REACTIVE[rival](np.where(polled, values, 1e6), counter)) == marks(polled)
    assert "...." not in marks(polled)


def test_the_frontier_is_the_lower_hull_and_is_read_between_its_points():
    tried = [(0.1, 8), (0.2, 9), (0.2, 7), (0.3, 2), (0.5, 0), (1.0, 0)]
    hull = frontier(tried, lambda place: place)
    assert hull == [(0.1, 8), (0.3, 2), (0.5, 0)]
    assert [misses_at(polls, hull) for polls in (0.05, 0.2, 0.7)] == [None, pytest.approx(5), 0]
    assert neighbours([0.1, 0.3, 0.5, 0.9], [0.05, 0.35]) == [0, 1, 2]


@pytest.mark.parametrize(
    ("missed", "wait", "verdict"),
    [
        (0.24, HOUR, "yes"),
        (0.25, HOUR, "no: rival ties"),
        (0.26, HOUR, "no: rival does"),
        (0.01, 7 * HOUR, "no: it waits over six hours"),
    ],
)
def test_the_product_leads_only_by_missing_less_at_the_same_polls(missed, wait, verdict):
    def scored(polls, missed):
        return Score(100, polls, 0, 0, polls, 10, polls, missed / 10, missed, 0, wait)

    rival = [contest.Entry({}, scored(0.25, 0.5)), contest.Entry({}, scored(0.75, 0))]
    assert contest.judge(0.3, scored(0.5, missed), {"rival": rival}).verdict == verdict


@pytest.fixture(scope="module")
def history():
    times = workloads.ticks(weeks=9 / 7)
    return [workloads.job("job", times), *workloads.idle(2, times)]


def test_a_counter_has_the_gauge_as_its_rate_and_runs_on_through_a_gap():
    gauge = workloads.series("a", MONDAY + 300 * np.array([0, 1, 2, 4, 5]), [1, 2, 3, 5, 1])
    (counter,) = in_form([gauge], Kind.CUMULATIVE)
    assert (counter.values / 300).tolist() == [1, 3, 6, 15, 16]
    assert in_form([counter], Kind.GAUGE)[0].values.tolist() == [2, 3, 1]


@pytest.mark.parametrize("kind", [Kind.GAUGE, Kind.CUMULATIVE])
def test_rivals_learn_from_the_past_and_the_quick_count_agrees_with_the_scorer(history, kind):
    trial = ReplaySetup(in_form(history, kind), SPLIT, workloads.settings_with(), load_rule_set())
    all_scored = job, idle, _ = scored_series(trial)
    banded = sweeps.Setting(sweeps.bands, {"edges": (0.01, 0.1), "ticks": (360, 3, 2)})
    assert [banded.poll(each).sum() for each in (job, idle)] == [DAY // 300, 8]
    scheduled = sweeps.published(job, spike=1, interval=6 * HOUR, threshold=None)
    assert marks(scheduled[:48]) == "x" + "." * 11 + "x" * 24 + "." * 12
    scored = contest._enter(all_scored, Basis.FLEET, banded).score
    assert contest._count(all_scored, banded) == (scored.polls, scored.missed)
    assert scored.missed_of_anomalies == 0.5


def test_the_command_writes_tables_a_chart_and_json(history, tmp_path, monkeypatch, capsys):
    write_parquet(history, tmp_path / "history.parquet")
    options = f"--split {format_time(SPLIT)} --budgets 0.001 0.2 --forms gauges --yardsticks fleet"
    monkeypatch.chdir(tmp_path)
    command.run(command._parser().parse_args(f"history.parquet -o out {options}".split()))
    printed = capsys.readouterr().out
    assert printed == (tmp_path / "out" / "rivals.md").read_text()
    assert "At 0.001 it does not lead: a budget of 0.001 is impossible" in printed
    figures = json.loads((tmp_path / "out" / "rivals.json").read_text())
    (match,) = figures["contests"][0]["matches"]
    assert len(match["rivals"]) == 6
    assert match["product"]["missed_of_anomalies"] < 0.1 < match["rivals"]["fixed interval"]
    stored = [row["by_fleet"]["stored"] for row in figures["table"][:4]]
    assert stored[0] == 1
    assert max(stored[1:]) < 0.3
    assert "Volley-style" in ElementTree.parse(tmp_path / "out" / "rivals.svg").getroot().itertext()
