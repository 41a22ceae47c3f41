"""The CPU time of the real polling agent and libvirtd, under stock and under the watch.

    python -m benchmarks.watch [--guests 20] [--ticks 36]

It needs what the live tests need. The guests are real but idle, so `cpu` is given no tolerance, and
is sent whenever it moves. The keep-alive is twelve ticks, as an hour is at 300 s.
"""

import argparse
import contextlib
import json
import tempfile
from pathlib import Path
from types import SimpleNamespace

import psutil

from ceilometer_tiered.core.plan import WatchSettings
from ceilometer_tiered.files import save_plan
from tests.live.stack.ceilometer import Ceilometer
from tests.live.stack.servers import Servers
from tests.support.node.agent import stock_source, tiered_source
from tests.support.plans import assign_stock, make_plan
from tests.support.waiting import wait_until

# Those in Ceilometer's own polling.yaml.
OF_INSTANCE = ("power.state", "cpu", "memory.available", "memory.usage")
OF_DISK = tuple(f"disk.device.{w}.{x}" for w in ("read", "write") for x in ("bytes", "requests"))
OF_NIC = tuple(f"network.{w}.{x}" for w in ("incoming", "outgoing") for x in ("bytes", "packets"))
METERS = OF_INSTANCE + OF_DISK + OF_NIC


def cpu_seconds(processes):
    return sum(sum(each.cpu_times()[:2]) for each in processes)


def measure(ceilometer, libvirtd, args):
    """Milliseconds for each guest and tick, once the agent has settled."""
    agent = ceilometer.start_polling()
    parent = psutil.Process(agent.pid)

    def ticks():
        # Each guest's missing balloon driver is logged once a tick, with or without the plugin.
        return agent.log().count("memory.usage statistic") // args.guests

    wait_until(lambda: ticks() >= 3, "three ticks")
    parts = {"agent": [parent, *parent.children(recursive=True)], "libvirtd": libvirtd}
    first, before = ticks(), {name: cpu_seconds(each) for name, each in parts.items()}
    wait_until(
        lambda: ticks() >= first + args.ticks, "the ticks", timeout=3 * args.ticks * args.tick
    )
    spent = {name: cpu_seconds(each) - before[name] for name, each in parts.items()}
    count = (ticks() - first) * args.guests
    agent.stop()
    return {name: round(1000 * seconds / count, 2) for name, seconds in spent.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--guests", type=int, default=20)
    parser.add_argument("--ticks", type=int, default=36)
    parser.add_argument("--tick", type=int, default=2, help="in seconds")
    args = parser.parse_args()
    with contextlib.closing(Servers()) as servers, tempfile.TemporaryDirectory() as folder:
        servers.begin({"rabbitmq", "hypervisor"})
        hypervisor, rabbitmq = servers.wait_for("hypervisor"), servers.wait_for("rabbitmq")
        series, options = {}, {"own_tolerance": 10}
        for guest in [hypervisor.boot(load=0) for _ in range(args.guests)]:
            series |= assign_stock(guest.uuid, *OF_INSTANCE, **options)
            series |= assign_stock(guest.uuid, "cpu", own_tolerance=0)
            series |= assign_stock(guest.disk_resource_id, *OF_DISK, **options)
            series |= assign_stock(guest.nic_resource_id, *OF_NIC, **options)
        plan = Path(folder, "plan.json")
        save_plan(make_plan(series, tick=args.tick, watch=WatchSettings(12 * args.tick)), plan)
        no_keystone = SimpleNamespace(admin_credentials={})
        node = Ceilometer(servers.supervisor, Path(folder), rabbitmq, no_keystone, None, hypervisor)
        node.configure("tiered", plan_file=plan, report_folder=folder)
        libvirtd = [each for each in hypervisor.processes() if each.name() == "libvirtd"]
        results = {}
        for name, source in {
            "stock": stock_source(*METERS, interval=args.tick),
            "watch": tiered_source(*METERS, tick=args.tick),
        }.items():
            node.write_polling({"sources": [source]})
            results[name] = measure(node, libvirtd, args)
        report = node.report()
    shares = {
        "cpu_share": sum(results["watch"].values()) / sum(results["stock"].values()),
        "sent_share": report["tiered"]["messages"] / report["stock"]["messages"],
    }
    print(json.dumps(results | {name: round(share, 3) for name, share in shares.items()}, indent=2))


if __name__ == "__main__":
    main()
