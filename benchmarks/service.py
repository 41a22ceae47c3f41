"""Time the service on a large plan: applying it, new alarms, and a day's learning.

    python -m benchmarks.service [--series 100000]

A plan learned from a few synthetic instances is copied to size. On the day that is timed, one
instance in 22 is new, as many have their first week of history, and one in 28 is refreshed.
History is read over HTTP, at full rate and with no cache, from a stand-in for Gnocchi in another
process, whose time is not counted. It is masked with two weeks of every agent's poll records.
"""

import argparse
import json
import logging
import multiprocessing
import os
import resource
import tempfile
import time
from bisect import bisect_right
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from unittest import mock

import numpy as np
import sqlalchemy as sa
from werkzeug import Request, Response
from werkzeug.serving import make_server

from analytics.daemon import load_config
from analytics.history.series import SeriesHistory
from analytics.learning.learn import learn
from analytics.learning.presets import load_preset
from analytics.profile_sources.answer import Answer
from analytics.replay.previews import preview
from analytics.service.jobs.queue import JobQueue
from analytics.service.jobs.worker import Worker
from analytics.service.service import Service
from analytics.store.plans import save_plan
from analytics.store.tables import POLL_RECORDS, hash_of
from benchmarks.unattended.cloud import TICK, Instance
from benchmarks.unattended.gnocchi import policy_of, write_measures
from ceilometer_tiered.core import Facts, SeriesKey
from ceilometer_tiered.core.calls import CALL_OF_METER
from ceilometer_tiered.core.policy import Profile, RuleSet, Selector
from ceilometer_tiered.core.times import DAY, HOUR, WEEK, parse_time
from ceilometer_tiered.delivery.poll_records import PollRecord, pack_record

NOW = 1_704_067_200
PROJECTS = 1000
INSTANCES_A_HOST = 50


class Fleet:
    """Copies of some series, each with its facts, its original's number and its age."""

    def __init__(self, size: int) -> None:
        random, times = np.random.default_rng(1), np.arange(NOW - 2 * WEEK, NOW, TICK)
        self.originals = [
            SeriesHistory(each.facts, each.kind, times, each.values[: len(times)])
            for _ in range(10)
            for each in Instance(random, times[0] // TICK).series
        ]
        self.copies: dict[SeriesKey, tuple[Facts, int, int]] = {}
        for number in range(size):
            original, vm = number % len(self.originals), number // 6
            key = SeriesKey(f"vm-{vm}", self.originals[original].key.meter)
            age = {0: DAY, 1: WEEK}.get(vm % 22, 2 * WEEK)
            self.copies[key] = Facts(key, f"project-{vm % PROJECTS}"), original, age


def serve_as_gnocchi(fleet: Fleet) -> str:
    """Start a process that ends with this one, and give its address."""
    resources: dict[str, dict[str, object]] = {}
    metrics = {"|".join(key): key for key in fleet.copies}
    for name, (vm, meter) in metrics.items():
        project = fleet.copies[SeriesKey(vm, meter)][0].project_id
        new = {"id": vm, "original_resource_id": vm, "type": "instance", "project_id": project}
        its = resources.setdefault(vm, new | {"metrics": {}})["metrics"]
        its[meter] = name  # type: ignore[index]
    listings = {
        "/v1/search/resource/generic": [resources[vm] for vm in sorted(resources)],
        "/v1/metric": [{"id": name, "archive_policy": policy_of(TICK)} for name in sorted(metrics)],
    }

    @cache
    def measures(original: int, age: int, start: str) -> str:
        series = fleet.originals[original].between(max(parse_time(start), NOW - age), None)
        return write_measures(series.times, series.values, TICK)

    @Request.application
    def answer(request: Request) -> Response:
        if listing := listings.get(request.path):
            first = bisect_right(listing, request.args.get("marker", ""), key=lambda e: e["id"])
            return Response(json.dumps(listing[first : first + 1000]))
        operator, *asked = request.get_json()["operations"]
        if operator != "metric":
            return Response("{}", 400)
        start = request.args["start"]
        parts = (
            f'"{name}": {{"mean": {measures(*fleet.copies[metrics[name]][1:], start)}}}'
            for name, _ in asked
        )
        return Response(f'{{"measures": {{{",".join(parts)}}}}}')

    server = make_server("127.0.0.1", 0, answer, threaded=True)
    multiprocessing.get_context("fork").Process(target=server.serve_forever, daemon=True).start()
    return f"http://127.0.0.1:{server.port}"


def store_poll_records(service: Service, fleet: Fleet) -> None:
    """A record an hour from each host, which read each call at one tick in four besides stock's."""
    instances = sorted({key.resource_id for key in fleet.copies})
    letters = "a.b..a....ab...a..b." * 3
    for first in range(0, len(instances), INSTANCES_A_HOST):
        of_instance = dict.fromkeys(CALL_OF_METER.values(), letters)
        reads = dict.fromkeys(instances[first : first + INSTANCES_A_HOST], of_instance)
        records = (
            PollRecord(
                list(range(hour, hour + HOUR, 60)), reads, CALL_OF_METER, ("default", "risk")
            )
            for hour in range(NOW - 2 * WEEK, NOW, HOUR)
        )
        rows = [
            {"name_hash": hash_of(f"host-{first}"), "packed": pack_record(each)}
            | {"first_ms": 1000 * each.times[0], "last": each.times[-1] + 1}
            for each in records
        ]
        with service.context.database.writing() as connection:
            connection.execute(sa.insert(POLL_RECORDS), rows)


@contextmanager
def timed(what: str) -> Iterator[None]:
    cpu, wall = time.process_time(), time.monotonic()
    yield
    cpu, wall = time.process_time() - cpu, time.monotonic() - wall
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10
    print(f"| {what} | {cpu:.2f} | {wall:.2f} | {peak} |", flush=True)


def store_plan(service: Service, fleet: Fleet) -> int:
    plan = learn(fleet.originals, load_preset("balanced"), RuleSet(service.context.mapping()))
    preview(plan, fleet.originals[:6])  # Compiling is not what is timed.
    planned = {key: each for key, each in fleet.copies.items() if each[2] > DAY}
    series = {key: plan.series[fleet.originals[n].key] for key, (_, n, _) in planned.items()}
    due = {
        key: NOW if age == WEEK or not int(key.resource_id[3:]) % 28 else NOW + WEEK
        for key, (_, _, age) in planned.items()
    }
    facts = {key: each[0] for key, each in planned.items()}
    with service.context.database.writing() as connection:
        plan = replace(plan, series=series)
        return save_plan(connection, plan, facts, (), due, created=NOW, origin="benchmark")


def time_alarms(service: Service, what: str, selectors: list[Selector]) -> None:
    answer = Answer(tuple(Profile("alarm", each, {"critical": True}) for each in selectors))
    source = mock.Mock(role="alarms", interval=60, fetch=lambda: answer)
    service.context.sources["aodh"] = source
    with timed(what):
        service.profiles.sync("aodh")
        service.profiles.refresh_overrides()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--series", type=int, default=100_000)
    args = parser.parse_args()
    fleet = Fleet(args.series)
    logging.disable(logging.WARNING)
    with tempfile.TemporaryDirectory() as folder:
        conf = load_config([os.devnull])
        conf.set_override("connection", f"sqlite:///{folder}/tiered.db", "database")
        conf.set_override("locations", [f"gnocchi:{serve_as_gnocchi(fleet)}"], "history")
        conf.set_override("absent", ["alarms", "billing"], "profiles")
        service = Service(conf, lambda: NOW)
        service.context.database.upgrade()
        plan_id = store_plan(service, fleet)
        store_poll_records(service, fleet)
        print("| Step | CPU seconds | Seconds | Peak MiB so far |\n|---|---|---|---|")
        with timed("Finding outdated series, which the job that makes a plan does"):
            service.profiles.prepare_overrides(plan_id)
        with timed("Applying the plan"):
            service.plans.apply(plan_id, "admin")
        meters = [Selector((f"meter.{n}",), (f"pool[_/]{n}",)) for n in range(400)]
        time_alarms(service, "One alarm on 400 metrics", meters)
        projects = [Selector(("cpu",), (), (f"project-{n}",)) for n in range(100)]
        time_alarms(service, "100 alarms, each on a project", projects)
        job = service.jobs.submit("learn", JobQueue.LEARNING, {}, "service")
        with timed("Learning"):
            Worker(service, [], serves_agents=False).run_jobs(JobQueue.LEARNING)
        job = service.jobs.show(job["id"])
        assert job["error"] is None, job["error"]
        result = job["result"]
        outcome = result.get("note", "all were applied")
        print(f"\n{result['selected']} series were learned into the active plan; {outcome}")
        assert result["applied"]


if __name__ == "__main__":
    main()
