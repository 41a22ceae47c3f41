"""The service, the agents and the real stack, looking after themselves."""

import contextlib
import itertools
import threading
import time
from datetime import UTC, datetime

import pytest
import requests

from ceilometer_tiered.core.times import WEEK
from tests.live.stack.analytics import Analytics
from tests.support.node.live import poll, report, waits
from tests.support.plans import assign_stock, make_plan
from tests.support.service.site import Site
from tests.support.waiting import wait_until

TICK, FLOOR = 3, 9
PRESET = f"""
budget: 0.5
floor: {FLOOR}
tolerance: {{absolute: 1.5e+8}}
sampler: {{short_memory: 6, long_memory: 6, drift_memory: 30}}
"""


@pytest.fixture
def analytics(tmp_path_factory, supervisor, rabbitmq, keystone):
    return Analytics(supervisor, tmp_path_factory.mktemp("analytics"), rabbitmq, keystone)


def store_a_quiet_week(gnocchi, guest):
    """Return the name of the archive policy that it is stored under."""
    policy = f"week-of-{guest.uuid}"
    definition = [{"granularity": TICK, "timespan": "8 days"}]
    gnocchi.client.archive_policy.create(
        {
            "name": policy,
            "aggregation_methods": ["mean"],
            "back_window": 20,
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
        {"timestamp": t, "value": (t - now + WEEK) * 3e7} for t in range(now - WEEK, now, TICK)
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
            if done.wait(2 * TICK):
                return

    thread = threading.Thread(target=swing)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
        guest.set_load(0.03)


def test_from_history_to_a_plan_through_drift_to_a_new_tier_and_back(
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
        "profiles": {"absent": "alarms,billing"},
    }
    analytics.start()
    analytics.serve(ceilometer)
    # History counts only as far as the poll records have reached the service.
    # Only a series that is polled by its schedule can drift.
    ceilometer.configure("tiered", sync_interval=TICK, watch=False)
    poll(ceilometer, "cpu", tick=TICK)
    ceilometer.publish_to(
        f"tiered://?to=gnocchi://?archive_policy={policy}&enable_filter_project=false",
        ceilometer.file_publisher(),
    )
    ceilometer.start_notification()
    ceilometer.start_polling()

    def get(path):
        return requests.get(f"{analytics.url}/v1/{path}", timeout=30).json()

    def tier():
        return analytics.tierctl("explain", guest.uuid, "cpu")["tier"]

    def wait_for_waits(*expected):
        since = len(ceilometer.samples("cpu"))
        wait_until(
            lambda: tuple(waits(ceilometer.samples("cpu")[since:])[-len(expected) :]) == expected,
            f"waits of {expected} s",
        )

    wait_until(lambda: get("status")["candidate"], "the first plan, learned unasked", timeout=180)
    first = analytics.tierctl("status")["candidate"]
    assert analytics.tierctl("plan", "show", first)["preview"]["polls"] < 0.5
    analytics.tierctl("plan", "apply", first)
    assert tier() == "quiet"
    wait_for_waits(FLOOR)

    with restless(guest):
        wait_until(lambda: get("status")["drifting"], "drift")
        wait_for_waits(*[TICK] * 7)
        outcome = analytics.tierctl("reclassify", "--resource", guest.uuid, "--apply")
    assert outcome["kept"] == []
    assert tier() not in ("quiet", None)
    assert analytics.tierctl("override", "list") == []
    wait_for_waits(*[TICK] * 4)
    assert [agent["plan"] for agent in analytics.tierctl("status")["agents"]] == [outcome["plan"]]

    analytics.tierctl("plan", "rollback")

    wait_for_waits(FLOOR)
    [agent] = analytics.tierctl("status")["agents"]
    assert (agent["plan"], tier()) == (first, "quiet")
    assert 0 < agent["savings"]["polls"] < 1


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

    publisher = ceilometer.gnocchi_publisher(TICK, back_window=40)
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
    poll(ceilometer, "cpu", tick=TICK)
    ceilometer.publish_to(f"tiered://?to={publisher}")
    start_agents(guest)

    def is_skipping():
        counts = report(ceilometer)
        return counts["stock"]["polls"] > counts["tiered"]["polls"]

    wait_until(is_skipping, "the plan to take effect")

    assert alarm_states(aodh, guest) == without == ["ok", "alarm", "ok"]
