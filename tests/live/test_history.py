"""Reading history from the real Gnocchi, Keystone and Prometheus."""

import os
import time
import uuid

import pytest
import yaml
from ceilometer import sample, service
from ceilometer.polling import prom_exporter
from ceilometer.publisher.gnocchi import GnocchiPublisher
from oslo_config import cfg
from oslo_utils import netutils

from analytics.common.keystone import session_from_conf
from analytics.history import gnocchi_api
from analytics.history.sources import HistorySource
from ceilometer_tiered.core.times import DAY, format_time
from tests.live.stack.ini import write_ini
from tests.live.stack.ports import LOOPBACK, free_port
from tests.live.stack.programs import system_program
from tests.live.stack.prometheus import Prometheus
from tests.support.cli import error_of, json_of

PROJECT = uuid.uuid4().hex
VM, GONE = str(uuid.uuid4()), str(uuid.uuid4())
DISK, NIC = f"{VM}-vda", f"instance-00000001-{VM}-tap0a1b"
CONTAINER = f"{PROJECT}/my_photos"
START = int(time.time()) // DAY * DAY - 3 * DAY
TIMES = [START, START + 300, START + 600, START + 2 * DAY]
METADATA = {
    "display_name": "db:1",
    "name": "instance-00000001",
    "host": "f00d",
    "instance_host": "compute-1",
    "instance_id": VM,
    "instance_type": "m1.small",
    "flavor": {"id": "2", "name": "m1.small"},
    "disk_name": "vda",
    "vnic_name": "tap0a1b",
}
SERIES = [
    (VM, "cpu"),
    (VM, "memory.usage"),
    (DISK, "disk.device.read.latency"),
    (NIC, "network.incoming.bytes"),
    (CONTAINER, "storage.containers.objects"),
]


def ours(facts):
    return facts.project_id == PROJECT


def points(series):
    return list(zip(series.times.tolist(), series.values.tolist(), strict=True))


@pytest.fixture(autouse=True)
def no_credentials(monkeypatch):
    for name in [name for name in os.environ if name.startswith("OS_")]:
        monkeypatch.delenv(name)


@pytest.fixture(scope="module")
def settings(tmp_path_factory, keystone):
    path = tmp_path_factory.mktemp("history") / "ceilometer.conf"
    write_ini(path, {"service_credentials": keystone.admin_credentials})
    return path


@pytest.fixture(scope="module")
def publish(gnocchi, settings):
    """Samples go through Ceilometer's own publisher, which is what rewrites their ids."""
    conf = service.prepare_service([], [str(settings)])
    url = netutils.urlsplit("gnocchi://?enable_filter_project=false")
    publisher = GnocchiPublisher(conf, url)

    def publish(keys, times):
        publisher.publish_samples(
            [
                sample.Sample(
                    meter, "gauge", "B", t - START, "u", PROJECT, name, format_time(t + 7), METADATA
                )
                for name, meter in keys
                for t in times
            ]
        )
        for name, meter in keys:
            assert gnocchi.measures(name.replace("/", "_"), meter, refresh=True)

    publish([*SERIES, (GONE, "cpu")], TIMES)
    gnocchi.client.resource.update("generic", GONE, {"ended_at": format_time(time.time() + 1)})
    gnocchi.client.metric.create(name="vcpus", resource_id=VM, archive_policy_name="ceilometer-low")
    return publish


def test_gnocchi_gives_back_the_series_that_ceilometer_published(publish, settings, monkeypatch):
    monkeypatch.setattr(gnocchi_api, "_PAGE", 2)
    conf = cfg.ConfigOpts()
    conf([], default_config_files=[str(settings)])
    source = HistorySource(
        ["gnocchi:"], session=lambda: session_from_conf(conf, "service_credentials")
    )
    found = {series.key: series for series in source.read(None, None, ours)}
    assert list(found) == sorted(SERIES)
    assert [found[key].kind for key in SERIES] == [
        *("cumulative", "gauge", "cumulative", "cumulative", "gauge")
    ]
    for series in found.values():
        assert points(series) == [(t, t - START) for t in TIMES]
    disk = found[DISK, "disk.device.read.latency"].facts.metadata
    for name in ("display_name", "instance_type", "instance_host", "instance_id", "disk_name"):
        assert disk[name] == METADATA[name]
    assert source.read(START + 1, START + 600, ours)[0].times.tolist() == [START + 300]


def test_a_page_that_gnocchi_gives_out_of_order_is_followed(keystone, gnocchi):
    # With details, neighbouring resources of one type come in the order in which they were made.
    ids = [f"ffffffff-ffff-ffff-ffff-fffffffffff{last}" for last in "fed"]
    for each in ids:
        gnocchi.client.resource.create(
            "instance_disk", {"id": each, "instance_id": VM, "name": "a"}
        )
    api = gnocchi_api.GnocchiApi(None, lambda: keystone.session)
    try:
        assert set(ids) <= {each["id"] for each in api.live_resources()}
    finally:
        for each in ids:
            gnocchi.client.resource.delete(each)


def test_a_second_read_adds_new_points_to_the_cached_ones(publish, keystone, gnocchi, tmp_path):
    key = (str(uuid.uuid4()), "memory.resident")
    source = HistorySource(
        [f"gnocchi:{gnocchi.url}"], session=lambda: keystone.session, cache=tmp_path
    )
    try:
        for published, expected in ((TIMES, TIMES), ([TIMES[-1] + 300], [*TIMES, TIMES[-1] + 300])):
            publish([key], published)
            [series] = source.read(None, None, lambda facts: facts.key == key)
            assert series.times.tolist() == expected
    finally:
        gnocchi.client.resource.delete(key[0])


def test_a_batch_comes_back_exactly_at_the_granularity_that_gnocchi_has(gnocchi, keystone):
    times = range(START - 2 * DAY, START, 300)
    loads = {
        "flat": dict.fromkeys(times, 0.1),
        "step": {t: float(t > times[300]) for t in times},
        "gap": {t: 5.0 for t in times if t != times[300]},
        "young": dict.fromkeys(times[200:], 5.0),
        "empty": {},
    }
    policy = {"archive_policy_name": gnocchi.archive_policy(300)}
    resource = {"id": str(uuid.uuid4()), "metrics": dict.fromkeys(loads, policy)}
    for name, metric in gnocchi.client.resource.create("generic", resource)["metrics"].items():
        measures = [{"timestamp": t, "value": value} for t, value in loads[name].items()]
        # An empty batch makes metricd fail on that sack for ever.
        if measures:
            gnocchi.client.metric.add_measures(metric, measures)
            gnocchi.client.metric.get_measures(metric, start=START, refresh=True)
    source = HistorySource(["gnocchi:"], session=lambda: keystone.session, granularity=60)
    history = source.read(None, None, lambda facts: facts.key.resource_id == resource["id"])
    del loads["empty"]
    assert {series.key.meter: dict(points(series)) for series in history} == loads


def test_the_command_line_logs_in_by_clouds_yaml_or_variables(
    publish, keystone, tmp_path, monkeypatch
):
    def shown(*options):
        rows = json_of("history", "show", "gnocchi:", "--meter", "storage.cont*", *options)
        return [
            (row["resource_id"], row["samples"]) for row in rows if PROJECT in row["resource_id"]
        ]

    auth = {
        name: value for name, value in keystone.admin_credentials.items() if name != "auth_type"
    }
    (tmp_path / "clouds.yaml").write_text(yaml.safe_dump({"clouds": {"test": {"auth": auth}}}))
    with monkeypatch.context() as patch:
        patch.setenv("OS_CLIENT_CONFIG_FILE", str(tmp_path / "clouds.yaml"))
        assert shown("--os-cloud", "test") == [(CONTAINER, 4)]
    for name, value in auth.items():
        monkeypatch.setenv(f"OS_{name.upper()}", value)
    assert shown("--since", format_time(START + 1)) == [(CONTAINER, 3)]
    assert "no 'metric' endpoint" in error_of(
        "history", "show", "gnocchi:", "--os-region-name", "X"
    )
    monkeypatch.setenv("OS_PASSWORD", "mistyped")
    assert error_of("history", "show", "gnocchi:").endswith("Check the credentials.")


def exposed(meter, resource_id, metadata):
    """The name and labels that Ceilometer's exporter gives a sample."""
    labels = prom_exporter._gen_labels(
        {
            "counter_name": meter,
            "resource_id": resource_id,
            "project_id": PROJECT,
            "resource_metadata": metadata,
        }
    )
    pairs = ",".join(f'{k}="{v}"' for k, v in zip(labels["keys"], labels["values"], strict=True))
    return f"ceilometer_{meter.replace('.', '_')}{{{pairs}}}"


def test_prometheus_gives_back_what_the_exporter_showed(supervisor, tmp_path):
    moved = START + DAY
    scrapes = [
        (exposed("cpu", VM, METADATA), range(moved - 600, moved, 60)),
        (exposed("cpu", VM, METADATA | {"host": "beef"}), range(moved, moved + 600, 60)),
        (exposed("disk.device.usage", DISK, METADATA), [START, START + 299, START + 900]),
        (exposed("cpu", GONE, METADATA), [START, START + 600]),
        (exposed("cpu", GONE, METADATA).replace("_cpu{", "_fast_cpu{"), [START + 360]),
        (r'ceilometer_odd{counter="a\"}\\é.*",resource="r"}', [START]),
    ]
    lines = [f"{name} {t - START} {t}\n" for name, times in scrapes for t in times]
    (tmp_path / "scrapes.txt").write_text("".join(lines) + "# EOF\n")
    backfill = ["tsdb", "create-blocks-from", "openmetrics", "scrapes.txt", "data"]
    supervisor.run("promtool", [system_program("promtool", "prometheus"), *backfill], tmp_path)
    server = Prometheus(supervisor, tmp_path)
    server.start(f"{LOOPBACK}:{free_port()}", interval=3600)

    source = HistorySource([server.url], session=pytest.fail, cache=tmp_path / "cache")
    for _ in ("from the server", "from the cache"):
        found = {series.key: series for series in source.read(START, None)}
        assert {key: [(t - START, v) for t, v in points(s)] for key, s in found.items()} == {
            (VM, "cpu"): [(DAY + t, DAY + t + 240) for t in (-600, -300, 0, 300)],
            (DISK, "disk.device.usage"): [(0, 299), (900, 900)],
            (GONE, "cpu"): [(0, 0), (300, 360), (600, 600)],
            ("r", 'a"}\\é.*'): [(0, 0)],
        }
    cpu = found[VM, "cpu"]
    assert (cpu.kind, cpu.facts.project_id) == ("cumulative", PROJECT)
    assert (cpu.facts.metadata["display_name"], cpu.facts.metadata["host"]) == ("db:1", "beef")
    # Three days of seconds are far more steps than one query may have.
    fine = ("--since", format_time(START), "--granularity", 1, "--meter", "cpu")
    assert sorted(row["samples"] for row in json_of("history", "show", server.url, *fine)) == [
        3,
        20,
    ]
