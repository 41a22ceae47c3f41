"""The CPU time of the real polling agent and libvirtd, under stock and with the plugin.

    python -m benchmarks.watch [--guests 20] [--intervals 12] [--json]

It needs what the live tests need. Every row sends all of stock's readings. `tiered` has a tick of
a fifth, and reads every group of two guests in five at each tick between default intervals. That
is more than a plan's budget allows, and does not depend on what these idle guests do.
"""

import argparse
import contextlib
import json
import statistics
import tempfile
import time
from pathlib import Path
from types import SimpleNamespace

import psutil

from tests.live.stack.ceilometer import Ceilometer
from tests.live.stack.servers import Servers
from tests.support.node.agent import stock_source, tiered_source
from tests.support.node.plans import plan_of
from tests.support.waiting import wait_until

# Those in Ceilometer's own polling.yaml.
OF_INSTANCE = ("power.state", "cpu", "memory.available", "memory.usage")
OF_DISK = tuple(f"disk.device.{w}.{x}" for w in ("read", "write") for x in ("bytes", "requests"))
OF_NIC = tuple(f"network.{w}.{x}" for w in ("incoming", "outgoing") for x in ("bytes", "packets"))
METERS = OF_INSTANCE + OF_DISK + OF_NIC
TICKS = 5
SETTLING_INTERVALS = 3


def cpu_seconds(processes):
    """By each process's own clock, since psutil's counts in hundredths."""
    return sum(time.clock_gettime((~each.pid << 3) | 2) for each in processes)


def measure(node, libvirtd, args):
    """Milliseconds for each guest and default interval, and the readings that reached the sink."""
    interval = TICKS * args.tick
    (node.folder / "samples.jsonl").write_text("")
    agent = node.start_polling()
    wait_until(node.samples, "the first samples")
    # From the middle of a tick, so that the span holds whole intervals.
    time.sleep((SETTLING_INTERVALS - 1) * interval + args.tick / 2)
    parent = psutil.Process(agent.pid)
    parts = {"agent": [parent, *parent.children(recursive=True)], "libvirtd": libvirtd}
    before, first = {name: cpu_seconds(each) for name, each in parts.items()}, len(node.samples())
    time.sleep(args.intervals * interval)
    spent = {name: cpu_seconds(each) - before[name] for name, each in parts.items()}
    count, readings = args.intervals * args.guests, len(node.samples()) - first
    agent.stop()
    return {name: 1000 * seconds / count for name, seconds in spent.items()} | {
        "readings": readings / count
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--guests", type=int, default=20)
    parser.add_argument("--intervals", type=int, default=6, help="in each round")
    parser.add_argument("--rounds", type=int, default=3, help="of every row in turn")
    parser.add_argument("--tick", type=int, default=1, help="in seconds")
    parser.add_argument("--json", action="store_true")
    args = parser.parse_args()
    with contextlib.closing(Servers()) as servers, tempfile.TemporaryDirectory() as folder:
        servers.begin({"rabbitmq", "hypervisor"})
        hypervisor, rabbitmq = servers.wait_for("hypervisor"), servers.wait_for("rabbitmq")
        guests = [hypervisor.boot(load=0) for _ in range(args.guests)]
        no_keystone = SimpleNamespace(admin_credentials={})
        node = Ceilometer(servers.supervisor, Path(folder), rabbitmq, no_keystone, None, hypervisor)
        node.configure("tiered", plan_file=(plan := Path(folder, "plan.json")))
        node.publish_to(f"tiered://?fast=true&to={node.file_publisher()}")
        node.start_notification()
        libvirtd = [each for each in hypervisor.processes() if each.name() == "libvirtd"]
        interval = TICKS * args.tick
        sources = {
            "stock": stock_source(*METERS, interval=interval),
            "watch": tiered_source(*METERS, tick=interval),
            "tiered": tiered_source(*METERS, tick=args.tick, interval=interval),
        }
        runs = {name: [] for name in sources}
        for name in [*sources] * args.rounds:
            plan.unlink(missing_ok=True)
            if name == "tiered":
                plan.write_text(json.dumps(plan_of(series_of(guests), args.tick)))
            node.write_polling({"sources": [sources[name]]})
            runs[name].append(measure(node, libvirtd, args))
    show(runs, args.json)


def series_of(guests):
    return [
        (resource, meter, "busy" if number % 5 < 2 else "quiet")
        for number, guest in enumerate(guests)
        for resource, meters in (
            (guest.uuid, OF_INSTANCE),
            (guest.disk_resource_id, OF_DISK),
            (guest.nic_resource_id, OF_NIC),
        )
        for meter in meters
    ]


def show(runs, as_json):
    rows = {
        name: {key: round(statistics.median(run[key] for run in each), 3) for key in each[0]}
        for name, each in runs.items()
    }
    cpu = {name: row["agent"] + row["libvirtd"] for name, row in rows.items()}
    shares = {"cpu_share": cpu["watch"], "tiered_cpu_share": cpu["tiered"]}
    shares = {name: round(each / cpu["stock"], 3) for name, each in shares.items()}
    if as_json:
        print(json.dumps(rows | shares, indent=2))
        return
    print("For each guest and default interval:")
    for name, row in rows.items():
        print(
            f"{name:>8}: agent {row['agent']:.2f} ms, libvirtd {row['libvirtd']:.2f} ms, "
            f"{row['readings']:.1f} readings, {cpu[name] / cpu['stock']:.1%} of stock's CPU"
        )


if __name__ == "__main__":
    main()
