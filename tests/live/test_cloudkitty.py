"""CloudKitty's quantities for the same guests and periods, from stock and from tiered agents."""

import contextlib
import os
import signal
import time
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest
import requests

from tests.live.stack.analytics import Analytics
from tests.live.stack.ceilometer import Ceilometer
from tests.live.stack.cloudkitty import CloudKitty
from tests.live.stack.shovel import shovel
from tests.support.node.live import BRISK, obey, poll, report
from tests.support.plans import assign_stock, make_plan
from tests.support.service.site import Site
from tests.support.waiting import wait_until

TICK, PERIOD, FLOOR = 2, 4, 8
COUNTER, GAUGE, UNCHARGED = "cpu", "disk.device.capacity", "disk.device.read.bytes"
METRICS = f"""
metrics:
  {COUNTER}:
    unit: ms
    factor: 1/1000000
    groupby: [id]
    extra_args:
      resource_type: instance
      aggregation_method: rate:mean
      force_granularity: {PERIOD}
  {GAUGE}:
    unit: MiB
    factor: 1/1048576
    groupby: [id]
    extra_args:
      resource_type: instance_disk
      aggregation_method: max
      force_granularity: {PERIOD}
"""
UNPROFILED = {"tolerance": 1e12, "flags": ("independent",)}
# For each period, the seconds for which one guest works and the MiB to which its disk grows.
USAGE = ((1.2, 2), (0, 3), (0.6, 5))
# libvirt counts user and system time in steps of 10 ms, and an idle guest takes a step now and
# then. A period has two ends and two polls, so that is up to 20 ms between two agents' means.
CPU_STEPS = 20


@pytest.fixture
def cloudkitty(tmp_path, keystone):
    with contextlib.closing(CloudKitty(tmp_path, keystone, METRICS, PERIOD)) as cloudkitty:
        yield cloudkitty


@pytest.fixture
def deploy(tmp_path_factory, supervisor, rabbitmq, keystone, gnocchi, hypervisor):
    """Make a deployment with a queue of its own, and a publisher in front of Gnocchi or none."""
    policy = f"rated-{uuid.uuid4()}"
    gnocchi.client.archive_policy.create(
        {
            "name": policy,
            "aggregation_methods": ["mean", "max", "rate:mean"],
            "back_window": 100,
            "definition": [{"granularity": PERIOD, "points": 1000}],
        }
    )

    def deploy(name, wrapper=""):
        folder = tmp_path_factory.mktemp(name)
        ceilometer = Ceilometer(supervisor, folder, rabbitmq, keystone, gnocchi, hypervisor)
        # A sink's publishers run in turn, so what is in the file has been given to Gnocchi.
        ceilometer.publish_to(
            f"{wrapper}gnocchi://?archive_policy={policy}&enable_filter_project=false",
            ceilometer.file_publisher(),
        )
        return ceilometer

    return deploy


def serve(analytics, series, metrics_file):
    """The plan has every series as quiet. Only metrics.yml says that some are charged."""
    Site(analytics.database_url).apply(make_plan(series, tick=TICK, floor=FLOOR, tuning=BRISK))
    analytics.options |= {
        "learning": {"interval": 0},
        "profiles": {"sources": "cloudkitty", "absent": "alarms"},
        "profiles_cloudkitty": {"path": metrics_file},
    }
    analytics.start()
    overrides = f"{analytics.url}/v1/overrides"
    wait_until(lambda: "CloudKitty" in requests.get(overrides, timeout=30).text, "the charges")


def sleep_until(moment):
    time.sleep(max(moment - time.time(), 0))


def align(agents):
    """Make agents poll just after each multiple of the tick, and return the next period's start.

    A poll near a boundary could fall in either period. An agent that is held up past a tick polls
    as soon as it can, and counts its intervals from then.
    """
    for agent in agents:
        os.killpg(agent.pid, signal.SIGSTOP)
    start = (int(time.time() + 2 * TICK) // PERIOD + 1) * PERIOD
    sleep_until(start - TICK + 0.05)
    for agent in agents:
        os.killpg(agent.pid, signal.SIGCONT)
    return start


def use(guest, starts):
    """Each change is over before its period's last poll, so every agent reads the same there."""
    for start, (seconds, mebibytes) in zip(starts, USAGE, strict=True):
        sleep_until(start)
        guest.domain.blockResize("vda", mebibytes * 1024)
        if seconds:
            guest.set_load(1)
            sleep_until(start + seconds)
            guest.set_load(0)
    sleep_until(starts[-1] + PERIOD)


def test_cloudkitty_gives_the_same_quantities_with_the_plugin_as_without(
    tmp_path, supervisor, rabbitmq, keystone, gnocchi, hypervisor, cloudkitty, deploy
):
    project = uuid.uuid4().hex
    used, idle = (hypervisor.boot(project=project, load=0) for _ in range(2))
    series = {}
    for guest in (used, idle):
        series |= assign_stock(guest.uuid, COUNTER, **UNPROFILED)
        series |= assign_stock(guest.disk_resource_id, GAUGE, UNCHARGED, **UNPROFILED)
    charged = [key for key in series if key.meter != UNCHARGED]

    # Gnocchi has one resource for a guest, so only the tiered agent's samples go there at once.
    # The others' wait in their queues, and are then moved to a notification agent in turn.
    stock, stock_sink = deploy("stock"), deploy("stock-sink")
    stock.poll(COUNTER, GAUGE, interval=TICK)
    tiered = deploy("tiered", "tiered://?to=")
    poll(tiered, COUNTER, GAUGE, UNCHARGED, tick=TICK)
    # The control has the same plan, but knows of no charges and restores nothing.
    sparse, sparse_sink = deploy("sparse"), deploy("sparse-sink", "tiered://?sparse=*&to=")
    poll(sparse, COUNTER, GAUGE, tick=TICK)
    obey(sparse, series, TICK, FLOOR)

    def is_skipping():
        counts = report(tiered)
        return counts.get("stock", {}).get("polls", 0) > counts["tiered"]["polls"]

    def start_sinks():
        for sink in (stock_sink, sparse_sink):
            sink.configure("notification", batch_size=1000, batch_timeout=1)
            sink.start_notification()

    with ThreadPoolExecutor() as threads:
        notifying = threads.submit(tiered.start_notification)
        analytics = Analytics(supervisor, tmp_path, rabbitmq, keystone)
        serve(analytics, series, cloudkitty.metrics_file)
        analytics.serve(tiered)
        agents = list(threads.map(Ceilometer.start_polling, (stock, tiered, sparse)))
        notifying.result()
        sinking = threads.submit(start_sinks)
        wait_until(is_skipping, "the plan to take effect")
        first = align(agents)
        starts = range(first, first + len(USAGE) * PERIOD, PERIOD)
        use(used, starts)
        assert list(threads.map(lambda agent: agent.stop(), agents)) == [0, 0, 0]
        sinking.result()

    def rate(sink, sent):
        """Leaves the resources without their charged metrics, for the next sink."""
        wait_until(lambda: len(sink.samples()) >= sent, "every sample to be published")
        for key in charged:
            assert gnocchi.measures(key.resource_id, key.meter, refresh=True)
        quantities = cloudkitty.quantities(project, starts)
        for key in charged:
            gnocchi.client.metric.delete(key.meter, key.resource_id)
        return quantities

    with_plugin = rate(tiered, report(tiered)["tiered"]["messages"])
    # Each of stock's messages has one meter of both guests.
    without = rate(stock_sink, 2 * shovel(rabbitmq, stock.sample_queue, stock_sink.sample_queue))
    shovel(rabbitmq, sparse.sample_queue, sparse_sink.sample_queue)
    unrestored = rate(sparse_sink, report(sparse)["tiered"]["messages"])

    def of(meter, quantities):
        return {key: value for key, value in quantities.items() if key[0] == meter}

    assert len(without) == len(charged) * len(starts)
    assert sorted(of(GAUGE, without).values()) == [1, 1, 1, 2, 3, 5]
    busiest, resting, _ = (without[COUNTER, used.uuid, start] for start in starts)
    assert busiest > resting + 2 * CPU_STEPS

    assert of(GAUGE, with_plugin) == of(GAUGE, without)
    assert of(COUNTER, with_plugin) == pytest.approx(of(COUNTER, without), abs=CPU_STEPS)
    assert len(tiered.samples(UNCHARGED)) < len(tiered.samples(GAUGE))

    # CloudKitty bills nothing for a period that has no point.
    for meter in (GAUGE, COUNTER):
        assert set() < of(meter, unrestored).keys() < of(meter, without).keys()
