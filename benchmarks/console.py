#!/usr/bin/env python3
"""Time every page of the console and every route of the API that reads, on a synthetic cloud.

Two plans are learned from the demo's fleet, and their assignments copied until there are enough
series. Every series differs between the two, which is the slowest case for a comparison. A fifth
of the instances have an alarm, and each agent has 25 instances.
A tenth of the series are charged.

"First" is the first request to a new application, which has compiled no template and read no plan.
"Again" is the median of the next five. Neither includes a network or a browser.
"""

import argparse
import json
import os
import platform
import random
import shutil
import statistics
import tempfile
import threading
import time
import uuid
from dataclasses import asdict, replace
from pathlib import Path
from urllib.parse import urlencode, urljoin

from werkzeug.serving import make_server

from analytics.api.handlers import ENDPOINTS
from analytics.daemon import create_app, load_config
from analytics.learning.learn import learn
from analytics.learning.presets import load_preset
from analytics.learning.revisions import Selection
from analytics.profile_sources.answer import Answer, encode_answer
from analytics.replay.previews import preview
from analytics.report.demo import generate_fleet
from analytics.service.jobs.queue import JobQueue
from analytics.service.overview import status
from analytics.service.service import Service
from analytics.store.database import put
from analytics.store.plans import save_plan
from analytics.store.tables import SOURCES, hash_of
from analytics.store.usage_tables import LINES, ROWS
from analytics.usage.amounts import ONE, SECOND
from analytics.usage.calendar import Period
from ceilometer_tiered.core import Facts, SeriesKey, owner_of
from ceilometer_tiered.core.policy import Profile, RuleSet, Selector
from ceilometer_tiered.core.times import DAY, HOUR
from ceilometer_tiered.delivery.states import (
    BatchReceipt,
    Counts,
    PipelineState,
    PollerState,
    Share,
    SyncRequest,
)

OWN_PAGE = {"Sec-Fetch-Site": "same-origin"}


def open_service(database):
    conf = load_config([os.devnull])
    conf.set_override("connection", database, "database")
    conf.set_override("sources", ["aodh"], "profiles")
    conf.set_override("absent", ["billing"], "profiles")
    return Service(conf)


def copies(history, size):
    """The facts of `size` series, each with the key of the series that it copies."""
    made, draw = [], random.Random(0)
    while len(made) < size:
        owners = sorted({owner_of(each.key.resource_id) for each in history})
        fresh = {owner: str(uuid.UUID(int=draw.getrandbits(128), version=4)) for owner in owners}
        projects = {each.facts.project_id: draw.randbytes(16).hex() for each in history}
        for each in history:
            owner = owner_of(each.key.resource_id)
            key = SeriesKey(each.key.resource_id.replace(owner, fresh[owner]), each.key.meter)
            name = f"{each.facts.metadata['display_name']}-{len(made) // len(history)}"
            metadata = {"display_name": name, "flavor.name": "m1.medium", "state": "active"}
            made.append((Facts(key, projects[each.facts.project_id], metadata), each.key))
    return made[:size]


def store_plans(service, history, series):
    facts = {each.key: each for each, _ in series}
    for based_on, preset in ((None, "balanced"), (1, "aggressive")):
        plan = learn(history, load_preset(preset), RuleSet(service.context.mapping(), ()))
        expected = asdict(preview(plan, history))
        # As after any learning, no tolerance is quite what it was.
        shift = 1.001 if based_on else 1
        told = {key: replace(a, tolerance=a.tolerance * shift) for key, a in plan.series.items()}
        plan = replace(plan, series={each.key: told[original] for each, original in series})
        with service.context.database.writing() as connection:
            marks = {"created": service.context.now(), "origin": f"the {preset} preset"}
            save_plan(connection, plan, facts, facts, based_on=based_on, preview=expected, **marks)


def fill(service, size):
    """Returns one of the series."""
    service.context.database.upgrade()
    history = generate_fleet(3)
    series = copies(history, size)
    store_plans(service, history, series)
    keys = [each.key for each, _ in series]
    owners = sorted({owner_of(key.resource_id) for key in keys})
    alarms = tuple(
        Profile(f"alarm cpu-high ({owner[:8]})", Selector(("cpu",), (owner,)), {"critical": True})
        for owner in owners[::5]
    )
    answer = json.dumps(encode_answer(Answer(alarms)))
    with service.context.database.writing() as connection:
        put(connection, SOURCES, {"name": "aodh"}, answer=answer, synced=service.context.now())
    service.plans.apply(1, "admin")
    expected = service.plans.show(1)["preview"]
    names = {owner_of(each.key.resource_id): each.metadata["display_name"] for each, _ in series}
    hear_agents(
        service, [{o: names[o] for o in owners[n : n + 25]} for n in range(0, len(owners), 25)]
    )
    finish_job(service, size, expected)
    record_usage(service, [each for each, _ in series[: size // 10]])
    return keys[0]


def hear_agents(service, fleets):
    """A day of each agent's work, which has arrived as one batch. The counts are made up."""
    day = {"ticks": 1440, "batches": 1, "messages": 1440, "stock_messages": 3456}
    day |= {"readings": 86_400, "batched": 86_400, "fast_readings": 80_000}
    day |= {"bytes": 4 * 10**6, "stock_bytes": 10**8}
    counts = Counts(**day, spikes=40, spikes_by_tiers=37, spikes_by_stock=15)
    key, now = status(service)["service_key"], service.context.now()
    pipeline = PipelineState("controller-1", "1", now, DAY)
    for number, owners in enumerate(fleets, 1):
        host, shares = f"compute-{number:04}", {"meters: gnocchi": Share(*[counts.batched] * 2)}
        service.notification_agents.report(pipeline, [BatchReceipt(host, 0, 86_400, shares)])
        state = asdict(PollerState(host, "1", host, now, 60, counts, {"cpu": 300}, keys=(key,)))
        request = SyncRequest(f"{host}/tiered.compute", plan=1, owners=tuple(owners), names=owners)
        digest = json.loads(service.agents.sync(replace(request, state=state))["lease"])["digest"]
        service.agents.sync(replace(request, digest=digest, state=state))


def finish_job(service, size, expected):
    """Job 1, with a result as large as a worker's."""
    service.request_reclassify("admin", Selection())
    diff = service.plans.diff(2)
    result = {"plan": 2, "applied": False, "selected": size, "preview": expected, "kept": []}
    result["diff"] = diff | {"series": diff["series"][:1000]}
    service.jobs.finish(service.jobs.claim(JobQueue.LEARNING, "controller-1"), result)


def record_usage(service, charged):
    """Six months by the month, and this one by the day, written straight into the ledger."""
    calendar, now, draw = service.usage.ledger.calendar, service.context.now(), random.Random(0)
    spans = [(Period.MONTH, s) for s in calendar.starts(Period.MONTH, now - 160 * DAY, now)]
    month = spans[-1][1]
    spans += [(Period.DAY, start) for start in calendar.starts(Period.DAY, month, now)]
    method = {"calculation": "increase", "unit": "GiB", "factor": "1", "additive": True}
    labels = {"user_id": "", "flavor": "m1.medium", "estimated": False, **method}
    lines = [
        {"id": number, "series_hash": hash_of(*each.key), "project_id": each.project_id}
        | each.key._asdict()
        | labels
        for number, each in enumerate(charged, 1)
    ]
    with service.context.database.writing() as connection:
        connection.execute(LINES.insert(), lines)
        for period, start in spans:
            seconds = min(calendar.end(period, start), now) - start
            row = {"period": str(period), "start": start, "adjusts": 0, "weight": 0}
            row |= {"samples": seconds // 300, "covered": seconds * SECOND}
            amounts = (round(draw.random() * seconds / HOUR * ONE) for _ in lines)
            rows = [row | {"line_id": n, "amount": each} for n, each in enumerate(amounts, 1)]
            connection.execute(ROWS.insert(), rows)


def pages(key, size):
    return {
        "overview": "",
        "agents": "agents",
        "tiers": "tiers",
        "series": "series",
        "series, last page": f"series?offset={max(size - 50, 0)}",
        "series by name": "series?q=office-7",
        "series by two words": "series?q=backup+cpu",
        "series by part of an id": f"series?q={key.resource_id[:8]}",
        "series with no tier": "series?tier=-",
        "series in a tier": "series?tier=quiet",
        "one series": f"series/explain?{urlencode({'resource': key[0], 'meter': key[1]})}",
        "plans": "plans",
        "comparing two plans": "plans/2",
        "asking before applying": "plans/2/apply",
        "reclassify": "reclassify",
        "a job": "jobs/1",
        "usage, six months": "usage",
        "usage, a month by day": f"usage?by=day&from={time.strftime('%Y-%m-01', time.gmtime())}",
        "usage, six months as CSV": "usage.csv",
    }


def routes(key):
    given = {"resource": key.resource_id, "resource_id": key.resource_id, "meter": key.meter}
    given |= {"plan": 2, "id": 1, "month": time.strftime("%Y-%m", time.gmtime())}
    # The ledger was given rows, and no samples to show as their evidence.
    return {
        each.path: f"{each.path.format(**given)}?{urlencode({n: given[n] for n in each.required})}"
        for each in ENDPOINTS
        if each.method == "GET" and not each.path.endswith("/evidence")
    }


def timed(client, method, path):
    started = time.perf_counter()
    response = client.open(urljoin("/console/", path), method=method, headers=OWN_PAGE)
    if response.status_code not in (200, 303):
        raise SystemExit(f"{method} {path} gave {response.status}")
    length = len(response.data)
    return 1000 * (time.perf_counter() - started), length


def measure(database, key, size):
    print("| Page | First, ms | Again, ms | kB |\n|---|---|---|---|")
    for name, path in (pages(key, size) | routes(key)).items():
        service = open_service(database)
        client = create_app(service).test_client()
        first, length = timed(client, "GET", path)
        again = statistics.median(timed(client, "GET", path)[0] for _ in range(5))
        print(f"| {name} | {first:.0f} | {again:.0f} | {length / 1000:.0f} |", flush=True)
        service.context.database.close()
    client = create_app(open_service(database)).test_client()
    for path in ("plans/2/apply", "plans/2/rollback", "plans/suspend"):
        print(f"| POST {path} | {timed(client, 'POST', path)[0]:.0f} | | |", flush=True)


def take_picture(database, path):
    """The overview, for the README. It needs Playwright and Chromium."""
    from playwright.sync_api import sync_playwright

    server = make_server("127.0.0.1", 0, create_app(open_service(database)), threaded=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = chromium.new_page(viewport={"width": 1280, "height": 680})
        page.goto(f"http://127.0.0.1:{server.port}/console/")
        page.screenshot(path=path, full_page=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--series", type=int, default=100_000)
    parser.add_argument("--database", metavar="URL", help="an empty one; default: SQLite")
    parser.add_argument("--picture", metavar="PNG", help="save the overview, and time nothing")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        database = args.database or f"sqlite:///{Path(folder, 'tiered.db')}"
        key = fill(open_service(database), args.series)
        if args.picture:
            take_picture(database, args.picture)
            return
        print(f"{args.series:,} series, {database.partition(':')[0]}, {platform.platform()}")
        measure(database, key, args.series)


if __name__ == "__main__":
    main()
