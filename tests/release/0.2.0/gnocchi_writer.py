"""Wrote gnocchi.tar.gz and gnocchi.json.gz. It runs only in a checkout of 0.2.0:

    python -m pytest -p tests.gnocchi_tiered.conftest --rootdir . PATH/TO/gnocchi_writer.py

The release's own agent, publisher and storage driver make the store, and its driver answers.
"""

import gzip
import json
import random
import tarfile
from pathlib import Path

DAY = 86_400
# Where one journal object ends and the next begins.
BOUNDARY = 1409 * 14 * DAY
METHODS = ["mean", "max", "sum", "count", "std", "rate:mean", "rate:sum"]
POLICY = (METHODS, [(300, 30 * DAY), (3600, 365 * DAY)])
RANGES = [(None, None, None), (BOUNDARY - 4000, BOUNDARY + 5000, None), (BOUNDARY, None, 7200)]


def story(site):
    rng = random.Random(0)

    def run(ticks):
        for _ in range(ticks):
            if rng.random() < 0.2:
                site.vms[0].memory += rng.randrange(20, 200)
                site.vms[0].rates["cpu"] += rng.randrange(100, 900)
            site.run()

    site.agent.wait(BOUNDARY - site.agent.now.timestamp() - 4 * 3600 + 7.25)
    now = site.agent.now.timestamp()
    before = [{"timestamp": now - 300 * n, "value": 400 + n} for n in range(30, 0, -1)]
    site.store.post({site.vms[0].id: {"memory.usage": {"measures": before}}})
    site.store.post({"other": {"plain": {"measures": before}}})
    site.store.process()
    site.start_agent()
    run(30)
    site.vms[0].state = "shutdown"
    run(4)
    site.vms[0].state = "running"
    site.vms[0].counters.clear()
    run(25)
    site.start_agent("node-2")
    run(28)


def test_write(run_site):
    store = run_site(story, policy=POLICY).store
    metrics = []
    for (resource, name), metric in store.metrics.items():
        questions = [(m, size, *each) for m in METHODS for size, _ in POLICY[1] for each in RANGES]
        metrics.append(
            {
                "id": str(metric.id),
                "name": name,
                "creator": metric.creator,
                "sparse": bool(store.driver.sparse(metric)),
                "answers": [[each, store.read(resource, name, *each)] for each in questions],
            }
        )
    here = Path(__file__).parent
    pinned = json.dumps({"policy": POLICY, "metrics": metrics})
    (here / "gnocchi.json.gz").write_bytes(gzip.compress(pinned.encode()))
    with tarfile.open(here / "gnocchi.tar.gz", "w:gz") as archive:
        for each in sorted(store.folder.iterdir()):
            if each.is_dir():
                archive.add(each, each.name)
