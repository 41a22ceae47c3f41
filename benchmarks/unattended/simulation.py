"""The real service and database, under a clock that the simulation turns."""

import itertools
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from analytics.daemon import create_app, load_config
from analytics.learning.revisions import Selection
from analytics.profile_sources.answer import Answer
from analytics.profile_sources.source import Source
from analytics.service.jobs.queue import JobQueue
from analytics.service.jobs.tasks import queue_alarm_syncs, queue_periodic_jobs
from analytics.service.jobs.worker import Worker
from analytics.service.overview import status
from analytics.service.results import Paging
from analytics.service.service import Service
from benchmarks.unattended.alerts import alerts_fired
from benchmarks.unattended.cloud import (
    TICK,
    TICKS_A_DAY,
    TICKS_AN_INTERVAL,
    Host,
    Instance,
    SimulatedSeries,
)
from benchmarks.unattended.gnocchi import SimulatedGnocchi
from ceilometer_tiered.core import TieredError
from ceilometer_tiered.core.policy import Profile, Selector
from ceilometer_tiered.core.times import DAY, HOUR, MINUTE, WEEK

_START = 1_704_067_200  # 2024-01-01
# Agents sync, workers work and Prometheus scrapes this often, and at once for a new alarm.
_STEP = 3 * HOUR
_TIME_TO_HEAL = DAY + 2 * _STEP
_HOSTS = 2
_ALARMS_AN_INSTANCE_A_DAY = 0.05
# With how many days each lasts.
_FAULTS = {
    "Gnocchi refuses 11 of 12 metrics": 4.0,
    "the learning worker is killed": 1.0,
    "Gnocchi is down": 2.0,
    "workers are killed as alarms are made": 1.0,
    "Gnocchi's listing omits a third": 1.0,
    "a host's watch fails": 1.0,
    "Aodh is down": 0.5,
}


@dataclass
class Fault:
    """It has healed if there is then no warning, and no series has been dropped or untiered."""

    name: str
    start: int
    end: int
    # What is still wrong when it should have healed.
    left: list[str] = field(default_factory=lambda: ["it was not checked"])
    alerts: list[str] = field(default_factory=list)


@dataclass
class Findings:
    faults: list[Fault]
    read_by_week: list[float] = field(default_factory=list)
    bytes_by_week: list[int] = field(default_factory=list)
    alarmed_samples: int = 0
    alarmed_samples_thinned: int = 0
    workers_killed: int = 0
    plans_applied: int = 0
    alerts_without_a_fault: list[str] = field(default_factory=list)


class _Alarms(Source):
    role = "alarms"

    def __init__(self) -> None:
        self.interval = MINUTE
        self.is_down = False
        self.until: dict[SimulatedSeries, int] = {}

    def fetch(self) -> Answer:
        if self.is_down:
            raise TieredError("Aodh does not answer", "Start it")
        keys = (each.facts.key for each in self.until)
        selectors = (Selector((key.meter,), (key.resource_id,)) for key in keys)
        return Answer(tuple(Profile("alarm", each, {"critical": True}) for each in selectors))


def simulate(folder: Path, days: int, instances: int, seed: int, days_between: float) -> Findings:
    """An admin has one host skip polls, applies a plan and sets auto_apply. Then nobody acts."""
    with closing(_Simulation(folder, instances, seed)) as simulation:
        return simulation.run(days, days_between)


class _Simulation:
    def __init__(self, folder: Path, instances: int, seed: int) -> None:
        self._folder, self._random, self._now = folder, np.random.default_rng(seed), _START
        fleet = [Instance(self._random, _START // TICK, has_aged=True) for _ in range(instances)]
        self._hosts = [
            Host(f"host-{n}", fleet[n::_HOSTS], skips_polls=bool(n)) for n in range(_HOSTS)
        ]
        self._gnocchi = SimulatedGnocchi(self._instances)
        (folder / "tiered.conf").write_text(
            f"[database]\nconnection = sqlite:///{folder}/tiered.db\n"
            f"[history]\nlocations = gnocchi:{self._gnocchi.url}\ncache_folder = {folder}/cache\n"
            "[plans]\nauto_apply = true\n[profiles]\nabsent = billing\n"
        )
        self._service = Service(load_config([folder / "tiered.conf"]), lambda: self._now)
        self._service.context.database.upgrade()
        self._alarms = self._service.context.sources["aodh"] = _Alarms()
        self._api = create_app(self._service).test_client()
        self._findings = Findings([])
        self._scrapes: list[dict[str, str]] = []
        self._fault = ""
        self._tiered: set[tuple[str, str]] = set()

    def close(self) -> None:
        self._gnocchi.close()
        self._service.context.database.close()

    def run(self, days: int, days_between: float) -> Findings:
        findings, end = self._findings, _START + days * DAY
        findings.faults = _schedule(end, days_between)
        self._service.request_reclassify("admin", Selection(), apply=True)
        for host in self._hosts:
            host.tick(_START // TICK)
        totals = np.zeros(2)
        for now in range(_START, end, TICK):
            self._change_the_cloud(now)
            self._now = now
            if not now % _STEP:
                self._inject_faults()
                self._work()
                self._scrape()
            if now > _START:
                self._tick()
            if not (now + TICK - _START) % WEEK:
                before, totals = totals, np.sum([_readings_of(h) for h in self._hosts], axis=0)
                findings.read_by_week.append(float(np.divide(*(totals - before))))
                findings.bytes_by_week.append(self._database_size())
        findings.plans_applied = self._service.audit.page(Paging(1), "apply").total
        self._find_alerts(days * DAY)
        return findings

    def _instances(self) -> list[Instance]:
        return [instance for host in self._hosts for instance in host.instances]

    def _change_the_cloud(self, now: int) -> None:
        """What happens in the last minute before a tick."""
        self._now, number = now - MINUTE, now // TICK
        for host in self._hosts:
            for old in [each for each in host.instances if each.end <= number]:
                host.replace(old, Instance(self._random, number))
        alarms, fleet = self._alarms.until, self._instances()
        for series, until in list(alarms.items()):
            if until <= number:
                del alarms[series]
        kills = self._fault == "workers are killed as alarms are made"
        is_made = self._random.random() < _ALARMS_AN_INSTANCE_A_DAY * len(fleet) / TICKS_A_DAY
        if not (is_made or (kills and now % DAY == 13 * HOUR)) or self._alarms.is_down:
            return
        instance = fleet[self._random.integers(len(fleet))]
        length = int(self._random.uniform(1, 5) * TICKS_A_DAY)
        alarms[instance.series[self._random.integers(2)]] = min(number + length, instance.end)
        queue_alarm_syncs(self._service)
        if kills:
            self._kill_worker(JobQueue.ALARMS)
        self._run_jobs(JobQueue.ALARMS)
        self._sync()

    def _inject_faults(self) -> None:
        faults = self._findings.faults
        self._fault = next((f.name for f in faults if f.start <= self._now < f.end), "")
        self._gnocchi.refuses_most = self._fault.startswith("Gnocchi refuses")
        self._gnocchi.omits_some = self._fault.startswith("Gnocchi's listing")
        self._gnocchi.is_down = self._fault == "Gnocchi is down"
        self._alarms.is_down = self._fault == "Aodh is down"
        self._hosts[0].watch_works = self._fault != "a host's watch fails"
        for fault in faults:
            if self._now == fault.start:
                self._tiered = self._tiered_series()
            if self._now == fault.end + _TIME_TO_HEAL:
                self._work()
                live = {instance.id for instance in self._instances()}
                lost = {key for key in self._tiered - self._tiered_series() if key[0] in live}
                fault.left = status(self._service)["warnings"]
                fault.left += [f"{meter} of {vm} lost its tier" for vm, meter in sorted(lost)]

    def _work(self) -> None:
        self._sync()
        queue_periodic_jobs(self._service)
        if self._fault == "the learning worker is killed":
            self._kill_worker(JobQueue.LEARNING)
        self._run_jobs(*JobQueue)
        self._sync()

    def _kill_worker(self, queue: JobQueue) -> None:
        """A worker claims a job and is never heard of again."""
        if self._service.jobs.claim(queue, "killed"):
            self._findings.workers_killed += 1
            self._now += MINUTE - 1

    def _run_jobs(self, *queues: JobQueue) -> None:
        for queue in queues:
            Worker(self._service, [], serves_agents=False).run_jobs(queue)

    def _sync(self) -> None:
        for host in self._hosts:
            host.sync(self._service)

    def _tick(self) -> None:
        number = self._now // TICK
        for host in self._hosts:
            host.tick(number)
            if any(each.first == number for each in host.instances):
                host.sync(self._service)
        for series in self._alarms.until if not number % TICKS_AN_INTERVAL else ():
            self._findings.alarmed_samples += 1
            self._findings.alarmed_samples_thinned += not series.read[number - series.first]

    def _scrape(self) -> None:
        lines = (line for line in self._api.get("/metrics").text.splitlines() if line[0] != "#")
        self._scrapes.append({name: value for name, _, value in (s.rpartition(" ") for s in lines)})

    def _tiered_series(self) -> set[tuple[str, str]]:
        series = self._service.plans.document(None)["series"]
        return {(each["resource_id"], each["meter"]) for each in series if each["tier"]}

    def _database_size(self) -> int:
        """In bytes, without the pages that SQLite keeps for reuse."""
        with self._service.context.database.reading() as connection:
            pages, free, size = (
                connection.exec_driver_sql(f"PRAGMA {name}").scalar_one()
                for name in ("page_count", "freelist_count", "page_size")
            )
        return int((pages - free) * size)

    def _find_alerts(self, length: int) -> None:
        faults = self._findings.faults
        times = (time - _START for f in faults for time in (f.start - 1, f.end + _TIME_TO_HEAL))
        spans = list(itertools.pairwise([-1, *times, length - _STEP]))
        fired = alerts_fired(self._scrapes, _STEP, spans, self._folder)
        for fault, alerts in zip(faults, fired[1::2], strict=True):
            fault.alerts = alerts
        self._findings.alerts_without_a_fault = sorted({a for each in fired[::2] for a in each})


def _readings_of(host: Host) -> tuple[int, int]:
    """Those that it took, and those that reading everything at every tick would have."""
    return host.counts["readings"] + host.counts["fast_readings"], host.ticks_of_series


def _schedule(end: int, days_between: float) -> list[Fault]:
    """Each kind of fault in turn, for as long as there is time for it to heal."""
    faults, start, pause = [], _START + DAY, int(days_between * DAY)
    for name, days in itertools.cycle(_FAULTS.items()):
        faults.append(Fault(name, start, start + int(days * DAY)))
        start = faults[-1].end + pause
        if faults[-1].end + _TIME_TO_HEAL >= end - _STEP:
            break
    return faults[:-1]
