"""What readers get with the add-on, against what they get from stock in the same story."""

import contextlib
import math
import random
import time
from types import SimpleNamespace
from unittest import mock

import pytest
from gnocchiclient.exceptions import BadRequest

from ceilometer_tiered import _add_on
from ceilometer_tiered._add_on import AddOnClient
from ceilometer_tiered.core.restore import HEARTBEAT_KEY, HEARTBEAT_METER, decode_heartbeat
from gnocchi_tiered._storage.leaving import fill_for_good
from tests.support.gnocchi_store import DAY, START

METHODS = ["mean", "min", "max", "sum", "count", "std", "median", "first", "last", "95pct"]
RATES = ["rate:mean", "rate:max", "rate:sum", "rate:count"]
DEFINITION = [(300, 30 * DAY), (1800, 60 * DAY)]


def answers(site, **options):
    return {
        (*series, method): site.store.read(*series, method, **options)
        for series in site.series()
        for method in ("mean", "rate:mean")
    }


def stored(site):
    method = min(site.store.policy.aggregation_methods)
    return sum(len(site.store.read(*series, method, as_stock=True)) for series in site.series())


def change(site):
    site.vms[0].memory += 100
    site.vms[0].rates["cpu"] += 500


def stop(site):
    site.vms[0].state = "shutdown"
    site.run(3)
    site.vms[0].state = "running"
    site.vms[0].counters.clear()


def delete(site):
    del site.agent.hypervisor.instances[site.vms[0].id]


def detach(site):
    site.vms[0].disks = []


def fail_a_poll(site):
    site.agent.hypervisor.failing.add("inspect_disks")
    site.run()
    site.agent.hypervisor.failing.clear()


def fail_discovery(site):
    site.agent.hypervisor.failing.add("discover")
    site.run(2)
    site.agent.hypervisor.failing.clear()


def kill(site):
    site.agent.wait(900)
    delete(site)
    site.start_agent()


def restart(site):
    site.deliver(site.agent.stop())
    site.start_agent()


def migrate(site):
    site.vms[0].counters.clear()
    site.start_agent("node-2")


def lose_a_change(site):
    change(site)
    site.look()


def lose_an_end(site):
    delete(site)
    site.look()


def lose_half_an_hour(site):
    for _ in range(6):
        lose_a_change(site)


def lose_the_plan(site):
    site.agent.plan_file.unlink()
    site.run(3)
    site.obey()


def restart_the_publisher(site):
    change(site)
    site.start_publisher()


@pytest.mark.parametrize(
    "event",
    [
        *(change, stop, delete, detach, fail_a_poll, fail_discovery, kill, restart, migrate),
        *(lose_an_end, lose_the_plan, restart_the_publisher),
    ],
)
def test_answers_are_stocks_up_to_the_present(side_by_side, event):
    def story(site):
        site.run(6)
        event(site)
        site.run(6)

    stock, ours = side_by_side(story)

    assert answers(ours) == answers(stock)
    assert stored(ours) < 0.7 * stored(stock)


@pytest.mark.parametrize("event", [lose_a_change, lose_half_an_hour])
def test_lost_messages_cost_only_their_own_ticks(side_by_side, event):
    def story(site):
        site.run(5)
        event(site)
        site.run(1)

    stock, ours = side_by_side(story)

    for key, points in answers(ours).items():
        # The next heartbeat also brings real readings of the lost ticks.
        assert set(answers(stock)[key]) <= set(points)
    quiet = (ours.vms[1].id, "memory.usage")
    assert ours.store.read(*quiet) == stock.store.read(*quiet)


def test_only_heartbeats_are_needed_and_in_any_order(side_by_side):
    def story(site):
        site.run(3)
        ticks = []
        for _ in range(4):
            change(site)
            ticks += [site.look(), site.look()]
        for samples in random.Random(1).sample(ticks, len(ticks)) if site.tiered else ticks:
            site.deliver(s for s in samples if s.name == HEARTBEAT_METER or not site.tiered)

    stock, ours = side_by_side(story)

    assert answers(ours) == answers(stock)


@contextlib.contextmanager
def without_resources(site, for_seconds):
    """Gnocchi knows no instance or disk until the publisher has waited so long. Yields a clock."""
    clock = SimpleNamespace(seconds=0, time=time.time)
    clock.monotonic = lambda: clock.seconds
    clock.sleep = lambda seconds: setattr(clock, "seconds", clock.seconds + seconds)
    post = AddOnClient._post

    def refuse(client, batch):
        unknown = [{"original_resource_id": n} for n in batch if not n.startswith(HEARTBEAT_METER)]
        if unknown and clock.seconds < for_seconds:
            raise BadRequest(400, {"cause": "Unknown resources", "detail": unknown})
        post(client, batch)

    if site.tiered:
        site.publisher._add_on._next_check = 0
    with mock.patch.object(_add_on, "time", clock), mock.patch.object(AddOnClient, "_post", refuse):
        yield clock


@pytest.mark.parametrize(("seconds", "ticks"), [(3, 8), (math.inf, 2)])
def test_a_new_series_loses_nothing_to_heartbeats_that_outrun_its_resource(
    side_by_side, seconds, ticks
):
    def story(site):
        with without_resources(site, seconds):
            for _ in range(ticks):
                site.run()
                site.vms[0].memory += 100
        site.run(4)

    stock, ours = side_by_side(story)

    assert answers(ours) == answers(stock)


def test_a_resource_that_never_comes_is_waited_for_once_and_not_at_its_first_tick(run_site):
    waited = []

    def story(site):
        with without_resources(site, math.inf) as clock:
            for _ in range(4):
                site.run()
                waited.append(clock.seconds)

    run_site(story)

    assert waited == [0, 20, 20, 20]


@pytest.mark.parametrize("damage", [{"format": 2}, {"body": "x"}, {"time": None}, {"body": 1}])
def test_a_damaged_heartbeat_costs_its_tick(run_site, caplog, damage):
    def story(site):
        site.run(4)
        [heartbeat] = site.look()
        heartbeat.resource_metadata[HEARTBEAT_KEY] |= damage
        site.deliver([heartbeat])
        site.run()

    site = run_site(story)

    assert len(site.store.read(site.vms[0].id, "cpu")) == 5
    assert "A tick of node-1 is lost; the next makes up: a heartbeat is" in caplog.text


def test_a_short_tick_adds_no_point(side_by_side):
    def story(site):
        site.obey(tier="busy")
        for _ in range(3):
            site.run(4)
            change(site)

    stock, ours = side_by_side(story, tick=60)

    assert answers(ours) == answers(stock)


def test_a_gnocchi_without_the_add_on_gets_restored_points(run_site, caplog):
    site = run_site(lambda site: site.run(13), add_on=False)

    assert {len(site.store.read(*series)) for series in site.series() if "cpu" not in series} >= {
        13
    }
    assert "API workers runs without the add-on" in caplog.text


def test_a_sink_gets_only_its_own_meters(run_site):
    site = run_site(lambda site: site.run(3), meters=["cpu", HEARTBEAT_METER])
    heartbeats = [sample for sample in site.agent.sent if sample.name == HEARTBEAT_METER]

    batch = site.publisher._add_on._missing(decoded(heartbeats[0]), 0)
    assert {meter for metrics in batch.values() for meter in metrics} == {"cpu"}


def decoded(sample):
    return decode_heartbeat(sample.resource_metadata[HEARTBEAT_KEY])


def test_a_sink_that_no_heartbeat_reaches_restores(run_site, caplog):
    site = run_site(lambda site: site.run(13), meters=["memory.usage"])

    assert len(site.store.read(site.vms[0].id, "memory.usage", as_stock=True)) == 13
    assert "Restoring in spite of fill=true" in caplog.text


def random_story(seed):
    def story(site):
        chance = random.Random(seed)
        # Over the end of a journal's two weeks, and with a dense start in an open bucket.
        site.agent.wait(14 * DAY - START % (14 * DAY) - 7 * 3600 // 2 + 7)
        site.agent.plan_file.unlink()
        site.run(2)
        site.obey()
        for _ in range(60):
            for vm in site.vms:
                step = chance.choice([2, 2, 2, 2, 2, 2, 40])
                vm.memory += chance.uniform(-step, step)
                vm.rates["cpu"] = max(0, vm.rates["cpu"] + chance.randint(-step, step))
            if chance.random() < 0.06:
                chance.choice([stop, fail_a_poll, fail_discovery, restart, migrate])(site)
            site.run()

    return story


def allowed(meter, method, size, tolerance):
    """The most by which an answer may differ, if each point or rate is within the tolerance."""
    each = tolerance if meter == "memory.usage" else tolerance * 300 + 1
    if meter == "memory.usage" and method.startswith("rate:"):
        each *= 2
    elif meter != "memory.usage" and not method.startswith("rate:"):
        # A counter's level is exact at its readings, which are at most twelve ticks apart.
        each *= 12
    factor = {"count": 0, "sum": size // 300, "std": 2}.get(method.removeprefix("rate:"), 1)
    return each * factor + 1e-6


@pytest.mark.parametrize("seed", range(2))
def test_random_queries_on_random_series_are_within_tolerance(side_by_side, seed):
    methods = (METHODS + RATES)[seed::2]
    stock, ours = side_by_side(random_story(seed), policy=(methods, DEFINITION))
    chance, end = random.Random(seed), ours.agent.now.timestamp()
    queries, differing = [], 0

    for _ in range(400):
        series, method = chance.choice(ours.series()), chance.choice(methods)
        size = chance.choice([300, 1800])
        start, stop = sorted(end - chance.uniform(-600, 6 * 3600) for _ in range(2))
        resample = chance.choice([None, None, 3600, "W"]) if method in METHODS[:3] else None
        # Stock fails on a start with a calendar's grouping.
        start = None if resample == "W" else start
        query = (
            *series,
            method,
            size,
            *(chance.choice([t, t, None]) for t in (start, stop)),
            resample,
        )
        expected, found = stock.store.read(*query), ours.store.read(*query)
        assert [at for at, _ in found] == [at for at, _ in expected], query
        limit = allowed(series[1], method, size, ours.tolerance)
        assert all(abs(a - b) <= limit for (_, a), (_, b) in zip(found, expected, strict=True)), (
            query
        )
        differing += found != expected
        queries.append((query, found))

    assert differing > 50
    assert stored(ours) < 0.5 * stored(stock)
    for series in ours.series():
        fill_for_good(ours.store.driver, ours.store.metric(*series))
    assert all(ours.store.read(*query, as_stock=True) == found for query, found in queries)
