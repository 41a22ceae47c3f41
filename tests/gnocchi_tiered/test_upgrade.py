"""A store that release 0.2.0 wrote, with that release's own answers."""

import gzip
import json
import tarfile
import uuid
from pathlib import Path

import pytest

from gnocchi_tiered import leave
from tests.support.gnocchi_store import Store
from tests.support.races import races

RELEASE = Path(__file__).parents[1] / "release" / "0.2.0"
PINNED = json.loads(gzip.decompress((RELEASE / "gnocchi.json.gz").read_bytes()))
METRICS = {
    each["name"] if each["name"].startswith("tiered.") else each["id"]: each
    for each in PINNED["metrics"]
}
SPARSE = [name for name, each in METRICS.items() if each["sparse"]]
END = max(each["answers"][0][1][-1][0] for each in map(METRICS.get, SPARSE))


@pytest.fixture
def store(tmp_path):
    with tarfile.open(RELEASE / "gnocchi.tar.gz") as archive:
        archive.extractall(tmp_path / "store", filter="data")
    for sack in (tmp_path / "store").glob("incoming*"):
        sack.rmdir()
    (tmp_path / "store" / "tmp" / "gnocchi-config").unlink()
    store = Store(tmp_path / "store", True, PINNED["policy"])
    for name, each in METRICS.items():
        store.metric(name, uuid.UUID(each["id"]), each["creator"])
    return store


def wrong_answers(store, names=METRICS, before=float("inf")):
    return [
        (name, question)
        for name in names
        for question, answer in METRICS[name]["answers"]
        if [[time, value] for time, value in store.read(name, *question) if time < before]
        != [point for point in answer if point[0] < before]
    ]


def journals(store, name):
    return sorted((store.folder / name).glob("*/*_336.0_v3"))


def test_it_gives_the_same_answers_and_a_read_changes_nothing(store):
    files = store.files()

    assert not wrong_answers(store)
    assert store.files() == files


@pytest.mark.parametrize(("method", "size"), [("rate:mean", 300), ("sum", 3600)])
def test_any_range_is_a_part_of_the_whole(store, method, size):
    for name in SPARSE:
        whole = store.read(name, method, size)
        for start in range(END // size * size - 12 * 3600, END + 7200, 3600):
            part = [point for point in whole if start <= point[0] < start + 3600]
            assert store.read(name, method, size, start, start + 3600) == part


@pytest.mark.parametrize("is_compacted", [False, True])
def test_new_readings_carry_on_from_the_filled_ones(store, is_compacted):
    last = {name: store.read(name)[-1][1] for name in SPARSE}

    store.poll(END + 307, {name: value + 5 for name, value in last.items()})
    if is_compacted:
        store.compact()

    assert not wrong_answers(store, before=END // 7200 * 7200)
    for name in SPARSE:
        assert store.read(name, "rate:mean")[-1] == (END + 300, 5)
        assert store.read(name, "count", 3600)[-1][1] == END % 3600 // 300 + 2
        assert bool(journals(store, name)) != is_compacted


def test_stock_gives_the_same_answers_after_leaving(store):
    assert store.leave() == len(SPARSE)
    store.restart(with_add_on=False)

    assert not wrong_answers(store)
    assert not list(store.folder.rglob("*_336.0_v3"))


def about_to_be_converted(store):
    """One metric with a measure queued. The others would only add steps to each race."""
    metric = store.metric(SPARSE[0])
    store.index.metrics = {metric.id: metric}
    store.queue(SPARSE[0], [(END + 7200, 1)])
    return metric


def test_leaving_finds_a_metric_that_metricd_converts_meanwhile(store):
    metric = about_to_be_converted(store)

    def remaining(store):
        return list(leave.remaining(store.compactor))

    assert all(metric in found for found, _ in races(store, remaining, Store.process))


@pytest.mark.parametrize("convert", [Store.process, Store.leave])
def test_a_read_misses_nothing_while_its_metric_is_converted(store, convert):
    metric = about_to_be_converted(store)

    def read(store):
        return store.read(metric.name, stop=END)

    before = read(store)

    assert before
    assert all(found == before for found, _ in races(store, read, convert))


def test_a_zero_filled_journal_is_set_aside_and_harms_no_other_metric(store):
    journal = journals(store, SPARSE[0])[0]
    journal.write_bytes(bytes(journal.stat().st_size))

    for name in SPARSE:
        store.queue(name, [(END + 7200, 1)])
    store.process()

    assert not wrong_answers(store, SPARSE[1:], before=END)
    assert store.read(SPARSE[0])[-1] == (END + 7200, 1)
    (report,) = store.driver.state.report()["damaged"]
    assert SPARSE[0] in report["name"]


def test_truncated_ticks_leave_the_readings_that_were_sent(store):
    whole = store.read(SPARSE[0])
    for folder in store.folder.glob("*-*-*"):
        for ticks in () if folder.name in METRICS else journals(store, folder.name):
            ticks.write_bytes(ticks.read_bytes()[:20])

    assert set(whole[:30]) < set(store.read(SPARSE[0])) < set(whole)
