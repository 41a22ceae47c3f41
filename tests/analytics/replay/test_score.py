from dataclasses import asdict, replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from analytics.history.grid import RegularSeries
from analytics.learning.presets import Basis
from analytics.learning.track import Track
from analytics.replay.scoring import Score, score, sum_errors, yardsticks
from ceilometer_tiered.core import Facts, Kind, SeriesKey, TieredError


def track(values, events, meter="load", kind=Kind.GAUGE):
    """Events: L learned from, . skipped, S read. None is a gap."""
    times = np.arange(1, len(values) + 1) * 60
    facts = Facts(SeriesKey("vm", meter))
    series = RegularSeries(facts, kind, 60, 1, times, np.array(values, float))
    marks = np.array(list(events))
    return Track(series, events.count("L"), (marks == "S").astype(np.uint8))


def test_each_figure_on_a_short_series():
    figures = score([track([100, 100, 100, 50, 50, 90, 91, 20], "LLS..SSS")])
    assert figures == Score(
        samples=6, anomalies=3, polls=4 / 6, stored=4 / 6, missed=1 / 6,
        missed_of_anomalies=1 / 3, stale=2 / 6, longest_wait=120,
        delivered=4 / 6, wrong=2 / 6, unseen=1 / 3,
    )  # fmt: skip


def test_a_gap_is_no_sample_no_anomaly_and_no_wait():
    figures = score([track([100, 100, None, None, 20, 20], "LS...S")])
    assert (figures.samples, figures.anomalies, figures.longest_wait) == (3, 0, 60)


def test_a_counter_is_scored_by_its_rate_and_its_reset_is_no_anomaly():
    totals = [0, 600, 1200, 1800, 30, 630, 6630]
    assert score([track(totals, "LLLSSSS", kind=Kind.CUMULATIVE)]).anomalies == 1


def test_a_counters_reader_sees_the_mean_rate_between_delivered_readings():
    totals = [0, 600, 1200, 1800, 2400, 4800, 5400]
    smeared = score([track(totals, "LLS..SS", kind=Kind.CUMULATIVE)])
    bracketed = score([track(totals, "LLS.SSS", kind=Kind.CUMULATIVE)])
    assert (smeared.wrong, smeared.unseen, smeared.delivered) == (3 / 5, 1 / 2, 3 / 5)
    assert (bracketed.wrong, bracketed.unseen, bracketed.delivered) == (0, 0, 4 / 5)


def test_aggregated_values_are_scored_as_they_are_stored():
    held = replace(track([100, 100, 96, 93, 80], "LSSSS"), grains={1: 5})
    assert held.stored().tolist() == [False, False, False, True, True]
    assert (score([held]).polls, score([held]).stored, score([held]).wrong) == (1, 2 / 4, 0)
    stepped = replace(track([0, 600, 1200, 1800], "LLSS", kind=Kind.CUMULATIVE), grains={2: 900})
    assert stepped.readings().shown[2:].tolist() == [10, 0]


def test_the_error_of_a_sum_is_relative_to_the_true_sum():
    def of(owner, values):
        one = track(values, "LS.")
        return replace(one, series=replace(one.series, facts=Facts(SeriesKey(owner, "load"))))

    tracks = [of("a", [10, 10, 15]), of("b", [30, 30, 35])]
    # The errors are none and a fifth.
    assert sum_errors(tracks, 2) == {"load": pytest.approx(0.95 * 0.2)}
    assert sum_errors(tracks, 3) == {}


def test_only_the_own_yardstick_sees_a_small_series():
    tracks = [track([100, 100], "LS"), track([20, 25], "L.")]
    assert (score(tracks).anomalies, score(tracks, yardsticks(tracks, Basis.OWN)).anomalies) == (
        0,
        1,
    )


def test_nothing_to_score_is_an_error():
    with pytest.raises(TieredError, match="earlier --split"):
        score([track([1, 2], "LL")])


def naive_score(rows, yardstick):
    """The definitions, a sample at a time. A row is a meter, values and events."""

    def tenth_of_high_level(some):
        past = [
            abs(value)
            for _, values, events in some
            for value, event in zip(values, events, strict=True)
            if event == "L" and value is not None
        ]
        return 0.1 * (np.percentile(past, 99) or max(past)) if past else 0

    samples = anomalies = polls = stored = missed = stale = longest = delivered = wrong = unseen = 0
    for row in rows:
        meter, values, events = row
        tolerance = tenth_of_high_level([other for other in rows if other[0] == meter])
        if yardstick is Basis.OWN:
            tolerance = max(tenth_of_high_level([row]), 0.1 * tolerance)
        shown, seen, wait = None, None, 0
        for before, value, event in zip([None, *values], values, events, strict=False):
            arrives = event == "S"
            if arrives or event == "L" or before is None:
                seen = value
            if value is not None and event in "LS":
                shown = value
            if value is None or event == "L":
                continue
            jumped = before is not None and abs(value - before) > tolerance
            samples += 1
            anomalies += jumped
            polls += event != "."
            stored += event == "S"
            missed += jumped and event == "."
            stale += shown is None or abs(value - shown) > tolerance
            delivered += arrives
            wrong += (off := abs(value - seen) > tolerance * 1.0001 + 1e-9)
            unseen += jumped and off
            wait = wait + 60 if event == "." else 0
            longest = max(longest, wait)
    shares = {"polls": polls, "stored": stored, "missed": missed, "stale": stale}
    shares |= {"delivered": delivered, "wrong": wrong}
    return {
        "samples": samples,
        "anomalies": anomalies,
        "missed_of_anomalies": missed / max(anomalies, 1),
        "unseen": unseen / max(anomalies, 1),
        "longest_wait": longest,
        **{name: count / samples for name, count in shares.items()},
    }


@st.composite
def rows(draw):
    values = st.sampled_from([0, 1, 3, 9, 11, 50, 100, -40])
    past = draw(st.lists(st.none() | values, max_size=6))
    sample = st.tuples(values, st.sampled_from("..S"))
    played = [draw(sample), *draw(st.lists(sample | st.just((None, ".")), max_size=15))]
    later, events = zip(*played, strict=True)
    return draw(st.sampled_from("ab")), [*past, *later], "L" * len(past) + "".join(events)


@settings(max_examples=150)
@given(st.lists(rows(), min_size=1, max_size=4), st.sampled_from([Basis.FLEET, Basis.OWN]))
def test_the_figures_equal_a_naive_scorers(rows, yardstick):
    tracks = [track(values, events, meter) for meter, values, events in rows]
    assert asdict(score(tracks, yardsticks(tracks, yardstick))) == naive_score(rows, yardstick)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("yardstick", [Basis.FLEET, Basis.OWN])
def test_a_jump_too_large_for_a_float_is_an_anomaly_like_any_other(yardstick):
    tracks = [track([1e308, 1e308, -1e308, 1e308], "LL.S")]
    figures = score(tracks, yardsticks(tracks, yardstick))
    assert (figures.anomalies, figures.missed, figures.stale) == (2, 0.5, 0.5)
