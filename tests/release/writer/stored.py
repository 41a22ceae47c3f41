"""Has the release write what it stores, into the working folder."""

import base64
import json
import tempfile
from dataclasses import asdict, replace
from pathlib import Path

import sqlalchemy as sa

from analytics.service import LedgerMaintenance
from analytics.store import load_facts, save_plan
from analytics.store.tables import JOBS, STATE
from ceilometer_tiered._agent.recorder import Recorder
from ceilometer_tiered.core import SeriesKey
from ceilometer_tiered.core.times import format_time
from ceilometer_tiered.delivery import (
    LeaseStore,
    RunningPipeline,
    RunningPoller,
    RunningPublisher,
    SyncRequest,
)
from ceilometer_tiered.files import load_plan
from tests.release.questions import CONFIG, LEARNING, NOW, read, tierctl, write_history
from tests.support.node.agent import Agent, tiered_source
from tests.support.plans import assign_stock, make_plan
from tests.support.service.usage import FEBRUARY, sample, series

# The same in every database, so that all give the same answers. It guards nothing.
SIGNING_KEY = base64.b64encode(bytes(range(32))).decode()
AGENT = "node-1/tiered.compute"


def write_json(name, value):
    Path(name).write_text(json.dumps(value, indent=1, ensure_ascii=False) + "\n", encoding="utf-8")


def write_plan():
    write_history()
    tierctl(f"learn {LEARNING} --correlate -o plan.json")
    plan = read("plan.json")
    assert any(tier["windows"] for tier in plan["tiers"])
    assert any(each.get("habit") for each in plan["series"])
    assert any(each["storage"]["rule"] == "follow" for each in plan["series"])


def _report():
    """A real agent's."""
    with tempfile.TemporaryDirectory() as folder, Agent(Path(folder)) as agent:
        vm = agent.hypervisor.boot()
        agent.obey(make_plan(assign_stock(vm.id, "cpu", "memory.usage", keep_alive=3600)))
        agent.start(tiered_source("cpu", "memory.usage", tick=150, interval=300))
        agent.run(28)
        return agent.report() | {"since": "2024-03-03T11:00:00Z"}


def write_sync():
    keys = [SeriesKey(name, "cpu") for name in ("web-1", "web-2", "db-é")]
    recorder = Recorder()
    for tick in range(6):
        recorder.begin(NOW - 1800 + 300 * tick + 0.25)
        for key in keys[: tick % 3]:
            recorder.mark(key)
    owners = ("db-é", "web-1", "web-2", "web-3")
    running = asdict(RunningPoller("node-1", "0.2.0", NOW - 3600, 150, {"cpu": 300}, ("rack-1",)))
    records = (recorder.end(keys),)
    request = SyncRequest(AGENT, "0b1c", None, 2, owners, (keys[1],), _report(), records, running)
    write_json("sync.json", request.encode())


def fill_database(api):
    service = api.internals.service
    database = service.context.database
    with database.writing() as connection:
        connection.execute(sa.update(STATE).values(signing_key=SIGNING_KEY))
    tierctl("profile sync")
    tierctl("reclassify --apply")
    plan = load_plan(Path("plan.json"))
    with database.writing() as connection:
        facts = load_facts(connection, 1)
        plan = replace(plan, expires=None)
        save_plan(connection, plan, facts, plan.series, created=NOW, origin="plan.json", based_on=1)
        connection.execute(sa.update(JOBS).values(worker="controller:1"))
    tierctl("plan apply 2")
    tierctl("pin --resource web-1 --meter cpu --interval 10m --for 2d --reason tuning")
    tierctl(f"pin --resource web-3 --tier {next(iter(plan.tiers))!r}")
    tierctl("incident db-é --for 1h")
    tierctl("shadow --all --reason trial")
    tierctl("live --group rack-1")
    publisher = RunningPublisher("meters", "tiered://?to=test://", (("*",),))
    pipeline = RunningPipeline("controller", "0.2.0", NOW - 3600, 60, 1, 1, (publisher,))
    service.notification_agents.report(pipeline)
    answer = api.internals.sync(read("sync.json"))
    _fill_ledger(api)
    return answer


def _fill_ledger(api):
    def receive(samples):
        intake = LedgerMaintenance(api.internals.service).intake()
        intake.take([{"event_type": "metering", "payload": samples}])

    # Three hours before January ends in Amsterdam.
    start, step = FEBRUARY - 4 * 3600, 600
    traffic = {"meter": "network.outgoing.bytes", "resource": "web-1", "kind": "cumulative"}
    counts = [2**60 + 7**10 * n for n in range(12)] + [5**12 * n for n in range(12)]
    volume = {"meter": "volume.size", "resource": "vol-é", "project": "lab"}
    receive([*series(start, counts, step, **traffic), "not a sample"])
    receive(series(start, [10.1] * 8 + [20] * 16, step, **volume))
    api.internals.fold()
    tierctl(f"usage void vol-é volume.size {format_time(start + 2 * step)} --reason wrong")
    tierctl(f"usage end vol-é {format_time(start + 24 * step)} --reason deleted")
    tierctl("usage credit 2024-01 lab volume.size 1.5 --unit B --reason outage")
    api.internals.fold()
    tierctl("usage close 2024-01 --force --yes")
    receive([sample(start + 900, 50, **volume)])
    api.internals.fold()
    assert any(each["adjusts"] for each in api.client.get("/v1/usage?begin=2024-02").json["items"])
    # These stay in the inbox, and the late one needs its day's stored readings.
    receive([sample(start + 2100, 70, **volume), sample(start + 24 * step, 5**14, **traffic)])


def write_lease_and_backup(api, answer):
    key = api.client.get("/v1/status").json["service_key"]
    Path("service.key").write_text(f"{key}\n")
    with tempfile.TemporaryDirectory() as folder, Agent(Path(folder)) as agent:
        agent.start(tiered_source("cpu"), options=f"service_keys = {key}\nstate_folder = .")
        LeaseStore(agent.conf, "tiered.compute").accept(answer, read("sync.json")["nonce"])
    tierctl(f"usage backup ledger.backup {CONFIG}")
