import math
from xml.etree import ElementTree
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from analytics.report.charts import (
    Bar,
    ChartLine,
    Dot,
    LineChart,
    bar_chart,
    fast_minutes,
    linear_axis,
    log_axis,
    time_axis,
    week_heat_map,
)
from ceilometer_tiered.core.schedule import Schedule, Window
from ceilometer_tiered.core.text import percent
from ceilometer_tiered.core.times import DAY, parse_time
from tests.support.report.pages import MARKUP

finite = st.floats(allow_nan=False, allow_infinity=False)


def attributes(svg, tag, name):
    return [each.get(name) for each in ElementTree.fromstring(svg).iter(tag)]


def drawn(points, right, top):
    axes = linear_axis(0, right), linear_axis(0, top)
    (path,) = attributes(LineChart("t", *axes, [ChartLine(points)], height=100).draw(), "path", "d")
    return path


@pytest.mark.parametrize(
    ("share", "written"),
    [
        (0, "0%"),
        (1e-9, "<0.001%"),
        (0.00104, "0.1%"),
        (0.0999, "10%"),
        (0.254, "25%"),
        (0.99999, "99.9%"),
        (1, "100%"),
    ],
)
def test_a_share_is_never_rounded_to_none_or_all(share, written):
    assert percent(share) == written


def test_axes_have_round_ticks():
    assert [text for _, text in linear_axis(3, 1.9e9).ticks] == ["0", "500M", "1G", "1.5G", "2G"]
    assert [text for _, text in log_axis(0.02, 1, percent).ticks] == ["1%", "10%", "100%"]
    assert log_axis(0.01, 1).share(0.1) == pytest.approx(0.5)


@given(finite, finite)
def test_any_values_have_an_axis(one, other):
    axis = linear_axis(min(one, other), max(one, other))
    assert 2 <= len(axis.ticks) <= 7
    assert 0 <= axis.share(min(one, other)) <= axis.share(max(one, other)) <= 1


def test_ticks_keep_to_the_local_clock_when_it_changes():
    start = parse_time("2024-03-31T00:00:00+01:00")
    ticks = time_axis(start, start + DAY, ZoneInfo("Europe/Amsterdam")).ticks
    assert [text for _, text in ticks] == ["31 Mar", "06:00", "12:00", "18:00", "1 Apr"]
    assert [(time - start) / 3600 for time, _ in ticks] == [0, 5, 11, 17, 23]


def test_a_line_breaks_at_a_gap():
    assert drawn([(0, 0), (1, 4), (2, math.nan), (4, 2)], 4, 4) == "M0 100 250 0h0M1000 50h0"


def test_a_long_line_is_thinned_and_keeps_its_spike():
    path = drawn([(x, 4 * (x == 10_001)) for x in range(20_000)], 20_000, 4)
    assert " 500 0 " in path
    assert len(path) < 10_000


def test_a_heat_map_puts_a_window_on_its_day_and_hours():
    fast = fast_minutes(Schedule(3600, (Window((2,), 90, 240, 300),)))
    svg = week_heat_map([math.nan] * 6 + [1], "t", underlined=fast)
    assert attributes(svg, "path", "d") == ["M0 102h24v12h-24z", "M1.5 46h2.5v3h-2.5z"]


def test_bars_are_as_long_as_their_values():
    bars = [Bar("a", 2, "2"), Bar("b", 8, "8")]
    assert attributes(bar_chart(bars, "t"), "rect", "width")[1::2] == ["25%", "100%"]
    assert attributes(bar_chart([Bar("a", 0, "0")], "t"), "rect", "width")[1::2] == ["0%"]


def test_names_stay_text():
    axis = linear_axis(0, 1)
    lines = LineChart(MARKUP, axis, axis, [], [Dot(0, 0, text=MARKUP)]).draw()
    for svg in (lines, bar_chart([Bar(MARKUP, 1, "1")], MARKUP)):
        root = ElementTree.fromstring(svg)
        assert MARKUP in root.get("aria-label")
        assert MARKUP in root.itertext()
