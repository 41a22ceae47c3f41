"""`tierctl doctor` with no Gnocchi to ask. tests/live/test_rollout.py has the real one."""

import logging
import socket
from dataclasses import replace

import pytest
from ceilometer.publisher import test as test_publisher

from analytics.presets import DEFAULT_PRESET, load_preset
from ceilometer_tiered.node.archives import parse_timespan
from ceilometer_tiered.core import SeriesKey
from ceilometer_tiered.core.plan import Relation, StorageMode, StorageRule
from ceilometer_tiered.files import save_plan
from tests.support.node.folder import POLLING, Node, enabled, findings, publishing_to, tiered
from tests.support.plans import assign, assign_stock, make_plan

RESOURCES = """\
archive_policies:
- name: rates
  aggregation_methods: [mean, "rate:mean"]
  back_window: {back_window}
  definition: {definition}
resources:
- resource_type: instance
  metrics: [cpu, memory.usage]
"""


def with_gnocchi(folder, options="", back_window=12, definition="[{granularity: 5min}]", **rest):
    resources = RESOURCES.format(back_window=back_window, definition=definition)
    (folder / "gnocchi_resources.yaml").write_text(resources)
    return enabled(folder, f"tiered://?{options}to=gnocchi://?archive_policy=rates", **rest)


def faults(node, *arguments):
    return [line for line in findings(node, *arguments) if not line.startswith("note")]


def test_a_sound_node_gets_only_advice_on_restoring(tmp_path):
    # Two series at one point an hour rather than twelve. The counter is not offered.
    assert findings(enabled(tmp_path)) == [
        "note: restoring can be turned off for memory.usage at sink 'meter_sink' (test), to save "
        "up to 528 stored points a day (an estimate from the plan, before bursts and changes). "
        "Add memory.usage to sparse= if no alarm, dashboard or bill needs a point at every "
        "interval. This command cannot see those"
    ]


def test_restoring_stays_on_for_a_meter_that_is_charged(tmp_path):
    assert findings(enabled(tmp_path, flags=("charged",)), about="restoring") == []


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
            "tick, so it is polled every 240 s",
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


@pytest.mark.parametrize(
    ("url", "severity", "said"),
    [
        ("test://", "error", "is not wrapped"),
        ("tiered://?to=gnochi://", "error", "does not load, so its samples would be thrown away"),
        ("tiered://?spars=cpu&to=test://", "error", "Change it to 'sparse'"),
        ("tiered://?to=prometheus://127.0.0.1/job", "error", "Put sparse=*& before to="),
        ("tiered://?sparse=*&to=prometheus://127.0.0.1/job", "warning", "1 h misleads: cpu."),
        ("tiered://?sparse=cpu&to=test://", "warning", "cumulative meters with gaps of up to 1 h"),
        ("tiered://?sparse=mem*&to=test://", "warning", "alarms lack data: memory.usage."),
    ],
)
def test_a_fault_in_a_publisher_is_found_once(tmp_path, url, severity, said):
    [found] = faults(enabled(tmp_path, url))
    assert found.startswith(severity)
    assert said in found


def test_a_node_that_is_not_enabled_yet_has_no_error(tmp_path):
    found = findings(Node(tmp_path, pipeline=publishing_to("test://")))
    assert [line.partition(",")[0].partition(". ")[0] for line in found] == [
        "warning: there is no plan at plan.json",
        "warning: publisher test:// of sink 'meter_sink' is not wrapped",
        "note: polling.yaml has no tiered source",
    ]


def test_a_controller_with_no_plan_yet_is_warned_of_the_back_window(tmp_path):
    node = Node(tmp_path, polling=None)
    [found] = findings(node, about="'ceilometer-low-rate'")
    preset = load_preset(DEFAULT_PRESET)
    assert found.startswith("warning: the back window")
    assert "up to 1 h late with the default preset" in found
    assert "check again with --plan" in found
    assert max(preset.floor, preset.keep_alive) == 3600


def test_a_missing_pipeline_is_a_warning_unless_only_polling_is_asked_about(tmp_path):
    node = enabled(tmp_path)
    node.pipeline.unlink()
    [found] = findings(node)
    assert found.startswith("warning: there is no pipeline.yaml")
    assert findings(node, "--only", "polling") == []


def test_a_broken_or_expired_plan_is_an_error(tmp_path):
    node = enabled(tmp_path, expires=86400)
    assert faults(node)[0].startswith("error: the plan plan.json expired at 1970-01-02T00:00:00Z")
    node.plan.write_text("{")
    assert faults(node)[0].startswith("error: the plan is broken")


@pytest.mark.parametrize("plan", [{"floor": 7200}, {"keep_alive": 7200}])
def test_a_gap_longer_than_cloudkittys_period_is_found(tmp_path, plan):
    node = enabled(tmp_path, **plan)
    (tmp_path / "cloudkitty.conf").write_text("[collect]\nperiod = 1800\n")

    [assumed] = faults(node)
    [known] = faults(node, "--cloudkitty-config", tmp_path / "cloudkitty.conf")

    assert assumed.startswith("warning: a floor or keep-alive of 2 h is longer than CloudKitty's d")
    assert known.startswith("error: a floor or keep-alive of 2 h")
    assert "period of 30 min" in known
    assert faults(node, "--cloudkitty-period", 7200) == []


def test_counters_under_the_exporter_are_named_unless_they_are_watched(tmp_path):
    pytest.importorskip("ceilometer.polling.prom_exporter")
    exporter = "[polling]\nenable_prometheus_exporter = true\n"
    [found] = faults(enabled(tmp_path, conf=f"watch = false\n{exporter}"))
    assert found.startswith("warning: counters under the Prometheus exporter")
    assert "misleads: cpu." in found
    assert faults(enabled(tmp_path, conf=exporter)) == []


@pytest.mark.parametrize(
    ("seconds", "severities"), [(0, []), (3600, ["error"]), (5000, ["warning"]), (7200, [])]
)
def test_a_gnocchi_that_would_end_quiet_resources_is_found(tmp_path, seconds, severities):
    (conf := tmp_path / "gnocchi.conf").write_text(f"[metricd]\nmetric_inactive_after={seconds}\n")

    found = faults(enabled(tmp_path), "--gnocchi-config", conf)

    assert [line.partition(":")[0] for line in found] == severities
    assert all("metric_inactive_after to at least 10800" in line for line in found)


def test_a_gnocchi_conf_that_cannot_be_read_does_not_pass(tmp_path):
    (conf := tmp_path / "gnocchi.conf").write_text("[metricd]\nmetric_inactive_after = 1h\n")
    for path in (conf, tmp_path / "missing.conf"):
        [found] = faults(enabled(tmp_path), "--gnocchi-config", path)
        assert found.startswith("error: Gnocchi's metric_inactive_after is unknown")


def test_sg_core_is_named_and_so_is_an_endpoint_that_refuses(tmp_path):
    with socket.socket() as endpoint:
        endpoint.bind(("127.0.0.1", 0))
        node = Node(tmp_path, pipeline=publishing_to("tcp://{}:{}".format(*endpoint.getsockname())))
        assert "leads to sg-core" in node.tierctl("enable").stderr
        assert findings(node, about="refuses")[0].startswith("error: the endpoint of publisher")

        endpoint.listen()
        [found] = [line for line in faults(node) if line.startswith("error")]
        assert "sg-core, which cannot take sparse samples" in found
        assert "cpu, memory.usage" in found
        node.write_plan()
        assert faults(node, "--no-sg-core") == []
        # The watch has a keep-alive of its own.
        node.write_plan(floor=300)
        assert "silent for up to 1 h" in faults(node)[0]
        node.polling.write_text(tiered("[{name: a, meters: [memory.resident]}]"))
        assert "up to 1 h: memory.resident." in findings(node, about="sg-core")[0]
        node.polling.write_text(tiered("[{name: a, interval: 300, meters: [cpu, memory.*]}]"))
        node.config_file.write_text(node.config_file.read_text() + "watch = false\n")
        assert faults(node) == []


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
    assert (status, stderr) == (0, "")


def test_without_gnocchi_the_stock_policies_are_read_from_the_file_and_it_says_so(tmp_path):
    node = enabled(tmp_path, "tiered://?to=gnocchi://")
    found = findings(node)
    assert "does not load" in found[0]
    assert "'ceilometer-low' is 0 x 5 min, but restored points come up to 1 h late" in found[1]
    assert "'ceilometer-low-rate'" in found[2]
    assert "Set its back_window to 24 in gnocchi_resources.yaml" in found[2]
    assert found[3].startswith("warning: Gnocchi could not be asked")


@pytest.mark.parametrize(
    ("back_window", "definition", "short"),
    [
        (11, "[{granularity: 5min}]", True),
        (12, "[{points: 288, timespan: 1 day}]", False),
        (1, "[{granularity: 1 hour}, {granularity: 300}]", False),
    ],
)
def test_the_back_window_counts_the_coarsest_granularity(tmp_path, back_window, definition, short):
    node = with_gnocchi(tmp_path, back_window=back_window, definition=definition)
    assert len(findings(node, about="'rates'")) == short


@pytest.mark.parametrize(("budget", "hours", "window"), [(0.2, 3, 72), (0.1, 6, 144)])
def test_the_back_window_grows_with_the_floor_of_a_tight_budget(tmp_path, budget, hours, window):
    learning = pytest.importorskip("analytics.learning._tiers.budget")
    settings = learning.with_affordable_floor(
        replace(load_preset(DEFAULT_PRESET), budget=budget), 300
    )
    plan = {"floor": settings.floor, "keep_alive": settings.keep_alive}
    [found] = findings(with_gnocchi(tmp_path, back_window=24, **plan), about="'rates'")
    assert found.startswith("error: the back window of archive policy 'rates' is 24 x 5 min")
    assert f"up to {hours} h late" in found
    assert f"Set its back_window to {window} " in found
    assert findings(with_gnocchi(tmp_path, back_window=window, **plan), about="'rates'") == []


def test_a_follower_comes_as_late_as_its_keep_alive(tmp_path):
    node = with_gnocchi(tmp_path, back_window=24)
    rule = StorageRule(StorageMode.FOLLOW, 1, 6 * 3600, Relation("cpu", 1, 0))
    follower = {SeriesKey("one", "memory.usage"): replace(assign(), storage=rule)}
    save_plan(make_plan(assign_stock("one", "cpu") | follower), node.plan)
    [found] = findings(node, about="'rates'")
    assert "up to 6 h late" in found


@pytest.mark.parametrize(
    ("setup", "starts"),
    [
        ({"polling": tiered(tick=60)}, []),
        ({"options": "sparse=mem*&"}, []),
        ({"options": "sparse=*&", "back_window": 0}, ["error: rate:mean in archive policy"]),
        (
            {"options": "fast=true&", "polling": tiered(tick=60)},
            ["error: fast=true shrinks rate:mean", "warning: a tick of 60 s does not fit"],
        ),
        (
            {"polling": tiered("[{name: a, interval: 600, meters: [cpu]}]")},
            ["warning: a default interval of 600 s does not fit archive policy 'rates' (5 min)"],
        ),
    ],
)
def test_spacing_is_checked_against_the_archive_policy(tmp_path, setup, starts):
    found = findings(with_gnocchi(tmp_path, **setup), about="'rates'")
    assert all(line.startswith(start) for line, start in zip(found, starts, strict=True))


@pytest.mark.parametrize(
    ("text", "seconds"),
    [(300, 300), ("5 minutes", 300), ("1h30m", 5400), ("0:00:01", 1), ("2 days, 0:05:00", 173100)],
)
def test_time_spans_are_read_as_gnocchi_does(text, seconds):
    assert parse_timespan(text) == seconds
