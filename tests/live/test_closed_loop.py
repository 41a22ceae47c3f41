"""The service, the agents and the real stack, looking after themselves."""

import contextlib
import itertools
import threading
import time
from datetime import UTC, datetime

import pytest
import requests

from ceilometer_tiered.core.times import DAY, HOUR, WEEK
from tests.live.stack.analytics import Analytics
from tests.live.stack.prometheus import Prometheus
from tests.support.cli import error_of, output_of
from tests.support.node.live import poll, waits
from tests.support.plans import assign_stock, make_plan
from tests.support.service.site import Site
from tests.support.waiting import wait_until

TICK, INTERVAL = 3, 9
PRESET = "tolerance: {absolute: 1.5e+8}"


@pytest.fixture
def analytics(tmp_path_factory, supervisor, rabbitmq, keystone):
    return Analytics(supervisor, tmp_path_factory.mktemp("analytics"), rabbitmq, keystone)


def store_a_quiet_week(gnocchi, guest):
    """Return the name of the archive policy that it is stored under."""
    policy = f"week-of-{guest.uuid}"
    definition = [{"granularity": INTERVAL, "timespan": "8 days"}]
    gnocchi.client.archive_policy.create(
        {
            "name": policy,
            "aggregation_methods": ["mean"],
            "definition": definition,
        }
    )
    attributes = {
        "display_name": guest.name,
        "host": "compute-1",
        "flavor_id": "1",
        "flavor_name": "f",
    }
    metrics = {"cpu": {"archive_policy_name": policy, "unit": "ns"}}
    now = int(time.time())
    started = datetime.fromtimestamp(now - WEEK, UTC).isoformat()
    resource = {"id": guest.uuid, "project_id": guest.project, "started_at": started}
    gnocchi.client.resource.create("instance", resource | attributes | {"metrics": metrics})
    measures = [
        {"timestamp": t, "value": (t - now + WEEK) * 3e7} for t in range(now - WEEK, now, INTERVAL)
    ]
    gnocchi.client.metric.add_measures("cpu", measures, resource_id=guest.uuid)
    assert gnocchi.measures(guest.uuid, "cpu", start=now - 60, refresh=True)
    return policy


@contextlib.contextmanager
def restless(guest):
    done = threading.Event()

    def swing():
        for load in itertools.cycle((1, 0.03)):
            guest.set_load(load)
            if done.wait(2 * TICK + 1):
                return

    thread = threading.Thread(target=swing)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
        guest.set_load(0.03)


def test_from_history_to_a_plan_that_applies_itself_to_spikes_that_stock_misses(
    ceilometer, analytics, hypervisor, gnocchi, rabbitmq
):
    ceilometer.use_quorum_queues(rabbitmq.new_virtual_host())
    analytics.share_bus(ceilometer)
    guest = hypervisor.boot()
    policy = store_a_quiet_week(gnocchi, guest)
    (analytics.folder / "brisk.yaml").write_text(PRESET)
    analytics.options |= {
        "history": {"cache_folder": analytics.folder / "cache"},
        "learning": {"preset": analytics.folder / "brisk.yaml"},
    }
    analytics.start()
    analytics.serve(ceilometer)
    poll(ceilometer, "cpu", tick=TICK, interval=INTERVAL)
    ceilometer.publish_to(
        f"tiered://?to=gnocchi://?archive_policy={policy}&enable_filter_project=false",
        f"tiered://?fast=true&to={ceilometer.file_publisher()}",
    )
    ceilometer.start_notification()
    ceilometer.start_polling()

    def get(path):
        return requests.get(f"{analytics.url}/v1/{path}", timeout=30).json()

    def wait_for_waits(*expected):
        since = len(ceilometer.samples("cpu"))
        wait_until(
            lambda: tuple(waits(ceilometer.samples("cpu")[since:])[-len(expected) :]) == expected,
            f"waits of {expected} s",
        )

    wait_until(lambda: get("status")["plan"], "the first plan, applied unasked", timeout=180)
    # The one instance is the control group.
    wait_for_waits(TICK, TICK)
    # The service goes by the agent's last report, which may be from before it had the plan.
    wait_until(lambda: get("status")["fast"]["agents"], "the agent's report")
    told = analytics.tierctl("explain", guest.name, "cpu")
    assert told["tier"] == "quiet"
    assert told["polled"].endswith("(control group)")

    with restless(guest):
        wait_until(lambda: get("savings/total")["spikes"] >= 4, "spikes", timeout=120)
    by_stock, by_tiers = analytics.tierctl("verify")
    assert by_stock["seen"] <= by_tiers["seen"] <= by_tiers["spikes"]
    assert analytics.tierctl("reclassify", "--resource", guest.name)["selected"] == 1

    analytics.tierctl("plan", "rollback")

    wait_for_waits(INTERVAL)
    status = analytics.tierctl("status")
    assert (status["readings"]["state"], status["agents"][0]["plan"]) == ("complete", None)


def test_a_site_with_only_prometheus_learns_and_rolls_out(
    ceilometer, analytics, hypervisor, supervisor, tmp_path
):
    guest, now = hypervisor.boot(), int(time.time())
    labels = f'counter="cpu",resource="{guest.uuid}",project="{guest.project}"'
    times = range(now - WEEK - DAY, now - 4 * HOUR, 300)
    lines = (f"ceilometer_cpu{{{labels}}} {(time - times[0]) * 3e7} {time}\n" for time in times)
    (tmp_path / "history").write_text("".join([*lines, "# EOF\n"]))
    backfill = "promtool tsdb create-blocks-from openmetrics --max-block-duration=200h history data"
    supervisor.run("promtool", backfill.split(), tmp_path)
    prometheus = Prometheus(supervisor, tmp_path)
    prometheus.start(ceilometer.enable_exporter(), 1)
    ceilometer.configure("polling", enable_notifications=False)
    ceilometer.configure("service_credentials", auth_type=None)
    ceilometer.configure("tiered", topic=analytics.options["agents"]["topic"])
    poll(ceilometer, "cpu", tick=TICK, interval=INTERVAL)
    setup = ("setup", "--config-file", ceilometer.config_file, "--folder", analytics.folder)
    setup += ("--output", made := tmp_path / "tiered.conf")
    assert "or give --prometheus" in error_of(*setup)

    output_of(*setup, "--prometheus", prometheus.url)
    analytics.options = {"api": analytics.options["api"]}
    analytics.start(made)

    wait_until(lambda: analytics.tierctl("status")["plan"], "the first plan", 180, interval=3)
    assert analytics.tierctl("explain", guest.uuid, "cpu")["tier"] == "quiet"
    analytics.serve(ceilometer)
    ceilometer.start_polling()
    wait_until(lambda: prometheus.query("ceilometer_fast_cpu"), "a faster reading in Prometheus")
    wait_until(lambda: analytics.tierctl("status")["fast"]["agents"], "its report", interval=3)
    status = analytics.tierctl("status")
    assert (status["problems"], status["readings"]["state"]) == ([], "exported")
    assert status["saved"]["bytes"] is None


def alarm_states(aodh, guest):
    """Each state that a CPU alarm takes from its first verdict on, as load comes and goes."""
    rule = {
        "resource_type": "instance",
        "resource_id": guest.uuid,
        "metric": "cpu",
        "aggregation_method": "rate:mean",
        "granularity": TICK,
        "evaluation_periods": 2,
        "comparison_operator": "gt",
        # A tenth of a core, since on a busy host a guest at full load gets little more.
        "threshold": 0.1e9 * TICK,
    }
    aodh.create_alarm(guest.uuid, "gnocchi_resources_threshold", rule)
    wait_until(lambda: aodh.evaluate()[guest.uuid] == "ok", "a first verdict")
    states = ["ok"]

    def reaches(state):
        states.append(aodh.evaluate()[guest.uuid])
        return states[-1] == state

    for load, state in ((1, "alarm"), (0.03, "ok")):
        guest.set_load(load)
        wait_until(lambda state=state: reaches(state), f"the state {state}")
    return [state for state, _ in itertools.groupby(states)]


def test_aodh_gives_the_same_states_with_the_plugin_as_without(
    ceilometer, analytics, hypervisor, gnocchi, aodh
):
    def start_agents(guest):
        agents = ceilometer.start_notification(), ceilometer.start_polling()
        wait_until(lambda: gnocchi.measures(guest.uuid, "cpu"), "the guest in Gnocchi")
        return agents

    publisher = ceilometer.gnocchi_publisher(TICK)
    stock_guest = hypervisor.boot()
    ceilometer.poll("cpu", interval=TICK)
    ceilometer.publish_to(publisher)
    agents = start_agents(stock_guest)
    without = alarm_states(aodh, stock_guest)
    for agent in agents:
        agent.kill()
    stock_guest.destroy()

    # At a floor of an hour, this alarm would have no data for the whole test.
    guest = hypervisor.boot()
    series = assign_stock(guest.uuid, "cpu", tolerance=1e12, flags=("independent",))
    Site(analytics.database_url).apply(make_plan(series, tick=TICK))
    analytics.options |= {
        "learning": {"interval": 0},
        "profiles": {"sources": "aodh", "absent": "billing"},
        "profiles_aodh": {"interval": 2},
    }
    analytics.start()
    analytics.serve(ceilometer)
    ceilometer.configure("tiered", skip_polls=True)
    poll(ceilometer, "cpu", tick=TICK)
    ceilometer.publish_to(f"tiered://?sparse=cpu&to={publisher}")
    start_agents(guest)

    def is_skipping():
        counts = ceilometer.report()
        return counts and counts["stock"]["polls"] > counts["tiered"]["polls"]

    wait_until(is_skipping, "the plan to take effect")

    assert alarm_states(aodh, guest) == without == ["ok", "alarm", "ok"]
