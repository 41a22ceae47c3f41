"""Time the usage ledger on a real RabbitMQ and PostgreSQL, which syncs its commits to disk.

It starts the live tests' servers, so run it from the top of the repository with their Python:

    python -m benchmarks.usage

Stock Ceilometer's publisher fills the queue first. A worker with default options empties it. The
fold that it would make five minutes later is then made at once, and the two times are added. A fold
costs by the series more than by the sample, so one with a single sample of each is timed too.
The rest of the year is made by copying those rows.
"""

import argparse
import contextlib
import gc
import os
import platform
import signal
import statistics
import tempfile
import time
import uuid
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import psutil
import sqlalchemy as sa
from ceilometer.publisher.utils import meter_message_from_counter
from ceilometer.sample import Sample

from analytics.daemon import create_app
from analytics.service.usage.maintenance import LedgerMaintenance
from analytics.usage.calendar import Period
from ceilometer_tiered.core.times import DAY, format_time, parse_time
from tests.live.stack.ledger import Ledger
from tests.live.stack.servers import Servers

START = parse_time("2024-01-01")
STEP = 300
# Ceilometer's default batch_size.
BATCH = 50
RESOURCES_IN_A_PROJECT = 20
METERS = (("cpu", "cumulative", "ns"), ("vcpus", "gauge", "vcpu"), ("memory.usage", "gauge", "MiB"))
PROFILES = """\
profiles:
  - {match: {meter: cpu}, charged: true, usage: {calculation: increase}}
  - {match: {meter: vcpus}, charged: true, usage: {calculation: integral}}
  - {match: {meter: memory.usage}, charged: true, usage: {calculation: mean}}
"""
RISE = 12_345_678_901
FOLDED = "(SELECT coalesce(sum(samples), 0) FROM usage_rows WHERE period = 'month')"
COMMITTED = f"{FOLDED} + (SELECT coalesce(sum(samples), 0) FROM usage_inbox)"
COPY = """
INSERT INTO usage_rows
SELECT period, :start, line_id, adjusts, samples, covered, amount, weight, lifetime, marks
FROM usage_rows WHERE period = :period AND start = :first ON CONFLICT DO NOTHING
"""


def poll(resources: int, number: int) -> Iterator[Sample]:
    """With the metadata that the compute pollsters give."""
    stamp = format_time(START + STEP * number)
    for index in range(resources):
        name, project = str(uuid.UUID(int=index)), f"{index // RESOURCES_IN_A_PROJECT:032x}"
        metadata = {
            **dict.fromkeys(("display_name", "name", "instance_id", "image_ref"), name),
            "host": "f" * 56,
            "instance_host": f"compute-{index // 50}",
            "os_type": "hvm",
            "status": "active",
            "state": "running",
            "task_state": "",
            "architecture": "x86_64",
            "vcpus": 4,
            "memory_mb": 8192,
            "disk_gb": 80,
            "ephemeral_gb": 0,
            "root_gb": 80,
            "flavor": {"id": "4", "name": "m1.large", "vcpus": 4, "ram": 8192, "disk": 80},
            "instance_type": "m1.large",
            "image": {"id": name},
        }
        values = (index + RISE * number, 4, 1000.25 + (index * number) % 977)
        for (meter, kind, unit), value in zip(METERS, values, strict=True):
            yield Sample(meter, kind, unit, value, project, project, name, stamp, metadata)


def publish(publisher: Any, samples: Iterator[Sample]) -> None:
    while batch := list(islice(samples, BATCH)):
        publisher.publish_samples(batch)


def count(ledger: Ledger, expression: str) -> int:
    with ledger.service.context.database.reading() as connection:
        return int(connection.scalar(sa.text(f"SELECT {expression}")))


def cpu_time(pid: int) -> float:
    """Of a process's children, which do its work."""
    return float(sum(sum(each.cpu_times()[:2]) for each in psutil.Process(pid).children()))


def time_ingest(ledger: Ledger, resources: int, polls: int) -> None:
    publisher, total = ledger.publisher(), resources * len(METERS) * polls
    for number in range(polls):
        publish(publisher, poll(resources, number))
    ledger.service.profiles.sync("files")
    worker = ledger.start_worker()
    worker.wait_until_ready(ledger.consumers)
    began, cpu = time.monotonic(), -cpu_time(worker.pid)
    worker.wait_until_ready(lambda: count(ledger, COMMITTED) >= total, timeout=3600)
    taking = time.monotonic() - began
    cpu += cpu_time(worker.pid) - time.process_time()
    worker.stop()
    began = time.monotonic()
    LedgerMaintenance(ledger.service).fold()
    folding = time.monotonic() - began
    cpu += time.process_time()
    if (folded := count(ledger, FOLDED)) != total:
        raise SystemExit(f"{folded} of {total} samples are in the totals")
    for what, took in (("committed", taking), ("folded", folding), ("both", taking + folding)):
        print(f"{what}: {total:,} samples in {took:.1f} s, {total / took:,.0f} a second")
    print(f"in CPU time, without the servers: {cpu:.1f} s, {total / cpu:,.0f} a second")


def time_fold(ledger: Ledger, resources: int, number: int) -> None:
    """The costliest case for each sample: a ledger that keeps up gets one of each series."""
    maintenance = LedgerMaintenance(ledger.service)
    samples = [meter_message_from_counter(each, "") for each in poll(resources, number)]
    maintenance.intake().take([{"payload": samples}])
    began = time.monotonic()
    maintenance.fold()
    print(f"folding one poll of {len(samples):,} series: {time.monotonic() - began:.1f} s")


def fill_year(ledger: Ledger, hourly_days: int) -> None:
    calendar = ledger.service.usage.ledger.calendar
    with ledger.service.context.database.writing() as connection:
        for period, days in ((Period.MONTH, 366), (Period.DAY, 31), (Period.HOUR, hourly_days)):
            for start in calendar.starts(period, START, START + days * DAY):
                values = {"period": str(period), "start": start, "first": START}
                connection.execute(sa.text(COPY), values)
        connection.execute(sa.text("ANALYZE"))
        rows = connection.scalar(sa.text("SELECT count(*) FROM usage_rows"))
    print(f"the ledger now has {rows:,} rows")


def time_query(ledger: Ledger, what: str, query: str) -> list[dict[str, Any]]:
    api, times = create_app(ledger.service).test_client(), []
    for _ in range(5):
        began = time.monotonic()
        items: Any = api.get(f"/v1/usage?limit=100000&{query}").json["items"]  # type: ignore[index]
        times.append(time.monotonic() - began)
    middle, worst = statistics.median(times), max(times)
    print(f"{what}: {len(items):,} totals in {middle:.3f} s (the slowest of 5: {worst:.3f} s)")
    return list(items)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--resources", type=int, default=10_000)
    parser.add_argument("--polls", type=int, default=12, help="of every series, on the queue")
    parser.add_argument("--hourly-days", type=int, default=7, help="days that get hourly rows")
    args = parser.parse_args()
    # As in the worker.
    gc.freeze()
    gc.set_threshold(100_000)
    # By default it would end at once, and orphan the servers.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    print(f"{platform.machine()}, {os.cpu_count()} cores, shared with RabbitMQ and PostgreSQL")
    with contextlib.closing(Servers()) as servers, tempfile.TemporaryDirectory() as folder:
        servers.postgres.options = []
        servers.begin({"postgres", "rabbitmq"})
        postgres, rabbitmq = servers.wait_for("postgres"), servers.wait_for("rabbitmq")
        place = servers.supervisor, Path(folder), rabbitmq, postgres, rabbitmq.new_virtual_host()
        with contextlib.closing(Ledger(*place, PROFILES)) as ledger:
            time_ingest(ledger, args.resources, args.polls)
            time_fold(ledger, args.resources, args.polls)
            fill_year(ledger, args.hourly_days)
            month = time_query(ledger, "a month by project", "begin=2024-01&groupby=project")
            time_query(ledger, "half a month by project", "end=2024-01-16&groupby=project")
            one = f"begin=2024-01&groupby=resource,day&filters=project:{0:032x}"
            time_query(ledger, "one project's month by resource and day", one)
    cpu = sum(each["quantity"] for each in month if each["meter"] == "cpu")
    if cpu != args.resources * args.polls * RISE:
        raise SystemExit(f"the total of cpu is wrong: {cpu}")


if __name__ == "__main__":
    main()
