"""Times each kind of read over HTTP, in both Gnocchis by turns."""

import statistics
import time

from benchmarks.pipeline import history
from ceilometer_tiered.core.times import DAY


def load_year(site, fleet):
    """One counter, under the shipped policy that keeps a year."""
    client = site.gnocchi.client
    made = client.api.post("v1/metric", json={"archive_policy_name": "ceilometer-high-rate"}).json()
    (metric,) = site.index.list_metrics(attribute_filter={"=": {"id": made["id"]}})
    measures = history.for_a_year(fleet.nanoseconds, fleet.values[0], fleet.step, True)
    for part in (measures[:-300], measures[-300:]):
        history.load(site.driver, metric, part, fleet.step, True)
    return made["id"]


def queries(site, fleet, spread):
    """By name, a function of the round's number. The `spread` instances have a host each."""
    api, metrics, year = site.gnocchi.client.api, site.metrics(), load_year(site, fleet)
    ids = [str(metrics[key].id) for key in fleet.keys]
    cpu, end = ids[:: len(ids) // len(fleet.instances)], int(fleet.seconds[-1]) + fleet.step
    day = {"start": end - DAY, "granularity": 300}

    def one(**query):
        return lambda n: api.get(f"v1/metric/{cpu[n % len(cpu)]}/measures", params=query).json()

    def total(chosen, method):
        body = {
            "operations": ["aggregate", "sum", ["metric", *([each, method] for each in chosen)]]
        }
        return lambda _: api.post("v1/aggregates", params=day, json=body).json()

    by_days = {"granularity": 3600, "resample": DAY}
    return {
        "day": one(aggregation="rate:mean", **day),
        "month": one(aggregation="rate:mean", start=end - 30 * DAY, granularity=300),
        "year_by_days": lambda _: api.get(f"v1/metric/{year}/measures", params=by_days).json(),
        "sum_100_vms": total([cpu[n] for n in spread[:100]] or cpu, "rate:mean"),
        "sum_1000_series": total(ids[:1000], "mean"),
    }


def time_reads(sites, asked, rounds, refresh_logs):
    """For each query and site: the median seconds, and the API's mean CPU seconds.

    Also the names of the queries whose replies ever differed.
    """
    timings, differing = {}, set()
    for name in asked[0]:
        is_sum = name.startswith("sum")
        wall, cpu = [[] for _ in sites], [[] for _ in sites]
        # The first round warms both up.
        for number in range(1 + rounds * (1 if is_sum else 5)):
            if is_sum:
                refresh_logs()
            replies = []
            for side, site in enumerate(sites):
                used, began = site.api_seconds(), time.perf_counter()
                replies.append(asked[side][name](number))
                wall[side].append(time.perf_counter() - began)
                cpu[side].append(site.api_seconds() - used)
            if replies[0] != replies[1]:
                differing.add(name)
        timings[name] = {
            "seconds": [statistics.median(each[1:]) for each in wall],
            "cpu_seconds": [statistics.fmean(each[1:]) for each in cpu],
        }
    return timings, sorted(differing)
