"""The plugin's own cost inside the real polling agent, and what it saves beside stock.

    python -m benchmarks.agent [--instances 1000] [--hours 24]

The instances follow the demo's synthetic workloads, through the tests' stand-in for libvirt. The
plan is learned from them with the shipped defaults.
"""

import argparse
import gc
import json
import logging
import platform
import tempfile
import time
import tracemalloc
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from unittest import mock

import numpy as np

from analytics.demo._fleet import START, STEP, generate_fleet
from analytics.history.series import between
from analytics.learning import Forced, learn
from analytics.presets import load_preset
from ceilometer_tiered._agent.meter import MeterPoller
from ceilometer_tiered.core import SeriesKey, owner_of
from ceilometer_tiered.core.policy import Storage
from ceilometer_tiered.core.times import WEEK
from ceilometer_tiered.files import load_rule_set
from tests.support.node.agent import Agent, tiered_source

SPLIT = START + 3 * WEEK
FEW = 20
CASES = {"defaults": None, "on-change": Storage.AGGREGATED}
# Each polled meter, and the synthetic meter whose values it has.
METERS = {
    "cpu": "cpu",
    "memory.usage": "memory.usage",
    "memory.resident": "memory.usage",
    "power.state": None,
    **{
        f"disk.device.{way}.{what}": "disk.device.write.bytes"
        for way in ("read", "write")
        for what in ("bytes", "requests")
    },
    **{
        f"network.{way}.{what}": "network.outgoing.bytes"
        for way in ("incoming", "outgoing")
        for what in ("bytes", "packets")
    },
}
COUNTERS = {"cpu": "cpu", "disk": "disk.device.write.bytes", "network": "network.outgoing.bytes"}


class Fleet:
    """Instances that each replay one of the synthetic ones."""

    def __init__(self, agent, history, plan, count):
        models = {}
        for series in history:
            models.setdefault(owner_of(series.key.resource_id), {})[series.key.meter] = series
        choices = list(models.values())
        self._pairs = [(agent.hypervisor.boot(), choices[n % len(choices)]) for n in range(count)]
        self._values = {
            series.key: series.between(SPLIT, None).values.tolist() for series in history
        }
        assignments = {}
        for vm, model in self._pairs:
            for meter, source in METERS.items():
                ids = {"disk": f"{vm.id}-vda", "network": vm.nic_id}
                key = SeriesKey(ids.get(meter.split(".")[0], vm.id), meter)
                learned = plan.series[model[source or "memory.usage"].key]
                assignments[key] = (
                    learned if source else replace(learned, tier="quiet", daily_profile=b"")
                )
        agent.obey(replace(plan, series=assignments))

    def move_to(self, tick):
        for vm, model in self._pairs:
            vm.memory = self._values[model["memory.usage"].key][tick]
            for name, meter in COUNTERS.items():
                vm.counters[name] = int(self._values[model[meter].key][tick])


class Stopwatch:
    def __init__(self):
        self.seconds = 0.0

    def timing(self, function):
        def timed(*args, **kwargs):
            started = time.perf_counter()
            try:
                return function(*args, **kwargs)
            finally:
                self.seconds += time.perf_counter() - started

        return timed

    def timing_reads(self):
        """With plain arguments, as unpacking them would be a twentieth of what is measured."""
        read = MeterPoller.read

        def timed(meter_poller, manager, resource, cache):
            self.seconds -= time.perf_counter()
            samples = read(meter_poller, manager, resource, cache)
            self.seconds += time.perf_counter()
            return samples

        return mock.patch.object(MeterPoller, "read", timed)


def measure(history, plan, instances, ticks, trace_memory=False, count_points=False):
    with tempfile.TemporaryDirectory() as folder, Agent(Path(folder)) as agent:
        fleet = Fleet(agent, history, plan, instances)
        # A real agent's garbage collector does not have the history and NumPy to walk through.
        gc.freeze()
        agent.now = datetime.fromtimestamp(SPLIT, UTC)
        agent.start(tiered_source(*METERS))
        [wrapper] = [each.obj for each in agent.manager.extensions if each.name == "tiered.compute"]
        whole, stock = Stopwatch(), Stopwatch()
        agent.manager.discover = stock.timing(agent.manager.discover)
        polled = wrapper.get_samples
        # Drained here, so that the agent's signing and sending are not on the clock.
        wrapper.get_samples = whole.timing(lambda **options: list(polled(**options)))
        if trace_memory:
            tracemalloc.start()
        costs, restored = [], 0
        with stock.timing_reads():
            for tick in range(ticks):
                fleet.move_to(tick)
                before = whole.seconds - stock.seconds
                agent.run()
                costs.append(whole.seconds - stock.seconds - before)
                restored += len(agent.published()) if count_points else 0
                agent.sent.clear()
        if trace_memory:
            agent.hypervisor.calls.clear()
            gc.collect()
            held = tracemalloc.get_traced_memory()[0]
            tracemalloc.stop()
            return held
        last = agent.stop()
        restored += len(agent.published(samples=last)) if count_points else 0
        return costs, agent.report(), restored


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--instances", type=int, default=1000)
    parser.add_argument("--hours", type=int, default=24)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    args = parser.parse_args()
    logging.disable(logging.ERROR)
    history = generate_fleet(weeks=4)
    series = args.instances * len(METERS)
    results = {"machine": f"{platform.machine()}, Python {platform.python_version()}"}
    for label in args.cases:
        storage = CASES[label]
        past = between(history, None, SPLIT)
        plan = learn(past, load_preset(), load_rule_set(), Forced(storage=storage))
        ticks = args.hours * 3600 // STEP
        costs, report, _ = measure(history, plan, args.instances, ticks)
        # Restoring takes longer than all the rest, and its share does not depend on the size.
        _, few, restored = measure(history, plan, FEW, ticks, count_points=True)
        stock, tiered = report["stock"], report["tiered"]
        results[label] = {
            "microseconds_a_series_a_tick": round(np.mean(costs) / series * 1e6, 2),
            "first_tick_seconds": round(costs[0], 2),
            "megabytes": round(measure(history, plan, args.instances, 24, True) / 1e6, 1),
            **{
                name: round(tiered[name] / stock[name], 3)
                for name in ("polls", "calls", "messages")
            },
            "stored_points": round(restored / few["stock"]["stored_points"], 3),
            "stored_points_without_restoring": round(
                tiered["stored_points_without_restoring"] / stock["stored_points"], 3
            ),
        }
    print(json.dumps(results, indent=2))


if __name__ == "__main__":
    main()
