"""Bytes at rest: after a year under each shipped policy, and beside two other databases.

    python -m benchmarks.pipeline.at_rest bitbrains.parquet --split 2013-08-22T00:00:00Z

The comparison needs Debian's prometheus and victoria-metrics. docs/gnocchi.md has the method.
"""

import argparse
import contextlib
import json
import os
import tempfile
from dataclasses import replace
from pathlib import Path

import ceilometer.publisher
import numpy as np
import requests
import yaml
from gnocchi import archive_policy, utils

from benchmarks.pipeline import history
from benchmarks.pipeline.fleet import COUNTERS, METERS, load_fleet
from benchmarks.pipeline.site import bytes_under
from ceilometer_tiered.core.times import DAY, parse_time
from gnocchi_tiered import series
from gnocchi_tiered.log import READINGS_A_LOG
from tests.live.stack.ports import LOOPBACK, answers, free_port
from tests.live.stack.processes import Supervisor
from tests.live.stack.programs import system_program
from tests.support.gnocchi_store import Store

_DEFAULT_METHODS = ["mean", "min", "max", "sum", "std", "count"]


def shipped_policies():
    """By name: the policy of a gauge, and that of a counter."""
    data = Path(ceilometer.publisher.__file__).with_name("data") / "gnocchi_resources.yaml"
    ceilometers = {}
    for each in yaml.safe_load(data.read_text())["archive_policies"]:
        items = [{k: utils.to_timespan(v) for k, v in d.items()} for d in each["definition"]]
        ceilometers[each["name"]] = archive_policy.ArchivePolicy.from_dict(
            each | {"definition": items}
        )
    policies = {n: (p, ceilometers[f"{n}-rate"]) for n, p in ceilometers.items() if "rate" not in n}
    for name, each in archive_policy.DEFAULT_ARCHIVE_POLICIES.items():
        methods = each.aggregation_methods or _DEFAULT_METHODS
        policy = archive_policy.ArchivePolicy(name, each.back_window, each.definition, methods)
        policies[name] = (policy, policy)
    return policies


def gnocchi_bytes(folder, fleet, policies, measures):
    """Stock's and ours. Stock's are what leaving writes, which are the points it would have had."""
    store = Store(folder, with_add_on=True)
    logged = {}
    for row, (key, each) in enumerate(zip(fleet.keys, measures, strict=True)):
        is_counter = key.meter in COUNTERS
        store.policy = policies[is_counter]
        # As in use, the newest readings are in a log, and those before them in the head.
        recent, end = len(each) - 300, len(each) - READINGS_A_LOG // 2
        for part in (each[:recent], each[recent:end]):
            history.load(store.driver, store.metric(str(row)), part, fleet.step, is_counter)
        for time, value in zip(
            series.times(each)[end:].tolist(), each["values"][end:], strict=True
        ):
            logged.setdefault(time, {})[str(row)] = value
    for time, values in sorted(logged.items()):
        store.poll(time / 1e9, values)
    ours = bytes_under(folder)
    store.leave()
    return bytes_under(folder), ours


def prometheus_bytes(supervisor, folder, fleet, measures):
    """Its chunks, without its index, in blocks as long as it would compact them to."""
    with (folder / "samples").open("w") as file:
        for meter in METERS:
            for key, each in zip(fleet.keys, measures, strict=True):
                if key.meter == meter:
                    name = f'{meter.replace(".", "_")}{{resource="{key.resource_id}"}}'
                    pairs = zip(each["values"].tolist(), _seconds(each).tolist(), strict=True)
                    file.writelines(f"{name} {value!r} {time}\n" for value, time in pairs)
        file.write("# EOF\n")
    command = [system_program("promtool", "prometheus"), "tsdb", "create-blocks-from"]
    options = ["openmetrics", "--max-block-duration=486h", "samples", "blocks"]
    supervisor.start("promtool", command + options, folder).wait_for_success(timeout=1800)
    return sum(map(bytes_under, folder.glob("blocks/*/chunks")))


def victoria_bytes(supervisor, folder, fleet, measures):
    """Its data, without its index, after a forced merge."""
    url = f"http://{(address := f'{LOOPBACK}:{free_port()}')}"
    command = [system_program("victoria-metrics", "victoria-metrics"), f"-httpListenAddr={address}"]
    options = ["-retentionPeriod=100y", "-storageDataPath=victoria"]
    server = supervisor.start("victoria-metrics", command + options, folder)
    server.wait_until_ready(lambda: answers(f"{url}/health"))
    lines = (
        {
            "metric": {"__name__": key.meter, "resource": key.resource_id},
            "values": each["values"].tolist(),
            "timestamps": (_seconds(each) * 1000).tolist(),
        }
        for key, each in zip(fleet.keys, measures, strict=True)
    )
    body = "\n".join(map(json.dumps, lines))
    requests.post(f"{url}/api/v1/import", data=body, timeout=600).raise_for_status()
    for path in ("force_flush", "force_merge"):
        requests.get(f"{url}/internal/{path}", timeout=600).raise_for_status()
    server.wait_until_ready(lambda: "has been successfully finished" in server.log())
    server.stop()
    return bytes_under(folder / "victoria" / "data")


def _seconds(measures):
    """Without the ticks' lateness, which the add-on does not keep either."""
    return series.times(measures) // 10**9


def main():
    parser = argparse.ArgumentParser("python -m benchmarks.pipeline.at_rest", description=__doc__)
    parser.add_argument("trace", type=Path)
    parser.add_argument("--split", type=parse_time, required=True)
    parser.add_argument("--instances", type=int, default=25, help="for the other databases")
    parser.add_argument("--year-instances", type=int, default=2)
    parser.add_argument("--policies", nargs="*", default=list(shipped_policies()))
    args = parser.parse_args()
    os.environ["no_proxy"] = LOOPBACK
    utils.parallel_map.MAX_WORKERS = 1
    policies, trace = shipped_policies(), load_fleet(args.trace, args.instances)
    with tempfile.TemporaryDirectory() as name, contextlib.closing(Supervisor()) as supervisor:
        folder, fleet = Path(name), trace.during(args.split, args.split + 30 * DAY)
        measures = [history.measures_of(fleet.nanoseconds, row) for row in fleet.values]
        stock, ours = gnocchi_bytes(folder / "month", fleet, policies["ceilometer-low"], measures)
        print(f"Bytes a sample, of {len(measures):,} series over 30 days")
        for label, size in (
            ("Gnocchi", stock),
            ("Gnocchi with the add-on", ours),
            ("Prometheus", prometheus_bytes(supervisor, folder, fleet, measures)),
            ("VictoriaMetrics", victoria_bytes(supervisor, folder, fleet, measures)),
        ):
            print(f"  {label:26}{size / sum(map(len, measures)):6.2f}", flush=True)

        rows = np.concatenate([trace.rows_of(range(n, n + 1)) for n in _spread(trace, args)])
        fleet = replace(trace, keys=[trace.keys[row] for row in rows], values=trace.values[rows])
        year = [
            history.for_a_year(fleet.nanoseconds, row, fleet.step, key.meter in COUNTERS)
            for key, row in zip(fleet.keys, fleet.values, strict=True)
        ]
        print(f"\nBytes a series after a year, of {len(year)} series: stock, ours, share")
        for label in args.policies:
            stock, ours = gnocchi_bytes(folder / label, fleet, policies[label], year)
            sizes = f"{stock // len(year):12,}{ours // len(year):12,}{ours / stock:8.0%}"
            print(f"  {label:18}{sizes}", flush=True)


def _spread(trace, args):
    return np.linspace(0, len(trace.instances), args.year_instances, endpoint=False, dtype=int)


if __name__ == "__main__":
    main()
