"""The deployers' files, read by what reads them in the containers. No deployer runs here."""

import os
import shutil
import subprocess
import sys
from configparser import ConfigParser
from pathlib import Path

import pytest
import yaml
from jinja2 import Template

from analytics.daemon import load_config
from ceilometer_tiered import opts
from tests.support.node.agent import Agent, points
from tests.support.node.folder import Node, publishing_to

DEPLOY = Path(__file__).parents[2] / "deploy"
KOLLA = DEPLOY / "kolla/config"
HELM = yaml.safe_load((DEPLOY / "helm/values.yaml").read_text())["conf"]
SOURCES = {"sources": [{"name": "all", "meters": ["*"], "sinks": ["meter_sink"]}]}
FILES = {
    "kolla": [(KOLLA / f"ceilometer/{name}.yaml").read_text() for name in ("polling", "pipeline")],
    "helm": [yaml.safe_dump(each) for each in (HELM["polling"], SOURCES | HELM["pipeline"])],
}


@pytest.mark.parametrize("deployer", FILES)
def test_the_files_are_enabled_and_poll(tmp_path, deployer):
    node = Node(tmp_path / "etc", *FILES[deployer])
    assert node.tierctl("enable").stdout.count("already enabled") == 2

    with Agent(tmp_path) as agent:
        agent.hypervisor.boot()
        agent.start(*yaml.safe_load(node.polling.read_text())["sources"])
        assert len(points(agent.run(10), "cpu")) == 2


def test_only_options_that_exist_are_set():
    [(_, known)] = opts.list_opts()
    kolla = {
        line.lstrip("#").partition(" =")[0]
        for path in KOLLA.rglob("*.conf")
        for line in path.read_text().partition("[tiered]")[2].splitlines()
        if " =" in line
    }
    assert "plan_file" in kolla
    assert kolla | HELM["ceilometer"]["tiered"].keys() <= {each.name for each in known}


@pytest.mark.parametrize(
    ("command", "status"),
    [("ceilometer-polling --polling-namespaces compute", 0), ("ceilometer-agent-notification", 1)],
)
def test_kollas_start_is_stopped_by_a_plugin_that_does_not_load(tmp_path, command, status):
    node = Node(tmp_path, pipeline=publishing_to("tiered://?to=unknown://"))
    shutil.copy(KOLLA / "ceilometer/polling.yaml", node.polling)
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"

    done = subprocess.run(
        ["bash", "-euc", '. "$0"; echo started', DEPLOY / "kolla/pre-start.sh"],
        env=os.environ | {"CMD": f"{command} --config-file {node.config_file}", "PATH": path},
        capture_output=True,
        text=True,
    )

    assert (done.returncode, "started" in done.stdout) == (status, not status)
    assert ("does not load" in done.stderr) == bool(status)


def test_the_services_file_for_helm_is_read(tmp_path):
    config_map, _ = yaml.safe_load((DEPLOY / "helm/service.yaml").read_text())["extraObjects"]
    (tmp_path / "own.conf").write_text(config_map["data"]["ceilometer-tiered.conf"])

    assert load_config([tmp_path / "own.conf"]).profiles.sources == ["aodh"]


@pytest.mark.parametrize(
    ("queue", "driver"), [("", "ceph"), ("redis", "redis"), ("valkey", "redis")]
)
def test_kollas_add_on_wraps_the_drivers_that_kolla_would_have_named(queue, driver):
    template = Template((Path(__file__).parents[2] / "deploy/kolla/gnocchi.conf").read_text())
    conf = ConfigParser()

    conf.read_string(
        template.render(gnocchi_incoming_storage=queue, gnocchi_backend_storage="ceph")
    )

    assert [conf[each]["tiered_driver"] for each in ("storage", "incoming")] == ["ceph", driver]
