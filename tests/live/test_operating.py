"""The manual's commands, word for word, and a status that names whichever link is broken."""

import contextlib
import html
import os
import signal
import subprocess
import sys
import time

import pytest
import requests

from tests.live.stack import wsgi
from tests.live.stack.cloud import METERS, SKIPPABLE, Cloud
from tests.live.stack.keystone import REGION
from tests.live.stack.node import COMPUTE, NOTIFICATION, SERVICE
from tests.live.stack.prometheus import Prometheus
from tests.support.manual import DOCS, commands
from tests.support.plans import assign_stock, make_plan
from tests.support.service.site import Site
from tests.support.waiting import wait_until

RELEASED = "0fba31b"
# As the release stores a plan that it has learned.
STORE_PLAN = """
import sys, time
from analytics.store import Database, save_plan
from tests.support.plans import assign_stock, make_plan
series = {}
for guest in sys.argv[3:]:
    series |= assign_stock(guest, "vcpus", "power.state", flags=("independent",))
with Database(sys.argv[1]).writing() as connection:
    plan = make_plan(series, tick=int(sys.argv[2]))
    save_plan(connection, plan, {}, (), created=int(time.time()), origin="a")
"""


@pytest.fixture
def make_cloud(
    tmp_path_factory, supervisor, servers, rabbitmq, own_gnocchi, hypervisor, second_hypervisor
):
    def make(interval=5, delay=30):
        hosts = (hypervisor, second_hypervisor)
        return Cloud(supervisor, tmp_path_factory, servers, own_gnocchi, hosts, interval, delay)

    return make


def store_quiet_plan(cloud):
    series = {}
    for guest in cloud.guests:
        series |= assign_stock(guest.uuid, *METERS, SKIPPABLE, flags=("independent",))
    site = Site(f"sqlite:///{cloud.controller.folder}/var/lib/ceilometer-tiered/tiered.db")
    site.now = time.time()
    with contextlib.closing(site.service.context.database):
        # Shadow mode scores skipped polls at the next one that it would have made.
        return site.store(make_plan(series, tick=cloud.interval, floor=4 * cloud.interval))


@pytest.mark.long
def test_the_rollout_page_goes_from_stock_through_each_step_and_back(make_cloud, aodh):
    cloud = make_cloud(interval=10)
    controller, nodes = cloud.controller, cloud.nodes
    for node in nodes:
        node.systemctl("start", NOTIFICATION, COMPUTE)
    cloud.wait_for_points()
    # The Aodh is that of the other Gnocchi's region.
    cloud.variables["OS_PROFILES_AODH__REGION_NAME"] = REGION
    stock = [node.files() for node in nodes]

    def follow(heading, block=0, on=(controller,), page="rollout.md"):
        return [node.follow(commands(page, heading)[block]) for node in on][-1]

    [first_step] = commands("rollout.md", "1. Enable each node")
    assert "\n".join(first_step) in (DOCS.parent / "README.md").read_text(encoding="utf-8")
    follow("1. Enable each node", on=nodes)
    cloud.wait_for_points()
    cloud.gnocchi.run("gnocchi-tiered", "install")
    cloud.gnocchi.restart()
    follow("3. Add the service")
    follow("3. Add the service", 1, on=nodes)
    wait_until(lambda: cloud.get("status")["plan"], "the first plan, applied unasked", timeout=240)
    cloud.wait_until_sound()
    wait_until(lambda: cloud.get("status")["fast"]["agents"] == 2, "faster readings")
    follow("3. Add the service", 2)
    status = cloud.get("status")
    assert (status["add_on"], status["verdict"], status["saving_hosts"]) == (True, None, 2)
    assert 0 < status["saved"]["bytes"] < 1

    for node in nodes:
        node.follow(["tierctl enable --skip-polls", f"systemctl restart {COMPUTE}"])
    wait_until(lambda: "nothing is known of billing" in str(cloud.get("status")), "a demand")
    controller.follow(["tierctl setup --no-billing --force", f"systemctl restart {SERVICE}"])
    store_quiet_plan(cloud)
    controller.follow(["tierctl plan apply 2 --wait 2m"])
    wait_until(lambda: cloud.get("status")["verdict"]["polls_saved"], "a verdict", timeout=180)
    assert "In the way: schedules are weekly" in controller.follow(["tierctl status"]).stdout
    assert "1 of 1 agents confirmed" in follow("Giving up detail").stderr
    wait_until(lambda: cloud.saved("compute-1", "polls"), "the canary to skip polls")
    assert (cloud.agents()["compute-2"]["state"], cloud.saved("compute-2", "polls")) == (
        "shadow",
        0,
    )
    follow("Giving up detail", 1)
    wait_until(lambda: cloud.saved("compute-2", "polls"), "the second host to skip polls")
    cloud.wait_until_sound()

    follow("Rotate the signing key", page="runbooks.md")
    key = cloud.get("status")["service_key"]
    assert key != cloud.variables["KEY"]
    follow("SQLite", page="runbooks.md")
    controller.follow(["tierctl pin --meter 'disk.*' --interval 60"])
    for heading in ("Restore", "Into SQLite", "Start again"):
        follow(heading, page="runbooks.md")
    assert cloud.get("overrides?ground=pin")["total"] == 0
    controller.follow(["tierctl plan resume --wait 2m"])
    assert [agent["running"]["keys"] for agent in cloud.agents().values()] == [[key], [key]]
    assert not any("was refused" in node.processes[COMPUTE].log() for node in nodes)

    follow("Back to stock", on=nodes[::-1])
    assert all(agent["retired"] for agent in cloud.agents().values())
    assert [node.files() for node in nodes] == stock
    cloud.wait_for_points()


class Watching:
    """`tierctl status`, a real Prometheus with the shipped rules, and the console's Overview."""

    def __init__(self, cloud, supervisor, folder):
        self._cloud, self._url = cloud, cloud.variables["TIERED_URL"]
        self._patience = 3 * cloud.interval
        self._prometheus = Prometheus(supervisor, folder)
        rules = DOCS.parent / "etc/service/prometheus-alerts.yaml"
        self._prometheus.start(self._url.removeprefix("http://"), 2, [rules])

    def _now(self):
        problems = self._cloud.get("status")["problems"]
        alerts = [labels for labels, _ in self._prometheus.query("ALERTS{link!=''}")]
        overview = html.unescape(requests.get(f"{self._url}/console/", timeout=60).text)
        self.last = problems, alerts
        return problems, alerts, overview

    def _within_three_intervals(self, condition, what):
        began = time.monotonic()
        try:
            wait_until(lambda: condition(*self._now()), what, self._patience, interval=2)
        except TimeoutError as error:
            raise AssertionError(self.last) from error
        print(f"{what}: {(time.monotonic() - began) / self._cloud.interval:.1f} intervals")

    def named(self, link, words):
        def is_named(problems, alerts, overview):
            found = [each for each in problems if each["link"] == link and words in each["what"]]
            # A warning is pending for two minutes, which is under a real interval.
            states = {"firing"} if found and found[0]["critical"] else {"firing", "pending"}
            return (
                found
                and words in overview
                and ("Maybe not." in overview or not found[0]["critical"])
                and any(
                    (each["link"], each["check"]) == (link, found[0]["check"])
                    and each["alertstate"] in states
                    for each in alerts
                )
            )

        self._within_three_intervals(is_named, f"{link}: {words}")

    def clear(self):
        self._within_three_intervals(
            lambda problems, alerts, overview: not (problems or alerts) and "Yes." in overview,
            "clear",
        )


@pytest.mark.long
def test_each_broken_link_is_named_within_three_intervals_and_clears_as_soon(
    make_cloud, rabbitmq, supervisor, tmp_path
):
    cloud = make_cloud(interval=15, delay=10)
    controller, gnocchi = cloud.controller, cloud.gnocchi
    cloud.variables["OS_LEARNING__INTERVAL"] = 0
    (tmp_path / "charged.yaml").write_text("profiles: [{match: {meter: vcpus}, charged: true}]")
    bus = f"--ledger-bus {rabbitmq.transport_url}{rabbitmq.new_virtual_host()}"
    setup = f"tierctl setup --no-alarms --profiles {tmp_path}/charged.yaml --ledger {bus}"
    controller.follow([f"KEY=$({setup})", f"systemctl start {SERVICE}"])
    watching = Watching(cloud, supervisor, tmp_path)
    watching.named("polling", "polling agent has called")
    assert controller.run("tierctl status --check").returncode == 1

    controller.follow(['tierctl enable --service-key "$KEY"'])
    controller.systemctl("start", NOTIFICATION, COMPUTE)
    watching.named("ledger", "charged, but not sent to the ledger: vcpus")
    assert "not sent to the ledger: vcpus" in controller.run("tierctl doctor").stdout
    controller.follow([f"tierctl enable --ledger vcpus {bus}", f"systemctl restart {NOTIFICATION}"])
    watching.clear()
    assert controller.run("tierctl status --check").returncode == 0

    @contextlib.contextmanager
    def frozen(process):
        os.killpg(process.pid, signal.SIGSTOP)
        yield
        os.killpg(process.pid, signal.SIGCONT)
        watching.clear()

    with frozen(controller.processes[COMPUTE]):
        watching.named("polling", "compute-1/tiered.compute went silent")
    with frozen(gnocchi.processes[0]):
        watching.named("gnocchi", "but does not give it")

    controller.processes[NOTIFICATION].kill()
    watching.named("notification", "compute-1/notification is silent")
    controller.systemctl("start", NOTIFICATION)
    watching.clear()

    controller.follow(["tierctl agent suspend"])
    watching.named("polling", "suspended on the node")
    controller.follow(["tierctl agent resume"])
    watching.clear()

    gnocchi.processes[1].kill()
    watching.named("gnocchi", "Gnocchi cannot be read")
    watching.named("readings", "did not take all the latest readings")
    # The API comes back with the add-on, and metricd goes on without it.
    gnocchi.run("gnocchi-tiered", "install")
    api = "gnocchi.wsgi.api:application"
    wsgi.serve(supervisor, "gnocchi", api, gnocchi._port, gnocchi._folder)
    gnocchi.processes.append(supervisor.processes[-1])
    watching.named("add-on", "gnocchi-metricd with the add-on")
    gnocchi.restart()
    watching.clear()

    rabbitmq.kill()
    watching.named("bus", "cannot use the message broker")
    suspending = controller.run("tierctl plan suspend --wait 1")
    assert "0 of 1 agents confirmed. These have not: compute-1/" in suspending.stderr
    rabbitmq.start()
    watching.clear()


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
    # The installed programs look for their code where this release has it.
    (tmp_path / "ceilometer_tiered/cli.py").write_text("from analytics.cli import main")
    (tmp_path / "ceilometer_tiered/node").mkdir()
    (tmp_path / "ceilometer_tiered/node/__init__.py").touch()
    (tmp_path / "ceilometer_tiered/node/prestart.py").write_text("from .._prestart import main")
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
    cloud.variables |= {"OS_AGENTS__WAIT_FOR_PIPELINES": False, "OS_TIERED__SYNC_INTERVAL": 3}
    cloud.variables["OS_DEFAULT__TRANSPORT_URL"] = rabbitmq.transport_url
    for node in nodes:
        node.env["PYTHONPATH"] = released
    (released / "store.py").write_text(STORE_PLAN)
    guests = " ".join(guest.uuid for guest in cloud.guests)
    controller.follow(
        [
            "KEY=$(tierctl db upgrade | cut -d' ' -f3)",
            f"python {released}/store.py {database} {cloud.interval} {guests}",
            f"systemctl start {SERVICE}",
            "tierctl plan apply 1",
        ]
    )
    for node in nodes:
        node.follow(['tierctl enable --service-key "$KEY"'])
        node.systemctl("start", NOTIFICATION, COMPUTE)
    old_node, old_guest = nodes[1], cloud.guests[1]
    wait_until(lambda: (cloud.agents().get("compute-2") or {}).get("plan"), "the old agents")
    wait_until(lambda: cloud.agents()["compute-2"]["saved"]["messages"], "the release to thin")

    def has_a_point_at_every_poll(guest):
        """From now on, and on time: nothing is left to be restored."""
        since = time.time() + cloud.interval
        wait_until(
            lambda: len({at for at in cloud.times(guest, "vcpus") if at > since}) >= 4,
            f"four points of {guest.name}",
            timeout=6 * cloud.interval + 20,
        )

    # A new agent under the old service.
    del controller.env["PYTHONPATH"]
    controller.follow(commands("runbooks.md", "Each node")[0])
    has_a_point_at_every_poll(cloud.guests[0])

    controller.follow(commands("runbooks.md", "The service")[0])
    wait_until(lambda: cloud.agents()["compute-2"]["up_to_date"], "the old agent's sync", 120)
    has_a_point_at_every_poll(old_guest)
    assert [agent["state"] for agent in cloud.agents().values()] == ["up to date", "outdated"]

    del old_node.env["PYTHONPATH"]
    old_node.follow(commands("runbooks.md", "Each node")[0])
    cloud.wait_until_sound()
