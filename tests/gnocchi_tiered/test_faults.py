"""Lost, late and damaged things, beside a stock Gnocchi that is told the same."""

import itertools
import random
import shutil
import time

import pytest

from gnocchi_tiered import log, objects
from gnocchi_tiered.frames import Frames
from gnocchi_tiered.state import Leaving
from tests.support.gnocchi_store import DAY, HOUR, START, Pair


class Killed(BaseException):
    pass


def log_file(store):
    (path,) = (store.folder / "tiered.logs").iterdir()
    return path


def object_of(store, name, pattern):
    return min((store.folder / str(store.metric(name).id)).glob(f"tiered.{pattern}"))


def set_aside(store):
    return [path.read_bytes() for path in (store.folder / "tiered.damaged").iterdir()]


def zero_fill(path):
    path.write_bytes(bytes(path.stat().st_size))
    return path.read_bytes()


@pytest.mark.parametrize("odd", ["a", "tenant's"])
def test_a_timestamp_in_milliseconds_stalls_no_other_metric(pair, odd):
    pair.run(range(3))

    pair.ours.queue(odd, [(None, 1)])
    for tick in range(5):
        pair.post("another tenant's", [(START + 300 * tick, tick)])
    pair.run(range(3, 6))
    pair.ours.compact()

    assert len(pair.check()["another tenant's", "mean", 300]) == 5


def test_two_hosts_of_one_name(pair):
    for tick in range(12):
        pair.run([tick], names="a", run=1, number=tick)
        pair.run([tick], names="b", run=2, number=tick + 500)

    pair.check()


@pytest.mark.parametrize("compacted_at", [None, 23, 26])
def test_the_clock_steps_back_an_hour(pair, compacted_at):
    for tick in range(40):
        pair.poll(START + 300 * tick - (HOUR - 1) * (tick >= 24), {"cpu": 300_000.0 * tick})
        if tick == compacted_at:
            pair.ours.compact()

    assert len(pair.check()["cpu", "mean", 300]) == 28


def test_a_series_moves_to_another_host_and_back(pair):
    for tick, host in enumerate("aaabbbbaaab"):
        pair.run([tick], host=host, run=ord(host))
        if tick == 5:
            pair.ours.compactor.compact(sorted(pair.ours.driver.logs.names())[:1])

    pair.check()
    pair.ours.compact()
    pair.check()


def test_batches_in_any_order_and_twice_are_as_in_order(pair):
    for tick in range(30):
        pair.stock.poll(START + 300 * tick, {"a": tick**2})
    for tick in random.Random(0).sample([*range(30), 3, 17], 32):
        pair.ours.poll(START + 300 * tick, {"a": tick**2}, number=tick)

    pair.check()
    pair.ours.compact()
    pair.check()


def test_workers_with_and_without_the_add_on_take_turns_while_metricd_is_behind(pair):
    for tick in range(40):
        pair.stock.poll(START + 300 * tick, {"a": tick**2})
        if tick % 3:
            pair.ours.poll(START + 300 * tick, {"a": tick**2})
        else:
            pair.ours.queue("a", [(START + 300 * tick, tick**2)])

    pair.ours.compact()

    pair.check()


def test_what_a_metricd_without_the_add_on_stored_is_taken_in(pair):
    pair.run(range(4))
    pair.ours.compact()
    pair.ours.restart(with_add_on=False)
    pair.run(range(4, 7))
    pair.ours.restart(with_add_on=True)
    pair.run(range(7, 9))

    pair.ours.compact()

    pair.check()


def test_a_lost_queue_is_a_gap(pair):
    pair.run(range(3))
    pair.ours.queue("a", [(START + 900, 5)])

    for sack in pair.ours.folder.glob("incoming*/*"):
        shutil.rmtree(sack)
    pair.run(range(4, 7))

    pair.check()


def test_reads_need_no_incoming_driver(pair):
    pair.run(range(5))

    for sack in pair.ours.folder.glob("incoming*"):
        sack.rmdir()
    (pair.ours.folder / "tmp" / "gnocchi-config").write_text("down")

    pair.check()


@pytest.mark.parametrize("backed_up_at", [0, 4])
def test_a_metric_that_is_restored_from_an_older_backup_has_a_gap(pair, tmp_path, backed_up_at):
    folders = {each: each.folder / str(each.metric("a").id) for each in (pair.stock, pair.ours)}
    pair.post("a", [(START - 300, 1)])
    pair.run(range(backed_up_at))
    pair.ours.compact()
    for store, folder in folders.items():
        shutil.copytree(folder, tmp_path / f"backup-{store.folder.name}")
    pair.run(range(backed_up_at, 9))
    pair.ours.compact()

    for store, folder in folders.items():
        shutil.rmtree(folder)
        shutil.copytree(tmp_path / f"backup-{store.folder.name}", folder)
    pair.run(range(9, 12))
    pair.ours.compact()

    assert len(pair.check()["a", "mean", 300]) == 1 + backed_up_at + 3


def test_a_read_creates_nothing(pair):
    pair.run(range(3))
    pair.post("odd", [(second, 2.0**40 + second) for second in (1, 60, DAY, START)])
    pair.ours.metric("never sent")
    files = pair.ours.files()

    pair.check(["a", "odd", "never sent"])
    pair.ours.read("a", size=60)

    assert pair.ours.files() == files


def test_a_damaged_frame_costs_its_own_tick(pair):
    pair.run(range(3))
    size = log_file(pair.ours).stat().st_size
    pair.ours.poll(START + 900, {"a": 1, "b": 2})
    pair.run([4, 5])
    damaged = bytearray(log_file(pair.ours).read_bytes())
    damaged[size + 30] ^= 1
    log_file(pair.ours).write_bytes(damaged)
    pair.ours.restart(with_add_on=True)

    pair.check()
    pair.run([6])

    pair.check()
    assert set_aside(pair.ours) == [damaged]
    assert not Frames(log_file(pair.ours).read_bytes()).is_damaged


def test_half_a_frame_was_never_acknowledged(pair):
    pair.run(range(3))
    pair.ours.poll(START + 900, {"a": 1, "b": 2})
    log_file(pair.ours).write_bytes(log_file(pair.ours).read_bytes()[:-5])

    pair.check()
    pair.run([4, 5])
    pair.check()


def test_a_zero_filled_log_costs_its_own_hours_and_no_other_host(pair):
    pair.run(range(3))
    pair.ours.compact()
    pair.ours.poll(START + 900, {"a": 1, "b": 2})
    damaged = zero_fill(log_file(pair.ours))

    pair.run(range(4, 6))
    pair.run(range(6), names="c", host="other")
    assert pair.ours.compact()

    pair.check()
    assert set_aside(pair.ours) == [damaged]


@pytest.mark.parametrize("name", ["head", "chunk-300*"])
def test_a_damaged_object_of_one_metric_is_set_aside(pair, monkeypatch, name):
    monkeypatch.setattr("gnocchi_tiered.level.RECENT_POINTS", 10)
    pair.run(range(40))
    pair.ours.compact()
    damaged = zero_fill(object_of(pair.ours, "a", name))

    assert set() < set(pair.ours.read("a")) < set(pair.stock.read("a"))
    pair.run(range(40, 60))
    assert pair.ours.compact()

    pair.check("b")
    assert set(pair.stock.read("a")[40:]) < set(pair.ours.read("a")) < set(pair.stock.read("a"))
    assert set_aside(pair.ours) == [damaged]
    assert str(pair.ours.metric("a").id) in pair.ours.driver.state.report()["damaged"][0]["name"]


def test_a_metric_that_cannot_be_written_keeps_its_readings_in_the_log(pair):
    pair.run(range(5))
    obstacle = pair.ours.folder / str(pair.ours.metric("a").id) / "draft.tiered.head"
    obstacle.mkdir()

    assert not pair.ours.compact()

    pair.check()
    (left,) = map(pair.ours.driver.logs.read, pair.ours.driver.logs.names())
    assert left.metric_ids(with_readings=True) == {pair.ours.metric("a").id}
    obstacle.rmdir()
    assert pair.ours.compact()
    pair.check()


def test_deleting_a_metric_takes_its_readings_out_of_the_logs(pair):
    secret = b"\x11\x22\x33\x44\x55\x66\x77\x40"
    for is_fast in (False, True):
        values = {"a": 1, "b": memoryview(secret).cast("d")[0]}
        pair.poll(START + 60 * is_fast, values, is_fast=is_fast)
    deleted = pair.ours.metric("b").id

    pair.ours.delete("b")

    left = b"".join(filter(None, pair.ours.files().values()))
    assert secret not in left
    assert deleted.bytes not in left
    pair.check("a")


def test_the_logs_of_a_silent_host_go_and_so_do_old_readings(tmp_path, monkeypatch):
    monkeypatch.setattr("gnocchi_tiered.level.RECENT_POINTS", 10)
    pair, counts = Pair.of(tmp_path, (["mean"], [(300, 30 * DAY)])), []
    for day in range(0, 160, 8):
        pair.run(range(288 * day, 288 * day + 5), names="a", host=f"host-{day}")
        later = time.time() + DAY
        with monkeypatch.context() as patch:
            patch.setattr("time.time", lambda later=later: later)
            for _ in range(2):
                pair.ours.restart(with_add_on=True)
                pair.ours.compactor.run()
        counts.append(len(pair.ours.files()))

    assert not pair.ours.driver.logs.names()
    assert max(counts[10:]) <= max(counts[:10])
    pair.check()
    pair.check(stop=START + 110 * DAY)


def test_a_log_is_compacted_when_it_is_long_enough(pair):
    pair.run(range(71), names="a")
    pair.ours.compactor.run()
    assert not list(pair.ours.folder.rglob("tiered.head"))

    pair.run([71], names="a")
    pair.ours.compactor.run()

    ((name, is_due),) = pair.ours.driver.logs.names().items()
    assert not is_due
    assert not pair.ours.driver.logs.read(name).most_readings()
    pair.check()


def test_a_host_is_compacted_when_any_of_its_logs_is_long_enough(pair):
    pair.poll(START - 60, {"a": 1}, is_fast=True)
    pair.run(range(72), names="a")

    pair.ours.compactor.run()

    logs = pair.ours.driver.logs
    assert [logs.read(name).most_readings() for name in logs.names()] == [0, 0]


def test_a_host_that_failed_is_tried_again_only_later(pair, monkeypatch):
    pair.run(range(72), names="a")
    head = pair.ours.folder / str(pair.ours.metric("a").id) / "tiered.head"
    obstacle = head.with_name("draft.tiered.head")
    obstacle.mkdir()
    pair.ours.compactor.run()
    obstacle.rmdir()
    pair.run(range(72, 84), names="a")

    pair.ours.compactor.run()
    assert not head.exists()

    monkeypatch.setattr("time.monotonic", lambda now=time.monotonic: now() + HOUR)
    pair.ours.compactor.run()
    assert head.exists()
    pair.check()


def test_a_read_that_a_compaction_overtakes_counts_nothing_twice(pair):
    pair.run(range(5), names="a")
    pair.poll(START + 300, {"a": -1})
    logs, metric = pair.ours.driver.logs, pair.ours.metric("a")
    stale = {name: logs.read(name) for name in logs.names()}
    pair.ours.compact()
    pair.poll(START + 300, {"a": -2}, host="other", run=2)
    pair.ours.compact()
    pair.ours.compact()
    pair.poll(START + 1500, {"a": 7}, host="other", run=2)
    pair.ours.compact()

    names = pair.ours.driver.objects.names(metric)
    archive = pair.ours.driver.archive(metric, names, read=stale)

    found = archive.answer(metric.archive_policy.aggregations[0], None, None, None)
    assert found.values.tolist() == [value for _, value in pair.stock.read("a")]


def test_a_metric_that_lost_its_pointer_gets_it_back(pair):
    pair.run(range(3), names="a")
    object_of(pair.ours, "a", log.POINTER + "*").unlink()
    pair.ours.compact()

    pair.run([3], names="a")

    pair.check()


def test_a_queued_measure_goes_among_readings_that_were_never_compacted(pair):
    pair.run([0, 1], names="a")
    pair.stock.poll(START + 2 * HOUR, {"a": 5})

    pair.ours.queue("a", [(START + 2 * HOUR, 5)])
    pair.ours.process()

    pair.check()


def test_granularities_that_do_not_divide_each_other(tmp_path):
    pair = Pair.of(tmp_path, (["sum", "rate:sum"], [(420, DAY), (600, DAY)]))

    pair.run(range(30), names="a")

    pair.check()
    pair.ours.compact()
    pair.check()


def test_metricd_is_missed_after_three_reports(pair, monkeypatch):
    state, now = pair.ours.driver.state, time.time()
    pair.ours.compactor.run()

    for minutes, runs in ((14, True), (16, False)):
        monkeypatch.setattr("time.time", lambda minutes=minutes: now + 60 * minutes)
        assert state.report()["metricd"] is runs


def test_batches_are_taken_again_when_leaving_is_called_off(pair):
    state = pair.ours.driver.state
    pair.ours.compactor.run()
    state.set_leaving(True)
    assert "being removed" in state.refusal()

    for _ in range(2):
        state.set_leaving(False)

    assert state.refusal() is None


def test_a_late_measure_that_leaving_overtakes_is_kept(pair):
    pair.run(range(3))
    compactor = pair.ours.compactor

    def sack_after_leaving(*arguments):
        del compactor.sack
        pair.ours.leave()
        pair.ours.queue("a", [(START + 1200, 6)])
        return compactor.sack(*arguments)

    compactor.sack = sack_after_leaving
    pair.stock.post("a", [(START + 1200, 6)])
    pair.post("a", [(START + 900, 5)])
    pair.ours.restart(with_add_on=False)

    pair.check()
    assert pair.ours.read("a")[-2:] == [(START + 893, 5), (START + 1193, 6)]


def test_a_batch_that_leaving_overtakes_is_refused(pair):
    pair.run(range(3))
    pair.ours.leave()
    files = pair.ours.files()

    with pytest.raises(Leaving):
        pair.ours.poll(START + 900, {"a": 5})

    assert pair.ours.files() == files


def test_a_new_log_is_listed_before_its_batch_looks_for_leaving(pair, monkeypatch):
    driver, listed = pair.ours.driver, []
    monkeypatch.setattr(driver.state, "is_leaving", lambda: listed.extend(driver.logs.names()))

    pair.run(range(2))

    assert listed == [log_file(pair.ours).name.removeprefix("tiered.")]


def test_a_large_host_has_several_logs(pair, monkeypatch):
    monkeypatch.setattr("gnocchi_tiered.log._METRICS_A_LOG", 4)
    pair.run(range(3), names="abc")
    pair.run(range(3, 6), names="abcdefghijklmnopqrst")

    assert len(pair.ours.driver.logs.names()) > 2
    pair.check()
    pair.ours.compact()
    pair.check()


@pytest.mark.parametrize("job", ["poll", "compact", "leave"])
def test_a_kill_before_any_write_loses_nothing(tmp_path, monkeypatch, job):
    monkeypatch.setattr("gnocchi_tiered.level.RECENT_POINTS", 2)
    policy = (["sum", "rate:mean"], [(300, 30 * DAY), (900, None)])

    def work(pair):
        if job == "poll":
            pair.ours.poll(START + 3000, {"a": 1, "new": 2}, host="other")
        else:
            getattr(pair.ours, job)()

    for lives in itertools.count():
        (tmp_path / str(lives)).mkdir()
        pair = Pair.of(tmp_path / str(lives), policy)
        pair.run(range(5), names="a")
        pair.ours.compact()
        pair.run(range(5, 10), names="a")
        with monkeypatch.context() as patch:
            kill_after(lives, patch, pair.ours.driver)
            try:
                work(pair)
            except Killed:
                pass
            else:
                break
        pair.ours.restart(with_add_on=True)
        pair.check()
        pair.post("a", [(START + 3300, 5)])
        pair.ours.leave()
        pair.ours.restart(with_add_on=False)
        pair.run([12, 13], names="a")
        pair.check()
        assert not list(pair.ours.folder.glob("*-*/tiered.*"))
    assert lives > 2


def kill_after(writes, patch, driver):
    count = itertools.count()

    def dying(function):
        def call(*arguments, **options):
            if next(count) >= writes:
                raise Killed
            return function(*arguments, **options)

        return call

    for name in ("put", "append", "delete"):
        patch.setattr(objects.FileObjects, name, dying(getattr(objects.FileObjects, name)))
    for name in ("_store_metric_splits_unbatched", "_store_unaggregated_timeseries_unbatched"):
        patch.setattr(driver, name, dying(getattr(driver, name)))
