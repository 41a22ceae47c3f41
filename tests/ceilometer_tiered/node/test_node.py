"""What `enable` writes beside the two files, what `disable` leaves, and `doctor --fix`."""

import argparse
import io
import json
import sysconfig

import pytest
import yaml

from ceilometer_tiered.config.conf import read_conf
from ceilometer_tiered.delivery.bus import USAGE_TOPIC
from ceilometer_tiered.delivery.envelope import new_signing_key, public_key_of
from tests.support.cli import error_of, output_of
from tests.support.node.folder import PIPELINE, Node, enabled, findings

KEY = public_key_of(new_signing_key())
CHECK = f"{sysconfig.get_path('scripts')}/ceilometer-tiered-check"
UNITS = {
    "openstack-ceilometer-ipmi": "/usr/bin/ceilometer-polling --polling-namespaces ipmi -v",
    "ceilometer-agent-central": "/etc/init.d/ceilometer-agent-central systemd-start",
    "devstack@ceilometer-anotification": "/opt/bin/ceilometer-agent-notification",
    "kolla-ceilometer_compute-container": "/usr/bin/docker start -a ceilometer_compute",
}
CONFS = {
    "plain": "[DEFAULT]\ntransport_url = fake://\n[service_credentials]\npassword = hush\n",
    "windows": "[DEFAULT]\r\ntransport_url = fake://\r\n\r\n",
    "no last line break": "# [tiered]\n[DEFAULT]\ntransport_url: fake://",
}
PIPELINES = {
    "block": PIPELINE,
    "windows": PIPELINE.replace("\n", "\r\n").rstrip(),
    "flow": json.dumps(yaml.safe_load(PIPELINE)),
    "dumped": yaml.safe_dump(yaml.safe_load(PIPELINE)) + "# The end.\n",
    "none": None,
}


class UnitNode(Node):
    def __init__(self, folder, monkeypatch, conf=CONFS["plain"], **files):
        super().__init__(folder, **files)
        self.config_file.write_bytes(conf.encode())
        monkeypatch.setenv("OS_TIERED__STATE_FOLDER", str(folder / "state"))
        (units := folder / "units").mkdir()
        for name, command in UNITS.items():
            (units / f"{name}.service").write_text(f"[Service]\nExecStart={command}\n")

    def run(self, *arguments):
        outcome = self.tierctl(*arguments, "--units", self.folder / "units", "--timeout", "0.2")
        assert outcome.status == 0, outcome.stderr
        return outcome

    def files(self):
        return {path: path.is_file() and path.read_bytes() for path in self.folder.rglob("*")}

    def conf(self):
        return read_conf(argparse.Namespace(config_file=[self.config_file], config_dir=[]))


@pytest.mark.parametrize("conf", CONFS)
def test_enable_needs_no_edit_by_hand_and_purging_gives_every_byte_back(
    tmp_path, monkeypatch, conf
):
    node = UnitNode(tmp_path, monkeypatch, CONFS[conf])
    stock = node.files()

    enabling = node.run("enable", "--service-key", KEY, "--group", "a$b", "--group", "c")

    assert (node.conf().tiered.service_keys, node.conf().tiered.groups) == ([KEY], ["a$b", "c"])
    assert "hush" not in enabling.stdout
    check = f"ExecStartPre={CHECK} --config-file={node.config_file}"
    checks = {p.parent.name: p.read_text().splitlines()[1] for p in tmp_path.glob("units/*/*")}
    assert checks == {
        "openstack-ceilometer-ipmi.service.d": f"{check} --polling-namespaces ipmi",
        "ceilometer-agent-central.service.d": f"{check} --polling-namespaces central",
        "devstack@ceilometer-anotification.service.d": f"{check} --notification",
    }
    (tmp_path / "state/tiered.compute.lease.json").touch()
    enabled_files = node.files()
    node.run("enable", "--service-key", KEY)
    assert node.files() == enabled_files

    disabling = node.run("disable")
    assert disabling.stdout.count("(--purge removes it)") == 5
    assert "tierctl agent forget" in disabling.stderr
    assert "Still here" not in node.run("disable", "--purge").stdout
    assert node.files() == stock


def test_an_option_is_set_where_it_stands_and_kept_while_the_other_file_needs_it(
    tmp_path, monkeypatch
):
    conf = "[tiered]\n# Ours.\nservice_keys = a,\n  b\n\n[DEFAULT]\ntransport_url = fake://\n"
    node = UnitNode(tmp_path, monkeypatch, conf)
    node.run("enable", "--service-key", KEY)
    assert node.config_file.read_text() == conf.replace("a,\n  b", KEY)
    node.run("disable", "--purge", "--only", "polling")
    assert node.conf().tiered.service_keys == [KEY]
    assert [path.parent.name[:8] for path in tmp_path.glob("units/*/*")] == ["devstack"]


@pytest.mark.parametrize("style", PIPELINES)
def test_the_ledgers_sink_is_added_widened_and_purged(tmp_path, monkeypatch, style):
    node = UnitNode(tmp_path, monkeypatch, pipeline=PIPELINES[style])
    stock, bus = node.pipeline.exists() and node.pipeline.read_bytes(), "rabbit://u:hush@host/usage"

    assert "hush@" not in node.run("enable", "--ledger", "cpu", "--ledger-bus", bus).stdout
    node.run("enable", "--ledger", "cpu", "--ledger", "*.size")

    url = f"notifier://u:hush@host/usage?amqp_durable_queues=true&topic={USAGE_TOPIC}"
    for name in ("pipeline.yaml", "event_pipeline.yaml"):
        assert yaml.safe_load((tmp_path / name).read_text())["sinks"][1]["publishers"] == [url]
    assert yaml.safe_load(node.pipeline.read_text())["sources"][1]["meters"] == [
        "cpu",
        "*.size",
        "power.state",
    ]
    assert "retry = 1000000" in node.config_file.read_text()
    assert "payload.backup_id" in (tmp_path / "event_definitions.yaml").read_text()
    assert node.run("disable").stdout.count("The usage ledger's sink") == 2
    node.run("disable", "--purge")
    assert (node.pipeline.exists() and node.pipeline.read_bytes()) == stock
    assert list(tmp_path.glob("event_*")) == []


def test_the_ledgers_bus_can_be_piped_in_but_not_left_empty(tmp_path, monkeypatch):
    node = UnitNode(tmp_path, monkeypatch)
    before, piped = node.files(), ("enable", "--ledger", "cpu", "--ledger-bus", "-")
    monkeypatch.setattr("sys.stdin", io.StringIO("\nrabbit://u:hush@host/usage\r\n"))

    assert "standard input has no URL" in node.tierctl(*piped).stderr
    assert node.files() == before
    node.run(*piped)

    assert "notifier://u:hush@host/usage?amqp" in node.pipeline.read_text()


def test_a_ledger_publisher_that_shares_a_sink_is_taken_out_alone(tmp_path, monkeypatch):
    node = UnitNode(
        tmp_path, monkeypatch, pipeline=f"{PIPELINE}          - notifier://?topic={USAGE_TOPIC}\n"
    )
    node.run("disable", "--purge")
    assert node.pipeline.read_text() == PIPELINE


def test_naming_only_a_copy_leaves_the_node_alone(tmp_path, monkeypatch):
    (tmp_path / ".ceilometer").mkdir()
    node = UnitNode(tmp_path / ".ceilometer", monkeypatch)
    node.run("enable", "--service-key", KEY)
    monkeypatch.setenv("HOME", str(tmp_path))
    enabled_files = node.files()
    (copy := tmp_path / "copy.yaml").write_bytes(node.polling.read_bytes())

    output_of("disable", "--purge", "--polling", copy, "--units", node.folder / "units")

    assert "Give --config-file" in error_of("enable", "--service-key", KEY, "--polling", copy)
    assert node.files() == enabled_files


def test_snippets_have_the_options_and_no_password(tmp_path, monkeypatch):
    node = UnitNode(tmp_path, monkeypatch)
    stock = node.files()
    snippets = node.run("enable", "--service-key", KEY, "--snippets").stdout
    assert f"# ==> ceilometer.conf <==\n[tiered]\nservice_keys = {KEY}\n" in snippets
    assert ("hush" in snippets, node.files()) == (False, stock)
    assert "is not a service's key" in error_of("enable", "--service-key", "abc")


def test_skipping_polls_is_one_option_and_says_what_to_do_first(tmp_path, monkeypatch):
    node = UnitNode(tmp_path, monkeypatch)
    node.run("enable")
    assert not node.conf().tiered.skip_polls

    assert "tierctl replay" in node.run("enable", "--skip-polls").stdout
    assert node.conf().tiered.skip_polls


def test_doctor_makes_its_repairs(tmp_path):
    node = enabled(tmp_path, "gnocchi://", conf=f"report_folder = {tmp_path}/reports")
    assert "--fix would mend 2 of these" in node.tierctl("doctor").stderr
    assert findings(node, "--fix", about="is not wrapped") == []
    assert "tiered://?to=gnocchi://" in node.pipeline.read_text()
    assert (tmp_path / "reports").is_dir()
    assert "--fix" not in node.tierctl("doctor").stderr
