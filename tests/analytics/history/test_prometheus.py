"""Against a stand-in. tests/live/test_history.py reads from the real Prometheus."""

import base64

import pytest

from analytics.history.sources import HistorySource
from ceilometer_tiered.core import TieredError
from ceilometer_tiered.core.times import DAY
from tests.support.history.prometheus import START, serve

LAST = DAY - 300


def read(url, **options):
    history = HistorySource([url], session=pytest.fail, **options).read(START, START + DAY)
    return [dict(zip(s.times - START, s.values, strict=True)) for s in history]


def test_values_that_are_not_finite_are_gaps(server):
    serve(server, ({}, {0: "NaN", 300: "+Inf", 600: "1e3"}))
    assert read(server.url) == [{600: 1000}]


def test_labels_left_behind_by_a_migration_do_not_hide_the_new_ones(server):
    old, new = {0: 1, 300: 2, 600: 2, 900: 2}, {600: 3, 900: 3}
    serve(server, ({"vm_instance": "new"}, new), ({"vm_instance": "old"}, old))
    assert read(server.url) == [{0: 1, 300: 2, 600: 3, 900: 3}]


@pytest.mark.parametrize(
    ("meter", "expected"),
    [
        ("cpu", {0: 10, 60: 12, 600: 20}),
        ("memory.usage", {0: 10, 60: 12} | dict.fromkeys(range(360, 600, 60), 10) | {600: 20}),
    ],
)
def test_fast_readings_join_their_meter_and_outdate_its_repeats(server, meter, expected):
    def named(prefix, points):
        labels = {"__name__": prefix + meter.replace(".", "_"), "counter": meter}
        return labels, {at - 240: value for at, value in points.items()}

    held = dict.fromkeys(range(0, 600, 60), 10) | {600: 20}
    serve(server, named("ceilometer_", held), named("ceilometer_fast_", {60: 12}))
    assert read(server.url, granularity=60) == [expected]


@pytest.mark.parametrize(
    ("points", "extra", "second"),
    [({LAST: 1}, {}, 1), ({0: 1}, {}, 2), ({}, {}, 2), ({LAST: 1}, {"warnings": ["partial"]}, 2)],
)
def test_only_a_whole_old_day_is_cached(server, tmp_path, points, extra, second):
    serve(server, ({}, points), **extra)
    read(server.url, cache=tmp_path)
    serve(server, ({}, {LAST: 2}))
    assert read(server.url, cache=tmp_path) == [{LAST: second}]


def test_meters_that_are_not_wanted_are_not_queried(server):
    serve(server, ({}, {0: 1}))
    assert read(server.url, meters=["memory.*"]) == []
    assert len(server.calls) == 1


def test_the_password_in_the_url_is_sent_and_never_shown(server):
    server.answer = lambda call: (401, b"")
    with pytest.raises(TieredError) as raised:
        read(server.url.replace("//", "//me:s%C3%A9%40cret@"))
    assert str(raised.value) == (
        f"Prometheus at {server.url} answered with HTTP 401 (Unauthorized). Check the credentials."
    )
    login = base64.b64encode("me:sé@cret".encode()).decode()
    assert server.calls[0].headers["Authorization"] == f"Basic {login}"


def test_a_server_that_is_down_is_tried_four_times(server, waits):
    server.close()
    with pytest.raises(TieredError, match="cannot be reached: Connection refused"):
        read(server.url)
    assert len(waits) == 3


def test_a_refused_query_is_quoted(server):
    server.answer = lambda call: (422, {"status": "error", "error": "too many samples"})
    with pytest.raises(TieredError, match=r"answered with HTTP 422 \(too many samples\)"):
        read(server.url)
