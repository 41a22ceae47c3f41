"""The plugin's phases, with the real tierctl and stand-ins for DevStack's own functions."""

import configparser
import getpass
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from analytics.daemon import load_config
from analytics.daemon.config import require_usable
from analytics.service.overview import status
from analytics.service.service import Service
from analytics.service.usage.maintenance import LedgerMaintenance
from ceilometer_tiered.node.ledger_sink import feeds_ledger
from tests.support import add_on
from tests.support.node.folder import PIPELINE, POLLING, Node
from tests.support.service.usage import JANUARY, series

PLUGIN = Path(__file__).parents[2] / "devstack"


class DevStack:
    def __init__(self, folder):
        self.node = Node(folder / "etc", pipeline=PIPELINE.replace("gnocchi://", "test://"))
        self.node.config_file.write_text("[DEFAULT]\ntransport_url = fake://\n")
        self.units = folder / "units"
        self.gnocchi_conf = folder / "gnocchi.conf"
        self.data = folder / "data" / "ceilometer-tiered"
        self._calls = folder / "calls"
        self._calls.touch()
        # As in /usr/local/bin, which has the scripts and no Python.
        self.scripts = scripts = folder.parent / "bin"
        scripts.mkdir()
        for name in ("tierctl", "ceilometer-tiered-check"):
            (scripts / name).symlink_to(Path(sys.executable).with_name(name))
        self._settings = {
            "CALLS": self._calls,
            "CEILOMETER_BIN_DIR": scripts,
            "PYTHON": sys.executable,
            "CEILOMETER_CONF": self.node.config_file,
            "DATA_DIR": self.data.parent,
            "DEVSTACK_PLUGINS": ",ceilometer,aodh,ceilometer-tiered",
            "ENABLED_SERVICES": "rabbit,gnocchi-api,ceilometer-acompute,ceilometer-anotification",
            "GNOCCHI_CONF": self.gnocchi_conf,
            "OFFLINE": False,
            "PLUGIN": PLUGIN,
            "REGION_NAME": "RegionOne",
            "SERVICE_TIMEOUT": 60,
            "STACK_USER": getpass.getuser(),
            "SYSTEMD_DIR": self.units,
        }

    def run(self, *phase, status=0, **settings):
        done = subprocess.run(
            ["bash", Path(__file__).with_name("stand_ins.sh"), *phase],
            env=os.environ | {k: str(v) for k, v in (self._settings | settings).items()},
            capture_output=True,
            text=True,
            check=False,
        )
        assert done.returncode == status, done.stderr
        return done.stdout + done.stderr

    def start_without_examining(self, **settings):
        """Doctor is tested once. With a service it would look for the broker."""
        (self.scripts / "tierctl").unlink()
        (self.scripts / "tierctl").symlink_to(shutil.which("true"))
        self.run("stack", "extra", **settings)

    def calls(self):
        return self._calls.read_text().splitlines()

    def drop_ins(self):
        return {each.parent.name: each.read_text() for each in self.units.glob("*/*.conf")}


@pytest.fixture
def devstack(tmp_path):
    return DevStack(tmp_path / "with space")


def test_a_stack_is_enabled_examined_unstacked_and_cleaned(devstack):
    node = devstack.node
    stock = node.polling.read_bytes(), node.pipeline.read_bytes()
    plan = node.write_plan()
    devstack.run("stack", "pre-install")

    devstack.run("stack", "post-config", CEILOMETER_TIERED_TICK=60, CEILOMETER_TIERED_PLAN=plan)

    assert yaml.safe_load(node.polling.read_text())["sources"][0]["interval"] == 60
    assert (devstack.data / "plan.json").read_bytes() == plan.read_bytes()
    units = devstack.drop_ins()
    assert sorted(units) == [
        "devstack@ceilometer-acompute.service.d",
        "devstack@ceilometer-anotification.service.d",
    ]
    assert units["devstack@ceilometer-anotification.service.d"].endswith(" --notification\n")
    unit = units["devstack@ceilometer-acompute.service.d"]
    check = shlex.split(unit.removeprefix("[Service]\nExecStartPre="))
    done = subprocess.run(check, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stderr) == (0, "")

    (devstack.data / "plan.json").write_text("{")
    assert "the plan is broken" in devstack.run("stack", "extra")
    assert devstack.calls()[-1] == "warn 'tierctl doctor' found errors: see above."
    devstack.run("stack", "test-config")

    devstack.run("unstack")
    assert (node.polling.read_bytes(), node.pipeline.read_bytes()) == stock
    assert devstack.drop_ins() == {}

    # Ceilometer's plugin cleans first.
    node.config_file.unlink()
    devstack.run("clean")
    assert not devstack.data.exists()


def test_the_ledger_is_configured_fed_started_and_cleaned(devstack, tmp_path):
    config_file = tmp_path / "service" / "tiered.conf"
    ledger = {"CEILOMETER_TIERED_LEDGER": True, "CEILOMETER_TIERED_CONF": config_file}
    bus = "stack:secret@controller:5672/tiered_usage?amqp_durable_queues=true"

    devstack.run("stack", "install", CEILOMETER_TIERED_ANALYTICS=False, **ledger)
    devstack.run("stack", "post-config", **ledger)
    devstack.start_without_examining(**ledger)

    assert {
        f"setup_develop {PLUGIN.parent} analytics",
        "rpc_backend_add_vhost tiered_usage",
        f"run_process ceilometer-tiered {devstack.scripts}/tierctl serve "
        f"--config-file {config_file}",
    } <= set(devstack.calls())
    sinks = yaml.safe_load(devstack.node.pipeline.read_text())["sinks"]
    [own], [url] = (sink["publishers"] for sink in sinks)
    assert own == "test://"
    assert feeds_ledger(url)
    events = yaml.safe_load(devstack.node.pipeline.with_name("event_pipeline.yaml").read_text())
    assert events["sinks"][-1]["publishers"] == [url]
    assert "retry = 1000000" in devstack.node.config_file.read_text()
    assert url.startswith(f"notifier://{bus}&")
    service = Service(load_config([config_file]))
    assert service.context.conf.ledger.transport_url == f"rabbit://{bus}"
    require_usable(service.context)
    service.context.database.upgrade()
    service.profiles.sync("files")
    keeper = LedgerMaintenance(service)
    sent = series(JANUARY, [0, 2**30], meter="network.outgoing.bytes", kind="cumulative")
    keeper.intake().take([{"payload": sent}])
    keeper.fold()
    [total] = service.usage.month("2024-01")["totals"]
    service.context.database.close()
    assert (total["quantity"], total["unit"]) == (1, "GiB")

    devstack.run("clean", CEILOMETER_BIN_DIR="/absent", **ledger)
    assert "stop_process ceilometer-tiered" in devstack.calls()
    assert not devstack.data.exists()
    assert not config_file.exists()


def test_the_service_and_the_add_on_are_configured_and_cleaned(devstack, tmp_path):
    node, config_file = devstack.node, tmp_path / "service" / "tiered.conf"
    node.pipeline.write_text(PIPELINE)
    node.config_file.write_text("[DEFAULT]\ntransport_url = fake://agents/\n")
    devstack.gnocchi_conf.write_text(
        f"[indexer]\nurl = mysql://db\n[storage]\nfile_basepath = {tmp_path}\n"
    )
    add_on.register()
    script = devstack.scripts / "gnocchi-tiered"
    script.write_text(f'#!/bin/sh\nexec {shlex.join(add_on.command(script.name))} "$@"\n')
    script.chmod(0o755)
    settings = {
        "CEILOMETER_TIERED_SERVICE": True,
        "CEILOMETER_TIERED_ADD_ON": True,
        "CEILOMETER_TIERED_CONF": config_file,
    }

    devstack.run("stack", "install", **settings)
    devstack.run("stack", "post-config", **settings)

    assert devstack.calls()[:2] == [
        f"setup_develop {PLUGIN.parent} analytics",
        f"pip_install {PLUGIN.parent}/gnocchi-tiered",
    ]
    assert "- tiered://?to=gnocchi://" in node.pipeline.read_text()
    written = configparser.RawConfigParser()
    written.read([node.config_file, devstack.gnocchi_conf])
    assert (written["storage"]["driver"], written["incoming"]["driver"]) == ("tiered", "tiered")
    service = Service(load_config([config_file]))
    assert service.context.conf.transport_url == "fake://agents/"
    assert written["tiered"]["service_keys"] == status(service)["service_key"]
    with service.context.database.reading() as connection:
        assert service.profiles.lacking(connection) == {}
    service.context.database.close()

    devstack.run("unstack", **settings)
    assert node.pipeline.read_text() == PIPELINE
    devstack.start_without_examining(**settings)
    assert devstack.calls()[-1] == "wait_for_service http://127.0.0.1:8047/healthcheck"
    devstack.run("clean", **settings)
    assert not devstack.data.exists()


def test_with_a_python_of_its_own_the_extra_stays_out_of_devstacks(devstack):
    devstack.run("stack", "install", CEILOMETER_TIERED_PYTHON="python3.12", OFFLINE=True)
    assert devstack.calls() == [f"setup_develop {PLUGIN.parent}"]


def test_the_ledger_needs_the_notification_agent(devstack):
    settings = {"CEILOMETER_TIERED_LEDGER": True, "DISABLED_SERVICE": "ceilometer-anotification"}
    assert "only where" in devstack.run("stack", "pre-install", status=1, **settings)


@pytest.mark.parametrize(("analytics", "extra"), [("True", " analytics"), ("False", "")])
def test_install_takes_the_extra_unless_told_not_to(devstack, analytics, extra):
    devstack.run("stack", "install", CEILOMETER_TIERED_ANALYTICS=analytics)
    assert devstack.calls() == [f"setup_develop {PLUGIN.parent}{extra}"]


@pytest.mark.parametrize("plugins", [",ceilometer-tiered", ",ceilometer-tiered,ceilometer"])
def test_it_stops_unless_ceilometers_plugin_comes_first(devstack, plugins):
    said = devstack.run("stack", "pre-install", status=1, DEVSTACK_PLUGINS=plugins)
    assert "put 'enable_plugin ceilometer' before" in said


def test_a_disabled_service_changes_nothing(devstack):
    devstack.run("stack", "post-config", DISABLED_SERVICE="ceilometer-tiered")
    assert devstack.node.polling.read_text() == POLLING


def test_unstack_and_clean_work_when_nothing_was_installed(devstack, tmp_path):
    for phase in ("unstack", "clean"):
        devstack.run(phase, CEILOMETER_BIN_DIR=tmp_path)
    assert devstack.calls() == ["systemctl daemon-reload"] * 2
