"""What the Gnocchi add-on leaves of stock's costs, on the real stack and beside stock in one run.

It starts the live tests' servers, so run it from the top of the repository with their Python:

    python -m benchmarks.gnocchi_add_on bitbrains.parquet --split 2013-08-22T00:00:00Z

The trace has Bitbrains' six gauges, from which each instance gets twelve of stock's meters. The
plan is learned from what comes before the split, with the shipped defaults.

- Points, bytes and reads: the replay's points are loaded through each Gnocchi's storage driver.
- CPU: the real polling agent, over a stand-in for libvirt, makes one host's messages. They go tick
  by tick through RabbitMQ to a real notification agent, Gnocchi's API and metricd.
"""

import argparse
import contextlib
import json
import logging
import os
import platform
import statistics
import tempfile
import time
import uuid
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import numpy as np
import oslo_messaging
import psutil
from ceilometer.compute.virt import inspector
from gnocchi import carbonara, indexer
from keystoneauth1.session import Session
from oslo_config import cfg
from oslo_messaging.notify import _impl_test as bus

from analytics.history.series import SeriesHistory
from analytics.history.sources import open_history
from analytics.presets import Basis, load_preset
from analytics.replay import replay, score
from analytics.simulator import AgentOptions
from ceilometer_tiered.core import Facts, Kind, SeriesKey, owner_of
from ceilometer_tiered.core.times import DAY, HOUR, format_time, parse_time
from ceilometer_tiered.files import load_rule_set
from gnocchi_tiered import HEARTBEAT_METRIC, Flag, Marker
from tests.live.stack.ceilometer import Ceilometer
from tests.live.stack.gnocchi import Gnocchi
from tests.live.stack.keystone import REGION
from tests.live.stack.ports import LOOPBACK
from tests.live.stack.servers import Servers
from tests.support.gnocchi_store import Store
from tests.support.node.agent import Agent, stock_source, tiered_source
from tests.support.node.hypervisor import Hypervisor, Instance
from tests.support.waiting import wait_until

STEP = 300
INSTANCES_A_HOST = 25
CONTROL_EVERY = 100
# Each counter's gauge in the trace, and its rise in a second at a level of 1.
COUNTERS = {
    "cpu": ("cpu_util", 1e7),
    **{
        f"disk.device.{way}.{what}": (f"disk.{way}.rate", scale)
        for way in ("read", "write")
        for what, scale in (("bytes", 1024), ("requests", 1 / 16))
    },
    **{
        f"network.{way}.{what}": (f"network.{way}.rate", scale)
        for way in ("incoming", "outgoing")
        for what, scale in (("bytes", 1024), ("packets", 1.25))
    },
}
METERS = (*COUNTERS, "memory.usage", "memory.resident", "power.state")
DISK_FIELDS = ("read_bytes", "read_requests", "write_bytes", "write_requests")
NIC_FIELDS = ("rx_bytes", "rx_packets", "tx_bytes", "tx_packets")


def resource_of(instance, meter):
    ids = {"disk": f"{instance}-vda", "network": Instance(instance).nic_id}
    return ids.get(meter.split(".")[0], instance)


def stock_meters(trace, instances):
    """The history of the first instances, under stock's names and with ids like Nova's."""
    gauges = {series.key: series for series in trace}
    history = []
    for name in sorted({key.resource_id for key in gauges})[:instances]:
        instance = str(uuid.uuid5(uuid.NAMESPACE_OID, name))
        for meter in METERS:
            source, scale = COUNTERS.get(meter, ("memory.usage", 0))
            gauge = gauges[SeriesKey(name, source)]
            values = np.round(np.cumsum(gauge.values * scale * STEP)) if scale else gauge.values
            values = np.ones(len(values)) if meter == "power.state" else values
            facts = Facts(SeriesKey(resource_of(instance, meter), meter), "project-1", {})
            kind = Kind.CUMULATIVE if scale else Kind.GAUGE
            history.append(SeriesHistory(facts, kind, gauge.times, values))
    return history


class Loader:
    """Writes a replay's points into a Gnocchi, all of them or as the add-on would get them."""

    def __init__(self, gnocchi, sparse):
        self._gnocchi, self._sparse = gnocchi, sparse
        self._store = Store(gnocchi.storage["file_basepath"], sparse)
        self._rated = self._store.policy
        self._plain = Store(self._store.folder, sparse, (["mean"], [(STEP, 30 * DAY)])).policy
        self._creator = None
        self.points, self.cpu_ids = 0, []

    def load(self, tracks):
        policy = self._gnocchi.archive_policy(STEP)
        hosts = {}
        for track in tracks:
            hosts.setdefault(owner_of(track.series.facts.key.resource_id), len(hosts))
        ticks = np.unique(np.concatenate([t.series.times[t.start :] for t in tracks]))
        # A real tick is up to a second late, which a journal has to store.
        late = np.random.default_rng(0).integers(1000, size=len(ticks))
        for number, track in enumerate(tracks):
            resource, meter = track.series.facts.key
            is_counter = track.series.kind is Kind.CUMULATIVE
            metric_id = uuid.uuid4()
            if meter == "cpu":
                wanted = {"id": resource, "metrics": {meter: {"archive_policy_name": policy}}}
                made = self._gnocchi.client.resource.create("generic", wanted)
                metric_id, self._creator = uuid.UUID(made["metrics"][meter]), made["creator"]
                self.cpu_ids.append(str(metric_id))
            values = track.series.values[track.start :]
            times = track.series.times[track.start :]
            times = times * 1000 + late[np.searchsorted(ticks, times)]
            known = ~np.isnan(values)
            if not self._sparse or number % CONTROL_EVERY == CONTROL_EVERY - 1:
                self._add(
                    None if self._sparse else metric_id, is_counter, times[known], values[known]
                )
            if self._sparse:
                first, last = (
                    known & ~np.append(False, known[:-1]),
                    known & ~np.append(known[1:], False),
                )
                flags = (
                    is_counter * Flag.COUNTER.value
                    | first * Flag.FIRST.value
                    | last * Flag.LAST.value
                )
                kept = known & track.delivered[track.start :] | first | last
                host = 1 + hosts[owner_of(resource)] // INSTANCES_A_HOST
                marks = (host, HOUR, flags[kept])
                self._add(metric_id, is_counter, times[kept], values[kept], marks)
        for host in range(1, 2 + (len(hosts) - 1) // INSTANCES_A_HOST) if self._sparse else ():
            times, marks = ticks * 1000 + late, (host, STEP, np.zeros(len(ticks), int))
            self._add(
                None, False, times, np.zeros(len(ticks)), marks, f"{HEARTBEAT_METRIC}{host:x}"
            )

    def bytes_at_rest(self):
        return sum(each.stat().st_size for each in self._store.folder.rglob("*_v3"))

    def _add(self, metric_id, is_counter, times, values, marks=None, name="meter"):
        if not len(times):
            return
        self.points += len(times)
        measures = carbonara.make_timeseries(times.astype("M8[ms]"), values)
        if marks:
            host, keep_alive, flags = marks
            pairs = zip(times.tolist(), flags.tolist(), strict=True)
            stamps = [Marker(at, keep_alive, flag).timestamp() for at, flag in pairs]
            markers = carbonara.make_timeseries(np.array(stamps, "M8[ns]"), [host] * len(stamps))
            measures = np.concatenate((measures, markers))
        policy = self._rated if is_counter else self._plain
        metric = indexer.Metric(metric_id or uuid.uuid4(), policy, self._creator, name)
        self._store.driver.add_measures_to_metrics({metric: measures}, mock.Mock())


def time_reads(gnocchis, loaders, start, rounds):
    """The median seconds of each kind of read in each Gnocchi. They take turns."""
    day = {"start": format_time(start), "stop": format_time(start + DAY), "granularity": STEP}

    def one(gnocchi, ids, number):
        path = f"v1/metric/{ids[number % len(ids)]}/measures"
        return gnocchi.client.api.get(path, params=day | {"aggregation": "rate:mean"}).json()

    def total(gnocchi, ids, number):
        operations = ["aggregate", "sum", ["metric", *([each, "rate:mean"] for each in ids)]]
        query = {"params": day | {"fill": "dropna"}, "json": {"operations": operations}}
        return gnocchi.client.api.post("v1/aggregates", **query).json()["measures"]["aggregated"]

    for ids in zip(*(loader.cpu_ids for loader in loaders), strict=True):
        paths = zip(gnocchis, (f"v1/metric/{each}/measures" for each in ids), strict=True)
        stock, ours = (
            [p[0] for p in g.client.api.get(path, params=day).json()] for g, path in paths
        )
        assert stock == ours, "the timestamps of a series' means differ"
    medians = {}
    for name, read, count in (("one series", one, 10 * rounds), ("a sum", total, rounds)):
        taken = [[], []]
        for number in range(count):
            stamps = []
            for seconds, gnocchi, loader in zip(taken, gnocchis, loaders, strict=True):
                began = time.perf_counter()
                stamps.append([point[0] for point in read(gnocchi, loader.cpu_ids, number)])
                seconds.append(time.perf_counter() - began)
            # Loaded in bulk, stock also has a rate across each gap, which it would not in use.
            assert set(stamps[1]) <= set(stamps[0]), f"the timestamps of {name} differ"
        medians[name] = [statistics.median(seconds) for seconds in taken]
    return medians


class TraceHypervisor(Hypervisor):
    """Gives each instance's readings from the history, at the agent's time."""

    def __init__(self, agent, history, ids):
        super().__init__()
        self._agent = agent
        self._series = {
            (ids[owner], series.key.meter): series
            for series in history
            if (owner := owner_of(series.key.resource_id)) in ids
        }
        self.instances = {each: Instance(each) for each in ids.values()}

    def _read(self, server, *meters):
        now = self._agent.now.timestamp()
        chosen = (self._series[server.id, meter] for meter in meters)
        return [float(s.values[np.searchsorted(s.times, now, "right") - 1]) for s in chosen]

    def inspect_instance(self, server, duration):
        cpu, usage = self._read(server, "cpu", "memory.usage")
        return inspector.InstanceStats(
            power_state=1, cpu_number=1, cpu_time=cpu, memory_usage=usage, memory_resident=usage
        )

    def inspect_disks(self, server, duration):
        read = dict(zip(DISK_FIELDS, self._read(server, *METERS[1:5]), strict=True))
        return [each._replace(**read) for each in super().inspect_disks(server, duration)]

    def inspect_vnics(self, server, duration):
        read = dict(zip(NIC_FIELDS, self._read(server, *METERS[5:9]), strict=True))
        return [each._replace(**read) for each in super().inspect_vnics(server, duration)]


class RecordingAgent(Agent):
    def collect(self):
        self.messages.append(
            [json.loads(json.dumps(m["payload"])) for _, m, *_ in bus.NOTIFICATIONS]
        )
        bus.reset()


@dataclass
class Case:
    name: str
    wrapper: str
    has_plan: bool
    # The add-on's first tick sends everything, and its keep-alives need time to spread out.
    warm_up: int = 1
    ticks: list = field(default_factory=list)


def record(case, history, plan, start, ticks):
    """One host's messages, tick by tick."""
    owners = list(dict.fromkeys(owner_of(series.key.resource_id) for series in history))
    every = max(1, len(owners) // INSTANCES_A_HOST)
    chosen = owners[::every][:INSTANCES_A_HOST]
    # Two cases share a Gnocchi, so those that need no plan get instances of their own.
    ids = {each: each if case.has_plan else str(uuid.uuid4()) for each in chosen}
    with tempfile.TemporaryDirectory() as folder:
        agent = RecordingAgent(Path(folder))
        agent.hypervisor, agent.messages = TraceHypervisor(agent, history, ids), case.ticks
        agent.now = datetime.fromtimestamp(start - case.warm_up * STEP + 7, UTC)
        with agent:
            agent.allow_looks()
            if case.has_plan:
                agent.obey(plan)
            source = tiered_source(*METERS) if case.wrapper else stock_source(*METERS)
            agent.start(source, options=f"heartbeat = {case.has_plan}")
            agent.run(case.warm_up + ticks)


def cpu_seconds(processes):
    """Of each, with its children, dead or alive."""
    trees = (psutil.Process(each.pid) for each in processes)
    return np.array(
        [sum(sum(p.cpu_times()[:4]) for p in (top, *top.children(recursive=True))) for top in trees]
    )


def measure_cpu(case, servers, gnocchi, region):
    """Seconds of the notification agent, metricd and the API, over the ticks after the warm-up."""
    folder = Path(tempfile.mkdtemp(dir=gnocchi.storage["file_basepath"].parent))
    rabbitmq, no_libvirt = servers.rabbitmq, SimpleNamespace(uri="")
    node = Ceilometer(servers.supervisor, folder, rabbitmq, servers.keystone, gnocchi, no_libvirt)
    node.configure("service_credentials", region_name=region)
    node.publish_to(f"{case.wrapper}gnocchi://?enable_filter_project=false&timeout=300")
    agent = node.start_notification()
    processes = [agent, *gnocchi.processes]
    conf = cfg.ConfigOpts()
    oslo_messaging.set_transport_defaults("ceilometer")
    transport = oslo_messaging.get_notification_transport(conf, rabbitmq.transport_url)
    topics = [node.sample_queue.removesuffix(".sample")]
    notifier = oslo_messaging.Notifier(
        transport, "ceilometer.polling", "messagingv2", topics=topics
    )
    incoming = gnocchi.storage["file_basepath"] / "incoming1-0"

    def is_done():
        before = cpu_seconds(processes)[[0, 2]].sum()
        time.sleep(0.4)
        idle = cpu_seconds(processes)[[0, 2]].sum() - before < 0.015
        return idle and not any(incoming.iterdir()) and not rabbitmq.backlog(node.sample_queue)

    for number, messages in enumerate(case.ticks):
        if number == case.warm_up:
            began = cpu_seconds(processes)
        for payload in messages:
            notifier.sample({}, "telemetry.polling", payload)
        wait_until(is_done, "the tick to be stored", timeout=600, interval=0)
    used = cpu_seconds(processes) - began
    assert " ERROR ceilometer" not in agent.log(), agent.log_tail()
    agent.kill()
    transport.cleanup()
    return used


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("trace")
    parser.add_argument("--split", type=parse_time, required=True)
    parser.add_argument("--instances", type=int, default=100)
    parser.add_argument("--days", type=int, default=9, help="at rest")
    parser.add_argument("--ticks", type=int, default=12, help="for CPU, from noon of the first day")
    parser.add_argument("--rounds", type=int, default=15, help="of reading")
    parser.add_argument("--only", choices=("cpu", "reads"))
    return parser.parse_args()


def play(args):
    trace = open_history([args.trace], session=Session).read(None, args.split + args.days * DAY)
    history = stock_meters(trace, args.instances)
    if args.only == "reads":
        history = [series for series in history if series.key.meter == "cpu"]
    played = replay(
        history, args.split, load_preset(), load_rule_set(), options=AgentOptions(watch=True)
    )
    print(f"{platform.processor() or platform.machine()}, {os.cpu_count()} cores")
    for basis in (Basis.FLEET, Basis.OWN):
        found = score(played.tracks, basis)
        print(f"sent {found.stored:.1%}; wrong by the {basis} yardstick {found.wrong:.4%}")
    return history, played


def compare_storage(args, played, stock, ours):
    loaders = [Loader(stock, sparse=False), Loader(ours, sparse=True)]
    for loader in loaders:
        loader.load(played.tracks)
    if args.only != "reads":
        show("points written", [each.points for each in loaders])
        show("bytes at rest", [each.bytes_at_rest() for each in loaders])
    for name, seconds in time_reads((stock, ours), loaders, args.split + DAY, args.rounds).items():
        show(f"ms to read a day of {name}", [1000 * each for each in seconds])


def compare_cpu(args, history, plan, servers, stock, ours):
    cases = [
        Case("stock", "", False),
        Case("the add-on", "tiered://?fill=true&to=", True, warm_up=12),
        Case("the wrapper, no plan", "tiered://?to=", False),
    ]
    # The host's instances get types that the loaded ones lack.
    for resource in ours.client.resource.list():
        ours.client.resource.delete(resource["id"])
    used = []
    with ours.in_own_region():
        for case in cases:
            record(case, history, plan, args.split + DAY // 2, args.ticks)
            where = (ours, ours.name) if case.has_plan else (stock, REGION)
            used.append(seconds := measure_cpu(case, servers, *where))
            messages = [message for tick in case.ticks[case.warm_up :] for message in tick]
            print(
                f"CPU, {case.name}: {seconds.sum():.1f} s, {seconds.sum() / used[0].sum():.0%} "
                f"(notification agent, metricd, API: {seconds.round(1).tolist()}); "
                f"{sum(len(each['samples']) for each in messages)} samples, "
                f"{len(json.dumps(messages))} bytes on the bus"
            )


def main():
    args = parse_arguments()
    logging.disable(logging.WARNING)
    os.environ["no_proxy"] = LOOPBACK
    with tempfile.TemporaryDirectory() as folder, contextlib.closing(Servers()) as servers:
        servers.begin({"gnocchi"} if args.only == "reads" else {"gnocchi", "rabbitmq"})
        history, played = play(args)
        stock, neighbours = servers.wait_for("gnocchi"), (servers.postgres, servers.keystone)
        ours = Gnocchi(servers.supervisor, Path(folder), *neighbours, "filling", driver="tiered")
        ours.start()
        if args.only != "cpu":
            compare_storage(args, played, stock, ours)
        if args.only != "reads":
            servers.wait_for("rabbitmq")
            compare_cpu(args, history, played.plan, servers, stock, ours)


def show(what, figures):
    stock, ours = figures
    print(f"{what}: stock {stock:,.0f}, the add-on {ours:,.0f}, {ours / stock:.0%}", flush=True)


if __name__ == "__main__":
    main()
