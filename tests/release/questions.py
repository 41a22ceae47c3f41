"""What is asked of a release when it is pinned, and of today's code ever after.

It runs under both, so it imports only public names, and is handed the rest as `internals`.
Each function runs in a copy of the pinned folder.
"""

import contextlib
import csv
import io
import json
import os
import random
import shlex
import sqlite3
import threading
from pathlib import Path
from unittest import mock

from werkzeug.serving import make_server

from ceilometer_tiered.cli import main

NOW = 1_709_467_200  # 2024-03-03T12:00:00Z
SQLITE = "sqlite:///tiered.db"
CONFIG = "--config-file tiered.conf"
LEARNING = "history.csv --preset preset.yaml --profiles profiles.yaml --policies policies.yaml"
# The code words these afresh each time, for people.
_SENTENCES = ("warnings", "obstacles", "cause", "remedy")
# These are worked out from what is stored, by rules that a release may improve.
_WORKED_OUT = ("polls", "fast_hours_a_week", "next_poll", "next_poll_cause", "risk", "watch")
# Of the answers about the running system, only these parts are stored data.
_STORED = {
    "/v1/status": ("plan", "candidate", "suspended", "service_key", "sources"),
    "/v1/agents": ("name", "last_contact", "plan"),
    "/v1/savings": ("day", "mode", "stock_samples"),
}

_USAGE = (
    "/v1/usage?begin=2024-01&end=2024-04&groupby=month,project,user,resource,flavor",
    "/v1/usage?begin=2024-01-31&end=2024-02-02&groupby=day",
    "/v1/usage?begin=2024-01-31T22:00&end=2024-02-01T01:00&groupby=hour&filters=resource:web-1",
    "/v1/usage/months",
    "/v1/usage/months/2024-01",
    "/v1/usage/months/2024-02",
    "/v1/usage/corrections",
    "/v1/usage/set-aside",
    "/v1/usage/status",
)
_READS = (
    "/healthcheck",
    "/v1/status",
    "/v1/agents",
    "/v1/plans",
    "/v1/plans/active",
    "/v1/plans/1/document",
    "/v1/plans/2/document",
    "/v1/plans/1/diff",
    "/v1/plans/9",
    "/v1/tiers",
    "/v1/series",
    "/v1/series/explain?resource=web-1&meter=cpu",
    "/v1/series/explain?resource=db-é&meter=cpu",
    "/v1/profiles",
    "/v1/sources",
    "/v1/overrides?ground=pin",
    "/v1/overrides?ground=incident",
    "/v1/jobs",
    "/v1/jobs/1",
    "/v1/jobs/2",
    "/v1/audit",
    "/v1/savings",
)
_SHOWING = (
    "plan list",
    "plan show",
    "plan diff 1",
    "profile list",
    "profile show db-é cpu",
    "job list",
    "job show 2",
    "usage show --begin 2024-02",
    "usage close 2024-01 --dry-run",
    "usage status",
)
_WRITES = (
    ("POST", "/v1/plans/suspend", {}),
    ("POST", "/v1/plans/resume", {}),
    ("POST", "/v1/plans/rollback", {}),
    ("POST", "/v1/plans/2/apply", {}),
    ("POST", "/v1/overrides", {"project": ["shop"], "interval": 600, "duration": 60}),
    ("POST", "/v1/incidents", {"resources": ["db-é"], "reason": "slow"}),
    ("POST", "/v1/incidents/aodh?resource=web-2", {"alarm_id": "0b1c", "current": "alarm"}),
    ("POST", "/v1/sources/sync", {}),
    ("POST", "/v1/usage/months/2024-02/close", {"force": True}),
)
_CHANGING = (
    "plan suspend",
    "plan resume",
    "plan rollback",
    "plan apply 2",
    "pin --resource web-3 --interval 10m",
    "incident web-3",
    "profile sync",
    "agent forget node-1/tiered.compute",
)


def tierctl(line, may_fail=False):
    with contextlib.redirect_stdout(io.StringIO()) as stdout:
        status = main(shlex.split(line))
    assert may_fail or status == 0, f"tierctl {line} failed"
    return stdout.getvalue()


def json_of(line, **options):
    return _unworded(json.loads(tierctl(f"{line} -f json", **options)))


def _unworded(answer):
    if isinstance(answer, dict):
        kept = {key: value for key, value in answer.items() if key not in _WORKED_OUT}
        return {k: bool(v) if k in _SENTENCES else _unworded(v) for k, v in kept.items()}
    return list(map(_unworded, answer)) if isinstance(answer, list) else answer


def stored_part(path, body):
    if path not in _STORED:
        return body
    if "items" in body:
        return body | {"items": [stored_part(path, each) for each in body["items"]]}
    return {key: body[key] for key in _STORED[path]}


def read(name):
    return json.loads(Path(name).read_text(encoding="utf-8"))


def load_sqlite():
    with contextlib.closing(sqlite3.connect("tiered.db")) as connection:
        connection.executescript(Path("sqlite.sql").read_text(encoding="utf-8"))
    return SQLITE


def write_history():
    """Ten days of four instances. Each is busy for some hours a day, and its memory follows."""
    draw, rows = random.Random(1).random, ["timestamp,resource_id,project_id,meter,type,value"]
    for number, resource in enumerate(("web-1", "web-2", "web-3", "db-é")):
        cpu = 0
        for time in range(NOW - 10 * 86400, NOW, 300):
            is_busy = 0 <= time % 86400 // 3600 - 6 * number < 3
            load = 10 + (round(80 * draw()) if is_busy else 0)
            cpu += 300 * load
            rows.append(f"{time},{resource},shop,cpu,cumulative,{cpu}")
            rows.append(f"{time},{resource},shop,memory.usage,gauge,{100 + 8 * load}")
    Path("history.csv").write_text("\n".join(rows), encoding="utf-8")


class Api:
    def __init__(self, internals, url):
        self.internals = internals
        self.url = url
        self.client = internals.app.test_client()

    def ask(self, method, path, body=None):
        reply = self.client.open(path, method=method, json=body)
        answer = stored_part(path, _unworded(reply.json)) if reply.data else None
        return {"status": reply.status_code, "body": answer}

    def get(self, paths):
        return {f"GET {path}": self.ask("GET", path) for path in paths}

    def run(self, lines):
        return {f"tierctl {line}": json_of(line.format(url=self.url)) for line in lines}


@contextlib.contextmanager
def serving(internals, database):
    """Upgrade a database as an operator would, and serve it on a loopback port."""
    options = Path("service.conf").read_text(encoding="utf-8")
    Path("tiered.conf").write_text(f"{options}\n[database]\nconnection = {database}\n")
    tierctl(f"db upgrade {CONFIG}")
    with internals.running("tiered.conf", NOW) as running:
        server = make_server("127.0.0.1", 0, running.app)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        url = f"http://127.0.0.1:{server.port}"
        kept = {name: value for name, value in os.environ.items() if not name.startswith("OS_")}
        try:
            with mock.patch.dict(os.environ, kept | {"TIERED_URL": url}, clear=True):
                yield Api(running, url)
        finally:
            server.shutdown()
            server.server_close()


def of_database(api):
    """What is stored, and then that work can go on from it."""
    answers = api.get(_READS) | api.run(_SHOWING)
    answers["console"] = api.client.get("/console/").status_code
    answers["stored poll records"] = api.internals.poll_records()
    answers |= of_ledger(api) | {"sync": _sync(api)}
    for method, path, body in _WRITES:
        answers[f"{method} {path}"] = api.ask(method, path, body)
    answers |= api.run(_CHANGING)
    pin = answers["POST /v1/overrides"]["body"]["id"]
    return answers | {"tierctl override remove": json_of(f"override remove {pin}")}


def of_ledger(api):
    answers = api.get(_USAGE) | api.run([f"usage audit 2024-01 {CONFIG}"])
    exported = tierctl("usage export --begin 2024-01 --groupby resource")
    answers["tierctl usage export"] = list(csv.DictReader(io.StringIO(exported)))
    api.internals.fold()
    return answers | {"after folding what waited": api.get(_USAGE[:1])}


def of_backup(api):
    """The service is a new one."""
    restored = api.run(["profile sync", f"usage restore ledger.backup {CONFIG}"])
    return restored | of_ledger(api)


def _sync(api):
    """An agent of the release still gets a lease."""
    answer = api.internals.sync(read("sync.json") | {"agent": "node-2/tiered.compute"})
    lease = json.loads(answer["lease"])
    return {"format": answer["format"], "lease": {k: lease[k] for k in ("agent", "nonce")}}
