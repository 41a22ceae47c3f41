"""The driver on Gnocchi's real file storage, with measures and markers made by hand."""

import pytest
from gnocchi.storage.file import FileStorage

from gnocchi_tiered import (
    BYTES_AT_REST,
    HEARTBEAT_METRIC,
    METRICD_IS_STOCK,
    PROBE_TIME,
    STORED_POINTS,
    UNBROKEN_RUNS,
    Flag,
)
from gnocchi_tiered._storage.journal import Journal
from gnocchi_tiered._storage.loading import require_interface
from tests.support.gnocchi_store import (
    DAY,
    START,
    Store,
    at,
    beat,
    check_backend,
    marked,
    measure,
    post,
)

TIMES = [START + 300 * number for number in range(40)]
HEARTBEAT = f"{HEARTBEAT_METRIC}7"


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path, add_on=True)


def by_tick(store, name="m", *query, **options):
    store.process()
    return {(t + 7 - START) // 300: value for t, value in store.read("r", name, *query, **options)}


def counter(number, value, flags=0):
    return marked(TIMES[number], value, Flag.COUNTER | flags)


def test_the_file_driver_fills_sees_its_backlog_and_can_be_left(store):
    check_backend(store)


def test_a_counter_follows_its_readings_and_then_their_slope(store):
    post(store, "m", counter(0, 100, Flag.FIRST), counter(1, 110), counter(4, 170))
    beat(store, TIMES[:7], START)

    assert list(by_tick(store).values()) == [100, 110, 130, 150, 170, 190, 210]
    assert by_tick(store, "m", "rate:mean", start=TIMES[3]) == {3: 20, 4: 20, 5: 20, 6: 20}


@pytest.mark.parametrize(
    ("readings", "expected"),
    [
        ([counter(0, 5, Flag.FIRST)], {0: 5}),
        ([counter(0, 50, Flag.FIRST), counter(3, 2)], {0: 50, 3: 2}),
        ([marked(TIMES[0], 5, Flag.FIRST | Flag.LAST)], {0: 5}),
        ([marked(TIMES[0], 5, Flag.FIRST, keep_alive=600)], {0: 5, 1: 5, 2: 5}),
        ([marked(TIMES[0], 5, Flag.FIRST, heartbeat=8)], {0: 5}),
    ],
    ids=["no slope", "a reset", "an end", "past the keep-alive", "no heartbeat"],
)
def test_what_is_unknown_is_not_filled(store, readings, expected):
    post(store, "m", *readings)
    beat(store, TIMES[:6], START)

    assert by_tick(store) == expected


def test_an_agent_that_starts_again_does_not_vouch_for_what_the_last_one_watched(store):
    post(store, "m", marked(TIMES[0], 5, Flag.FIRST))
    beat(store, TIMES[:2], START)
    beat(store, TIMES[3:6], TIMES[3])

    assert by_tick(store) == {0: 5, 1: 5}


def test_two_agents_may_watch_one_series_during_a_migration(store):
    post(store, "m", marked(TIMES[0], 5, Flag.FIRST), marked(TIMES[3], 5, Flag.LAST))
    post(store, "m", marked(TIMES[2] + 100, 7, Flag.FIRST, heartbeat=8))
    beat(store, TIMES[:6], START)
    beat(store, [time + 100 for time in TIMES[:6]], START, heartbeat=8)

    assert list(by_tick(store).values()) == [5, 5, 6, 6, 7, 7]


def test_another_account_cannot_forge_a_heartbeat(store):
    post(store, "m", marked(TIMES[0], 5, Flag.FIRST))
    store.creator = "tenant"
    beat(store, TIMES[:6], START)

    assert by_tick(store) == {0: 5}


def test_a_measure_from_1970_that_marks_nothing_is_stored_as_it_is(tmp_path):
    store = Store(tmp_path, add_on=True, policy=(["mean"], [(300, 20_000 * DAY)]))
    post(store, "m", [measure(600, 7), measure(START, 5)])
    store.process()

    assert store.read("r", "m") == [(600, 7), (START - 7, 5)]
    assert not store.driver.sparse(store.metric("r", "m"))


def test_a_stock_gnocchi_drops_markers(tmp_path):
    stock = Store(tmp_path, add_on=False)
    for number in (0, 2):
        post(stock, "m", marked(TIMES[number], 5))
        stock.process()

    assert by_tick(stock) == {0: 5, 2: 5}


def test_a_probe_tells_the_add_on_from_stock_and_finds_a_stock_metricd(tmp_path):
    store, stock = Store(tmp_path, add_on=True), Store(tmp_path, add_on=False)
    stock.metrics = store.metrics

    def probe(asked, stop):
        return asked.read("r", HEARTBEAT, start=PROBE_TIME, stop=stop)

    assert probe(stock, TIMES[9]) == []
    assert probe(store, TIMES[9]) == [(1, 0)]
    beat(store, TIMES[:3], START)
    assert probe(store, TIMES[2]) == [(1, TIMES[1])]
    store.process()
    beat(stock, TIMES[3:4], START)
    stock.process()
    assert probe(store, TIMES[4]) == [(1, METRICD_IS_STOCK)]
    assert probe(store, TIMES[20]) == [(1, TIMES[2])]


def test_a_reader_can_ask_for_only_what_is_stored(store):
    post(store, "m", counter(0, 0, Flag.FIRST), counter(1, 1), counter(7, 7))
    post(store, "plain", [measure(time, time**2) for time in TIMES])
    beat(store, TIMES[:4] + TIMES[5:10], START)
    start = str(at(START))[:19]

    assert list(by_tick(store, start=start + STORED_POINTS)) == [0, 1, 3, 5, 7, 9]
    assert by_tick(store, start=start + UNBROKEN_RUNS) == {0: -4, 5: -5}
    assert len(by_tick(store, "plain", start=start + STORED_POINTS)) == len(TIMES)
    assert by_tick(store, "plain", start=start + UNBROKEN_RUNS) == {}
    splits = store.folder.glob(f"**/{store.metric('r', 'plain').id}/agg_*/*")
    size = sum(each.stat().st_size for each in splits)
    assert by_tick(store, "plain", start=start + BYTES_AT_REST) == {0: size}


def test_journals_expire_with_their_points_and_go_with_their_metric(store):
    post(store, "m", [measure(START - 600, 1), measure(START - 300, 2)])
    store.process()
    assert list(store.folder.glob("**/agg_rate:mean/*"))
    for day in range(0, 200, 7):
        post(store, "m", marked(START + day * DAY, 5, Flag.FIRST))
        store.process()
    metric = store.metric("r", "m")

    assert len(Journal(store.driver, metric).numbers()) == 5
    assert not list(store.folder.glob("**/agg_rate:mean/*"))
    FileStorage._delete_metric(store.driver, metric)
    assert not list(store.folder.glob(f"**/{metric.id}"))


def test_a_damaged_journal_leaves_the_stored_points(store, caplog):
    post(store, "m", marked(TIMES[0], 5, Flag.FIRST))
    beat(store, TIMES[:3], START)
    store.process()
    [journal] = store.folder.glob(f"**/{store.metric('r', 'm').id}/*/*_336.0_v3")
    journal.write_bytes(journal.read_bytes()[:-5])

    assert by_tick(store) == {0: 5}
    assert "damaged journal" in caplog.text


def test_a_policy_may_have_the_journals_granularity(tmp_path):
    store = Store(tmp_path, add_on=True, policy=(["count"], [(336, DAY)]))
    post(store, "m", marked(TIMES[0], 5, Flag.FIRST))
    beat(store, TIMES[:10], START)

    store.process()
    assert sum(count for _, count in store.read("r", "m", "count")) == 10


def test_it_refuses_to_wrap_what_it_does_not_know(tmp_path):
    class Changed(FileStorage):
        def _get_splits(self, metrics_aggregations_keys, version=4): ...

    with pytest.raises(SystemExit, match=r"_get_splits is not as in Gnocchi 4\.6 and 4\.7"):
        require_interface(Changed)
    with pytest.raises(SystemExit, match=r"tiered_driver is 'tiered'\. Give one of ceph, file"):
        Store(tmp_path, add_on=True, driver="tiered")
