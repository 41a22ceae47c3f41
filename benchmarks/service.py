"""Time the service on a large plan: applying it, new alarms, and a day's learning.

    python -m benchmarks.service [--series 100000]

A plan learned from a few synthetic instances is copied to size. On the day that is timed, one
instance in 22 is new, as many have their first week of history, and one in 28 is refreshed.
History is made in memory and there are no poll records, so reading and masking are not counted.
"""

import argparse
import logging
import os
import resource
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from unittest import mock

import numpy as np

from analytics.daemon import load_config
from analytics.history.series import History, SeriesHistory
from analytics.learning import learn
from analytics.presets import load_preset
from analytics.profile_sources import Answer, Profile, Selector
from analytics.replay import preview
from analytics.service import JobQueue, Service, Worker
from analytics.service._learning import reader
from analytics.store import save_plan
from benchmarks.unattended._cloud import TICK, Instance
from ceilometer_tiered.core import Facts, SeriesKey
from ceilometer_tiered.core.policy import RuleSet
from ceilometer_tiered.core.times import DAY, WEEK

NOW = 1_704_067_200
PROJECTS = 1000


class Fleet:
    """Copies of some series, as a source of history."""

    is_remote = True

    def __init__(self, size: int) -> None:
        random, times = np.random.default_rng(1), np.arange(NOW - 2 * WEEK, NOW, TICK)
        self.originals = [
            SeriesHistory(each.facts, each.kind, times, each.values[: len(times)])
            for _ in range(10)
            for each in Instance(random, times[0] // TICK).series
        ]
        self.copies: dict[SeriesKey, tuple[Facts, SeriesHistory, int]] = {}
        for number in range(size):
            original, vm = self.originals[number % len(self.originals)], number // 6
            facts = Facts(SeriesKey(f"vm-{vm}", original.key.meter), f"project-{vm % PROJECTS}")
            self.copies[facts.key] = facts, original, {0: DAY, 1: WEEK}.get(vm % 22, 2 * WEEK)

    def read(self, start: int, _end: int, wanted: Callable[[Facts], bool]) -> History:
        parts = (
            replace(original.between(max(start, NOW - age), None), facts=facts)
            for facts, original, age in self.copies.values()
            if wanted(facts)
        )
        return [replace(s, times=s.times.copy(), values=s.values.copy()) for s in parts]


@contextmanager
def timed(what: str) -> Iterator[None]:
    start = time.process_time()
    yield
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10
    print(f"| {what} | {time.process_time() - start:.2f} | {peak} |", flush=True)


def store_plan(service: Service, fleet: Fleet) -> int:
    plan = learn(fleet.originals, load_preset("balanced"), RuleSet(service.context.mapping()))
    preview(plan, fleet.originals[:6])  # Compiling is not what is timed.
    planned = {key: each for key, each in fleet.copies.items() if each[2] > DAY}
    series = {key: plan.series[original.key] for key, (_, original, _) in planned.items()}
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
    fleet = Fleet(parser.parse_args().series)
    logging.disable(logging.WARNING)
    with tempfile.TemporaryDirectory() as folder:
        conf = load_config([os.devnull])
        conf.set_override("connection", f"sqlite:///{folder}/tiered.db", "database")
        conf.set_override("absent", ["alarms", "billing"], "profiles")
        conf.set_override("auto_apply", True, "plans")
        service = Service(conf, lambda: NOW)
        service.context.database.upgrade()
        plan_id = store_plan(service, fleet)
        print("| Step | CPU seconds | Peak MiB so far |\n|---|---|---|")
        with timed("Finding outdated series, which the job that makes a plan does"):
            service.profiles.prepare_overrides(plan_id)
        with timed("Applying the plan"):
            service.plans.apply(plan_id, "admin")
        meters = [Selector((f"meter.{n}",), (f"pool[_/]{n}",)) for n in range(400)]
        time_alarms(service, "One alarm on 400 metrics", meters)
        projects = [Selector(("cpu",), (), (f"project-{n}",)) for n in range(100)]
        time_alarms(service, "100 alarms, each on a project", projects)
        job = service.jobs.submit("learn", JobQueue.LEARNING, {}, "service")
        with mock.patch.object(reader, "open_history", return_value=fleet), timed("Learning"):
            Worker(service, [], serves_agents=False).run_jobs(JobQueue.LEARNING)
        job = service.jobs.show(job["id"])
        assert job["error"] is None, job["error"]
        print(f"\n{job['result']['selected']} series learned; applied: {job['result']['applied']}")


if __name__ == "__main__":
    main()
