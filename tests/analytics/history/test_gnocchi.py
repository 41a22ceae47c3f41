"""Against a stand-in. tests/live/test_history.py reads from the real Gnocchi."""

import os
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from keystoneauth1.session import Session

from analytics.history.sources import HistorySource
from ceilometer_tiered.core import TieredError
from ceilometer_tiered.core.times import DAY, HOUR, WEEK, format_time
from tests.support.history.gnocchi import FIVE_MINUTES, LOW, NEW, NOW, OLD, Gnocchi


@pytest.fixture
def gnocchi(server, tmp_path):
    return Gnocchi(server, tmp_path / "cache")


def test_the_bucket_that_began_before_the_start_is_left_out(gnocchi):
    assert gnocchi.read(OLD + 1) == {"a": {NEW: 2}}


def test_a_null_value_is_a_gap(gnocchi):
    gnocchi.points = {"a": {OLD: None, NEW: 2}}
    assert gnocchi.read() == {"a": {NEW: 2}}


@pytest.mark.parametrize(
    ("age", "granularity"),
    [(None, "300"), (HOUR, "60"), (30 * DAY, "300"), (8 * WEEK, "3600"), (900 * DAY, "3600")],
)
def test_the_finest_granularity_that_covers_the_span_is_read(gnocchi, age, granularity):
    minutes = {"granularity": "0:01:00", "timespan": "1 day, 0:00:00"}
    hours = {"granularity": "1:00:00", "timespan": "365 days, 0:00:00"}
    gnocchi.policy = LOW | {"definition": [minutes, FIVE_MINUTES, hours]}
    gnocchi.read(age and int(time.time()) - age)
    assert gnocchi.asked("granularity") == {granularity}


def test_a_granularity_that_the_policy_lacks_is_read_if_gnocchi_answers(gnocchi, caplog):
    def with_add_on(call):
        if call.path == "/v1/aggregates" and call.query["granularity"] == "60":
            fast = [[format_time(NEW + at), 60.0, 7] for at in (0, 60)]
            return {"measures": {"a": {"mean": fast}}}
        return call.query.get("granularity") == "60" and (200, [])

    gnocchi.fault = with_add_on
    # From before the add-on, there is only what the policy keeps.
    assert gnocchi.read(granularity=60) == {"a": {OLD: 1, NEW: 7, NEW + 60: 7}, "b": {OLD: 3}}
    assert not caplog.text


def test_the_finest_is_read_where_gnocchi_refuses_the_granularity(gnocchi, caplog):
    gnocchi.fault = lambda call: call.query.get("granularity") == "60" and (404, {})
    assert gnocchi.read(granularity=60) == gnocchi.points
    assert "archive policy's finest is read: memory.usage" in caplog.text


def test_one_metric_that_lacks_the_granularity_is_read_at_its_finest(gnocchi):
    def refusing_b(call):
        is_b = call.path.endswith(("aggregates", "b/measures"))
        return is_b and call.query["granularity"] == "60" and (404, {})

    gnocchi.fault = refusing_b
    assert gnocchi.read(granularity=60) == gnocchi.points


@pytest.mark.parametrize(
    ("meter", "values", "kind"),
    [
        ("own", (1, 2), "cumulative"),
        ("own", (2, 1), "gauge"),
        ("memory.resident", (1, 2), "gauge"),
        ("network.incoming.bytes.delta", (1, 2), "delta"),
    ],
)
def test_a_rate_policy_makes_a_counter_of_an_unknown_meter_that_climbs(
    gnocchi, meter, values, kind
):
    gnocchi.policy = LOW | {"aggregation_methods": ["mean", "rate:mean"]}
    gnocchi.meter, gnocchi.points = meter, {"a": dict(zip((OLD, NEW), values, strict=True))}
    assert gnocchi.history()[0].kind == kind


@pytest.mark.parametrize("status", [400, 403, 404, 500])
def test_one_bad_metric_does_not_fail_its_batch(gnocchi, status, caplog):
    gnocchi.fault = lambda c: (
        (status, {}) if c.path.endswith(("aggregates", "b/measures")) else None
    )
    assert gnocchi.read() == {"a": {OLD: 1, NEW: 2}}
    assert "1 series could not be read" in caplog.text


def test_an_emptied_batch_is_read_a_metric_at_a_time(gnocchi):
    gnocchi.fault = lambda call: call.path == "/v1/aggregates" and {"measures": {}}
    assert gnocchi.read() == gnocchi.points


def test_refusing_every_metric_is_an_error(gnocchi):
    gnocchi.fault = lambda call: "start" in call.query and (403, {"description": "Denied"})
    with pytest.raises(TieredError, match=r"answered with HTTP 403 \(Denied\)\. Use an account"):
        gnocchi.read()


def test_passing_faults_are_retried_after_growing_waits(gnocchi, waits):
    faults = [(503, {}), (200, b'[{"id": "a'), (429, {})]
    gnocchi.fault = lambda call: faults and faults.pop()
    assert gnocchi.read() == gnocchi.points
    assert [int(2 * wait) for wait in waits] == [1, 2, 4]


@pytest.mark.parametrize(
    ("answer", "message", "calls"),
    [
        ((503, b""), "answered with HTTP 503", 4),
        ((401, b""), "Check the credentials", 1),
        ((200, b"<html>"), "not JSON", 4),
        ({"versions": []}, "not of its API", 1),
        ([{"id": "the same page"}], "never end", 2),
    ],
)
def test_a_lasting_fault_is_an_error_and_not_an_empty_history(gnocchi, answer, message, calls):
    gnocchi.fault = lambda call: answer
    with pytest.raises(TieredError, match=message):
        gnocchi.read()
    assert len(gnocchi.server.calls) == calls


def test_a_silent_server_times_out(gnocchi):
    gnocchi.fault = lambda call: time.sleep(0.3)
    source = HistorySource([f"gnocchi:{gnocchi.server.url}"], session=lambda: Session(timeout=0.02))
    with pytest.raises(TieredError, match=r"Gnocchi at http://127\S+ timed out"):
        source.read(None, None)


def test_a_login_in_the_url_is_sent_as_basic_auth(gnocchi):
    assert gnocchi.read(url=gnocchi.server.url.replace("//", "//admin@")) == gnocchi.points
    assert {call.headers["Authorization"] for call in gnocchi.server.calls} == {"Basic YWRtaW46"}


def test_only_the_day_before_the_newest_point_is_read_again(gnocchi):
    del gnocchi.points["b"]
    gnocchi.read()
    gnocchi.points["a"] |= {NEW - 3 * HOUR: 7, NEW: 8}
    assert gnocchi.read() == {"a": {OLD: 1, NEW - 3 * HOUR: 7, NEW: 8}}
    assert gnocchi.asked("start") == {format_time(NOW - DAY - 6 * HOUR)}


def test_a_backlog_and_an_empty_reply_are_not_cached_as_final(gnocchi):
    gnocchi.points["c"] = {}
    assert "c" not in gnocchi.read()
    gnocchi.points["b"][OLD + 300] = gnocchi.points["c"][OLD] = 4
    assert gnocchi.read() == gnocchi.points


def test_an_empty_reply_does_not_erase_cached_points(gnocchi):
    before = gnocchi.read()
    gnocchi.points = {"a": {}, "b": {}}
    assert gnocchi.read() == before


def test_an_earlier_start_reads_what_the_cache_lacks(gnocchi):
    gnocchi.read(NOW - 2 * DAY)
    assert gnocchi.read() == gnocchi.points


@pytest.mark.parametrize("damage", [lambda data: b"", lambda data: data[:-1] + b"\x01"])
def test_a_damaged_cache_is_read_again(gnocchi, damage):
    gnocchi.points["a"][OLD - DAY] = 9
    gnocchi.read()
    for path in gnocchi.cache.iterdir():
        path.write_bytes(damage(path.read_bytes()))
    gnocchi.points["a"][OLD] = 5
    assert gnocchi.read() == gnocchi.points


def test_another_endpoint_does_not_share_the_cache(gnocchi):
    gnocchi.read()
    gnocchi.points["a"][OLD] = 5
    gnocchi.server.answer = lambda call: gnocchi.answer(call._replace(path=call.path[len("/x") :]))
    assert gnocchi.read(url=f"{gnocchi.server.url}/x") == gnocchi.points


def test_readers_can_share_a_cache_at_once(gnocchi):
    with ThreadPoolExecutor(3) as threads:
        assert list(threads.map(lambda _: gnocchi.read(), range(6))) == [gnocchi.points] * 6


def test_unused_entries_are_pruned_and_other_files_are_not(gnocchi):
    gnocchi.read()
    (gnocchi.cache / "notes.txt").touch()
    for path in gnocchi.cache.iterdir():
        os.utime(path, (OLD - 2 * WEEK,) * 2)
    del gnocchi.points["b"]
    gnocchi.read()
    assert sorted(path.suffix for path in gnocchi.cache.iterdir()) == [".points", ".txt"]


def test_a_cache_that_cannot_be_written_only_warns(gnocchi, caplog):
    gnocchi.cache.touch()
    assert gnocchi.read() == gnocchi.points
    assert caplog.text.count("cannot be written") == 1


def test_a_cache_that_cannot_be_listed_only_warns(gnocchi, caplog):
    gnocchi.cache = gnocchi.cache.with_name("c" * 300)
    assert gnocchi.read() == gnocchi.points
    assert caplog.text.count("cannot be written") == 1


def test_empty_and_ended_series_are_counted_and_named(gnocchi, caplog):
    def with_b_ended(call):
        if "search" in call.path:
            ended = {"ended_at": format_time(NEW)}
            return [each | ended if each["id"] == "b" else each for each in gnocchi.answer(call)]
        return None

    gnocchi.points |= {"c": {}, "d": {}}
    gnocchi.fault = with_b_ended
    assert list(gnocchi.read()) == ["a"]
    assert [each.getMessage() for each in caplog.records if each.levelname == "WARNING"] == [
        "1 series are left out, as Gnocchi has their resources as ended: memory.usage on b",
        "2 series are left out, as Gnocchi gave no points for that time: memory.usage on c, "
        "memory.usage on d",
    ]
