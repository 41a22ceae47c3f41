"""Plans over a bus that is set up as Kolla-Ansible sets it up, with two agents on one host."""

import contextlib
import json
from concurrent.futures import ThreadPoolExecutor

import requests

from tests.live.stack.analytics import Analytics
from tests.support.cli import invoke
from tests.support.node.live import poll
from tests.support.plans import assign_stock, make_plan
from tests.support.service.site import Site
from tests.support.waiting import wait_until


def test_both_agents_get_each_plan_across_a_broker_restart_and_a_database_outage(
    ceilometer, hypervisor, supervisor, rabbitmq, keystone, postgres, tmp_path
):
    guest = hypervisor.boot()
    ceilometer.use_quorum_queues(rabbitmq.new_virtual_host())
    analytics = Analytics(supervisor, tmp_path, rabbitmq, keystone)
    analytics.share_bus(ceilometer)
    database = postgres.create_database("delivery")
    analytics.options |= {"database": {"connection": database}, "learning": {"interval": 0}}
    site = Site(database)
    analytics.start()
    analytics.serve(ceilometer)
    ceilometer.configure("tiered", sync_interval=2)
    poll(ceilometer, "cpu", "image.size", tick=2)
    with ThreadPoolExecutor() as pool:
        agents = list(pool.map(ceilometer.start_polling, ("compute", "central")))

    def delivers(floor):
        with contextlib.closing(site.service.context.database):
            plan = site.apply(make_plan(assign_stock(guest.uuid, "cpu"), tick=2, floor=floor))

        def plans():
            listed = requests.get(f"{analytics.url}/v1/agents", timeout=30).json()
            return [agent["plan"] for agent in listed.get("items", ())]

        wait_until(lambda: plans() == [plan, plan], f"plan {plan} on both agents", timeout=120)

    def failures():
        return [agent.log().count("The service's answer was") for agent in agents]

    delivers(floor=10)
    assert failures() == [0, 0]
    found = invoke("doctor", "--only=polling", "-fjson", "--config-file", ceilometer.config_file)
    assert [each for each in json.loads(found.stdout) if each["severity"] == "error"] == []

    with postgres.outage("delivery"):
        wait_until(lambda: all(failures()), "both agents to meet the outage")
    delivers(floor=20)

    rabbitmq.kill()
    rabbitmq.start()
    delivers(floor=30)
