"""`tierctl doctor` with stand-ins for Gnocchi and RabbitMQ. tests/live has the real ones."""

import logging
import socket
from types import SimpleNamespace

import pytest
from ceilometer.publisher import test as test_publisher
from gnocchiclient.exceptions import NotFound

from ceilometer_tiered.node import doctor, gnocchi
from tests.support.node.folder import POLLING, Node, enabled, findings, publishing_to, tiered

ADD_ON = {"version": "0.3.0", "metricd": True, "leaving": False, "damaged": []}


def faults(node, *arguments):
    return [line for line in findings(node, *arguments) if not line.startswith("note")]


@pytest.mark.parametrize(
    ("polling", "start"),
    [
        (
            tiered(rest="- {name: b, interval: 300, meters: ['c*u']}"),
            "error: polled twice: cpu, by sources 'a' and 'b'",
        ),
        (
            tiered(
                rest="- {name: b, interval: 5, meters: [memory.resident]}\n"
                "- {name: c, interval: 9, meters: [memory.resident]}"
            ),
            "warning: polled twice: memory.resident",
        ),
        (
            tiered("[{name: a, interval: 300, meters: [cpu, cpu_use]}]"),
            "warning: not polled at all: cpu_use in source 'a'",
        ),
        (
            tiered().replace("tiered.*", "tiered.central"),
            "error: polling.yaml: source 'tiered' names no tiered pollster of the compute agent, "
            "so nothing polls cpu, memory.usage",
        ),
        (tiered("cpu"), "error: polling.yaml: source 'tiered' is malformed: 'tiered' cannot be"),
        (tiered(rest="  discovery: [x]"), "error: polling.yaml: source 'tiered' is malformed"),
        (
            tiered(tick=120),
            "error: the default interval of source 'a', 300 s, is not a multiple of the 120 s "
            "tick, so it is polled unevenly",
        ),
        (tiered("[{meters: [cpu]}]"), "warning: 'tierctl disable' would refuse"),
        ("sources: [", "error: polling.yaml:1: Ceilometer cannot read this YAML"),
    ],
)
def test_a_fault_in_polling_yaml_is_found_once(tmp_path, polling, start):
    [found] = faults(enabled(tmp_path, polling=polling))
    assert found.startswith(start)


def test_a_dynamic_pollster_counts_as_installed(tmp_path):
    node = enabled(tmp_path, polling=tiered("[{name: a, interval: 300, meters: [dynamic.x]}]"))
    (tmp_path / "pollsters.d").mkdir()
    (tmp_path / "pollsters.d" / "x.yaml").write_text("- name: dynamic.x")
    assert faults(node) == []


def test_a_meter_lost_since_enabling_is_found_by_the_backup(tmp_path):
    node = enabled(tmp_path, polling=POLLING)
    node.tierctl("enable")
    node.polling.write_text(node.polling.read_text().replace("- memory.usage", ""))
    [found] = faults(node)
    assert "not polled at all, though polled before 'tierctl enable': memory.usage." in found


def test_a_broken_or_expired_plan_is_an_error(tmp_path):
    node = enabled(tmp_path, expires="1970-01-02T00:00:00Z")
    assert faults(node)[0].startswith("error: the plan plan.json expired at 1970-01-02T00:00:00Z")
    node.plan.write_text("{")
    assert faults(node)[0].startswith("error: the plan is broken")


def test_what_enable_would_refuse_or_leave_is_said_beforehand(tmp_path):
    leftover = "sources:\n- {name: a, interval: 300, meters: [cpu], sinks: [out]}\n"
    node = Node(tmp_path, leftover, publishing_to("test://"))
    [found] = findings(node, "--only", "polling", about="tierctl enable")
    assert found.startswith("error: 'tierctl enable' would refuse")
    assert "Remove 'sinks'" in found

    node.polling.write_text(leftover + "- {name: b, interval: 300, meters: [vcpus]}\n")
    assert "source 'a' stays as it is" in node.tierctl("enable").stderr
    assert findings(node, about="'sinks'")[0].startswith("note: source 'a' cannot be wrapped")


def test_a_service_that_does_not_answer_is_found(tmp_path):
    node = enabled(tmp_path, conf="service_keys = a\n[DEFAULT]\ntransport_url = fake://\n")
    [found] = findings(node, "--timeout", 1, about="the service does not answer")
    assert found.startswith("error")


def test_a_bad_option_is_found_once(tmp_path):
    [found] = faults(enabled(tmp_path, conf="shadow = perhaps\n"))
    assert found.startswith("error: [tiered] in ceilometer.conf is wrong")


def test_shadow_mode_is_pointed_out(tmp_path):
    assert findings(enabled(tmp_path, conf="shadow = true\n"), about="shadow mode is on")


def test_a_report_folder_that_is_missing_or_a_file_is_found(tmp_path):
    folder = tmp_path / "reports"
    node = enabled(tmp_path, conf=f"report_folder = {folder}\n")
    [missing] = faults(node)
    assert missing.startswith("warning: [tiered] report_folder, reports, is not a folder")
    assert faults(node, "--only", "pipeline") == []
    folder.touch(0o700)
    assert faults(node) == [missing]
    folder.unlink()
    folder.mkdir()
    assert faults(node) == []


def test_a_cache_backend_that_is_not_installed_is_not_shown_as_an_error(tmp_path, monkeypatch):
    def load(*_):
        logging.getLogger("stevedore.extension").error("Could not load 'oslo_cache.memcache_pool'")

    monkeypatch.setattr(test_publisher.TestPublisher, "__init__", load)
    status, _, stderr = enabled(tmp_path).tierctl("doctor")
    assert (status, stderr) == (0, "Found nothing wrong.\n")


def test_a_sound_node_has_no_finding_and_one_with_no_plan_only_a_note(tmp_path):
    node = enabled(tmp_path)
    assert findings(node) == []
    node.plan.unlink()
    [found] = findings(node)
    assert found.startswith("note: there is no plan plan.json")


@pytest.mark.parametrize(
    ("url", "severity", "said"),
    [
        ("tiered://?to=gnochi://", "error", "does not load, so its samples would be thrown away"),
        ("tiered://?spars=cpu&to=test://", "error", "Change it to 'sparse'"),
        ("tiered://?sparse=*&to=test://", "warning", "no point for up to 1 h of cpu, so rates"),
    ],
)
def test_a_fault_in_a_publisher_is_found_once(tmp_path, url, severity, said):
    [found] = faults(enabled(tmp_path, url))
    assert found.startswith(severity)
    assert said in found


def test_a_node_that_is_not_enabled_yet_has_no_fault(tmp_path):
    node = Node(tmp_path, pipeline=publishing_to("test://"))
    assert faults(node) == []
    assert findings(node, about="polling.yaml has no tiered source")


def test_a_bus_on_which_nothing_takes_batches_is_found(tmp_path):
    node = enabled(tmp_path)
    node.queues.consumers.clear()
    [found] = faults(node)
    assert found.startswith("warning: samples go as stock's do, since no notification agent")


def test_an_endpoint_that_refuses_is_found_and_so_is_sg_core_with_sparse_counters(tmp_path):
    with socket.socket() as endpoint:
        endpoint.bind(("127.0.0.1", 0))
        url = "tcp://{}:{}".format(*endpoint.getsockname())
        assert faults(enabled(tmp_path, url))[0].startswith("error: the endpoint of publisher")

        endpoint.listen()
        assert faults(enabled(tmp_path, url)) == []
        node = enabled(tmp_path, f"tiered://?sparse=cpu&to={url}")
        assert findings(node, about="sg-core drops")[0].startswith("error")
        assert findings(node, "--no-sg-core", about="sg-core") == []


@pytest.fixture
def cloud(monkeypatch):
    """Gnocchi's answers. Its `workers` answer in turn, and None stands for one of stock's."""
    policy = {
        "name": "ceilometer-low-rate",
        "back_window": 0,
        "aggregation_methods": ["mean", "rate:mean"],
        "definition": [{"granularity": "0:05:00", "points": 8640, "timespan": "30 days, 0:00:00"}],
    }
    cloud = SimpleNamespace(policy=policy, workers=[ADD_ON])

    def get(path, headers):
        cloud.workers.append(answer := cloud.workers.pop(0))
        if answer is None:
            raise NotFound
        return SimpleNamespace(json=lambda: answer)

    client = SimpleNamespace(
        api=SimpleNamespace(get=get, get_endpoint=lambda: "http://gnocchi.test/"),
        archive_policy=SimpleNamespace(list=lambda: [policy]),
    )
    monkeypatch.setattr(gnocchi, "connect_to_gnocchi", lambda *_: client)
    monkeypatch.setattr(doctor, "check_publishers", lambda *_: ())
    return cloud


@pytest.mark.parametrize(
    ("workers", "start"),
    [
        ([ADD_ON], None),
        ([None], "note: Gnocchi lacks the add-on"),
        ([ADD_ON, ADD_ON, ADD_ON, None], "error: 8 of 32 answers came from a Gnocchi API worker"),
        ([ADD_ON | {"metricd": False}], "error: no gnocchi-metricd with the add-on"),
        ([ADD_ON | {"damaged": [{"name": "x"}]}], "warning: Gnocchi's add-on has set aside"),
    ],
)
def test_the_add_on_is_asked_how_it_is(tmp_path, cloud, workers, start):
    cloud.workers = workers
    found = findings(enabled(tmp_path, "tiered://?to=gnocchi://"))
    assert [line[: len(start)] for line in found] == ([start] if start else [])


def test_a_back_window_that_was_raised_may_be_lowered(tmp_path, cloud):
    cloud.policy["back_window"] = 24
    [found] = findings(enabled(tmp_path, "tiered://?fill=true&to=gnocchi://"))
    assert found.startswith("note: the back window of archive policy 'ceilometer-low-rate' is 24")
    assert '{"back_window": 0, "definition": [{"granularity": "0:05:00", "points": 8640}]}' in found


@pytest.mark.parametrize(
    ("url", "interval", "start"),
    [
        ("to=gnocchi://?archive_policy=none", 300, "error: Gnocchi has no archive policy 'none'"),
        ("to=gnocchi://", 600, "warning: a default interval of 600 s does not fit archive policy"),
        ("fast=true&to=gnocchi://", 300, "error: fast=true shrinks rate:mean"),
        ("sparse=*&to=gnocchi://", 300, "error: with --skip-polls, rate:mean"),
    ],
)
def test_samples_are_checked_against_the_archive_policy(tmp_path, cloud, url, interval, start):
    cloud.workers = [None]
    polling = tiered(f"[{{name: a, interval: {interval}, meters: [cpu]}}]")
    assert faults(enabled(tmp_path, f"tiered://?{url}", polling))[0].startswith(start)


@pytest.mark.parametrize(
    ("flag", "text", "said"),
    [
        ("--cloudkitty-config", "[collect]\nperiod = 1800", "bills nothing for a period of 1800 s"),
        ("--gnocchi-config", "[metricd]\nmetric_inactive_after = 5000", "ends a resource after"),
        ("--gnocchi-config", "[metricd]\nmetric_inactive_after = 1h", "is unknown"),
    ],
)
def test_other_services_that_cannot_take_sparse_counters_are_found(
    tmp_path, cloud, flag, text, said
):
    (conf := tmp_path / "other.conf").write_text(text)
    node = enabled(tmp_path, "tiered://?sparse=cpu&to=gnocchi://")
    assert findings(node, flag, conf, about=said)[0].startswith("error")
    assert faults(enabled(tmp_path, "tiered://?to=gnocchi://"), flag, conf) == []


def test_a_gnocchi_that_cannot_be_asked_does_not_pass(tmp_path):
    loading, asking = findings(enabled(tmp_path, "tiered://?to=gnocchi://"))
    assert "does not load" in loading
    assert asking.startswith("warning: Gnocchi's archive policies and add-on were not checked")


@pytest.mark.parametrize(("text", "seconds"), [("0:00:01", 1), ("2 days, 0:05:00", 173100)])
def test_time_spans_are_read_as_gnocchi_writes_them(text, seconds):
    assert gnocchi.seconds_in(text) == seconds
