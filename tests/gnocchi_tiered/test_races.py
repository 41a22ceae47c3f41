"""Two jobs on one metric, with the second overtaking the first at each of its steps in turn."""

import itertools

import pytest

from gnocchi_tiered.state import Leaving
from tests.support.gnocchi_store import DAY, START, Store
from tests.support.races import races

POLICY = (["rate:mean"], [(300, 30 * DAY), (1800, None)])


def poll(store, host="node", tick=10):
    try:
        store.poll(START + 300 * tick, {"a": tick**4}, host=host, run=tick)
    except Leaving:
        store.post("a", [(START + 300 * tick, tick**4)])


def queue(store):
    (store.queue if store.has_add_on else store.post)("a", [(START + 3900, 30_000)])
    store.process()


def compact(store):
    """As metricd does it."""
    if store.has_add_on:
        store.compactor._looks.clear()
        store.compactor.run()


JOBS = {
    "poll": poll,
    "poll elsewhere": lambda store: poll(store, "other", 11),
    "post": lambda store: store.post("a", [(START + 3600, 20_000)]),
    "queue": queue,
    "compact": compact,
    "leave": lambda store: store.has_add_on and store.leave(),
    "queue and leave": lambda store: (queue(store), store.has_add_on and store.leave()),
    "read": lambda store: store.read("a", "rate:mean"),
}
PAIRS = [*itertools.permutations(JOBS.keys() - {"queue and leave"}, 2), ("read", "queue and leave")]


def with_a_past(folder, with_add_on, past):
    """Seven readings in stock's format or compacted, and three in a log."""
    store = Store(folder, with_add_on and past == "compacted", POLICY)
    for tick in range(10):
        if tick == 7:
            store.compact()
            store.restart(with_add_on)
        store.poll(START + 300 * tick, {"a": tick**4})
    return store


@pytest.mark.parametrize("past", ["stock's", "compacted"])
@pytest.mark.parametrize(("first", "second"), sorted(PAIRS))
def test_the_answers_are_stocks_for_one_order_of_the_two(
    tmp_path, monkeypatch, first, second, past
):
    monkeypatch.setattr("gnocchi_tiered.level.RECENT_POINTS", 2)
    monkeypatch.setattr("gnocchi_tiered.compaction._OLDEST_LOG", 0)
    monkeypatch.setattr("os.fsync", lambda _: None)
    reads, answers = [], []
    for order in ((first, second), (second, first)):
        stock = with_a_past(tmp_path / order[0], False, past)
        for job in order:
            reads.append(JOBS[job](stock))
            stock.process()
        answers.append(stock.answers())
    ours = with_a_past(tmp_path / "ours", True, past)

    for steps, both in enumerate(races(ours, JOBS[first], JOBS[second])):
        results = dict(zip((first, second), both, strict=True))
        assert "read" not in results or results["read"] in reads, steps
        ours.process()
        assert (found := ours.answers()) in answers, steps
        ours.compact()
        assert ours.answers() == found, steps
        if "leave" in results:
            assert not list(ours.folder.glob("*-*/tiered.*")), steps
