"""The shipped alert rules and dashboard, against promtool and the metrics that are exported."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

from analytics.service.jobs.queue import JobQueue
from tests.support.service.api import small_plan

ETC = Path(__file__).parents[3] / "etc" / "service"
RULES = yaml.safe_load((ETC / "prometheus-alerts.yaml").read_text())["groups"][0]["rules"]
PANELS = json.loads((ETC / "grafana-dashboard.json").read_text())["panels"]
QUERIES = [target["expr"] for panel in PANELS for target in panel["targets"]]

needs_promtool = pytest.mark.skipif(
    not shutil.which("promtool"), reason="promtool is not installed"
)


def promtool(*arguments):
    run = subprocess.run(["promtool", *arguments], capture_output=True, text=True, check=False)
    assert run.returncode == 0, run.stdout + run.stderr


@needs_promtool
def test_every_alert_is_quiet_when_all_is_well_and_fires_on_its_fault():
    cases = ETC / "prometheus-alerts.test.yaml"
    tested = {case["name"] for case in yaml.safe_load(cases.read_text())["tests"]}

    assert tested == {rule["alert"] for rule in RULES}
    promtool("test", "rules", cases)


@needs_promtool
def test_the_dashboards_queries_are_promql(tmp_path):
    rules = [{"record": f"query{number}", "expr": each} for number, each in enumerate(QUERIES)]
    (tmp_path / "rules.yaml").write_text(yaml.dump({"groups": [{"name": "all", "rules": rules}]}))

    promtool("check", "rules", tmp_path / "rules.yaml")


def test_every_metric_that_they_read_is_exported(api, site, monkeypatch):
    jobs, usage = site.service.jobs, site.service.usage.status()
    site.apply(small_plan())
    site.service.plans.suspend()
    jobs.submit("learn", JobQueue.LEARNING, {}, "service")
    jobs.finish(jobs.claim(JobQueue.LEARNING, "worker"), {})
    queue = {"has_queue": True, "queue_read_until": "2024-01-01T11:59:00Z"}
    monkeypatch.setattr(site.service.usage, "status", lambda: usage | queue)
    site.now += 600

    text = api.get("/metrics").text

    read = re.findall(r"tiered_\w+", " ".join([*QUERIES, *(rule["expr"] for rule in RULES)]))
    assert set(read) <= set(re.findall(r"# TYPE (\w+)", text))
    for name in ("plan_age", "suspended", "learning_age"):
        assert f"tiered_{name}_seconds 600.0" in text
    assert "tiered_usage_lag_seconds 660.0" in text
