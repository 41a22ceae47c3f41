"""The manual's commands, word for word, and a status that names whichever link is broken."""

import os
import signal
import subprocess
import sys
import time

import pytest

from ceilometer_tiered.files import save_plan
from tests.live.stack.cloud import METERS, Cloud
from tests.live.stack.keystone import REGION
from tests.live.stack.node import COMPUTE, NOTIFICATION, SERVICE
from tests.support.manual import DOCS, commands
from tests.support.plans import assign_stock, make_plan
from tests.support.service.site import Site
from tests.support.waiting import wait_until

RELEASED = "e12d3aa"
# As the release stores a plan that it has learned.
STORE_PLAN = """
import sys, time
from pathlib import Path
from analytics.store._database import Database
from analytics.store._plans import save_plan
from ceilometer_tiered._files.loaders import load_plan
with Database(sys.argv[1]).writing() as connection:
    plan = load_plan(Path(sys.argv[2]))
    save_plan(connection, plan, {}, (), created=int(time.time()), origin="a")
"""


@pytest.fixture
def make_cloud(
    tmp_path_factory, supervisor, servers, rabbitmq, own_gnocchi, hypervisor, second_hypervisor
):
    def make(interval=3, delay=30):
        hosts = (hypervisor, second_hypervisor)
        return Cloud(supervisor, tmp_path_factory, servers, own_gnocchi, hosts, interval, delay)

    return make


def quiet_plan(cloud):
    series = {}
    for guest in cloud.guests:
        series |= assign_stock(guest.uuid, *METERS, flags=("independent",))
    return make_plan(series, tick=cloud.interval)


def assert_nothing_lost(cloud, quiet, since):
    """A quiet series has a point wherever the agent sent one of `cpu`, which is never thinned."""
    for guest in cloud.guests:
        sent = {at for at in cloud.times(guest, "cpu") if at > since}
        assert len(sent) > 5
        # A restored point's time is estimated, and so may fall in the next bucket.
        has_point = {
            at + by * cloud.interval for at in cloud.times(guest, quiet) for by in (-1, 0, 1)
        }
        assert sent - has_point == set()


@pytest.mark.long
def test_the_rollout_page_goes_from_stock_to_the_whole_cloud_and_back(make_cloud, aodh):
    cloud = make_cloud()
    controller, nodes = cloud.controller, cloud.nodes
    for node in nodes:
        node.systemctl("start", NOTIFICATION, COMPUTE)
    cloud.wait_for_points()
    # The Aodh is that of the other Gnocchi's region.
    cloud.variables["OS_PROFILES_AODH__REGION_NAME"] = REGION
    stock, began = [node.files() for node in nodes], time.time()
    followed = []

    def follow(heading, block=0, on=(controller,), page="rollout.md"):
        lines = commands(page, heading)[block]
        followed.extend(lines)
        return [node.follow(lines) for node in on][-1]

    follow("1. Start the service")
    follow("2. Enable each node", on=nodes)
    wait_until(lambda: cloud.get("status")["candidate"], "the first plan", timeout=240)
    wait_until(lambda: cloud.get("status")["notification_agents"], "a pipeline's report")
    assert "2 of 2 agents confirmed" in follow("3. Shadow").stderr
    wait_until(lambda: (cloud.get("status")["verdict"]["samples_saved"] or 0) > 0.2, "a verdict")
    verdict = follow("3. Shadow", 1).stdout
    assert "It would have saved" in verdict
    assert "In the way: schedules are weekly" in verdict

    # This keeps one meter whole, so that it shows when each tick was.
    controller.follow([f"tierctl pin --meter cpu --interval {cloud.interval}"])
    assert "1 of 1 agents confirmed" in follow("4. One host").stderr
    assert sum("tierctl " in line for line in followed) == 6
    wait_until(lambda: cloud.is_saving("compute-1"), "the canary to save")
    assert cloud.agents()["compute-2"]["shadow"]
    cloud.wait_until_sound()
    days = follow("5. The whole cloud").stdout
    assert "shadow" in days
    assert "live" in days
    wait_until(lambda: cloud.is_saving("compute-2"), "the second host to save")

    follow("Rotate the signing key", page="runbooks.md")
    key = cloud.get("status")["service_key"]
    assert key != cloud.variables["KEY"]
    follow("SQLite", page="runbooks.md")
    controller.follow(["tierctl pin --meter 'disk.*' --interval 60"])
    for heading in ("Restore", "Into SQLite", "Start again"):
        follow(heading, page="runbooks.md")
    assert cloud.get("overrides?ground=pin")["total"] == 1
    controller.follow(["tierctl plan resume --wait 2m"])
    assert [agent["running"]["keys"] for agent in cloud.agents().values()] == [[key], [key]]
    assert not any("was refused" in node.processes[COMPUTE].log() for node in nodes)

    follow("Back to stock")
    cloud.wait_for_points()
    follow("Back to stock", 1, on=nodes[::-1])
    assert [agent["retired"] for agent in cloud.agents().values()] == [True, True]
    follow("Back to stock", 2)
    assert [node.files() for node in nodes] == stock
    cloud.wait_for_points()
    assert_nothing_lost(cloud, "power.state", began)


@pytest.mark.long
def test_status_names_each_link_that_is_broken(make_cloud, rabbitmq, tmp_path):
    cloud = make_cloud(interval=10, delay=5)
    controller, other = cloud.nodes
    cloud.variables |= {"OS_LEARNING__INTERVAL": 0, "OS_TIERED__SYNC_INTERVAL": 2}
    (tmp_path / "charged.yaml").write_text("profiles: [{match: {meter: vcpus}, charged: true}]")
    bus = f"--ledger-bus {rabbitmq.transport_url}{rabbitmq.new_virtual_host()}"
    setup = f"tierctl setup --no-billing --no-alarms --profiles {tmp_path}/charged.yaml --ledger"
    controller.follow([f"KEY=$({setup} {bus})", f"systemctl start {SERVICE} {NOTIFICATION}"])
    site = Site(f"sqlite:///{controller.folder}/var/lib/ceilometer-tiered/tiered.db")
    site.now = time.time()
    site.store(quiet_plan(cloud))

    def named(link, words):
        def is_named():
            problems = cloud.get("status")["problems"]
            return any(each["link"] == link and words in each["what"] for each in problems)

        wait_until(is_named, f"status to say {link}: {words}", 3 * cloud.interval, interval=0.5)

    # Both files are enabled, but the notification agent is not restarted.
    controller.follow(['tierctl enable --service-key "$KEY"', f"systemctl start {COMPUTE}"])
    named("notification", "no notification agent reports")
    checked = controller.run("tierctl status --check")
    assert checked.returncode == 1
    assert "NEEDS ATTENTION: notification" in checked.stdout
    assert "held in shadow mode" in controller.follow(["tierctl live --all --wait 2m"]).stderr

    # One of two is restarted.
    unrestarted = controller.processes.pop(NOTIFICATION)
    controller.systemctl("start", NOTIFICATION)
    named("notification", "1 notification worker without the plugin")
    assert cloud.agents()["compute-1"]["held"]
    unrestarted.kill()

    named("ledger", "charged, but not sent to the ledger: vcpus")
    refused = controller.run("tierctl plan apply candidate")
    assert (refused.returncode, "the back window" in refused.stderr) == (1, True)
    controller.follow(["tierctl plan apply 1 --force"])
    named("plan", "the back window")
    advice = " ".join(each["remedy"] for each in controller.json("tierctl doctor --fix"))
    assert "Add power.state to sparse=" in advice
    assert "Add vcpus to sparse=" not in advice
    controller.follow([f"tierctl enable --ledger vcpus {bus}", f"systemctl restart {NOTIFICATION}"])
    cloud.wait_until_sound()
    wait_until(lambda: cloud.is_saving("compute-1"), "the hold to end")
    assert controller.run("tierctl status --check").returncode == 0

    other.follow([f"tierctl enable --service-key {'A' * 43}=", f"systemctl start {COMPUTE}"])
    named("polling", "compute-2/tiered.compute does not have this service's key")
    other.processes[COMPUTE].kill()

    metricd, api = cloud.gnocchi.processes
    os.killpg(metricd.pid, signal.SIGSTOP)
    named("readings", "Gnocchi lacks")
    os.killpg(metricd.pid, signal.SIGCONT)

    # As if the add-on had been taken out of Gnocchi.
    pipeline = controller.ceilometer.pipeline_file
    pipeline.write_text(pipeline.read_text().replace("tiered://?to=", "tiered://?fill=true&to="))
    controller.systemctl("restart", NOTIFICATION)
    named("add-on", "without the add-on")

    controller.processes[NOTIFICATION].kill()
    named("notification", "compute-1/notification is silent")
    named("ledger", "no longer reach it: vcpus")
    api.kill()
    named("gnocchi", "Gnocchi cannot be read")

    rabbitmq.kill()
    named("bus", "cannot reach the broker")
    suspending = controller.run("tierctl plan suspend --wait 1")
    assert suspending.returncode == 1
    assert "0 of 2 agents confirmed. These have not: compute-1/" in suspending.stderr
    controller.processes[SERVICE].kill()
    controller.follow(["tierctl agent suspend"])
    rabbitmq.start()
    agent = controller.processes[COMPUTE]
    wait_until(lambda: "Polling as stock does, while" in agent.log(), "the emergency stop", 120)


@pytest.fixture
def released(tmp_path):
    archive = subprocess.run(
        ["git", "archive", RELEASED], cwd=DOCS.parent, capture_output=True, check=False
    )
    if archive.returncode:
        pytest.skip(f"this checkout lacks the commit {RELEASED}")
    subprocess.run(["tar", "-x", "-C", tmp_path], input=archive.stdout, check=True)
    # Its own entry points, which come first on the path.
    subprocess.run([sys.executable, "setup.py", "-q", "egg_info"], cwd=tmp_path, check=True)
    return tmp_path


@pytest.mark.long
def test_the_upgrade_runbook_works_with_agents_of_both_releases(make_cloud, rabbitmq, released):
    cloud = make_cloud()
    controller, nodes = cloud.controller, cloud.nodes
    database = "sqlite:////var/lib/ceilometer-tiered/tiered.db"
    controller.follow(
        ["tierctl setup --no-billing --no-alarms", "rm /var/lib/ceilometer-tiered/*.db"]
    )
    cloud.variables |= {"OS_LEARNING__INTERVAL": 0, "OS_AGENTS__FIRST_MODE": "live"}
    cloud.variables["OS_DEFAULT__TRANSPORT_URL"] = rabbitmq.transport_url
    for node in nodes:
        node.env["PYTHONPATH"] = released
    save_plan(quiet_plan(cloud), released / "plan.json")
    (released / "store.py").write_text(STORE_PLAN)
    controller.follow(
        [
            "KEY=$(tierctl db upgrade | cut -d' ' -f3)",
            f"python {released}/store.py {database} {released}/plan.json",
            f"systemctl start {SERVICE}",
            "tierctl plan apply 1",
        ]
    )
    for node in nodes:
        node.follow(["tierctl enable"])
    controller.systemctl("start", NOTIFICATION)
    for node in nodes:
        node.ceilometer.configure("tiered", service_keys=cloud.variables["KEY"])
        node.systemctl("start", COMPUTE)
    cloud.wait_for_points("cpu")
    began = time.time()
    wait_until(lambda: [a["plan"] for a in cloud.agents().values()] == [1, 1], "the old agents")

    del controller.env["PYTHONPATH"]
    for heading in ("The service", "Each notification node", "Each polling node"):
        controller.follow(commands("runbooks.md", heading)[0])

    wait_until(lambda: (cloud.agents()["compute-1"]["watch"] or {}).get("series"), "the watch")
    wait_until(lambda: all(map(cloud.is_saving, cloud.agents())), "both releases to save")
    cloud.wait_until_sound()
    assert [bool(agent["running"]) for agent in cloud.agents().values()] == [True, False]
    assert "cannot follow a rotation: compute-2/" in controller.run("tierctl key rotate").stderr
    controller.follow(["tierctl shadow --all --wait 2m"])
    cloud.wait_for_points()
    assert cloud.agents()["compute-2"]["plan"] is None
    old_guest = cloud.guests[1]
    sent = {at for at in cloud.times(old_guest, "cpu") if began < at < time.time() - 10}
    assert len(sent - cloud.times(old_guest, "vcpus")) < len(sent) / 4
