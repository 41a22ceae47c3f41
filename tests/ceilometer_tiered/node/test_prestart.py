import socket
import sys

import pytest

from ceilometer_tiered import pollster
from ceilometer_tiered.node.prestart import main
from tests.support.node.folder import POLLING, Node, publishing_to, tiered


@pytest.fixture
def check(tmp_path, capsys):
    def run(*arguments, polling=None, url="test://", conf="", plan=None):
        node = Node(tmp_path, polling or tiered(), publishing_to(url), conf)
        node.write_plan()
        if plan is not None:
            node.plan.write_text(plan)
        status = main(["--config-file", str(node.config_file), *arguments])
        return status, capsys.readouterr().err

    return run


@pytest.mark.parametrize("namespaces", [["compute"], ["central", "ipmi"], ["compute,central"]])
def test_a_sound_agent_starts_in_silence(check, namespaces):
    assert check("--polling-namespaces", *namespaces, "--log-file=agent.log") == (0, "")


def test_a_bad_plan_is_only_a_warning(check):
    status, said = check(plan="{")
    assert status == 0
    assert said.startswith("warning: the plan is broken, so nothing is polled between")


@pytest.mark.parametrize(
    ("conf", "cause"),
    [("shadow = perhaps", "option shadow"), ("[unclosed", "ceilometer.conf cannot be read")],
)
def test_a_fault_in_ceilometer_conf_stops_the_agent(check, conf, cause):
    status, said = check(conf=conf)
    assert status == 1
    assert cause in said


def test_a_malformed_source_stops_the_agent(check):
    status, said = check(polling=tiered("[{metres: [cpu]}]"))
    assert status == 1
    assert "unknown key 'metres'. Change it to 'meters'" in said


@pytest.mark.parametrize("broken", [pollster.ComputePollster, pollster.TickDiscovery])
def test_a_plugin_that_does_not_load_stops_only_an_agent_that_uses_it(check, monkeypatch, broken):
    monkeypatch.setattr(broken, "__init__", lambda self, conf: 1 / 0)

    status, said = check("--polling-namespaces", "compute")

    assert status == 1
    assert "does not load, so the compute agent would poll no wrapped meter" in said
    assert "Install ceilometer-tiered again" in said
    assert check("--polling-namespaces", "compute", polling=POLLING, plan="{") == (0, "")


def test_a_plugin_that_cannot_be_imported_stops_the_agent(check, monkeypatch):
    monkeypatch.delattr("ceilometer_tiered.node.publishers", raising=False)
    monkeypatch.setitem(sys.modules, "ceilometer_tiered.node.publishers", None)
    status, said = check()
    assert status == 1
    assert said.startswith("error: the plugin does not work with this Ceilometer")


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("tiered://", "names no publisher to wrap"),
        ("tiered://?to=nothing://", "No 'ceilometer.sample.publisher' driver found"),
        ("tiered://?to=gnocchi://", "Check [service_credentials]"),
        ("tiered://?to=file://", "cannot write its file"),
        ("tiered://?to=file://{}/absent/samples", "cannot write its file"),
        ("tiered://?to=file://{}/samples?max_bytes=x&backup_count=1", "its options are wrong"),
    ],
)
def test_a_publisher_that_does_not_load_stops_the_agent(check, tmp_path, url, cause):
    status, said = check("--notification", url=url.format(tmp_path))
    assert status == 1
    assert cause in said


def test_a_stock_publisher_is_not_its_business(check):
    assert check("--notification", url="nothing://") == (0, "")


def test_a_file_publisher_is_loaded_without_making_its_file(check, tmp_path):
    assert check("--notification", url=f"tiered://?to=file://{tmp_path}/samples?json") == (0, "")
    assert not (tmp_path / "samples").exists()


def test_a_keystone_that_never_answers_is_given_up_on(check, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        conf = (
            "[service_credentials]\nauth_type = v3password\nuser_id = u\npassword = p\n"
            f"auth_url = http://127.0.0.1:{silent.getsockname()[1]}/v3\n"
        )
        status, said = check(
            "--notification", "--timeout=0.2", url="tiered://?to=gnocchi://", conf=conf
        )
    assert status == 1
    assert "no answer in 0.2 s" in said or "timed out" in said
